"""The library call: what it takes, what it refuses, and what it leaves alone."""

import math
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import semcomm
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.grid import Grid
from semcomm.capacity.nit import Nit
from semcomm.capacity.search import CapacitySearch
from semcomm.channels import Awgn, Mimo, MovingAverage
from semcomm.errors import UserError
from semcomm.estimators import Mine
from semcomm.randomness import Rng
from semcomm.runs.results import read_results

TRAIN = {"steps": 60, "batch_size": 256, "warm_up_steps": 60, "settle_steps": 40}
BRIEF = {"train": TRAIN, "evaluation": {"samples": 16384}}


def noisy(x):
    return x + np.random.standard_normal(x.shape)


def test_a_function_in_one_call_leaves_the_process_alone():
    model, states = Grid(65, 100), (np.random.get_state()[1].copy(), torch.get_rng_state())
    with torch.no_grad():
        found = semcomm.channel_capacity(noisy, peak=1, model=model, **BRIEF)
    assert found.low < 0.3368 < found.high < found.low + 0.1
    assert not found.flag
    assert found.input_law["x"].abs().max() <= 1
    assert "upper_estimate" in str(found)
    assert found.plot().axes[0].has_data()
    assert np.array_equal(np.random.get_state()[1], states[0])
    assert torch.equal(torch.get_rng_state(), states[1])
    assert not model.state_dict()


def test_the_command_line_gives_the_same_numbers(semcomm):
    from semcomm import channel_capacity

    assert semcomm("budget=smoke channel=optical snr_db=3 seed=4 trials=2 out=run")[0] == 0
    rows = read_results("run/results.csv").groupby("metric")["value"].mean()
    found = channel_capacity("optical", snr_db=3, seed=4, trials=2, **BRIEF)
    assert [found.value, found["achieved"]] == pytest.approx(
        rows[["estimate", "achieved"]].tolist()
    )


def test_a_matrix_is_solved_or_searched():
    z = pd.DataFrame([[1, 0], [0.5, 0.5]])
    assert semcomm.channel_capacity(z).value == pytest.approx(math.log(1.25), abs=1e-4)
    searched = semcomm.channel_capacity(z, estimator="mine", model=Grid(steps=100), **BRIEF)
    assert searched["achieved"] == pytest.approx(math.log(1.25), abs=0.002)
    assert searched.value == pytest.approx(math.log(1.25), abs=0.02)


class Clipped(Awgn):
    def sample(self, x, rng):
        return super().sample(x.clamp(-0.5, 0.5), rng)


class Deaf(Mimo):
    def sample(self, x, rng):
        return super().sample(0 * x, rng)


@pytest.mark.parametrize("channel", [Clipped(), Deaf([[1, 0], [0, 1]])])
def test_a_subclass_that_samples_otherwise_inherits_no_law(channel):
    found = semcomm.channel_capacity(channel, peak=3, model="nit", **BRIEF)
    assert not {"lower", "upper", "achieved", "mckellips_upper"} & found.metrics.keys()
    assert 0 <= found.value < 0.13
    with pytest.raises(UserError, match="likelihood"):
        semcomm.channel_capacity(channel, power=3, estimator="exact")


def test_the_search_itself_refuses_a_misfit():
    with pytest.raises(UserError, match="memory"):
        CapacitySearch(MovingAverage(feedback=True), Constraint(power=1), Nit(), Mine(), Rng(0))


@pytest.mark.parametrize(
    ("channel", "keys", "cause"),
    [
        (lambda x: sys.exit(0), {"peak": 1}, r"called sys.exit\(0\)"),
        (lambda x: np.ma.masked_less(x, 0), {"peak": 1}, "masked"),
        (noisy, {}, "no constraint"),
        (noisy, {"snr_db": 3}, "sets nothing"),
        (noisy, {"peak": 1, "input_dim": 10**9}, "input_dim"),
        ("awgn", {"input_dim": 2}, "input_dim"),
        ("awgn", {"trials": 10**9}, "trials"),
        ("awgn", {"train": {"batch_size": 10**9}}, "batch_size is"),
        ("awgn", {"train": {"stpes": 1}}, "train.steps"),
        ("awgn", {"estimator": Mine(width=4096, depth=32)}, "numbers at once"),
        ("awgn", {"model": Nit(width=4096, layers=32)}, "numbers at once"),
        ("awgn", {"model": "deepsc"}, "nit"),
        ([[0.9, 0.2], [0.1, 0.8]], {}, "transpose"),
        ([0.5, 0.5], {}, "two axes"),
    ],
)
def test_a_refusal_names_its_cause(channel, keys, cause):
    with pytest.raises(UserError, match=cause):
        semcomm.channel_capacity(channel, **keys)
