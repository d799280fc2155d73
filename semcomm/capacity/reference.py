"""What stands beside an estimate: the channel's true capacity, or that of a model of its pilots."""

import math
import statistics
from dataclasses import dataclass, field

import torch
from torch import nn

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import ExactSolver, GridTooLarge, Referee
from semcomm.capacity.grid import Grid
from semcomm.capacity.problem import Problem, Search
from semcomm.channels import Channel
from semcomm.channels.laws import Bracket
from semcomm.channels.measured import Pilots
from semcomm.estimate import Flag
from semcomm.fitting.channel_mixture import Mixture
from semcomm.randomness import Rng
from semcomm.result import Quantity

MISFIT = 0.02  # nats between held-out pilots and their model at which that counts as unconverged
PARTS, STUDENT = 4, 3.18  # the second is the 97.5 % point of t with 3 degrees of freedom
WIDE = 0.1  # nats of interval, past which the pilots are too few


@dataclass
class Reference:
    channel: Channel  # the one to search
    truth: Bracket | None = None  # only from the channel's own law
    solved: Bracket | None = None  # the truth, or else the capacity of a fitted model
    quantities: list[Quantity] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    networks: dict[str, nn.Module] = field(default_factory=dict)
    flag: Flag = ""  # what casts doubt on any value found for this channel
    interval: tuple[float, float] | None = None  # what pilots allow, if that is all there is


def _from_law(channel: Channel, constraint: Constraint, gap: float, is_needed: bool) -> Reference:
    law, referee = channel.law, Referee(constraint, gap)
    truth = law.reference(constraint, referee) if law.is_solvable(constraint) else None
    found = Reference(channel, truth, truth)
    if truth is not None:
        flag: Flag = "unconverged" if truth.upper - truth.lower > gap else ""
        is_exact = truth.lower == truth.upper
        found.quantities += [
            Quantity("lower", truth.lower, kind="exact" if is_exact else "lower_bound", flag=flag),
            Quantity("upper", truth.upper, kind="exact" if is_exact else "upper_bound", flag=flag),
        ]
    elif is_needed:
        raise GridTooLarge(referee.refusal)
    elif referee.refusal:
        found.notes.append(f"No true value beside this run: {referee.refusal}")
    found.quantities += [
        Quantity(metric, value, kind="lower_bound" if metric.endswith("lower") else "upper_bound")
        for metric, value in law.cited_bounds(constraint).items()
    ]
    return found


def _interval(
    capacity: float, pilots: Pilots, constraint: Constraint, count: int, rng: Rng
) -> tuple[float, float]:
    """Around the capacity of a mixture of all pilots, from mixtures of disjoint parts of them.

    The parts' spread shows the sampling error. An error that falls as 1 / √rows or faster is at
    most as large as the distance between their mean and the whole.
    """
    found = [
        Grid(count).solve(part, constraint, rng).solution.lower for part in pilots.parts(PARTS, rng)
    ]
    margin = STUDENT * statistics.stdev(found) / PARTS**0.5
    margin += abs(statistics.fmean(found) - capacity)
    return max(0.0, capacity - margin), capacity + margin


def _from_pilots(pilots: Pilots, constraint: Constraint, grid: Grid, rng: Rng) -> Reference:
    channel, scores = pilots.fit(rng)
    found = Reference(channel, networks={"channel": channel.model})
    if covered := pilots.narrower(constraint):
        reason = f"which is tighter than the constraint {constraint}"
        found.notes.append(f"The input stays within the {covered}, {reason}.")

    # A GAN has no likelihood to solve, so its interval comes from a mixture of the same pilots.
    mixture, checks = (channel, scores) if channel.likelihood else pilots.fit(rng, Mixture)
    solved = (grid if channel.likelihood else Grid(grid.count)).solve(mixture, constraint, rng)
    best, points = solved.solution, solved.cells.centres.cpu().numpy()
    low, high = _interval(best.lower, pilots, constraint, grid.count, rng)
    # A model that blurs the pilots loses about their divergence from it. A critic sees part of it.
    high += 2 * max(0.0, float(sum(checks["held_out_divergence"])))
    is_saturated = best.lower > solved.cells.ceiling
    found.interval = low, math.inf if is_saturated else high

    divergence, stderr = map(float, scores["held_out_divergence"])
    misfit: Flag = "unconverged" if divergence - 3 * stderr > MISFIT else ""
    found.flag = (
        "saturated" if is_saturated else misfit or ("data_limited" if high - low > WIDE else "")
    )
    if channel.likelihood:
        found.solved = Bracket(best.lower, best.upper, points, best.probability)
        ends = {"lower": best.lower, "upper": best.upper}
        found.quantities += [Quantity(end, max(0.0, ends[end]), flag=found.flag) for end in ends]
    for metric, (value, error) in scores.items():
        flag = misfit if metric == "held_out_divergence" else ""
        found.quantities.append(Quantity(metric, float(value), float(error), flag=flag))
    return found


def reference_for(problem: Problem, device: torch.device) -> Reference:
    channel, method = problem.channel, problem.method
    if isinstance(channel, Pilots):
        model = method.model if isinstance(method, Search) else None
        grid = model if isinstance(model, Grid) else Grid()
        return _from_pilots(channel, problem.constraint, grid, Rng(problem.seed, device, "pilots"))
    if isinstance(method, ExactSolver):
        return _from_law(channel, problem.constraint, method.gap, is_needed=True)
    return _from_law(channel, problem.constraint, ExactSolver.gap, is_needed=False)
