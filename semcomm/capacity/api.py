"""The capacity of a channel in one call."""

import copy
import math
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import torch

from semcomm.capacity.exact import ExactSolver
from semcomm.capacity.inputs import InputModel
from semcomm.capacity.problem import (
    Problem,
    Search,
    as_channel,
    choose_method,
    constraint_on,
    section,
    snr_in_force,
)
from semcomm.capacity.reference import Reference, reference_for
from semcomm.capacity.result import CapacityResult, law_table
from semcomm.capacity.search import CapacitySearch, Evaluation, SearchSettings
from semcomm.capacity.short_blocks import with_short_blocks
from semcomm.capacity.streams.base import StreamInput
from semcomm.capacity.trials import Trial, trace_of
from semcomm.capacity.with_memory import result_with_memory
from semcomm.estimate import Flag
from semcomm.estimators import Estimator
from semcomm.randomness import Rng
from semcomm.result import Quantity, require_unit
from semcomm.runs.device import fast_arithmetic, select_device

# Given the search before it starts, it may restore that. It returns what to call between steps.
Watcher = Callable[[CapacitySearch], Callable[[], None]]

RATES = ("estimate", "achieved", "upper_estimate")
WORST_FIRST: tuple[Flag, ...] = (
    "failed",
    "above_bound",
    "saturated",
    "data_limited",
    "unconverged",
)
STANDARD_ERRORS = 2  # on each side of an estimate


def channel_capacity(
    channel: Any,
    *,
    power: float | None = None,
    mean: float | None = None,
    peak: float | None = None,
    nonnegative: bool | None = None,
    snr_db: float | None = None,
    model: str | InputModel | StreamInput | None = None,
    estimator: str | Estimator | ExactSolver | None = None,
    objective: str = "mi",
    seed: int = 0,
    trials: int = 1,
    input_dim: int | None = None,
    train: SearchSettings | Mapping[str, Any] | None = None,
    evaluation: Evaluation | Mapping[str, Any] | None = None,
    device: str = "auto",
    unit: str = "nats",
    watch: Watcher | None = None,
) -> CapacityResult:
    """max I(X;Y) in nats, over inputs with E|X|² ≤ power, E[X] ≤ mean and |X| ≤ peak.

    `channel` is one of:
    - a function from inputs (n, input_dim) to n outputs, which may take a parameter `rng`;
    - a `Channel`, or the name of a built-in one, on which `snr_db` sets a limit;
    - a tuple (x, y) of pilots, as arrays or DataFrames;
    - a matrix whose row i is P(y | x = i).

    `model` and `estimator` are names or objects; by default the channel chooses. `train` and
    `evaluation` hold the command line's `train.*` and `eval.*` keys. Trial i has the seed seed + i.
    A constellation is shaped for `objective`: mi, or gmi for a bit-wise receiver.

    >>> round(channel_capacity([[0.9, 0.1], [0.1, 0.9]]).value, 3)
    0.368
    >>> round(channel_capacity("awgn", peak=1, estimator="exact").value, 3)
    0.337
    """
    require_unit(unit)
    channel = as_channel(channel, input_dim)
    given = {"power": power, "mean": mean, "peak": peak, "nonnegative": nonnegative}
    constraint = constraint_on(channel, snr_in_force(channel, snr_db, given), given)
    # A search trains its parts, and the caller may use the same ones again.
    method = choose_method(channel, *copy.deepcopy((model, estimator)), train, evaluation)
    problem, place = (
        Problem(channel, constraint, method, seed, trials, objective),
        select_device(device),
    )
    blocks = section(Evaluation, "eval", evaluation, {})
    with fast_arithmetic(), torch.enable_grad():
        result = result_with_memory(problem, place) or _memoryless(problem, place, watch)
        if blocks.blocklength is not None:
            result = with_short_blocks(problem, result, blocks.blocklength, blocks.error_rate)
    return result.in_unit(unit)


def _memoryless(problem: Problem, device: torch.device, watch: Watcher | None) -> CapacityResult:
    reference = reference_for(problem, device)
    if isinstance(problem.method, Search):
        return _searched(problem, problem.method, reference, device, watch)
    return _solved(reference)


def _result(
    reference: Reference, value: float, ends: list[float], found: list[Quantity], **fields: Any
) -> CapacityResult:
    """`ends` are values that the interval must hold, and `found` the search's own numbers."""
    truth, solved = reference.truth, reference.solved
    ends = [*ends, *(reference.interval or ()), *((truth.lower, truth.upper) if truth else ())]
    low, high = max(min(ends), 0.0), max(*ends, 0.0)
    quantities = [quantity for quantity in found if quantity.metric in RATES]
    if reference.interval and math.isfinite(value):
        quantities += [Quantity("interval_low", low), Quantity("interval_high", high)]
    quantities += reference.quantities
    quantities += [quantity for quantity in found if quantity.metric not in RATES]
    headline = ("estimate", "achieved") if found else ("lower",)
    flags = {quantity.flag for quantity in quantities if quantity.metric in headline}
    has_law = solved is not None and len(solved.points)
    return CapacityResult(
        value,
        low,
        high,
        flag=next((flag for flag in WORST_FIRST if flag in flags), ""),
        quantities=tuple(quantities),
        optimal_input=law_table(solved.points, solved.probability) if solved and has_law else None,
        notes=tuple(reference.notes),
        networks=reference.networks | fields.pop("networks", {}),
        **fields,
    )


def _solved(reference: Reference) -> CapacityResult:
    assert reference.solved is not None
    ends = [max(0.0, reference.solved.lower), max(0.0, reference.solved.upper)]
    kind = "estimate" if reference.truth is None else "exact"
    return _result(reference, sum(ends) / 2, ends, [], kind=kind)


def _mean(quantities: list[Quantity], metric: str) -> tuple[float, float]:
    """Over the trials, with its standard error. NaN if no trial has a value."""
    found = [q for q in quantities if q.metric == metric and q.value is not None]
    if not found:
        return math.nan, math.nan
    values = [q.value or 0.0 for q in found]
    spread = statistics.stdev(values) if len(values) > 1 else 0.0
    sampling = statistics.fmean(q.stderr or 0.0 for q in found)
    return statistics.fmean(values), max(spread, sampling) / len(values) ** 0.5


def _searched(
    problem: Problem,
    method: Search,
    reference: Reference,
    device: torch.device,
    watch: Watcher | None,
) -> CapacityResult:
    seeds, started = range(problem.seed, problem.seed + problem.trials), time.process_time()
    search = CapacitySearch(
        reference.channel,
        problem.constraint,
        method.model,
        method.estimator,
        Rng(seeds, device),
        method.settings,
        method.evaluation.samples,
    )
    result = search.run(watch(search)) if watch else search.run()
    seconds = (time.process_time() - started) / len(seeds)

    found, laws = [], []
    for index, seed in enumerate(seeds):
        if (step := int(result.failed_at[index])) >= 0:
            found.append(Quantity("estimate", None, flag="failed", seed=seed, step=step))
            continue
        law = result.law.of_trial(index)
        trial = Trial(method, problem.constraint, reference, result, index, seed, device)
        found += trial.quantities(*law)
        table = law_table(*law)
        laws.append(table.assign(seed=seed)[["seed", *table]])

    value, stderr = _mean(found, "estimate")
    upper, upper_stderr = _mean(found, "upper_estimate")
    ends = [value - STANDARD_ERRORS * stderr, value + STANDARD_ERRORS * stderr]
    if math.isfinite(upper):  # one that lies below the estimate is off by at least as much
        ends.append(value + abs(upper - value) + STANDARD_ERRORS * math.hypot(stderr, upper_stderr))
    return _result(
        reference,
        value,
        ends,
        [*found, Quantity("cpu_seconds_per_trial", seconds, unit="s")],
        stderr=stderr,
        learned_input=pd.concat(laws, ignore_index=True) if laws else None,
        trace=trace_of(result.trace, seeds),
        networks={"input": method.model, "critic": method.estimator},
    )
