"""What a library call returns: numbers, each with its unit, kind and flag."""

import statistics
from dataclasses import dataclass, field
from typing import Literal

from tabulate import tabulate

Kind = Literal["exact", "lower_bound", "upper_bound", "estimate"]
Flag = Literal["", "saturated", "data_limited", "above_bound", "unconverged", "failed"]


@dataclass(frozen=True)
class Quantity:
    metric: str
    value: float | None  # None where a trial failed
    stderr: float | None = None
    unit: str = "nats"
    kind: Kind = "estimate"
    flag: Flag = ""
    seed: int | None = None  # of the trial, unless the number holds for all trials
    step: int | None = None  # empty for a final value


@dataclass(frozen=True, repr=False)
class Result:
    """The headline value and its interval in nats, and every number found on the way.

    >>> found = Result(0.5, 0.49, 0.52, quantities=(Quantity("estimate", 0.5, 0.004),))
    >>> found["estimate"]
    0.5
    >>> found
    metric      value    stderr  unit    kind      flag
    --------  -------  --------  ------  --------  ------
    estimate      0.5     0.004  nats    estimate
    """

    value: float
    low: float
    high: float
    stderr: float = 0.0
    kind: Kind = "estimate"
    flag: Flag = ""
    quantities: tuple[Quantity, ...] = ()
    notes: tuple[str, ...] = field(
        default=(), kw_only=True
    )  # what a reader should know, a line each

    @property
    def metrics(self) -> dict[str, float]:
        """Each metric's mean over the trials."""
        values: dict[str, list[float]] = {}
        for quantity in self.quantities:
            if quantity.value is not None:
                values.setdefault(quantity.metric, []).append(quantity.value)
        return {metric: statistics.fmean(found) for metric, found in values.items()}

    def __getitem__(self, metric: str) -> float:
        return self.metrics[metric]

    def __repr__(self) -> str:
        columns = ["metric", "value", "stderr", "unit", "kind", "flag"]
        if len({quantity.seed for quantity in self.quantities} - {None}) > 1:
            columns.append("seed")
        rows = [[getattr(quantity, name) for name in columns] for quantity in self.quantities]
        return "\n".join([tabulate(rows, columns, floatfmt=("", ".5g", ".2g")), *self.notes])
