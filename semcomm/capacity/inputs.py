"""What the search needs of an input family, and the frozen law that it ends with."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.objectives import Batch
from semcomm.channels import Channel
from semcomm.compute.batched import take_rows
from semcomm.estimators import Estimator
from semcomm.estimators.base import SampleMean
from semcomm.parts import Part
from semcomm.randomness import Rng, draw_indices


class InputLaw(NamedTuple):
    """One discrete law per trial, in float64."""

    points: Tensor  # (trials, m, d)
    probability: Tensor  # (trials, m)

    def sample(self, count: int, rng: Rng) -> Tensor:
        """Independent draws, (trials, count, d)."""
        return take_rows(self.points, draw_indices(self.probability, count, rng)).float()

    def of_trial(self, trial: int) -> tuple[np.ndarray, np.ndarray]:
        """Points and their probabilities. Scalars come as (m,), distinct and in rising order."""
        points, probability = (
            part[trial].cpu().numpy() for part in (self.points, self.probability)
        )
        points, probability = points[probability > 0], probability[probability > 0]
        if points.shape[1] > 1:
            return points, probability
        distinct, position = np.unique(points[:, 0], return_inverse=True)
        return distinct, np.bincount(position, probability)


class PairSource(Protocol):
    def pairs(self, count: int, rng: Rng) -> tuple[Tensor, Tensor]:
        """Fresh inputs and the channel's outputs, each (trials, count, ·).

        An input with memory gives sequences, (trials, time, streams, ·), of about as many symbols.
        """


class _Frozen(NamedTuple):
    law: InputLaw
    channel: Channel

    def pairs(self, count: int, rng: Rng) -> tuple[Tensor, Tensor]:
        x = self.law.sample(count, rng)
        return x, self.channel.sample(x, rng)


def sobol_levels(count: int, dimensions: int, device: torch.device) -> Tensor:
    """(count, dimensions): a fixed set that fills the open unit cube evenly."""
    with torch.device("cpu"):
        levels = torch.quasirandom.SobolEngine(dimensions, scramble=True, seed=0).draw(count)
    return levels.clamp(1e-7, 1 - 1e-7).to(device)


class InputModel(nn.Module, Part, ABC):
    """A family of input laws that meet a constraint by construction, one member per trial."""

    learning_rate = 0.0  # for a family with parameters
    needs_score = True  # whether, without the channel's gradient, it takes one from the critic
    needs_gradient = False  # whether it can't do without the channel's
    takes_vectors = True
    has_memory = False
    keeps_to_support = False  # whether it can stay on a channel's `support`
    is_discrete = False  # whether the number of its points is a result
    channel: Channel

    def defaults(self, task: str) -> dict[str, Any]:
        return {"estimator": "likelihood"}

    @abstractmethod
    def build(self, channel: Channel, constraint: Constraint, rng: Rng) -> None:
        """Keep the channel, and create the parameters."""

    @abstractmethod
    def sample(self, count: int, rng: Rng) -> Tensor:
        """Inputs (trials, count, input_dim)."""

    @abstractmethod
    def law(self) -> InputLaw:
        """The law that is evaluated, audited and exported."""

    def pairs(self, count: int, rng: Rng) -> tuple[Tensor, Tensor]:
        x = self.sample(count, rng)
        return x, self.channel.sample(x, rng)

    def frozen(self, rate: float) -> PairSource:
        """What the critic is scored on, once the parameters have stopped moving.

        The input carries about `rate` nats, which says how many points its law needs.
        """
        return _Frozen(self.law(), self.channel)

    def batch(self, count: int, rng: Rng) -> Batch:
        """Fresh samples that carry gradients to the parameters."""
        return Batch(*self.pairs(count, rng))

    def measure(self, rows: int, rng: Rng) -> SampleMean | None:
        """The law's rate on fresh rows, for a family that holds a tested model of the channel."""
        return None

    def tidy(self, estimator: Estimator, progress: float, rng: Rng) -> None:
        """Simplify the law. Called now and then, with `progress` rising from 0 to 1."""

    def numbers(self, batch_size: int) -> int:
        """About how many numbers one trial holds at once."""
        return 0

    def expected_rate(self, trial: int) -> float:
        """Nats that the family itself expects of its law, if it has a view."""
        return -math.inf

    def ceiling(self) -> float:
        """Nats past which the family has too few points."""
        return math.inf
