"""The rows that count, how they depend on each other, and one trial's estimate from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from semcomm.errors import require
from semcomm.estimate import Estimate
from semcomm.mi import conditional
from semcomm.mi.folds import original_rows, states
from semcomm.mi.in_time import Dependence, dependence_of
from semcomm.mi.method import FitContext, Method
from semcomm.randomness import stream_seed
from semcomm.samples import Samples, Side
from semcomm.samples.arrays import MIN_ROWS

MIN_TESTED_RUN = 50  # rows for each label; centring fewer would itself look like memory


def rows_of(samples: Samples, rows: np.ndarray | slice) -> Samples:
    x, y, z = (side and Side(side.values[rows], side.is_label) for side in samples[:3])
    assert x and y
    return Samples(x, y, z, None if samples.groups is None else samples.groups[rows])


class DataSet:
    """Samples whose rows pair up, without their copies."""

    def __init__(self, samples: Samples) -> None:
        self.rows = len(samples.x.values)
        kept = original_rows([side for side in samples[:3] if side])
        self.copies = self.rows - len(kept)
        self.x, self.y, self.z, self.groups = rows_of(samples, kept) if self.copies else samples
        require(
            len(kept) >= MIN_ROWS // 2,
            f"all but {len(kept)} of the {self.rows:,} rows are copies, which add no evidence",
        )
        self.labels = conditional.labels_of(self.z) if self.z else None
        # Given its group, a row is independent of the others.
        if self.z and self.groups is not None and _determines(states(self.z.values), self.groups):
            self.groups = None

    @cached_property
    def centred(self) -> conditional.Centred | None:
        return None if self.labels is None else conditional.centred(self.x, self.y, self.labels)

    @cached_property
    def dependence(self) -> Dependence:
        """On neighbouring rows. Being listed group by group, or label by label, is none."""
        if self.groups is not None:
            return Dependence()
        if self.labels is None or (np.diff(self.labels) < 0).any():
            return dependence_of(self.x, self.y, self.z)
        if self.centred and len(self.labels) >= MIN_TESTED_RUN * (self.labels.max() + 1):
            return dependence_of(self.centred.x, self.centred.y)
        return Dependence()

    def estimate(self, method: Method, contexts: Callable[[str], FitContext]) -> Estimate:
        """I(X;Y), or I(X;Y|Z). `contexts` gives one for each name among the fits."""

        def estimate(x: Side, y: Side, groups: np.ndarray | None, name: str) -> Estimate:
            context = replace(contexts(name), groups=groups)
            if self.groups is None or method.counts_groups:
                return method.estimate(x, y, context)
            one_each = _one_of_each(Samples(x, y, None, groups), context.seed)
            return method.estimate(one_each.x, one_each.y, replace(context, groups=None))

        rows = len(self.x.values)
        groups = self.dependence.blocks(rows) if self.groups is None else self.groups
        found = None
        if centred := self.centred:
            own = None if groups is None else groups[centred.rows]
            found = conditional.by_centring(estimate, centred, own)
        if self.z and not found:
            found = conditional.by_chain_rule(estimate, self.x, self.y, self.z, groups)
        found = found or estimate(self.x, self.y, groups, "")
        return self.dependence.widened(found, rows, method.counts_groups)


def _determines(codes: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the codes repeat, and each of them occurs in one group alone."""
    is_nested = states(np.c_[codes, groups]).max() == codes.max()
    return bool(is_nested and 2 * (codes.max() + 1) <= len(codes))


def _one_of_each(samples: Samples, seed: int) -> Samples:
    """A random row of each group, for a method that needs independent rows."""
    assert samples.groups is not None
    order = np.random.default_rng(stream_seed(seed, "groups")).permutation(len(samples.groups))
    chosen = order[np.unique(samples.groups[order], return_index=True)[1]]
    require(
        len(chosen) >= MIN_ROWS,
        f"this estimator takes one row of each group, and there are {len(chosen)} groups where it "
        f"needs {MIN_ROWS}; choose auto",
    )
    return rows_of(samples, chosen)
