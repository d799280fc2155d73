"""How many nats a model of the channel leaves in its residuals."""

import numpy as np

from semcomm.receivers.series import correlations

MAX_MISFIT = 0.01  # nats, for a model to count as evidence that no better input exists
MAX_LAG = 2048
STANDARD_ERRORS = 6  # that chance stays under, over all the lags and series


def dependence(residuals: np.ndarray, others: np.ndarray) -> float:
    """Σ ρ² / 2 beyond chance, over the correlations ρ of the residuals (n, k) with `others` (n, ·)
    at any lag, and with each other at any lag but 0.

    The series must have a deviation near 1 or less. One with far less counts for little.
    """
    rows, count = residuals.shape
    series = np.c_[residuals, others]
    series = (series - series.mean(0)) / series.std(0).clip(min=0.1)
    lags = min(MAX_LAG, rows // 8)
    series = series.astype(np.float32)
    squares = np.square(correlations(series[:, :count], series, lags)) / rows
    squares[lags, :count] = 0
    # Chance gives χ²(1). One lag may stand out, or a long response may raise many of them a little.
    single = (squares * (squares > STANDARD_ERRORS**2)).sum(0)
    spread = squares.sum(0) - len(squares) - 2 * STANDARD_ERRORS * len(squares) ** 0.5
    total = float(np.tril(np.maximum(single, spread)).sum())  # each pair once
    return total / (2 * rows)
