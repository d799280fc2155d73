"""Shaping a constellation: on the channel's Gaussian law, or else on models of its samples."""

from dataclasses import replace

import numpy as np
import torch

from semcomm.capacity.streams.base import Bench
from semcomm.capacity.streams.markov_shaping import Constellation
from semcomm.capacity.streams.search import best_backoff
from semcomm.captures.bitwise import equalised
from semcomm.captures.framing import aligned
from semcomm.channels.constellation_rates import gains_of
from semcomm.constellations.channel_model import NetworkModel, fit_model
from semcomm.constellations.shaping import (
    INSIDE,
    Design,
    Freedom,
    ascend,
    best_design,
    fits_grid,
    objective_of,
    on_grid,
)
from semcomm.randomness import Rng
from semcomm.receivers.memoryless import learned_receiver
from semcomm.receivers.sources import MarkovSource

FADES = 8
ROUNDS = 3  # of fitting a model around the design, and shaping on that model
GROWTH = 1.25  # how far past its sampled inputs a network is trusted


def _design(constellation: Constellation) -> Design:
    return Design(constellation.points, constellation.source.marginal)


def _constellation(start: Constellation, design: Design) -> Constellation:
    full = replace(start, shape=design.points, source=MarkovSource(design.probability[None], 0))
    return replace(full, backoff=min(1.0, 1 / (INSIDE * min(full.scales().values()))))


def _heard(bench: Bench, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers of x, and what a receiver without memory is handed for each."""
    y = bench.send(x)
    if not bench.has_memory:
        return np.arange(len(x)), y
    x, y, delay = aligned(x, y)
    rows, z = equalised(x, y)
    return rows + max(0, -delay), z


def _explore(bench: Bench, near: Design, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Inputs around the design's points, which also fill the gaps between them, with outputs."""
    (size, dimensions), random = near.points.shape, bench.random
    spacing = np.sqrt(near.probability @ np.square(near.points).sum(1)) / size ** (1 / dimensions)
    x = near.points[random.choice(size, count, p=0.7 * near.probability + 0.3 / size)]
    x = x * random.uniform(1 / GROWTH, GROWTH, (count, 1)) + 0.5 * spacing * random.normal(
        size=x.shape
    )
    x = np.abs(x) if bench.limits.nonnegative else x
    x *= np.minimum(1, INSIDE * bench.limits.interval[1] / np.linalg.norm(x, axis=1, keepdims=True))
    rows, y = _heard(bench, x)
    return torch.from_numpy(x[rows]), torch.from_numpy(y)


def _score(bench: Bench, design: Design, count: int) -> float:
    """On the channel itself, with the same random numbers for every design."""
    bench = replace(bench, seed=bench.seed + 2**32)
    symbols = bench.random.choice(len(design.points), count, p=design.probability)
    rows, y = _heard(bench, design.points[symbols])
    found = learned_receiver(*design, symbols[rows], y, Rng(bench.seed, "cpu", "receivers"))
    terms = found.bits if bench.objective == "gmi" else found.symbol
    return float((terms - np.log(design.probability)[symbols[rows]]).mean())


def shaped_design(
    bench: Bench, start: Constellation, freedom: Freedom, steps: int, count: int
) -> Constellation:
    """`count` symbols go through a black box in each round."""
    limits, bitwise = bench.limits, bench.objective == "gmi"
    rng, gains = Rng(bench.seed, "cpu", "shaping"), gains_of(bench.channel.law, FADES)
    if gains is not None and fits_grid(torch.from_numpy(1.3 * start.points) @ gains.mT):
        objective = on_grid(lambda points: points @ gains.mT, bitwise)
        return _constellation(
            start, best_design(_design(start), freedom, limits, objective, steps, rng)
        )

    start = best_backoff(bench, start, bench.rate(start, count // 2), count // 2)[0]
    design = _design(start)
    for turn in range(ROUNDS):
        model = fit_model(*_explore(bench, design, 2 * count), rng)
        is_linear = not isinstance(model, NetworkModel)
        reach = np.inf if is_linear else GROWTH * np.linalg.norm(design.points, axis=1).max()
        objective = objective_of(model, design, bitwise, rng)
        if turn == 0:
            design = best_design(design, freedom, limits, objective, steps, rng, reach)
        else:
            design = ascend(design, freedom, limits, objective, steps // 2 + 1, reach)[1]
        if is_linear and turn > 0:
            return _constellation(start, design)
    # A network can be wrong where the design has moved, so the channel has the last word.
    is_better = _score(bench, design, count) > _score(bench, _design(start), count)
    return _constellation(start, design) if is_better else start
