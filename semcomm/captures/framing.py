"""What the rows of one side say about it: its levels, its period and its symbols' length."""

import numpy as np

from semcomm.samples import Side

MAX_OUTPUTS = 64  # real columns for each symbol
LABEL_COLUMNS = 4


def as_numbers(side: Side) -> np.ndarray:
    """A label becomes a point, so that a filter can tell it from the others."""
    if not side.is_label.any():
        return side.values
    columns = [side.values[:, ~side.is_label]]
    for codes in side.values[:, side.is_label].T.astype(int):
        size = codes.max() + 1
        points = np.random.default_rng(0).normal(size=(size, min(size - 1, LABEL_COLUMNS)))
        columns.append(points[codes])
    return np.hstack(columns)


def period_of(x: np.ndarray) -> int:
    """After how many rows x repeats itself; all of them, if it doesn't."""
    shifts = 1 + np.flatnonzero(x[1 : max(1, min(len(x) - 64, len(x) * 9 // 10)), 0] == x[0, 0])
    for row in range(1, min(64, len(x))):
        shifts = shifts[x[shifts + row, 0] == x[row, 0]]
    return next((int(k) for k in shifts[:8] if np.array_equal(x[k:], x[:-k])), len(x))


def levels_in(columns: np.ndarray) -> int:
    """The most distinct values that one column takes, in a sample of its rows."""
    sample = columns[:: 1 + len(columns) // 4096 | 1, :16]
    return int((np.diff(np.sort(sample, 0), axis=0) != 0).sum(0).max()) + 1


def held_symbols(x: np.ndarray) -> tuple[int, int]:
    """How many rows each symbol lasts, where x holds it for several; and the first such row."""
    changes = 1 + np.flatnonzero(np.diff(x[:20_000], axis=0).any(1))
    hold = int(np.gcd.reduce(np.diff(changes))) if len(changes) > 100 else 1
    return hold, int(changes[0] % hold) if hold > 1 else 0
