"""Gaussian noise with memory."""

import math
from typing import Annotated

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from semcomm.channels.base import PowerLimited
from semcomm.channels.water_filling import water_filling
from semcomm.errors import require
from semcomm.parts import Range
from semcomm.randomness import Rng

FREQUENCIES = 2**16


class MovingAverage(PowerLimited):
    """Y_i = X_i + U_i + α U_(i-1), where U is white Gaussian noise of unit variance.

    Args:
        alpha: α, the weight of the previous noise sample.
        feedback: Whether the transmitter sees every earlier output.

    References:
        Kim, "Feedback Capacity of the First-Order Moving Average Gaussian Channel", 2006.

    Examples:
        >>> import semcomm
        >>> channel = semcomm.MovingAverage(alpha=0.5, feedback=True)
        >>> round(semcomm.channel_capacity(channel, snr_db=0, estimator="exact").value, 3)
        0.546
    """

    replayable = True
    memory = 1

    def __init__(self, alpha: Annotated[float, Range(-1, 1)] = 0.5, feedback: bool = False) -> None:
        require(abs(alpha) <= 1, f"channel.alpha is {alpha}; it must lie from -1 to 1")
        self.alpha, self.feedback = alpha, feedback

    def step(self, x: Tensor, state: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
        innovation = rng.normal(*x.shape)
        return x + torch.add(innovation, state, alpha=self.alpha), innovation

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        """One sequence along the second axis."""
        innovations = rng.normal(len(x), x.shape[1] + 1, 1)
        return x + innovations[:, 1:] + self.alpha * innovations[:, :-1]

    def capacity(self, power: float) -> float:
        """Water-filling; with feedback, Kim's -ln x, where P x² = (1 - x²)(1 - |α| x)²."""
        if self.feedback:

            def excess(x: float) -> float:
                return power * x**2 - (1 - x**2) * (1 - abs(self.alpha) * x) ** 2

            return -math.log(optimize.brentq(excess, 0, 1))
        angles = np.pi * (np.arange(FREQUENCIES) + 0.5) / FREQUENCIES
        spectrum = 1 + self.alpha**2 + 2 * self.alpha * np.cos(angles)
        return water_filling(1 / spectrum, power * FREQUENCIES) / FREQUENCIES
