"""A stream cut into blocks of time, on which a channel's true forward recursion runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

MAX_LENGTH, MAX_MARGIN = 2048, 192
MIN_BLOCKS = 20
ROWS_AT_ONCE = 2**14


@dataclass(frozen=True)
class Blocks:
    """Arrays (blocks, time, ·). Only the middle of a block counts; its margins give context."""

    x: np.ndarray
    y: np.ndarray
    symbols: np.ndarray | None  # (blocks, time): x's place in its alphabet, if it has one
    margin: int

    @classmethod
    def cut(
        cls, shape: tuple[int, int], x: np.ndarray, y: np.ndarray, symbols: np.ndarray | None
    ) -> Self:
        """From series (rows, ·), for a `block_shape`. The outer margins serve only as context."""
        length, margin = shape
        starts = length * np.arange((len(x) - 2 * margin) // length)
        return cls(x, y, symbols, margin)[starts[:, None] + np.arange(length + 2 * margin)]

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: slice | np.ndarray) -> Self:
        symbols = None if self.symbols is None else self.symbols[index]
        return type(self)(self.x[index], self.y[index], symbols, self.margin)

    def middle(self, series: np.ndarray) -> np.ndarray:
        """(blocks, time, ...) -> (rows, ...), without the margins."""
        return series[:, self.margin : -self.margin].reshape(-1, *series.shape[2:])

    def groups(self) -> Iterator[slice]:
        """A few blocks at a time, so that wide arrays for them stay small."""
        step = max(1, ROWS_AT_ONCE // self.x.shape[1])
        return (slice(start, start + step) for start in range(0, len(self), step))


def block_shape(rows: int) -> tuple[int, int]:
    """The length and the margin for a stream."""
    margin = int(np.clip(rows // 80, 4, MAX_MARGIN))
    count = max(MIN_BLOCKS, -(-(rows - 2 * margin) // MAX_LENGTH))
    return (rows - 2 * margin) // count, margin
