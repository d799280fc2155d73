import numpy as np
import pytest
from scipy.signal import lfilter, max_len_seq, resample_poly

from semcomm.captures import search
from semcomm.captures.resampling import padded_reader, resampled
from semcomm.captures.synchronise import synchronise
from semcomm.constellations import shapes
from semcomm.errors import UserError
from semcomm.samples import real_columns
from tests.captures.recordings import noisy, numbers, paired, qam, recorded, snr_db, waveform

MIXING = np.array([[0.6, 0.8j], [0.8j, 0.6]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def brief_search(monkeypatch):
    monkeypatch.setattr(search, "CELLS", 1e6)


@pytest.mark.parametrize(("step", "carrier"), [(0.6, 0), (1, 0.3), (2.857, -0.11)])
def test_resampling_gives_a_tone_its_exact_values(step, carrier):
    tone = np.exp(2j * np.pi * (carrier + 0.07) * np.arange(9000))[:, None]
    found = resampled(padded_reader(tone, np.transpose), 3000.37, step, 500, carrier, 1000)
    assert found[0] == pytest.approx(
        np.exp(2j * np.pi * 0.07 * (3000.37 + step * np.arange(500))), abs=2e-3
    )


@pytest.mark.parametrize("samples", [1, 2])
def test_an_aligned_capture_is_not_copied(rng, samples):
    tx = real_columns(qam(rng, 40_000), "tx")
    rx = noisy(rng, np.repeat(tx, samples, 0), 10)
    found = synchronise(tx, rx)
    assert np.array_equal(found.x, tx) and np.shares_memory(found.x, tx)
    assert np.array_equal(found.y.ravel(), rx.ravel()) and np.shares_memory(found.y, rx)
    assert numbers(found) == {"samples_per_symbol": samples, "delay": 0}


@pytest.mark.parametrize("seed", range(12))
def test_everything_at_once(seed):
    rng = np.random.default_rng(seed)
    streams, is_mirrored, lost = 1 + seed % 2, seed % 3 == 0, int(rng.integers(1, 40))
    ratio = rng.choice([1.25, 2, 2.857, 5.12]) * (1 + rng.uniform(-2e-4, 2e-4))
    tx, carrier, start = qam(rng, 4095, streams), rng.uniform(-0.05, 0.05), rng.uniform(0, 4095)
    rx = recorded(rng, tx, ratio, 14, carrier, 3.3, start, spread=rng.uniform(0, 20))
    if streams == 2:
        rx = rx @ MIXING
        rx = np.c_[rx[90:, 0], rx[:-90, 1]]
    rx = np.delete(rx + 0.1j * rx.conj() + 0.5, np.s_[7000 : 7000 + lost], 0)
    found = paired(tx, 1e-6 * (rx.conj() if is_mirrored else rx))
    said = numbers(found)
    assert said["samples_per_symbol"] == pytest.approx(ratio, rel=5e-6)
    assert said["carrier_offset"] == pytest.approx(-carrier if is_mirrored else carrier, abs=6e-7)
    assert (said["lost_samples"], "mirrored" in said) == (lost, is_mirrored)
    assert said.get("skew", 0) == pytest.approx((streams - 1) * 90 / ratio, abs=0.1)
    assert np.array_equal(found.x, real_columns(tx, "tx")[found.rows])
    assert len(found.x) > 0.95 * 3.3 * 4095
    (cut,) = found.breaks
    before = type(found)(found.x[:cut][:3000], found.y[:cut][:3000], found.rows)
    after = type(found)(found.x[-3000:], found.y[-3000:], found.rows)
    assert min(snr_db(before, 18), snr_db(after, 18)) > 13.4


@pytest.mark.parametrize(
    ("ratio", "carrier", "roll_off"),
    [(1, 0.31, 1e-9), (1.00015, 0, 1e-9), (1.09, 0.02, 0.08), (2.3, 0.55, 0.01), (37.3, 3.2, 0.3)],
)
def test_resampling_loses_nothing_at_a_high_snr(rng, ratio, carrier, roll_off):
    tx = qam(rng, 3000)
    found = paired(tx, recorded(rng, tx, ratio, 25, carrier, start=1000, roll_off=roll_off))
    assert snr_db(found, 16) == pytest.approx(25, abs=0.6)
    assert found.samples == 1 + (ratio > 1.02)


def test_the_sidelobes_of_rectangular_pulses_are_kept(rng):
    tx = qam(rng, 8000)
    found = paired(tx, noisy(rng, np.repeat(tx, 4, 0) / 2, 3))
    assert (found.samples, snr_db(found, 1)) == (4, pytest.approx(3, abs=0.2))


@pytest.mark.parametrize(
    "around", [np.zeros, lambda shape: qam(np.random.default_rng(1), shape[0])]
)
def test_a_burst_is_cut_out_of_noise_or_other_traffic(rng, around):
    tx = qam(rng, 3000)
    found = paired(tx, noisy(rng, np.vstack([around((11_000, 1)), tx, around((4000, 1))]), 14))
    assert np.array_equal(found.rows, np.arange(3000))
    assert numbers(found)["delay"] == 11_000


def test_the_pauses_between_packets_are_left_out(rng):
    tx = qam(rng, 3000)
    rx = np.vstack([np.pad(tx, ((pause, 0), (0, 0))) for pause in (2000, 900, 1700)])
    found = paired(tx, noisy(rng, rx, 14))
    assert np.array_equal(found.rows, np.tile(np.arange(3000), 3))
    assert numbers(found)["pauses"] == 2


def test_deep_fades_stay_in_the_capture(rng):
    tx, gains = qam(rng, 12_000), np.ones((12_000, 1))
    gains[3000:4500] = gains[8000:8700] = gains[10_000:] = 0
    assert len(paired(tx, noisy(rng, tx * gains, 14)).x) == 12_000


def test_a_short_recording_is_found_in_a_long_tx(rng):
    tx = qam(rng, 100_000)
    found = paired(tx, noisy(rng, tx[71_234:73_234], 10))
    assert np.array_equal(found.rows, np.arange(71_234, 73_234))


def test_many_losses(rng):
    tx = qam(rng, 16_000)
    rx = noisy(rng, tx, 14)
    for place, count in [(14_000, 1), (11_500, 700), (9000, 3), (8000, 40), (6500, 2), (2000, 9)]:
        rx = np.delete(rx, np.s_[place : place + count], 0)
    found = paired(tx, rx)
    assert (numbers(found)["lost_samples"], len(found.breaks)) == (755, 6)
    assert snr_db(found) == pytest.approx(14, abs=0.2)


def test_a_clock_that_wanders(rng):
    tx, times = qam(rng, 16_000), np.arange(32_000) / 2
    found = paired(tx, noisy(rng, waveform(tx, times + 0.7 * np.sin(times / 3000)) / 2**0.5, 14))
    assert "wanders" in found.notes[0]
    assert snr_db(found) == pytest.approx(14, abs=0.3)


def test_long_dispersion_with_a_carrier_and_a_clock_offset(rng):
    tx = qam(rng, 8000)
    found = paired(tx, recorded(rng, tx, 2.50025, 10, 0.04, 2, 3000, roll_off=0.05, spread=300))
    assert numbers(found)["clock_offset"] == pytest.approx(100, abs=2)
    assert numbers(found)["delay"] == pytest.approx(-3000, abs=20)
    assert numbers(found)["carrier_offset"] == pytest.approx(0.04, abs=1e-5)


def test_skew_in_the_transmitter_is_taken_out_of_tx(rng):
    tx = qam(rng, 8000, 2)
    found = paired(tx, noisy(rng, np.c_[tx[:, 0], np.roll(tx[:, 1], 33)] @ MIXING, 14))
    assert numbers(found)["skew"] == 33
    assert snr_db(found, 1) == pytest.approx(14, abs=0.2)


@pytest.mark.parametrize(("bits", "ratio", "carrier"), [(7, 3.1253, 0), (7, 1, 0), (11, 1, 0.2)])
def test_a_prbs_is_not_mistaken_for_a_shift_or_a_decimation_of_itself(rng, bits, ratio, carrier):
    tx = 2.0 * max_len_seq(bits)[0][:, None] - 1
    pulse = {"roll_off": 0.5 if ratio > 1 else 1e-9}
    rx = recorded(rng, tx + 0j if carrier else tx, ratio, 10, carrier, 8192 // len(tx), 50, **pulse)
    found = paired(tx, rx)
    assert numbers(found)["delay"] == pytest.approx(-50, abs=0.1)
    assert (found.period, snr_db(found) > 9.5) == (len(tx), True)


def test_a_real_passband_recording_becomes_its_complex_envelope(rng):
    tx = qam(rng, 3000)
    rx = noisy(rng, np.sqrt(2) * recorded(rng, tx, 20.05, 99, 4.1, start=99).real, 17)
    found = paired(tx, rx)
    assert numbers(found)["carrier_offset"] == pytest.approx(4.1, abs=1e-4)
    assert snr_db(found) == pytest.approx(14, abs=0.4)


def test_a_waveform_is_resampled_to_its_own_rate(rng):
    tx = resample_poly(noisy(rng, np.zeros((3000, 1), complex), 0), 4, 1)
    found = paired(tx, recorded(rng, tx, 2.5001, 25, 0.01, 1.5, 700, roll_off=1e-9))
    assert (found.samples, numbers(found)["delay"]) == (1, pytest.approx(-700, abs=0.2))
    assert snr_db(found) == pytest.approx(snr_db(paired(tx, noisy(rng, tx, 25))), abs=0.3)


def test_zeros_around_tx_do_not_mislead(rng):
    tx = np.pad(qam(rng, 4000), ((3000, 3000), (0, 0)))
    assert numbers(paired(tx, np.roll(noisy(rng, tx, 14), 500, 0)))["delay"] == 500


@pytest.mark.parametrize(
    "channel",
    [
        lambda x, rng: noisy(rng, x, -17),
        lambda x, rng: noisy(rng, abs(x) ** 2, 0),
        lambda x, rng: noisy(rng, x * np.exp(2j * np.pi * rng.random(x.shape)), 10),
        lambda x, rng: noisy(rng, np.sign(x).cumprod(0), 10),
        lambda x, rng: x + 0.2 * rng.standard_cauchy(x.shape),
    ],
    ids=["weak", "square law", "random phase", "differential", "impulses"],
)
def test_weak_and_nonlinear_links_are_found(rng, channel):
    tx = qam(rng, 12_000)
    rx = np.roll(channel(tx, rng), 4321, 0)
    found = paired(tx, rx)
    assert numbers(found)["delay"] == 4321
    assert np.array_equal(found.y, real_columns(rx, "rx")[(found.rows + 4321) % 12_000])


def test_a_square_law_on_another_clock(rng):
    tx = rng.choice([-3.0, -1, 1, 3], (6000, 1))
    rx = noisy(rng, abs(recorded(rng, tx + 0j, 2.8573, 99, 0, 2, 100, spread=1)) ** 2, 5)
    said = numbers(paired(tx, rx))
    assert said["samples_per_symbol"] == pytest.approx(2.8573, rel=1e-5)
    assert said["delay"] == pytest.approx(-100, abs=0.6)


def test_the_sides_may_come_in_either_order(rng):
    tx = qam(rng, 4000)
    rx = recorded(rng, tx, 2.5, carrier=0.01, start=700)
    one, other = paired(tx, rx), paired(rx, tx)
    assert (one.is_swapped, other.is_swapped) == (False, True)
    assert np.array_equal(one.x, other.x) and np.array_equal(one.y, other.y)


@pytest.mark.parametrize(
    ("points", "ratio"),
    [(shapes.psk(8), 2.857), (shapes.qam(32), 1), (shapes.nr_qam(256), 2), (shapes.pam(4), 4)],
)
@pytest.mark.parametrize("form", ["stream", "columns"])
def test_bits_become_their_points(rng, points, ratio, form):
    table, labels = shapes.label_bits(len(points)), rng.integers(len(points), size=8000)
    sent = shapes.unit_power(points)[labels]
    sent = sent if sent.shape[1] == 1 else sent @ [[1], [1j]]
    pulse = {"start": 300, "roll_off": 0.2 if ratio > 1 else 1e-9}
    rx = recorded(rng, sent, ratio, 20, 0.01 * np.iscomplexobj(sent), **pulse)
    found = paired(table[labels].ravel() if form == "stream" else table[labels], rx)
    assert numbers(found)["bits_per_symbol"] == table.shape[1]
    own, true = (shapes.unit_power(each) for each in (found.labelled, points))
    assert own @ own.T == pytest.approx(true @ true.T, abs=1e-6)  # the same, but for a rotation
    assert snr_db(found) == pytest.approx(20, abs=0.3)


def test_bits_through_a_low_pass_filter_are_not_grouped(rng):
    bits = rng.integers(2, size=(12_000, 1))
    found = paired(bits, noisy(rng, lfilter([1, 1, 0.7], 1, 2.0 * bits - 1, axis=0), 0))
    assert (found.x.shape[1], found.samples, found.labelled) == (1, 1, None)


def test_the_numbers_of_points_are_read_as_labels(rng):
    points, labels = (
        rng.permutation(qam(rng, 1)[0, 0] * shapes.qam(16) @ [1, 1j]),
        rng.integers(16, size=6000),
    )
    sent = points[labels, None] / points.std()
    assert snr_db(paired(labels, recorded(rng, sent, 2, 14, 0.01))) == pytest.approx(14, abs=0.3)


def with_pilots(rng):
    symbols = qam(rng, 8000)
    symbols[::8] = 1 + 1j
    return symbols


UNRELATED = {
    "symbols": lambda rng: qam(rng, 3000),
    "the same pilots": with_pilots,
    "the same period": lambda rng: np.tile(qam(rng, 127), (20, 1)),
    "the same tone": lambda rng: 0.3 * qam(rng, 3000) + np.exp(0.3j * np.arange(3000))[:, None],
    "random walks": lambda rng: rng.normal(size=(3000, 2)).cumsum(0),
    "rare pulses": lambda rng: 1.0 * (rng.random((8000, 1)) < 0.005),
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_sides_are_not_found(rng, brief_search, kind):
    tx, other = UNRELATED[kind](rng), UNRELATED[kind](rng)
    found = paired(tx, np.roll(noisy(rng, other, 40), 3, 0))
    assert (found.is_found, len(found.x)) == (False, len(tx))


def test_unrelated_sides_of_unrelated_lengths_are_refused(rng, brief_search):
    with pytest.raises(UserError, match=r"don't pair up.*no trace of tx"):
        paired(qam(rng, 1000), noisy(rng, qam(rng, 1500), 10))


def test_a_link_that_shows_only_with_z_is_found(rng):
    tx = np.exp(0.5j * np.pi * rng.integers(4, size=(4000, 1)))
    fades = noisy(rng, np.zeros_like(tx), 0)
    sides = (real_columns(side, "") for side in (tx, noisy(rng, tx * fades, 5)))
    assert synchronise(*sides, z=real_columns(fades, "z")).is_found


def test_a_grid_of_subcarriers_passes_through(rng):
    tx = np.sign(qam(rng, 300, 64))
    rx = noisy(rng, tx * np.exp(1j * (0.02 * np.arange(300)[:, None] + np.arange(64))), 0)
    found = paired(tx, rx)
    assert found.is_found and np.array_equal(found.y, real_columns(rx, "rx"))


def test_hints_reach_what_the_search_does_not(rng, brief_search):
    """A short packet among other traffic, at a rate that the traffic's spectrum doesn't show."""
    tx, traffic = qam(rng, 800), noisy(rng, np.zeros((150_000, 1), complex), 0)
    rx = np.vstack([traffic[:123_456], recorded(rng, tx, 1.7) * 1.3, traffic[123_456:]])
    with pytest.raises(UserError, match="no trace"):
        paired(tx, rx)
    found = paired(tx, rx, samples_per_symbol=1.7, delay=72_600)
    said = numbers(found)
    assert said["delay"] * said["samples_per_symbol"] == pytest.approx(123_456, abs=0.2)


def test_a_wrong_hint_does_no_harm(rng):
    tx = qam(rng, 4000)
    found = paired(tx, recorded(rng, tx, 2.5, start=700), samples_per_symbol=4, delay=12)
    assert snr_db(found) == pytest.approx(14, abs=0.3)


@pytest.mark.parametrize(
    "hint", [{"samples_per_symbol": 0.5}, {"delay": np.nan}, {"bits_per_symbol": 9}]
)
def test_an_impossible_hint_is_refused_by_name(rng, hint):
    with pytest.raises(UserError, match=next(iter(hint))):
        paired(rng.integers(2, size=4000), qam(rng, 1000), **hint)


def test_a_jump_of_the_phase_does_not_bias_the_carrier(rng):
    tx, times = qam(rng, 10_000), np.arange(10_000)[:, None]
    rx = noisy(rng, tx * np.exp(0.008j * times + 1.5j * (times < 300)), 10)
    assert numbers(paired(tx, rx))["carrier_offset"] == pytest.approx(0.004 / np.pi, abs=1e-6)


@pytest.mark.parametrize("delay", [300, 7000])
def test_the_phase_is_carried_over_a_circular_shift(rng, delay):
    tx = qam(rng, 10_000)
    rx = np.roll(noisy(rng, tx * np.exp(0.008j * np.arange(10_000)[:, None]), 10), delay, 0)
    found = paired(tx, rx)
    assert set(numbers(found)) == {"samples_per_symbol", "delay", "carrier_offset"}
    assert snr_db(found, 1) == pytest.approx(10, abs=0.5)
