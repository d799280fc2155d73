"""What happens to a capture between the symbols and the file, without changing its rate.

The noise is white, and is added once the samples have been taken. A step before it must be
unitary, and a step after it invertible. Where a step costs a little, it lowers the truth's low end.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal, stats

from problems.modulations import noise_like
from problems.problem import Bracket, between, complex_normal, pick


@dataclass
class Capture:
    """A capture under construction. tx is (symbols, streams), and rx (samples, streams)."""

    tx: np.ndarray
    rx: np.ndarray
    truth: Bracket
    steps: list[str]
    variance: float = 0.0  # of the noise that is still to be added
    samples: float = 1.0  # for each symbol
    kwargs: dict[str, Any] = field(default_factory=dict)

    def receive(self, step: str, rx: np.ndarray) -> None:
        self.rx = rx
        self.steps.append(step)

    @property
    def times(self) -> np.ndarray:
        """Of the samples, in symbols, as a column."""
        return np.arange(len(self.rx))[:, None] / self.samples

    def lose(self, nats: float) -> None:
        self.truth = Bracket(max(0.0, self.truth.low - nats), self.truth.high)


def looped(rng: Generator, capture: Capture) -> None:
    passes, start = between(rng, 2.2, 6), rng.integers(len(capture.rx))
    rows = (start + np.arange(int(passes * len(capture.rx)))) % len(capture.rx)
    capture.receive(f"{passes} passes of the pattern, from symbol {start}", capture.rx[rows])


def dispersed(rng: Generator, capture: Capture) -> None:
    """An all-pass filter on the symbols. `pulse_shaped` has the one of a fibre."""
    spread, frequencies = between(rng, 3, 60), np.fft.fftfreq(len(capture.rx))[:, None]
    phase = spread / 2 * np.cos(2 * np.pi * frequencies + rng.uniform(0, 2 * np.pi))
    rx = np.fft.ifft(np.fft.fft(capture.rx, axis=0) * np.exp(1j * phase), axis=0)
    capture.receive(f"an all-pass filter over {spread} symbols", rx)


def interleaved(rng: Generator, capture: Capture) -> None:
    depth, is_whole = pick(rng, 2, 4, 16), rng.random() < 0.5
    order, blocks = np.arange(len(capture.rx)), len(capture.rx) // depth**2
    order[: blocks * depth**2] = np.arange(blocks * depth**2).reshape(-1, depth, depth).mT.ravel()
    rx = capture.rx[order] if is_whole else capture.rx.real + 1j * capture.rx.imag[order]
    capture.receive(f"{'symbols' if is_whole else 'Q alone'} interleaved, {depth} by {depth}", rx)


def scrambled(rng: Generator, capture: Capture) -> None:
    period = pick(rng, 7, 31, 127)
    signs = rng.permutation(np.resize([1, -1], period))
    step = f"signs scrambled with a period of {period}"
    capture.receive(step, capture.rx * np.resize(signs, (len(capture.rx), 1)))


def pulse_shaped(
    rng: Generator, capture: Capture, samples: float, ppm: float = 0.0, spread: float = 0.0
) -> None:
    """Root-raised-cosine pulses of unit energy, whose band fits within the sample rate.

    So the pulses stay orthonormal. Dispersion spreads each over so many symbols.
    """
    roll_off, count, fine = between(rng, 0.05, min(0.5, samples - 1.05)), len(capture.rx), 8
    frequencies = np.fft.fftfreq(fine * count, 1 / fine)[:, None]
    edge = ((abs(frequencies) - (1 - roll_off) / 2) / roll_off).clip(0, 1)
    response = np.cos(np.pi / 2 * edge) * np.exp(1j * np.pi * spread * frequencies**2)
    dense = fine * np.fft.ifft(
        np.tile(np.fft.fft(capture.rx, axis=0), (fine, 1)) * response, axis=0
    )
    waveform = dense if spread or np.iscomplexobj(capture.rx) else dense.real
    capture.samples = samples * (1 + ppm * 1e-6)
    times = rng.random() + np.arange(int(count * capture.samples)) / capture.samples
    streams = [ndimage.map_coordinates(one, [fine * times], mode="grid-wrap") for one in waveform.T]
    step = f"pulses with roll-off {roll_off}, at {samples} samples a symbol"
    step += f", on a clock {ppm:+} ppm off" * bool(ppm)
    step += f", dispersed over {spread} symbols" * bool(spread)
    capture.receive(step, np.stack(streams, 1) / np.sqrt(capture.samples))


def late(rng: Generator, capture: Capture) -> None:
    delay = int(between(rng, 2, 0.4 * len(capture.rx)))
    capture.receive(f"a circular delay of {delay} samples", np.roll(capture.rx, delay, axis=0))


def burst(rng: Generator, capture: Capture) -> None:
    before, after = (int(between(rng, 0.02, 0.7) * len(capture.rx)) for _ in range(2))
    step = f"{before} samples of noise alone before the signal, and {after} after"
    capture.receive(step, np.pad(capture.rx, ((before, after), (0, 0))))


def cut_short(rng: Generator, capture: Capture) -> None:
    start, stop = (rng.uniform([0, 0.75], [0.25, 1]) * len(capture.rx)).astype(int)
    capture.receive(f"only samples {start} to {stop} recorded", capture.rx[start:stop])


def polarisations_mixed(rng: Generator, capture: Capture) -> None:
    speed = pick(rng, 0, between(rng, 2e-5, 2e-4))
    mixed = capture.rx @ stats.unitary_group.rvs(2, random_state=rng)
    angles = speed * capture.times
    turned = mixed * np.cos(angles) + mixed[:, ::-1] * [1, -1] * np.sin(angles)
    capture.receive(f"polarisations mixed, and turning by {speed} radians a symbol", turned)


def skewed(rng: Generator, capture: Capture) -> None:
    skew = int(between(rng, 1, 200))
    rx = np.c_[capture.rx[:, 0], np.roll(capture.rx[:, 1], skew)]
    capture.receive(f"the second polarisation {skew} samples late", rx)


def carrier_offset(rng: Generator, capture: Capture) -> None:
    cycles = pick(rng, -1, 1) * between(rng, 1e-5, 2e-2)
    turns = np.exp(2j * np.pi * (cycles * capture.times + rng.random()))
    capture.receive(f"a carrier offset of {cycles} cycles a symbol", capture.rx * turns)


def add_noise(rng: Generator, capture: Capture) -> None:
    step = f"white noise at {-10 * np.log10(capture.variance):.1f} dB"
    capture.receive(step, capture.rx + noise_like(rng, capture.rx, capture.variance))


def lost_samples(rng: Generator, capture: Capture) -> None:
    count, place = rng.integers(1, 25), int(rng.uniform(0.3, 0.7) * len(capture.rx))
    capture.lose(capture.truth.high * count / len(capture.rx))
    rx = np.delete(capture.rx, np.s_[place : place + count], axis=0)
    capture.receive(f"{count} samples lost after sample {place}", rx)


def mirrored(rng: Generator, capture: Capture) -> None:
    capture.receive("the spectrum mirrored", capture.rx.conj())


def iq_imbalance(rng: Generator, capture: Capture) -> None:
    image = between(rng, 0.02, 0.15)
    rx = capture.rx + image * np.exp(2j * np.pi * rng.random()) * capture.rx.conj()
    capture.receive(f"I/Q imbalance with an image of {image}", rx)


def tone(rng: Generator, capture: Capture) -> None:
    """A steady tone can be measured and subtracted."""
    size, cycles = between(rng, 0.1, 0.5), round(rng.uniform(-0.4, 0.4), 3)
    wave = size * capture.rx.std() * np.exp(2j * np.pi * cycles * capture.times)
    rx = capture.rx + (wave if np.iscomplexobj(capture.rx) else wave.real)
    capture.receive(f"a tone of relative size {size} at {cycles} cycles a symbol", rx)


def echo(rng: Generator, capture: Capture) -> None:
    """Of signal and noise alike. It is weaker than the direct path, so a filter undoes it."""
    size, lag = between(rng, 0.15, 0.6), pick(rng, 1, 1, 2, 7)
    rx = signal.lfilter(np.r_[1, np.zeros(lag - 1), size], 1, capture.rx, axis=0)
    capture.receive(f"an echo of {size} after {lag} samples, in the receiver", rx)


def other_units(rng: Generator, capture: Capture) -> None:
    gain, offset = between(rng, 1e-5, 1e4), pick(rng, 0, 0.3, 2)
    turn = np.sign(complex_normal(rng)) if np.iscomplexobj(capture.rx) else -1
    capture.receive(
        f"an offset of {offset}, and a gain of {gain}", (capture.rx + offset) * gain * turn
    )


def digitised(rng: Generator, capture: Capture) -> None:
    """Its rounding errors are 30 dB or more below the noise."""
    counts = np.round(capture.rx / abs(capture.rx).max() * 8191)
    capture.lose(1e-3)
    capture.receive("14-bit samples", counts.astype("c8" if np.iscomplexobj(counts) else "i2"))
