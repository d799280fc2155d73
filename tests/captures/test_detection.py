import numpy as np
import pytest
from scipy.signal import lfilter

from semcomm.captures.memory import correlation_time, find_memory

ROWS = 20_000


def memory(x, y):
    return find_memory(*(np.reshape(side, (ROWS, -1)).astype(float) for side in (x, y)))


def slow(rng, pole):
    return lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=ROWS))


MEMORYLESS = {
    "gaussian": lambda r: (x := r.normal(size=ROWS), x + r.normal(size=ROWS)),
    "cauchy": lambda r: (x := r.standard_cauchy(ROWS), x + r.standard_cauchy(ROWS)),
    "noiseless": lambda r: (x := r.normal(size=ROWS), 3 * x),
    "rare classes": lambda r: (r.random(ROWS) < 0.001, r.random(ROWS) < 0.001),
    "counts": lambda r: (x := r.exponential(size=ROWS), r.poisson(x)),
    "wide": lambda r: (x := r.normal(size=(ROWS, 30)), x + r.normal(size=x.shape)),
    "a swept input": lambda r: (x := np.linspace(-3, 3, ROWS), np.tanh(x) + r.normal(size=ROWS)),
    "sorted by y": lambda r: (
        (y := np.sort(r.normal(size=ROWS))) + r.normal(size=ROWS),
        y,
    ),
}


@pytest.mark.parametrize("kind", MEMORYLESS)
def test_independent_rows_have_no_memory(kind):
    assert not any(memory(*MEMORYLESS[kind](np.random.default_rng(seed))) for seed in range(3))


def test_a_slow_input_is_no_memory_of_the_channel():
    rng = np.random.default_rng(0)
    for x in (slow(rng, 0.99), np.tile(np.linspace(-3, 3, 200), ROWS // 200)):
        found = memory(x, np.tanh(x) + 0.02 * (1 + np.abs(x)) * rng.normal(size=ROWS))
        assert (found.in_input, found.in_channel) == (True, False)


@pytest.mark.parametrize(
    "channel",
    [
        lambda x, r: np.tanh(x) + 0.01 * slow(r, 0.8),
        lambda x, r: x + 0.1 * np.roll(x, 1) + r.normal(size=ROWS),
        lambda x, r: x + r.normal(size=ROWS) * np.repeat(1 + 3 * (r.random(400) < 0.2), 50),
        lambda x, r: x * slow(r, 0.99) + r.normal(size=ROWS),
    ],
    ids=["faint coloured noise", "a faint echo", "bursts", "slow fading"],
)
def test_memory_in_the_channel_is_found(channel):
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    found = memory(x, channel(x, rng))
    assert (found.in_input, found.in_channel) == (False, True)


@pytest.mark.parametrize("delay", [-1500, 1, 8999])
@pytest.mark.parametrize("channel", [np.square, np.negative])
def test_a_delay_is_found(delay, channel):
    x, noise = np.random.default_rng(0).normal(size=(2, ROWS))
    assert memory(x, np.roll(channel(x) + noise, delay)).delay == delay


def test_the_correlation_time_of_an_autoregression():
    found = correlation_time(slow(np.random.default_rng(0), 0.8)[:, None])
    assert found == pytest.approx((1 + 0.8) / (1 - 0.8), rel=0.2)


def test_a_delay_is_found_behind_dispersion_and_a_carrier_offset():
    x, noise = np.random.default_rng(0).normal(size=(2, ROWS, 2)) @ [1, 1j]
    y = np.fft.ifft(np.fft.fft(x) * np.exp(100j * np.pi * np.fft.fftfreq(ROWS) ** 2)) + noise
    y = np.roll(y * np.exp(1j * np.arange(ROWS)), 6000)
    assert memory(np.c_[x.real, x.imag], np.c_[y.real, y.imag]).delay == pytest.approx(6000, abs=60)
