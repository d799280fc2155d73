"""Which rows count, and which of them each model may learn from."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from semcomm.randomness import Rng
from semcomm.samples import Side

FOLDS = 5
MIN_VALUES = 50  # with fewer distinct ones, rows coincide by chance
ATOM = 20  # a row this many times as frequent as the typical copy is a mass point


class Folds(NamedTuple):
    """Row numbers. One model is fitted for each fold."""

    held_out: Tensor  # (FOLDS, rows / FOLDS)
    training: Tensor  # (FOLDS, the rest), starting with the rows that the next fold holds out

    @property
    def seen(self) -> Tensor:
        """Every row once, like `held_out`, but with a model that learned from it."""
        return self.training[:, : self.held_out.shape[1]]


def random_folds(rows: int, seed: int, device: torch.device, block: int = 1) -> Folds:
    """Runs of `block` neighbouring rows stay in one fold. Within a fold, rows are shuffled."""
    rng = Rng(seed, "cpu", "folds")
    order = rng.permutation(-(-rows // block))[0, :, None] * block + torch.arange(block)
    held_out = order[order < rows][: rows - rows % FOLDS].view(FOLDS, -1)
    if block > 1:
        held_out = held_out[:, rng.permutation(held_out.shape[1])[0]]
    held_out = held_out.to(device)
    return Folds(held_out, torch.cat([held_out.roll(-k, 0) for k in range(1, FOLDS)], 1))


def states(columns: np.ndarray) -> np.ndarray:
    """Equal rows of (rows, d) get the same number, in order of first appearance.

    >>> states(np.array([[5, 1], [2, 1], [5, 1], [5, 0]])).tolist()
    [0, 1, 0, 2]
    """
    codes = np.zeros(len(columns), np.int64)
    for column in columns.T:
        if codes.max() == len(codes) - 1:
            break
        own, values = pd.factorize(column)
        codes = pd.factorize(codes * len(values) + own)[0]
    return codes


def _fills_a_grid(points: np.ndarray) -> bool:
    """Whether distinct points (n, d) are most of an even grid, as a constellation's are."""
    steps = [np.diff(np.unique(column)) for column in points.T]
    return math.prod(1 + float(gaps.sum() / gaps.min()) for gaps in steps) <= 2 * len(points)


def original_rows(sides: list[Side]) -> np.ndarray:
    """The rows that aren't copies of an earlier one. A copy adds no evidence.

    Discrete data repeats by chance, and those rows all count. Rows were copied if most repeated
    ones hold numbers that occur in no other row, or if all counts have a common factor.
    """
    own = [states(side.values) for side in sides]
    row = states(np.stack(own, 1))
    counts = np.bincount(row)
    if len(counts) < MIN_VALUES or counts.max() == 1:
        return np.arange(len(row))
    first = np.unique(row, return_index=True)[1]
    repeated, is_private = counts > 1, np.zeros(len(counts), bool)
    for side, codes in zip(sides, own, strict=True):
        points = side.values[np.unique(codes, return_index=True)[1]]
        if not side.is_label.any() and 2 * len(points) > repeated.sum() and _fills_a_grid(points):
            is_private[:] = False  # symbols over a channel with almost no errors
            break
        numbers = points[:, ~side.is_label]
        # Small whole numbers may be labels, which a noiseless table pairs one to one.
        if (numbers % 1).any() or np.ptp(numbers, axis=0).max(initial=0) > 2 * len(counts):
            is_private |= np.bincount(codes)[codes[first]] == counts
    if is_private[repeated].mean() > 0.5:
        copies = np.median(counts)
        kept = np.where(counts > ATOM * copies, counts / copies, 1)
    elif counts.min() < counts.max():  # equal counts are a balanced design
        kept = counts // np.gcd.reduce(counts)
    else:
        kept = counts
    return np.flatnonzero(pd.Series(row).groupby(row).cumcount().to_numpy() < kept[row])
