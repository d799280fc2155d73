"""Laws of additive noise, each of about unit size."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from problems.problem import between, pick


class Impulsive:
    """Unit Gaussian noise, of which a `share` is larger by `factor`. It acts as SciPy's laws do."""

    def __init__(self, share: float, factor: float) -> None:
        self.share, self.factor = share, factor

    def cdf(self, value: np.ndarray) -> np.ndarray:
        usual, large = special.ndtr(value), special.ndtr(value / self.factor)
        return (1 - self.share) * usual + self.share * large

    def rvs(self, size: Any, random_state: Generator) -> np.ndarray:
        is_large = random_state.random(size) < self.share
        return random_state.normal(size=size) * np.where(is_large, self.factor, 1)


def heavy_noise(rng: Generator) -> tuple[str, Any]:
    freedom, share, factor = pick(rng, 1.5, 2, 3), between(rng, 0.02, 0.2), between(rng, 4, 20)
    return pick(
        rng,
        (f"Student noise with {freedom} degrees of freedom", stats.t(freedom)),
        (f"noise that is {factor} times larger with chance {share}", Impulsive(share, factor)),
    )


def smooth_noise(rng: Generator) -> tuple[str, Any]:
    """Its density has no jump, so narrow bins of the output lose next to nothing."""
    return pick(
        rng,
        ("Gaussian noise", stats.norm()),
        ("Laplace noise", stats.laplace()),
        ("Gumbel noise", stats.gumbel_r()),
        heavy_noise(rng),
    )


def any_noise(rng: Generator) -> tuple[str, Any]:
    return pick(
        rng,
        ("uniform noise", stats.uniform(-1.5, 3)),
        ("exponential noise", stats.expon()),
        smooth_noise(rng),
        smooth_noise(rng),
    )
