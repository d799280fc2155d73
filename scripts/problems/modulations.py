"""Laws of the symbols that a capture sends, each with a noise level that leaves them in doubt."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import special

from problems.problem import between, complex_normal, pick
from problems.truths import awgn_information


@dataclass(frozen=True)
class Modulation:
    """Points of unit power. Square QAM also has the `levels` of an axis, which is quicker."""

    name: str
    points: np.ndarray
    weights: np.ndarray
    levels: np.ndarray | None = None

    def draw(self, rng: Generator, *shape: int) -> np.ndarray:
        return rng.choice(self.points, shape, p=self.weights)

    def rate(self, variance: float) -> float:
        if self.levels is None:
            return awgn_information(self.points, self.weights, variance)
        weights = self.weights.reshape(len(self.levels), -1).sum(1)
        return 2 * awgn_information(self.levels, weights, variance / 2)

    def mean_rate(self, snrs: np.ndarray) -> float:
        """Over many SNRs, by interpolation in their logarithm."""
        logs = np.log(np.maximum(snrs, 1e-4))
        grid = np.linspace(logs.min(), logs.max() + 1e-6, 200)
        return float(np.interp(logs, grid, [self.rate(np.exp(-log)) for log in grid]).mean())

    def noise_variance(self, rng: Generator) -> float:
        """At which a Gaussian input would carry 60 to 115 % of these points' entropy."""
        nats = rng.uniform(0.6, 1.15) * special.entr(self.weights).sum()
        return float(1 / np.expm1(nats if np.iscomplexobj(self.points) else 2 * nats))


def _uniform(name: str, points: np.ndarray) -> Modulation:
    points = points / np.sqrt(np.mean(abs(points) ** 2))
    return Modulation(name, points, np.full(len(points), 1 / len(points)))


def pam(size: int) -> Modulation:
    return _uniform(f"{size}-PAM", np.linspace(-1, 1, size))


def psk(size: int) -> Modulation:
    return _uniform(f"{size}-PSK", np.exp(2j * np.pi * np.arange(size) / size))


def apsk() -> Modulation:
    return _uniform("16-APSK", np.r_[psk(4).points * (1 + 1j), 3.9 * psk(12).points])


def qam(size: int, shaping: float = 0.0) -> Modulation:
    """With Maxwell-Boltzmann weights, exp(−shaping) at the ends of each axis."""
    levels = np.linspace(-1, 1, round(size**0.5))
    weights = special.softmax(-shaping * levels**2)
    levels = levels / np.sqrt(2 * weights @ levels**2)
    points, name = (
        (levels[:, None] + 1j * levels).ravel(),
        f"{'shaped ' if shaping else ''}{size}-QAM",
    )
    return Modulation(name, points, np.outer(weights, weights).ravel(), levels)


def uniform_modulation(rng: Generator) -> Modulation:
    return pick(rng, qam(4), qam(16), qam(16), qam(64), psk(8), apsk())


def any_modulation(rng: Generator) -> Modulation:
    usual = uniform_modulation(rng)
    return pick(rng, usual, usual, usual, qam(64, between(rng, 1, 3)), qam(256), pam(4))


def gray_bits(modulation: Modulation, symbols: np.ndarray) -> np.ndarray:
    """The Gray labels (symbols, bits) of square QAM, with the real axis first."""
    assert modulation.levels is not None
    index = abs(np.c_[symbols.real, symbols.imag][..., None] - modulation.levels).argmin(2)
    places = np.arange(len(modulation.levels).bit_length() - 1)[::-1]
    return ((index ^ index >> 1)[..., None] >> places & 1).reshape(len(symbols), -1)


def noise_like(rng: Generator, signal: np.ndarray, variance: float) -> np.ndarray:
    is_complex = np.iscomplexobj(signal)
    unit = complex_normal(rng, *signal.shape) if is_complex else rng.normal(size=signal.shape)
    return np.sqrt(variance) * unit
