"""A region's inputs, scored by a neural estimator such as MINE or the χ² bound.

By the chain rule the sum rate is I(X₂;Y) + I(X₁;Y | X₂). So each term has one sender's input, and
every estimator of a single channel serves.
"""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import InputLaw, InputModel, PairSource
from semcomm.capacity.points.simulation import ROUNDING
from semcomm.capacity.problem import Problem
from semcomm.capacity.search import CapacitySearch, SearchSettings
from semcomm.channels import Channel
from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.estimators.fitting import EVALUATION_BATCH
from semcomm.multiuser.joint import JointChannel
from semcomm.multiuser.region import Region
from semcomm.randomness import Rng, stream_seed


class FixedInput(InputModel):
    needs_score = False

    def __init__(self, fixed: InputLaw) -> None:
        super().__init__()
        self.fixed = fixed

    def build(self, channel: Channel, constraint: Constraint, rng: Rng) -> None:
        self.channel = channel

    def sample(self, count: int, rng: Rng) -> Tensor:
        return self.fixed.sample(count, rng)

    def law(self) -> InputLaw:
        return self.fixed


class OneSender(Channel):
    """The channel of sender 0 or 1, with the other's input as unknown noise."""

    def __init__(self, joint: JointChannel, laws: list[InputLaw], sender: int, rng: Rng) -> None:
        self.joint, self.sender, self.input_dim = joint, sender, joint.sender_dim
        self.law_of_input, self.law_of_other = laws[sender], laws[1 - sender]
        self.differentiable = joint.channel.differentiable
        x = self.law_of_input.sample(EVALUATION_BATCH, rng)
        other, y = self.with_other(x, rng)
        design = torch.cat([x, other, torch.ones_like(y[..., :1])], 2)
        # Of the output on each input, by least squares: (trials, input_dim, dy).
        self.slope, self.other_slope = (torch.linalg.pinv(design) @ y)[:, :-1].chunk(2, 1)

    def with_other(self, x: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
        """The other's input, and the output."""
        other = self.law_of_other.sample(x.shape[1], rng)
        y = self.joint.sample(torch.cat([other, x] if self.sender else [x, other], 2), rng)
        return other.to(y), y

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        return self.with_other(x, rng)[1]


class OtherKnown(OneSender):
    """The other's input is decoded first, and stands beside the output."""

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        other, y = self.with_other(x, rng)
        return torch.cat([y, other], 2)


class OtherCancelled(OneSender):
    """Its linear part is subtracted instead. That loses nothing where the inputs add."""

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        other, y = self.with_other(x, rng)
        return y - other @ self.other_slope


class BothAsOne(FixedInput):
    """Pairs of the inputs' weighted sum and the output. They carry at most the sum rate."""

    channel: OneSender

    def pairs(self, count: int, rng: Rng) -> tuple[Tensor, Tensor]:
        x, channel = self.sample(count, rng), self.channel
        other, y = channel.with_other(x, rng)
        return x.to(y) @ channel.slope + other @ channel.other_slope, y

    def frozen(self, rate: float) -> PairSource:
        return self


def rescored(
    region: Region, problem: Problem, seed: int, estimator: Estimator, settings: SearchSettings
) -> Region:
    """Each pair of inputs has its own critics, and all pairs train side by side."""
    joint, device = problem.channel, problem.device
    assert isinstance(joint, JointChannel)
    laws = []
    for unit, inputs in zip(joint.units, zip(*region.inputs, strict=True), strict=True):
        points, probability = (torch.from_numpy(np.array(p)) for p in zip(*inputs, strict=True))
        laws.append(InputLaw(points.to(device) * (1 - ROUNDING) / unit, probability.to(device)))
    rng = Rng([stream_seed(seed, f"input {k}") for k in range(len(region.inputs))], device)

    def information(kind: type[OneSender], sender: int, source: type[FixedInput]) -> np.ndarray:
        """(2, pairs of inputs): the values and their standard errors."""
        channel, model = kind(joint, laws, sender, rng), source(laws[sender])
        critic, samples = copy.deepcopy(estimator), problem.evaluation.samples
        search = CapacitySearch(channel, joint.constraint, model, critic, rng, settings, samples)
        return torch.stack(search.run().estimate).double().cpu().numpy().clip(min=0)

    decoded = OtherKnown if estimator.takes_fades else OtherCancelled
    first, second = (information(decoded, sender, FixedInput) for sender in (0, 1))
    if estimator.takes_vectors:
        rest = information(OneSender, 1, FixedInput)
        total = np.stack([first[0] + rest[0], np.hypot(first[1], rest[1])])
    else:  # the χ² bound, whose loss the chain rule would count twice
        total = information(OneSender, 0, BothAsOne)
    rates, stderrs = np.stack([first, second, total], 2)
    require(np.isfinite(rates).all(), "the estimator's loss was not finite; choose another one")
    # DINE and SMILE are no bounds. Only what the search itself has scored is sure to be achieved.
    below = max(0.0, float((rates - region.pentagons).max()))
    return replace(region, pentagons=rates, stderrs=stderrs, below=below)
