"""The scoreboard's truths, against closed forms and values that were computed in other ways."""

import numpy as np
import pytest
from problems import box_laws, modulations, recursions, truths
from scipy import stats


def assert_holds(bracket, value, slack=1e-4, width=0.004):
    assert bracket.low - slack <= value <= bracket.high + slack
    assert bracket.high - bracket.low <= width


def scalar_capacity(inputs, cost=0.0):
    edges = truths.fine_edges(inputs[0], inputs[-1])
    return truths.blahut_arimoto(truths.binned(stats.norm, edges, inputs), cost)


@pytest.mark.parametrize("power", [1, 20])
def test_blahut_arimoto_finds_shannons_formula(power):
    inputs = np.linspace(-1, 1, 201) * (5 * np.sqrt(power) + 4)
    assert_holds(scalar_capacity(inputs, inputs**2 / power), np.log1p(power) / 2)


@pytest.mark.parametrize(("peak", "capacity"), [(1, 0.3368), (10**0.5, 0.9129), (10, 1.7584)])
def test_peak_limited_awgn(peak, capacity):
    assert_holds(scalar_capacity(np.linspace(-peak, peak, 201)), capacity)


@pytest.mark.parametrize(
    ("dimensions", "peak", "capacity"),
    [(1, 4, 1.0645), (2, 2, 1.0375), (2, 8, 2.9068), (4, 4, 3.0285)],
)
def test_spheres(dimensions, peak, capacity):
    assert_holds(truths.radial_capacity(dimensions, peak=peak), capacity)


def test_spheres_under_a_power_limit():
    assert_holds(truths.radial_capacity(2, power=10), np.log(6))
    assert_holds(truths.radial_capacity(2, power=20, coherent=False), 1.0276)


@pytest.mark.parametrize(
    ("edges", "power", "capacity"), [([0], 2, 0.8354 / 2), ([-4, 0, 4], 20, 2.4728 / 2)]
)
def test_quantisers(edges, power, capacity):
    inputs = np.linspace(-10, 10, 801)
    matrix = truths.binned(stats.norm, np.array(edges), inputs)
    assert_holds(truths.blahut_arimoto(matrix, inputs**2 / power), capacity)


def test_one_bit_mimo():
    gains = np.array([[1, 0.2, 0.8, 0.7], [0.3, 1, -0.7, 0.6]])
    assert_holds(box_laws.one_bit_capacity(gains, 6), 1.8668)


def test_known_fading():
    assert truths.rayleigh_rate(10) == pytest.approx(2.0146, abs=1e-4)
    assert_holds(truths.ergodic_mimo_capacity(1, 1, 10, True), 2.0146)
    assert_holds(truths.ergodic_mimo_capacity(2, 2, 30, False), 2.585, slack=1e-3)


def test_water_filling():
    gains = abs(np.fft.fft([0.5, 0.5, -0.5, -0.5], 8192)) ** 2
    assert truths.water_filling(gains, 10**0.5) == pytest.approx(0.65872, abs=1e-4)


def test_additive_noise():
    values, weights = truths.nodes_of(stats.norm())
    assert_holds(truths.additive_information(5 * values, weights, stats.norm()), np.log(26) / 2)
    assert_holds(truths.additive_information(2 * values, weights, stats.t(2)), 6.112 / 12)
    # A uniform input of width 6 in uniform noise of width 3 has ln 2 + 1/4.
    values, weights = truths.nodes_of(stats.uniform(-3, 6))
    found = truths.additive_information(values, weights, stats.uniform(-1.5, 3))
    assert_holds(found, np.log(2) + 0.25)


@pytest.mark.parametrize(("size", "snr_db", "rate"), [(4, 0, 0.67366), (64, 15, 3.24492)])
def test_qam_by_axis_and_in_the_plane(size, snr_db, rate):
    qam, variance = modulations.qam(size), 10 ** (-snr_db / 10)
    assert qam.rate(variance) == pytest.approx(rate, abs=1e-4)
    in_plane = truths.awgn_information(qam.points, qam.weights, variance)
    assert in_plane == pytest.approx(rate, abs=4e-4)


def test_best_shaped_qam():
    rates = [modulations.qam(64, shaping).rate(10**-1.4) for shaping in np.linspace(1, 3, 21)]
    assert max(rates) == pytest.approx(3.20459, abs=2e-4)


def test_hidden_states():
    dicode = recursions.trellis_rate(np.array([-1, 1]), 2, lambda x: x @ [1, -1] / np.sqrt(2))
    assert_holds(dicode, 0.30778, slack=8e-4, width=0.006)
    assert_holds(recursions.burst_capacity(0.1, 0.3, (0.02, 0.5)), 0.312)
    qam, variance = modulations.qam(16), 10**-1.4
    loss = recursions.phase_noise_loss(qam.levels, variance, 0.125)
    assert_holds(loss, qam.rate(variance) - 2.52755, slack=0.003, width=0.02)


def test_an_unknown_gain_costs_its_quarter_turn_at_a_high_snr():
    loss = recursions.block_fading_loss(modulations.qam(4).levels, 1e-3, 100)
    assert_holds(loss, np.log(4) / 100, slack=1e-3)
