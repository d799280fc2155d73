"""Sharp and heavy-tailed noise, extreme SNRs and units, against closed forms."""

import math

import numpy as np
import pytest
import torch
from scipy import stats

from semcomm import channel_capacity
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.grid import Grid
from semcomm.capacity.starts import starting_size
from semcomm.channels import Awgn, FunctionChannel, Rician
from semcomm.channels.fibre import Fibre
from semcomm.channels.measured import MeasuredPairs
from semcomm.compute.batched import BatchedAdam
from semcomm.estimators import Likelihood
from semcomm.estimators.base import InputAndChannel
from semcomm.estimators.fitting import critic_step
from semcomm.estimators.spacings import entropy, joint_entropy
from semcomm.examples import simulators
from semcomm.fitting.scaling import dequantised
from semcomm.randomness import Rng
from semcomm.samples import checked_pilots

BRIEF = {
    "train": {"steps": 30, "batch_size": 256, "warm_up_steps": 40, "settle_steps": 30},
    "evaluation": {"samples": 32768},
}


@pytest.mark.parametrize("law", [stats.norm, stats.expon, stats.uniform, stats.cauchy])
def test_spacings_give_the_entropy_of_any_shape(law):
    samples = 1e-9 * law.rvs(size=(16, 4096), random_state=0)
    expected = law.entropy() + math.log(1e-9)
    assert entropy(torch.from_numpy(samples)).mean().item() == pytest.approx(expected, abs=0.015)


def test_spread_levels_keep_their_entropy_and_a_shear_changes_none():
    random = np.random.default_rng(0)
    counts = torch.from_numpy(random.poisson(2.0, (2**18, 1)))
    spread = dequantised(counts, Rng(0))[0]
    assert entropy(spread.T).item() == pytest.approx(stats.poisson(2).entropy(), abs=0.005)
    sheared = torch.from_numpy(random.normal(size=(8, 4096, 2)) @ [[1, 50], [0, 1]])
    assert joint_entropy(sheared).mean().item() == pytest.approx(2 * stats.norm.entropy(), abs=0.02)


def clusters(x, rng):
    return x * [math.cos(0.4), math.sin(0.4)] + 0.01 * rng.normal(size=(len(x), 2))


@pytest.mark.parametrize(
    ("function", "steps"),
    [(lambda x, rng: np.exp(x / 3) + rng.uniform(0, 0.1, x.shape), 0), (clusters, 60)],
)
def test_poor_densities_are_corrected_to_the_true_rate(function, steps):
    """32 inputs that never get confused, each listed twice."""
    channel, estimator, rng = FunctionChannel(function), Likelihood(), Rng(0)
    points = torch.arange(32.0).repeat(2).double().view(1, 64, 1)
    x = points.float().repeat(1, 8, 1)
    estimator.build(x, channel.sample(x, rng), rng)
    optimizer = BatchedAdam(estimator.parameters(), 3e-3, 1.0)
    for _ in range(steps):
        critic_step(estimator, optimizer, x, channel.sample(x, rng), rng, False)
    even = torch.full((1, 64), 1 / 64).double()
    found = estimator.measure(InputAndChannel(points, even, channel.sample), 65536, rng)
    assert found.value.item() == pytest.approx(math.log(32), abs=0.03)


@pytest.mark.parametrize(
    ("function", "limits", "nats"),
    [
        (simulators.exponential, {"mean": 10, "nonnegative": True}, math.log(11)),
        (lambda x, rng: x + 1e-12 * rng.normal(size=x.shape), {"power": 1e-16}, math.log(1e4)),
    ],
)
def test_a_black_box_with_a_sharp_edge_or_at_80_db(function, limits, nats):
    found = channel_capacity(function, model=Grid(129, 400), **limits, **BRIEF)
    assert found.value == pytest.approx(nats, abs=0.025)
    assert found.low < nats < found.high


def test_the_grid_reaches_out_to_rare_flashes():
    grid, constraint = Grid(65, 400), Constraint(mean=0.02, nonnegative=True)
    grid.build(FunctionChannel(simulators.gaussian), constraint, Rng(0))
    assert Awgn().rate(*grid.law().of_trial(0))[0] == pytest.approx(0.0262, rel=0.15)


def test_a_network_input_at_60_db_and_in_any_unit():
    found = channel_capacity("awgn", snr_db=60, **BRIEF)
    assert [found.value, found["achieved"]] == pytest.approx([6.908] * 2, abs=0.02)
    huge = channel_capacity(
        lambda x, rng: x + 1e20 * rng.normal(size=x.shape), power=2e46, input_dim=2, **BRIEF
    )
    assert huge.value == pytest.approx(math.log(1e6), abs=0.02)
    assert huge.flag == "model_limited"  # an input network gives no evidence for a top


def test_a_higher_limit_on_a_fibre_starts_where_a_lower_one_did():
    def size(channel, power):
        return starting_size(channel, Constraint(power=power), Rng(0)).item()

    assert size(Fibre(), 30) == size(Fibre(), 1000) < 3
    assert size(Rician(), 10_000) == 150


def test_pilots_in_any_unit_get_an_interval_that_holds_and_widens():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 20_000)
    y = simulators.gaussian(x, random)
    many, few = (
        channel_capacity(
            MeasuredPairs(checked_pilots(1e14 * x[:rows], 1e-9 * y[:rows]), steps=160),
            estimator="exact",
        )
        for rows in (20_000, 200)
    )
    assert few["interval_low"] < many["interval_low"] < 0.3368 < many.high < few.high
    assert few.flag == "data_limited"


def test_a_model_that_overfits_few_pilots_has_a_low_end_below_the_capacity():
    random = np.random.default_rng(7)
    x = random.uniform(-1, 1, 20_000)
    pilots = checked_pilots(x[:200], simulators.gaussian(x, random)[:200])
    found = channel_capacity(MeasuredPairs(pilots, steps=160), estimator="exact")
    assert found.low < 0.3368 < found.value
