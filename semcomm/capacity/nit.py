"""The capacity paper's neural input transformer."""

import math
from collections.abc import Callable
from typing import Annotated

import torch
from torch import Tensor, nn

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import InputLaw, InputModel, PairSource, sobol_levels
from semcomm.capacity.starts import starting_size
from semcomm.channels import Channel
from semcomm.compute.batched import batched_mlp
from semcomm.errors import require
from semcomm.parts import POSITIVE, Range
from semcomm.randomness import Rng

# Quantile functions of laws with zero mean and unit variance.
SEED_QUANTILES: dict[str, Callable[[Tensor], Tensor]] = {
    "gaussian": torch.special.ndtri,
    "uniform": lambda u: (2 * u - 1) * math.sqrt(3),
    "exponential": lambda u: -(-u).log1p() - 1,
}
KNOTS = 96
TAIL = 4.0  # the normal score of the outer knots, where the seed has no Gaussian tails of its own
LAW_POINTS, VECTOR_LAW_POINTS = 2**14, 2**18
POINTS_PER_LEVEL, MAX_LAW_POINTS = 128, 2**20  # e^rate levels can be told apart
MIXING_GAIN = 10.0  # power must move between directions sooner than the network can learn to


class Nit(InputModel):
    """X = constrain(N + network(N)) for a random seed N, through `layers` linear layers.

    The output is clipped, not squashed, so that it can put mass exactly at zero and at the peak.
    For a scalar, the network runs on a few of the seed's quantiles and is interpolated between
    them: a step's cost then doesn't grow with the batch. A vector also gets a learned linear map.

    Args:
        width: Of the hidden layers.
        layers: Linear layers of the network.
        seed_distribution: The law of N: `gaussian`, `uniform` or `exponential`.
        learning_rate: Adam's.

    References:
        Mirkarimi, Rini and Farsad, "Neural capacity estimators: how reliable are they?", 2022.

    Examples:
        >>> import semcomm
        >>> brief = {"steps": 20, "batch_size": 128, "warm_up_steps": 20, "settle_steps": 10}
        >>> found = semcomm.channel_capacity(
        ...     "awgn", power=1, model=semcomm.Nit(width=8), train=brief,
        ...     evaluation={"samples": 4096}
        ... )
        >>> round(found["achieved"], 1)
        0.3
    """

    replayable = True

    def __init__(
        self,
        width: Annotated[int, Range(1, 4096)] = 64,
        layers: Annotated[int, Range(2, 32)] = 5,
        seed_distribution: str = "gaussian",
        learning_rate: Annotated[float, POSITIVE] = 1e-3,
    ) -> None:
        super().__init__()
        require(
            seed_distribution in SEED_QUANTILES,
            f"model.seed_distribution is {seed_distribution!r}; choose {', '.join(SEED_QUANTILES)}",
        )
        self.hidden, self.learning_rate = [width] * (layers - 1), learning_rate
        self.quantile = SEED_QUANTILES[seed_distribution]
        self.learns_tails = seed_distribution != "gaussian"

    def numbers(self, batch_size: int) -> int:
        return sum(self.hidden) * (self.hidden[0] + batch_size)

    def build(self, channel: Channel, constraint: Constraint, rng: Rng) -> None:
        self.channel, self.constraint = channel, constraint
        self.trials, self.device, size = rng.trials, rng.device, channel.input_dim
        self.size = starting_size(channel, constraint, rng)
        self.network = batched_mlp([size, *self.hidden, size], nn.ReLU, rng)
        self.law_points = LAW_POINTS if size == 1 else VECTOR_LAW_POINTS
        if size == 1 and self.learns_tails:
            scores = torch.linspace(-TAIL, TAIL, KNOTS, device=rng.device)
            self.knots = scores[:, None].expand(rng.trials, -1, -1)
        elif size == 1:
            self.knots = self.quantile(self._even_levels(KNOTS))
        else:
            self.mixing = nn.Parameter(torch.zeros(rng.trials, size, size, device=rng.device))

    def _even_levels(self, count: int) -> Tensor:
        if self.channel.input_dim > 1:
            levels = sobol_levels(count, self.channel.input_dim, self.device)
        else:
            levels = (torch.arange(count, device=self.device)[:, None] + 0.5) / count
        return levels.expand(self.trials, -1, -1)

    def _raw(self, levels: Tensor) -> Tensor:
        """Unconstrained inputs for seeds at these quantile levels, both (trials, n, d)."""
        levels = levels.clamp(1e-7, 1 - 1e-7)
        seed = self.quantile(levels)
        if self.channel.input_dim > 1:
            correction = self.network(seed) + MIXING_GAIN * seed @ self.mixing
        else:
            table = self.network(self.knots)
            if self.learns_tails:
                levels = (torch.special.ndtri(levels) / TAIL + 1) / 2
            position = (levels * KNOTS - 0.5).clamp(0, KNOTS - 1)
            left = position.long().clamp(max=KNOTS - 2)
            correction = table.gather(1, left).lerp(table.gather(1, left + 1), position - left)
        return self.constraint.oversized(seed + correction, self.size)

    def _allowed(self, raw: Tensor) -> InputLaw:
        even = torch.full_like(raw[..., 0], 1 / raw.shape[1])
        return InputLaw(self.constraint.enforce(raw.squeeze(2), even).view_as(raw), even)

    def sample(self, count: int, rng: Rng) -> Tensor:
        levels = rng.uniform(self.trials, count, self.channel.input_dim)
        return self._allowed(self._raw(levels)).points

    def frozen(self, rate: float) -> PairSource:
        needed = 2 ** math.ceil(math.log2(POINTS_PER_LEVEL) + min(rate, 20) / math.log(2))
        self.law_points = min(max(self.law_points, needed), MAX_LAW_POINTS)
        return super().frozen(rate)

    def ceiling(self) -> float:
        return (math.log(MAX_LAW_POINTS) - 4) * self.channel.input_dim

    @torch.no_grad()
    def law(self) -> InputLaw:
        """The network on equally likely seeds, with the constraint enforced on them."""
        levels = self._even_levels(self.law_points)
        return self._allowed(
            torch.cat(list(map(self._raw, levels.split(LAW_POINTS, 1))), 1).double()
        )
