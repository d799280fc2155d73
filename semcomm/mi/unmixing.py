"""The columns of y, or combinations of them, whose noises are as independent as can be found."""

from typing import NamedTuple

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, only when it is used
from scipy import linalg, ndimage, special

from semcomm.fitting.scaling import standardised
from semcomm.mi.columns import PreparedSide, normal_scores, smooth_scores, without_ties
from semcomm.mi.entropy import (
    TotalCorrelation,
    column_entropies,
    entropy_along,
    independent_axes,
    total_correlation,
)
from semcomm.mi.features import SIGNIFICANT, wave_evidence, waves
from semcomm.mi.folds import Folds
from semcomm.mi.regression import Design, decorrelated, robust_fit
from semcomm.randomness import Rng

MIN_ATOM_SHARE = 0.02
MAX_LEVELS = 64  # of a label, each of which gets a term
SELECTION_ROUNDS, MAX_TERMS = 5, 64
WAVES = 6
MAX_ERROR = 1.0  # nats, of the columns' total correlation
NETWORK_GAIN = 1.15  # the factor by which a network may beat a histogram
MARGIN = 0.01  # nats that another scale or other axes must gain, for each column


class _Column(NamedTuple):
    """A column's regression on the terms that clearly matter to it, on all rows."""

    design: Design
    is_atom: np.ndarray
    residual: np.ndarray  # 0 at the atom
    entropy: float  # of the column, with its atom
    removed: float  # of that, by the regression


class Unmixed(NamedTuple):
    columns: list[_Column]
    # What a column's network sees (rows, k, m); x's numbers (rows, d), and a direction (d, k).
    features: tuple[np.ndarray, np.ndarray, np.ndarray]
    correlation: TotalCorrelation
    optimism: float  # nats that axes fitted to all rows gain by chance

    @property
    def target(self) -> np.ndarray:
        return np.hstack([column.design.target for column in self.columns])

    @property
    def is_atom(self) -> np.ndarray:
        return np.stack([column.is_atom for column in self.columns], 1)

    @property
    def entropy(self) -> float:
        return sum(column.entropy for column in self.columns) - self.correlation.value

    def regressions(self, folds: Folds) -> tuple[np.ndarray, np.ndarray]:
        """Each fold's means (FOLDS, rows, k) and the deviations (FOLDS, 1, k) around them."""
        means, variances = [], []
        for rows in folds.training.cpu().numpy():
            fits = [robust_fit(c.design, rows[~c.is_atom[rows]]) for c in self.columns]
            means.append(np.hstack([mean for mean, _ in fits]))
            variances.append(np.hstack([variance for _, variance in fits]))
        return np.array(means), np.sqrt(np.array(variances) + 1e-12)


def _atoms(values: np.ndarray) -> np.ndarray:
    """(rows, k): where a column has its most frequent value, if that is frequent but not all."""
    mode, count = scipy.stats.mode(values, axis=0)
    return (
        (values == mode) & (count > MIN_ATOM_SHARE * len(values) + 4) & (len(values) - count > 50)
    )


def _terms(x: PreparedSide) -> np.ndarray:
    differs = (standardised(x.standard) * standardised(x.normal)).mean(0) < 0.998
    levels = (x.labels[..., None] == np.arange(MAX_LEVELS)).reshape(len(x.labels), -1)
    return np.c_[x.standard, x.normal[:, differs], levels[:, levels.sum(0) > 10]]


def _regressed(
    target: np.ndarray, is_atom: np.ndarray, terms: np.ndarray, bounded: np.ndarray
) -> _Column:
    """Terms join while they correlate with the residual. `bounded` has them without outliers."""
    rows, chosen = np.flatnonzero(~is_atom), np.zeros(0, int)
    for _ in range(SELECTION_ROUNDS):
        design = Design(target[:, None], terms[:, chosen], np.zeros(len(target), int))
        residual = np.where(is_atom, 0, target - robust_fit(design, rows)[0][:, 0])
        error = np.tanh(residual / (2 * np.median(np.abs(residual[rows])) + 1e-12))
        error[rows] -= error[rows].mean()
        evidence = np.abs(error @ bounded) / np.sqrt(error**2 @ bounded**2 + 1e-12)
        evidence[chosen] = 0
        joining = np.argsort(-evidence)[
            : (evidence > max(SIGNIFICANT, evidence.max(initial=0) / 2)).sum()
        ]
        if not joining.size or len(chosen) >= MAX_TERMS:
            break
        chosen = np.r_[chosen, joining][:MAX_TERMS]
    share = len(rows) / len(target)
    own, left = share * column_entropies(np.c_[target, residual][rows])
    return _Column(
        design, is_atom, residual, own + special.entr([share, 1 - share]).sum(), own - left
    )


def _scales(
    y: PreparedSide, terms: np.ndarray, rng: Rng
) -> tuple[list[np.ndarray], np.ndarray, float]:
    """Scales (rows, k) on which y's columns may be regressed, their atoms, and the optimism."""
    values, is_atom = without_ties(y.standard, rng), _atoms(y.standard)
    plain = [values, smooth_scores(values)], is_atom, 0.0
    if is_atom.any():
        return plain
    rows, independent = len(values), decorrelated(values)
    is_singular = independent.shape[1] < values.shape[1]
    target = independent if is_singular else values
    design = Design(target, terms[:, : rows // 10], np.zeros(rows, int))
    residual = target - robust_fit(design, np.arange(rows))[0]
    axes, k = independent_axes(residual), target.shape[1]
    gain = column_entropies(residual).sum() - entropy_along(residual, axes)
    optimism = k**2 / (2 * rows)
    if is_singular or gain > k * MARGIN + optimism:
        return [target @ axes], is_atom[:, :k], optimism / 2
    return plain


def _binned_information(first: np.ndarray, second: np.ndarray) -> float:
    """By a histogram of ranks, less what chance gives."""
    bins = round(len(first) ** (1 / 3) / 1.5)
    ranks = special.ndtr(normal_scores(np.c_[first, second]))
    shares = np.histogramdd(ranks, bins, [(0, 1)] * 2)[0] / len(first)
    entropies = [special.entr(p).sum() for p in (shares.sum(0), shares.sum(1), shares)]
    return entropies[0] + entropies[1] - entropies[2] - (bins - 1) ** 2 / (2 * len(first))


def _rough_information(index: np.ndarray, column: _Column) -> float:
    """Of a column's residual and one number. A running mean follows curves that bins would blur."""
    binned = _binned_information(index, column.residual)
    if column.is_atom.any():
        return binned
    order = np.argsort(index)
    residual = column.residual[order]
    left = residual - ndimage.uniform_filter1d(residual, 2 * round(len(order) ** (1 / 3)))
    before, after = column_entropies(np.c_[residual, left])
    return max(binned, before - after + _binned_information(index[order], left) - 0.05)


def _directions(numbers: np.ndarray, residual: np.ndarray, top: int) -> list[np.ndarray]:
    """Along which x may set the noise: one column, a slope, or a principal Hessian direction."""
    size, unit = normal_scores(np.abs(residual)[:, None]), np.eye(numbers.shape[1])
    covariance = numbers.T @ numbers + 1e-6 * len(numbers) * unit
    slope = np.linalg.solve(covariance, numbers.T @ size[:, 0])
    curvature, axes = linalg.eigh((numbers * size).T @ numbers, covariance)
    others = slope, axes[:, np.abs(curvature).argmax()]
    return [unit[top], *(axis / ((numbers @ axis).std() + 1e-12) for axis in others)]


def _regressed_columns(x: PreparedSide, y: PreparedSide, rng: Rng) -> tuple[list[_Column], float]:
    """Each on the scale that suits it, and the optimism of their axes."""
    terms = _terms(x)
    bounded = standardised(np.tanh(terms / 2))
    scales, is_atom, optimism = _scales(y, terms, rng)
    found = []
    for j, atom in enumerate(is_atom.T):
        first, *others = (_regressed(scale[:, j], atom, terms, bounded) for scale in scales)
        found.append(next((c for c in others if c.removed > first.removed + MARGIN), first))
    return found, optimism


def unmixed(
    x: PreparedSide, y: PreparedSide, folds: Folds, rng: Rng, rival: float
) -> Unmixed | None:
    """Without the columns that show no dependence on x by themselves.

    None if rough estimates for the columns promise clearly fewer nats than `rival`.
    """
    fitted, optimism = _regressed_columns(x, y, rng)
    normal = x.normal if x.normal.size else np.zeros((len(x.states), 1))
    numbers = 3 * np.arcsinh(x.standard / 3) if x.normal.size else normal
    flags = standardised(_atoms(numbers).astype(float))
    own = [waves(normal_scores(np.c_[c.design.target, c.residual]), 4) for c in fitted]
    evidences = wave_evidence(normal, np.hstack(own)).reshape(normal.shape[1], len(own), -1).max(2)
    columns, inputs, directions, promise = [], [], [], 0.0
    for column, evidence in zip(fitted, evidences.T, strict=True):
        if not column.design.terms.size and evidence.max() < SIGNIFICANT:
            continue
        top, second = np.resize(np.argsort(-evidence), 2).tolist()
        choices = _directions(numbers, column.residual, top)
        gains = np.array([_rough_information(numbers @ axis, column) for axis in choices])
        best = (gains - [0, MARGIN, MARGIN]).argmax()
        is_second = second != top and evidence[second] > SIGNIFICANT
        strongest = np.c_[normal[:, top], normal[:, second] * is_second, flags[:, top]]
        inputs.append(np.c_[strongest, waves(normal[:, top, None], WAVES)])
        columns.append(column)
        directions.append(choices[best])
        promise += NETWORK_GAIN * (column.removed + gains[best])
    if not columns or promise < rival:
        return None
    correlation = total_correlation(np.hstack([c.design.target for c in columns]), folds)
    if promise - correlation.value < rival or correlation.error > MAX_ERROR:
        return None
    features = np.stack(inputs, 1), numbers, np.stack(directions, 1)
    return Unmixed(columns, features, correlation, optimism)
