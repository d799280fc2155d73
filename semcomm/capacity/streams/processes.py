"""Stationary inputs: symbols from a Markov source, and Gaussian processes."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import scipy  # loads scipy.signal, which is slow to import, only when it is used

from semcomm.capacity.constraints import Constraint
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.shaping import INSIDE
from semcomm.receivers.sources import MarkovSource


class Draw(NamedTuple):
    message: np.ndarray  # (n, d): what a receiver decodes; the inputs are a function of it
    inputs: np.ndarray  # (n, d)
    symbols: np.ndarray | None = None  # (n,): rows of the constellation


@dataclass(frozen=True)
class Process(ABC):
    """A stationary input, at `backoff` times the largest scale that the constraint allows."""

    constraint: Constraint
    backoff: float = field(default=1.0, kw_only=True)

    @abstractmethod
    def draw(self, count: int, random: np.random.Generator) -> Draw: ...


@dataclass(frozen=True)
class SymbolProcess(Process):
    """The points of `shape`, independent and with its probabilities unless `markov` sends them."""

    shape: Constellation
    markov: MarkovSource | None = None

    def __str__(self) -> str:
        order = self.source.order
        return f"{len(self.shape)} points" + f" from a Markov source of order {order}" * (order > 0)

    @property
    def source(self) -> MarkovSource:
        return self.markov or MarkovSource(self.shape.probability[None], 0)

    def scales(self) -> dict[float, float]:
        """The scale that each limit allows, by the order of its moment. The peak's is infinite."""
        lengths, law = np.linalg.norm(self.shape.points, axis=1), self.source.marginal
        found: dict[float, float] = {
            k: (most / (law @ lengths**k)) ** (1 / k) for k, most in self.constraint.moments.items()
        }
        return {math.inf: self.constraint.interval[1] / lengths.max(), **found}

    @property
    def constellation(self) -> Constellation:
        """The points as they are sent, with their stationary probabilities."""
        scale = min(self.scales().values()) * self.backoff * INSIDE
        return self.shape.changed(self.shape.points * scale, self.source.marginal)

    @classmethod
    def unscaled(cls, constraint: Constraint, shape: Constellation) -> Self:
        """The points just as they are, unless they pass a limit."""
        full = cls(constraint, shape)
        return replace(full, backoff=min(1.0, 1 / (INSIDE * min(full.scales().values()))))

    def draw(self, count: int, random: np.random.Generator) -> Draw:
        symbols = self.source.draw(count, random)
        inputs = self.constellation.points[symbols]
        return Draw(inputs, inputs, symbols)


def uniform_grid(levels: int, dimensions: int, constraint: Constraint) -> SymbolProcess:
    """Equally spaced levels in each dimension: around zero, or from zero for X ≥ 0."""
    line = np.arange(levels) - (0 if constraint.nonnegative else (levels - 1) / 2)
    points = np.stack(np.meshgrid(*[line] * dimensions, indexing="ij"), -1).reshape(-1, dimensions)
    return SymbolProcess(constraint, Constellation.unlabelled(points))


@dataclass(frozen=True)
class GaussianProcess(Process):
    """White noise through the filter `taps` (time, d, d), scaled to the power limit and clipped."""

    taps: np.ndarray

    def __str__(self) -> str:
        return "a Gaussian process"

    @classmethod
    def white(cls, dimensions: int, constraint: Constraint) -> Self:
        return cls(constraint, np.eye(dimensions)[None])

    @property
    def power(self) -> float:
        return self.backoff**2 * self.constraint.moments[2]

    def spectrum(self, frequencies: int) -> np.ndarray:
        """(frequencies, d, d) around the unit circle. Its mean trace is the power."""
        response = np.fft.fft(self.taps, frequencies, axis=0)
        return response @ response.conj().mT * self.power / np.square(self.taps).sum()

    def with_spectrum(self, spectrum: np.ndarray, length: int) -> Self:
        """A filter of at most `length` taps whose output has about this spectrum's shape."""
        powers, axes = np.linalg.eigh(spectrum)
        root = (axes * np.sqrt(powers.clip(min=0))[:, None]) @ axes.conj().mT
        half = (min(length, len(spectrum)) - 1) // 2
        taps = np.fft.ifft(root, axis=0).real[np.arange(-half, half + 1)]
        window = scipy.signal.windows.tukey(len(taps) + 2, 0.5)[1:-1]
        return replace(self, taps=taps * window[:, None, None])

    def draw(self, count: int, random: np.random.Generator) -> Draw:
        """A receiver decodes the white noise, since the input may leave a band empty."""
        white = random.normal(size=(count, self.taps.shape[1]))
        x = np.zeros_like(white)
        for noise, taps in zip(white.T, self.taps.transpose(2, 0, 1), strict=True):
            x += scipy.signal.oaconvolve(noise[:, None], taps, axes=0)[len(taps) // 2 :][:count]
        x *= INSIDE * math.sqrt(self.power / np.square(x).sum(1).mean())  # in this very stream
        lengths = np.linalg.norm(x, axis=1, keepdims=True)
        return Draw(white, x * np.minimum(1, INSIDE * self.constraint.interval[1] / lengths))
