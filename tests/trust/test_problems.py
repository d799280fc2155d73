"""Each problem's samples against its truth, and the steps that claim to keep that truth."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from problems import KINDS, capture_laws, data_laws, draw, impairments, truths
from problems.impairments import Capture
from problems.problem import INCREASING_MAPS, Bracket
from scipy import signal, stats


def bins_of(columns, count):
    """A code for each row: each column by its values if they are few, and else by its quantiles."""
    tail = np.geomspace(1e-4, 2 / count, count // 10)
    shares = np.sort(np.r_[tail, np.arange(count) / count, 1 - tail])
    codes = np.zeros(len(columns), int)
    for column in columns.T:
        values = np.unique(column)
        edges = values if len(values) <= count else np.quantile(column, shares)
        codes = codes * (len(edges) + 1) + np.searchsorted(edges, column, "right")
    return pd.factorize(codes)[0]


def counted_information(x, y):
    """From a histogram, less the bias of its filled cells."""
    count = 400 // x.shape[1] ** 2
    table = stats.contingency.crosstab(bins_of(x, count), bins_of(y, count)).count
    bias = ((table > 0).sum() - sum(table.shape)) / (2 * len(x))
    return truths.information(table.sum(1) / len(x), table / table.sum(1, keepdims=True)) - bias


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_a_narrow_truth_and_finite_samples(kind):
    problem = draw(kind, 1)
    assert 0 <= problem.truth.high - problem.truth.low < 0.02
    arrays = problem.args
    if callable(simulate := problem.args[0]):
        x = np.ones((problem.kwargs.get("block", 50), problem.kwargs.get("input_dim", 1)))
        arrays = [simulate(x, np.random.default_rng(0))]
        assert len(arrays[0]) == len(x)
    assert all(np.isfinite(array).all() for array in arrays)


def test_a_seed_gives_one_problem_without_the_package():
    code = (
        "import problems, sys; print(problems.draw('capture/raw', 3));"
        "assert 'semcomm' not in sys.modules"
    )
    folder, command = Path(__file__).parents[2] / "scripts", [sys.executable, "-Xutf8", "-c", code]
    printed = subprocess.check_output(command, cwd=folder, encoding="utf-8")
    assert printed.strip() == repr(draw("capture/raw", 3)) != repr(draw("capture/raw", 4))


@pytest.mark.parametrize("law", data_laws.LAWS, ids=lambda law: law.__name__)
def test_a_histogram_of_a_law_has_its_information(law):
    rows = law(np.random.default_rng(2), 1_000_000, 1)
    if law is data_laws.signed:
        rows.x[:, 1] = np.sign(rows.x[:, 1])
    assert counted_information(rows.x, rows.y) == pytest.approx(rows.truth.middle, abs=0.025)


@pytest.mark.parametrize(
    ("kind", "seed"), [("box/photons", 0), ("box/nonlinear", 2), ("box/coarse_dac", 1)]
)
def test_a_histogram_of_a_simulator_has_its_capacity(kind, seed):
    problem, rng = draw(kind, seed), np.random.default_rng(0)
    assert problem.kwargs.get("input_dim", 1) == 1
    low = 0 if problem.kwargs.get("nonnegative") else -1
    x = np.repeat(problem.kwargs["peak"] * np.linspace(low, 1, 41), 10_000)[:, None]
    y = problem.args[0](x, rng)
    table = stats.contingency.crosstab(x[:, 0], bins_of(y, 100)).count
    found = truths.blahut_arimoto(table / 10_000)
    assert found.middle == pytest.approx(problem.truth.middle, abs=0.025)


@pytest.mark.parametrize("name", INCREASING_MAPS)
def test_a_map_merges_no_values(name):
    assert (np.diff(INCREASING_MAPS[name](np.sinh(np.linspace(-14, 14, 100_001)))) > 0).all()


def pulses(count):
    """A stream for each symbol, so that a linear step leaves its own matrix in rx."""
    return Capture(np.eye(count), np.eye(count, dtype=complex), Bracket(1, 1), [])


@pytest.mark.parametrize(
    ("samples", "ppm", "spread"), [(1.25, 0, 0), (1.25, 200, 10), (2.857, -200, 20), (5.12, 0, 0)]
)
def test_pulses_stay_orthonormal_at_any_sample_rate(samples, ppm, spread):
    capture, rng = pulses(200), np.random.default_rng(0)
    impairments.interleaved(rng, capture)
    impairments.scrambled(rng, capture)
    impairments.dispersed(rng, capture)
    impairments.pulse_shaped(rng, capture, samples, ppm, spread)
    impairments.carrier_offset(rng, capture)
    gains = np.linalg.svdvals(capture.rx)
    # The record may end a fraction of a sample early, which touches only a few directions.
    assert np.sum(abs(gains - 1) > 1e-3) <= 6
    assert np.log(gains).mean() == pytest.approx(0, abs=5e-3)


def test_turning_polarisations_keep_each_samples_energy():
    rng = np.random.default_rng(1)
    rx = rng.normal(size=(20_000, 2)) + 0j
    capture = Capture(rx, rx, Bracket(1, 1), [])
    impairments.polarisations_mixed(rng, capture)
    np.testing.assert_allclose(np.linalg.norm(capture.rx, axis=1), np.linalg.norm(rx, axis=1))
    assert not np.allclose(capture.rx, rx)


@pytest.mark.parametrize("law", [capture_laws.many_taps, capture_laws.band_limited])
def test_the_coherence_of_a_gaussian_capture_gives_its_rate(law):
    capture = law(np.random.default_rng(3))
    spectra = [
        signal.stft(side[:, 0], nperseg=512, return_onesided=False, boundary=None)[2]
        for side in (capture.tx, capture.rx)
    ]
    sent, received = (np.mean(abs(spectrum) ** 2, 1) for spectrum in spectra)
    coherence = abs(np.mean(spectra[0].conj() * spectra[1], 1)) ** 2 / sent / received
    assert -np.log1p(-coherence).mean() == pytest.approx(capture.truth.middle, abs=0.05)
