"""How many nats a model of the channel leaves in its residuals."""

import numpy as np
from scipy import fft, special

MAX_MISFIT = 0.01  # nats, for a model to count as evidence that no better input exists
MAX_LAG = 2048
STANDARD_ERRORS = 6  # that chance stays under, over all the lags and series
BINS = 32


def dependence(residuals: np.ndarray, others: np.ndarray) -> float:
    """Σ ρ² / 2 beyond chance, over the correlations ρ of the residuals (n, k) with `others` (n, ·)
    at any lag, and with each other at any lag but 0.

    The series must have a deviation near 1 or less. One with far less counts for little.
    """
    rows, count = residuals.shape
    series = np.c_[residuals, others]
    series = (series - series.mean(0)) / series.std(0).clip(min=0.1)
    lags = min(MAX_LAG, rows // 8)
    size = fft.next_fast_len(rows + lags, real=True)
    spectra, total = fft.rfft(series.T.astype(np.float32), size), 0.0
    for index in range(count):
        products = fft.irfft(spectra[index:] * spectra[index].conj(), size)
        squares = np.square(products[:, np.arange(-lags, lags + 1)]) / rows  # chance gives χ²(1)
        squares[: count - index, lags] = 0
        # One lag may stand out, or a long response may raise many of them a little.
        single = (squares * (squares > STANDARD_ERRORS**2)).sum(1)
        spread = squares.sum(1) - squares.shape[1] - 2 * STANDARD_ERRORS * squares.shape[1] ** 0.5
        total += float(np.maximum(single, spread).sum())
    return total / (2 * rows)


def non_gaussianity(residuals: np.ndarray) -> float:
    """D(residual ‖ Gaussian) beyond chance, summed over columns (n, k) of unit variance.

    It is the larger of a histogram's and of the series in skewness and kurtosis, which sees tails.
    """
    rows = len(residuals)
    bins = (special.ndtr(residuals) * BINS).astype(int).clip(max=BINS - 1)
    shares = np.stack([np.bincount(column, minlength=BINS) for column in bins.T]) / rows
    histogram = np.log(BINS) - special.entr(shares).sum(1) - BINS / rows
    squares = np.square(residuals)
    skewness, kurtosis = (squares * residuals).mean(0), np.square(squares).mean(0) - 3
    moments = skewness**2 / 12 + kurtosis**2 / 48 - 4 / rows
    return float(np.maximum(histogram, moments).clip(min=0).sum())
