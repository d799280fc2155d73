"""What a channel offers: samples always, and its law where that is known."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from torch import Tensor

from semcomm.parts import Part
from semcomm.randomness import Rng

MAX_DIMENSIONS = 16


def power_at(snr_db: float | None) -> dict[str, float]:
    return {} if snr_db is None else {"power": 10 ** (snr_db / 10)}


class Channel(Part, ABC):
    """Estimators and input searches see nothing of a channel but its samples."""

    input_dim = 1
    differentiable = True  # whether the output has a gradient in the input
    reports_gain = False  # whether the output's last column is a known factor on the input
    memory = 0  # numbers that `step` carries from one symbol to the next
    feedback = False

    def defaults(self, task: str) -> dict[str, Any]:
        """A grid needs no gradient, but its few hundred points can't fill several dimensions."""
        is_scalar_black_box = self.input_dim == 1 and not self.differentiable
        model = "nit_lstm" if self.memory else "grid" if is_scalar_black_box else "nit"
        return {"model": model} if task == "capacity" else {}

    @abstractmethod
    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        """Outputs (trials, n, dy) for inputs (trials, n, input_dim)."""

    def step(self, x: Tensor, state: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
        """One symbol of each stream, and the next state (trials, streams, memory)."""
        return self.sample(x, rng), state

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        """The fields of `Constraint` that the channel sets at this SNR."""
        return {}

    @property
    def files(self) -> list[Path]:
        """The user's files that define it. With other content, a run is another run."""
        return []


class PowerLimited(Channel):
    """A channel whose capacity is known when power is the only limit. `snr_db` sets that power."""

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {**power_at(snr_db)}

    @abstractmethod
    def capacity(self, power: float) -> float:
        """In nats per use. Only the referee calls this."""


class LinearGaussian(PowerLimited):
    """Y = HX + N, with H known at the receiver."""

    @abstractmethod
    def gains(self, count: int) -> np.ndarray:
        """Equally likely values (count, dy, dx) of H, for unit noise in each real output."""


class ScalarLaw(ABC):
    """A known law with one real input and output: all that the exact solver needs."""

    input_step: float  # a spacing of `warp(x)` over which the output law changes little

    def warp(self, x: np.ndarray) -> np.ndarray:
        """A rising map of the input, on which the output law changes at an even pace."""
        return x

    def unwarp(self, warped: np.ndarray) -> np.ndarray:
        return warped

    @abstractmethod
    def log_likelihood(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """ln p(y | x), broadcast."""

    @abstractmethod
    def output_window(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each x, the ends of an interval outside which p(y | x) is negligible."""

    @abstractmethod
    def output_grid(self, low: float, high: float) -> np.ndarray:
        """Equally spaced outputs on which a sum stands for the integral over [low, high]."""

    @abstractmethod
    def tail_divergence(self, x: float) -> float:
        """A bound on D(p(· | x)‖R) for one fixed law R, growing no faster than 2 ln|x|."""

    def transitions(self, x: np.ndarray, outputs: np.ndarray) -> sparse.csr_array:
        """The banded matrix P(outputs[j] | x[i]), whose rows sum to 1."""
        first, last = np.searchsorted(outputs, self.output_window(x))
        width = int((last - first).max())
        columns = np.minimum(first, len(outputs) - width)[:, None] + np.arange(width)
        mass = np.exp(self.log_likelihood(outputs[columns], x[:, None]))
        mass /= mass.sum(1, keepdims=True)
        starts = np.arange(len(x) + 1) * width
        return sparse.csr_array((mass.ravel(), columns.ravel(), starts), (len(x), len(outputs)))
