"""The few dimensions that two sides share, by canonical correlation on training rows alone.

If x and y are smooth maps of jointly Gaussian latent variables, the leading canonical pairs of rich
enough features are those variables. Their squares and products correlate too, and come next
(Lancaster, 1957). They add no information, and are left out.
"""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from semcomm.fitting.scaling import canonical_pairs
from semcomm.mi.bases import Components
from semcomm.mi.folds import Folds

MAX_PAIRS = 64
RIDGE = 1e-6
SIGNIFICANT = 4.0  # standard errors of a held-out correlation
MAX_SELECTING, MAX_COMPARED = 2000, 1000  # held-out rows, and those compared with each other
MAX_PRODUCTS = 24  # that may explain a variate
REDUNDANT = 0.5  # the share of its variance that they must explain
NOVEL = 0.3  # the share of its own information that a pair must add to those before it
MAX_MISSES = 4  # pairs that add less, before the search ends
CLASS_CORRELATION = 0.5
CLASS_WEIGHTS = (0.5, 0.25, 0.1)  # of a Gaussian law's log likelihood
MIN_FEATURES = 4
MARGIN = 0.005  # nats that more features, or redundant pairs, must gain

Pair = tuple[Tensor, Tensor]  # of x and of y


class Pairs(NamedTuple):
    """Some canonical pairs, by number, and a Gaussian law's score with them on held-out rows."""

    score: float  # nats
    kept: list[int]
    weight: float = 1.0  # less where the rows form classes, within which that law is too sure


class Shared(NamedTuple):
    """Each side's coordinates, (rows, dimensions)."""

    held_out: Pair  # each row by projections that were fitted without it
    seen: Pair  # and by projections that were fitted with it
    pairs: Pairs


class _Choice(NamedTuple):
    pairs: Pairs
    features: Pair
    ridge: Tensor  # added to each feature's variance
    axes: Pair  # of all canonical pairs, on the first fold's training rows


def _moments(features: Pair, rows: Tensor) -> Tensor:
    """The sum of the rows' outer products, with x's features and then y's."""
    parts = (torch.cat([side[part] for side in features], 1) for part in rows.split(4096))
    return sum((part.T @ part).double() for part in parts)  # type: ignore[return-value]


def _axes(covariance: Tensor, dx: int) -> Pair:
    x_axes, y_axes, _ = canonical_pairs(covariance, dx, RIDGE)
    return x_axes[:, :MAX_PAIRS].float(), y_axes[:, :MAX_PAIRS].float()


def _is_redundant(variates: Tensor, kept: list[int], number: int) -> bool:
    """Whether products of the kept variates with the earlier ones explain this one."""
    products = (variates[:, kept[:16], None] * variates[:, None, :number]).flatten(1)
    products, own = products - products.mean(0), variates[:, number]
    likeness = (own @ products).abs() / products.norm(dim=0)
    terms = products[:, likeness.argsort(descending=True)[: min(MAX_PRODUCTS, len(own) // 20)]]
    gram = terms.T @ terms
    slopes = torch.linalg.solve(gram + 1e-4 * gram.diagonal().diag(), own @ terms)
    return bool((own - terms @ slopes).square().mean() < 1 - REDUNDANT)


def _log_likelihoods(u: Tensor, v: Tensor, rho: Tensor) -> Tensor:
    """(v, u): of a Gaussian law on one pair, up to a constant."""
    u, v, deviation = u[:MAX_COMPARED], v[:MAX_COMPARED], (2 - 2 * rho**2).sqrt()
    return ((v / deviation)[:, None] - u * rho / deviation).square_().neg_()


def _contrast(scores: Tensor) -> tuple[float, float]:
    """The InfoNCE bound, and the share of a further gain that it would still show."""
    own = scores.log_softmax(1).diagonal().clamp(min=-15)
    return float(own.mean()) + math.log(len(own)), 1 - float(own.exp().mean())


def _best_pairs(u: Tensor, v: Tensor) -> Pairs:
    """Of held-out canonical variates (rows, pairs), those that tell the most."""
    u, v = (side.clamp(-6, 6) for side in (u, v))
    u, v = ((side - side.mean(0)) / side.std(0).clamp(min=1e-6) for side in (u, v))
    rho = (u * v).mean(0).clamp(max=0.9999)
    related = (rho * len(u) ** 0.5 > SIGNIFICANT).nonzero()[:, 0].tolist()
    kept: list[int] = []
    scores, best, headroom, misses = u.new_zeros(1), 0.0, 1.0, 0
    for number in related:
        if misses == MAX_MISSES or (kept and all(_is_redundant(s, kept, number) for s in (u, v))):
            continue
        trial = scores + _log_likelihoods(u[:, number], v[:, number], rho[number])
        score, room = _contrast(trial)
        own = -math.log1p(-(float(rho[number]) ** 2)) / 2
        if score > best + NOVEL * room * headroom * own - 1e-3:
            kept, scores, best, headroom = [*kept, number], trial, score, room
        else:
            misses += 1
    # Classes are told apart by all pairs, although the first few nearly determine the rest.
    found, strong = Pairs(best, kept), [n for n in related if rho[n] > CLASS_CORRELATION]
    if not strong:
        return found
    each = (_log_likelihoods(u[:, number], v[:, number], rho[number]) for number in strong)
    scores = functools.reduce(torch.add, each)
    classes = max(Pairs(_contrast(weight * scores)[0], strong, weight) for weight in CLASS_WEIGHTS)
    # With few rows, many redundant pairs can match the right ones by chance.
    return classes if classes.score > best + 3 / len(u) ** 0.5 else found


def _choices(basis: Sequence[Components], folds: Folds) -> Iterator[_Choice]:
    """With ever more components. A ridge halves the weight of the one at `size`."""
    training, held_out = folds.training[0], folds.held_out[0, :MAX_SELECTING]
    widths = [len(side.deviations) for side in basis]
    covariance = _moments((basis[0].white, basis[1].white), training) / len(training)
    for halving in range(max(0, int(math.log2(max(widths) / MIN_FEATURES))), -1, -1):
        size = max(widths) >> halving
        x, y = (side.white[:, : 2 * size] for side in basis)
        ridge = torch.cat([_ridge(side.deviations, size) for side in basis])
        places = torch.cat([torch.arange(x.shape[1]), widths[0] + torch.arange(y.shape[1])])
        places = places.to(x.device)
        axes = _axes(covariance[places][:, places] + ridge.diag(), x.shape[1])
        pairs = _best_pairs(x[held_out] @ axes[0], y[held_out] @ axes[1])
        yield _Choice(pairs, (x, y), ridge, axes)


def _ridge(deviations: Tensor, size: int) -> Tensor:
    if size >= len(deviations):
        return torch.zeros_like(deviations)
    return (deviations[size] / deviations[: 2 * size]).square()


def _cross_fitted(choice: _Choice, folds: Folds) -> Shared:
    """Each fold's projections are turned to match the first fold's, so that rows can be pooled."""
    features, dx = choice.features, choice.features[0].shape[1]
    first = [
        side @ axes[:, choice.pairs.kept] for side, axes in zip(features, choice.axes, strict=True)
    ]
    held_out, seen = ([side.clone() for side in first] for _ in range(2))
    moments = [_moments(features, rows) for rows in folds.held_out]
    for fold in range(1, len(moments)):
        covariance = (torch.stack(moments).sum(0) - moments[fold]) / folds.training.shape[1]
        own = [
            side @ axes[:, : max(choice.pairs.kept) + 1]
            for side, axes in zip(
                features, _axes(covariance + choice.ridge.diag(), dx), strict=True
            )
        ]
        rows = folds.training[fold]
        overlap = own[0][rows].T @ first[0][rows] + own[1][rows].T @ first[1][rows]
        left, _, right = torch.linalg.svd(overlap, full_matrices=False)
        for sides, rows in (held_out, folds.held_out[fold]), (seen, folds.seen[fold]):
            for side, variates in zip(sides, own, strict=True):
                side[rows] = variates[rows] @ left @ right
    return Shared((held_out[0], held_out[1]), (seen[0], seen[1]), choice.pairs)


def shared_dimensions(
    bases: Iterable[Sequence[Components]], folds: Folds, rival: float
) -> Shared | None:
    """From the best of the `bases`, if a Gaussian law on them scores more than `rival`."""
    best = None
    for basis in bases:
        for choice in _choices(basis, folds):
            if choice.pairs.score > (best.pairs.score + MARGIN if best else rival):
                best = choice
    return best and _cross_fitted(best, folds)
