"""Fixed alphabets, sent uniformly or by the best Markov source that a search finds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from semcomm.capacity.streams.base import Bench, Draw, Process
from semcomm.constellations.shaping import INSIDE, Limits
from semcomm.receivers.sources import MarkovSource, patterns

MAX_BRANCHES = 16  # contexts × symbols of a source with memory; each must be seen often
ROUNDS = 8
BEFORE, AFTER = 3, 6  # symbols around a choice whose information it is credited with
MIN_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Constellation(Process):
    shape: np.ndarray  # (symbols, d)
    source: MarkovSource
    is_labelled: bool = False  # whether a point's row number is a label of whole bits

    @property
    def name(self) -> str:
        order = self.source.order
        return f"{len(self.shape)} points" + f" from a Markov source of order {order}" * (order > 0)

    def scales(self) -> dict[float, float]:
        """The scale that each limit allows, by the order of its moment. The peak's is infinite."""
        lengths, law = np.linalg.norm(self.shape, axis=1), self.source.marginal
        found: dict[float, float] = {
            k: (most / (law @ lengths**k)) ** (1 / k) for k, most in self.limits.moments.items()
        }
        return {math.inf: self.limits.interval[1] / lengths.max(), **found}

    @property
    def points(self) -> np.ndarray:
        return self.shape * min(self.scales().values()) * self.backoff * INSIDE

    @property
    def alphabet(self) -> tuple[np.ndarray, MarkovSource]:
        return self.points, self.source

    def draw(self, count: int, random: np.random.Generator) -> Draw:
        symbols = self.source.draw(count, random)
        return Draw(self.points[symbols], self.points[symbols], symbols)


def uniform_grid(levels: int, dimensions: int, limits: Limits) -> Constellation:
    """Equally spaced levels in each dimension: around zero, or from zero for X ≥ 0."""
    line = np.arange(levels) - (0 if limits.nonnegative else (levels - 1) / 2)
    shape = np.stack(np.meshgrid(*[line] * dimensions, indexing="ij"), -1).reshape(-1, dimensions)
    return Constellation(limits, shape, MarkovSource(np.full((1, len(shape)), 1 / len(shape)), 0))


def _slope(bench: Bench, start: Constellation, count: int) -> float:
    """d rate / d ln(scale), on one stream of symbols and noise at two scales."""
    rates = [bench.rate(replace(start, backoff=factor), count) for factor in (0.85, 1.0)]
    return (rates[1] - rates[0]) / -math.log(0.85)


def _improved(
    now: Constellation, symbols: np.ndarray, gains: np.ndarray, slope: float
) -> Constellation:
    """One step of Blahut-Arimoto for a Markov source: P(x | context) grows by e^advantage.

    A choice's advantage is the information near it, less that of the usual choice there, and less
    what its cost takes from the scale.
    """
    source, scales = now.source, now.scales()
    order = min(scales, key=scales.__getitem__)
    if order < math.inf:
        costs = np.linalg.norm(now.shape, axis=1) ** order
        gains = gains - slope / order * costs[symbols] / (source.marginal @ costs)
    reach = (BEFORE, AFTER + source.order) if source.order else (0, 0)
    nearby = np.convolve(gains - gains.mean(), np.ones(sum(reach) + 1))[reach[1] :][: len(gains)]
    branches = patterns(symbols[None], source.size, range(source.order + 1))[0]
    counts = np.bincount(branches, minlength=source.table.size).reshape(source.table.shape)
    totals = np.bincount(branches, nearby, source.table.size).reshape(source.table.shape)
    usual = totals.sum(1, keepdims=True) / counts.sum(1, keepdims=True).clip(min=1)
    advantage = (totals - counts * usual) / (counts + 20)
    table = (source.table * np.exp(advantage.clip(-2, 2))).clip(min=MIN_PROBABILITY)
    return replace(now, source=MarkovSource(table / table.sum(1, keepdims=True), source.order))


def shaped(bench: Bench, start: Constellation, count: int) -> Constellation:
    """The start, or a source for its points that does better on a fresh stream."""
    size = len(start.shape)
    order = max(0, int(math.log(MAX_BRANCHES, size) + 1e-9) - 1)
    slope = max(0.0, _slope(bench, start, count)) if bench.limits.moments else 0.0
    now = replace(start, source=MarkovSource(np.full((size**order, size), 1 / size), order))
    tables = []
    for _ in range(ROUNDS):
        drawn, found = bench.measure(now, count)
        assert drawn.symbols is not None
        now = _improved(now, drawn.symbols[found.first :][: len(found.best)], found.best, slope)
        tables.append(now.source.table)
    # Each step has its stream's noise, which the mean of the last few lessens.
    now = replace(now, source=MarkovSource(np.mean(tables[-3:], 0), order))
    return max((start, now), key=lambda each: bench.rate(each, 2 * count))
