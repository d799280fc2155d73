"""Entropies by nearest neighbours. They fit nothing, and so can check what was fitted."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy import linalg, special

from semcomm.fitting.scaling import whitening
from semcomm.mi.columns import normal_scores
from semcomm.mi.folds import Folds

NEIGHBOURS, MAX_NEIGHBOUR_COLUMNS = 4, 16
MAX_REFERENCES, MAX_QUERIES = 8192, 4096  # rows
CHUNK = 512
ICA_ITERATIONS, PROJECTION_ITERATIONS, MAX_ICA_NUMBERS = 40, 15, 2**19
HEAVY = 0.3  # a median deviation of less, in standard deviations, shows outliers
SIGNIFICANT = 3.0  # standard errors


def column_entropies(columns: np.ndarray) -> np.ndarray:
    """(k,) for columns (rows, k) without ties, from the spacings of their sorted values."""
    span = min(2 * NEIGHBOURS, len(columns) // 4)
    rising = np.sort(columns, 0)
    places = np.arange(len(rising))
    low, high = (places - span // 2).clip(0), (places + span // 2).clip(max=len(rising) - 1)
    spacings = np.log(rising[high] - rising[low] + 1e-12).mean(0)
    return spacings + special.digamma(len(rising) + 1) - special.digamma(high - low).mean()


def _log_radii(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Of the first rows, the mean ln distance to their nearest rows in other groups."""
    references, codes = (
        torch.from_numpy(points.astype(float if points.shape[1] < 4 else np.float32)),
        torch.from_numpy(groups),
    )
    found = []
    for start in range(0, min(len(points), MAX_QUERIES), CHUNK):
        distances = torch.cdist(references[start : start + CHUNK], references)
        distances.masked_fill_(codes[start : start + CHUNK, None] == codes, math.inf)
        nearest = distances.topk(NEIGHBOURS, largest=False).values
        found.append(nearest.clamp(1e-7, 1e3).log().mean(1))
    return torch.cat(found).numpy()


class TotalCorrelation(NamedTuple):
    """Σ h(column) - h(all columns), in nats."""

    gaussian: float  # of a Gaussian copula
    further: float  # what nearest neighbours clearly add to that
    error: float  # how much more there may be, since neighbours see less in more dimensions
    stderr: float = 0.0  # of `further`

    @property
    def value(self) -> float:
        return self.gaussian + self.further


def total_correlation(columns: np.ndarray, folds: Folds) -> TotalCorrelation:
    """Of columns (rows, k). Gaussian points with the same groups cancel the neighbours' bias."""
    (rows, k), random = columns.shape, np.random.default_rng(0)
    if k == 1:
        return TotalCorrelation(0.0, 0.0, 0.0)
    scores = normal_scores(columns, random).astype(float)
    correlation = np.corrcoef(scores.T)
    gaussian = -np.linalg.slogdet(correlation + 1e-9 * np.eye(k))[1] / 2 - k * (k - 1) / (4 * rows)
    chosen, radii = random.permutation(rows)[:MAX_REFERENCES], []
    for points in scores[chosen], normal_scores(random.normal(size=(len(chosen), k))).astype(float):
        white = points @ whitening(torch.from_numpy(np.cov(points.T)), 1e-9).numpy()
        # The density's fall with the radius is common to both, and is only noise here.
        radius = k * _log_radii(white, folds.groups.cpu().numpy()[chosen])
        squares = np.square(white[: len(radius)]).sum(1) - k
        radii.append(radius - squares * (squares @ (radius - radius.mean()) / (squares @ squares)))
    further, stderr = (radii[1] - radii[0]).mean(), (radii[1] - radii[0]).std() / len(radius) ** 0.5
    further = float(further) if further > SIGNIFICANT * stderr else 0.0
    # Neighbours share their distances, which about doubles the variance.
    stderr = math.sqrt(2) * float(stderr) if further else 0.0
    return TotalCorrelation(max(0.0, float(gaussian)), further, further * (k / 4) ** 2 / 2, stderr)


def _uncorrelated_axes(columns: np.ndarray) -> np.ndarray:
    """W (k, k) for which columns @ W are the least Gaussian, by FastICA (Hyvärinen, 1999)."""
    sample = columns[: MAX_ICA_NUMBERS // columns.shape[1]]
    sample = sample - sample.mean(0)
    white = whitening(torch.from_numpy(sample.T @ sample / len(sample)), 1e-12).numpy()
    sample = (sample @ white).astype(np.float32)
    rotation = linalg.polar(white.T)[0].astype(np.float32)  # starts near the given columns
    for _ in range(ICA_ITERATIONS):
        score = np.tanh(sample @ rotation)
        step = sample.T @ score / len(sample) - rotation * (1 - score**2).mean(0)
        rotation, before = linalg.polar(step)[0], rotation
        if np.abs((rotation * before).sum(0)).min() > 1 - 1e-6:
            break
    return white @ rotation


def _heavy_tailed_axes(sample: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Towards the likeliest axes for Cauchy columns, by iterative projection (Ono, 2011).

    FastICA keeps the columns uncorrelated, which a few outliers decide where tails are heavy.
    """
    axes, sample = axes.copy(), sample - np.median(sample, 0)
    for _ in range(PROJECTION_ITERATIONS):
        for number, axis in enumerate(axes.T):
            squares = np.square(sample @ axis)
            scatter = (sample.T / (np.median(squares) + squares + 1e-300)) @ sample
            axis[:] = np.linalg.lstsq(axes.T @ scatter, np.eye(len(axis))[number])[0]
            axis /= np.median(np.abs(sample @ axis)) + 1e-300
    return axes


def entropy_along(columns: np.ndarray, axes: np.ndarray) -> float:
    """Of the columns (rows, k), if they are independent along the axes. Otherwise it is higher."""
    return float(column_entropies(columns @ axes).sum() - np.linalg.slogdet(axes)[1])


def independent_axes(columns: np.ndarray) -> np.ndarray:
    """W (k, k) for which columns @ W are as independent as can be found, with unit variance."""
    axes, k = _uncorrelated_axes(columns), columns.shape[1]
    sample = columns[: MAX_ICA_NUMBERS // k]
    has_outliers = (np.median(np.abs((sample - np.median(sample, 0)) @ axes), 0) < HEAVY).any()
    if not (has_outliers and 1 < k <= MAX_NEIGHBOUR_COLUMNS):
        return axes
    other = _heavy_tailed_axes(sample, axes)
    other /= (sample @ other).std(0)
    return other if entropy_along(sample, other) < entropy_along(sample, axes) else axes


def shape_misfit(residuals: np.ndarray, log_likelihood: float, folds: Folds) -> float:
    """By how many nats a law's mean log density falls short of the residuals' own, if clearly."""
    (rows, k), axes = residuals.shape, independent_axes(residuals)
    entropy = entropy_along(residuals, axes)
    if k <= MAX_NEIGHBOUR_COLUMNS:
        entropy -= total_correlation(residuals @ axes, folds).value
    misfit = float(-log_likelihood - entropy)
    return misfit if misfit > 0.005 + (k / rows) ** 0.5 + k**2 / rows else 0.0
