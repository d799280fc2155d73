"""A Gaussian input whose spectrum is water-filled over the channel as it was measured."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy  # loads scipy.signal, which is slow to import, only when it is used

from semcomm.capacity.streams.base import Bench, Draw, Process
from semcomm.captures.memory import find_delay
from semcomm.channels.water_filling import water_level
from semcomm.constellations.shaping import Limits

SEGMENT = 256
TAPS = 49  # a filter with sharper edges would need a longer receiver


@dataclass(frozen=True)
class GaussianProcess(Process):
    """x = white noise through `taps` (time, d, d), then clipped. The receivers decode the noise."""

    taps: np.ndarray

    @property
    def name(self) -> str:
        return "a Gaussian process"

    def draw(self, count: int, random: np.random.Generator) -> Draw:
        white = random.normal(size=(count, self.taps.shape[1]))
        filtered = scipy.signal.oaconvolve(white[:, None], self.taps, axes=0).sum(2)
        x = filtered[len(self.taps) // 2 :][:count]
        # The stream itself meets the limit, and not only its law.
        x *= self.backoff * math.sqrt(self.limits.moments[2] / np.square(x).sum(1).mean())
        lengths = np.linalg.norm(x, axis=1, keepdims=True)
        return Draw(white, x * np.minimum(1, (1 - 1e-6) * self.limits.interval[1] / lengths))


def white(dimensions: int, limits: Limits) -> GaussianProcess:
    return GaussianProcess(limits, np.eye(dimensions)[None])


def water_filled(bench: Bench, start: GaussianProcess, count: int) -> GaussianProcess:
    """The response H(f) and the noise N(f) come from the cross-spectra of a white stream."""
    x = start.draw(count, bench.random).inputs
    y, size = bench.send(x), x.shape[1]
    both = np.hstack([x, np.roll(y - y.mean(0), -find_delay(x, y), 0)])
    both[:, size:] /= both[:, size:].std(0) + 1e-300
    pieces = scipy.signal.stft(both, nperseg=SEGMENT, boundary=None, axis=0)[2]
    spectra = pieces @ pieces.conj().swapaxes(1, 2)
    sent, cross = spectra[:, :size, :size], spectra[:, size:, :size]
    response = cross @ np.linalg.inv(sent)
    noise = spectra[:, size:, size:] - response @ cross.conj().swapaxes(1, 2)
    noise += 1e-12 * np.abs(spectra).max() * np.eye(noise.shape[1])
    # The gains of parallel channels, for an input of unit mean power in each.
    gains, axes = np.linalg.eigh(response.conj().swapaxes(1, 2) @ np.linalg.solve(noise, response))
    gains = (gains * sent.diagonal(0, 1, 2).real.mean()).clip(min=1e-20)
    powers = (water_level(gains.ravel(), gains.size) - 1 / gains).clip(min=0)
    shaping = (axes * np.sqrt(powers)[:, None]) @ axes.conj().swapaxes(1, 2)
    taps = np.roll(np.fft.irfft(shaping, axis=0), TAPS // 2, 0)[:TAPS]
    return replace(start, taps=taps * scipy.signal.windows.tukey(TAPS + 2, 0.5)[1:-1, None, None])
