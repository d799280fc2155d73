"""A capture cut into blocks of time, and what every receiver does with them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MAX_LENGTH, MAX_MARGIN = 2048, 192
MIN_BLOCKS = 20
ROWS_AT_ONCE = 2**14


@dataclass(frozen=True)
class Blocks:
    """Arrays (blocks, time, ·). Only the middle of a block counts; its margins give context."""

    x: np.ndarray  # the standardised input
    y: np.ndarray  # the standardised output
    symbols: np.ndarray | None  # (blocks, time): x's place in its alphabet, if it has one
    outcomes: np.ndarray | None  # the same for y
    margin: int
    period: float = math.inf  # of x, where it is a test pattern that repeats

    @classmethod
    def cut(
        cls,
        shape: tuple[int, int],
        x: np.ndarray,
        y: np.ndarray,
        symbols: np.ndarray | None = None,
        outcomes: np.ndarray | None = None,
    ) -> Self:
        """From series (rows, ·), for a `block_shape`. The outer margins serve only as context."""
        length, margin = shape
        starts = length * np.arange((len(x) - 2 * margin) // length)
        return cls(x, y, symbols, outcomes, margin)[
            starts[:, None] + np.arange(length + 2 * margin)
        ]

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: slice | np.ndarray) -> Self:
        symbols, outcomes = (s if s is None else s[index] for s in (self.symbols, self.outcomes))
        return type(self)(self.x[index], self.y[index], symbols, outcomes, self.margin, self.period)

    @property
    def rows(self) -> int:
        return len(self) * (self.x.shape[1] - 2 * self.margin)

    @property
    def distinct_rows(self) -> float:
        """A model with as many weights could learn x by heart."""
        return min(self.rows, self.period)

    def middle(self, series: np.ndarray) -> np.ndarray:
        """(blocks, time, ...) -> (rows, ...), without the margins."""
        return series[:, self.margin : -self.margin].reshape(-1, *series.shape[2:])

    def at_most(self, rows: int) -> Self:
        """Blocks from all over the capture, with about this many rows."""
        count = min(len(self), max(1, len(self) * rows // self.rows))
        return self[np.linspace(0, len(self) - 1, count).astype(int)]

    def groups(self) -> Iterator[slice]:
        """A few blocks at a time, so that wide arrays for them stay small."""
        step = max(1, ROWS_AT_ONCE // self.x.shape[1])
        return (slice(start, start + step) for start in range(0, len(self), step))


def block_shape(rows: int) -> tuple[int, int]:
    """The length and the margin for a capture."""
    margin = int(np.clip(rows // 80, 4, MAX_MARGIN))
    count = max(MIN_BLOCKS, -(-(rows - 2 * margin) // MAX_LENGTH))
    return (rows - 2 * margin) // count, margin


def windows(series: np.ndarray, reach: int) -> np.ndarray:
    """A view (blocks, time, d, 2 reach + 1) of each row with its neighbours, zero past the ends."""
    padded = np.pad(series, ((0, 0), (reach, reach), (0, 0)))
    return sliding_window_view(padded, 2 * reach + 1, axis=1)


def shifted(series: np.ndarray, lag: int) -> np.ndarray:
    """Row t holds row t - lag. Rows that wrap around lie in a margin."""
    return np.roll(series, lag, 1)


class Receiver(ABC):
    """Fitted to some blocks when it is made, and scored on others."""

    @abstractmethod
    def log_posterior(self, blocks: Blocks) -> np.ndarray:
        """Terms (blocks, time) whose sum is ln q(x | y). Their mean is at most -H(X | Y)."""


def mean_in_time(series: np.ndarray) -> tuple[float, float]:
    """The mean and its standard error, from long batches, since neighbours aren't independent."""
    batches = np.array([part.mean() for part in np.array_split(series, MIN_BLOCKS)])
    return float(series.mean()), float(batches.std(ddof=1) / MIN_BLOCKS**0.5)
