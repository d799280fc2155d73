"""What every way to estimate from a data set is given, and what it returns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import torch

from semcomm.compute.resumable import Resumable
from semcomm.estimate import Flag
from semcomm.parts import POSITIVE, Checked, Part, Range
from semcomm.samples import Side

REACH = 2.0  # standard errors on each side
MAX_SHORTFALL, MAX_SHARE = 0.1, 0.02  # an interval that reaches higher than both is flagged


@dataclass(frozen=True)
class FitSettings(Checked):
    steps: Annotated[int, Range(1, 10**8)] = 2000  # at most, for each network
    batch_size: Annotated[int, Range(2, 65_536)] = 256
    learning_rate: Annotated[float, POSITIVE] = 8e-3
    clip: Annotated[float, POSITIVE] = 1.0
    warm_up_steps: Annotated[int, Range(0, 10**7)] = 100  # of a critic from the paper
    patience: Annotated[int, Range(1, 10**8)] = 250  # steps without a gain on validation rows


class Information(NamedTuple):
    """In nats. Bias may put the truth as far as `below` under the value, or `above` over it."""

    value: float
    stderr: float
    below: float = 0.0
    above: float = 0.0
    flag: Flag = ""

    def minus(self, other: "Information") -> "Information":
        return Information(
            self.value - other.value,
            math.hypot(self.stderr, other.stderr),
            self.below + other.above,
            self.above + other.below,
            self.flag or other.flag,
        )

    def reported(self) -> tuple[float, float, float, Flag]:
        """The value, the interval's ends and the flag. Information is never negative.

        >>> Information(-0.01, 0.02, above=0.25).reported()
        (0.0, 0.0, 0.29, 'data_limited')
        """
        value, rise = max(0.0, self.value), REACH * self.stderr + self.above
        low = max(0.0, self.value - REACH * self.stderr - self.below)
        is_wide = max(rise, value - low) > max(MAX_SHORTFALL, MAX_SHARE * value)
        return value, low, value + rise, self.flag or ("data_limited" if is_wide else "")


class Fit(Resumable):
    """Training that a run folder can resume."""

    @abstractmethod
    def run(self, checkpoint: Callable[[], None]) -> Information:
        """`checkpoint` is called wherever `state_dict` can resume."""

    @abstractmethod
    def trace(self) -> dict[int, float]:
        """step -> the validation value, in nats."""


class Trial(NamedTuple):
    seed: int
    device: torch.device
    settings: FitSettings
    run: Callable[[Fit], Information]  # with checkpoints, if the caller keeps any
    block: int = 1  # neighbouring rows that depend on each other, and must share a fold


class Method(Part, ABC):
    """A way to estimate I(X;Y) from independent rows, none of which is a copy."""

    @abstractmethod
    def estimate(self, x: Side, y: Side, trial: Trial) -> Information: ...


def unseen(columns: int, rows: int) -> float:
    """Nats that chance can hide. A dependence shows only if it brings more than its weights cost.

    Each weight costs about 1 / rows: a dozen for each of a few columns, and one for any other.
    """
    return min(12 * columns, 100 + columns) / rows
