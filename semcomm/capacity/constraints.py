"""Constraints on the input, in the input's own unit."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from semcomm.errors import require

AUDIT_TOLERANCE = 1e-9
RESCALING_ROUNDS = 4
MAX_SIZE = 1e24  # of an input, and the inverse is the least: float32 must hold its gradients too


@dataclass(frozen=True)
class Constraint:
    """E[X²] ≤ power, E[X] ≤ mean, |X| ≤ peak and X ≥ 0: whichever are given, all at once.

    For a vector, |X| is its Euclidean length, and X ≥ 0 holds in each entry.

    Args:
        power: The limit on E|X|², in the input's unit squared.
        mean: The limit on E[X], in the input's unit. It needs `nonnegative`.
        peak: The limit on |X|, in the input's unit.
        nonnegative: Whether X ≥ 0.

    Examples:
        >>> import semcomm
        >>> print(semcomm.Constraint(power=4, peak=3))
        power<=4 peak<=3
    """

    power: float | None = None
    mean: float | None = None
    peak: float | None = None
    nonnegative: bool = False

    def __post_init__(self) -> None:
        require(
            self.limits,
            "no constraint bounds the input: set snr_db, constraint.power, constraint.mean "
            "or constraint.peak",
        )
        for name, limit in self.limits.items():
            most = MAX_SIZE**2 if name == "power" else MAX_SIZE
            require(
                1 / most <= limit <= most,
                f"constraint.{name} is {limit:g}; it must be positive, "
                f"from {1 / most:g} to {most:g}",
            )
        require(
            self.mean is None or self.nonnegative,
            "constraint.mean doesn't limit a signed input: add constraint.nonnegative=true",
        )

    def __str__(self) -> str:
        parts = [f"{name}<={limit:.6g}" for name, limit in self.limits.items()]
        return " ".join(parts + ["nonnegative"] * self.nonnegative)

    @property
    def limits(self) -> dict[str, float]:
        given = {"power": self.power, "mean": self.mean, "peak": self.peak}
        return {name: limit for name, limit in given.items() if limit is not None}

    @property
    def moments(self) -> dict[int, float]:
        """The limit on E[X^order], by order."""
        given = {1: self.mean, 2: self.power}
        return {order: limit for order, limit in given.items() if limit is not None}

    @property
    def interval(self) -> tuple[float, float]:
        high = math.inf if self.peak is None else self.peak
        return (0.0 if self.nonnegative else -high), high

    @property
    def scale(self) -> float:
        """The typical size of an allowed input."""
        roots = [limit ** (1 / order) for order, limit in self.moments.items()]
        return min([*roots, self.interval[1]])

    @property
    def largest(self) -> float:
        return 1.5 * self.scale

    @property
    def unit(self) -> float:
        """A power of two near `scale`. Dividing by it is exact, and keeps squares in range."""
        return 2.0 ** round(math.log2(self.scale))

    @property
    def power_alone(self) -> float | None:
        """The power, if there is no other limit."""
        return self.power if self.limits.keys() == {"power"} and not self.nonnegative else None

    def costs(self, x: np.ndarray) -> np.ndarray:
        """(limits, len(x)): each moment of scalars x as a share of its limit."""
        shares = [x**order / limit for order, limit in self.moments.items()]
        return np.array(shares).reshape(-1, len(x))

    def oversized(self, shaped: Tensor, size: Tensor | float | None = None) -> Tensor:
        """Standard values made a little too large, so that the limits bind from the first step.

        That is at the size `largest`, which is the default.
        """
        return (self.largest if size is None else size) * (
            shaped + 0.5 if self.nonnegative else shaped
        )

    def shrinkage(self, raw: Tensor, probability: Tensor) -> Tensor:
        """The factor s ≤ 1, (trials, 1), at which clip(s raw) meets every moment limit.

        Scaling comes before clipping, so that mass can sit at the peak. Each round solves for s
        with the clipped points held fixed; every round's s is feasible, and larger than the last.
        """
        high = self.interval[1] / self.unit
        size = (raw.clamp(min=0) if self.nonnegative else raw.abs()) / self.unit
        factor = torch.ones_like(raw[:, :1])
        for order, limit in self.moments.items():
            limit /= self.unit**order
            moment = probability * size**order
            allowed = (limit / moment.sum(1, keepdim=True).clamp(min=limit)) ** (1 / order)
            for _ in range(RESCALING_ROUNDS if self.peak is not None else 0):
                clipped = allowed * size > high
                left = limit - high**order * (probability * clipped).sum(1, keepdim=True)
                left = left.clamp(min=limit * 1e-12)
                free = (moment * ~clipped).sum(1, keepdim=True)
                allowed = (left / free.maximum(left)) ** (1 / order)
            factor = factor.minimum(allowed)
        return factor

    def enforce(self, raw: Tensor, probability: Tensor) -> Tensor:
        """Points (trials, m) or (trials, m, d), allowed with these probabilities (trials, m).

        They are differentiable in both.
        """
        if raw.ndim == 3:
            raw = raw.clamp(min=0) if self.nonnegative else raw
            length = ((raw / self.unit).square().sum(2) + 1e-30).sqrt() * self.unit
            return raw * (self.enforce(length, probability) / length)[..., None]
        return (raw * self.shrinkage(raw, probability)).clamp(*self.interval)

    def audit(self, points: np.ndarray, probability: np.ndarray) -> dict[str, float]:
        """A law's own power, mean and peak. Raises if it breaks a limit."""
        signed = points if points.ndim == 1 else np.linalg.norm(points, axis=1)
        used = {
            "power": float(probability @ signed**2),
            "mean": float(probability @ signed),
            "peak": float(np.abs(signed).max()),
        }
        broken = [n for n, limit in self.limits.items() if used[n] > limit * (1 + AUDIT_TOLERANCE)]
        if broken or points.min() < self.interval[0]:
            raise ArithmeticError(f"the input law breaks its constraint {self}: {used}")
        return used
