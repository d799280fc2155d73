"""Columns on a scale that doesn't depend on their units. No such map changes the information."""

from typing import NamedTuple

import numpy as np
from scipy import special

LIGHT_TAILS = 6.0  # deviations
MARGIN = 0.02  # nats
MAX_COMPARED = 100_000  # rows


class Pairs(NamedTuple):
    x: np.ndarray  # (rows, dx)
    y: np.ndarray  # (rows, dy)


def normal_scores(columns: np.ndarray) -> np.ndarray:
    """Each value's rank as a normal quantile, in float32. Ties share their mean rank."""
    scores = np.empty(columns.shape, np.float32)
    for number, column in enumerate(columns.T):
        _, place, counts = np.unique(column, return_inverse=True, return_counts=True)
        scores[:, number] = special.ndtri((counts.cumsum() - counts / 2) / len(column))[place]
    return scores


def _standardised(columns: np.ndarray) -> np.ndarray:
    scores = np.empty(columns.shape, np.float32)
    for number, column in enumerate(columns.T):
        unit = column.astype(float) / np.abs(column).max()  # squares mustn't overflow or vanish
        scores[:, number] = (unit - unit.mean()) / unit.std()
    return scores


def _linear_information(pairs: Pairs) -> float:
    """Of a Gaussian with the same correlations."""
    stride, d = 1 + len(pairs.x) // MAX_COMPARED, pairs.x.shape[1]
    both = np.hstack([side[::stride] for side in pairs]).astype(float)
    covariance = np.cov(both.T) + 1e-9 * np.eye(both.shape[1])
    whole, x, y = (
        np.linalg.slogdet(part)[1] for part in (covariance, covariance[:d, :d], covariance[d:, d:])
    )
    return float(x + y - whole) / 2


def scaled(pairs: Pairs) -> Pairs:
    """Normal scores, which tame heavy tails; but standard scores where those are more linear."""
    ranked, plain = Pairs(*map(normal_scores, pairs)), Pairs(*map(_standardised, pairs))
    is_light = all(max(side.max(), -side.min()) < LIGHT_TAILS for side in plain)
    is_linear = is_light and _linear_information(plain) > _linear_information(ranked) + MARGIN
    return plain if is_linear else ranked
