import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import GridTooLarge, NumericalSolver, bracket, bracket_matrix
from semcomm.capacity.interior_point import maximise_information
from semcomm.channels import Awgn
from semcomm.channels.gaussian_bounds import published_bounds

# To four decimals, from an independent solver.
KNOWN = [
    (Constraint(power=10**0.5, nonnegative=True), 0.5208),
    (Constraint(power=100, nonnegative=True), 1.7561),
    (Constraint(mean=10**0.25, nonnegative=True), 0.8601),
    (Constraint(mean=10, nonnegative=True), 2.0608),
    (Constraint(peak=10**0.3, nonnegative=True), 0.3358),
    (Constraint(peak=10**0.8, nonnegative=True), 0.9115),
    (Constraint(peak=1), 0.3368),
    (Constraint(peak=10**0.5), 0.9129),
    (Constraint(peak=10), 1.7584),
]


@pytest.mark.parametrize(("constraint", "capacity"), KNOWN, ids=str)
def test_bracket_holds_the_known_value_inside_the_published_bounds(constraint, capacity):
    found = bracket(Awgn(), constraint)
    assert found.lower - 1e-4 <= capacity <= found.upper + 1e-4
    assert 0 <= found.upper - found.lower <= 1e-4
    constraint.audit(found.points, found.probability)
    for name, bound in published_bounds(constraint).items():
        assert bound <= found.upper if name.endswith("lower") else bound >= found.lower


@pytest.mark.parametrize("power", [0.01, 1, 100])
def test_solver_brackets_shannons_formula(power):
    found = bracket(Awgn(), Constraint(power=power))
    assert found.lower <= math.log1p(power) / 2 <= found.upper <= found.lower + 1e-4


def test_a_coarse_solution_still_bounds_inputs_between_its_grid_points():
    class Coarse(Awgn):
        input_step = 3.0

    constraint = Constraint(peak=24)
    coarse, fine = bracket(Coarse(), constraint, gap=0.5), bracket(Awgn(), constraint)
    assert coarse.lower < fine.lower - 0.005
    assert coarse.upper >= fine.lower


@pytest.mark.parametrize("seed", range(6))
def test_combined_constraints_hold_and_can_only_cost(seed):
    power, mean, peak = np.exp(np.random.default_rng(seed).uniform([-1, -1.5, 0], [3, 1, 2.5]))
    constraint = Constraint(power, mean, peak, nonnegative=True)
    found = bracket(Awgn(), constraint)
    constraint.audit(found.points, found.probability)
    assert found.upper - found.lower <= 1e-4
    for name, limit in constraint.limits.items():
        assert found.lower <= bracket(Awgn(), Constraint(**{name: limit}, nonnegative=True)).upper


def test_achieved_rate_of_bpsk_matches_direct_integration():
    loss, _ = integrate.quad(lambda y: stats.norm.pdf(y, 1.5) * np.logaddexp(0, -3 * y), -12, 15)
    rate, _ = Awgn().rate(np.array([-1.5, 1.5]), np.array([0.5, 0.5]))
    assert rate == pytest.approx(math.log(2) - loss, abs=1e-8)


def entropy(p):
    return special.entr(p) + special.entr(1 - p)


@pytest.mark.parametrize(
    ("matrix", "constraint", "capacity"),
    [
        ([[0.9, 0.1], [0.1, 0.9]], None, math.log(2) - entropy(0.1)),
        ([[0.7, 0.3, 0], [0, 0.3, 0.7]], None, 0.7 * math.log(2)),
        ([[1, 0], [0.5, 0.5]], None, math.log(1.25)),
        ([[1, 0, 0], [1, 0, 0]], None, 0),
        ([[1, 0], [0, 1]], Constraint(mean=0.2, nonnegative=True), entropy(0.2)),
        (np.eye(5), Constraint(peak=2, nonnegative=True), math.log(3)),
    ],
    ids=["symmetric", "erasure", "Z", "useless", "costly", "peak"],
)
def test_textbook_matrices(matrix, constraint, capacity):
    found = bracket_matrix(np.array(matrix, float), constraint, 1e-6)
    assert found.lower - 1e-12 <= capacity <= found.upper + 1e-12 <= found.lower + 2e-6


@pytest.mark.parametrize("seed", range(4))
def test_random_matrices_agree_with_blahut_arimoto(seed):
    matrix = np.random.default_rng(seed).dirichlet(np.full(7, 0.5), 9)
    p = np.full(9, 1 / 9)
    for _ in range(5000):
        divergence = special.rel_entr(matrix, p @ matrix).sum(1)
        p = p * np.exp(divergence) / (p @ np.exp(divergence))
    assert bracket_matrix(matrix, None, 1e-6).lower == pytest.approx(p @ divergence, abs=1e-5)


def test_past_the_size_limit_published_bounds_stand_in():
    constraint = Constraint(peak=1e6, nonnegative=True)
    with pytest.raises(GridTooLarge):
        bracket(Awgn(), constraint)
    found = Awgn().reference(constraint, NumericalSolver(constraint, 1e-4))
    assert 0 < found.upper - found.lower < 1e-3


def test_the_solver_keeps_a_rare_and_costly_input_in_play():
    x = 0.002 * np.sinh(np.linspace(0, np.arcsinh(6000), 129))
    rows = np.diff(special.ndtr(np.linspace(-7, 19, 200) - x[:, None])) + 1e-250
    found = maximise_information(rows, x[None] / 0.002, 1e-4)
    assert 0.003 < found.lower <= found.upper <= found.lower + 1e-4
