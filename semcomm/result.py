"""What a library call returns: numbers, each with its unit, kind and flag."""

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from tabulate import tabulate

from semcomm.errors import require
from semcomm.estimate import Estimate, Flag, Kind, pooled

PER_NAT = {"nats": 1.0, "bits": 1 / math.log(2)}


def require_unit(unit: str) -> None:
    require(unit in PER_NAT, f"unit is {unit!r}; choose nats or bits")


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

    def in_unit(self, unit: str) -> "Quantity":
        """Information in nats or bits, and its variance in their square. The rest is unchanged."""
        own = self.unit.removesuffix("²")
        if own not in PER_NAT:
            return self
        scale = (PER_NAT[unit] / PER_NAT[own]) ** (1 if own == self.unit else 2)
        value, stderr = (None if n is None else n * scale for n in (self.value, self.stderr))
        return replace(self, value=value, stderr=stderr, unit=self.unit.replace(own, unit))


class Trial(NamedTuple):
    """One seed's estimate, and the further numbers that it found."""

    seed: int
    estimate: Estimate
    quantities: Iterable[Quantity] = ()
    failed_at: int | None = None  # the step at which its loss stopped being finite

    def rows(self, metric: str) -> Iterator[Quantity]:
        found = self.estimate
        if math.isnan(found.value):
            yield Quantity(metric, None, flag="failed", seed=self.seed, step=self.failed_at)
            return
        stderr = None if found.is_exact else found.stderr
        own = [Quantity(metric, found.value, stderr, kind=found.kind, flag=found.flag)]
        if not found.is_exact:
            own += [Quantity("interval_low", found.low), Quantity("interval_high", found.high)]
        kind: Kind = "exact" if found.is_exact else "estimate"
        own += [Quantity(name, rate, kind=kind) for name, rate in found.achievable.items()]
        yield from (replace(quantity, seed=self.seed) for quantity in (*own, *self.quantities))


@dataclass(frozen=True, repr=False)
class Result:
    """The headline value with its interval, and every number that was found on the way.

    Attributes:
        value: The mean over the trials, in `unit`.
        low: The low end of an interval of about 95 % for the truth.
        high: Its top. Without evidence that no better model exists, that is H(X) or infinity.
        stderr: The standard error of `value`.
        kind: `exact`, `estimate`, or `lower_bound` where the truth may be much higher.
        flag: Empty, or the worst reason to doubt any trial.
        quantities: The rows of the table. `result["gmi"]` is one metric's mean over the trials.
        notes: What else a reader should know, a line each.
        unit: `nats` or `bits`.

    Examples:
        >>> import semcomm
        >>> result = semcomm.channel_capacity([[1, 0], [0, 1]], unit="bits")
        >>> round(result.value, 3), result.kind, "lower" in result
        (1.0, 'exact', True)
    """

    value: float
    low: float
    high: float
    stderr: float = 0.0
    kind: Kind = "estimate"
    flag: Flag = ""
    quantities: tuple[Quantity, ...] = ()
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    unit: str = field(default="nats", kw_only=True)

    @classmethod
    def from_trials(
        cls,
        trials: Iterable[Trial],
        metric: str = "estimate",
        *,
        share_samples: bool = False,
        quantities: Iterable[Quantity] = (),
        notes: Iterable[str] = (),
        **fields: Any,
    ) -> Self:
        """Check each trial, and pool them. Every result is made here.

        `metric` names the headline's rows, `quantities` hold for all trials, and `fields` are
        those of a subclass.
        """
        checked = [trial._replace(estimate=trial.estimate.checked()) for trial in trials]
        mean = pooled([trial.estimate for trial in checked], share_samples)
        ends = (math.nan, math.nan) if math.isnan(mean.value) else (mean.low, mean.high)
        rows = (*(row for trial in checked for row in trial.rows(metric)), *quantities)
        distinct = tuple(dict.fromkeys(notes))
        return cls(
            mean.value, *ends, mean.stderr, mean.kind, mean.flag, rows, notes=distinct, **fields
        )

    def in_unit(self, unit: str) -> Self:
        """The same result in `nats` or `bits`."""
        require_unit(unit)
        scale = PER_NAT[unit] / PER_NAT[self.unit]
        scaled = {name: scale * getattr(self, name) for name in ("value", "low", "high", "stderr")}
        quantities = tuple(quantity.in_unit(unit) for quantity in self.quantities)
        return replace(self, quantities=quantities, unit=unit, **scaled)

    @property
    def metrics(self) -> Mapping[str, float]:
        """Each metric's mean over the trials."""
        values: dict[str, list[float]] = {}
        for quantity in self.quantities:
            if quantity.value is not None:
                values.setdefault(quantity.metric, []).append(quantity.value)
        return {metric: statistics.fmean(found) for metric, found in values.items()}

    def __getitem__(self, metric: str) -> float:
        if metric not in (metrics := self.metrics):
            raise KeyError(f"this result has no {metric!r}; it has {', '.join(metrics)}")
        return metrics[metric]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __repr__(self) -> str:
        columns = ["metric", "value", "stderr", "unit", "kind", "flag"]
        if len({quantity.seed for quantity in self.quantities} - {None}) > 1:
            columns.append("seed")
        rows = [[getattr(quantity, name) for name in columns] for quantity in self.quantities]
        return "\n".join([tabulate(rows, columns, floatfmt=("", ".5g", ".2g")), *self.notes])
