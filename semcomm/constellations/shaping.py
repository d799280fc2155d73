"""Better probabilities, places and scale for a constellation, by gradient ascent on a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from semcomm.compute.adam import Adam
from semcomm.constellations.channel_model import Gaussians, LinearModel
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.rates import (
    entropy,
    gaussian_tables,
    grid_size,
    log_posteriors,
    table_rates,
)
from semcomm.constellations.shapes import starts, unit_power
from semcomm.randomness import Rng

STEP, MARGIN, MAX_OUTPUTS = (
    0.9,
    3.6,
    6e5,
)  # of the grid, in noise deviations; coarser than scoring's
SAMPLES = 4096  # for each step, where there is no grid
TRIAL_SHARE, FINALISTS = 0.15, 2
INSIDE = 1 - 1e-6  # of a limit, so that rounding to float32 doesn't pass it

Objective = Callable[[Tensor, Tensor], Tensor]  # points and probabilities -> nats


class InputLimits(Protocol):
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


def largest_scale(shape: Tensor, probability: Tensor, limits: InputLimits) -> Tensor:
    """The factor at which the shape meets its tightest limit."""
    lengths = (shape.square().sum(1) + 1e-30).sqrt()
    scales = [(most / (probability @ lengths**k)) ** (1 / k) for k, most in limits.moments.items()]
    peaks = [limits.interval[1] / lengths.max()] * math.isfinite(limits.interval[1])
    return INSIDE * torch.stack(scales + peaks).min()


def on_grid(means: Callable[[Tensor], Tensor], bitwise: bool) -> Objective:
    """For unit Gaussian noise around means (fades, m, d)."""

    def rate(points: Tensor, probability: Tensor) -> Tensor:
        tables = (gaussian_tables(each.float(), STEP, MARGIN) for each in means(points))
        found = [table_rates(*pair, probability.float(), bitwise).gmi for pair in tables]
        return torch.stack(found).mean()

    return rate


def fits_grid(means: Tensor) -> bool:
    return means.shape[-1] <= 4 and sum(grid_size(m, STEP, MARGIN) for m in means) < MAX_OUTPUTS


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


def objective_of(model: LinearModel, near: Constellation, bitwise: bool, rng: Rng) -> Objective:
    law = model(torch.from_numpy(near.points))
    if law.means.shape[1] == 1 and fits_grid(1.3 * law.means.transpose(0, 1)):
        return on_grid(lambda points: model(points).means.transpose(0, 1), bitwise)
    return by_sampling(model, bitwise, rng)


def _other_starts(start: Constellation, limits: InputLimits, rng: Rng) -> list[Constellation]:
    """Other labelled shapes at the same power. A little noise lets them leave their symmetry."""
    found = []
    for shape in [unit_power(start.points), *starts(len(start), start.dimensions)]:
        shape = shape + 0.02 * rng.normal(*shape.shape).numpy()
        shape = shape - shape.min(0) if limits.nonnegative else shape
        found.append(start.changed(unit_power(shape) * math.sqrt(start.power)))
    return found


@dataclass(frozen=True)
class Shaping:
    """What may change, in so many steps of Adam. The scale always may."""

    steps: int
    places: bool = False
    probabilities: bool = False
    temperature: bool = False  # P(x) ∝ e^(-ν |x|²), with ν free

    @classmethod
    def named(cls, name: str, steps: int) -> Self:
        """By a value of `model.shaping`."""
        places, probabilities = name in ("geometric", "joint"), name in ("probabilistic", "joint")
        return cls(steps, places, probabilities, name == "maxwell_boltzmann")

    def ascend(
        self,
        start: Constellation,
        limits: InputLimits,
        objective: Objective,
        steps: int,
        radius: float = math.inf,
    ) -> tuple[float, Constellation]:
        """The last steps' mean objective, and the result. No point goes further than `radius`."""
        given, law = torch.tensor(start.points), torch.tensor(start.probability)
        unit = math.sqrt(start.power)
        shape, energies = given / unit, (given / unit).square().sum(1)
        logits, temperature = law.log(), given.new_zeros(())
        backoff = (1 / largest_scale(given, law, limits)).log()
        groups = [([backoff], 0.02), ([shape] * self.places, 0.12 / len(law) ** (1 / 3))]
        groups += [([logits] * self.probabilities + [temperature] * self.temperature, 0.05)]
        learned = [([each.requires_grad_() for each in group], rate) for group, rate in groups]
        optimizer = Adam(learned, (0.9, 0.99))

        def current() -> tuple[Tensor, Tensor]:
            probability = (logits - temperature * energies).log_softmax(0).clamp(min=-25).exp()
            probability = probability / probability.sum()
            if not self.places:
                scale = largest_scale(shape, probability, limits) * backoff.exp()
                return shape * scale, probability
            # Free points are clipped one by one, so that many can sit at the peak.
            return INSIDE * limits.enforce(unit * shape[None], probability[None])[0], probability

        values = []
        for step in trange(steps, desc="shaping", leave=False, delay=3, disable=None):
            optimizer.scale_learning_rates(min((step + 1) / 10, 1 - step / steps))
            points, probability = current()
            value = objective(points, probability)
            beyond = (points.norm(dim=1) / radius - 1).clamp(min=0).square().sum()
            optimizer.step(optimizer.gradients(beyond - value))
            values.append(value.item())
            with torch.no_grad():
                backoff.clamp_(max=0)
                if self.places:  # just past the limits, so that they bind and can still be left
                    allowed = current()[0] / unit
                    shape.copy_(allowed + (shape - allowed).clamp(-1, 1) * 0.9)
        found = start.changed(*(part.detach().numpy() for part in current()))
        return float(np.mean(values[-max(1, steps // 10) :])), found

    def best(
        self,
        start: Constellation,
        limits: InputLimits,
        objective: Objective,
        rng: Rng,
        radius: float = math.inf,
    ) -> Constellation:
        """A geometry has many local optima, so each start gets a short run, and the best go on."""

        def ranked(candidates: list[Constellation], steps: int) -> list[Constellation]:
            found = [self.ascend(each, limits, objective, steps, radius) for each in candidates]
            return [each for _, each in sorted(found, key=lambda pair: -pair[0])]

        if not self.places:
            return ranked([start], self.steps)[0]
        leaders = ranked(_other_starts(start, limits, rng), max(1, int(TRIAL_SHARE * self.steps)))
        return ranked(leaders[:FINALISTS], self.steps)[0]
