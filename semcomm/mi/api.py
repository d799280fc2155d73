"""The library's call: from checked samples to a result with its notes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import torch

from semcomm.errors import UserError
from semcomm.estimate import Estimate
from semcomm.estimators import Estimator
from semcomm.mi.cross_fit import PaperCritic
from semcomm.mi.data_set import DataSet
from semcomm.mi.interval import rows_needed
from semcomm.mi.method import Fit, FitContext, FitSettings, Method
from semcomm.parts import Seed, Trials, checked
from semcomm.resolver import Group, Keys
from semcomm.result import Quantity, Result, Trial, require_unit
from semcomm.runs.device import library_call, select_device
from semcomm.samples import checked_samples

DEFAULT = "auto"
UNKNOWN_CONDITION = (
    "What z alone tells of a side may be more than was found, and it is subtracted. So the "
    "interval reaches down to 0."
)


class MiKeys(Keys):
    task = "mi"
    groups: ClassVar = {"estimator": Group((Estimator, Method), DEFAULT)}
    sections: ClassVar = {"train": FitSettings}
    uses: ClassVar = {"trials"}


def method_for(part: object) -> Method:
    method = PaperCritic(part) if isinstance(part, Estimator) else part
    if not isinstance(method, Method):
        raise UserError(f"estimator={part!r} doesn't fit a data set; choose {DEFAULT} or ksg")
    return method


@dataclass(frozen=True)
class Estimation:
    """How a data set's information is to be estimated."""

    method: Method
    seeds: range
    device: torch.device
    settings: FitSettings
    # Runs a fit, given its seed and a name among that seed's fits. It may keep checkpoints.
    runner: Callable[[Fit, int, str], Estimate] = lambda fit, seed, name: fit.run(lambda: None)

    def _trial(self, data: DataSet, seed: int) -> tuple[Trial, list[str]]:
        contexts: list[FitContext] = []

        def context(name: str) -> FitContext:
            def run(fit: Fit) -> Estimate:
                return self.runner(fit, seed, name)

            contexts.append(FitContext(seed, self.device, self.settings, run))
            return contexts[-1]

        found, last = data.estimate(self.method, context), contexts[-1]
        notes = last.notes if found.checked().flag or len(contexts) == 1 else []
        if data.z and math.isinf(found.below) and not data.dependence.memory:
            notes = [*notes, UNKNOWN_CONDITION]
        if found.checked().flag == "data_limited":
            notes = [*notes, _rows_note(data, found, last.quantities)]
        return Trial(seed, found, last.quantities), notes

    def result(self, data: DataSet) -> Result:
        """The information of one row, in nats."""
        trials, notes = zip(*(self._trial(data, seed) for seed in self.seeds), strict=True)
        counts = {"rows": data.rows, "copied_rows": data.copies}
        counts["groups"] = 0 if data.groups is None else len(set(data.groups))
        return Result.from_trials(
            trials,
            share_samples=True,
            quantities=[Quantity(m, n, unit="count", kind="exact") for m, n in counts.items() if n],
            notes=[note for own in notes for note in own],
        )


def _rows_note(data: DataSet, found: Estimate, quantities: list[Quantity]) -> str:
    factor = rows_needed(found)
    used = min([len(data.x.values), *(q.value or 0 for q in quantities if q.metric == "rows_used")])
    noun, count = ("rows", used) if data.groups is None else ("groups", len(set(data.groups)))
    needed = (
        f"A narrow interval would take about {float(f'{factor * count:.1g}'):,.0f} {noun} or more"
    )
    if used < len(data.x.values):
        return f"{needed}, and at most {used:,} rows of this width are used."
    return f"{needed}; there are {count:,}."


@library_call()
@checked
def mutual_information(
    x: Any,
    y: Any,
    z: Any = None,
    *,
    groups: Any = None,
    estimator: str | Method | Estimator = DEFAULT,
    unit: str = "nats",
    seed: Seed = 0,
    trials: Trials = 1,
    device: torch.device | str = "auto",
    settings: FitSettings | Mapping[str, Any] | None = None,
) -> Result:
    """I(X;Y) = E ln p(x, y) / (p(x) p(y)), or I(X;Y|Z), from a row for each sample.

    It is the information at the input that the rows were drawn with, and not a capacity. It is
    that of one row: where rows depend on their neighbours, a note says so, and `information_rate`
    gives their rate.

    Args:
        x: An array, list, tensor or DataFrame of shape (n,) or (n, ...), with up to 4,096 real
            columns. They may be real, complex, counts or labels.
        y: The other side, likewise.
        z: What to condition on, likewise.
        groups: The subject, site or device of each row. A group is never split between training
            and scoring, and the interval counts groups and not rows.
        estimator: `auto`, `ksg`, a critic's name such as `mine`, or such an object.
        unit: `nats` or `bits`.
        seed: Of the first trial.
        trials: How many times to repeat the fit, with other folds of the same rows.
        device: Where the networks train: `auto`, `cpu` or `cuda`.
        settings: The keys under `train`, such as `{"steps": 500}`.

    Returns:
        The value, with an interval that allows for sampling error and bias. Without evidence that
        no better model exists, the interval has no top, and `flag` names the cause.

    Examples:
        >>> import semcomm, numpy as np
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 5000))
        >>> found = semcomm.mutual_information(x, x + noise, unit="bits")
        >>> round(found.value, 1), found.low < 0.5 < found.high, found.flag
        (0.5, True, '')
    """
    require_unit(unit)
    chosen = MiKeys.choose(estimator=estimator, train=settings)
    estimation = Estimation(
        method_for(chosen["estimator"]),
        range(seed, seed + trials),
        select_device(str(device)),
        chosen["train"] or FitSettings(),
    )
    data = DataSet(checked_samples(x, y, z, groups))
    found = estimation.result(data)
    if memory := data.dependence.memory:
        note = (
            f"These rows have memory: {memory}. This is the information of one row alone; "
            "semcomm.information_rate gives the rate."
        )
        found = replace(found, notes=(note, *found.notes))
    return found.in_unit(unit)
