"""Correlations of a recording with what was sent, and which of their lags are beyond chance."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from semcomm.captures.resampling import as_channels, as_columns, padded_reader, phasors, resampled

MAX_COLUMNS = 8  # of each side, that are searched
SAMPLE_ROWS = 4096  # that set a side's scale
OUTLIER = 3  # times the 90th percentile of the magnitude
WIDTHS = (1, 4, 16, 64, 256, 1024)  # of the windows that a spread response is gathered in


class Clock(NamedTuple):
    """Which symbol of tx each sample of rx belongs to, and the carrier that turns the samples."""

    sample: float
    symbol: float  # at that sample
    ratio: float  # samples for each symbol
    carrier: float = 0.0  # cycles for each sample

    def symbol_at(self, sample: float) -> float:
        return self.symbol + (sample - self.sample) / self.ratio

    def sample_at(self, symbol: float) -> float:
        return self.sample + (symbol - self.symbol) * self.ratio


class Levels:
    """Turns rows into channels of zero mean, with outliers limited, on the scale of a sample."""

    def __init__(self, sample: np.ndarray, is_complex: bool) -> None:
        sample = sample[:: 1 + len(sample) // SAMPLE_ROWS].astype(float)
        self.is_complex, self.centre = is_complex, np.quantile(sample, [0.2, 0.8], axis=0).mean(0)
        sizes = np.abs(as_channels(sample - self.centre, is_complex))
        usual = np.quantile(sizes, 0.9, axis=1)
        self.scale = np.where(usual > 0, usual, sizes.max(1) + 1e-300).repeat(1 + is_complex)
        self.mean = np.float32(0)
        self.mean = self(sample).mean(1, keepdims=True)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        unit = ((rows - self.centre) / self.scale).clip(-1e9, 1e9).astype(np.float32)
        found = as_channels(unit, self.is_complex)
        return found / np.maximum(1, np.abs(found) / OUTLIER) - self.mean


def innovations(series: np.ndarray) -> np.ndarray:
    """Of (channels, time): standardised, less what the value before predicts.

    Slow series would correlate by chance otherwise.
    """
    series = series - series.mean(1, keepdims=True)
    before = np.roll(series, 1, 1)
    power = np.square(np.abs(series)).sum(1, keepdims=True)
    series = series - before * (series * before.conj()).sum(1, keepdims=True) / (power + 1e-20)
    deviation = series.std(1, keepdims=True)
    return series / np.where(deviation > 1e-5, deviation, np.inf)


def _features(levels: np.ndarray, lag: int) -> np.ndarray:
    """The levels, their power, and their product with those of the symbol before.

    One of these follows the signal through a square law, differential coding, or a fast phase.
    """
    levels = levels[: 2 if np.iscomplexobj(levels) else 4]
    levels = levels / np.sqrt(1 + np.square(np.abs(levels)))
    power, turn = np.square(np.abs(levels)), levels * np.roll(levels, lag, 1).conj()
    return np.vstack([levels, power.sum(0), turn.sum(0)])


class Signal(NamedTuple):
    columns: np.ndarray
    levels: Levels

    @classmethod
    def of(cls, columns: np.ndarray, part: slice = slice(None), is_bits: bool = False) -> "Signal":
        """`part` holds the signal. Columns are complex channels wherever they pair up."""
        is_complex = columns.shape[1] % 2 == 0 and not is_bits
        columns = columns if is_bits else columns[:, :MAX_COLUMNS]
        return cls(columns, Levels(columns[part], is_complex))


@dataclass(frozen=True)
class Correlator:
    """One way to compare rx with tx, which is taken to repeat for ever."""

    tx: Signal
    rx: Signal
    is_linear: bool = True  # the signals themselves are compared; otherwise, features of them
    is_mirrored: bool = False  # rx is conjugated first, so a carrier is that of the conjugate

    @property
    def period(self) -> int:
        return len(self.tx.columns)

    @property
    def parts(self) -> int:
        """The real numbers in one correlation."""
        return 2 if self.rx.levels.is_complex else 1

    def sent(self, first: int, count: int) -> np.ndarray:
        """(channels, count), from this symbol on."""
        rows = np.take(self.tx.columns, np.arange(first, first + count) % self.period, 0)
        levels = self.tx.levels(rows)
        if self.is_linear:
            return levels
        return innovations(as_columns(_features(levels, 1)).T)

    def received(self, clock: Clock, start: float, count: int) -> np.ndarray:
        """(channels, count), with one value for each symbol from the sample `start` on."""

        def convert(rows: np.ndarray) -> np.ndarray:
            levels = self.rx.levels(rows).conj() if self.is_mirrored else self.rx.levels(rows)
            return levels if self.is_linear else _features(levels, round(clock.ratio))

        read = padded_reader(self.rx.columns, convert)
        found = resampled(read, start, clock.ratio, count, clock.carrier)
        return found if self.is_linear else innovations(found)

    def blocks(
        self, clock: Clock, start: int, count: int, length: int, lags: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """tx and rx as (count, channels, ·) from the sample `start` on, with `lags` more of tx."""
        y = self.received(clock, start, count * length).reshape(-1, count, length)
        x = self.sent(round(clock.symbol_at(start)) - lags, count * length + 2 * lags)
        x = sliding_window_view(x, length + 2 * lags, 1)[:, ::length]
        return x.swapaxes(0, 1), y.swapaxes(0, 1)

    def responses(self, clock: Clock, start: int, count: int, length: int, lags: int) -> np.ndarray:
        """The `correlations` of the blocks, with lag 0 exactly where the clock puts it."""
        symbol = clock.symbol_at(start)
        return correlations(*self.blocks(clock, start, count, length, lags), symbol - round(symbol))


def correlations(x: np.ndarray, y: np.ndarray, delay: float = 0.0) -> np.ndarray:
    """h(l) = Σ y(t) x*(t - l) in each block, delayed by a fraction of a lag.

    x is (blocks, inputs, length + 2 lags) and y is (blocks, outputs, length). The result is
    (blocks, outputs, inputs, 2 lags + 1), with lag 0 in the middle.
    """
    size = fft.next_fast_len(x.shape[-1])
    spectrum = fft.fft(x, size).conj()
    if delay:
        spectrum *= fft.ifftshift(phasors(delay * (size // 2) / size, -delay / size, size))
    cross = fft.fft(y, size)[:, :, None] * spectrum[:, None]
    return fft.ifft(cross, overwrite_x=True)[..., np.arange(y.shape[-1] - x.shape[-1], 1)]


def power_of(values: np.ndarray) -> np.ndarray:
    return np.square(values.real) + np.square(values.imag)


def colour_of(series: np.ndarray) -> float:
    """Σ |ρ(lag)|² of (..., time): how many neighbouring values are worth one independent one."""
    spectrum = power_of(fft.fft(series)).astype(float).reshape(-1, series.shape[-1]).mean(0)
    return float((spectrum * np.roll(spectrum, 2)).mean() / (spectrum.mean() ** 2 + 1e-300))


def surprise(ratio: np.ndarray | float, shape: float) -> np.ndarray:
    """-ln of Chernoff's bound on the chance that a gamma variable is `ratio` times its mean."""
    ratio = np.maximum(ratio, 1)
    return shape * (ratio - 1 - np.log(ratio))


class Profile(NamedTuple):
    """The power of some responses at each lag, over what chance gives."""

    ratio: np.ndarray
    shape: float  # of the gamma law that `ratio` has at one lag, by chance
    colour: float

    @classmethod
    def of(cls, responses: np.ndarray, parts: int, chance: np.ndarray | float = 1.0) -> "Profile":
        """Every block counts the same, so that a loud one can't pass for many.

        `chance` (blocks, lags) is how the power of unrelated signals would vary.
        """
        power = power_of(responses).astype(float).sum((1, 2)) / chance
        floors = np.median(power, 1, keepdims=True)
        power = (power / (floors + 1e-3 * power.mean(1, keepdims=True) + 1e-300)).mean(0)
        low, middle = np.quantile(power, [0.16, 0.5]) + 1e-300  # the response lies above these
        most = math.prod(responses.shape[:3]) * parts / 2
        shape = float(np.clip(0.95 * (middle / (1.0001 * middle - low)) ** 2 - 1, 0.5, most))
        mean = middle / (1 - 1 / (3 * shape))
        return cls(power / mean, shape, max(1, colour_of(responses)))

    def support(self, threshold: float, least: float = 0.0) -> np.ndarray:
        """The lags whose power, alone or in a window, is a surprise and is `least` over chance."""
        found = np.zeros(len(self.ratio), bool)
        for width in (width for width in WIDTHS if 4 * width <= len(found)):
            mean = uniform_filter1d(np.where(found, 1, self.ratio), width, mode="constant", cval=1)
            is_clear = surprise(mean, self.shape * max(1, width / (2 * self.colour))) > threshold
            found |= maximum_filter1d(is_clear & (mean > 1 + least), 1 + width // 2)
        return found
