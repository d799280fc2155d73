"""What stands beside an estimate: the channel's true capacity, or that of a model of its pilots."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from torch import nn

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import DEFAULT_GAP, SECONDS_BESIDE_A_SEARCH, NumericalSolver
from semcomm.capacity.grid import Grid
from semcomm.capacity.problem import Problem
from semcomm.capacity.result import CapacityResult, law_table
from semcomm.channels import Channel
from semcomm.channels.laws import Bracket
from semcomm.channels.measured import MeasuredPairs
from semcomm.estimate import MAX_WIDTH, Estimate, Flag, worst
from semcomm.fitting.channel_mixture import Mixture
from semcomm.randomness import Rng
from semcomm.result import Quantity, Trial

MAX_MISFIT = 0.02  # nats between held-out pilots and a model that counts as evidence
SMALL_EXCESS = 0.05  # nats by which a model may overstate rates, and the margin still allow for it
PARTS, STUDENT = 4, 3.18  # the second is the 97.5 % point of t with 3 degrees of freedom
MAX_SHORTFALL = 0.05  # nats below what is achievable, at which a value counts as unconverged


def shortfall_tolerance(capacity: float) -> float:
    """In nats. It is smaller where the capacity itself is small."""
    return min(MAX_SHORTFALL, max(0.005, capacity / 4))


@dataclass
class Reference:
    channel: Channel  # the one to search
    truth: Bracket | None = None  # only from the channel's own law
    solved: Bracket | None = None  # the truth, or else the capacity of a fitted model
    interval: tuple[float, float] | None = None  # where the law or the pilots put the capacity
    ceiling: float = math.inf  # the largest entropy of an input, where there are few
    discount: float = 0.0  # nats by which a model of pilots overstates every rate
    flag: Flag = ""  # what casts doubt on any value found for this channel
    bounds_flag: Flag = ""  # and on `solved` alone
    refusal: str = ""  # why the channel's law wasn't solved
    quantities: list[Quantity] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    networks: dict[str, nn.Module] = field(default_factory=dict)

    def bracketed(self, found: Estimate) -> Estimate:
        """An estimate of capacity, with an interval that reaches the law's or the pilots' bounds.

        The value stays even above a known truth, since that shows the estimator's error.
        """
        if self.interval is None:
            return found
        found = replace(found, value=max(min(found.value, 0.0), found.value - self.discount))
        (low, high), flag = self.interval, worst([found.flag, self.flag])
        if self.truth is not None and found.value - 3 * found.stderr > high:
            flag = worst([flag, "above_bound"])
        elif self.truth is not None and self.is_short(found.value + 3 * found.stderr):
            flag = worst([flag, "unconverged"])
        margin = found.coverage * found.stderr
        below = max(0.0, found.value - margin - low)
        above = max(0.0, high - max(0.0, found.value) - margin)
        return replace(found, below=below, above=above, flag=flag, ceiling=self.ceiling)

    def is_short(self, rate: float) -> bool:
        """Whether this rate, in nats, is clearly below the true capacity."""
        truth = self.truth
        return truth is not None and rate < truth.lower - shortfall_tolerance(truth.lower)

    def achieved(self, points: np.ndarray, probability: np.ndarray, rng: Rng) -> list[Quantity]:
        """The true rate of an input, where the channel's law gives it."""
        if not (found := self.channel.law.rate(points, probability, rng)):
            return []
        rate, stderr = found
        row = Quantity("achieved", rate, stderr, flag="unconverged" if self.is_short(rate) else "")
        return [replace(row, kind="exact") if stderr is None else row]

    def result(
        self,
        trials: Iterable[Trial],
        quantities: Iterable[Quantity] = (),
        notes: Iterable[str] = (),
        networks: dict[str, nn.Module] | None = None,
        **fields: Any,
    ) -> CapacityResult:
        """The pooled trials, with the reference's own rows, notes and optimal input."""
        solved = self.solved
        if solved is not None and len(solved.points):
            fields["optimal_input"] = law_table(solved.points, solved.probability)
        return CapacityResult.from_trials(
            trials,
            quantities=[*self.quantities, *quantities],
            notes=[*notes, *self.notes],
            proof=solved.proof if solved else {},
            networks=self.networks | (networks or {}),
            **fields,
        )


def _from_law(channel: Channel, solver: NumericalSolver) -> Reference:
    law, constraint, gap = channel.law, solver.constraint, solver.gap
    truth = law.reference(constraint, solver) if law.is_solvable(constraint) else None
    found = Reference(channel, truth, truth, refusal=solver.refusal)
    if truth is not None:
        flag: Flag = "unconverged" if truth.upper - truth.lower > gap else ""
        found.interval = max(0.0, truth.lower), max(0.0, truth.upper)
        found.bounds_flag, is_exact = flag, truth.lower == truth.upper
        found.notes += [truth.note] * bool(truth.note)
        found.quantities += [
            Quantity("lower", truth.lower, kind="exact" if is_exact else "lower_bound", flag=flag),
            Quantity("upper", truth.upper, kind="exact" if is_exact else "upper_bound", flag=flag),
        ]
    elif solver.refusal:
        found.notes.append(f"No true value beside this run: {solver.refusal}")
    found.quantities += [
        Quantity(metric, value, kind="lower_bound" if metric.endswith("lower") else "upper_bound")
        for metric, value in law.cited_bounds(constraint).items()
    ]
    return found


def _sampling_margin(
    capacity: float, pilots: MeasuredPairs, constraint: Constraint, count: int, rng: Rng
) -> float:
    """Around the capacity of a mixture of all pilots, from mixtures of disjoint parts of them.

    The parts' spread shows the sampling error. An error that falls as 1 / √rows or faster is at
    most as large as the distance between their mean and the whole. So few parts can agree by
    chance, so the margin is at least three standard errors of a Gaussian channel's rate.
    """
    found = [
        Grid(count).solve(part, constraint, rng).solution.lower for part in pilots.parts(PARTS, rng)
    ]
    dispersion = min(2 * max(0.0, capacity), pilots.input_dim)
    least = 3 * math.sqrt(dispersion / len(pilots.x))
    sampling = max(least, STUDENT * statistics.stdev(found) / PARTS**0.5)
    return sampling + abs(statistics.fmean(found) - capacity)


def _from_pilots(pilots: MeasuredPairs, constraint: Constraint, grid: Grid, rng: Rng) -> Reference:
    channel, scores = pilots.fit(rng)
    inputs = len(pilots.support.unique(dim=0))
    found = Reference(channel, ceiling=math.log(inputs), networks={"channel": channel.model})
    if covered := pilots.narrower(constraint):
        reason = f"which is tighter than the constraint {constraint}"
        found.notes.append(f"The input stays within the {covered}, {reason}.")

    # A GAN has no likelihood to solve, so its interval comes from a mixture of the same pilots.
    mixture, checks = (channel, scores) if channel.likelihood else pilots.fit(rng, Mixture)
    solved = (grid if channel.likelihood else Grid(grid.count)).solve(mixture, constraint, rng)
    best, points = solved.solution, solved.cells.centres.cpu().numpy()
    margin = _sampling_margin(best.lower, pilots, constraint, grid.count, rng)
    # A model that is sharper than the pilots gains, and the solver seeks out where it gains most.
    excess, excess_error = map(float, checks["held_out_excess"])
    found.discount = 2 * excess * (excess > 3 * excess_error)
    # Few pilots are overfitted in every part alike, and too few are held out to show it.
    possible = max(found.discount, excess + 3 * excess_error - SMALL_EXCESS)
    low = max(0.0, best.lower - margin - possible)
    # A model that blurs the pilots loses about their divergence from it. A critic sees part of it.
    high = best.lower + margin + 2 * max(0.0, float(sum(checks["held_out_divergence"])))
    is_thinned = len(points) < inputs
    if is_thinned and pilots.input_dim > 1:  # what more points would add, as half as many lose
        coarse = Grid(max(9, grid.count // 2)).solve(mixture, constraint, rng).solution.lower
        high += 2 * max(0.0, best.lower - coarse)

    def misfit(held_out: dict) -> Flag:
        divergence, stderr = map(float, held_out["held_out_divergence"])
        worst_misfit = max(divergence - 3 * stderr, excess - 3 * excess_error)
        return "model_limited" if worst_misfit > MAX_MISFIT else ""

    is_saturated = is_thinned and best.lower > solved.cells.ceiling
    found.interval = low, math.inf if is_saturated or misfit(checks) else high
    too_few: Flag = "data_limited" if high - low > MAX_WIDTH else ""
    found.flag = worst(["saturated" if is_saturated else too_few, misfit(checks), misfit(scores)])
    if channel.likelihood:
        found.solved = Bracket(best.lower, best.upper, points, best.probability)
        ends = {"lower": best.lower, "upper": best.upper}
        found.quantities += [Quantity(end, max(0.0, ends[end]), flag=found.flag) for end in ends]
    for metric, (value, error) in scores.items():
        flag = misfit(scores) if metric == "held_out_divergence" else ""
        found.quantities.append(Quantity(metric, float(value), float(error), flag=flag))
    return found


def reference_for(
    problem: Problem,
    *,
    grid: Grid | None = None,
    gap: float = DEFAULT_GAP,
    seconds: float = SECONDS_BESIDE_A_SEARCH,
) -> Reference:
    """Pilots are solved on `grid`, which keeps the solution. A law is solved to `gap` nats."""
    channel, constraint = problem.channel, problem.constraint
    if isinstance(channel, MeasuredPairs):
        rng = Rng(problem.seed, problem.device, "pilots")
        return _from_pilots(channel, constraint, grid or Grid(), rng)
    return _from_law(channel, NumericalSolver(constraint, gap, seconds))
