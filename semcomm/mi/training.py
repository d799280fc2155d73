"""Training a network for as long as it gains on held-out rows."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from semcomm.errors import TrainingFailed
from semcomm.fitting.loop import History, UntilPlateau, fit
from semcomm.mi.folds import Folds
from semcomm.mi.method import FitSettings
from semcomm.mi.networks import Encoder, Network
from semcomm.mi.scoring import BLOCK, blocks
from semcomm.randomness import Rng

CHECK_EVERY = 50  # steps; fewer where there are few rows, which are soon overfitted
MAX_CHECKED = 4096  # rows of each fold
LASSO_WARM_UP = 400  # steps; some inputs matter only together with others


def _batches(rows: Tensor, size: int, rng: Rng) -> Iterator[Tensor]:
    """Pass after pass over each fold's rows (FOLDS, n), in random order."""
    while True:
        yield from rows.gather(1, rng.permutation(rows.shape[1])).unfold(1, size, size).unbind(1)


def train(network: Network, folds: Folds, settings: FitSettings, rng: Rng, rival: float) -> History:
    """Leave the network at its best, or give up early if it can't catch the `rival` score."""
    rows = folds.training.shape[1]
    size = min(settings.batch_size, rows)
    batches = _batches(folds.training, size, rng)
    encoders = [part for part in network.modules() if isinstance(part, Encoder)]

    def validate() -> float:
        held_out = blocks(folds.held_out[:, :MAX_CHECKED], BLOCK)
        return float(torch.stack([network.objective(block) for block in held_out]).mean())

    def shrink(step: int, learning_rate: float) -> None:
        for encoder in encoders:
            encoder.shrink(learning_rate * min(1, step / LASSO_WARM_UP))

    schedule = UntilPlateau(
        settings.steps,
        settings.learning_rate,
        check_every=min(CHECK_EVERY, max(10, 2 * rows // size)),
        clip=settings.clip or 1.0,
        rival=rival,
        patience=settings.patience,
    )
    history = fit(
        network,
        lambda: network.objective(next(batches)),
        validate,
        schedule,
        rng,
        after_step=shrink,
    )
    if math.isinf(history.best):
        raise TrainingFailed(min(history.scores))
    return history
