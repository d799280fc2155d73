"""Tests for dependence that a fitted model has missed. They use none of the networks.

Given y, the model has a posterior over the x of a block of held-out rows, and so a prediction of
any feature of x. If the model is right, nothing about y tells the prediction's error. The same
holds with the sides swapped. Each test returns the nats that a better model could gain, or 0 where
chance explains what it found.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from semcomm.mi.columns import prepared
from semcomm.mi.folds import Folds
from semcomm.mi.scoring import BLOCK, FoldScore, Model, blocks
from semcomm.mi.views import PairView, Probes, as_side

MAX_CHECKED = 2000  # rows of each fold
MAX_QUERIES, NEIGHBOURS = 3000, 6
MAX_NEIGHBOUR_FEATURES = 128
OUTLIERS = 8  # rows, in each feature
PARTS = 20  # independent sets of rows, whose moments are compared
SIGNIFICANT, SIGNIFICANT_OF_MANY = 3.5, 6.0  # standard errors


class Missed(NamedTuple):
    """In nats."""

    dependence: float = 0.0
    shape: float = 0.0  # by which the residuals' law differs from the model's
    shape_loss: float = 0.0  # the part of that which costs information


def _errors(model: Model, x: Tensor, y: Tensor, folds: Folds) -> tuple[Tensor, Tensor, Tensor]:
    """Held-out rows, and the errors of the features x and y, each predicted from the other side."""
    found, size = [], max(BLOCK // 2, BLOCK // model.components)
    for block in blocks(folds.held_out[:, :MAX_CHECKED], size):
        is_related = folds.is_same_group(block, block) & (block[..., None] != block[:, None])
        of_x = model.pairs(block, block).masked_fill(is_related, -math.inf).softmax(2)
        of_y = of_x.mT / of_x.sum(1)[..., None].clamp(min=1e-30)
        errors = (
            side[block] - posterior @ side[block] for side, posterior in ((x, of_x), (y, of_y))
        )
        found.append([part.flatten(0, 1) for part in (block, *errors)])
    rows, x_errors, y_errors = map(torch.cat, zip(*found, strict=True))
    return rows, x_errors, y_errors


def _decorrelated(features: Tensor) -> Tensor:
    """Whitened symmetrically, so that each column stays near what it was."""
    features = features - features.mean(0)
    variance, axes = torch.linalg.eigh((features.T @ features).double() / len(features))
    scales = (variance.clamp(min=0) + 0.02 * variance.mean() + 1e-6).rsqrt()
    white = features @ (axes * scales @ axes.T).float()
    # Only outliers are clipped. Clipping each row of a rare label would shift its errors' mean.
    limit = white.abs().topk(min(OUTLIERS, len(white)), 0).values[-1].clamp(min=6)
    return white.clamp_(-limit, limit)


def _by_moments(errors: Tensor, features: Tensor, groups: Tensor) -> float:
    """A score test: ½ Σ ρ², over the correlations ρ of y's features with the errors in x's.

    Products of the correlations in different parts of the rows estimate ρ² without bias. Their sum
    shows many weak correlations, and single ones show a few strong ones.
    """
    a, b = _decorrelated(errors), _decorrelated(features)
    part = groups.unique(return_inverse=True)[1] % PARTS
    count = int(part.max()) + 1
    parts = torch.stack([(a[part == p].T @ b[part == p]).flatten() for p in range(count)])
    parts *= count / len(a)
    mean, variance = parts.mean(0), parts.var(0)
    parts -= mean
    products = (parts @ parts.T).double()
    apart = products[~torch.eye(count, dtype=torch.bool, device=a.device)]
    total = float(mean.square().sum() - variance.sum() / count)
    stderr = float(apart.std()) / (count * (count - 1) / 2) ** 0.5
    is_clear = mean.square() * count > SIGNIFICANT_OF_MANY**2 * variance.maximum(variance.mean())
    found = max(total * (total > SIGNIFICANT * stderr), float(mean[is_clear].square().sum()))
    # At a high SNR, many pairs of features measure the same thing.
    repeats = float(apart.var() / variance.sum().clamp(min=1e-12)) * len(a) / count
    return found / 2 / max(1.0, repeats)


def _neighbours(points: Tensor, groups: Tensor) -> Tensor:
    """(queries, NEIGHBOURS): for the first rows, the nearest ones of other groups."""
    # Among equal points, each row gets other neighbours.
    places = torch.arange(len(points), device=points.device)
    points = torch.cat([points, 0.1 * (places[:, None] * 0.618034 % 1) * _has_ties(points)], 1)
    found = []
    for part in places[:MAX_QUERIES].split(BLOCK):
        distances = torch.addmm(points.square().sum(1), points[part], points.T, alpha=-2)
        distances.masked_fill_(groups[part, None] == groups, math.inf)
        found.append(distances.topk(NEIGHBOURS, largest=False, sorted=False).indices)
    return torch.cat(found)


def _has_ties(points: Tensor) -> bool:
    return len(points[:1000].unique(dim=0)) < 0.9 * len(points[:1000])


def _by_neighbours(errors: Tensor, nearest: Tensor, rows: Tensor, folds: Folds) -> float:
    """½ Σ ρ, over the correlations ρ of each error with that of the rows nearest on the other side.

    ρ is the share of the error's variance that the other side could still explain.
    """
    products = (errors[: len(nearest)] * errors[nearest].mean(1)).sum(1) / 2
    # A pair of neighbours may be counted from both ends.
    gain, stderr = float(products.mean()), 1.2 * folds.stderr(products, rows[: len(nearest)])
    return gain if gain > SIGNIFICANT * stderr else 0.0


def _missed_dependence(model: Model, x: Probes, y: Probes, folds: Folds) -> float:
    """In nats, by the test that finds the most."""
    of_x, of_y = (torch.cat([side.coordinates, side.features], 1) for side in (x, y))
    rows, *errors = _errors(model, of_x, of_y, folds)
    groups = folds.groups[rows]
    found = [_by_moments(errors[0][:, x.coordinates.shape[1] :], y.features[rows], groups)]
    in_coordinates = []  # a distortion of each side costs its own nats
    for own, side, other in (errors[0], x, y), (errors[1], y, x):
        few, many = own.tensor_split([side.coordinates.shape[1]], 1)
        few, many = _decorrelated(few), _decorrelated(many[:, :MAX_NEIGHBOUR_FEATURES])
        nearest = [_neighbours(points[rows], groups) for points in other.points]
        in_coordinates.append(max(_by_neighbours(few, each, rows, folds) for each in nearest))
        found += [_by_neighbours(many, each, rows, folds) for each in nearest]
    return max(*found, sum(in_coordinates))


def missed_by(model: Model, score: FoldScore, sides: list[Probes], folds: Folds) -> Missed:
    """`sides` are the model's x and its y."""
    x, y = sides
    dependence = _missed_dependence(model, x, y, folds)
    if not (residuals := model.residuals()):
        return Missed(dependence)
    shape = max(0.0, residuals.misfit - score.gap / 2)
    if not score.has_marginal:
        # The noise's shape matters as far as x explains y, so not at all where it explains nothing.
        explained = -math.expm1(-2 * max(0.0, score.value) / residuals.values.shape[1])
        return Missed(dependence, shape, explained * shape)
    # The posterior is then mostly on a row's own x, so the noise itself is tested too.
    noise = PairView(prepared(as_side(residuals.values)), residuals.values.device)
    probes = Probes(noise.features(0), noise.points[0], noise.points)
    return Missed(
        max(dependence, shape, _missed_dependence(residuals.model, x, probes, folds)), shape
    )
