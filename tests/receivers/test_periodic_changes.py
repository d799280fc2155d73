import numpy as np
import pytest
from scipy import special

import semcomm

POINTS = (np.arange(-3, 4, 2)[:, None] + 1j * np.arange(-3, 4, 2)).ravel()


def capture(gains, deviations=1.0, repeats=500, period=None):
    """16-QAM, and the rate on these very symbols of a receiver that knows the channel."""
    rng, shape = np.random.default_rng(0), (repeats, len(gains))
    tx = np.resize(rng.choice(POINTS, period or shape), shape)
    rx = gains * tx + deviations * (rng.normal(size=(*shape, 2)) @ [1, 1j]) / 2**0.5
    distances = np.abs((rx - gains * POINTS[:, None, None]) / deviations) ** 2
    own = np.abs((rx - gains * tx) / deviations) ** 2
    return tx, rx, np.mean(np.log(16) - own - special.logsumexp(-distances, 0))


def ripple(period, depth):
    return 1 + depth * np.exp(2j * np.pi * np.arange(period) / period)


def test_a_nearly_flat_grid_gets_a_gain_for_each_subcarrier():
    tx, rx, rate = capture(ripple(24, 0.1))
    assert semcomm.information_rate(tx, rx).value == pytest.approx(rate, abs=0.01)


@pytest.mark.parametrize(
    ("gains", "deviations"),
    [(ripple(7, 0.1), 1.0), (np.ones(9), np.abs(ripple(9, 0.45)))],
    ids=["gain", "noise level"],
)
def test_a_quick_periodic_change_keeps_the_truth_in_the_interval(gains, deviations):
    tx, rx, rate = capture(gains, deviations, 1200)
    found = semcomm.information_rate(tx.ravel(), rx.ravel())
    assert found.low < rate < found.high


def test_a_repeated_pattern_is_no_periodic_change():
    tx, rx, rate = capture(np.ones(10), 2.0, 1200, period=600)
    found = semcomm.information_rate(tx.ravel(), rx.ravel())
    assert found.low < rate < found.high and not found.flag
