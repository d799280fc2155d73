"""Capacity of a discrete channel under linear costs, by a primal-dual interior-point method.

Blahut-Arimoto needs more steps the more alike neighbouring inputs are. Newton's method doesn't,
and on a banded channel matrix each step takes time linear in the number of inputs.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg, sparse, special

Matrix: TypeAlias = np.ndarray | sparse.csr_array

MAX_STEPS = 200
CENTRING = 0.2
TO_BOUNDARY = 0.95
# Shares of the remaining gap below which the barrier may not fall. With none the method is fastest,
# but it can lose a rare and costly input before that proves useful, and then it stalls.
CAUTIONS = (0.0, 0.1)


class Solution(NamedTuple):
    probability: np.ndarray  # (inputs,): strictly feasible
    multipliers: np.ndarray  # (costs,): Lagrange multipliers, all positive
    lower: float  # the rate of `probability`, in nats
    upper: float  # max_x [D(x) - multipliers · (cost(x) - 1)] over these inputs


def row_entropies(transitions: Matrix) -> np.ndarray:
    """H(Y | X = x) for each row, in nats."""
    if isinstance(transitions, np.ndarray):
        return special.entr(transitions).sum(1)
    return np.add.reduceat(special.entr(transitions.data), transitions.indptr[:-1])


def divergences(transitions: Matrix, entropies: np.ndarray, output: np.ndarray) -> np.ndarray:
    """D(x) = D(P(· | x)‖output) for each row, in nats."""
    return -entropies - transitions @ np.log(output.clip(min=1e-300))


def _newton_solver(
    transitions: Matrix, output: np.ndarray, diagonal: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """b -> (W diag(1 / output) Wᵀ + diag(diagonal))⁻¹ b."""
    hessian = (transitions * (1 / output.clip(min=1e-300))) @ transitions.T
    diagonal = diagonal + 1e-12 * hessian.diagonal()
    if isinstance(hessian, np.ndarray):
        return lambda b: linalg.cho_solve(linalg.cho_factor(hessian + np.diag(diagonal)), b)
    below = sparse.tril(hessian)
    bands = np.zeros(((below.row - below.col).max() + 1, len(diagonal)))
    bands[below.row - below.col, below.col] = below.data
    bands[0] += diagonal
    return lambda b: linalg.solveh_banded(bands, b, lower=True, check_finite=False)


def _feasible_start(costs: np.ndarray) -> np.ndarray:
    """A law that falls off with cost, gently enough to keep every input in play."""
    excess = costs.sum(0) - costs.sum(0).min()
    for steepness in 0.5 * 1.5 ** np.arange(100):
        weight = (1 + steepness * excess / 6) ** -6
        if (costs @ weight < (1 - 1e-6) * weight.sum()).all():
            return weight / weight.sum()
    raise ArithmeticError("no input law lies strictly inside the constraint")


def _longest_step(values: np.ndarray, change: np.ndarray) -> float:
    return min(1.0, TO_BOUNDARY / max(float((-change / values).max()), 1e-300))


def maximise_information(
    transitions: Matrix, costs: np.ndarray, gap: float, bonus: np.ndarray | float = 0.0
) -> Solution:
    """max I(p) subject to costs @ p ≤ 1, for transitions (inputs, outputs), costs (k, inputs).

    Stops when the dual bound is within `gap` nats of the rate, and returns both. A `bonus`
    (inputs,) is the nats that each input carries besides, and counts towards the rate.
    """
    entropies, found = row_entropies(transitions) - bonus, []
    for caution in CAUTIONS:
        found.append(_descend(transitions, entropies, costs, gap, caution))
        if found[-1].upper - found[-1].lower <= gap:
            break
    return min(found, key=lambda solution: solution.upper - solution.lower)


def _descend(
    transitions: Matrix, entropies: np.ndarray, costs: np.ndarray, gap: float, caution: float
) -> Solution:
    inputs = transitions.shape[0]
    p = _feasible_start(costs)
    # Complementary pairs: (p, shortfall) for p ≥ 0 and (slack, multipliers) for the costs.
    shortfall, multipliers, level = 0.1 / (inputs * p), np.full(len(costs), 0.5), 0.0
    rows = np.vstack([np.ones(inputs), costs])
    for _ in range(MAX_STEPS):
        output, slack = p @ transitions, 1 - costs @ p
        divergence = divergences(transitions, entropies, output)
        profit = divergence - multipliers @ costs
        solution = Solution(
            p, multipliers, float(p @ divergence), float(profit.max() + multipliers.sum())
        )
        if solution.upper - solution.lower <= gap:
            break

        pairs = inputs + len(costs)
        least = max(gap / 10, caution * min(1.0, solution.upper - solution.lower))
        barrier = max(CENTRING * (p @ shortfall + slack @ multipliers), least) / pairs
        solve = _newton_solver(transitions, output, shortfall / p)
        solved = solve(np.column_stack([profit - level + barrier / p, rows.T]))
        schur = rows @ solved[:, 1:] + np.diag([0, *(slack / multipliers)])
        target = rows @ solved[:, 0] + np.array([0, *(barrier / multipliers - slack)])
        d_dual = np.linalg.solve(schur, target)
        d_p = solved[:, 0] - solved[:, 1:] @ d_dual
        d_shortfall = (barrier - shortfall * d_p) / p - shortfall

        primal = _longest_step(np.r_[p, slack], np.r_[d_p, -costs @ d_p])
        dual = _longest_step(np.r_[shortfall, multipliers], np.r_[d_shortfall, d_dual[1:]])
        p = p + primal * d_p
        p /= p.sum()
        shortfall = shortfall + dual * d_shortfall
        level, multipliers = level + dual * d_dual[0], multipliers + dual * d_dual[1:]
    return solution
