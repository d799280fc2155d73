"""Shaping a constellation: on the channel's Gaussian law, or else on models of its samples."""

import numpy as np
import torch
from torch import Tensor

from semcomm.capacity.streams.processes import SymbolProcess
from semcomm.capacity.streams.scoring import SYMBOLS_PER_POINT, Scorer
from semcomm.capacity.streams.sender import Sender
from semcomm.channels.constellation_rates import gains_of
from semcomm.constellations.channel_model import NetworkModel, fit_model
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.shaping import INSIDE, Shaping, fits_grid, objective_of, on_grid
from semcomm.randomness import Rng
from semcomm.receivers.rate import receive

FADES = 8
ROUNDS, STREAMS = 3, 6  # of fitting a model around the points, and shaping on that model
GROWTH = 1.25  # how far past its sampled inputs a network is trusted


def _samples_around(sender: Sender, near: Constellation, rows: int) -> tuple[Tensor, Tensor]:
    """Inputs around the points, which also fill the gaps between them, and equalised outputs."""
    count, random, constraint = sender.framing.symbols_in(rows), sender.random, sender.constraint
    spacing = np.sqrt(near.power) / len(near) ** (1 / near.dimensions)
    x = near.points[random.choice(len(near), count, p=0.7 * near.probability + 0.3 / len(near))]
    x = x * random.uniform(1 / GROWTH, GROWTH, (count, 1))
    x += 0.5 * spacing * random.normal(size=x.shape)
    x = np.abs(x) if constraint.nonnegative else x
    x *= np.minimum(1, INSIDE * constraint.interval[1] / np.linalg.norm(x, axis=1, keepdims=True))
    y = sender.send(x)
    if sender.has_memory:
        y = receive(x, y, sender.seed, quick=True).equalised.astype(float)
    return torch.from_numpy(x), torch.from_numpy(y)


def _linear_gains(scorer: Scorer) -> Tensor | None:
    """Equally likely matrices H of Y = HX + N: the law's, or those of the calls' states."""
    if scorer.states is None:
        return gains_of(scorer.sender.channel.law, FADES)
    gains = scorer.states.fit.gains(scorer.states.frequencies).mean(1).real
    ranks = np.linspace(0, len(gains), 2 * FADES + 1)[1::2].astype(int)
    values, axes = np.linalg.eigh(gains[np.trace(gains, 0, 1, 2).argsort()[ranks]])
    return torch.from_numpy(np.sqrt(values.clip(min=0))[..., None] * axes.mT)


def shaped(scorer: Scorer, start: SymbolProcess, shaping: Shaping) -> SymbolProcess:
    """The points and probabilities that `shaping` finds, if they beat the start."""
    sender = scorer.sender
    constraint, bitwise = sender.constraint, sender.objective == "gmi"
    rng, gains = Rng(sender.seed, "cpu", "shaping"), _linear_gains(scorer)

    def checked(found: Constellation, quick: bool) -> SymbolProcess:
        """A fitted model can be wrong where the points have moved, so the channel decides."""
        both = start, SymbolProcess.unscaled(constraint, found)
        return max(both, key=lambda process: scorer.rate(process, 3, quick))

    widest = torch.from_numpy(1.3 * start.constellation.points)
    if gains is not None and fits_grid(widest @ gains.mT):
        objective = on_grid(lambda points: points @ gains.mT, bitwise)
        found = shaping.best(start.constellation, constraint, objective, rng)
        return checked(found, True) if scorer.states else SymbolProcess.unscaled(constraint, found)

    start = scorer.backed_off(start, scorer.rate(start))[0]
    found = start.constellation
    rows = max(STREAMS * sender.search_rows, 4 * SYMBOLS_PER_POINT * len(found))
    for turn in range(ROUNDS):
        if not sender.can_search(2 * rows):
            break
        model = fit_model(*_samples_around(sender, found, rows), rng)
        is_linear = not isinstance(model, NetworkModel)
        radius = np.inf if is_linear else GROWTH * np.linalg.norm(found.points, axis=1).max()
        objective = objective_of(model, found, bitwise, rng)
        if turn == 0:
            found = shaping.best(found, constraint, objective, rng, radius)
        else:
            found = shaping.ascend(found, constraint, objective, shaping.steps // 2 + 1, radius)[1]
        if is_linear and turn > 0 and not scorer.states:
            return SymbolProcess.unscaled(constraint, found)
    return checked(found, quick=False)
