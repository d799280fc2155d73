"""What stands beside an estimate: the channel's true capacity, or that of a model of its pilots."""

import math
from dataclasses import dataclass, field

import torch
from torch import nn

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import ExactSolver, GridTooLarge, Referee
from semcomm.capacity.grid import Grid
from semcomm.capacity.problem import Problem, Search
from semcomm.channels import Channel
from semcomm.channels.laws import Bracket
from semcomm.fitted.measured import Pilots
from semcomm.randomness import Rng
from semcomm.result import Flag, Quantity

MISFIT = 0.02  # nats between held-out pilots and their model at which that counts as unconverged
PILOTS_PER_LEVEL = 2000  # for each of the e^capacity inputs that the channel tells apart


@dataclass
class Reference:
    channel: Channel  # the one to search
    truth: Bracket | None = None  # only from the channel's own law
    solved: Bracket | None = None  # the truth, or else the capacity of a fitted model
    quantities: list[Quantity] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    networks: dict[str, nn.Module] = field(default_factory=dict)

    def flag(self, value: float) -> Flag:
        """What casts doubt on any value of this size."""
        return ""


@dataclass
class PilotReference(Reference):
    pilots: int = 0
    is_poor_fit: bool = False

    def flag(self, value: float) -> Flag:
        if value > math.log(self.pilots / PILOTS_PER_LEVEL):
            return "data_limited"
        return "unconverged" if self.is_poor_fit else ""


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


def _from_pilots(pilots: Pilots, constraint: Constraint, grid: Grid, rng: Rng) -> Reference:
    channel, scores = pilots.fit(rng)
    divergence, stderr = map(float, scores["held_out_divergence"])
    found = PilotReference(channel, networks={"channel": channel.model}, pilots=len(pilots.x))
    found.is_poor_fit = divergence - 3 * stderr > MISFIT
    if covered := pilots.narrower(constraint):
        reason = f"which is tighter than the constraint {constraint}"
        found.notes.append(f"The input stays within the {covered}, {reason}.")
    if channel.likelihood is not None:
        solved = grid.solve(channel, constraint, rng)
        best, points = solved.solution, solved.points.cpu().numpy()
        found.solved = Bracket(best.lower, best.upper, points, best.probability)
        found.quantities += [
            Quantity(metric, value, flag=found.flag(value))
            for metric, value in (("lower", best.lower), ("upper", best.upper))
        ]
    for metric, score in scores.items():
        is_poor = found.is_poor_fit and metric == "held_out_divergence"
        value, stderr = map(float, score)
        found.quantities.append(Quantity(metric, value, stderr, flag="unconverged" * is_poor))  # type: ignore[arg-type]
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
