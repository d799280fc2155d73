"""Sending inputs through a channel, in a unit that suits networks and on a budget of rows."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.channels import Channel
from semcomm.errors import require
from semcomm.estimate import Estimate
from semcomm.fitting.linear_gaussian import Rows
from semcomm.randomness import Rng
from semcomm.result import Quantity

MAX_DRAWS = 9  # of one search, each of which takes at least one block
ROUNDING = 1e-6  # inputs shrink by this share, so that float32 can't round them past a limit


class Found(NamedTuple):
    """An input with its rate on fresh rows, and what is known from above."""

    estimate: Estimate
    points: Tensor  # (m, d) in the simulation's unit: the law, or a sample of a continuous one
    probability: Tensor
    note: str
    upper: Estimate | None = None  # the dual bound
    is_discrete: bool = False
    quantities: tuple[Quantity, ...] = ()


class Simulation:
    """A channel under its constraint, with inputs scaled to about unit variance on each axis.

    The search may draw `budget` rows, and `scoring` more are kept for the reported value.
    """

    def __init__(
        self, channel: Channel, constraint: Constraint, budget: int, scoring: int, rng: Rng
    ) -> None:
        self.channel, self.rng, self.dimensions = channel, rng, channel.input_dim
        self.unit = constraint.scale / math.sqrt(channel.input_dim)
        orders = {"power": 2, "mean": 1, "peak": 1}
        limits = {
            name: limit / self.unit ** orders[name] for name, limit in constraint.limits.items()
        }
        self.constraint = Constraint(**limits, nonnegative=constraint.nonnegative)
        self.rows_left, self.scoring, self.draws_left = budget, scoring, MAX_DRAWS

    def scoring_rows(self) -> int:
        """Adds the rows that were kept to the budget, and returns their number."""
        self.rows_left += self.scoring
        return self.whole_blocks(self.scoring)

    def whole_blocks(self, rows: float) -> int:
        """At least one block, and otherwise at most so many rows, leaving a block for each draw."""
        block = self.channel.block or 1
        spare = self.rows_left // block - self.draws_left + 1
        return max(1, min(int(rows) // block, spare)) * block

    def in_own_unit(self, x: Tensor) -> Tensor:
        return x.double() * (self.unit * (1 - ROUNDING))

    def costs(self, x: Tensor) -> Tensor:
        """(limits, n): each moment of inputs (n, d) as a share of its limit."""
        length = (x.square().sum(1) + 1e-12).sqrt()
        shares = [length**order / limit for order, limit in self.constraint.moments.items()]
        return torch.stack(shares) if shares else x.new_zeros(0, len(x))

    def allowed(self, x: Tensor, probability: Tensor) -> Tensor:
        """Points (m, d) in float64, scaled down where that is needed to meet every limit."""
        return self.constraint.enforce(x.double()[None], probability.double()[None])[0]

    @torch.no_grad()
    def send(self, x: Tensor) -> Tensor:
        """Outputs (n, dy) in float64."""
        y = self.channel.sample(self.in_own_unit(x).float()[None], self.rng)[0].double()
        require(y.isfinite().all(), "the channel returned NaN or infinity for an allowed input")
        self.rows_left, self.draws_left = self.rows_left - len(x), self.draws_left - 1
        return y

    def draw(self, points: Tensor, probability: Tensor, rows: float) -> Rows:
        """Each point gets its share of the rows, to within one, in random order."""
        count, rng = self.whole_blocks(rows), self.rng
        levels = (rng.permutation(count)[0] + rng.uniform(1).double()) / count
        cumulative = probability.double().cumsum(0)
        sent = torch.searchsorted(cumulative, levels * cumulative[-1]).clamp(max=len(points) - 1)
        return Rows(points, sent, self.send(points[sent]))
