"""Both sides as plain numbers, for the methods that know no labels."""

import numpy as np

from semcomm.mi.columns import PreparedSide, normal_scores

LIGHT_TAILS = 6.0  # deviations
MARGIN = 0.02  # nats
MAX_COMPARED = 100_000  # rows


def linear_information(sides: list[np.ndarray]) -> float:
    """Of a Gaussian with the same correlations."""
    stride, d = 1 + len(sides[0]) // MAX_COMPARED, sides[0].shape[1]
    both = np.hstack([side[::stride] for side in sides]).astype(float)
    covariance = np.corrcoef(both.T) + 1e-9 * np.eye(both.shape[1])
    whole, x, y = (
        np.linalg.slogdet(part)[1] for part in (covariance, covariance[:d, :d], covariance[d:, d:])
    )
    return float(x + y - whole) / 2


def scaled(sides: list[PreparedSide]) -> list[np.ndarray]:
    """Normal scores, which tame heavy tails; but standard scores where those are more linear."""
    ranked = [normal_scores(side.standard) for side in sides]
    if not all(side.size for side in ranked):
        return ranked
    plain = [
        ((side.standard - side.standard.mean(0)) / side.standard.std(0)).astype(np.float32)
        for side in sides
    ]
    is_light = all(max(side.max(), -side.min()) < LIGHT_TAILS for side in plain)
    is_linear = is_light and linear_information(plain) > linear_information(ranked) + MARGIN
    return plain if is_linear else ranked
