"""The search for vector inputs, and its parts, against closed forms and quadrature."""

import math

import numpy as np
import pytest
import torch
from scipy import special

from semcomm import (
    Awgn,
    Constraint,
    FunctionChannel,
    Mimo,
    MovingPoints,
    UserError,
    channel_capacity,
)
from semcomm.capacity.points.continuous import MaximumEntropyInput, water_filled
from semcomm.capacity.points.scoring import rate
from semcomm.capacity.points.simulation import Simulation
from semcomm.channels.pilot_scores import held_out_scores
from semcomm.examples import simulators
from semcomm.fitting.channel_mixture import Mixture
from semcomm.fitting.features import ChannelFeatures
from semcomm.fitting.histograms import misfit
from semcomm.fitting.linear_gaussian import LinearGaussianFit, Rows, state_columns
from semcomm.randomness import Rng

BRIEF = {"model": MovingPoints(60_000, 200, 128), "evaluation": {"samples": 30_000}}


def rows_of(function, dimensions=2, size=3.0):
    random = np.random.default_rng(0)
    points, sent = random.normal(size=(256, dimensions)), random.integers(256, size=30_000)
    y = function(size * points[sent], random)
    return Rows(torch.tensor(points).float(), torch.tensor(sent), torch.tensor(y))


def test_one_bit_converters_get_qpsk_and_a_bracket():
    error = special.ndtr(-math.sqrt(2))
    truth = 2 * (math.log(2) - special.entr(error) - special.entr(1 - error))
    found = channel_capacity(simulators.quantiser, power=4, input_dim=2, **BRIEF)
    assert found.low < truth < found.high < truth + 0.15
    assert found.value == pytest.approx(truth, abs=0.02)
    assert found["upper_estimate"] > truth - 0.02
    assert found["plain_input"] < truth - 0.15
    law = found.input_law
    is_qpsk = (law[["x1", "x2"]].abs() - math.sqrt(2)).abs().max(axis=1) < 0.5
    assert law["probability"][is_qpsk].sum() > 0.9


def test_a_known_fade_gets_the_ergodic_capacity_within_a_budget_of_whole_blocks():
    lengths = []

    def fading(x, rng):
        lengths.append(len(x))
        gain = rng.rayleigh(math.sqrt(0.5), (len(x), 1))
        return np.c_[gain * x + rng.normal(size=x.shape) / math.sqrt(2), 1e-6 * gain]

    found = channel_capacity(fading, power=10, input_dim=2, max_rows=100_000, block=1008)
    truth = math.exp(0.1) * special.exp1(0.1)
    assert found.low < truth < found.high < found.low + 0.06
    assert set(lengths) == {1008}
    assert found["rows"] == sum(lengths) <= 100_000


@pytest.mark.parametrize("block", [None, 3276])
def test_a_scalar_keeps_to_its_budget(block):
    found = channel_capacity(simulators.gaussian, peak=1, max_rows=50_000, block=block)
    assert found.low - 0.005 < 0.3368 < found.high < 0.5
    assert found["rows"] <= 50_000


def test_a_scalar_with_a_state_in_its_output_gets_a_lower_bound():
    def erasing(x, rng):
        is_kept = rng.random(x.shape) < 0.6
        return np.c_[is_kept * simulators.gaussian(x, rng), is_kept]

    found = channel_capacity(erasing, peak=1, max_rows=20_000)
    assert found.labels["model"] == "points"
    assert found.low < 0.6 * 0.3368 < found.high
    assert found.value == pytest.approx(0.6 * 0.3368, abs=0.03)


def test_a_critic_that_misses_the_channel_gives_no_top():
    """The input's fine structure carries over 2 nats, which so brief a fit can't find."""

    def folded(x, rng):
        return np.sin(40 * x) + 0.1 * rng.normal(size=x.shape)

    found = channel_capacity(folded, peak=1, input_dim=2, **BRIEF)
    assert (found.kind, found.flag, found.high) == ("lower_bound", "model_limited", math.inf)


def test_too_many_levels_for_points_get_a_plain_input_and_no_top():
    found = channel_capacity(simulators.gaussian, peak=1000, input_dim=2, **BRIEF)
    assert found.value == pytest.approx(math.log(1000**2 / (2 * math.e)), abs=0.05)
    assert (found.kind, found.flag) == ("lower_bound", "model_limited")


def test_an_input_network_on_a_vector_claims_no_top():
    train = {"steps": 10, "batch_size": 64, "warm_up_steps": 30, "settle_steps": 5}
    keys = {"estimator": "mine", "train": train, "evaluation": {"samples": 4096}}
    found = channel_capacity(simulators.gaussian, power=1, input_dim=2, **keys)
    assert (found.kind, found.high) == ("lower_bound", math.inf)
    assert found.flag


@pytest.mark.parametrize(
    ("function", "is_linear"),
    [
        (simulators.fading_mimo, True),
        (lambda x, rng: np.tile(simulators.gaussian(x, rng), 2) + 1e3, True),
        (simulators.uniform, False),
        (simulators.erasures, False),
        (lambda x, rng: simulators.gaussian(x.round(), rng), False),
        (lambda x, rng: x + (1 + 0.03 * abs(x)) * rng.normal(size=x.shape), False),
    ],
)
def test_only_a_linear_gaussian_channel_passes_for_one(function, is_linear):
    rows = rows_of(function)
    misfit, error = LinearGaussianFit(rows.x, rows.y, state_columns(rows)).misfit(rows)
    assert (misfit < 3 * error) == is_linear


def test_the_state_is_what_ignores_the_input():
    assert state_columns(rows_of(simulators.fading_mimo)).tolist() == [False] * 2 + [True] * 4


def test_a_phase_that_grows_with_power_is_found_and_undone():
    def turning(x, rng):
        z = x @ [1, 1j]
        z = z * np.exp(0.4j * abs(z) ** 2)
        return np.c_[z.real, z.imag] + 0.05 * rng.normal(size=x.shape)

    rows = rows_of(turning)
    is_state = state_columns(rows)
    assert LinearGaussianFit(rows.x, rows.y, is_state).explained < 0.2
    assert ChannelFeatures(rows, is_state).linear.explained > 3
    assert not ChannelFeatures(rows_of(simulators.gaussian), is_state).input_turn


@pytest.mark.parametrize("seed", range(3))
def test_any_critic_scores_below_the_rate_and_the_true_one_reaches_it(seed):
    """A binary symmetric channel, whose rows are not in the law's own shares."""
    rng, even = Rng(seed), torch.full((2,), 0.5).double()
    sent = (rng.uniform(40_000) < 0.2).long()
    psi = torch.eye(2)[sent ^ (rng.uniform(40_000) < 0.1)]
    truth = math.log(2) - special.entr(0.1) - special.entr(0.9)
    best = rate(torch.tensor([[0.9, 0.1], [0.1, 0.9]]).log(), even, sent, psi)
    assert best.value == pytest.approx(truth, abs=3 * best.stderr)
    assert rate(3 * rng.normal(2, 2), even, sent, psi).value < best.value + 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_water_filling_brackets_the_closed_form(seed):
    matrix = np.random.default_rng(seed).normal(size=(3, 4))
    root, gap = water_filled(torch.tensor(matrix.T)[None], 2.0)
    found = np.linalg.slogdet(np.eye(3) + matrix @ (root.T @ root).numpy() @ matrix.T)[1] / 2
    assert found - 1e-9 <= Mimo(matrix).capacity(2) <= found + gap + 1e-9 < found + 0.01


@pytest.mark.parametrize(
    ("constraint", "dimensions", "entropy"),
    [
        (Constraint(power=3), 3, 1.5 * math.log(2 * math.pi * math.e)),
        (Constraint(peak=2), 2, math.log(4 * math.pi)),
        (Constraint(mean=5, nonnegative=True), 1, 1 + math.log(5)),
    ],
)
def test_the_plain_input_has_the_largest_entropy(constraint, dimensions, entropy):
    channel = FunctionChannel(simulators.gaussian, dimensions)
    simulation = Simulation(channel, constraint, 0, 0, Rng(0))
    source = MaximumEntropyInput(simulation)
    in_own_unit = source.entropy + dimensions * math.log(simulation.unit)
    assert in_own_unit == pytest.approx(entropy, abs=0.005)
    assert simulation.costs(source.draw(100_000)).mean(1).sum() < 1.02


class Wide(Awgn):
    input_dim = 17


def test_a_large_matrix_is_solved_and_never_searched(tmp_path):
    np.save(tmp_path / "h.npy", 2 * np.eye(300))
    channel = Mimo(path=str(tmp_path / "h.npy"))
    assert channel_capacity(channel, power=300).value == pytest.approx(150 * math.log(5))
    with pytest.raises(UserError, match="no use for model=points"):
        channel_capacity(channel, power=300, model="points")
    with pytest.raises(UserError, match="at most 16 real inputs"):
        channel_capacity(Wide(), power=300)
    with pytest.raises(UserError, match="1,024"):
        Mimo(np.ones((2, 1025)))


@pytest.mark.parametrize("dimensions", [1, 2])
def test_an_automatic_gain_control_loses_nothing(dimensions):
    def levelled(x, rng):
        y = simulators.gaussian(x, rng)
        return y / y.std()

    keys = {"input_dim": dimensions, "max_rows": 100_000}
    found, truth = channel_capacity(levelled, power=10 * dimensions, **keys), math.log(11) / 2
    assert found.value / dimensions == pytest.approx(truth, abs=0.06)
    assert found.low - 0.02 < dimensions * truth < found.high


def test_a_model_that_is_sharper_than_its_pilots_is_found_out():
    random, rng = np.random.default_rng(0), Rng(0)
    x = random.uniform(-3, 3, (4096, 1))
    sharp, noisy = (torch.tensor(simulators.gaussian(x, random, size)) for size in (0.7, 1.0))
    x = torch.tensor(x).float()
    model = Mixture(x, sharp, rng)
    model.fit(x, sharp, 40, rng)
    own, other = (
        held_out_scores(model, x, y, 2048, 1, rng)["held_out_excess"] for y in (sharp, noisy)
    )
    assert own.value < 3 * own.stderr < other.value - 0.15


@pytest.mark.parametrize(("dimensions", "seed"), [(1, 0), (2, 0), (2, 9)])
def test_a_channel_that_responds_in_a_narrow_range_keeps_a_high_top(dimensions, seed):
    def resonator(x, rng):
        offset = x[:, :1] - 3.1
        return np.where(abs(offset) < 0.05, 200 * offset, 0) + rng.normal(size=offset.shape)

    found = channel_capacity(resonator, peak=5, input_dim=dimensions, max_rows=150_000, seed=seed)
    assert found.high > 1.758  # that of AWGN with a peak of 10


def test_a_mixture_that_blurs_an_edge_fails_its_test():
    rng = Rng(0)
    x = torch.linspace(-3, 3, 40)[:, None]
    sent = x.repeat(1000, 1)
    for noise, is_missed in (2 * rng.uniform(40_000, 1) - 1, True), (rng.normal(40_000, 1), False):
        mixture = Mixture(sent, sent + noise, rng)
        mixture.fit(sent, sent + noise, 600, rng)
        missed, _ = misfit(mixture, x, (sent + noise).view(1000, 40, 1).transpose(0, 1))
        assert (missed.mean() > 0.005) == is_missed
