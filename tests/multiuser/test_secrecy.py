import math
from functools import partial

import numpy as np
import pytest

import semcomm
from semcomm.examples.simulators import gaussian, wiretap

SMALL = {
    "model": semcomm.SecrecySearch(rows=40_000, steps=150, count=48),
    "evaluation": {"samples": 30_000},
}


def test_a_peak_limit_from_a_function():
    found = semcomm.secrecy_capacity(wiretap, peak=2, max_rows=70_000, **SMALL)
    assert found.value == pytest.approx(0.5111, abs=0.015)
    assert found.low < 0.5111 < found.high < found.low + 0.15
    assert found.value == pytest.approx(found["rate_receiver"] - found["rate_eavesdropper"])
    assert found["rows"] <= 70_000


@pytest.mark.parametrize(("size", "variance"), [(1, 10), (2, 3), (1, 0.5)])
def test_a_power_limit_from_a_function(size, variance):
    found = semcomm.secrecy_capacity(partial(wiretap, variance=variance), power=1e4, input_dim=size)
    truth = max(0, size / 2 * math.log((1 + 1e4 / size) / (1 + 1e4 / size / variance)))
    assert found.value == pytest.approx(truth, abs=0.01)
    assert found.low <= truth < found.high < found.low + 0.05


def test_a_better_eavesdropper_leaves_nothing():
    found = semcomm.secrecy_capacity(partial(wiretap, variance=0.5), peak=2, **SMALL)
    assert found.low == 0 <= found.value < 0.005
    assert found.high < 0.1


def test_a_receiver_that_is_not_more_capable_gives_a_lower_bound():
    """Each hears one axis better, so the sender can use one and jam the other."""

    def link(x, rng):
        return gaussian(x * [2, 0.3], rng), gaussian(x * [0.5, 2], rng)

    found = semcomm.secrecy_capacity(link, peak=1, input_dim=2, **SMALL)
    assert (found.kind, found.high) == ("lower_bound", math.inf)
    assert found.low > 0.4
    assert "only an achievable rate" in found.notes[0]


def test_an_eavesdropper_that_the_critic_misses_assures_nothing():
    def link(x, rng):
        return gaussian(x, rng, 0.5), gaussian(np.c_[np.sin(900 * x), np.cos(900 * x)], rng, 1e-3)

    found = semcomm.secrecy_capacity(link, peak=2, **SMALL)
    assert found.low == 0
    assert found.flag or found.value < 0.02


@pytest.mark.parametrize(
    ("call", "channel", "keys", "message"),
    [
        ("secrecy_capacity", gaussian, {}, r"a pair \(y, z\)"),
        ("secrecy_capacity", lambda x: (x, x[1:]), {}, "a row for each input"),
        ("secrecy_capacity", lambda x: (x, np.roll(x, 1)), {}, "uses are independent.*memory"),
        ("secrecy_capacity", "awgn", {}, "eavesdropper"),
        ("channel_capacity", "awgn", {"model": "secrecy"}, "needs an eavesdropper"),
        ("channel_capacity", "wiretap_awgn", {"model": "nit"}, "only model=secrecy"),
    ],
)
def test_refusals(call, channel, keys, message):
    with pytest.raises(semcomm.UserError, match=message):
        getattr(semcomm, call)(channel, peak=1, **keys)
