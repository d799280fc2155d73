"""From a capture as it was recorded to one row for each symbol, on a common scale."""

import math

import numpy as np

from semcomm.captures.memory import find_delay
from semcomm.receivers.sources import MAX_SYMBOLS, codes_of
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


def scaled(columns: np.ndarray) -> np.ndarray:
    """Standardised. Each pair of columns shares its scale, so that a rotation stays one."""
    sample = columns[:: 1 + len(columns) // 100_000].astype(float)
    centre, power = sample.mean(0), sample.var(0)
    if len(power) % 2 == 0:
        shared = power.reshape(-1, 2).mean(1).repeat(2)
        power = np.where(power.reshape(-1, 2).min(1).repeat(2) > shared / 10, shared, power)
    return (columns - centre) / np.sqrt(np.where(power > 0, power, 1))


def without_outliers(y: np.ndarray) -> np.ndarray:
    """Values far beyond the bulk are compressed. That loses nothing, and spares the filters."""
    low, centre, high = np.quantile(y[:: 1 + len(y) // 100_000], [0.05, 0.5, 0.95], axis=0)
    reach = np.where(high > low, 1.5 * (high - low), np.inf)
    size = np.abs(y - centre) / reach
    if size.max() <= 1:
        return y
    return centre + (y - centre) * np.where(
        size > 1, (1 + np.log(size.clip(min=1))) / size.clip(min=1), 1
    )


def symbols_of(x: np.ndarray) -> np.ndarray | None:
    """None for a continuous input, or for a waveform that a converter has rounded."""
    symbols = codes_of(x, min(MAX_SYMBOLS, len(x) // 25))
    centred = x[:100_000] - x[:100_000].mean(0)
    is_smooth = (centred[1:] * centred[:-1]).sum() > 0.5 * np.square(centred).sum()
    return None if symbols is None or (symbols.max() >= 32 and is_smooth) else symbols


def polarisations(x: np.ndarray) -> list[np.ndarray]:
    """Two polarisations with independent symbols are decoded one by one."""
    halves = [symbols_of(half) for half in np.hsplit(x, 2)] if x.shape[1] == 4 else [None]
    if any(half is None for half in halves):
        return [x]
    one, other = (np.asarray(half, np.int64) for half in halves)
    size = other.max() + 1
    joint = np.bincount(one * size + other, minlength=(one.max() + 1) * size).reshape(-1, size)
    expected = np.outer(joint.sum(1), joint.sum(0)) / len(x)
    excess = (np.square(joint - expected) / expected).sum() - joint.size
    return np.hsplit(x, 2) if excess < 6 * math.sqrt(2 * joint.size) + 1e-3 * len(x) else [x]


def period_of(x: np.ndarray) -> float:
    """After how many rows x repeats itself, if it does."""
    shifts = 1 + np.flatnonzero(x[1 : min(len(x) - 64, len(x) * 9 // 10), 0] == x[0, 0])
    for row in range(1, min(64, len(x))):
        shifts = shifts[x[shifts + row, 0] == x[row, 0]]
    return next((int(k) for k in shifts[:8] if np.array_equal(x[k:], x[:-k])), math.inf)


def levels_in(columns: np.ndarray) -> int:
    """The most distinct values that one column takes, in a sample of its rows."""
    sample = columns[:: 1 + len(columns) // 4096 | 1, :16]
    return int((np.diff(np.sort(sample, 0), axis=0) != 0).sum(0).max()) + 1


def held_symbols(x: np.ndarray) -> tuple[int, int]:
    """How many rows each symbol lasts, where x holds it for several; and the first such row."""
    changes = 1 + np.flatnonzero(np.diff(x[:20_000], axis=0).any(1))
    hold = int(np.gcd.reduce(np.diff(changes))) if len(changes) > 100 else 1
    return hold, int(changes[0] % hold) if hold > 1 else 0


def by_symbol(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """One row for each symbol, with all of its received samples, and their number."""
    samples = max(1, round(len(y) / len(x)))
    hold, first = held_symbols(x) if codes_of(x, MAX_SYMBOLS) is not None else (1, 0)
    if hold * samples * y.shape[1] <= MAX_OUTPUTS:
        x, y, samples = x[first::hold], y[first * samples :], samples * hold
    return x, y[: len(y) // samples * samples].reshape(-1, samples * y.shape[1]), samples


def aligned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The rows that pair up once y's delay is removed, and that delay."""
    delay = find_delay(x, y)
    x, y = x[max(0, -delay) :], y[max(0, delay) :]
    return x[: len(y)], y[: len(x)], delay


def points_of(x: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    points = np.zeros((symbols.max() + 1, x.shape[1]))
    points[symbols] = x
    return points
