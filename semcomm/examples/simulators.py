"""Plain functions for `channel=function`. x has shape (n, channel.input_dim)."""

from collections.abc import Sequence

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


def quantiser(x: np.ndarray, rng: np.random.Generator, edges: Sequence[float] = (0,)) -> np.ndarray:
    """Unit noise, and then a converter with these thresholds on each real dimension."""
    return np.digitize(gaussian(x, rng), edges)


def one_bit_mimo(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Four mixtures of two real inputs, each with unit noise and a 1-bit converter."""
    return quantiser(x @ [[1, 0.2, 0.8, 0.7], [0.3, 1, -0.7, 0.6]], rng)


def coarse_dac(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A 2-bit converter on each real input, and then noise of deviation 0.6."""
    return gaussian(2 * np.digitize(x, [-2, 0, 2]) - 3.0, rng, 0.6)


def erasures(x: np.ndarray, rng: np.random.Generator, share: float = 0.3) -> np.ndarray:
    """Unit noise, and a share of the rows set to zero."""
    return gaussian(x, rng) * (rng.random((len(x), 1)) >= share)


def random_phase(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A complex input with a new phase for each symbol, and unit noise on each real dimension."""
    turned = (x @ [1, 1j]) * np.exp(2j * np.pi * rng.random(len(x)))
    return gaussian(np.c_[turned.real, turned.imag], rng)


def fading_mimo(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A real square matrix that is new for each symbol, and is returned after the outputs."""
    matrix = rng.normal(size=(*x.shape, x.shape[1]))
    return np.c_[gaussian(np.einsum("nij,nj->ni", matrix, x), rng), matrix.reshape(len(x), -1)]


def rayleigh_mimo(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same for complex antennas, each two columns of x, with unit gains and unit noise."""
    sent = x[:, 0::2] + 1j * x[:, 1::2]
    matrix = rng.normal(size=(*sent.shape, sent.shape[1], 2)) @ [1, 1j] / np.sqrt(2)
    noise = rng.normal(size=(*sent.shape, 2)) @ [1, 1j] / np.sqrt(2)
    return np.c_[np.einsum("nij,nj->ni", matrix, sent) + noise, matrix.reshape(len(x), -1)]


def long_echo(x: np.ndarray, rng: np.random.Generator, taps: int = 80) -> np.ndarray:
    """A fixed filter of random taps with unit energy, and then unit noise."""
    from scipy.signal import lfilter  # slow to import, and the others don't need it

    response = np.random.default_rng(0).normal(size=taps)
    return lfilter(response / np.linalg.norm(response), 1, x, axis=0) + rng.normal(size=x.shape)


def ising(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The bit x > 0.5, or with equal chance the one before it."""
    return np.where(rng.random(x.shape) < 0.5, x, np.roll(x, 1, axis=0)) > 0.5


def slow_fading(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One Rayleigh gain of unit mean square for the whole call, and then unit noise."""
    return rng.rayleigh(np.sqrt(0.5)) * x + rng.normal(size=x.shape)


def uplink(x1: np.ndarray, x2: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Two senders in unit Gaussian noise, for `task=region`."""
    return gaussian(x1 + x2, rng)


def wiretap(
    x: np.ndarray, rng: np.random.Generator, variance: float = 10.0
) -> tuple[np.ndarray, np.ndarray]:
    """Unit noise, and noise of `variance` at an eavesdropper, for `channel=wiretap_function`."""
    return gaussian(x, rng), gaussian(x, rng, variance**0.5)
