"""Two senders as one vector input, and two listeners as one output: so a link's tools serve."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.points.simulation import Simulation
from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.probe import probed
from semcomm.channels import Channel
from semcomm.channels.wiretap import Wiretap
from semcomm.errors import require
from semcomm.estimate import Estimate
from semcomm.fitting.linear_gaussian import Rows
from semcomm.randomness import Rng
from semcomm.result import Quantity


class JointChannel(Channel):
    """Takes both inputs side by side, each scaled to about unit variance on every axis."""

    def __init__(self, channel: Channel, constraints: Sequence[Constraint]) -> None:
        self.channel, self.constraints, self.input_dim = channel, constraints, channel.input_dim
        self.block, self.stated_memory = channel.block, channel.stated_memory
        self.sender_dim = channel.input_dim // 2
        self.units = [each.scale / math.sqrt(self.sender_dim) for each in constraints]
        # Inputs up to 1 on every axis are within both senders' limits.
        is_nonnegative = any(each.nonnegative for each in constraints)
        self.constraint = Constraint(peak=math.sqrt(self.input_dim), nonnegative=is_nonnegative)

    @property
    def rows_left(self) -> float:
        return self.channel.rows_left

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        units = torch.from_numpy(np.repeat(self.units, self.sender_dim)).to(x.device)
        return self.channel.sample(x * units, rng)

    def pairs(self, points: Sequence[np.ndarray], device: torch.device) -> Tensor:
        """(m₁ m₂, input_dim): every pair of the senders' points, which are in their own units."""
        first, second = (own / unit for own, unit in zip(points, self.units, strict=True))
        pairs = np.hstack([first.repeat(len(second), 0), np.tile(second, (len(first), 1))])
        return torch.from_numpy(pairs).float().to(device)


def both_ends(simulation: Simulation, rows: Rows) -> tuple[Rows, Rows]:
    """The receiver's and the eavesdropper's."""
    assert isinstance(simulation.channel, Wiretap)
    y, z = rows.y.tensor_split([simulation.channel.receiver_columns], 1)
    return rows._replace(y=y), rows._replace(y=z)


def rates_at_ends(heard: Estimate, overheard: Estimate) -> tuple[Quantity, ...]:
    ends = {"rate_receiver": heard, "rate_eavesdropper": overheard}
    return tuple(Quantity(name, max(0.0, end.value), end.stderr) for name, end in ends.items())


def require_no_memory(problem: Problem, answer: str) -> None:
    is_stated = problem.channel.stated_memory is True
    finding = "The channel has memory." if is_stated else " ".join(probed(problem).finding)
    require(not finding, f"{answer} needs a channel whose uses are independent. {finding}")
