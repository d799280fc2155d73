"""Training a critic, and scoring it on samples that it has never seen."""

from collections.abc import Callable

import torch
from torch import Tensor

from semcomm.compute.batched import BatchedAdam
from semcomm.estimators.base import Assessment, Estimator, SampleMean
from semcomm.randomness import Rng

Sampler = Callable[[int], tuple[Tensor, Tensor]]  # n -> fresh x and y, each (trials, n, d)

ADAPT_EVERY = 10  # steps between calls of `Estimator.adapt`, where the input law moves
EVALUATION_BATCH = 8192
MIN_EVALUATION_BATCHES = 8


def critic_step(
    estimator: Estimator, optimizer: BatchedAdam, x: Tensor, y: Tensor, rng: Rng, warm_up: bool
) -> Assessment:
    """Update the critic on one batch. The value returned is from before the update."""
    estimator.train()
    loss, value = estimator.assess(x.detach(), y.detach(), rng, warm_up)
    optimizer.descend(loss)
    return Assessment(loss.detach(), value)


@torch.no_grad()
def evaluate(estimator: Estimator, sample: Sampler, samples: int, rng: Rng) -> SampleMean:
    """The frozen estimator's mean value over batches of fresh samples."""
    batches = max(MIN_EVALUATION_BATCHES, samples // EVALUATION_BATCH)
    estimator.eval()
    values = torch.stack(
        [estimator.assess(*sample(samples // batches), rng).value for _ in range(batches)]
    ).double()
    return SampleMean(values.mean(0), values.std(0) / batches**0.5)
