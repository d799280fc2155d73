"""The capacity of a channel in one call."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from semcomm.capacity.inputs import InputModel
from semcomm.capacity.keys import CapacityKeys, checked_problem
from semcomm.capacity.outage import with_outage
from semcomm.capacity.problem import CapacityMethod, Evaluation, Problem, as_channel
from semcomm.capacity.result import CapacityResult
from semcomm.capacity.search import SearchSettings
from semcomm.capacity.short_blocks import with_short_blocks
from semcomm.capacity.with_memory import result_with_memory
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.modulations import Modulation, as_model
from semcomm.estimators import Estimator
from semcomm.parts import Seed, Trials, checked
from semcomm.result import Quantity, require_unit
from semcomm.runs.device import library_call


@library_call()
def solved(problem: Problem, method: CapacityMethod, record: Path | None = None) -> CapacityResult:
    """In nats. A simulator's finished calls are kept in the file `record`, and never repeated."""
    channel = problem.channel
    with channel.searched(record):
        result = result_with_memory(problem, method) or method.solve(problem)
        result = with_outage(problem, with_short_blocks(problem, result))
        rows = [Quantity("rows", channel.rows_drawn, None, "count", "exact")]
        return replace(result, quantities=(*result.quantities, *rows * bool(channel.rows_drawn)))


@library_call()
@checked
def channel_capacity(
    channel: Any,
    *,
    power: float | None = None,
    mean: float | None = None,
    peak: float | None = None,
    nonnegative: bool | None = None,
    snr_db: float | None = None,
    model: str | InputModel | CapacityMethod | Modulation | Constellation | ArrayLike | None = None,
    estimator: str | Estimator | CapacityMethod | None = None,
    objective: str = "mi",
    outage: float | None = None,
    seed: Seed = 0,
    trials: Trials = 1,
    input_dim: int | None = None,
    max_rows: int | None = None,
    block: int | None = None,
    workers: int | None = None,
    train: SearchSettings | Mapping[str, Any] | None = None,
    evaluation: Evaluation | Mapping[str, Any] | None = None,
    device: str = "auto",
    unit: str = "nats",
) -> CapacityResult:
    """The capacity max I(X;Y), over inputs with E|X|² ≤ power, E[X] ≤ mean and |X| ≤ peak.

    Args:
        channel: A function from inputs (n, input_dim) to n outputs, which may take a parameter
            `rng`; a `Channel`, or the name of a built-in one; a tuple (x, y) of pilots, as arrays
            or DataFrames; or a matrix whose row i is P(y | x = i).
        power: The limit on E|X|², in the input's own unit squared.
        mean: The limit on E[X], for a non-negative scalar input.
        peak: The limit on |X|, which for a vector is its Euclidean length.
        nonnegative: Whether X ≥ 0, in each entry.
        snr_db: On a built-in channel, the SNR in dB that sets its usual limit.
        model: The family of inputs, as a name or an object, or a constellation's points. By
            default the channel chooses.
        estimator: What scores an input network or a grid, or `exact` for the solver.
        objective: What a constellation is shaped for: `mi`, or `gmi` for a bit-wise receiver.
        outage: On a fading channel, the share of the fades that `outage_rate` may fail on.
        seed: Of the first trial. Trial i has the seed `seed` + i.
        trials: Independent searches, whose mean is the value.
        input_dim: Real dimensions of a function's input. A complex input has two.
        max_rows: The most rows that a function may be sent, over all calls and trials.
        block: The only number of rows that the function accepts.
        workers: Processes that call the function in parallel. The numbers don't depend on it.
        train: The command line's `train.*` keys, for a neural estimator.
        evaluation: Its `eval.*` keys.
        device: `auto`, `cpu`, or a GPU such as `cuda:0`.
        unit: `nats` or `bits`.

    Returns:
        The capacity for each channel use, with its interval and the input that achieves it.

    Examples:
        >>> import semcomm
        >>> round(semcomm.channel_capacity([[0.9, 0.1], [0.1, 0.9]]).value, 3)
        0.368
        >>> round(semcomm.channel_capacity("awgn", peak=1, estimator="exact").value, 3)
        0.337
    """
    require_unit(unit)
    # A search trains its parts, and the caller may use the same ones again.
    model, estimator = copy.deepcopy((as_model(model), estimator))
    chosen = CapacityKeys.choose(
        channel=as_channel(channel, input_dim, max_rows=max_rows, block=block, workers=workers),
        constraint={"power": power, "mean": mean, "peak": peak, "nonnegative": nonnegative},
        snr_db=snr_db,
        model=model,
        estimator=estimator,
        objective=objective,
        seed=seed,
        trials=trials,
        train=train,
        eval=evaluation,
        device=device,
        **{"eval.outage": outage},
    )
    parts = (chosen[group] for group in ("channel", "model", "estimator"))
    return solved(*checked_problem(chosen.settings, *parts)).in_unit(unit)
