"""A constellation's rates from samples, by the field's Gaussian receiver and by a learned one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semcomm.constellations.channel_model import LinearModel, fit_model
from semcomm.constellations.rates import log_posteriors
from semcomm.randomness import Rng

SCORES_AT_ONCE = 2**19  # they then stay in the cache
MAX_TRAINING_ROWS = 200_000
MAX_OUTCOMES = 256

Joint = Callable[[slice], Tensor]  # rows -> (rows, symbols) ∝ q(x, y)


class Posteriors(NamedTuple):
    """For each sample. Each mean is at most minus a conditional entropy."""

    symbol: np.ndarray  # ln q(x | y)
    bits: np.ndarray  # Σ ln q(bᵢ | y)


@torch.no_grad()
def _scored(joint: Joint, symbols: Tensor, size: int) -> Posteriors:
    step = SCORES_AT_ONCE // size
    pieces = (slice(start, start + step) for start in range(0, len(symbols), step))
    found = [log_posteriors(joint(rows), symbols[rows]) for rows in pieces]
    return Posteriors(*(torch.cat(parts).double().numpy() for parts in zip(*found, strict=True)))


@torch.no_grad()
def _by_model(
    model: LinearModel, points: Tensor, prior: Tensor, symbols: Tensor, y: Tensor
) -> Posteriors:
    law, white = model(points), model.white(y)
    return _scored(lambda rows: law.joint(white[rows], prior), symbols, len(points))


def gaussian_receiver(
    points: np.ndarray, probability: np.ndarray, symbols: np.ndarray, y: np.ndarray
) -> Posteriors:
    """It takes y (n, ·) for a linear map of `points[symbols]`, plus white Gaussian noise."""
    shape, prior, sent, heard = map(
        torch.tensor, (points, probability, symbols.astype(np.int64), y)
    )
    few = slice(MAX_TRAINING_ROWS)
    model = LinearModel(shape[sent[few]], heard[few], is_isotropic=True)
    return _by_model(model, shape, prior, sent, heard)


def _by_counts(
    outcomes: Tensor, prior: Tensor, sent: Tensor, learn: slice, score: slice
) -> Posteriors:
    size, kinds = len(prior), int(outcomes.max()) + 1
    counts = (
        (outcomes[learn] * size + sent[learn]).bincount(minlength=kinds * size).view(kinds, size)
    )
    table = (counts + 0.5 * prior).float()
    return _scored(lambda rows: table[outcomes[score][rows]], sent[score], size)


def learned_receiver(
    points: np.ndarray, probability: np.ndarray, symbols: np.ndarray, y: np.ndarray, rng: Rng
) -> Posteriors:
    """Each half of the samples is scored by a model of the other half."""
    shape, prior, sent, heard = map(
        torch.tensor, (points, probability, symbols.astype(np.int64), y)
    )
    middle = len(sent) // 2
    halves, found = (slice(middle), slice(middle, None)), []
    is_discrete = len(np.unique(y[:20_000], axis=0)) <= min(MAX_OUTCOMES, len(y) // 100)
    outcomes = (
        torch.from_numpy(np.unique(y, axis=0, return_inverse=True)[1]) if is_discrete else None
    )
    for score, learn in (halves, halves[::-1]):
        if outcomes is not None:
            found.append(_by_counts(outcomes.flatten(), prior, sent, learn, score))
            continue
        few = slice(MAX_TRAINING_ROWS)
        model = fit_model(shape[sent[learn][few]], heard[learn][few], rng)
        found.append(_by_model(model, shape, prior, sent[score], heard[score]))
    return Posteriors(*map(np.concatenate, zip(*found, strict=True)))
