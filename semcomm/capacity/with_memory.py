"""Channels with memory: testing a black box or its pilots for it, and choosing the method."""

from dataclasses import replace

import numpy as np

from semcomm.capacity.problem import Method, Problem
from semcomm.capacity.result import CapacityResult
from semcomm.capacity.streams.base import Bench, StreamInput
from semcomm.capacity.streams.search import BestStream
from semcomm.capacity.streams.trials import streamed_result
from semcomm.captures.api import rate_of
from semcomm.captures.memory import ROWS, Memory, find_memory
from semcomm.channels.measured import Pilots

PROBE_LEVELS = 8


def _probe(bench: Bench) -> Memory:
    """Independent inputs from a few levels, so that any dependence comes from the channel."""
    limits, size = bench.limits, bench.channel.input_dim
    levels = np.linspace(0 if limits.nonnegative else -1, 1, PROBE_LEVELS) / np.sqrt(size)
    x = bench.random.choice(levels, (ROWS, size)) * min(1.5 * limits.scale, limits.interval[1])
    x *= 1 - 1e-6  # rounding must not pass the peak
    return find_memory(x, bench.send(x))


def _from_pilots(pilots: Pilots, seed: int) -> CapacityResult | None:
    x, y = (side.values for side in pilots.samples[:2])
    found = find_memory(x, y) if pilots.stated_memory else Memory()
    if not (found.in_channel or pilots.stated_memory is True):
        return None
    rate = rate_of(x, y, seed, "estimate")
    note = (
        f"The pilots have memory{f': {found}' * found.in_channel}. This is the rate at their own "
        "input, whatever the constraint, and not the capacity."
    )
    return CapacityResult(
        *(rate.value, rate.low, rate.high, rate.stderr),
        flag=rate.flag,
        quantities=rate.quantities,
        notes=(note, *rate.notes),
        labels={"constraint": "the pilots' own input", "model": "", "estimator": ""},
    )


def result_with_memory(problem: Problem, method: Method) -> CapacityResult | None:
    """None where a critic or the exact solver is the right method."""
    channel, device = problem.channel, problem.device
    if isinstance(channel, Pilots):
        return _from_pilots(channel, problem.seed)
    is_declared = channel.stated_memory is False or channel.memory or channel.law is channel
    bench = Bench(channel, problem.constraint, problem.seed, device)
    found = Memory() if is_declared else _probe(bench)
    if isinstance(method, StreamInput):
        result = streamed_result(problem, method, bool(channel.memory or found.in_channel), device)
        said = [f"The channel has memory: {found}."] * found.in_channel
        return replace(result, notes=(*said, *result.notes))
    if not found.in_channel:
        return None
    default = BestStream(max(BestStream.MIN_SYMBOLS, 4 * problem.evaluation.samples))
    result = streamed_result(problem, default, True, device)
    note = (
        f"The channel has memory: {found}. So model=stream took the place of the model and the "
        "estimator, which assume none."
    )
    return replace(result, notes=(note, *result.notes), labels={"model": "stream", "estimator": ""})
