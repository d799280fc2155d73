"""The capacity of a channel in one call."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from numpy.typing import ArrayLike

from semcomm.capacity.inputs import InputModel
from semcomm.capacity.methods import choose_method, section
from semcomm.capacity.outage import with_outage
from semcomm.capacity.problem import (
    Evaluation,
    Method,
    Problem,
    Watcher,
    as_channel,
    constraint_on,
    snr_in_force,
)
from semcomm.capacity.result import CapacityResult
from semcomm.capacity.search import SearchSettings
from semcomm.capacity.short_blocks import with_short_blocks
from semcomm.capacity.with_memory import result_with_memory
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.modulations import Modulation, as_model
from semcomm.estimators import Estimator
from semcomm.result import require_unit
from semcomm.runs.device import fast_arithmetic, select_device


def channel_capacity(
    channel: Any,
    *,
    power: float | None = None,
    mean: float | None = None,
    peak: float | None = None,
    nonnegative: bool | None = None,
    snr_db: float | None = None,
    model: str | InputModel | Method | Modulation | Constellation | ArrayLike | None = None,
    estimator: str | Estimator | Method | None = None,
    objective: str = "mi",
    outage: float | None = None,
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
    model = as_model(model)
    # A search trains its parts, and the caller may use the same ones again.
    method = choose_method(channel, *copy.deepcopy((model, estimator)), train)
    wanted = section(Evaluation, "eval", evaluation, channel.defaults("capacity"))
    wanted = wanted if outage is None else replace(wanted, outage=outage)
    problem = Problem(
        channel, constraint, wanted, seed, trials, objective, select_device(device), watch
    )
    method.check(problem)
    with fast_arithmetic(), torch.enable_grad():
        result = result_with_memory(problem, method) or method.solve(problem)
        result = with_outage(problem, with_short_blocks(problem, result))
    return result.in_unit(unit)
