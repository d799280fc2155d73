"""I(X;Y|Z), from estimates of plain mutual information."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads scipy.stats, which is slow to import, only when it is used

from semcomm.estimate import Estimate
from semcomm.mi.columns import normal_scores
from semcomm.mi.folds import states
from semcomm.mi.scaling import linear_information
from semcomm.samples import Side

MAX_COMPARED_COLUMNS = 6
FALSE_ALARM = 1e-5
MOMENT_KURTOSIS = 12  # the excess, of a Gaussian's square
MAX_NONLINEAR = 0.02  # nats

# Of two sides, their groups, and a name among the trial's fits.
Estimator = Callable[[Side, Side, np.ndarray | None, str], Estimate]


class Centred(NamedTuple):
    """x and y less the mean of their label, in the rows whose label occurs again."""

    x: Side
    y: Side
    labels: np.ndarray
    rows: np.ndarray


def labels_of(z: Side) -> np.ndarray | None:
    """z's rows as codes, if its values repeat."""
    codes = states(z.values)
    is_repeated = np.bincount(codes)[codes] > 1
    return codes if is_repeated.mean() > 0.8 and codes.max() > 0 else None


def centred(x: Side, y: Side, labels: np.ndarray) -> Centred | None:
    """Given the label, a shift by its mean changes no information. None for discrete columns."""
    counts = np.bincount(labels)[labels]
    rows, sides = np.flatnonzero(counts > 1), []
    for side in x, y:
        values = pd.DataFrame(side.values[rows], dtype=float)
        if side.is_label.any() or 4 * values.nunique().min() < min(len(rows), 200):
            return None
        scale = np.sqrt(counts[rows, None] / (counts[rows, None] - 1))
        shifted = (values - values.groupby(labels[rows]).transform("mean")).to_numpy()
        sides.append(Side(scale * shifted, side.is_label))
    return Centred(sides[0], sides[1], labels[rows], rows)


def _is_alike_in_all_labels(rows: Centred) -> bool:
    """Whether variances and correlations differ between labels no more than chance makes them.

    Centring ties a label's rows together, so Cochran's test counts one row fewer for each label.
    """
    x, y = (normal_scores(side.values[:, :MAX_COMPARED_COLUMNS]) for side in rows[:2])
    moments = np.c_[x**2, y**2, (x[:, :, None] * y[:, None]).reshape(len(x), -1)]
    grouped = pd.DataFrame((moments - moments.mean(0)) / moments.std(0)).groupby(rows.labels)
    freedom = grouped.size().to_numpy() - 1
    statistics = freedom @ grouped.mean().to_numpy() ** 2
    inflation = 1 + MOMENT_KURTOSIS / 2 * np.mean(1 / freedom)  # of its variance, for few rows
    return bool(
        scipy.stats.chi2.sf(statistics.max() / inflation, len(freedom) / inflation) > FALSE_ALARM
    )


def by_centring(estimate: Estimator, rows: Centred, groups: np.ndarray | None) -> Estimate | None:
    """Where labels only shift x and y, one fit to the centred rows serves them all.

    A label's mean is uncertain, which blurs any but a linear relation. So this gives None for
    others, and wherever labels differ in more than their means.
    """
    if not _is_alike_in_all_labels(rows):
        return None
    found = estimate(rows.x, rows.y, groups, "_centred")
    linear = linear_information([rows.x.values, rows.y.values])
    is_linear = found.value < linear + MAX_NONLINEAR and found.flag in ("", "data_limited")
    return found if is_linear else None


def by_chain_rule(
    estimate: Estimator, x: Side, y: Side, z: Side, groups: np.ndarray | None
) -> Estimate:
    """I(X;Y,Z) - I(X;Z), or the same with x and y swapped if that has the smaller error."""
    known, other_known = estimate(x, z, groups, "_xz"), estimate(y, z, groups, "_yz")
    if (other_known.high, other_known.value) < (known.high, known.value):
        x, y, known = y, x, other_known
    both = Side(*map(np.hstack, zip(y, z, strict=True)))
    return estimate(x, both, groups, "").minus(known)
