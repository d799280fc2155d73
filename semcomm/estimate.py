"""An amount of information with its uncertainty, and the checks that every reported one passes."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import scipy  # loads scipy.special only when it is used

Kind = Literal["exact", "lower_bound", "upper_bound", "estimate"]
# Worst first.
Flag = Literal[
    "failed",
    "above_bound",
    "unaligned",
    "saturated",
    "model_limited",
    "data_limited",
    "unconverged",
    "",
]

# An interval is wide if it passes both: so many nats, and this share of the value.
MAX_WIDTH, MAX_RELATIVE_WIDTH = 0.1, 0.05
# Two values contradict each other if they differ by so many standard errors and nats together.
CONTRADICTION_STDERRS, CONTRADICTION_NATS = 3, 0.05


def worst(flags: Iterable[Flag]) -> Flag:
    """
    >>> worst(["", "unconverged", "saturated"])
    'saturated'
    """
    return min(flags, key=get_args(Flag).index, default="")


@dataclass(frozen=True)
class Estimate:
    """What one trial found, in nats.

    A fitted model's held-out score is a lower bound. So the interval has no top until a method
    sets `above`, which it may do only on evidence that no better model exists: a dual bound,
    residuals that pass their checks, or a more flexible model that gains nothing.

    >>> Estimate(1.0, 0.01).checked().flag
    'model_limited'
    >>> found = Estimate(1.0, 0.01, above=0.02).checked()
    >>> found.low, found.high, found.flag
    (0.98, 1.04, '')
    """

    value: float
    stderr: float = 0.0
    below: float = 0.0  # how far bias may put the truth under the value
    above: float = math.inf  # and over it
    flag: Flag = ""  # a cause that the method knows of
    ceiling: float = math.inf  # what the truth can't exceed, such as H(X)
    # What simpler receivers or inputs achieve, by the name of its metric. The truth is no less.
    achievable: Mapping[str, float] = field(default_factory=dict)
    coverage: float = 2.0  # standard errors on each side
    is_exact: bool = False

    @property
    def low(self) -> float:
        return max(0.0, self.value - self.coverage * self.stderr - self.below)

    @property
    def high(self) -> float:
        return min(self.ceiling, max(0.0, self.value) + self.coverage * self.stderr + self.above)

    @property
    def is_wide(self) -> bool:
        return self.high - self.low > max(MAX_WIDTH, MAX_RELATIVE_WIDTH * self.value)

    @property
    def kind(self) -> Kind:
        if self.is_exact:
            return "exact"
        is_open = math.isinf(self.above) and math.isfinite(self.below) and self.is_wide
        return "lower_bound" if is_open else "estimate"

    def _flagged(self, flag: Flag, **changes: float) -> "Estimate":
        return replace(self, flag=worst([self.flag, flag]), **changes)  # type: ignore[arg-type]

    def checked(self) -> "Estimate":
        """With 0 ≤ each achievable rate ≤ value ≤ ceiling, and a flag on a wide interval.

        A value far below zero, or below a simpler method's, shows that the fit has failed. One far
        above the ceiling shows that its scoring has. Neither says anything about the other end.
        """
        if not math.isfinite(self.value):
            return self._flagged("failed", value=math.nan)
        ceiling, tolerance = self.ceiling, CONTRADICTION_STDERRS * self.stderr + CONTRADICTION_NATS
        rates = {name: r for name, r in self.achievable.items() if math.isfinite(r)}
        floor, found = max([0.0, *rates.values()]), self
        if self.value < floor - tolerance:
            found = replace(found, above=math.inf, flag=self.flag or "model_limited")
        if max(self.value, floor) > ceiling + tolerance:
            found = found._flagged("above_bound", below=math.inf)
        rates = {name: min(max(0.0, rate), ceiling) for name, rate in rates.items()}
        found = replace(found, value=min(max(self.value, floor), ceiling), achievable=rates)
        if found.flag or not found.is_wide:
            return found
        return found._flagged("model_limited" if found.kind == "lower_bound" else "data_limited")

    def minus(self, other: "Estimate") -> "Estimate":
        """A difference of informations. Where `other` may be too low, this may be too high."""
        return Estimate(
            self.value - other.value,
            math.hypot(self.stderr, other.stderr),
            self.below + min(other.above, max(0.0, other.ceiling - other.value)),
            min(self.above, max(0.0, self.ceiling - self.value)) + other.below,
            worst([self.flag, other.flag]),
            coverage=max(self.coverage, other.coverage),
        )


def pooled(trials: Sequence[Estimate], share_samples: bool) -> Estimate:
    """The mean of the trials that have a value, with the worst flag of them all.

    Its standard error is the spread over √trials, or else the sampling error if that is larger.
    Sampling error averages out too, unless the trials share their samples.
    """
    flag = worst(trial.flag for trial in trials)
    if not (found := [trial for trial in trials if math.isfinite(trial.value)]):
        return Estimate(math.nan, math.nan, flag="failed")

    def mean(name: str) -> float:
        return statistics.fmean(getattr(trial, name) for trial in found)

    count = len(found)
    sampling = mean("stderr") / (1 if share_samples else count**0.5)
    spread = statistics.stdev(trial.value for trial in found) / count**0.5 if count > 1 else 0.0
    stderr, margin = max(spread, sampling), mean("coverage") * sampling
    if spread > sampling:  # the excess is known only from a few trials, so it needs Student's t
        excess = math.sqrt(spread**2 - sampling**2)
        margin = math.hypot(margin, float(scipy.special.stdtrit(count - 1, 0.975)) * excess)
    return Estimate(
        mean("value"),
        stderr,
        mean("below"),
        mean("above"),
        flag,
        mean("ceiling"),
        coverage=margin / stderr if stderr else mean("coverage"),
        is_exact=all(trial.is_exact for trial in found),
    ).checked()
