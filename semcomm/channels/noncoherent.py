"""Rayleigh fading that neither end knows."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semcomm.channels.base import Channel, power_at
from semcomm.channels.laws import ScalarLaw
from semcomm.randomness import Rng

OUTPUT_STEP = 0.25


class NoncoherentRayleigh(Channel, ScalarLaw):
    """Y = hX + N, where neither end knows h. Both h and N are CN(0, 1), and fresh for each symbol.

    Phases carry nothing, so the input is |X| and the output ln|Y|² = ln(1 + |X|²) + ln E, where E
    is a unit exponential. `snr_db` sets the input's power.

    References:
        Abou-Faycal, Trott and Shamai, "The Capacity of Discrete-Time Memoryless Rayleigh-Fading
        Channels", 2001.

    Examples:
        >>> import semcomm
        >>> channel = semcomm.NoncoherentRayleigh()
        >>> round(semcomm.channel_capacity(channel, snr_db=10, estimator="exact").value, 3)
        0.499
    """

    replayable = True
    input_step = 0.0625

    def defaults(self, task: str) -> dict[str, Any]:
        """The best input is discrete."""
        return {"model": "atoms"}

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        exponential = rng.normal(*x.shape[:2], 2).square().mean(2, keepdim=True)
        return x.square().log1p() + exponential.clamp(min=torch.finfo().tiny).log()

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {"nonnegative": True, **power_at(snr_db)}

    def warp(self, x: np.ndarray) -> np.ndarray:
        return np.arcsinh(x)

    def unwarp(self, warped: np.ndarray) -> np.ndarray:
        return np.sinh(warped)

    def log_likelihood(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        noise = y - np.log1p(x**2)
        return noise - np.exp(noise)

    def output_window(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.log1p(x**2) - 25, np.log1p(x**2) + 3.5

    def output_grid(self, low: float, high: float) -> np.ndarray:
        return np.arange(low, high + OUTPUT_STEP, OUTPUT_STEP)

    def tail_divergence(self, x: float) -> float:
        """Against a standard Cauchy law, by Jensen. E[Y²] ≤ ln²(1 + x²) + 2 and h(Y | x) > 1."""
        return math.log(math.pi * (3 + math.log1p(x * x) ** 2)) - 1
