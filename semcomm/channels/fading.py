"""Flat fading with the fade known at the receiver: Y = hX + N."""

import math
from numbers import Real
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor

from semcomm.channels.gaussian import add_noise
from semcomm.channels.linear import LinearGaussian
from semcomm.channels.mimo import Mimo
from semcomm.errors import require
from semcomm.parts import Range
from semcomm.randomness import Rng

NAMED = {"sentence": None, "symbol": 1}
MAX_COHERENCE = 10**6


class Rician(LinearGaussian):
    """Flat fading on complex symbols, Y = hX + N, with unit noise and h known to the receiver.

    h = √(k / (k + 1)) + √(1 / (k + 1)) CN(0, 1), so E|h|² = 1. At the power P, the capacity is
    E ln(1 + P |h|²). If a codeword sees only one fade, the `outage_capacity` is ln(1 + P g), where
    |h|² falls below g with the probability `outage`.

    Args:
        k: The K-factor, which is linear. Rayleigh fading has 0.
        coherence: In text tasks, how long one fade lasts: a `sentence`, a `symbol`, or a number of
            symbols, counted from the start of each frame.

    References:
        L. H. Ozarow, S. Shamai and A. D. Wyner, "Information theoretic considerations for cellular
        mobile radio", IEEE Transactions on Vehicular Technology 43(2), 1994.

    Examples:
        >>> import semcomm
        >>> rayleigh = semcomm.Rician(k=0)
        >>> result = semcomm.channel_capacity(rayleigh, snr_db=10, estimator="exact", outage=0.1)
        >>> round(result.value, 3), round(result["outage_rate"], 3)
        (2.015, 0.72)
    """

    replayable = True
    carries_text = reports_gain = True
    input_dim = 2

    def __init__(
        self, k: Annotated[float, Range(0, 1e6)] = 0.0, coherence: int | str = "sentence"
    ) -> None:
        require(0 <= k < math.inf, f"channel.k is {k}; the K-factor is linear, and at least 0")
        is_count = isinstance(coherence, Real) and not isinstance(coherence, bool)
        require(
            coherence in range(1, MAX_COHERENCE + 1) if is_count else coherence in tuple(NAMED),
            f"channel.coherence is {coherence!r}; choose sentence, symbol, or a whole number of "
            f"symbols from 1 to {MAX_COHERENCE:,}",
        )
        self.k, self.fade_length = k, int(coherence) if is_count else NAMED[str(coherence)]

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        """x is (re, im). The output is (re, im, |h|), with the fade's known phase taken out."""
        scattered = rng.normal(*x.shape) / math.sqrt(2)
        gain = (scattered + math.sqrt(self.k / 2)).norm(dim=2, keepdim=True) / math.sqrt(self.k + 1)
        return torch.cat([add_noise(gain * x, rng, 0.5), gain], 2)

    def gains(self, count: int) -> np.ndarray:
        levels = (np.arange(count) + 0.5) / count
        return np.sqrt(2 * self._gain().ppf(levels))[:, None, None] * np.eye(2)

    def capacity(self, power: float) -> float:
        return self.complex_capacity(power)

    def at_outage(self, share: float) -> Mimo:
        """The channel while |h| has the value that this share of the fades fall below."""
        return Mimo(math.sqrt(2 * self._gain().ppf(share)) * np.eye(2))

    def draw_fades(self, count: int, rng: Rng) -> Tensor:
        scattered = rng.normal(count, dtype=torch.complex64)
        return (math.sqrt(self.k) + scattered) / math.sqrt(self.k + 1)

    def _gain(self) -> Any:
        """The law of |h|²."""
        from scipy import stats  # slow to import, and few runs need it

        return stats.ncx2(2, 2 * self.k, scale=0.5 / (self.k + 1))

    def gain_exceeds(self, level: float) -> float:
        """P(|h|² ≥ level)."""
        return float(self._gain().sf(level))

    def complex_capacity(self, snr: float) -> float:
        """The ergodic capacity E ln(1 + snr |h|²), in nats per complex symbol."""
        low, high = self._gain().ppf([1e-12, 1 - 1e-12])
        return float(self._gain().expect(lambda g: math.log1p(snr * g), lb=low, ub=high))
