"""A Gaussian law around a regression: closed form, and as precise as 120 dB needs."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import linalg, sparse
from scipy.interpolate import BSpline
from scipy.spatial import KDTree
from torch import Tensor

from semcomm.compute.batched import take_rows
from semcomm.fitting.scaling import whitening
from semcomm.mi.columns import ROWS_PER_LEVEL, PreparedSide, smooth_scores, without_ties
from semcomm.mi.entropy import shape_misfit
from semcomm.mi.folds import Folds, states
from semcomm.mi.marginal import Marginal
from semcomm.mi.scoring import Independent, Model, Residuals
from semcomm.randomness import Rng

MIN_VARIANCE = 1e-12  # of the noise, where the target's is 1
MAX_TERMS, ROWS_PER_TERM, MAX_CELLS = 300, 10, 2**24
MAX_COMPARED = 10_000  # rows on which designs are compared
MAX_DUMMIES = 16  # levels of a label that gets a column for each
MAX_NEIGHBOUR_COLUMNS = 6
OUTLIER = 20  # times the median squared residual
MARGIN = 0.02  # nats that a later, larger design must gain


class Design(NamedTuple):
    target: np.ndarray  # (rows, k), uncorrelated columns
    terms: np.ndarray  # (rows, p)
    groups: np.ndarray  # (rows,): each has its own intercept


Designs = Iterator[Design]


def _whitening(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With the variances along its axes, rising."""
    white = whitening(torch.from_numpy(covariance), MIN_VARIANCE).numpy()
    return white, 1 / np.square(white).sum(0) - MIN_VARIANCE


def decorrelated(columns: np.ndarray) -> np.ndarray:
    """Without the directions in which columns merely repeat each other."""
    centred = (columns - columns.mean(0)) / columns.std(0)
    white, variance = _whitening(centred.T @ centred / len(centred))
    if variance[0] > 0.1:  # columns that are nearly uncorrelated stay as they are
        return centred
    return centred @ white[:, variance > MIN_VARIANCE]


def robust_fit(design: Design, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares on the rows, with outliers weighed down. Returns every row's mean, and Σ."""
    target, terms, groups = (part[rows] for part in design)
    weight, levels = np.ones(len(rows)), design.groups.max() + 1
    for _ in range(10):
        member = sparse.csr_array((weight, (groups, np.arange(len(rows)))), (levels, len(rows)))
        mass = member.sum(1)[:, None]
        y_mean, x_mean = (
            np.where(mass > 0, member @ part / np.maximum(mass, 1e-300), part.mean(0))
            for part in (target, terms)
        )
        root = weight[:, None] ** 0.5
        x, y = root * (terms - x_mean[groups]), root * (target - y_mean[groups])
        gram = x.T @ x
        gram += np.diag(1e-12 * gram.diagonal() + 1e-12)
        slope = np.linalg.solve(gram, x.T @ y)
        residual = y - x @ slope
        freedom = max(1 - (terms.shape[1] + (mass > 0).sum()) / len(rows), 0.1)
        covariance = residual.T @ residual / weight.sum() / freedom
        distance = np.square(residual / root @ _whitening(covariance)[0]).sum(1)
        before, weight = (
            weight,
            1 / np.maximum(1, distance / (OUTLIER * np.median(distance) + 1e-9)),
        )
        if np.abs(weight - before).mean() < 1e-3:
            break
    return design.terms @ slope + (y_mean - x_mean @ slope)[design.groups], covariance


def _entropy(columns: np.ndarray) -> float:
    """Roughly, from the spacings of sorted values along uncorrelated axes."""
    axes = linalg.eigh(columns.T @ columns)[1]
    rising, span = np.sort(columns @ axes, 0), math.isqrt(len(columns)) // 2
    return float(np.log(rising[span:] - rising[:-span] + MIN_VARIANCE).mean(0).sum())


def _splines(column: np.ndarray, pieces: int) -> np.ndarray:
    knots = np.unique(np.quantile(column, np.linspace(0, 1, pieces + 1)))
    return BSpline.design_matrix(column, np.pad(knots, 3, "edge"), 3).toarray()[:, 1:]


def _curves(numbers: np.ndarray, relevant: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Ever more terms beside the linear ones: polynomials, then a spline in each column."""
    chosen = numbers if numbers.shape[1] <= 4 else numbers[:, relevant]
    yield numbers[:, :0]
    if not (d := chosen.shape[1]):
        return
    for degree in (2, 3, 5, 7):
        if math.comb(d + degree, d) <= most:
            factors = (
                itertools.combinations_with_replacement(range(d), k) for k in range(2, degree + 1)
            )
            yield np.stack([chosen[:, f].prod(1) for f in itertools.chain(*factors)], 1)
    for pieces in (8, 24, 72):
        if d * (pieces + 2) <= most:
            yield np.hstack([_splines(column, pieces) for column in chosen.T])


def designs(x: PreparedSide, y: PreparedSide, relevant: np.ndarray, rng: Rng) -> Designs:
    """Ways to regress y's numbers on x. The first is the Gaussian copula."""
    rows, spread = len(x.states), without_ties(y.standard, rng)
    most = min(MAX_TERMS, rows // ROWS_PER_TERM, MAX_CELLS // rows)
    groups, dummies = states(x.labels), np.empty((rows, 0))
    if groups.max() * ROWS_PER_LEVEL > rows or x.labels.shape[1] > 2:
        groups = np.zeros(rows, int)
        dummies = (x.labels[..., None] == np.arange(1, MAX_DUMMIES)).reshape(rows, -1)
        dummies = dummies[:, dummies.any(0)][:, :most]
    for numbers, values in (x.normal, smooth_scores(spread)), (x.standard, spread):
        target = decorrelated(values)
        for curve in _curves(numbers, relevant, most):
            yield Design(target, np.c_[numbers, dummies, curve], groups)
        if x.is_discrete and numbers.shape[1]:
            yield Design(target, numbers[:, :0], x.states)


def most_promising(choices: Designs, folds: Folds) -> tuple[Design, int, float]:
    """The design that removes the most entropy from one fold's held-out rows, and its place."""
    held_out, training = (rows[0, :MAX_COMPARED].cpu().numpy() for rows in folds[:2])
    record = -math.inf
    for place, design in enumerate(choices):
        mean, target = robust_fit(design, training)[0][held_out], design.target[held_out]
        if (removed := _entropy(target) - _entropy(target - mean)) > record + MARGIN:
            best, record = (design, place, removed), removed
    return best


class Regression(Model):
    """q(y | x) = N(mean(x), Σ). Both `target` and `mean` (FOLDS, rows, k) are whitened by Σ."""

    def __init__(self, design: Design, folds: Folds) -> None:
        self.folds = folds
        targets, means, volumes, smallest = [], [], [], []
        for rows in folds.training.cpu().numpy():
            mean, covariance = robust_fit(design, rows)
            white, variance = _whitening(covariance)
            targets.append(design.target @ white)
            means.append(mean @ white)
            volumes.append([np.linalg.slogdet(white)[1]])
            smallest.append(variance[0])
        self.target, self.mean, log_volume = (
            torch.from_numpy(np.array(part)).to(folds.training.device)
            for part in (targets, means, volumes)
        )
        self.marginal = Marginal(design.target, folds, log_volume)
        self.is_noiseless = min(smallest) < MIN_VARIANCE
        # The gap's correction is exact to first order in parameters per row.
        columns = design.terms.shape[1] + design.groups.max() + design.target.shape[1]
        self.trust = max(0.0, 1 - 2.5 * float(columns) / folds.training.shape[1])

    def is_unresolved(self, x: PreparedSide) -> bool:
        """Whether neighbours in x share their residual, which is then no noise, but misfit."""
        if not 0 < x.standard.shape[1] <= MAX_NEIGHBOUR_COLUMNS:
            return False
        # SciPy's tree crashes on ties at exactly zero while denormals are flushed.
        places = np.c_[x.standard, 1e6 * x.labels][:MAX_COMPARED] + math.pi
        nearest = KDTree(places).query(places, 2)[1]
        residual = (self.target[0] - self.mean[0])[:MAX_COMPARED].cpu().numpy()
        near, far = (
            residual[nearest[:, 0]] - residual[nearest[:, 1]],
            residual - residual[nearest[::-1, 0]],
        )
        return bool((np.median(np.abs(near), 0) < np.median(np.abs(far), 0) / 2).any())

    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        y, mean = take_rows(self.target, y_rows), take_rows(self.mean, x_rows)
        constant = y.shape[2] * math.log(2 * math.pi)
        scores = torch.baddbmm(mean.square().sum(2)[:, None], y, mean.mT, beta=-0.5)
        return scores.sub_((y.square().sum(2, keepdim=True) + constant) / 2).float()

    def residuals(self) -> Residuals:
        values = self.folds.by_row(self.target - self.mean)
        # As in the score, an outlier costs only so much.
        squares = values.square().clamp(max=50).mean(0) + math.log(2 * math.pi)
        misfit = shape_misfit(values.cpu().numpy(), -float(squares.sum()) / 2, self.folds)
        return Residuals(values, Independent(), misfit)
