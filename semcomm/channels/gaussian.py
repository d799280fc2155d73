"""Additive white Gaussian noise, under any of the input constraints."""

import math
from typing import Annotated

import numpy as np
import torch
from scipy import special
from torch import Tensor

from semcomm.channels.base import Channel
from semcomm.channels.gaussian_bounds import published_bounds
from semcomm.channels.laws import Bracket, Limits, ScalarLaw, Solver
from semcomm.errors import require
from semcomm.parts import Range
from semcomm.randomness import Rng

WINDOW = 7.5  # deviations; the mass outside is below 1e-13
OUTPUT_STEP = 0.25
GAUSSIAN_POINTS = 1024  # that stand for the best input under a power limit


def add_noise(x: Tensor, rng: Rng, variance: Tensor | float = 1.0) -> Tensor:
    """x + n with E|n|² = variance: per real sample, or per complex symbol for a complex x."""
    return x + variance**0.5 * rng.normal(*x.shape, dtype=x.dtype)


class Awgn(Channel, ScalarLaw):
    """Y = X + N, with real Gaussian noise. Under a power limit P its capacity is ½ ln(1 + P).

    The noise has unit variance in capacity tasks. For text, it is complex and set by the SNR.

    Args:
        snr_sets: The limit that `snr_db` sets, to 10^(snr_db / db_per_decade).
        db_per_decade: 10 where the SNR is a ratio of that limit to the noise, and 20 where the
            limit is an amplitude.
        nonnegative: Whether X ≥ 0, as for the intensity of light.

    References:
        Smith, "The Information Capacity of Amplitude- and Variance-Constrained Scalar Gaussian
        Channels", 1971. Lapidoth, Moser and Wigger, "On the Capacity of Free-Space Optical
        Intensity Channels", 2009.

    Examples:
        >>> import semcomm
        >>> round(semcomm.channel_capacity(semcomm.Awgn(), peak=1, estimator="exact").value, 3)
        0.337
    """

    replayable = True
    input_step = 0.25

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

    def cited_bounds(self, constraint: Limits) -> dict[str, float]:
        return published_bounds(constraint) if self._is_gaussian() else {}

    def reference(self, constraint: Limits, solver: Solver) -> Bracket | None:
        """Shannon's ½ ln(1 + P) where power is the only limit, and otherwise the solver's bracket.

        Past the solver's size the published bounds stand in; they are tight at such SNRs.
        """
        if self._is_gaussian() and (power := constraint.power_alone):
            levels = (np.arange(GAUSSIAN_POINTS) + 0.5) / GAUSSIAN_POINTS
            value, even = math.log1p(power) / 2, np.full_like(levels, 1 / len(levels))
            return Bracket(value, value, special.ndtri(levels) * math.sqrt(power), even)
        found, cited = solver.scalar(self), self.cited_bounds(constraint)
        if found is None and "lmw_lower" in cited:
            return Bracket(cited["lmw_lower"], cited["lmw_upper"])
        return found

    def _is_gaussian(self) -> bool:
        """A subclass may state another likelihood."""
        return type(self).log_likelihood is Awgn.log_likelihood

    def log_likelihood(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return -0.5 * ((y - x) ** 2 + math.log(2 * math.pi))

    def output_window(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return x - WINDOW, x + WINDOW

    def output_grid(self, low: float, high: float) -> np.ndarray:
        return np.arange(low, high + OUTPUT_STEP, OUTPUT_STEP)

    def tail_divergence(self, x: float) -> float:
        """Against a standard Cauchy law, by Jensen: ln π + ln(1 + E[Y²]) - h(N)."""
        return math.log(math.pi * (2 + x * x)) - 0.5 * math.log(2 * math.pi * math.e)
