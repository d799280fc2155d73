"""Kraskov, Stögbauer and Grassberger's nearest-neighbour estimate, which trains nothing."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import digamma

from semcomm.errors import require
from semcomm.estimate import Estimate
from semcomm.mi.columns import prepared
from semcomm.mi.method import FitContext, Method, undetectable
from semcomm.mi.scaling import scaled
from semcomm.parts import Range
from semcomm.randomness import stream_seed
from semcomm.samples import Side

BLOCK = 20_000  # rows among which neighbours are sought
MAX_TREE_COLUMNS = 10  # past them a tree is slower than comparing all pairs
MAX_WIDE_ROWS = 100_000
CHUNK = 64  # rows whose distances are held at once
MIN_CELLS = 5  # along each column, in a grid of one row per cell; with fewer, no row is near
JITTER = 1e-5
APART = 100.0  # the distance between two labels, where numbers have a size of 1
HEADROOM = 2.0  # nats below ln(rows / k)


@dataclass(frozen=True)
class Ksg(Method):
    """ψ(k) + ψ(n) - E[ψ(n_x + 1) + ψ(n_y + 1)], in the maximum norm, which trains nothing.

    n_x and n_y count the rows that are nearer in x or in y than the k-th neighbour is in both. It
    errs low on many columns, and the interval then has no top.

    Args:
        neighbours: k. Fewer give less bias and more noise.

    References:
        Kraskov, Stögbauer and Grassberger, "Estimating mutual information", 2004.

    Examples:
        >>> import semcomm, numpy as np
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
        >>> found = semcomm.mutual_information(x, x + noise, estimator=semcomm.Ksg(), unit="bits")
        >>> round(found.value, 1)
        0.5
    """

    uses_gpu = False
    neighbours: Annotated[int, Range(1, 1000)] = 5

    def defaults(self, task: str) -> dict[str, Any]:
        return {"train": None}

    def _check(self, rows: int, columns: int) -> None:
        require(
            4 * self.neighbours < rows - 4,
            f"estimator.neighbours is {self.neighbours}, which is too many for {rows} rows",
        )
        require(
            columns <= MAX_TREE_COLUMNS or rows <= MAX_WIDE_ROWS,
            f"with over {MAX_TREE_COLUMNS} columns, estimator=ksg takes at most "
            f"{MAX_WIDE_ROWS:,} rows; choose auto",
        )

    def _counts_by_tree(self, x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        """n_x + 1 and n_y + 1: how many rows are nearer on one side than the k-th neighbour."""
        both, search = np.hstack([x, y]), {"p": np.inf, "workers": torch.get_num_threads()}
        radius = KDTree(both).query(both, [self.neighbours + 1], **search)[0][:, 0]
        inside = np.nextafter(radius, 0)
        return [KDTree(s).query_ball_point(s, inside, return_length=True, **search) for s in (x, y)]

    def _counts_by_pairs(self, x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        counts, k = [], self.neighbours
        for start in range(0, len(x), CHUNK):
            apart = [cdist(side[start : start + CHUNK], side, "chebyshev") for side in (x, y)]
            radius = np.partition(np.maximum(*apart), k)[:, k, None]
            counts.append([(distances < radius).sum(1) for distances in apart])
        return list(np.concatenate(counts, 1))

    def _terms(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        is_wide = x.shape[1] + y.shape[1] > MAX_TREE_COLUMNS
        counts = (self._counts_by_pairs if is_wide else self._counts_by_tree)(x, y)
        return digamma(self.neighbours) + digamma(len(x)) - digamma(counts).sum(0)

    def estimate(self, x: Side, y: Side, trial: FitContext) -> Estimate:
        """Independent jitter breaks ties, so that discrete columns work too.

        In d dimensions the bias falls about as rows^(-2/d), so the value on quarters of the rows
        shows how much of it is left.
        """
        rows = len(x.values)
        self._check(rows, len(x.is_label) + len(y.is_label))
        columns, random = prepared(x, y), np.random.default_rng(stream_seed(trial.seed, "ksg"))
        sides = [np.c_[n, APART * c.labels] for n, c in zip(scaled(columns), columns, strict=True)]
        sides = [side + JITTER * random.random(side.shape) for side in sides]
        blocks = np.array_split(random.permutation(rows), math.ceil(rows / BLOCK))
        terms = [self._terms(*(side[block] for side in sides)) for block in blocks]
        quarters = [self._terms(*(s[part] for s in sides)) for part in np.array_split(blocks[0], 4)]
        change = terms[0] - np.concatenate(quarters)
        rise, width = float(change.mean()), sum(side.width for side in columns)
        noise = float(change.std()) / len(change) ** 0.5
        factor = 1 / (4 ** (min(0.5, 2 / width)) - 1)
        value, stderr = float(np.concatenate(terms).mean()), float(terms[0].std()) / rows**0.5
        below, above = (factor * max(0.0, noise + sign * rise) for sign in (-1, 1))
        if value > math.log(len(blocks[0]) / self.neighbours) - HEADROOM:
            return Estimate(value, stderr, below, math.inf, "saturated")
        found = Estimate(value, stderr, below, above + undetectable(width, rows))
        is_sparse = math.log(len(blocks[0]), MIN_CELLS) < sum(c.normal.shape[1] for c in columns)
        # In many columns no row is near, and any number of rows would hardly change that.
        return replace(found, above=math.inf, flag="model_limited") if is_sparse else found
