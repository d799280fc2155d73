"""Tests that send the same inputs twice. They need no model, so they see memory of any kind."""

import numpy as np

STANDARD_ERRORS = 6  # that chance stays under


def with_repeats(x: np.ndarray) -> np.ndarray:
    """From independent calls (3 k, n, dx), k triples. The second call of each repeats the first.

    The third repeats only a half of the rows, which `_is_kept` picks.
    """
    first, _, other = np.split(x, 3)
    return np.concatenate([first, first, np.where(_is_kept(first)[..., None], first, other)])


def _is_kept(calls: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).random(calls.shape[:2]) < 0.5


def depends_on_other_rows(y: np.ndarray) -> bool:
    """For bounded outputs (3 k, n, dy) of `with_repeats`: whether a row that keeps its own input
    changes more when the others don't keep theirs.
    """
    first, same, other = np.split(y, 3)
    excess = (np.abs(first - other) - np.abs(first - same)).sum(2)[_is_kept(first)]
    return bool(excess.sum() > STANDARD_ERRORS * np.linalg.norm(excess) + 1e-6 * len(excess))


def repeatable_rates(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(d,): ½ ln(1 + SNR) of each column, for two runs (rows, d) of the same inputs.

    What they share is signal. A share that chance could give counts as none.
    """
    one, other = one - one.mean(0), other - other.mean(0)
    shared = (one * other).mean(0) / (one.std(0) * other.std(0) + 1e-300)
    is_clear = shared > STANDARD_ERRORS / len(one) ** 0.5
    return -np.log1p(-(shared * is_clear).clip(max=1 - 1e-9)) / 2
