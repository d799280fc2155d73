"""From a fitted model to each row's information, ln p(x, y) / (p(x) p(y))."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semcomm.mi.columns import Columns
from semcomm.mi.folds import Folds

BLOCK, LARGE_BLOCK = 512, 2048  # rows that are compared with each other
CLOSE = 0.02  # nats; a ceiling that moves the value by less needs no remedy
MAX_PAIRS = 2**19  # held at once
MAX_WORK = 2**28  # pairs times components, past which blocks get smaller
MAX_STATES = 4096  # of a discrete x, for a sum over all of them
MISFIT = 0.015  # the share of the first two nats that a network's form may miss
FLOOR = 1e-4  # the weight of "independent" in every model, which limits the cost of an outlier


class Score(NamedTuple):
    """A candidate's mean information, in nats."""

    held_out: float
    gap: float  # how much higher it is on training rows
    stderr: float
    doubt: float = 0.0  # how much more there may be, beyond what the gap shows
    trust: float = 0.0  # the share of the gap's correction that theory vouches for

    @property
    def value(self) -> float:
        """Fitting gains as much on training rows as it loses on others (Akaike's argument)."""
        return self.held_out + self.gap / 2

    @property
    def assured(self) -> float:
        return self.held_out + self.trust * self.gap / 2

    @property
    def most(self) -> float:
        """A model that stopped early or was shrunk has missed more than the gap's half."""
        misfit = MISFIT * min(max(self.value, 0), 2)
        return self.value + (1 - self.trust) * (self.gap + misfit) + self.doubt


def summarised(held_out: Tensor, seen: Tensor) -> Score:
    """From each row's information under a model that hasn't seen it, and one that has."""
    gap = max(0.0, float(seen.mean() - held_out.mean()))
    return Score(float(held_out.mean()), gap, float(held_out.std()) / held_out.numel() ** 0.5)


class Comparison(NamedTuple):
    """Tensors are (FOLDS, n), for each of the `rows`."""

    rows: Tensor
    own: Tensor  # ln q(y | x)
    others: Tensor  # the log of the mean of q(y | x') over other rows
    size: int  # the number of those rows, with the own one

    def _included(self) -> Tensor:
        share = 1 / self.size
        return torch.logaddexp(self.own + math.log(share), self.others + math.log1p(-share))

    def reach(self) -> Tensor:
        """With a row's own x in the mean, its information errs low (InfoNCE), and without, high.

        To first order both errors have this size.
        """
        return (self._included() - self.others).clamp(max=2) / 2

    def terms(self) -> Tensor:
        return floored(self.own - self._included() + self.reach())


class Model(ABC):
    """One fit for each fold. Arguments are row numbers of shape (FOLDS, n)."""

    components = 1

    @abstractmethod
    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        """(FOLDS, y, x): ln q(y | x), up to any function of y."""

    def sharp_terms(self, compared: Comparison) -> Tensor | None:
        """Each row's information by a way that has no ceiling, if the model has one."""
        return None


def floored(terms: Tensor) -> Tensor:
    return torch.logaddexp(terms + math.log1p(-FLOOR), terms.new_tensor(math.log(FLOOR)))


def blocks(rows: Tensor, size: int) -> tuple[Tensor, ...]:
    return rows.tensor_split(math.ceil(rows.shape[1] / size), 1)


def _against(model: Model, rivals: Tensor, counts: Tensor, rows: Tensor, place: Tensor) -> Tensor:
    """(2, FOLDS, n): `own` and `others`. Each rival stands for `counts` rows, and `place` says
    which rival has the row's own x.
    """
    found, size = [], max(1, MAX_PAIRS // rivals.numel())
    for part, own in zip(blocks(rows, size), blocks(place[..., None], size), strict=True):
        scores = model.pairs(rivals, part)
        score = scores.gather(2, own)
        scores = (scores + counts.log()).scatter_(2, own, score + (counts[own] - 1).log())
        found.append(torch.stack([score[..., 0], scores.logsumexp(2) - (counts.sum() - 1).log()]))
    return torch.cat(found, 2).double()


def _within_blocks(model: Model, rows: Tensor, size: int) -> Comparison:
    found = []
    for block in blocks(rows, size):
        place = torch.arange(block.shape[1], device=rows.device)
        found.append(_against(model, block, torch.ones_like(place), block, place.expand_as(block)))
    own, others = torch.cat(found, 2)
    return Comparison(rows, own, others, block.shape[1])


def _against_states(model: Model, rows: Tensor, states: np.ndarray) -> Comparison:
    _, *arrays = np.unique(states, return_index=True, return_counts=True)
    first, counts, codes = (torch.from_numpy(part).to(rows.device) for part in (*arrays, states))
    own, others = _against(model, first.expand(len(rows), -1), counts, rows, codes[rows])
    return Comparison(rows, own, others, len(states))


def scored(model: Model, folds: Folds, x: Columns) -> Score:
    """The mean of ln q(y | x) / E q(y | X): the rate of a receiver that believes the model."""
    sets = folds.held_out, folds.seen
    affordable = MAX_WORK // (len(x.states) * model.components)
    block, large_block = (min(size, max(size // 4, affordable)) for size in (BLOCK, LARGE_BLOCK))
    if x.is_discrete and x.states.max() < min(MAX_STATES, 4 * affordable):
        return summarised(*(_against_states(model, rows, x.states).terms() for rows in sets))
    small, seen = (_within_blocks(model, rows, block) for rows in sets)
    found = summarised(small.terms(), seen.terms())
    if small.reach().mean() < CLOSE:
        return found
    large = _within_blocks(model, folds.held_out, large_block)
    reach = float(large.reach().mean())
    found = summarised(large.terms(), large.terms() + found.gap)
    sharp = model.sharp_terms(large) if reach > CLOSE else None
    if sharp is None or sharp.mean() < found.held_out - reach:
        return found._replace(doubt=2 * max(0.0, reach - CLOSE))
    unfitted, fitted = (model.sharp_terms(compared) for compared in (small, seen))
    assert unfitted is not None and fitted is not None
    return summarised(sharp, sharp + fitted.mean() - unfitted.mean())
