"""Each trial of a finished search as numbers, with their flags."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.dual import upper_estimate
from semcomm.capacity.grid import Grid
from semcomm.capacity.problem import Search
from semcomm.capacity.reference import Reference
from semcomm.capacity.search import SearchResult
from semcomm.estimate import Flag
from semcomm.randomness import Rng
from semcomm.result import Quantity

SHORTFALL = 0.05  # nats below what is within reach, at which a value counts as unconverged
RELATIVE_GAP = 0.025  # the upper estimate is a maximum over inputs, and rises with their number


def _tolerance(capacity: float) -> float:
    """A shortfall counts sooner where there is little to fall short of."""
    return min(SHORTFALL, max(0.005, capacity / 4))


@dataclass(frozen=True)
class Trial:
    search: Search
    constraint: Constraint
    reference: Reference
    result: SearchResult
    index: int
    seed: int
    device: torch.device

    def quantities(self, points: np.ndarray, probability: np.ndarray) -> Iterator[Quantity]:
        """For this trial's input law."""
        used = self.constraint.audit(points, probability)
        value, stderr = (float(part[self.index]) for part in self.result.estimate)
        flag, upper = self._flag(value, stderr), self._upper(value - 3 * stderr)
        if upper is not None and not flag:
            gap = (upper.value or 0) - value - 3 * math.hypot(stderr, upper.stderr or 0)
            flag = "unconverged" if gap > max(_tolerance(value), RELATIVE_GAP * value) else ""
        yield Quantity("estimate", max(0.0, value), stderr, flag=flag, seed=self.seed)
        yield from [upper] if upper else []
        yield from self._achieved(points, probability)
        if self.search.model.is_discrete:
            yield Quantity("mass_points", len(points), None, "count", "exact", seed=self.seed)
        for name in self.constraint.limits:
            yield Quantity(f"input_{name}", used[name], None, "", "exact", seed=self.seed)

    def _flag(self, value: float, stderr: float) -> Flag:
        model, estimator, truth = self.search.model, self.search.estimator, self.reference.truth
        if truth is not None and value - 3 * stderr > truth.upper:
            return "above_bound"
        # Past its ceiling a critic can report anything, so the truth counts too where it is known.
        level = max(value, truth.lower if truth else value, model.expected_rate(self.index))
        ceiling = estimator.ceiling(self.search.settings.batch_size) - estimator.headroom
        if level > min(ceiling, model.ceiling()):
            return "saturated"
        is_short = truth is not None and value + 3 * stderr < truth.lower - _tolerance(truth.lower)
        if self.result.unconverged[self.index] or stderr > SHORTFALL or is_short:
            return "unconverged"
        return self.reference.flag

    def _upper(self, least: float) -> Quantity | None:
        """By default, only where no law gives a true bound."""
        channel, wanted = self.reference.channel, self.search.evaluation.upper_estimate
        if wanted is None:
            wanted = channel.input_dim == 1 and not channel.memory and not self.reference.truth
        if not wanted:
            return None
        rng = Rng(self.seed, self.device, "dual")
        if isinstance(grid := self.search.model, Grid):
            solved = grid.solutions[self.index]
        else:
            grid = Grid(steps=min(Grid().steps, 2 * self.search.settings.steps))
            solved = grid.solve(channel, self.constraint, rng)
        found = upper_estimate(solved, channel, 4 * self.search.evaluation.samples, rng)
        value, stderr = map(float, found)
        is_low = value + 3 * stderr < least - _tolerance(value) / 2
        flag = "unconverged" if is_low else self.reference.flag
        flag = "saturated" if value > solved.cells.ceiling else flag
        return Quantity("upper_estimate", max(0.0, value), stderr, flag=flag, seed=self.seed)

    def _achieved(self, points: np.ndarray, probability: np.ndarray) -> Iterator[Quantity]:
        law, truth = self.reference.channel.law, self.reference.truth
        if found := law.rate(points, probability, Rng(self.seed, self.device, "achieved")):
            rate, stderr = found
            is_short = truth is not None and rate < truth.lower - _tolerance(truth.lower)
            flag: Flag = "unconverged" if is_short else ""
            kind = "exact" if stderr is None else "estimate"
            yield Quantity("achieved", rate, stderr, "nats", kind, flag, self.seed)  # type: ignore[arg-type]


def trace_of(means: dict[int, torch.Tensor], seeds: range) -> tuple[Quantity, ...]:
    """The finite values of `CapacitySearch.trace`."""
    listed = {step: values.tolist() for step, values in means.items()}
    return tuple(
        Quantity("training_value", values[trial], seed=seed, step=step)
        for trial, seed in enumerate(seeds)
        for step, values in listed.items()
        if math.isfinite(values[trial])
    )
