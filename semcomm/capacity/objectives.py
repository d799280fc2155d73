"""What an input climbs while the critic is frozen."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from semcomm.channels import Channel
from semcomm.estimators import Estimator
from semcomm.randomness import Rng


class Batch(NamedTuple):
    x: Tensor
    y: Tensor
    mass: Tensor | None = None  # (trials, n): all ones, with the gradient of each x's probability


Objective = Callable[[Batch, Channel, Estimator, Rng], Tensor]


def information(batch: Batch, channel: Channel, estimator: Estimator, rng: Rng) -> Tensor:
    """(trials,): its gradient estimates that of I(X;Y), or for sequences that of its rate."""
    x, y, mass = batch
    if channel.differentiable:
        return estimator.input_objective(x, y, rng, mass)
    moved = estimator.score_objective(x, y, channel.sample(x, rng))
    return moved if mass is None else moved + estimator.input_objective(x.detach(), y, rng, mass)
