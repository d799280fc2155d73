"""Wiretap channels. The output's first columns go to the receiver, and the rest are overheard."""

import math
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor

from semcomm.channels.base import MAX_DIMENSIONS, Channel, PowerLimited
from semcomm.channels.function import FunctionChannel
from semcomm.channels.gaussian import add_noise
from semcomm.channels.laws import Bracket, Limits, Solver
from semcomm.channels.simulator import Simulator
from semcomm.errors import require
from semcomm.parts import POSITIVE, Range
from semcomm.randomness import Rng


class Wiretap(Channel):
    has_eavesdropper = True
    receiver_columns: int  # known once the channel has been sampled

    def defaults(self, task: str) -> dict[str, Any]:
        require(task == "capacity", f"task={task} has no use for a channel with an eavesdropper")
        return {"model": "secrecy"}


class WiretapAwgn(Wiretap, PowerLimited):
    """Y = X + N and Z = X + N', with independent Gaussian noise. N has unit variance on each axis.

    Under a power limit P in one dimension, its secrecy capacity is ½ ln(1 + P) - ½ ln(1 + P / σ²),
    or zero if that is negative.

    Args:
        eavesdropper_variance: σ², the variance of N' on each axis.
        input_dim: Real dimensions of X, Y and Z.

    References:
        Leung-Yan-Cheong and Hellman, "The Gaussian wire-tap channel", 1978.

    Examples:
        >>> import semcomm
        >>> round(semcomm.WiretapAwgn(eavesdropper_variance=10).capacity(power=10), 3)
        0.852
    """

    stated_memory = False

    def __init__(
        self,
        eavesdropper_variance: Annotated[float, POSITIVE] = 10.0,
        input_dim: Annotated[int, Range(1, MAX_DIMENSIONS)] = 1,
    ) -> None:
        self.eavesdropper_variance = eavesdropper_variance
        self.input_dim = self.receiver_columns = input_dim

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        return torch.cat([add_noise(x, rng), add_noise(x, rng, self.eavesdropper_variance)], 2)

    def capacity(self, power: float) -> float:
        snr = power / self.input_dim
        difference = math.log1p(snr) - math.log1p(snr / self.eavesdropper_variance)
        return max(0.0, self.input_dim * difference / 2)

    def is_solvable(self, constraint: Limits) -> bool:
        return self.eavesdropper_variance <= 1 or super().is_solvable(constraint)

    def reference(self, constraint: Limits, solver: Solver) -> Bracket:
        if self.eavesdropper_variance <= 1:
            return Bracket(0.0, 0.0)
        return super().reference(constraint, solver)


class _TwoOutputs(Simulator):
    def _columns(self, returned: Any, x: np.ndarray) -> np.ndarray:
        """y, z and the width of y, which so gets through worker processes and the call record."""
        require(
            isinstance(returned, tuple | list) and len(returned) == 2,
            f"{self.name} must return a pair (y, z): the receiver's outputs and the eavesdropper's",
        )
        y, z = map(super()._columns, returned, (x, x))
        return np.column_stack([y, z, np.full(len(x), y.shape[1])])


class WiretapFunction(Wiretap, FunctionChannel):
    """Your simulator of a link with an eavesdropper: y, z = target(x, **arguments).

    y is the receiver's output and z the eavesdropper's. Each has a row for each input, and up to
    64 columns. It takes the arguments of `FunctionChannel`.

    Examples:
        >>> import semcomm
        >>> def link(x, rng):
        ...     return x + rng.normal(size=x.shape), x + 3 * rng.normal(size=x.shape)
        >>> semcomm.WiretapFunction(link, max_rows=100_000).rows_left
        100000
    """

    caller = _TwoOutputs

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        outputs = super().sample(x, rng)
        self.receiver_columns = int(outputs[0, 0, -1])
        return outputs[..., :-1]
