"""Testing a black box or its pilots for memory, before a method that assumes none."""

import math
from dataclasses import replace

from semcomm.capacity.problem import CapacityMethod, Problem
from semcomm.capacity.result import CapacityResult
from semcomm.capacity.streams.base import StreamMethod
from semcomm.capacity.streams.calls import Undelayed
from semcomm.capacity.streams.probe import probed
from semcomm.capacity.streams.search import BestStream
from semcomm.captures.memory import Memory, find_memory
from semcomm.captures.synchronise import synchronise
from semcomm.channels.measured import MeasuredPairs
from semcomm.constellations.modulations import DEFAULT_SYMBOLS, MIN_SYMBOLS
from semcomm.receivers.rate import receive

SYMBOLS_PER_SAMPLE = 4  # rows of a whole search with memory, for each of eval.samples


def _from_pilots(pilots: MeasuredPairs, problem: Problem) -> CapacityResult | None:
    """Another input may carry more than theirs, so the interval has no top."""
    x, y = (side.values for side in pilots.samples[:2])
    found = find_memory(x, y) if pilots.stated_memory else Memory()
    if not (found.in_channel or pilots.stated_memory is True):
        return None
    paired = synchronise(x, y)
    reception = receive(
        paired.x, paired.y, problem.seed, period=paired.period, device=problem.device
    )
    estimate = replace(reception.trial.estimate, above=math.inf, ceiling=math.inf)
    note = (
        f"The pilots have memory{f': {found}' * found.in_channel}. This is the rate at their own "
        "input. It is a lower bound on the capacity, under any constraint that this input meets."
    )
    return CapacityResult.from_trials(
        [reception.trial._replace(estimate=estimate)],
        notes=(note, *paired.notes, *reception.notes),
        labels={"constraint": "the pilots' own input", "model": "", "estimator": ""},
    )


def result_with_memory(problem: Problem, method: CapacityMethod) -> CapacityResult | None:
    """None where `method` suits the channel as it is."""
    channel = problem.channel
    if isinstance(channel, MeasuredPairs):
        return _from_pilots(channel, problem)
    if isinstance(method, StreamMethod) or channel.memory or method.is_for_secrecy:
        return None
    if not (probe := probed(problem)).finding:
        return None
    if probe.is_only_delayed and not channel.differentiable:
        result = method.solve(replace(problem, channel=Undelayed(channel, probe.memory.delay)))
        note = f"A delay of {probe.memory.delay:,} rows is taken out. There is no other memory."
        return replace(result, notes=(note, *result.notes))
    symbols = SYMBOLS_PER_SAMPLE * problem.evaluation.samples
    is_default = problem.evaluation.samples == type(problem.evaluation).samples
    search = BestStream(DEFAULT_SYMBOLS if is_default else min(max(MIN_SYMBOLS, symbols), 10**7))
    search.check(problem)
    result = search.solve(problem, probe)
    note = "model=stream took the place of a method that assumes independent channel uses."
    return replace(result, notes=(*result.notes, note), labels={"model": "stream", "estimator": ""})
