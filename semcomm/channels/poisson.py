"""The discrete-time Poisson channel of direct-detection optics."""

import math
from typing import Annotated

import numpy as np
from scipy import special
from torch import Tensor

from semcomm.channels.base import Channel
from semcomm.channels.laws import ScalarLaw
from semcomm.parts import Range
from semcomm.randomness import Rng


class Poisson(Channel, ScalarLaw):
    """A photon counter: Y ~ Poisson(X + dark), for X ≥ 0 in photons a symbol.

    Args:
        dark: The mean count without light, in photons a symbol.

    References:
        Shamai, "Capacity of a Pulse Amplitude Modulated Direct Detection Photon Channel", 1990.

    Examples:
        >>> import semcomm
        >>> round(semcomm.channel_capacity(semcomm.Poisson(), peak=3, estimator="exact").value, 3)
        0.594
    """

    replayable = True
    differentiable = False
    input_step = 0.25

    def __init__(self, dark: Annotated[float, Range(0, 1e6)] = 0.0) -> None:
        self.dark = dark

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        # A trial that has failed sends NaN, which must not stop the others.
        return rng.poisson(x.detach().nan_to_num() + self.dark)

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {"nonnegative": True}

    def warp(self, x: np.ndarray) -> np.ndarray:
        return 2 * np.sqrt(x + self.dark + 0.25)  # the offset keeps the slope finite in the dark

    def unwarp(self, warped: np.ndarray) -> np.ndarray:
        return warped**2 / 4 - self.dark - 0.25

    def log_likelihood(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return special.xlogy(y, x + self.dark) - (x + self.dark) - special.gammaln(y + 1)

    def output_window(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = x + self.dark
        return mean - 7.5 * np.sqrt(mean), mean + 7.5 * np.sqrt(mean) + 16

    def output_grid(self, low: float, high: float) -> np.ndarray:
        return np.arange(max(0, math.floor(low)), math.ceil(high) + 1, dtype=float)

    def tail_divergence(self, x: float) -> float:
        """Against R(y) = 1 / ((y + 1)(y + 2)), by Jensen, and with H(Y | x) ≥ 0."""
        return 2 * math.log(abs(x) + self.dark + 2)
