"""Which rows count, and which of them each model may learn from."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from semcomm.compute.batched import take_rows
from semcomm.errors import require
from semcomm.randomness import Rng
from semcomm.samples import Side
from semcomm.samples.arrays import MIN_ROWS

FOLDS = 5
MIN_VALUES = 50  # with fewer distinct ones, rows coincide by chance
ATOM = 20  # a row this many times as frequent as the typical copy is a mass point


class Folds(NamedTuple):
    """Row numbers. One model is fitted for each fold."""

    held_out: Tensor  # (FOLDS, rows / FOLDS)
    training: Tensor  # (FOLDS, the rest), starting with the rows that the next fold holds out
    groups: Tensor  # (rows,): codes from 0. Without groups, each row has its own

    @property
    def seen(self) -> Tensor:
        """Every row once, like `held_out`, but with a model that learned from it."""
        return self.training[:, : self.held_out.shape[1]]

    @property
    def group_count(self) -> int:
        """As many equal groups would give the same variance."""
        sizes = self.groups[self.held_out].flatten().bincount().double()
        return max(FOLDS, round(float(sizes.sum() ** 2 / sizes.square().sum())))

    def is_same_group(self, rows: Tensor, others: Tensor) -> Tensor:
        """(FOLDS, rows, others)."""
        return self.groups[rows][..., None] == self.groups[others][:, None]

    def stderr(self, values: Tensor, rows: Tensor) -> float:
        """Of the mean of the rows' values, where only different groups are independent."""
        errors = (values - values.mean()).flatten().double().cpu()
        sums = self.groups[rows].flatten().cpu().bincount(errors)
        count = self.group_count
        return float(sums.norm()) / len(errors) * (count / (count - 1)) ** 0.5

    def by_row(self, values: Tensor) -> Tensor:
        """(FOLDS, rows, k) -> (rows, k), each row from the fold that holds it out."""
        found = values[0].clone()
        found[self.held_out] = take_rows(values, self.held_out)
        return found


def random_folds(
    rows: int, seed: int, device: torch.device, groups: np.ndarray | None = None
) -> Folds:
    """A group stays in one fold. Folds are equally long, so a few rows may be left out."""
    rng = Rng(seed, "cpu", "folds")
    order = rng.permutation(rows)[0]
    if groups is None:
        codes, held_out = torch.arange(rows), order[: rows - rows % FOLDS].view(FOLDS, -1)
    else:
        codes = torch.from_numpy(pd.factorize(groups)[0])
        sizes, lengths = codes.bincount().numpy(), [0] * FOLDS
        shuffled, fold_of = rng.permutation(len(sizes))[0].numpy(), np.empty(len(sizes), int)
        for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
            fold_of[group] = fold = lengths.index(min(lengths))
            lengths[fold] += sizes[group]
        require(
            min(lengths) * FOLDS >= MIN_ROWS // 2,
            f"the largest group has {sizes.max():,} of {rows:,} rows, and the others too few to "
            f"fill {FOLDS} folds",
        )
        folds = torch.from_numpy(fold_of)[codes[order]]
        held_out = torch.stack([order[folds == fold][: min(lengths)] for fold in range(FOLDS)])
    held_out = held_out.to(device)
    training = torch.cat([held_out.roll(-k, 0) for k in range(1, FOLDS)], 1)
    return Folds(held_out, training, codes.to(device))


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
