"""From a fitted model to each row's information density, ln p(x, y) / (p(x) p(y))."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semcomm.mi.columns import PreparedSide
from semcomm.mi.folds import Folds
from semcomm.mi.marginal import Marginal

BLOCK, LARGE_BLOCK = 512, 2048  # rows that are compared with each other
SMALL_BIAS = 0.02  # nats; a block's size that moves the value by less needs no remedy
MAX_BIAS = 1.0  # nats, of one row; past it, first order no longer holds
MAX_ISOLATED = 0.001  # the share of rows that may be past that
MAX_PAIRS = 2**19  # held at once
MAX_WORK = 2**28  # pairs times components, past which blocks get smaller
MAX_STATES = 4096  # of a discrete x, for a sum over all of them
MISFIT = 0.015  # the share of the first two nats that a network's form may miss
FLOOR = 1e-4  # the weight of "independent" in every model, which limits the cost of an outlier


class FoldScore(NamedTuple):
    """A candidate's mean information density, in nats."""

    held_out: float
    gap: float  # how much higher it is on training rows
    stderr: float
    shortfall: float = 0.0  # how much more there may be, beyond what the gap shows
    trust: float = 0.0  # the share of the gap's correction that theory vouches for
    excess: float = 0.0  # how much a poor law of y alone may have added
    has_marginal: bool = False  # whether that law was fitted, and isn't a mean over other rows

    @property
    def value(self) -> float:
        """Fitting gains as much on training rows as it loses on others (Akaike's argument)."""
        return self.held_out + self.gap / 2

    @property
    def least(self) -> float:
        return self.held_out + self.trust * self.gap / 2 - self.excess

    @property
    def most(self) -> float:
        """A model that stopped early or was shrunk has missed more than the gap's half."""
        misfit = MISFIT * min(max(self.value, 0), 2)
        return self.value + (1 - self.trust) * (self.gap + misfit) + self.shortfall


INDEPENDENT = FoldScore(0.0, 0.0, 0.0)


def summarised(held_out: Tensor, seen: Tensor, folds: Folds) -> FoldScore:
    """From each row's density under a model that hasn't seen it, and under one that has."""
    gap = max(0.0, float(seen.mean() - held_out.mean()))
    return FoldScore(float(held_out.mean()), gap, folds.stderr(held_out, folds.held_out))


class Comparison(NamedTuple):
    """Tensors are (FOLDS, n), for each of the `rows`."""

    rows: Tensor
    own: Tensor  # ln q(y | x)
    others: Tensor  # ln of the mean of q(y | x') over the rows of other groups
    all_rows: Tensor  # the same over all rows, the own one included

    @property
    def bias(self) -> Tensor:
        """With a row's own x in the mean, its density errs low (InfoNCE), and without, high.

        To first order both errors have this size.
        """
        return ((self.all_rows - self.others) / 2).clamp(max=MAX_BIAS)

    @property
    def is_accurate(self) -> bool:
        """Under heavy tails a few rows have no other near them, and each may lose many nats."""
        isolated = (self.bias == MAX_BIAS).double().mean()
        return bool(self.bias.mean() < SMALL_BIAS and isolated <= MAX_ISOLATED)

    @property
    def densities(self) -> Tensor:
        return floored(self.own - self.all_rows + self.bias)


class Residuals(NamedTuple):
    """What a regression leaves of y."""

    values: Tensor  # (rows, k), each by the fit that hasn't seen its row
    model: "Model"  # of their law, given x
    misfit: float  # nats by which their shape clearly differs from that law's


class Model(ABC):
    """One fit for each fold. Arguments are row numbers of shape (FOLDS, n)."""

    components = 1
    # Where `pairs` is a normalised density, a fitted q(y) removes the ceiling of ln(rows).
    marginal: Marginal | None = None

    @abstractmethod
    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        """(FOLDS, y, x): ln q(y | x), up to any function of y."""

    def residuals(self) -> Residuals | None:
        return None

    def most_on_few_rows(self, folds: Folds) -> float:
        """What `score` can't exceed: a mean over other rows alone makes each density err high."""
        few = _within_blocks(self, folds.held_out[:, : BLOCK // 2], BLOCK, folds)
        densities = floored(few.own - few.others)
        return float(densities.mean()) + 3 * folds.stderr(densities, few.rows)

    def score(self, folds: Folds, x: PreparedSide) -> FoldScore:
        """The mean of ln q(y | x) / E q(y | X): the rate of a receiver that believes the model."""
        sets = folds.held_out, folds.seen
        affordable = MAX_WORK // (len(x.states) * self.components)
        if x.is_discrete and x.states.max() < min(MAX_STATES, 4 * affordable):
            held_out, seen = (_against_states(self, rows, x.states) for rows in sets)
            return summarised(held_out.densities, seen.densities, folds)
        size, large_size = (min(n, max(n // 4, affordable)) for n in (BLOCK, LARGE_BLOCK))
        small, seen = (_within_blocks(self, rows, size, folds) for rows in sets)
        found = summarised(small.densities, seen.densities, folds)
        if small.is_accurate:
            return found
        large = _within_blocks(self, folds.held_out, large_size, folds)
        bias = float(large.bias.mean())
        found = summarised(large.densities, large.densities + found.gap, folds)
        if not large.is_accurate and (marginal := self.marginal):
            own, unfitted, fitted = (
                floored(each.own - marginal(each.rows, each.others))
                for each in (large, small, seen)
            )
            score = summarised(own, own + fitted.mean() - unfitted.mean(), folds)
            if (gain := score.held_out - (found.held_out - bias)) > 0:
                return score._replace(excess=min(gain, marginal.error), has_marginal=True)
        return found._replace(shortfall=2 * max(0.0, bias - SMALL_BIAS))


class Independent(Model):
    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        return torch.zeros(*y_rows.shape, x_rows.shape[1], device=x_rows.device)


def floored(densities: Tensor) -> Tensor:
    return torch.logaddexp(densities + math.log1p(-FLOOR), densities.new_tensor(math.log(FLOOR)))


def blocks(rows: Tensor, size: int) -> tuple[Tensor, ...]:
    return rows.tensor_split(math.ceil(rows.shape[1] / size), 1)


def _within_blocks(model: Model, rows: Tensor, size: int, folds: Folds) -> Comparison:
    found = []
    for block in blocks(rows, size):
        places = torch.arange(block.shape[1], device=rows.device)
        for place in places.split(max(1, MAX_PAIRS // block.numel())):
            scores = model.pairs(block, block[:, place])
            own, top = scores[:, place - place[0], place], scores.amax(2)
            weights = (scores - top[..., None]).exp_()
            is_same = folds.is_same_group(block[:, place], block)
            all_rows, count = weights.mean(2), len(places) - is_same.sum(2)
            others = weights.masked_fill_(is_same, 0).sum(2).clamp(min=1e-30) / count
            # A fold that holds one group has no others.
            means = torch.stack([others.where(count > 0, all_rows), all_rows])
            found.append(torch.cat([own[None].double(), top + means.double().log()]))
    return Comparison(rows, *torch.cat(found, 2))


def _against_states(model: Model, rows: Tensor, states: np.ndarray) -> Comparison:
    """The mean is a sum over the values of a discrete x, weighted by their counts."""
    _, *arrays = np.unique(states, return_index=True, return_counts=True)
    first, counts, codes = (torch.from_numpy(part).to(rows.device) for part in (*arrays, states))
    found, total = [], len(states)
    for part in blocks(rows, max(1, MAX_PAIRS // (len(rows) * len(first)))):
        scores, place = model.pairs(first.expand(len(rows), -1), part), codes[part][..., None]
        own = scores.gather(2, place)
        scores = (scores + counts.log()).scatter_(2, place, own + (counts[place] - 1).log())
        found.append(torch.stack([own[..., 0], scores.logsumexp(2)]))
    own, others = torch.cat(found, 2).double()
    all_rows = torch.logaddexp(own, others) - math.log(total)
    return Comparison(rows, own, others - math.log(total - 1), all_rows)
