"""What every way to estimate from a data set is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import torch

from semcomm.compute.resumable import Resumable
from semcomm.estimate import Estimate
from semcomm.parts import POSITIVE, Checked, Part, Range
from semcomm.result import Quantity
from semcomm.samples import Side


@dataclass(frozen=True)
class FitSettings(Checked):
    steps: Annotated[int, Range(1, 10**8)] = 2000  # at most, for each network
    batch_size: Annotated[int, Range(2, 65_536)] = 256
    learning_rate: Annotated[float, POSITIVE] = 8e-3
    # The limit on the gradient's norm. By default a critic's own, and 1 for other networks.
    clip: Annotated[float | None, POSITIVE] = None
    warm_up_steps: Annotated[int, Range(0, 10**7)] = 100  # of a critic from the paper
    patience: Annotated[int, Range(1, 10**8)] = 250  # steps without a gain on validation rows


class Fit(Resumable):
    """Training that a run folder can resume."""

    @abstractmethod
    def run(self, checkpoint: Callable[[], None]) -> Estimate:
        """`checkpoint` is called wherever `state_dict` can resume."""

    @abstractmethod
    def trace(self) -> dict[int, float]:
        """step -> the validation value, in nats."""


@dataclass(frozen=True)
class FitContext:
    """One trial's settings, and a place for what a method has to report beside its estimate."""

    seed: int
    device: torch.device
    settings: FitSettings
    run: Callable[[Fit], Estimate]  # with checkpoints, if the caller keeps any
    groups: np.ndarray | None = None  # (rows,): rows with the same code must share a fold
    notes: list[str] = field(default_factory=list)
    quantities: list[Quantity] = field(default_factory=list)


class Method(Part, ABC):
    """A way to estimate I(X;Y) from a data set. Subclass it to try your own.

    `estimate` gets rows of which none is a copy. If they come in groups, it gets one row of each,
    unless the class sets `counts_groups` and allows for `trial.groups` in its standard error.

    Examples:
        >>> import semcomm, numpy as np
        >>> from semcomm.mi import Estimate
        >>> class Correlation(semcomm.Method):
        ...     def estimate(self, x, y, trial):
        ...         rho = np.corrcoef(x.values[:, 0], y.values[:, 0])[0, 1]
        ...         return Estimate(-np.log(1 - rho**2) / 2, abs(rho) / len(x.values) ** 0.5)
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 5000))
        >>> found = semcomm.mutual_information(x, x + noise, estimator=Correlation(), unit="bits")
        >>> round(found.value, 1), found.kind
        (0.5, 'lower_bound')
    """

    counts_groups = False

    @abstractmethod
    def estimate(self, x: Side, y: Side, trial: FitContext) -> Estimate:
        """In nats. Leave `above` infinite unless there is evidence that the truth is no higher."""


def undetectable(columns: int, rows: float) -> float:
    """Nats that chance can hide. A dependence shows only if it brings more than its weights cost.

    Each weight costs about 1 / rows: a dozen for each of a few columns, and one for any other.
    """
    return min(12 * columns, 100 + columns) / rows
