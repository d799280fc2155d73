"""A bracket on capacity from the channel's law, with no neural network.

The lower bound is the rate of an explicit input. The upper bound is the dual one: for any output
law q and multipliers λ ≥ 0, C ≤ sup_x [D(p(· | x)‖q) - Σ λ (cost(x) - 1)].
"""

import math
from dataclasses import dataclass

import numpy as np

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.finite_state.solver import finite_state_bracket
from semcomm.capacity.interior_point import (
    Matrix,
    Solution,
    divergences,
    maximise_information,
    row_entropies,
)
from semcomm.channels.laws import Bracket, ScalarLaw, StateTable
from semcomm.errors import UserError, require

DEFAULT_GAP = 1e-4  # nats between the bounds
SECONDS_BESIDE_A_SEARCH = 5.0
MAX_GRID_POINTS = 50_000
MAX_ENTRIES = 3_200_000  # of the banded transition matrix
MAX_ROUNDS = 12
REFINEMENT = 16  # the dual search's grid is this much finer than the first input grid
TAIL_WEIGHT = 1e-6  # the share of q given to a heavy-tailed law when the input is unbounded
ENTRIES_AT_ONCE = 1_200_000


class GridTooLarge(UserError):
    """The constraint allows more distinguishable inputs than the solver will take."""


@dataclass
class NumericalSolver:
    """The solver as a channel's law calls it."""

    constraint: Constraint
    gap: float
    seconds: float = SECONDS_BESIDE_A_SEARCH  # for a finite-state channel
    refusal: str = ""  # why the problem was too large, if it was

    def scalar(self, law: ScalarLaw) -> Bracket | None:
        try:
            return bracket(law, self.constraint, self.gap)
        except GridTooLarge as error:
            self.refusal = str(error)
            return None

    def matrix(self, transitions: np.ndarray) -> Bracket:
        return bracket_matrix(transitions, self.constraint, self.gap)

    def finite_state(self, table: StateTable) -> Bracket | None:
        if self.constraint.moments or self.constraint.interval[1] < table.allowed.shape[1] - 1:
            self.refusal = "the bounds of a finite-state channel take no constraint on its input"
            return None
        return finite_state_bracket(table, self.gap, self.seconds)


def bracket_matrix(transitions: np.ndarray, constraint: Constraint | None, gap: float) -> Bracket:
    """For a transition matrix whose row i is the input x = i."""
    points = np.arange(len(transitions), dtype=float)
    points = points[points <= constraint.interval[1]] if constraint else points
    require(
        len(points) >= 2, "constraint.peak leaves one input: rows count from 0, so use 1 or more"
    )
    costs = constraint.costs(points) if constraint else np.empty((0, len(points)))
    solution = maximise_information(transitions[: len(points)], costs, gap)
    return Bracket(solution.lower, solution.upper, points, solution.probability)


def _first_radius(constraint: Constraint) -> float:
    """An input so costly that the best law all but never goes further."""
    radii = [
        (40 * order * limit) ** (1 / order) + 10 for order, limit in constraint.moments.items()
    ]
    return min([constraint.interval[1], *radii])


def _search_dual(
    law: ScalarLaw,
    constraint: Constraint,
    fine: np.ndarray,
    outputs: np.ndarray,
    transitions: Matrix,
    solution: Solution,
) -> np.ndarray:
    """A bound on the dual objective around each point of a grid that is even in `warp(x)`.

    Between points h apart, a function exceeds its larger end by at most h² max(-f'') / 8. Second
    differences give h² f''; doubling them covers the change of f'' within a cell.
    """
    output = solution.probability @ transitions
    objective = solution.multipliers.sum() - solution.multipliers @ constraint.costs(fine)
    chunk = max(1, ENTRIES_AT_ONCE // _band(law, fine[-1]))
    for start in range(0, len(fine), chunk):
        rows = law.transitions(fine[start : start + chunk], outputs)
        objective[start : start + chunk] += divergences(rows, row_entropies(rows), output)
    bend = np.pad(-np.diff(objective, 2), 1, mode="edge").clip(min=0)
    return objective + bend / 4


def _tail_bound(
    law: ScalarLaw, constraint: Constraint, radius: float, multipliers: np.ndarray
) -> float:
    """The dual objective for |x| ≥ radius, where q's heavy-tailed part covers the output.

    The divergence grows no faster than 2 ln|x|. Once the cost grows faster, it peaks at `radius`.
    """
    cost = multipliers * constraint.costs(np.array([radius]))[:, 0]
    if cost @ np.array(list(constraint.moments)) < 2:
        return math.inf
    divergence = max(law.tail_divergence(radius), law.tail_divergence(-radius))
    return float(divergence - math.log(TAIL_WEIGHT) - cost.sum() + multipliers.sum())


def _band(law: ScalarLaw, x: float) -> int:
    """The number of outputs that this input can give."""
    return len(law.outputs_of(np.array([x])))


def _grid(law: ScalarLaw, constraint: Constraint, radius: float) -> np.ndarray:
    low = max(constraint.interval[0], -radius)
    first, last = law.warp(np.array([low, radius]))
    cells = 2 * max(8, math.ceil((last - first) / law.input_step / 2))
    most = min(MAX_GRID_POINTS, MAX_ENTRIES // _band(law, radius))
    if cells > most:
        raise GridTooLarge(
            f"the exact solver takes at most {most:,} grid points here, and {constraint} "
            f"needs {cells:,}: lower snr_db or the constraint"
        )
    inner = law.unwarp(np.linspace(first, last, cells * REFINEMENT + 1))[1:-1]
    return np.r_[low, inner, radius]


def bracket(law: ScalarLaw, constraint: Constraint, gap: float = DEFAULT_GAP) -> Bracket:
    """Bracket capacity to `gap` nats, adding inputs wherever the dual objective peaks."""
    radius = _first_radius(constraint)
    fine = _grid(law, constraint, radius)
    points = fine[::REFINEMENT]
    for _ in range(MAX_ROUNDS):
        outputs = law.outputs_of(fine)
        transitions = law.transitions(points, outputs)
        solution = maximise_information(transitions, constraint.costs(points), gap / 5)
        objective = _search_dual(law, constraint, fine, outputs, transitions, solution)
        upper, tail = float(objective.max()), -math.inf
        if radius < constraint.interval[1]:
            upper -= math.log1p(-TAIL_WEIGHT)
            tail = _tail_bound(law, constraint, radius, solution.multipliers)
        result = Bracket(solution.lower, max(upper, tail), points, solution.probability)
        if result.upper - result.lower <= gap:
            break
        if tail > upper:
            radius = min(2 * radius, constraint.interval[1])
            fine = _grid(law, constraint, radius)
            points = fine[::REFINEMENT]
        else:
            inner = objective[1:-1]
            peaks = (inner >= objective[:-2]) & (inner >= objective[2:]) & (inner > solution.upper)
            points = np.union1d(points, fine[1:-1][peaks])
    return result
