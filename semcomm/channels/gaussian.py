"""Additive white Gaussian noise, under any of the input constraints."""

import math
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from semcomm.channels.base import Channel, ScalarLaw
from semcomm.errors import require
from semcomm.parts import Range
from semcomm.randomness import Rng

WINDOW = 7.5  # deviations; the mass outside is below 1e-13
OUTPUT_STEP = 0.25


def add_noise(x: Tensor, rng: Rng, variance: Tensor | float = 1.0) -> Tensor:
    """x + n with E|n|² = variance: per real sample, or per complex symbol for a complex x."""
    return x + variance**0.5 * rng.normal(*x.shape, dtype=x.dtype)


class Awgn(Channel, ScalarLaw):
    """Y = X + N, with unit noise variance in capacity tasks.

    `snr_db` sets the constraint named by `snr_sets` to 10^(snr_db / db_per_decade).
    """

    replayable = True
    input_step = 0.25
    per_symbol = False

    def __init__(
        self,
        snr_sets: str = "power",
        db_per_decade: Annotated[float, Range(10, 20)] = 10,
        nonnegative: bool = False,
    ) -> None:
        require(
            snr_sets in ("power", "mean", "peak"),
            f"channel.snr_sets is {snr_sets!r}; choose power, mean or peak",
        )
        self.carries_text = snr_sets == "power" and not nonnegative
        self.snr_sets, self.db_per_decade, self.nonnegative = snr_sets, db_per_decade, nonnegative

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        return add_noise(x, rng)

    def draw_fades(self, count: int, rng: Rng) -> Tensor:
        return torch.ones(count, dtype=torch.complex64, device=rng.device)

    def complex_capacity(self, snr: float) -> float:
        """ln(1 + snr), in nats per complex symbol."""
        return math.log1p(snr)

    def gain_exceeds(self, level: float) -> float:
        """P(|h|² ≥ level)."""
        return float(level <= 1)

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        level = {} if snr_db is None else {self.snr_sets: 10 ** (snr_db / self.db_per_decade)}
        return {"nonnegative": self.nonnegative, **level}

    def log_likelihood(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return -0.5 * ((y - x) ** 2 + math.log(2 * math.pi))

    def output_window(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return x - WINDOW, x + WINDOW

    def output_grid(self, low: float, high: float) -> np.ndarray:
        return np.arange(low, high + OUTPUT_STEP, OUTPUT_STEP)

    def tail_divergence(self, x: float) -> float:
        """Against a standard Cauchy law, by Jensen: ln π + ln(1 + E[Y²]) - h(N)."""
        return math.log(math.pi * (2 + x * x)) - 0.5 * math.log(2 * math.pi * math.e)
