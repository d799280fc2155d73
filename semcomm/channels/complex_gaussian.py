"""Additive white Gaussian noise on complex symbols."""

import math
from typing import Annotated

import numpy as np
from torch import Tensor

from semcomm.channels.base import power_at
from semcomm.channels.gaussian import add_noise
from semcomm.channels.linear import LinearGaussian
from semcomm.parts import Range
from semcomm.randomness import Rng


class ComplexAwgn(LinearGaussian):
    """Y = X + N on complex symbols, with N ~ CN(0, 1). Its capacity is ln(1 + P) for each symbol.

    The input has the columns (re, im) for each polarisation. `snr_db` is that of each symbol.

    Args:
        polarisations: How many complex symbols one use of the channel carries.

    References:
        Shannon, "A Mathematical Theory of Communication", 1948.

    Examples:
        >>> import semcomm
        >>> channel = semcomm.ComplexAwgn()
        >>> found = semcomm.channel_capacity(channel, power=3, estimator="exact", unit="bits")
        >>> round(found.value, 3)
        2.0
    """

    replayable = True

    def __init__(self, polarisations: Annotated[int, Range(1, 2)] = 1) -> None:
        self.polarisations, self.input_dim = polarisations, 2 * polarisations

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        return add_noise(x, rng, 0.5)

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {name: self.polarisations * power for name, power in power_at(snr_db).items()}

    def gains(self, count: int) -> np.ndarray:
        return np.broadcast_to(
            math.sqrt(2) * np.eye(self.input_dim), (count, *[self.input_dim] * 2)
        )

    def capacity(self, power: float) -> float:
        return self.polarisations * math.log1p(power / self.polarisations)
