"""Negative samples, drawn where the density ratio is large and reweighted to stay unbiased.

At high SNR almost every shuffled pair has a ratio near zero, and the few that carry E_Q[e^f]
have neighbouring inputs. Sampling those on purpose replaces scoring all n² pairs.
"""

import math

import torch
from torch import Tensor

from semcomm.errors import require
from semcomm.randomness import Rng

BLOCK = 512  # rows among which vector inputs seek their partners
EVEN_SHARE = 0.25  # of those draws, which ignore distance and so bound the weights


def circle_offsets(rows: int, count: int, reach: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
    """Offsets on a circle of length 1 and their importance weights, each (trials, rows, count).

    An offset at distance d from 0 has density ∝ 1 / (d + reach), with `reach` (trials, rows or 1).
    A row's draws are stratified. For any g, E[weight * g(offset)] is the mean of g on the circle.
    """
    strata = torch.arange(count, device=rng.device)
    signed = (strata + rng.uniform(rng.trials, rows, count)) * (2 / count) - 1
    reach = reach[..., None]
    span = (0.5 / reach).log1p()
    distance = reach * (signed.abs() * span).expm1()
    return (distance * signed.sign()) % 1, 2 * span * (distance + reach)


def partners(x: Tensor, count: int, blur: Tensor | None, rng: Rng) -> tuple[Tensor, Tensor]:
    """For each row of x (trials, n, d), `count` other rows: indices and weights (trials, n, count).

    The weighted mean over them is unbiased for the mean over all pairs i ≠ j. With a `blur`
    (trials, 1), rows whose first column lies within about that distance are favoured.
    """
    trials, rows, _ = x.shape
    require(rows >= 2, "train.batch_size must be at least 2: a sample can't be its own negative")
    rank = order = torch.arange(rows, device=x.device).expand(trials, rows)
    if blur is None:
        offset = rng.uniform(trials, rows, count)
        weight = torch.ones_like(offset)
    else:
        rising, order = x.detach()[..., 0].sort(dim=1, stable=True)
        rank = torch.empty_like(order).scatter_(1, order, rank)
        # Ties make the number of close rows jump, so it is counted and not read off a slope.
        below = torch.searchsorted(rising, rising - blur)
        close = torch.searchsorted(rising, rising + blur, right=True) - below
        reach = close.clamp(min=2).gather(1, rank) / (2 * rows)
        offset, weight = circle_offsets(rows, count, reach, rng)
    shift = 1 + (offset * (rows - 1)).long().clamp(0, rows - 2)
    index = order.gather(1, ((rank[..., None] + shift) % rows).flatten(1))
    return index.view_as(shift), weight


def vector_partners(places: Tensor, count: int, rng: Rng) -> tuple[Tensor, Tensor]:
    """As `partners`, for inputs at `places` (trials, n, d) measured in deviations of the noise.

    A partner at distance r has probability ∝ (1 + r² / 10)⁻⁴. Each row's draws are stratified.
    """
    indices, weights, start = [], [], 0
    strata = torch.arange(count, device=rng.device)
    for block in places.detach().tensor_split(math.ceil(places.shape[1] / BLOCK), 1):
        trials, rows, _ = block.shape
        squares = block.square().sum(2, keepdim=True)
        distance = torch.baddbmm(squares + squares.mT, block, block.mT, alpha=-2).clamp_(0, 1e6)
        chance = distance.div_(10).add_(1).reciprocal_().square_().square_().nan_to_num_(1.0)
        chance.diagonal(dim1=1, dim2=2).zero_()
        chance.mul_((1 - EVEN_SHARE) / chance.sum(2, keepdim=True)).add_(EVEN_SHARE / (rows - 1))
        chance.diagonal(dim1=1, dim2=2).zero_()
        cumulative = chance.cumsum(2)
        level = ((strata + rng.uniform(trials, rows, count)) / count).clamp(1e-6, 1 - 1e-6)
        index = torch.searchsorted(cumulative, level * cumulative[..., -1:]).clamp(max=rows - 1)
        drawn = chance.gather(2, index)
        indices.append(start + index)
        weights.append(torch.where(drawn > 0, 1 / ((rows - 1) * drawn), 0))
        start += rows
    return torch.cat(indices, 1), torch.cat(weights, 1)
