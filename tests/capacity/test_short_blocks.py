import numpy as np
import pytest
from scipy import stats

import semcomm


def rate_of(channel, length, **keys):
    return semcomm.channel_capacity(channel, evaluation={"blocklength": length}, **keys)


def test_the_formula_on_a_binary_symmetric_channel_and_on_awgn():
    bsc = rate_of([[0.89, 0.11], [0.11, 0.89]], 500)
    variance = 0.11 * 0.89 * np.log(0.89 / 0.11) ** 2
    expected = bsc.value - np.sqrt(variance / 500) * 3.0902 + np.log(500) / 1000
    assert bsc["normal_approximation"] == pytest.approx(expected, abs=1e-4)
    awgn = rate_of("awgn", 500, snr_db=0, estimator="exact")
    expected = awgn.value - np.sqrt(3 / 8 / 500) * 3.0902 + np.log(500) / 1000
    assert awgn["dispersion"] == pytest.approx(3 / 8, abs=0.005)
    assert awgn["normal_approximation"] == pytest.approx(expected, abs=1e-3)


def test_qpsk_never_carries_more_than_two_bits():
    found = rate_of("awgn_complex", 32, model=semcomm.Qam(4), snr_db=15, unit="bits")
    assert 1.999 < found["normal_approximation"] <= 2


def test_erasures_have_no_logarithmic_term():
    def erased(x, rng):
        return np.sign(x) * (rng.random(x.shape) < 0.5)

    expected = 0.5 - 3.0902 * np.sqrt(0.25 / 100)
    matrix = rate_of([[0.5, 0.5, 0], [0, 0.5, 0.5]], 100, unit="bits")
    assert matrix["normal_approximation"] == pytest.approx(expected, abs=1e-4)
    box = rate_of(erased, 100, model=semcomm.Pam(symbols=30_000), peak=1, unit="bits")
    assert box["normal_approximation"] == pytest.approx(expected, abs=0.01)


def test_rare_errors_keep_it_below_the_sphere_packing_bound():
    """Each codeword's decoding region must hold all but 0.001 of the error patterns."""
    length, flip = 100, 1e-3
    weights = np.arange(length + 1)
    mass = stats.binom.pmf(weights, length, flip)
    needed = (0.999 - (mass.cumsum() - mass)).clip(0, mass)
    patterns = (needed[:5] / (flip**weights * (1 - flip) ** (length - weights))[:5]).sum()
    found = rate_of([[1 - flip, flip], [flip, 1 - flip]], length)
    bound = np.log(2) - np.log(patterns) / length
    assert found["normal_approximation"] == pytest.approx(bound, abs=2e-4)


def test_it_is_of_the_objective():
    """Against the variance of the bit-wise density of 4-PAM, by plain sampling."""
    random, points = np.random.default_rng(0), np.array([-3, -1, 3, 1]) / np.sqrt(5)
    sent = random.integers(4, size=200_000)
    joint = stats.norm.pdf(points[sent, None] + random.normal(size=(len(sent), 1)) - points)
    agreeing = [(np.arange(4) ^ sent[:, None]) >> bit & 1 == 0 for bit in range(2)]
    density = sum(np.log(2 * (joint * each).sum(1) / joint.sum(1)) for each in agreeing)
    found = rate_of("awgn", 2000, model=semcomm.Pam(4), snr_db=0, objective="gmi")
    expected = found["gmi"] - 3.0902 * np.sqrt(density.var() / 2000) + np.log(2000) / 4000
    assert found["normal_approximation"] == pytest.approx(expected, abs=5e-4)
