"""A problem, its true answer, and the random choices that problems are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

T = TypeVar("T")
Map = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Bracket:
    """The true value lies between these ends, in nats."""

    low: float
    high: float

    @classmethod
    def around(cls, value: float, error: float = 0.0) -> "Bracket":
        return cls(float(value - error), float(value + error))

    @classmethod
    def of_mean(cls, draws: np.ndarray) -> "Bracket":
        """Three standard errors on each side of the mean of independent draws."""
        return cls.around(draws.mean(), 3 * draws.std(ddof=1) / np.sqrt(len(draws)))

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def __add__(self, other: "Bracket") -> "Bracket":
        return Bracket(self.low + other.low, self.high + other.high)

    def __mul__(self, factor: float) -> "Bracket":
        low, high = sorted((float(self.low * factor), float(self.high * factor)))
        return Bracket(low, high)


@dataclass(frozen=True, repr=False)
class Problem:
    """The true value of `getattr(semcomm, call)(*args, **kwargs)` lies in `truth`."""

    call: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    truth: Bracket
    steps: list[str]

    def __repr__(self) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, np.ndarray):
                return f"{value.dtype}{list(value.shape)}"
            return "f" if callable(value) else f"{value:.6g}"

        given = [*map(shown, self.args), *(f"{k}={shown(v)}" for k, v in self.kwargs.items())]
        head = f"{self.call}({', '.join(given)}) = {self.truth.low:.4f} to {self.truth.high:.4f}"
        return "\n  ".join([head, *self.steps])


def pick(rng: Generator, *options: T) -> T:
    return options[rng.integers(len(options))]


def some(rng: Generator, options: Sequence[T], fewest: int, most: int) -> list[T]:
    """A random subset, in the order given."""
    count = min(len(options), int(rng.integers(fewest, most + 1)))
    return [options[i] for i in sorted(rng.choice(len(options), count, replace=False))]


def between(rng: Generator, low: float, high: float) -> float:
    """Log-uniform, and rounded to three digits so that a description can give it exactly."""
    return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.3g}")


def complex_normal(rng: Generator, *shape: int) -> np.ndarray:
    """Circular, with unit variance."""
    return rng.normal(size=(*shape, 2)) @ np.array([1, 1j]) / np.sqrt(2)


def rotation(rng: Generator, size: int) -> np.ndarray:
    return np.linalg.qr(rng.normal(size=(size, size)))[0]


def mixing_matrix(rng: Generator, size: int) -> np.ndarray:
    """Invertible, with a condition number of at most 4."""
    return rotation(rng, size) * rng.uniform(0.5, 2, size) @ rotation(rng, size)


# Strictly increasing, and none flattens so far that floating point would merge two values.
INCREASING_MAPS: dict[str, Map] = {
    "asinh": np.arcsinh,
    "a power of 1.5": lambda v: v * np.sqrt(abs(v)),
    "a square root": lambda v: np.sign(v) * np.sqrt(abs(v)),
    "a skewing map": lambda v: np.exp(np.arcsinh(v)),
    "a ripple": lambda v: v + 0.3 * np.sin(2 * v),
    "a leaky rectifier": lambda v: np.where(v > 0, v, 0.3 * v),
}
