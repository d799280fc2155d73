"""A capacity with memory has a narrow top only on evidence, and keeps to a budget of rows."""

import numpy as np
import pytest
from scipy.signal import lfilter

import semcomm
from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.channel_table import ChannelTable, dual_bound
from semcomm.capacity.streams.linear import LinearFit
from semcomm.capacity.streams.probe import probed
from semcomm.capacity.streams.residuals import MAX_MISFIT

TAPS = np.random.default_rng(0).normal(size=80)
TAPS /= np.linalg.norm(TAPS)


def long_filter(x, rng):
    return lfilter(TAPS, 1, x, axis=0) + rng.normal(size=x.shape)


def assert_right(found, truth, tolerance):
    assert found.value == pytest.approx(truth, abs=tolerance)
    assert found.low - 0.002 < truth < found.high + 0.002
    assert (found.kind, found.flag) == ("estimate", "")


@pytest.mark.parametrize(("power", "block"), [(10, None), (10, 1008), (0.02, None)])
def test_80_taps_are_water_filled(power, block):
    sent = []

    def counted(x, rng):
        assert block in (None, len(x))
        sent.append(len(x))
        return long_filter(x, rng)

    found = semcomm.channel_capacity(counted, power=power, max_rows=300_000, block=block)
    assert_right(found, semcomm.Isi(TAPS.tolist()).capacity(power), 0.006)
    assert found["rows"] == sum(sent) <= 300_000


def test_a_complex_filter_has_an_asymmetric_spectrum_and_a_long_delay():
    taps = np.array([1, 0.5j, -0.3 + 0.4j])

    def link(x, rng):
        signal = lfilter(np.r_[np.zeros(300), taps], 1, x @ [1, 1j])
        return signal + rng.normal(size=x.shape) @ [1, 1j]

    floors = 1 / np.abs(np.fft.fft(taps, 1024)) ** 2
    powers = (np.linspace(0, 10, 4001)[:, None] - floors).clip(min=0)
    filled = powers[np.abs(2 * powers.mean(1) - 2).argmin()]
    found = semcomm.channel_capacity(link, input_dim=2, power=2, max_rows=150_000)
    assert_right(found, np.log1p(filled / floors).mean(), 0.01)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda s, n, t: s + np.sign(n) * n**2 / 2,  # heavy tails
        lambda s, n, t: 4 * np.tanh(s / 4) + n,  # an amplifier
        lambda s, n, t: s * (1 + 0.15 * np.sin(t / 300)) + n,  # a drifting gain
        lambda s, n, t: s + n * (1 + 0.3 * (t // 50 % 2)),  # bursts
        lambda s, n, t: s + n + 0.25 * np.roll(s, 900),  # an echo past the taps
        lambda s, n, t: s + n + 0.1 * s * np.roll(s, 3),  # a product of two rows
        lambda s, n, t: s,
    ],
)
def test_the_residuals_show_what_a_linear_model_lacks(spoil):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 20_000)) * [[3], [1]]
    signal = lfilter([0.8, 0.6], 1, x)

    def misfit(y):
        samples = x.reshape(1, 1, -1, 1), y.reshape(1, 1, -1, 1)
        return LinearFit([samples], reach=4).misfit(*samples)

    assert misfit(signal + noise) < MAX_MISFIT / 5
    assert misfit(spoil(signal, noise, np.arange(len(x)))) > MAX_MISFIT


def test_without_evidence_the_result_is_a_lower_bound():
    def uniform_noise(x, rng):
        return lfilter([0.8, 0.6], 1, x, axis=0) + rng.uniform(-1, 1, x.shape)

    found = semcomm.channel_capacity(uniform_noise, power=1, max_rows=12_000)
    assert (found.kind, found.flag, found.high) == ("lower_bound", "model_limited", np.inf)
    assert found.value > 0.5


def test_the_ising_channel_as_a_function():
    def ising(x, rng):
        return np.where(rng.random(x.shape) < 0.5, x, np.roll(x, 1, 0)) > 0.5

    found = semcomm.channel_capacity(ising, peak=1, nonnegative=True, max_rows=200_000)
    assert_right(found, 0.3775, 0.003)


def test_the_dual_bound_meets_the_capacity_of_the_post_channel():
    """Its output stays as it was half of the time. Permuter, Asnani and Weissman give ln(5 / 4)."""
    table = (np.eye(2)[:, None] + np.eye(2)[None]) / 2
    channel = ChannelTable(table.clip(1e-9), 2, range(1), uses_output=True)
    assert np.log(1.25) - 1e-6 < dual_bound(channel) < np.log(1.25) + 0.005


@pytest.mark.parametrize("is_encoder", [False, True])
def test_differential_coding_is_noticed(is_encoder):
    """No output correlates with any input."""

    def link(x, rng):
        bits, errors = x[:, 0] > 0, rng.random(len(x)) < 0.1
        return np.cumsum(bits ^ errors) % 2 if is_encoder else bits ^ np.roll(bits, 1) ^ errors

    problem = Problem(semcomm.FunctionChannel(link), semcomm.Constraint(peak=1))
    assert probed(problem).memory.in_channel


@pytest.mark.parametrize("model", [None, semcomm.Qam(16, symbols=16_000)])
def test_a_transform_of_the_block_is_never_taken_for_noise(model):
    def ofdm(x, rng):
        return np.fft.ifft(x @ [1, 1j], norm="ortho") + rng.normal(size=x.shape) @ [1, 1j] / 2**0.5

    given = {"input_dim": 2, "power": 10, "block": 64, "max_rows": 20_000}
    found = semcomm.channel_capacity(ofdm, model=model, **given)
    assert (found.kind, found.flag) == ("lower_bound", "model_limited")
    assert found.high > np.log(11)


def test_a_mere_delay_is_taken_out():
    def late(x, rng):
        return np.roll(x + rng.normal(size=x.shape), 17, 0)

    found = semcomm.channel_capacity(late, peak=2, input_dim=2, max_rows=30_000)
    plain = semcomm.channel_capacity("awgn_complex", model=semcomm.Psk(16), power=2)
    assert found.value == pytest.approx(plain.value, abs=0.03)
    assert "delay of 17" in found.notes[0]
