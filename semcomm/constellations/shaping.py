"""Better probabilities, places and scale for a constellation, by gradient ascent on a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from semcomm.compute.adam import Adam
from semcomm.constellations.channel_model import Gaussians, LinearModel
from semcomm.constellations.rates import (
    entropy,
    gaussian_tables,
    grid_size,
    log_posteriors,
    table_rates,
)
from semcomm.constellations.shapes import starts, unit_power
from semcomm.randomness import Rng

STEP, REACH, MAX_OUTPUTS = 0.9, 3.6, 6e5  # of the grid, in noise deviations; coarser than scoring's
SAMPLES = 4096  # for each step, where there is no grid
TRIAL_SHARE, FINALISTS = 0.15, 2
INSIDE = 1 - 1e-6  # of a limit, so that rounding to float32 doesn't pass it

Objective = Callable[[Tensor, Tensor], Tensor]  # points and probabilities -> nats


class Limits(Protocol):
    """What an input needs to know of a `Constraint`."""

    @property
    def moments(self) -> dict[int, float]: ...
    @property
    def interval(self) -> tuple[float, float]: ...
    @property
    def nonnegative(self) -> bool: ...
    @property
    def scale(self) -> float: ...
    def enforce(self, raw: Tensor, probability: Tensor) -> Tensor: ...


class Design(NamedTuple):
    points: np.ndarray  # (m, d), in the order of their labels
    probability: np.ndarray


@dataclass(frozen=True)
class Freedom:
    """What may change. The scale always may."""

    places: bool = False
    probabilities: bool = False
    temperature: bool = False  # P(x) ∝ e^(-ν |x|²), with ν free


SHAPINGS = {
    "maxwell_boltzmann": Freedom(temperature=True),
    "probabilistic": Freedom(probabilities=True),
    "geometric": Freedom(places=True),
    "joint": Freedom(places=True, probabilities=True),
}


def largest_scale(shape: Tensor, probability: Tensor, limits: Limits) -> Tensor:
    """The factor at which the shape meets its tightest limit."""
    lengths = (shape.square().sum(1) + 1e-30).sqrt()
    scales = [(most / (probability @ lengths**k)) ** (1 / k) for k, most in limits.moments.items()]
    peaks = [limits.interval[1] / lengths.max()] * math.isfinite(limits.interval[1])
    return INSIDE * torch.stack(scales + peaks).min()


def on_grid(means: Callable[[Tensor], Tensor], bitwise: bool) -> Objective:
    """For unit Gaussian noise around means (fades, m, d)."""

    def rate(points: Tensor, probability: Tensor) -> Tensor:
        tables = (gaussian_tables(each.float(), STEP, REACH) for each in means(points))
        found = [table_rates(*pair, probability.float(), bitwise).gmi for pair in tables]
        return torch.stack(found).mean()

    return rate


def fits_grid(means: Tensor) -> bool:
    return means.shape[-1] <= 4 and sum(grid_size(m, STEP, REACH) for m in means) < MAX_OUTPUTS


def by_sampling(model: Callable[[Tensor], Gaussians], bitwise: bool, rng: Rng) -> Objective:
    """Every component of every point's law is sampled equally often, and weighted."""

    def rate(points: Tensor, probability: Tensor) -> Tensor:
        law = model(points)
        size, components, outputs = law.means.shape
        count = max(2, SAMPLES // (size * components))
        noise = rng.normal(size, components, outputs, count, dtype=torch.float64)
        y = law.means[..., None] + torch.linalg.solve_triangular(law.factors, noise, upper=True)
        symbols = torch.arange(size).repeat_interleave(components * count)
        terms = log_posteriors(law.joint(y.mT.flatten(0, 2), probability), symbols)[bitwise]
        weights = probability[:, None] * law.log_weights.exp()
        return entropy(probability) + (weights * terms.view(size, components, count).mean(2)).sum()

    return rate


def objective_of(model: LinearModel, near: Design, bitwise: bool, rng: Rng) -> Objective:
    law = model(torch.from_numpy(near.points))
    if law.means.shape[1] == 1 and fits_grid(1.3 * law.means.transpose(0, 1)):
        return on_grid(lambda points: model(points).means.transpose(0, 1), bitwise)
    return by_sampling(model, bitwise, rng)


def ascend(
    start: Design,
    freedom: Freedom,
    limits: Limits,
    objective: Objective,
    steps: int,
    reach: float = math.inf,
) -> tuple[float, Design]:
    """The last steps' mean objective, and the design. No point goes further out than `reach`."""
    given, law = map(torch.tensor, start)
    unit = (law @ given.square().sum(1)).sqrt()
    shape, energies = given / unit, (given / unit).square().sum(1)
    logits, temperature = law.log(), given.new_zeros(())
    backoff = (1 / largest_scale(given, law, limits)).log()
    groups = [([backoff], 0.02), ([shape] * freedom.places, 0.12 / len(law) ** (1 / 3))]
    groups += [([logits] * freedom.probabilities + [temperature] * freedom.temperature, 0.05)]
    optimizer = Adam([([p.requires_grad_() for p in ps], rate) for ps, rate in groups], (0.9, 0.99))

    def design() -> tuple[Tensor, Tensor]:
        probability = (logits - temperature * energies).log_softmax(0).clamp(min=-25).exp()
        probability = probability / probability.sum()
        if not freedom.places:
            return shape * largest_scale(shape, probability, limits) * backoff.exp(), probability
        # Free points are clipped one by one, so that many can sit at the peak.
        return INSIDE * limits.enforce(unit * shape[None], probability[None])[0], probability

    values = []
    for step in range(steps):
        optimizer.scale_learning_rates(min((step + 1) / 10, 1 - step / steps))
        points, probability = design()
        value = objective(points, probability)
        beyond = (points.norm(dim=1) / reach - 1).clamp(min=0).square().sum()
        optimizer.step(optimizer.gradients(beyond - value))
        values.append(value.item())
        with torch.no_grad():
            backoff.clamp_(max=0)
            if freedom.places:  # just past the limits, so that they bind and can still be left
                allowed = design()[0] / unit
                shape.copy_(allowed + (shape - allowed).clamp(-1, 1) * 0.9)
    found = Design(*(part.detach().numpy() for part in design()))
    return float(np.mean(values[-max(1, steps // 10) :])), found


def other_starts(start: Design, limits: Limits, rng: Rng) -> list[Design]:
    """Other labelled shapes at the same power. A little noise lets them leave their symmetry."""
    size, dimensions = start.points.shape
    radius = math.sqrt(start.probability @ np.square(start.points).sum(1))
    found = []
    for shape in [unit_power(start.points), *starts(size, dimensions)]:
        shape = shape + 0.02 * rng.normal(size, dimensions).numpy()
        shape = shape - shape.min(0) if limits.nonnegative else shape
        found.append(Design(unit_power(shape) * radius, start.probability))
    return found


def best_design(
    start: Design,
    freedom: Freedom,
    limits: Limits,
    objective: Objective,
    steps: int,
    rng: Rng,
    reach: float = math.inf,
) -> Design:
    """A geometry has many local optima, so each start gets a short trial, and the best go on."""

    def climbed(designs: list[Design], count: int) -> list[Design]:
        found = [ascend(each, freedom, limits, objective, count, reach) for each in designs]
        return [design for _, design in sorted(found, key=lambda pair: -pair[0])]

    if not freedom.places:
        return climbed([start], steps)[0]
    leaders = climbed(other_starts(start, limits, rng), max(1, int(TRIAL_SHARE * steps)))
    return climbed(leaders[:FINALISTS], steps)[0]
