"""Plain functions for `channel=function`. x has shape (n, channel.input_dim)."""

import numpy as np


def amplifier(x: np.ndarray, rng: np.random.Generator, saturation: float = 3.0) -> np.ndarray:
    """Rapp's model of a solid-state amplifier, of smoothness 2, and then unit noise."""
    return x / (1 + (x / saturation) ** 4) ** 0.25 + rng.normal(size=x.shape)


def gaussian(x: np.ndarray, rng: np.random.Generator, deviation: float = 1.0) -> np.ndarray:
    """Gaussian noise: a black box whose answer is known."""
    return x + deviation * rng.normal(size=x.shape)


def exponential(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A queue's delay of mean 1. For x ≥ 0, capacity is ln(1 + E[X])."""
    return x + rng.exponential(size=x.shape)


def uniform(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Noise within ±1. For a whole peak A, capacity is ln(1 + A)."""
    return x + rng.uniform(-1, 1, x.shape)


def cauchy(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Impulsive noise, which has no variance."""
    return x + rng.standard_cauchy(x.shape)


def coloured_noise(x: np.ndarray, rng: np.random.Generator, pole: float = 0.9) -> np.ndarray:
    """Noise of unit variance that keeps `pole` times its last value: a channel with memory."""
    from scipy.signal import lfilter  # slow to import, and the others don't need it

    fresh = np.sqrt(1 - pole**2) * rng.normal(size=x.shape)
    return x + lfilter([1], [1, -pole], fresh, axis=0)


def photon_counter(x: np.ndarray, rng: np.random.Generator, dark: float = 0.0) -> np.ndarray:
    """Poisson counts, for x ≥ 0."""
    return rng.poisson(x + dark)


def complex_gaussian(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Unit noise on each complex symbol, for channel.input_dim=2."""
    return x + rng.normal(size=x.shape) / np.sqrt(2)
