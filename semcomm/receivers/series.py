"""Filters and statistics of time series. Time is the first axis of every array."""

import math

import numpy as np
import scipy  # loads scipy.signal, which is slow to import, only when it is used
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special

BATCHES = 20  # stretches of time that give a standard error
MAX_DIRECT_TAPS = 6  # longer filters go through the FFT
SURPRISE = 11.0  # -ln of the probability with which noise passes for a tap
TAP_GROUPS = (1, 5, 25, 125, 625)  # neighbouring taps that are tested together


def as_complex(columns: np.ndarray) -> np.ndarray:
    return columns[..., 0::2] + 1j * columns[..., 1::2]


def as_real(columns: np.ndarray) -> np.ndarray:
    """A complex column becomes two. Real columns stay as they are."""
    if not np.iscomplexobj(columns):
        return columns
    return np.ascontiguousarray(columns).view(columns.real.dtype)


def delayed(series: np.ndarray, lag: int) -> np.ndarray:
    """Row t holds row t - lag, or zeros past the ends."""
    found, kept = np.zeros_like(series), max(0, len(series) - abs(lag))
    found[max(0, lag) :][:kept] = series[max(0, -lag) :][:kept]
    return found


def windows(series: np.ndarray, before: int, after: int) -> np.ndarray:
    """A view (n, d, before + 1 + after) of each row among its neighbours, zero past the ends."""
    return sliding_window_view(np.pad(series, ((before, after), (0, 0))), before + 1 + after, 0)


def _block_spectra(series: np.ndarray, lead: int, step: int, length: int, size: int) -> np.ndarray:
    """(frequencies, blocks, d), of blocks that start `lead` rows before each multiple of `step`."""
    count = -(-len(series) // step)
    padded = np.pad(series.T, ((0, 0), (lead, count * step + length)))
    return fft.rfft(sliding_window_view(padded, length, 1)[:, ::step][:, :count], size).T


def filtered(series: np.ndarray, taps: np.ndarray, first_lag: int) -> np.ndarray:
    """Row t is Σ taps[k] @ series[t - first_lag - k], for taps (k, outputs, inputs).

    >>> filtered(np.array([[1.0], [0], [0]]), np.array([[[2.0]], [[3]]]), 1)[:, 0].tolist()
    [0.0, 2.0, 3.0]
    """
    series = series.astype(taps.dtype, copy=False)
    if len(taps) <= MAX_DIRECT_TAPS or not taps.size:
        found = np.zeros((len(series), taps.shape[1]), taps.dtype)
        for lag, tap in enumerate(taps, first_lag):
            found += delayed(series @ tap.T, lag)
        return found
    size = fft.next_fast_len(max(1024, min(4 * len(taps), len(series) + len(taps))), real=True)
    step = size - len(taps) + 1
    ahead = np.pad(series, ((max(0, first_lag), max(0, -first_lag)), (0, 0)))
    spectra = np.ascontiguousarray(_block_spectra(ahead, len(taps) - 1, step, size, size))
    blocks = fft.irfft((spectra @ fft.rfft(taps, size, axis=0).mT).T, size)[..., -step:]
    return blocks.reshape(len(blocks), -1).T[max(0, -first_lag) :][: len(series)].copy()


def correlations(a: np.ndarray, b: np.ndarray, lags: int) -> np.ndarray:
    """(2 lags + 1, columns of b, columns of a): Σ b[t + lag] a[t], for lag from -lags to lags."""
    size = fft.next_fast_len(max(1024, min(6 * lags, len(a) + 2 * lags)), real=True)
    step = size - 2 * lags
    one = np.ascontiguousarray(_block_spectra(a, 0, step, step, size).conj())
    other = np.ascontiguousarray(_block_spectra(b, lags, step, size, size).mT)
    return fft.irfft(other @ one, size, axis=0)[: 2 * lags + 1]


def past_sums(series: np.ndarray, span: float, starts: np.ndarray | None = None) -> np.ndarray:
    """Σ λᵏ series[t - 1 - k] with λ = 1 - 1 / span, back to row `starts[t]`."""
    decay = 1 - 1 / span
    taps = np.array([[0, 1], [1, -decay]], series.real.dtype)
    sums = scipy.signal.lfilter(*taps, series.T).T  # which keeps time adjacent in memory
    if starts is not None:
        ages = (np.arange(len(series)) - starts).astype(taps.dtype)
        weights = np.exp((ages * math.log(decay + 1e-30)).clip(min=-30))
        sums -= (weights * sums.T.take(starts, -1)).T
    return sums


def colour(series: np.ndarray) -> float:
    """Σ ρ² over the lags of each column's autocorrelation, on average. White noise has 1."""
    few = series[:16_000, :8]
    found = correlations(few, few, min(32, len(few) // 50)).diagonal(0, 1, 2)
    return max(1.0, float(np.square(found / (found.max(0) + 1e-30)).sum(0).mean()))


def wiener_gains(energy: np.ndarray, parts: int, shared: float = 1.0) -> np.ndarray:
    """The share of each tap's energy (lags, ...) that is signal, or 0 where noise explains it.

    Noise alone gives a chi-square law of mean 1 with `parts` degrees of freedom, and about
    `shared` neighbouring taps share their noise. Single taps are tested first, and then ever longer
    groups, by Laurent and Massart's bound on that law's tail.
    """
    gains = np.zeros_like(energy)
    for width in (width for width in TAP_GROUPS if width <= len(energy)):
        ratio = SURPRISE / (max(1, width / shared) * parts)
        threshold = 1 + 2 * math.sqrt(ratio) + 2 * ratio
        # A tap that is already accepted must not get its neighbours accepted too.
        rest = np.where(gains > 0, np.minimum(energy, threshold), energy)
        level = scipy.ndimage.uniform_filter1d(rest, width, 0, mode="constant", cval=1.0)
        is_new = (gains == 0) & (level > threshold)
        gains[is_new] = 1 - 1 / level[is_new]
    return gains


def strongest_period(series: np.ndarray, longest: int) -> int | None:
    """The period with which the mean of series (n, d) repeats, if chance can't explain it."""
    rows, longest = len(series), min(longest, len(series) // 8)
    series = series[:, series.std(0) > 1e-6 * np.abs(series).max(0)]
    if longest < 2 or not series.size:
        return None
    unit = (series - series.mean(0)) / series.std(0)
    size = fft.next_fast_len(2 * rows, real=True)
    products = fft.irfft(np.square(np.abs(fft.rfft(unit.T, size))).mean(0), size)[:rows]
    periods = np.arange(2, longest + 1)
    # For independent rows, the folded means' energy is chi-square with period - 1 degrees.
    energy = periods * np.array([1 + 2 * products[p::p].sum() / rows for p in periods])
    excess = (energy - periods) / (2 * np.sqrt(SURPRISE * periods) + 2 * SURPRISE)
    return int(periods[excess.argmax()]) if excess.max() > 1.5 else None


def _divergence_from_uniform(cells: np.ndarray, count: int) -> float:
    shares = np.bincount(cells, minlength=count) / len(cells)
    chance = (count - 1 + 2 * math.sqrt(2 * count)) / (2 * len(cells))
    return max(0.0, math.log(count) - special.entr(shares).sum() - chance)


def negentropy(columns: np.ndarray) -> float:
    """Nats by which the entropy of columns (n, d) is below a Gaussian's of the same covariance.

    It comes from histograms of single columns and of pairs in polar form, so it errs low.
    """
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(columns.T)))
    scales = np.where(variances > 1e-9 * variances.max(), variances, np.inf) ** -0.5
    white = (columns - columns.mean(0)) @ (axes * scales)
    white = white @ axes.T if scales.all() else white[:, scales > 0]
    bins = int(np.clip(len(white) // 100, 8, 256))

    def cell(levels: np.ndarray, count: int) -> np.ndarray:
        return np.minimum((levels * count).astype(int), count - 1)

    single = sum(_divergence_from_uniform(cell(special.ndtr(c), bins), bins) for c in white.T)
    pairs, rings, sectors = as_complex(white[:, : white.shape[1] // 2 * 2]).T, bins // 8 + 4, 16
    radii = cell(-np.expm1(-np.square(np.abs(pairs)) / 2), rings)
    cells = radii * sectors + cell(np.angle(pairs) / (2 * np.pi) + 0.5, sectors)
    return float(max(single, sum(_divergence_from_uniform(c, rings * sectors) for c in cells)))


def mean_in_time(series: np.ndarray) -> tuple[float, float]:
    """The mean and its standard error, from batches, since neighbours aren't independent.

    A few long batches may agree by chance, so shorter ones are tried too, and the larger counts.
    """

    def stderr(count: int) -> float:
        batches = series[: len(series) // count * count].reshape(count, -1).mean(1, dtype=float)
        return float(batches.std(ddof=1) / count**0.5)

    counts = (min(count, len(series)) for count in (BATCHES, 10 * BATCHES))
    return float(series.mean(dtype=float)), max(map(stderr, counts))
