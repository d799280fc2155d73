"""What theory knows of a channel. It stands beside an estimate, and no estimator ever sees it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy import sparse, special

from semcomm.randomness import Rng

INPUTS_AT_ONCE = 2**14
MAX_WINDOWS = 10**6  # side by side in one quadrature; memory grows with their number


@dataclass(frozen=True)
class Bracket:
    """lower ≤ C ≤ upper, in nats, and an input law whose rate is `lower`, if one is known."""

    lower: float
    upper: float
    points: np.ndarray = field(default_factory=lambda: np.empty(0))
    probability: np.ndarray = field(default_factory=lambda: np.empty(0))
    proof: dict[str, np.ndarray] = field(default_factory=dict)  # by which others can check it
    note: str = ""  # why the bounds need not meet


@dataclass(frozen=True)
class StateTable:
    """The law of a finite-state channel, with S states, X inputs and Y outputs."""

    transitions: np.ndarray  # (S, X, Y, S): P(y, next state | state, x)
    allowed: np.ndarray  # (S, X): whether a state allows an input
    feedback: bool

    @property
    def outputs(self) -> np.ndarray:
        """(S, X, Y): P(y | state, x)."""
        return self.transitions.sum(3)

    @property
    def is_unifilar(self) -> bool:
        """Whether the state, x and y tell the next state."""
        return bool((np.count_nonzero(self.transitions, 3) <= 1).all())

    @property
    def is_input_driven(self) -> bool:
        """Whether the state and x alone tell it."""
        return bool((np.count_nonzero(self.transitions.sum(2), 2) <= 1).all())


class Limits(Protocol):
    """What a law needs to know of a `Constraint`."""

    @property
    def limits(self) -> dict[str, float]: ...
    @property
    def nonnegative(self) -> bool: ...
    @property
    def interval(self) -> tuple[float, float]: ...
    @property
    def power_alone(self) -> float | None: ...


class Solver(Protocol):
    """The numerical methods of `ExactSolver`, under one constraint."""

    def scalar(self, law: "ScalarLaw") -> Bracket | None: ...
    def matrix(self, transitions: np.ndarray) -> Bracket: ...
    def finite_state(self, table: StateTable) -> Bracket | None: ...


class Law:
    """By itself, the law of a black box: nothing is known."""

    def is_solvable(self, constraint: Limits) -> bool:
        """Whether `reference` has a method for this constraint."""
        return False

    def reference(self, constraint: Limits, solver: Solver) -> Bracket | None:
        """The true capacity, or None if the problem is past the solver's size."""
        return None

    def cited_bounds(self, constraint: Limits) -> dict[str, float]:
        """Published bounds in nats, by metric name. A name ends in _lower or _upper."""
        return {}

    def rate(
        self, points: np.ndarray, probability: np.ndarray, rng: Rng
    ) -> tuple[float, float | None] | None:
        """I(X;Y) of a discrete input in nats, and its standard error unless it is exact."""
        return None


class ScalarLaw(Law, ABC):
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

    def outputs_of(self, x: np.ndarray) -> np.ndarray:
        """The output grid that covers these inputs."""
        low, high = self.output_window(x)
        return self.output_grid(low.min(), high.max())

    def is_solvable(self, constraint: Limits) -> bool:
        return True

    def reference(self, constraint: Limits, solver: Solver) -> Bracket | None:
        return solver.scalar(self)

    def rate(
        self, points: np.ndarray, probability: np.ndarray, rng: Rng | None = None
    ) -> tuple[float, None] | None:
        """H(Y) - H(Y | X), by quadrature over the output."""
        low, high = self.output_window(points)
        if high.max() - low.min() > MAX_WINDOWS * (high - low).max():
            return None
        outputs = self.outputs_of(points)
        output, noise = np.zeros(len(outputs)), 0.0
        for start in range(0, len(points), INPUTS_AT_ONCE):
            part = slice(start, start + INPUTS_AT_ONCE)
            rows = self.transitions(points[part], outputs)
            output += probability[part] @ rows
            noise += probability[part] @ np.add.reduceat(special.entr(rows.data), rows.indptr[:-1])
        return max(0.0, float(special.entr(output).sum() - noise)), None
