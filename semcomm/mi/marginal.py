"""The law of y alone. It is needed where the noise is so small that no other row is near."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from semcomm.compute.batched import take_rows
from semcomm.mi.columns import quantile_knots
from semcomm.mi.entropy import column_entropies, total_correlation
from semcomm.mi.folds import Folds

MAX_FITTED = 4096  # rows
COMPONENTS, ITERATIONS = 16, 15
MAX_MIXED_COLUMNS = 16


def _gaussianised(target: np.ndarray, training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's normal scores by a piecewise linear map, and the log of that map's slope."""
    scores, log_slope = np.empty(target.shape), np.zeros(len(target))
    for number, column in enumerate(target.T):
        knots, levels = quantile_knots(column[training])
        piece = np.searchsorted(knots[1:-1], column)
        slope = (np.diff(levels) / np.diff(knots))[piece]
        scores[:, number] = levels[piece] + slope * (column - knots[piece])
        log_slope += np.log(slope)
    return scores, log_slope


def _gaussian_mixture(points: Tensor, training: Tensor, components: int) -> Tensor:
    """(rows,): the log density at the points (rows, k), after EM on the training rows."""
    fitted, k = points[training[: MAX_FITTED if components > 1 else None]], points.shape[1]
    share = (-10 * torch.cdist(fitted[:components], fitted)).softmax(0)
    for _ in range(ITERATIONS if components > 1 else 1):
        mass = share.sum(1)[:, None, None] + 1e-9
        mean = share[:, None] @ fitted / mass
        centred = fitted - mean
        scatter = (centred * share[..., None]).mT @ centred
        ridge = 1e-9 + 1e-3 / mass * (components > 1)
        root = torch.linalg.cholesky(scatter / mass + ridge * torch.eye(k).to(mass))
        white = torch.linalg.inv(root).mT
        offset = (mass[:, 0] / len(fitted)).log() + white.logdet()[:, None]
        share = (offset - (centred @ white).square().sum(2) / 2).softmax(0)
    each = [((points - m) @ w).square().sum(1) for m, w in zip(mean, white, strict=True)]
    return (offset - torch.stack(each) / 2).logsumexp(0) - k * math.log(2 * math.pi) / 2


class Marginal:
    """The likeliest blend of Gaussians and Gaussian mixtures, on y and on its normal scores.

    A poor fit here would inflate the information, so nearest neighbours check it. Densities are of
    the `target` (rows, k) times a matrix for each fold, with the log determinant `log_volume`.
    Nothing is fitted before the first call.
    """

    def __init__(self, target: np.ndarray, folds: Folds, log_volume: Tensor) -> None:
        self.target, self.folds, self.log_volume = target, folds, log_volume
        self.error = 0.0  # nats by which the densities so far may be too low

    @cached_property
    def laws(self) -> Tensor:
        """(FOLDS, rows, laws): log densities."""
        rows, k = self.target.shape
        sizes = (1, COMPONENTS) if 1 < k <= MAX_MIXED_COLUMNS else (1,)
        found = []
        for training in self.folds.training:
            laws, normal = [], _gaussianised(self.target, training.cpu().numpy())
            for scale in (self.target, np.zeros(rows)), normal:
                points, log_slope = (torch.from_numpy(part).to(training.device) for part in scale)
                laws += [_gaussian_mixture(points, training, size) + log_slope for size in sizes]
            found.append(torch.stack(laws, 1))
        return torch.stack(found) - self.log_volume[..., None]

    @cached_property
    def entropy(self) -> tuple[float, float]:
        """By nearest neighbours, and how much lower it may be."""
        correlation = total_correlation(self.target, self.folds)
        total = column_entropies(self.target).sum() + float(self.log_volume.mean())
        return total - correlation.value, correlation.error

    def __call__(self, rows: Tensor, another: Tensor) -> Tensor:
        """ln q(y) for rows (FOLDS, n), with `another` log density as one more law in the blend."""
        laws = torch.cat([another[..., None], take_rows(self.laws, rows)], 2)
        log_weights = torch.zeros_like(laws[0, 0])
        for _ in range(2 * ITERATIONS):
            log_weights = (laws + log_weights).softmax(2).mean((0, 1)).log()
        blend = (laws + log_weights).logsumexp(2)
        (entropy, error), (count, k) = self.entropy, self.target.shape
        misfit = -float(blend.mean()) - entropy
        is_poor = misfit > 0.01 * k + 2 / count**0.5
        self.error = max(self.error, error if is_poor else misfit + error * (misfit > 0))
        return blend + misfit * is_poor
