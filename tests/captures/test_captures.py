import itertools

import numpy as np
import pytest
from scipy.signal import lfilter, max_len_seq

import semcomm as library
from semcomm.errors import UserError
from semcomm.receivers.forward import forward
from semcomm.receivers.rate import receive
from semcomm.runs.results import read_results
from semcomm.samples import real_columns

QAM_16_AT_10_DB = 2.1931  # by quadrature


def qam(rng, *shape):
    """16-QAM at 10 dB over unit noise."""
    return rng.choice([-3, -1, 1, 3], (*shape, 2)) @ [1, 1j]


def noise(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j] / np.sqrt(2)


def quick_rate(x, y):
    return receive(real_columns(x, "x"), real_columns(y, "y"), quick=True).trial.estimate.value


def test_the_forward_recursion_sums_over_every_path():
    rng = np.random.default_rng(0)
    likelihoods, transitions = rng.random((1, 5, 3)), rng.dirichlet(np.ones(3), 3)
    total = sum(
        likelihoods[0, range(5), path].prod() * transitions[path[:-1], path[1:]].prod() / 3
        for path in map(list, itertools.product(range(3), repeat=5))
    )
    assert forward(likelihoods, transitions)[0].sum() == pytest.approx(np.log(total), abs=1e-5)


def test_bits_through_intersymbol_interference():
    rng = np.random.default_rng(0)
    x = rng.choice([-1.0, 1], 60_000) * 10**0.25
    y = lfilter([0.5, 0.5, -0.5, -0.5], 1, x) + rng.normal(size=len(x))
    assert quick_rate(x, y) == pytest.approx(0.5419, abs=0.008)


def test_bursts_of_errors():
    rng = np.random.default_rng(0)
    stays = rng.geometric([0.1, 0.3], (6000, 2)).ravel()
    is_bad = np.repeat(np.arange(len(stays)) % 2, stays)[:60_000]
    x = rng.integers(2, size=60_000)
    y = x ^ (rng.random(60_000) < np.where(is_bad, 0.5, 0.02))
    assert quick_rate(x, y) == pytest.approx(0.312, abs=0.01)


def test_a_wiener_phase():
    rng = np.random.default_rng(0)
    x = qam(rng, 30_000) * 10**0.2
    y = x * np.exp(1j * np.cumsum(0.125 * rng.normal(size=len(x)))) + noise(rng, len(x))
    assert quick_rate(x, y) == pytest.approx(2.5276, abs=0.025)


def test_coloured_noise_on_a_gaussian_input():
    rng = np.random.default_rng(0)
    x = np.sqrt(10) * rng.normal(size=40_000)
    y = x + lfilter([np.sqrt(0.19)], [1, -0.9], rng.normal(size=len(x)))
    spectrum = 0.19 / np.abs(1 - 0.9 * np.exp(1j * np.linspace(0, np.pi, 10_000))) ** 2
    assert quick_rate(x, y) == pytest.approx(np.log1p(10 / spectrum).mean() / 2, abs=0.02)


def test_two_polarisations_that_mix():
    rng = np.random.default_rng(0)
    x = qam(rng, 10_000, 2)
    y = x @ np.array([[0.6, 0.8j], [0.8j, 0.6]]) + noise(rng, 10_000, 2)
    assert quick_rate(x, y) == pytest.approx(2 * QAM_16_AT_10_DB, abs=0.05)


def test_a_markov_source_carries_only_its_entropy_rate():
    x = np.cumsum(np.random.default_rng(0).random(20_000) < 0.1) % 2
    assert quick_rate(x, x) == pytest.approx(-0.1 * np.log(0.1) - 0.9 * np.log(0.9), abs=0.015)


def test_a_repeated_test_pattern_is_not_learned_by_heart():
    x = np.tile(2.0 * max_len_seq(7)[0] - 1, 100)
    y = x + np.random.default_rng(0).normal(size=len(x))
    assert library.information_rate(x, y).value == pytest.approx(0.3368, abs=0.02)


def test_a_large_alphabet_carries_no_more_than_its_entropy():
    x = np.random.default_rng(0).integers(32, size=(26_000, 2))
    assert quick_rate(x, x) == pytest.approx(np.log(1024), abs=0.01)


def test_an_untidy_front_end_loses_nothing():
    """Two samples a symbol, a late start, a frequency offset, I/Q imbalance, gain and offset."""
    rng = np.random.default_rng(0)
    x = qam(rng, 10_000)
    samples = np.repeat(x, 2) * np.exp(0.004j * np.arange(20_000)) + np.sqrt(2) * noise(rng, 20_000)
    found = library.information_rate(x, np.roll(1e-6 * (samples + 0.2 * samples.conj() + 3), 600))
    assert found.value == pytest.approx(QAM_16_AT_10_DB, abs=0.05)
    assert found["delay"] == 300
    assert found["carrier_offset"] == pytest.approx(0.004 / np.pi, abs=1e-6)


def test_the_command_reports_the_rate_of_a_late_capture(semcomm):
    rng = np.random.default_rng(0)
    x = qam(rng, 6000)
    y = np.roll(x + noise(rng, 6000), 3)
    np.savez("late.npz", x=x, y=y)
    code, out, _ = semcomm("task=mi budget=smoke estimator=ksg data.path=late.npz out=run")
    values = read_results("run/results.csv").set_index("metric")["value"]
    assert (code, values.index[0]) == (0, "rate")
    assert "3 rows late" in out
    assert values["interval_low"] < QAM_16_AT_10_DB < values["interval_high"]
    assert values["estimate"] < 0.03
    assert values["rate"] == pytest.approx(library.information_rate(x, y).value)


@pytest.mark.parametrize("estimator", ["auto", "ksg"])
def test_unrelated_slow_series_share_nothing(estimator):
    x, y = lfilter([1], [1, -0.995], np.random.default_rng(0).normal(size=(2, 3000)))
    found = library.mutual_information(x, y, estimator=estimator)
    assert found.low == 0
    assert "memory" in found.notes[0]
    assert quick_rate(x, y) < 0.01


def test_files_of_unrelated_lengths_are_flagged_or_refused(semcomm):
    rng = np.random.default_rng(0)
    np.save("x.npy", rng.integers(2, size=1000))
    np.save("y.npy", rng.normal(size=2000))
    assert "unaligned" in semcomm("task=mi data.x_path=x.npy data.y_path=y.npy")[1]
    with pytest.raises(UserError, match="don't pair up"):
        library.information_rate(np.arange(1000), np.arange(1500))
    with pytest.raises(UserError, match="500 symbols"):
        library.information_rate(np.arange(200), np.arange(200))
