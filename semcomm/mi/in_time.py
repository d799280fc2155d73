"""What rows that depend on their neighbours change in an estimate."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semcomm.captures.framing import as_numbers
from semcomm.captures.memory import Memory, correlation_time, find_memory, noise_time
from semcomm.estimate import Estimate
from semcomm.mi.folds import FOLDS
from semcomm.samples import Side

BLOCK_TIMES, MIN_BLOCK = 20, 100  # a block's length, in correlation times and in rows
MIN_INDEPENDENT = 100  # rows; with fewer, chance alone can explain any value
MAX_TESTED_COLUMNS = 16  # of each side


class Dependence(NamedTuple):
    memory: Memory = Memory()
    block: int = 1  # rows that stay in one fold together
    slowest: float = 1.0  # rows for each independent one, in the slowest series
    shared: float = 1.0  # the same for the faster of x and y, which limits chance relations
    pairs: int = 1  # of a column of x and one of y

    def blocks(self, rows: int) -> np.ndarray | None:
        """Each row's block in time, as a group."""
        return np.arange(rows) // self.block if self.memory else None

    def widened(self, found: Estimate, rows: int, counts_blocks: bool) -> Estimate:
        """Sampling error grows by √slowest, and chance has only rows / shared rows to average.

        A standard error that `counts_blocks` already allows for what fades within one.
        """
        if not self.memory:
            return found
        chance = 2 * self.pairs * (self.shared - 1) / rows
        below = math.inf if rows < MIN_INDEPENDENT * self.shared else found.below + chance
        factor = max(1.0, 2 * self.slowest / self.block) if counts_blocks else self.slowest
        return replace(
            found, stderr=found.stderr * factor**0.5, below=below, above=found.above + chance
        )


def _tested(side: Side) -> np.ndarray:
    """Columns from all over a wide side, since an image's first pixels may never change."""
    places = slice(None, None, math.ceil(len(side.is_label) / MAX_TESTED_COLUMNS))
    return as_numbers(Side(side.values[:, places], side.is_label[places]))


def dependence_of(x: Side, y: Side, z: Side | None = None) -> Dependence:
    """Of x and y, where z counts with x."""
    sent, received = np.hstack([_tested(side) for side in (x, z) if side]), _tested(y)
    if not (memory := find_memory(sent, received)):
        return Dependence()
    times = correlation_time(sent), correlation_time(received)
    slowest = max(*times, noise_time(sent, received))
    block = min(max(MIN_BLOCK, int(BLOCK_TIMES * min(times))), len(sent) // FOLDS)
    pairs = math.prod(min(len(side.is_label), MAX_TESTED_COLUMNS) for side in (x, y))
    return Dependence(memory, block, slowest, min(times), pairs)
