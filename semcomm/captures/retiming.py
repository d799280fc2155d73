"""Applying what was found: the samples of each symbol, on the sender's clock and carrier."""

import functools
import itertools
import math

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from semcomm.captures.correlation import Profile, colour_of
from semcomm.captures.framing import MAX_OUTPUTS
from semcomm.captures.leaks import leaks_of
from semcomm.captures.resampling import Reader, as_channels, as_columns, padded_reader, resampled
from semcomm.captures.response import CLEAR, Lock
from semcomm.captures.skew import Delays
from semcomm.captures.spectrum import CONTRAST, spectral_density
from semcomm.captures.timing import NEIGHBOURS, Stretch, Timing

CHUNK, MARGIN = 2**15, 1024  # symbols that are resampled at once, and values read around them
FEWEST_CYCLES = 0.25  # of a carrier in the recording; a slower one is a drift that receivers follow
MOST_SAMPLES = 8  # for each symbol, after resampling
WAVEFORM = 1.4  # the colour of a tx that needs no more than its own rate
NEGLIGIBLE = 0.003  # of the signal's power


def _density_near(rx: np.ndarray, lock: Lock) -> np.ndarray:
    """The spectral density of one channel around the lock, smoothed over a sixth of the band."""
    first, ratio = max(0, round(lock.clock.sample) - 2**15), lock.clock.ratio
    excerpt = rx[first : first + 2**16].astype(float)
    channels = as_channels(excerpt - excerpt.mean(0), lock.correlator.parts == 2)
    density = spectral_density(channels, 128 * 2 ** round(math.log2(ratio))) / len(channels)
    return uniform_filter1d(density, 1 + 2 * round(len(density) / ratio / 12), mode="wrap")


def _has_power_beyond(lock: Lock, samples: int, density: np.ndarray) -> bool:
    """Whether so many samples a symbol would cut off some of the signal.

    Distortion shows in the spectrum. The sidelobes of short pulses can lie under the noise, but
    they correlate with tx.
    """
    correlator, clock, ratio = lock.correlator, lock.clock, lock.clock.ratio
    frequencies = fft.fftfreq(len(density)) * (-1 if correlator.is_mirrored else 1)
    carrier = clock.carrier
    if correlator.parts == 1:
        frequencies, carrier = np.abs(frequencies), abs(carrier)
    is_outside = np.abs((frequencies - carrier + 0.5) % 1 - 0.5) * ratio > samples / 2
    excess = (density - CONTRAST * np.quantile(density, 0.1)).clip(min=0)
    if not correlator.is_linear or excess[is_outside].sum() > NEGLIGIBLE * excess.sum():
        return True
    if samples == 1 or ratio < 3.5:
        return False
    blocks = max(1, min(32, int((len(correlator.rx.columns) - clock.sample) / ratio / lock.length)))
    beyond = clock._replace(carrier=clock.carrier + 2 / ratio)
    lags = min(len(lock.mask) + 64, (correlator.period - 1) // 2)
    responses = correlator.responses(beyond, round(clock.sample), blocks, lock.length, lags)
    return bool(Profile.of(responses, 2).support(CLEAR).any())


class Retiming:
    """Decides what has to be done to the samples, and does no more than that."""

    def __init__(self, rx: np.ndarray, lock: Lock, timing: Timing, delays: Delays) -> None:
        self.rx, self.timing, self.delays, ratio = rx, timing, delays, timing.ratio
        correlator, clock = lock.correlator, lock.clock
        self.is_complex, self.is_mirrored = correlator.parts == 2, correlator.is_mirrored
        self.is_passband = not self.is_complex and clock.carrier != 0
        span = timing.stretches[-1].samples[-1] - timing.stretches[0].samples[0]
        is_turning = abs(clock.carrier) * span > FEWEST_CYCLES or self.is_passband
        self.carrier = clock.carrier * is_turning
        if self.carrier and self.is_complex:
            self.leaks = leaks_of(lock, timing)
        starts = np.array([each.samples[0] for each in timing.stretches])
        is_on_grid = np.abs((starts - starts[0] + 0.5) % 1 - 0.5).max() < 0.1 * ratio
        self.is_whole = ratio.is_integer() and (is_on_grid or not timing.is_steady)
        self.is_whole &= not (timing.has_wander or self.is_passband)
        self.samples = round(ratio)
        if not self.is_whole or ratio > np.clip(MAX_OUTPUTS // rx.shape[1], 1, 3):
            self._choose_samples(lock)

    def _choose_samples(self, lock: Lock) -> None:
        """As few for each symbol as hold the whole signal."""
        correlator, ratio = lock.correlator, lock.clock.ratio
        density = _density_near(self.rx, lock)
        self.noise = math.sqrt(min(density.min(), density.mean() / 100))
        is_waveform = correlator.period > 1024 and colour_of(correlator.sent(0, 1024)) > WAVEFORM
        samples, most = 1 if is_waveform or ratio < 1.02 else 2, MAX_OUTPUTS // self.rx.shape[1]
        if ratio > samples and _has_power_beyond(lock, samples, density):
            if self.is_whole and ratio <= most:
                return
            recorded = math.ceil(ratio / (1 + self.is_passband) - 0.02)
            samples = max(samples, min(recorded, MOST_SAMPLES))
        self.is_whole, self.samples = False, max(1, min(samples, most))

    def _reader(self, channel: int) -> Reader:
        """An offset and an I/Q imbalance are removed first, since the carrier would turn them."""
        width = 1 + self.is_complex
        columns = self.rx[:, width * channel : width * (channel + 1)]
        centre, image = np.zeros(width), 0.0
        if self.carrier or not self.is_whole:
            centre = np.einsum("ij->j", columns, dtype=float) / len(columns)
        if self.carrier and self.is_complex and channel < len(self.leaks.image):
            centre, image = self.leaks.offset[channel], self.leaks.image[channel]

        def convert(rows: np.ndarray) -> np.ndarray:
            found = as_channels(rows - centre, self.is_complex)
            found = found - image * found.conj() if image else found
            return found.conj() if self.is_mirrored else found

        return padded_reader(columns, convert)

    @functools.cached_property
    def offsets(self) -> np.ndarray:
        """For each channel: the samples from a symbol's time on the clock to its first sample."""
        ratio, channels = self.timing.ratio, self.rx.shape[1] // (1 + self.is_complex)
        lead = (self.samples - 1) // 2 * ratio / self.samples
        if self.is_whole:
            lead = (self.samples - 1) / 2 - 0.25 * (self.samples > 1)
        offsets = np.resize(self.delays.rx, channels) * ratio - lead
        if not self.is_whole:
            return offsets
        start = self.timing.stretches[0].samples[0]
        return round(start + offsets[0]) - start + (offsets - offsets[0]).round()

    def stretches(self) -> list[Stretch]:
        """Cut to the symbols whose samples were all recorded."""
        offsets, ratio, found = self.offsets, self.timing.ratio, []
        guard = 0.0 if self.is_whole else 16 * ratio
        for symbols, samples, fixes in self.timing.stretches:
            early = (guard - samples[0] - offsets.min()) / ratio
            late = (samples[-1] + offsets.max() + guard - len(self.rx)) / ratio
            first = symbols[0] + max(0, math.ceil(early - 0.3 / ratio))
            stop = symbols[-1] - max(0, math.ceil(late - 0.3 / ratio))
            if stop > first:
                knots = np.unique(symbols.clip(first, stop))
                found.append(Stretch(knots, np.interp(knots, symbols, samples), fixes))
        return found

    def _filled(self, values: np.ndarray, step: float, random: np.random.Generator) -> np.ndarray:
        """Fills the band that upsampling leaves empty with noise, so that no filter is singular."""
        noise = as_channels(random.normal(size=(values.shape[1], 2)), True) / math.sqrt(2 * step)
        noise = fft.ifft(fft.fft(noise) * (np.abs(fft.fftfreq(values.shape[1])) > step / 2))
        return values + self.noise * (noise if np.iscomplexobj(values) else 2**0.5 * noise.real)

    def _write(
        self, out: np.ndarray, read: Reader, stretch: Stretch, channel: int, turn: complex
    ) -> None:
        """Into out (symbols · samples, the channel's columns), a chunk at a time."""
        random = np.random.default_rng([channel, round(abs(stretch.samples[0]))])
        offset = self.offsets[channel]
        for (first, start), (stop, end) in itertools.pairwise(zip(*stretch[:2], strict=True)):
            step = 1 if self.is_whole else (end - start) / (stop - first) / self.samples
            for symbol in range(first, stop, CHUNK):
                count = min(CHUNK, stop - symbol) * self.samples
                time = start + offset + (symbol - first) * self.samples * step
                time = round(time) if self.is_whole else time
                values = resampled(read, time, step, count, self.carrier, MARGIN)
                values = self._filled(values, step, random) if step < 0.99 else values
                row = (symbol - stretch.symbols[0]) * self.samples
                out[row : row + count] = as_columns(values * turn)

    def rows(self, stretches: list[Stretch]) -> np.ndarray:
        """(symbols, samples · columns). It is a view of rx if rx only has to be cut."""
        offsets = self.offsets
        sizes = [self.samples * int(each.symbols[-1] - each.symbols[0]) for each in stretches]
        is_changed = self.carrier or self.is_mirrored or np.ptp(offsets) or not self.is_whole
        if not is_changed and len(stretches) == 1:
            start = round(stretches[0].samples[0] + offsets[0])
            return self.rx[start : start + sizes[0]].reshape(-1, self.samples * self.rx.shape[1])
        width = 1 + (self.is_complex or self.is_passband)
        out = np.empty((sum(sizes), len(offsets), width), self.rx.dtype)
        # The carrier ran on while samples were lost. The phase is carried over each break.
        turns: list[complex] = [1]
        for before, after in itertools.pairwise(stretches):
            sides = after.fixes[:NEIGHBOURS], before.fixes[-NEIGHBOURS:]
            inner = np.vdot(*(np.sum([fix.response for fix in fixes], 0) for fixes in sides))
            turns.append(turns[-1] * (np.sign(inner) if self.carrier and inner else 1))
        for channel in range(len(offsets)):
            read, parts = self._reader(channel), np.split(out[:, channel], np.cumsum(sizes)[:-1])
            for part, stretch, turn in zip(parts, stretches, turns, strict=True):
                self._write(part, read, stretch, channel, turn)
        return out.reshape(len(out) // self.samples, -1)
