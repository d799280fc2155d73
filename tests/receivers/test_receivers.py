import math

import numpy as np
import pytest
from scipy import signal, special

import semcomm
from semcomm.randomness import Rng
from semcomm.receivers import series
from semcomm.receivers.alphabets import find_alphabet, is_linear_recurrence
from semcomm.receivers.demappers import Demapper
from semcomm.receivers.equaliser import FirEqualiser
from semcomm.receivers.neural import NEAR_NETWORK, NeuralReceiver
from semcomm.receivers.own import is_causal
from semcomm.receivers.preparation import prepared
from semcomm.receivers.rate import receive
from semcomm.receivers.spectral import SpectralEqualiser
from semcomm.receivers.states import Regimes, WienerPhase
from semcomm.receivers.tracking import TrackingEqualiser
from semcomm.receivers.trellis import Trellis

LEVELS = np.array([-3, -1, 1, 3]) / np.sqrt(10)


def qam_rate(snrs):
    """Of 16-QAM, by quadrature."""
    nodes, weights = np.polynomial.hermite.hermgauss(30)
    gaps = np.sqrt(snrs).reshape(-1, 1, 1, 1) * (LEVELS[:, None] - LEVELS)[..., None] + nodes
    return 2 * (
        np.log(4) - (special.logsumexp(nodes**2 - gaps**2, 2) @ weights).mean() / np.pi**0.5
    )


def qam(rng, *shape):
    return rng.choice(LEVELS, (*shape, 2)) @ [1, 1j]


def gaussian(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j] / np.sqrt(2)


def columns(values):
    return series.as_real(values.reshape(len(values), -1)).astype(float)


def quick(x, y, **keys):
    return receive(columns(x), columns(y), quick=True, **keys).trial.estimate.checked()


def assert_holds(found, truth, width=0.1):
    assert found.low - 0.005 < truth < found.high + 0.005
    assert found.high - found.low < width


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_long_filters_and_correlations_agree_with_scipy(rng):
    x, taps = rng.normal(size=(3000, 1)), rng.normal(size=41)
    y = series.filtered(x, taps[:, None, None], -7)
    assert y[:, 0] == pytest.approx(np.convolve(x[:, 0], taps)[7:3007])
    expected = signal.correlate(y[:, 0], x[:, 0])[2999 - 50 : 2999 + 51]
    assert series.correlations(x, y, 50)[:, 0, 0] == pytest.approx(expected)


def test_no_receiver_reads_the_symbol_that_it_decides(rng):
    x = qam(rng, 3000)
    y = np.convolve(x, [1, 0.4], "same") * np.exp(0.05j * rng.normal(size=3000).cumsum())
    x, y = columns(x), columns(y + 0.1 * gaussian(rng, 3000))
    capture = prepared(x, y, None, find_alphabet(x, None, math.inf, 64, None)).capture
    steady = SpectralEqualiser(capture)
    tracked = TrackingEqualiser.fit(capture, steady)
    found = [Demapper(each, True) for each in (FirEqualiser(capture), steady, tracked)]
    size = NEAR_NETWORK._replace(first_steps=20, most_steps=20)
    found += [Trellis(0), Regimes(steady, 0, 2), WienerPhase(tracked)]
    for receiver in [*found, NeuralReceiver(found[2], size, Rng(0), True)]:
        receiver.fit(capture)
        assert is_causal(receiver, capture), receiver.name


def test_a_long_response_gives_the_spectral_integral(rng):
    x, taps = gaussian(rng, 40_000), gaussian(rng, 200) / 200**0.5
    y = signal.lfilter(taps, 1, x) + 0.1**0.5 * gaussian(rng, len(x))
    assert_holds(quick(x, y), np.log1p(10 * abs(np.fft.fft(taps, 4096)) ** 2).mean())


def test_polarisations_that_turn(rng):
    x, angles = qam(rng, 8000, 2), 4e-4 * np.arange(8000)[:, None]
    y = x * np.cos(angles) + x[:, ::-1] * [1, -1] * np.sin(angles) + 0.2 * gaussian(rng, 8000, 2)
    assert_holds(quick(x, y), 2 * qam_rate(25))


def test_block_fading_costs_little_more_than_known_fades(rng):
    x, gains = qam(rng, 20_000), gaussian(rng, 200)
    found = quick(x, x * gains.repeat(100) + 0.2 * gaussian(rng, len(x)))
    assert 0 < qam_rate(25 * abs(gains) ** 2) - found.value < 0.08


@pytest.mark.parametrize("as_z", [True, False])
def test_fades_that_the_receiver_knows(rng, as_z):
    x, gains = qam(rng, 10_000), gaussian(rng, 10_000)
    y = x * gains + 0.2 * gaussian(rng, len(x))
    found = quick(x, y, z=columns(gains)) if as_z else quick(x, np.c_[y, gains], has_memory=False)
    assert_holds(found, qam_rate(25 * abs(gains) ** 2))
    assert found.value - 0.03 < found.achievable["gmi"] <= found.value


def test_what_z_tells_of_tx_is_not_counted(rng):
    x = rng.choice([-3.0, -1, 1, 3], 3000)
    found = semcomm.information_rate(x, x + 0.05 * rng.normal(size=len(x)), np.sign(x))
    assert found.value == pytest.approx(np.log(2), abs=0.01)


def test_a_grid_has_a_rate_for_each_subcarrier(rng):
    x, gains = qam(rng, 400, 16), np.fft.fft([0.8, 0.6j], 16)
    found = semcomm.information_rate(x, x * gains + 0.2 * gaussian(rng, 400, 16))
    truths = [qam_rate(25 * abs(gain) ** 2) for gain in gains]
    assert found.densities.mean(0) == pytest.approx(truths, abs=0.15)
    assert_holds(found, np.mean(truths))


def test_pilots_carry_nothing_and_leave_the_labels(rng):
    x = qam(rng, 16_000)
    x[5::8] = rng.choice([1, 1j, -1, -1j], 2000)
    found = quick(x, x + 0.2 * gaussian(rng, len(x)))
    assert_holds(found, qam_rate(25) * 7 / 8)
    assert found.achievable["gmi"] == pytest.approx(found.value, abs=0.005)


def test_slot_numbers_are_labels_and_not_levels(rng):
    slots = rng.integers(8, size=10_000)
    y = 3 * np.eye(8)[slots] + rng.normal(size=(len(slots), 8))
    is_same = (slots[:, None] ^ np.arange(8))[..., None] >> np.arange(3) & 1 == 0
    gmi = np.log(2 * (special.softmax(3 * y, 1)[..., None] * is_same).sum(1)).sum(1).mean()
    assert quick(slots, y, has_memory=False).achievable["gmi"] == pytest.approx(gmi, abs=0.01)


@pytest.mark.parametrize("compression", [0, 0.05])
def test_an_oversampled_waveform_either_way_round(rng, compression):
    is_used = abs(np.fft.fftfreq(2**14)) < 1 / 16
    x = np.fft.ifft(gaussian(rng, 2**14) * is_used, norm="ortho") * 8**0.5
    y = x + 8e-5**0.5 * gaussian(rng, len(x))
    y /= np.sqrt(1 + compression * abs(y) ** 2)  # invertible, so it costs nothing
    found = quick(x, y)
    assert_holds(found, is_used.mean() * np.log(1e5), 0.3)
    assert quick(y, x).value == pytest.approx(found.value)


@pytest.mark.parametrize("fault", ["interleaved", "half lost", "two-level noise"])
def test_the_top_stays_open_where_no_receiver_fits(rng, fault):
    x = qam(rng, 8000)
    y = x + 0.05 * gaussian(rng, len(x))
    if fault == "interleaved":
        y = y.real + 1j * rng.permutation(y.imag)
    elif fault == "half lost":
        y[4000:] = np.roll(y[4000:], 1777)
    else:
        y += rng.choice([-0.45, 0.45], len(x))
    found = quick(x, y)
    assert found.high > np.log(16) - 0.01
    assert found.flag in ("model_limited", "unaligned")


def test_a_network_learns_noise_that_is_not_gaussian(rng):
    x = rng.choice([-1.0, 1.0], 4000)
    y = x + rng.choice([-1.5, 1.5], len(x)) + 0.1 * rng.normal(size=len(x))
    found = receive(columns(x), columns(y), has_memory=False).trial.estimate
    assert found.value > 0.68 > 0.3 > found.achievable["rate_gaussian"]


@pytest.mark.parametrize("seed", range(5))
def test_the_checks_pass_a_gaussian_channel(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice([-1.0, 1.0], 2000)
    found = quick(x, x + rng.normal(size=len(x)))
    assert found.above < 0.02


def test_a_prbs_is_told_from_random_bits(rng):
    assert is_linear_recurrence(signal.max_len_seq(15, length=999)[0], 25)
    assert not is_linear_recurrence(rng.integers(4, size=999), 25)


class Peeking(semcomm.Receiver):
    def log_posteriors(self, capture, rows):
        return -np.square(capture.x[rows] - capture.points.T)


def test_a_users_receiver_competes_and_may_not_cheat(rng):
    class Blind(semcomm.Receiver):
        def log_posteriors(self, capture, rows):
            return np.zeros((len(capture.y[rows]), 2))

    x = rng.choice([-1.0, 1.0], 2000)
    y = x + rng.normal(size=len(x))
    found = semcomm.information_rate(x, y, receivers=[Blind()])
    assert found["rate_blind"] < 0.001
    assert_holds(found, 0.3368)
    with pytest.raises(semcomm.UserError, match="reads the symbol"):
        semcomm.information_rate(x, y, receivers=[Peeking()])


def test_ldpc_codewords_are_decoded_from_a_raw_capture(rng):
    import torch

    from semcomm.text.sionna_blocks import sionna

    def capture(bits):
        points = semcomm.Constellation((LEVELS[:, None] + 1j * LEVELS).ravel())
        tx = points.map(bits.ravel()) @ [1, 1j]
        rx = np.tile(signal.resample(tx, len(tx) * 5 // 2), 3)[777:]
        rx = rx * np.exp(0.01j * np.arange(len(rx))) + 0.55 * gaussian(rng, len(rx))
        return semcomm.information_rate(tx, rx)

    words, length = 6, 4000
    code_rate = capture(rng.integers(2, size=words * length))["ngmi"] - 0.06
    ldpc = sionna().fec.ldpc
    encoder = ldpc.LDPC5GEncoder(int(code_rate * length), length, device="cpu")
    message = torch.tensor(rng.integers(2, size=(words, encoder.k)), dtype=torch.float32)
    found = capture(encoder(message).numpy().astype(int))
    one_pass = slice(3000, 3000 + words * length // 4)
    llrs = found.llrs[one_pass][found.rows[one_pass].argsort()].reshape(words, length)
    decoder = ldpc.LDPC5GDecoder(encoder, num_iter=40, device="cpu")
    assert found["ber"] > 0.03
    assert torch.equal(decoder(torch.tensor(-llrs)), message)


def test_symbols_errors_and_the_figure(rng, tmp_path):
    x = 5 + 3 * qam(rng, 10_000)
    found = semcomm.information_rate(x, 0.1j * (x + 0.6 * gaussian(rng, len(x))), unit="bits")
    axis_errors = 0.75 * special.erfc(np.sqrt(2.5))
    assert found["snr_db_effective"] == pytest.approx(10 * np.log10(25), abs=0.15)
    assert found["ser"] == pytest.approx(1 - (1 - axis_errors) ** 2, rel=0.15)
    assert found["ber"] == pytest.approx(axis_errors / 2, rel=0.15)
    assert np.std(found.symbols - x[found.rows]) == pytest.approx(0.6, rel=0.03)
    assert found.densities.mean() == pytest.approx(found.value, abs=1e-4)
    found.save(tmp_path)
    assert np.load(tmp_path / "capture.npz")["llrs"].shape == (10_000, 4)
    assert (tmp_path / "capture.png").stat().st_size > 10_000
