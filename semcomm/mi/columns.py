"""One side's columns as numbers and labels, on scales that don't depend on units or names."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import special

from semcomm.fitting.scaling import dequantised
from semcomm.mi.folds import states
from semcomm.randomness import Rng
from semcomm.samples import Side

ROWS_PER_LEVEL = 4  # whole numbers that repeat less often are no labels
HUGE = 1e6
SHUFFLES = 2000
MAX_COMPANIONS = 32


class PreparedSide(NamedTuple):
    """A column with two values is both a label and a number, and is kept as a number."""

    standard: np.ndarray  # (rows, d): the numbers, with median 0 and a typical size of 1
    normal: np.ndarray  # (rows, d): their `smooth_scores`
    labels: np.ndarray  # (rows, c): codes in order of first appearance
    states: np.ndarray  # (rows,): the same code for equal rows

    @property
    def width(self) -> int:
        return self.normal.shape[1] + self.labels.shape[1]

    @property
    def is_discrete(self) -> bool:
        repeats = (self.states.max() + 1) * ROWS_PER_LEVEL <= len(self.states)
        return bool(repeats or not self.normal.size)

    @property
    def is_continuous(self) -> bool:
        """Whether no column has many ties."""
        if self.labels.size or not self.width:
            return False
        return bool((np.diff(np.sort(self.standard[:1000], 0), axis=0) == 0).mean(0).max() < 0.2)


def normal_scores(columns: np.ndarray, random: np.random.Generator | None = None) -> np.ndarray:
    """Each value's rank as a normal quantile, in float32.

    Ties share their mean rank, unless `random` breaks them.
    """
    scores = np.empty(columns.shape, np.float32)
    for number, column in enumerate(columns.T):
        _, place, counts = np.unique(column, return_inverse=True, return_counts=True)
        within = 0.5 if random is None else random.uniform(0.001, 0.999, len(column))
        ranks = counts.cumsum()[place] - within * counts[place]
        scores[:, number] = special.ndtri(ranks / len(column))
    return scores


def quantile_knots(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few distinct quantiles, from the least value to the greatest, and their normal scores."""
    values, counts = np.unique(column, return_counts=True)
    scores = special.ndtri((counts.cumsum() - counts / 2) / len(column))
    wanted = np.linspace(scores[0], scores[-1], round(3 * len(column) ** (1 / 3)))
    chosen = np.unique(np.searchsorted(scores, wanted).clip(max=len(scores) - 1))
    return values[chosen], scores[chosen]


def smooth_scores(columns: np.ndarray) -> np.ndarray:
    """Normal scores by a piecewise linear map. Ranks would round away what 60 dB resolves."""
    scores = np.empty(columns.shape)
    for number, column in enumerate(columns.T):
        scores[:, number] = np.interp(column, *quantile_knots(column))
    return scores


def standard_scores(columns: np.ndarray) -> np.ndarray:
    """Centred on the median, and divided by a deviation that ignores heavy tails."""
    scores = np.empty(columns.shape)
    for number, column in enumerate(columns.T):
        unit = column.astype(float) / np.abs(column).max()  # squares mustn't overflow or vanish
        low, median, high = np.quantile(unit, [0.05, 0.5, 0.95])
        scores[:, number] = (unit - median) / min(unit.std(), high - low or np.inf)
        if np.abs(scores[:, number]).max() > HUGE:  # its powers would overflow
            scores[:, number] = HUGE * np.arcsinh(scores[:, number] / HUGE)
    return scores


def without_ties(columns: np.ndarray, rng: Rng) -> np.ndarray:
    return dequantised(torch.from_numpy(columns), rng)[0].numpy()


def _is_ordered(column: np.ndarray, companions: np.ndarray) -> bool:
    """Whether neighbouring whole numbers are more alike than in any of many random orders.

    They may be alike in frequency, or in the mean of the `companions` (rows, m).
    """
    _, place, counts = np.unique(column, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(place, other) for other in companions.T], 1) / counts[:, None]
    clearest = np.argsort(counts @ (means - companions.mean(0)) ** 2 / (companions.var(0) + 1e-12))[
        -2:
    ]
    profile = normal_scores(np.c_[counts, means[:, clearest]])
    shuffles = min(SHUFFLES, 10**7 // len(counts))
    orders = np.random.default_rng(0).permuted(np.tile(range(len(counts)), (shuffles, 1)), axis=1)
    for trait in profile.T:
        chance = np.abs(np.diff(trait[orders])).sum(1).min()
        if np.abs(np.diff(trait)).sum() < chance - 1e-4:
            return True
    return False


def prepared(*sides: Side) -> list[PreparedSide]:
    """Whole numbers are labels, unless the data shows that their order means something."""
    rows = len(sides[0].values)
    normal = [normal_scores(side.values) for side in sides]
    found = []
    for side, scores in zip(sides, normal, strict=True):
        others = np.hstack([s[:, :MAX_COMPANIONS] for s in normal if s is not scores] or [scores])
        companions = np.c_[others, np.abs(others) + others / 100]
        numbers, labels, known = [], [], set()
        for column, is_label, score in zip(side.values.T, side.is_label, scores.T, strict=True):
            codes = pd.factorize(column)[0]
            levels = codes.max() + 1
            if levels > 2 and not is_label and levels * ROWS_PER_LEVEL <= rows:
                is_label = not (column % 1).any() and not _is_ordered(column, companions)
            key = hash((codes if is_label or levels == 2 else score).tobytes())
            if levels == 1 or key in known:  # a repeated column
                continue
            known.add(key)
            if levels == 2 or not is_label:
                numbers.append(codes if levels == 2 else column)
            else:
                labels.append(codes)
        values = np.array(numbers, float).reshape(-1, rows).T
        codes = np.array(labels, np.int64).reshape(-1, rows).T
        standard = standard_scores(values)
        found.append(PreparedSide(standard, smooth_scores(standard), codes, states(side.values)))
    return found
