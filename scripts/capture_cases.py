"""The captures of docs/results/captures.md. Each is tx, rx and the true rate in nats."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from problems import recursions
from problems.modulations import noise_like, qam
from problems.problem import complex_normal
from scipy import ndimage, signal

import semcomm

Case = tuple[np.ndarray, np.ndarray, float]
SYMBOLS, LONG = 20_000, 200_000
QAM_16, NOISE = qam(16), 10**-1.4
RATE = QAM_16.rate(NOISE)
FIBRE = 139.4  # symbols for each unit of bandwidth, over which 1,000 km disperse a pulse at 32 GBd


def noisy(rng: Generator, clean: np.ndarray, variance: float = NOISE) -> np.ndarray:
    return clean + noise_like(rng, clean, variance)


def pulses(tx: np.ndarray, samples: float, spread: float = 0.0, passes: float = 1.0) -> np.ndarray:
    """Root-raised-cosine pulses of unit energy and roll-off 0.2, for tx (symbols,) in a loop."""
    frequencies = np.fft.fftfreq(8 * len(tx), 1 / 8)
    response = np.cos(np.pi / 2 * ((abs(frequencies) - 0.4) / 0.2).clip(0, 1))
    response = response * np.exp(1j * np.pi * spread * frequencies**2)
    dense = 8 * np.fft.ifft(np.tile(np.fft.fft(tx), 8) * response)
    times = np.arange(int(passes * samples * len(tx))) / samples
    return ndimage.map_coordinates(dense, [8 * times], mode="grid-wrap") / np.sqrt(samples)


def turned(rx: np.ndarray, angles: np.ndarray) -> np.ndarray:
    return rx * np.cos(angles)[:, None] + rx[:, ::-1] * [1, -1] * np.sin(angles)[:, None]


def impaired(step: Callable, symbols: int, streams: int, rng: Generator) -> Case:
    """16-QAM at 14 dB, through a step that loses no information."""
    tx = QAM_16.draw(rng, symbols, streams).squeeze()
    return tx, noisy(rng, step(tx)), streams * RATE


def swapped(rng: Generator) -> Case:
    tx = QAM_16.draw(rng, SYMBOLS)
    return noisy(rng, tx + 0.3 * np.roll(tx, 1), 1e-3), tx, math.log(16)


def ofdm_grid(rng: Generator) -> Case:
    tx, response = QAM_16.draw(rng, 312, 64), np.fft.fft([0.8, 0.5j, -0.33], 64)
    return tx, noisy(rng, tx * response), QAM_16.mean_rate(abs(response) ** 2 / NOISE)


def band_limited(rng: Generator) -> Case:
    """A Gaussian waveform, oversampled eight times, at 30 dB in its band."""
    is_used = abs(np.fft.fftfreq(2**14)) < 1 / 16
    tx = np.fft.ifft(complex_normal(rng, 2**14) * is_used, norm="ortho") * np.sqrt(8)
    return tx, noisy(rng, tx, 8e-3), is_used.mean() * math.log(1001)


def block_fading(rng: Generator) -> Case:
    """QPSK at 10 dB. The truth is for the gains that were drawn, less the cost of learning them."""
    modulation, gains = qam(4), complex_normal(rng, 2000)
    tx = modulation.draw(rng, 100 * len(gains))
    assert modulation.levels is not None
    loss = recursions.block_fading_loss(modulation.levels, 0.1, 100).middle
    truth = modulation.mean_rate(abs(gains) ** 2 / 0.1) - loss
    return tx, noisy(rng, tx * gains.repeat(100), 0.1), truth


def many_taps(count: int, symbols: int, rng: Generator) -> Case:
    """Gaussian symbols at 10 dB."""
    tx, taps = complex_normal(rng, symbols), complex_normal(rng, count) / math.sqrt(count)
    truth = np.log1p(10 * abs(np.fft.fft(taps, 16 * count)) ** 2).mean()
    return tx, noisy(rng, signal.fftconvolve(tx, taps)[:symbols], 0.1), truth


def pilots(rng: Generator) -> Case:
    modulation = qam(64, 2.0)
    tx = modulation.draw(rng, 100_000)
    tx[::32] = qam(4).draw(rng, len(tx) // 32)
    return tx, noisy(rng, tx), modulation.rate(NOISE) * 31 / 32


def clean(size: int, snr_db: float, symbols: int, rng: Generator) -> Case:
    tx, variance = qam(size).draw(rng, symbols), 10 ** (-snr_db / 10)
    return tx, noisy(rng, tx, variance), qam(size).rate(variance)


def coherent_link(rng: Generator) -> Case:
    """Two polarisations over 200 km, with lasers of 200 kHz in all and 100 MHz apart, at 32 GBd.

    The truth given is that without phase noise, which is an upper bound.
    """
    tx = QAM_16.draw(rng, 2**16, 2)
    rx = np.stack([pulses(each, 2, FIBRE / 5) for each in tx.T], 1)
    steps = rng.normal(2 * np.pi * 1e8 / 64e9, math.sqrt(2 * np.pi * 2e5 / 64e9), len(rx))
    rx = turned(rx, 0.6 + 5e-6 * np.arange(len(rx))) * np.exp(1j * steps.cumsum())[:, None]
    return tx, noisy(rng, rx), 2 * RATE


def interference(taps: list[int], snr_db: float, truth: float, rng: Generator) -> Case:
    tx = rng.choice([-1.0, 1.0], LONG)
    gain = 10 ** (snr_db / 20) / np.linalg.norm(taps)
    return tx, noisy(rng, gain * signal.lfilter(taps, 1, tx), 1.0), truth


def bursts(changes: list[float], flips: list[float], truth: float, rng: Generator) -> Case:
    """Gilbert and Elliott's channel."""
    stays = rng.geometric(changes, (LONG, 2)).ravel()
    states, tx = np.repeat(np.arange(len(stays)) % 2, stays)[:LONG], rng.integers(2, size=LONG)
    return tx, tx ^ (rng.random(LONG) < np.array(flips)[states]), truth


def phase_noise(size: int, snr_db: float, truth: float, rng: Generator) -> Case:
    tx, phases = qam(size).draw(rng, LONG), rng.normal(0, 0.125, LONG).cumsum()
    return tx, noisy(rng, tx * np.exp(1j * phases), 10 ** (-snr_db / 10)), truth


def square_law(snr_db: float, rng: Generator) -> Case:
    """Direct detection of 4-ASK with differential signs and sinc pulses: 30 km at 35 GBd."""
    tx = rng.choice([-3.0, -1, 1, 3], 1_000_000) / math.sqrt(5)
    hertz = np.fft.fftfreq(2 * len(tx), 1 / 70e9)
    sent = np.tile(np.fft.fft(abs(tx) * np.sign(tx).cumprod()), 2) * 2 * (abs(hertz) < 17.5e9)
    field = np.fft.ifft(sent * np.exp(-2j * np.pi**2 * 2.168e-23 * 30 * hertz**2))
    return tx, noisy(rng, 10 ** (snr_db / 10) * abs(field) ** 2, 1.0), math.nan


_LOSSLESS: dict[str, tuple[Callable, int, int]] = {
    "late": (lambda tx: np.roll(tx, 7000), SYMBOLS, 1),
    "repeated": (lambda tx: np.tile(tx, 4), SYMBOLS // 4, 1),
    "burst": (lambda tx: np.pad(tx, (11_000, 8000)), SYMBOLS, 1),
    "fractional": (lambda tx: pulses(tx, 2.5), SYMBOLS, 1),
    "clock-offset": (lambda tx: pulses(tx, 2 / 1.0001), SYMBOLS, 1),
    "dropped": (lambda tx: np.r_[tx[:10_000], tx[10_024:], tx[:24]], SYMBOLS, 1),
    "long-fibre": (lambda tx: pulses(tx, 2, FIBRE), SYMBOLS, 1),
    "turning-polarisation": (lambda tx: turned(tx, 0.6 + 2e-4 * np.arange(SYMBOLS)), SYMBOLS, 2),
    "skewed-polarisation": (lambda tx: np.c_[tx[:, 0], np.roll(tx[:, 1], 120)], SYMBOLS, 2),
    "ten-million-raw": (lambda tx: pulses(tx, 2.857 * 1.00005, 20, 152.6)[999:], 2**16, 1),
}
# The true rates that are given as numbers come from independent forward recursions.
SIMULATED: dict[str, Callable[[Generator], Case]] = {
    **{name: partial(impaired, *case) for name, case in _LOSSLESS.items()},
    "ofdm-grid": ofdm_grid,
    "swapped": swapped,
    "band-limited": band_limited,
    "block-fading": block_fading,
    "40-taps": partial(many_taps, 40, 100_000),
    "2000-taps": partial(many_taps, 2000, LONG),
    "pilots": pilots,
    "coherent-link": coherent_link,
    "dicode-bits-0": partial(interference, [1, -1], 0, 0.3078),
    "dicode-bits-5": partial(interference, [1, -1], 5, 0.5622),
    "epr4-bits-0": partial(interference, [1, 1, -1, -1], 0, 0.2939),
    "epr4-bits-5": partial(interference, [1, 1, -1, -1], 5, 0.5419),
    "short-bursts": partial(bursts, [0.1, 0.3], [0.02, 0.5], 0.3120),
    "long-bursts": partial(bursts, [0.01, 0.05], [0.001, 0.4], 0.5289),
    "phase-4-qam-6": partial(phase_noise, 4, 6, 1.2021),
    "phase-16-qam-14": partial(phase_noise, 16, 14, 2.5276),
    "clean-64-qam": partial(clean, 64, 15, 100_000),
    "clean-256-qam": partial(clean, 256, 20, 100_000),
    "ten-million": partial(clean, 16, 14, 10**7),
    **{f"square-law-{snr_db}": partial(square_law, snr_db) for snr_db in (3, -1, 5)},
}


def measured(folder: Path) -> Iterator[tuple[str, Case]]:
    fibre = semcomm.SampleFile(str(folder / "10km_16QAM_28_3.mat"), x=2, y=1).read()
    yield "radio-over-fibre", (fibre.x.values, fibre.y.values, math.nan)
    for name in ("apa", "amplifier"):
        sent, received = (str(folder / f"{name}_{side}.csv") for side in ("input", "output"))
        samples = semcomm.SampleFile(x_path=sent, y_path=received).read()
        yield name, (samples.x.values, samples.y.values, math.nan)
        if name == "apa":
            yield "apa-swapped", (samples.y.values, samples.x.values, math.nan)
