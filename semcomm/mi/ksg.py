"""Kraskov, Stögbauer and Grassberger's nearest-neighbour estimate, which trains nothing."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import digamma

from semcomm.errors import require
from semcomm.mi.information import Information, from_blocks
from semcomm.mi.scaling import Pairs, scaled
from semcomm.parts import Part, Range
from semcomm.randomness import stream_seed

BLOCK = 20_000  # rows among which neighbours are sought
MAX_TREE_COLUMNS = 10  # past them a tree is no faster than comparing all pairs
MAX_WIDE_ROWS = 100_000
PARTS = 20
JITTER = 1e-5


@dataclass(frozen=True)
class Ksg(Part):
    """ψ(k) + ψ(n) - E[ψ(n_x + 1) + ψ(n_y + 1)], in the maximum norm, with k `neighbours`."""

    neighbours: Annotated[int, Range(1, 1000)] = 5

    def defaults(self, task: str) -> dict[str, Any]:
        return {"train": None}

    def check(self, pairs: Pairs) -> None:
        rows, columns = len(pairs.x), pairs.x.shape[1] + pairs.y.shape[1]
        require(
            self.neighbours < rows,
            f"estimator.neighbours is {self.neighbours}, but there are only {rows} rows",
        )
        require(
            columns <= MAX_TREE_COLUMNS or rows <= MAX_WIDE_ROWS,
            f"with over {MAX_TREE_COLUMNS} columns, estimator=ksg takes at most "
            f"{MAX_WIDE_ROWS:,} rows; choose mine",
        )

    def _terms(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        both, search = np.hstack([x, y]), {"p": np.inf, "workers": torch.get_num_threads()}
        radius = KDTree(both).query(both, [self.neighbours + 1], **search)[0][:, 0]
        inside = np.nextafter(radius, 0)
        counts = [
            KDTree(s).query_ball_point(s, inside, return_length=True, **search) for s in (x, y)
        ]
        return digamma(self.neighbours) + digamma(len(x)) - digamma(counts).sum(0)

    def information(self, pairs: Pairs, seed: int = 0) -> Information:
        """Independent jitter breaks ties, so that discrete columns work too."""
        self.check(pairs)
        random, rows = np.random.default_rng(stream_seed(seed, "ksg")), len(pairs.x)
        x, y = scaled(pairs)
        terms = [
            self._terms(*(s[block] + JITTER * random.random(s[block].shape) for s in (x, y)))
            for block in np.array_split(random.permutation(rows), math.ceil(rows / BLOCK))
        ]
        values = np.array([part.mean() for part in np.array_split(np.concatenate(terms), PARTS)])
        return from_blocks(values, math.log(len(terms[0]) / self.neighbours) - 2)
