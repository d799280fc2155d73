"""The library's call: it owns the defaults, the refusals and the flags."""

import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from semcomm import parts
from semcomm.errors import UserError, require
from semcomm.estimate import Kind
from semcomm.estimators import Estimator
from semcomm.mi.cross_fit import PaperCritic
from semcomm.mi.folds import original_rows
from semcomm.mi.in_time import dependence_of, rate_of_oversampled, with_memory
from semcomm.mi.method import Fit, FitSettings, Information, Method, Trial
from semcomm.result import Quantity, Result
from semcomm.runs.device import fast_arithmetic, select_device
from semcomm.samples import Samples, Side, checked_samples

Runner = Callable[
    [Fit, int, str], Information
]  # a fit, its seed, and a name among that seed's fits

DEFAULT = "auto"


def method_for(estimator: str | Method | Estimator) -> Method:
    part = parts.make("estimator", estimator) if isinstance(estimator, str) else estimator
    method = PaperCritic(part) if isinstance(part, Estimator) else part
    if not isinstance(method, Method):
        raise UserError(f"estimator={estimator} doesn't fit a data set; choose {DEFAULT} or ksg")
    return method


def _information(method: Method, sides: list[Side], trial: Callable[[str], Trial]) -> Information:
    """I(X;Y), or by the chain rule I(X;Y|Z) = I(X;Y,Z) - I(X;Z)."""
    x, y, *condition = sides
    if not condition:
        return method.estimate(x, y, trial(""))
    z = condition[0]
    known, other_known = method.estimate(x, z, trial("_xz")), method.estimate(y, z, trial("_yz"))
    # X and Y may swap. The smaller the two terms, the smaller are their errors.
    if other_known.value + other_known.above < known.value + known.above:
        x, y, known = y, x, other_known
    both = Side(*map(np.hstack, zip(y, z, strict=True)))
    return method.estimate(x, both, trial("")).minus(known)


def information_of(
    samples: Samples,
    method: Method,
    seeds: range,
    device: torch.device,
    settings: FitSettings,
    runner: Runner = lambda fit, seed, name: fit.run(lambda: None),
    with_rate: bool = False,
) -> Result:
    """As `mutual_information`, for checked samples. A `runner` can keep checkpoints.

    `with_rate` makes the information rate the headline, where rows depend on their neighbours.
    """
    if len(samples.y.values) != len(samples.x.values):
        return rate_of_oversampled(samples, seeds)
    sides = [side for side in samples[:3] if side is not None]
    rows, kept = len(samples.x.values), original_rows(sides)
    if len(kept) < rows:
        sides = [Side(side.values[kept], side.is_label) for side in sides]
    dependence, columns = dependence_of(sides), len(sides[0].is_label) * len(sides[1].is_label)
    quantities, reports = [], []
    for seed in seeds:

        def trial(name: str, seed: int = seed) -> Trial:
            return Trial(
                seed, device, settings, lambda fit: runner(fit, seed, name), dependence.block
            )

        with fast_arithmetic():
            found = dependence.widened(_information(method, sides, trial), len(kept), columns)
        value, low, high, flag = found.reported()
        kind: Kind = "estimate" if np.isfinite(high) else "lower_bound"
        reports.append((value, low, high, found.stderr, kind, flag))
        quantities += [
            Quantity("estimate", value, found.stderr, kind=kind, flag=flag, seed=seed),
            Quantity("interval_low", low, seed=seed),
            Quantity("interval_high", high, seed=seed),
        ]
    quantities.append(Quantity("rows", rows, unit="count", kind="exact"))
    if len(kept) < rows:
        quantities.append(Quantity("copied_rows", rows - len(kept), unit="count", kind="exact"))
    # Trials share their rows, so their mean is no surer than one of them.
    *numbers, kinds, flags = zip(*reports, strict=True)
    value, low, high, stderr = map(statistics.fmean, numbers)
    by_row = Result(value, low, high, stderr, max(kinds), max(flags), tuple(quantities))
    return with_memory(by_row, dependence.memory, samples, seeds if with_rate else None)


def mutual_information(
    x: Any,
    y: Any,
    z: Any = None,
    *,
    estimator: str | Method | Estimator = DEFAULT,
    seed: int = 0,
    trials: int = 1,
    device: torch.device | str = "auto",
    settings: FitSettings | None = None,
) -> Result:
    """I(X;Y), or I(X;Y|Z), in nats, with an interval that allows for sampling error and bias.

    x, y and z are arrays, lists or DataFrames of shape (n,) or (n, d).
    Columns may be real, complex, counts or labels. The result is the information at the input
    that the rows were drawn with, and not a capacity. It is that of one row: where rows depend on
    their neighbours, the result says so, and `information_rate` gives their rate.

    >>> found = mutual_information(["on", "off"] * 500, [1, 0] * 500)
    >>> round(found.value, 2)
    0.69
    """
    require(trials >= 1, f"trials is {trials}; it must be at least 1")
    samples, seeds = checked_samples(x, y, z), range(seed, seed + trials)
    method = method_for(estimator)
    settings = settings or FitSettings(**parts.keys_under("train", method.defaults("mi")))
    return information_of(samples, method, seeds, select_device(str(device)), settings)
