"""What a recording says by itself: where its signal is, and its likely sample rate and carrier."""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from semcomm.captures.correlation import power_of

STRETCHES, ROWS_READ = 256, 2**16
CONTRAST = 1.25  # that counts as a signal, in magnitude or in spectral density
MAX_RATIO = 256  # samples for each symbol
LINE = 18  # times the mean power of the bins around it


class Band(NamedTuple):
    """In cycles for each sample."""

    centre: float = 0.0
    width: float = 1.0


def loud_samples(rx: np.ndarray) -> np.ndarray:
    """Evenly spaced samples of the parts that hold a signal: all parts, if all are equally loud."""
    step = 1 + len(rx) // ROWS_READ
    rows = rx[::step].astype(float)
    count = max(1, min(STRETCHES, len(rows) // 256))
    size = len(rows) // count
    stretches = rows[: count * size].reshape(count, size, -1).swapaxes(1, 2).copy()
    stretches = np.abs(stretches - stretches.mean(2, keepdims=True)).clip(min=1e-300)
    loudness = median_filter(np.sqrt(stretches).mean((1, 2)) ** 2, 3, mode="mirror")
    low, high = loudness.min(), loudness.max()
    is_loud = loudness >= ((low + high) / 2 if high > CONTRAST * low else low)
    return step * (size * np.flatnonzero(is_loud) + size // 2)


def spectral_density(channels: np.ndarray, bins: int) -> np.ndarray:
    """Welch's estimate for (channels, time), summed over the channels, in the FFT's order."""
    bins = min(bins, channels.shape[1] // 4)
    pieces = np.lib.stride_tricks.sliding_window_view(channels, bins, 1)[:, :: bins // 2]
    window = np.hanning(bins).astype(np.float32)
    return power_of(fft.fft(pieces * window)).astype(float).mean(1).sum(0) / (window @ window)


def _band_above(density: np.ndarray, level: float, is_real: bool) -> Band:
    """All but the widest gap in which the density is below the level."""
    above, size = np.flatnonzero(density > level), len(density)
    if is_real:
        above = above[above <= size // 2]
    if not len(above):
        return Band()
    if is_real:
        low, high = (above[0] - 0.5) / size, min(0.5, (above[-1] + 0.5) / size)
        return Band((low + high) / 2, high - low) if low > 0.1 * high else Band(0, 2 * high)
    gaps = np.diff(above, append=above[0] + size) - 1
    gap, last = gaps.max(), above[gaps.argmax()]
    return Band(((last + (gap + 1) / 2) / size) % 1 - 0.5, 1 - gap / size) if gap else Band()


def bands_of(channels: np.ndarray, bins: int = 512) -> tuple[Band, Band]:
    """The signal's band at half its power, and where it sinks into the noise.

    The first is one symbol rate wide if the channel is flat. The second is wider by the roll-off,
    and stays so behind multipath. A real signal's band has a centre only if it is a passband.
    """
    density = spectral_density(channels, bins)
    smoothing = 1 + 2 * min(7, 12 * len(density) // channels.shape[1])
    density = uniform_filter1d(median_filter(density, 7, mode="wrap"), smoothing, mode="wrap")
    ranked = np.sort(density)
    floor = ranked[len(ranked) // 40]
    excess = np.cumsum((ranked - CONTRAST * floor).clip(min=0))
    if excess[-1] < 0.02 * ranked.sum():
        return Band(), Band()
    plateau = ranked[np.searchsorted(excess, excess[-1] / 2)]
    levels = (floor + plateau) / 2, min((floor + plateau) / 2, 1.5 * floor + 0.03 * plateau)
    half, outer = (_band_above(density, level, np.isrealobj(channels)) for level in levels)
    if outer.width > max(0.85, 2.2 * half.width):  # which is more likely noise that isn't white
        outer = half
    is_coarse = outer.width * len(density) < 64 and 128 * bins <= channels.shape[1]
    return bands_of(channels, 4 * bins) if is_coarse else (half, outer)


def band_centre(density: np.ndarray, width: float) -> float:
    """Of the band of this width that stands out most. Multipath moves it little."""
    size = max(1, round(width * len(density)))
    levels = uniform_filter1d(np.log(density + 1e-3 * density.mean() + 1e-300), size, mode="wrap")
    return float(fft.fftfreq(len(density))[levels.argmax()]) if width < 0.95 else 0.0


def _peak(values: np.ndarray, place: int) -> float:
    """The top of the parabola through a local maximum and its neighbours."""
    before, top, after = values[place - 1 : place + 2]
    return place + float((after - before) / (2 * (2 * top - before - after) + 1e-30))


def ratios_from_lines(channels: np.ndarray) -> list[float]:
    """A signal's power, and that of its slope, vary with the symbol rate: a line in their spectra.

    Below two samples a symbol, the line is aliased.
    """
    series = np.stack([power_of(channels[:, 1:]).sum(0), power_of(np.diff(channels)).sum(0)])
    size = 2 ** series.shape[1].bit_length()
    power = power_of(fft.rfft(series - series.mean(1, keepdims=True), size)).astype(float)
    power = (power / (uniform_filter1d(power, 256) + 1e-300)).max(0)
    is_line = (power > LINE) & (power == maximum_filter1d(power, 33))
    is_line[: size // MAX_RATIO] = is_line[-1] = False
    places = np.flatnonzero(is_line)
    lines = [_peak(power, place) / size for place in places[np.argsort(-power[places])[:3]]]
    return [ratio for line in lines for ratio in (1 / line, 1 / (1 - line))]


def ratios_from_repeats(channels: np.ndarray, period: int) -> list[float]:
    """A recording that holds a pattern more than once resembles itself one pattern later."""
    count = channels.shape[1]
    if count < 1.1 * period:
        return []
    spectrum = power_of(fft.fft(channels, fft.next_fast_len(2 * count))).sum(0)
    likeness = np.abs(fft.ifft(np.sqrt(spectrum))[:count])
    first = int(0.99 * period)
    place = first + int(likeness[first:-1].argmax())
    if likeness[place] < 8 * np.median(likeness):
        return []
    return [_peak(likeness, place) / (passes * period) for passes in (1, 2, 3)]
