"""The probabilities of fixed points, as a Markov source that is learned from trial streams."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from semcomm.capacity.streams.processes import SymbolProcess
from semcomm.capacity.streams.scoring import Scorer
from semcomm.receivers.sources import MarkovSource, patterns

MAX_BRANCHES = 16  # contexts × symbols of a source with memory; each must be seen often
ROUNDS, STREAMS = 8, 2
BEFORE, AFTER = 3, 6  # symbols around a choice whose information it is credited with
MIN_PROBABILITY = 1e-4


def _slope(scorer: Scorer, start: SymbolProcess) -> float:
    """d rate / d ln(scale), on one stream of symbols and noise at two scales."""
    low, high = (scorer.rate(replace(start, backoff=f * start.backoff)) for f in (0.85, 1.0))
    return max(0.0, (high - low) / -math.log(0.85)) if math.isfinite(high) else 0.0


def _improved(
    now: SymbolProcess, symbols: np.ndarray, gains: np.ndarray, slope: float
) -> SymbolProcess:
    """One step of Blahut-Arimoto for a Markov source: P(x | context) grows by e^advantage.

    A choice's advantage is the information near it, less that of the usual choice there, and less
    what its cost takes from the scale.
    """
    source, scales = now.source, now.scales()
    order = min(scales, key=scales.__getitem__)
    if order < math.inf:
        costs = np.linalg.norm(now.shape.points, axis=1) ** order
        gains = gains - slope / order * costs[symbols] / (source.marginal @ costs)
    window = (BEFORE, AFTER + source.order) if source.order else (0, 0)
    nearby = np.convolve(gains - gains.mean(), np.ones(sum(window) + 1))[window[1] :][: len(gains)]
    branches = patterns(symbols, source.size, range(source.order + 1))
    counts = np.bincount(branches, minlength=source.table.size).reshape(source.table.shape)
    totals = np.bincount(branches, nearby, source.table.size).reshape(source.table.shape)
    usual = totals.sum(1, keepdims=True) / counts.sum(1, keepdims=True).clip(min=1)
    advantage = (totals - counts * usual) / (counts + 20)
    table = (source.table * np.exp(advantage.clip(-2, 2))).clip(min=MIN_PROBABILITY)
    return replace(now, markov=MarkovSource(table / table.sum(1, keepdims=True), source.order))


def markov_shaped(scorer: Scorer, start: SymbolProcess) -> tuple[SymbolProcess, float]:
    """The start, or a source for its points that does better on a fresh stream.

    Also returns the nats by which the learned source differs from independent symbols, which is
    about the most that its memory gains. That is infinite if the budget cut the search short.
    """
    sender, size = scorer.sender, len(start.shape)
    order = max(0, int(math.log(MAX_BRANCHES, size) + 1e-9) - 1) * sender.has_memory
    slope = _slope(scorer, start) if sender.constraint.moments else 0.0
    now = replace(start, markov=MarkovSource(np.full((size**order, size), 1 / size), order))
    rows, tables = STREAMS * sender.search_rows, list[np.ndarray]()
    while len(tables) < ROUNDS and sender.can_search(3 * rows):
        drawn, _, found = scorer.received(now, rows, sender, quick=True)
        assert drawn.symbols is not None
        now = _improved(now, drawn.symbols, found.densities, slope)
        tables.append(now.source.table)
    if not tables:
        return start, math.inf
    # Each step has its stream's noise, which the mean of the last few lessens.
    source = MarkovSource(np.mean(tables[-3:], 0), order)
    divergence = float(special.rel_entr(source.table, source.marginal).sum(1).mean())
    best = max((start, replace(now, markov=source)), key=lambda each: scorer.rate(each, STREAMS))
    return best, divergence if len(tables) == ROUNDS else math.inf
