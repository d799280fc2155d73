"""Channels with memory: testing for it, and the rate of the best stream that a search finds."""

import statistics
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from semcomm.capacity.problem import Problem
from semcomm.capacity.reference import Reference, reference_for
from semcomm.capacity.result import MAX_EXPORTED, CapacityResult, law_table
from semcomm.fitted.measured import Pilots
from semcomm.memory.blocks import Blocks, block_shape
from semcomm.memory.detection import ROWS, Memory, find_memory
from semcomm.memory.rate import mean_in_time, rate_of
from semcomm.memory.search import BestStream
from semcomm.memory.streams import Bench, Draw, Process, StreamInput, spectrum
from semcomm.result import Flag, Quantity

SHORTFALL = 0.05  # nats below the true capacity at which a search for it counts as unconverged
PROBE_LEVELS = 8
TRUE_RATE_BLOCKS = 64  # at a time


def _probe(bench: Bench) -> Memory:
    """Independent inputs from a few levels, so that any dependence comes from the channel."""
    limits, size = bench.limits, bench.channel.input_dim
    levels = np.linspace(0 if limits.nonnegative else -1, 1, PROBE_LEVELS) / np.sqrt(size)
    x = bench.random.choice(levels, (ROWS, size)) * min(1.5 * limits.scale, limits.interval[1])
    x *= 1 - 1e-6  # rounding must not pass the peak
    return find_memory(x, bench.send(x))


def _achieved(bench: Bench, process: Process, drawn: Draw, y: np.ndarray) -> Quantity | None:
    """The true rate of a constellation, where the channel's law gives it."""
    if process.alphabet is None:
        return None
    channel, (points, source) = bench.channel, process.alphabet
    if not channel.memory:
        listed = points[:, 0] if points.shape[1] == 1 else points
        exact = None if source.order else channel.law.rate(listed, source.marginal, bench.rng)
        kind = "estimate" if exact and exact[1] is not None else "exact"
        return exact and Quantity("achieved", *exact, kind=kind, seed=bench.seed)  # type: ignore[arg-type]
    if not (hasattr(channel, "true_posterior") and channel.is_described_by("true_posterior")):
        return None
    blocks, densities = Blocks.cut(block_shape(len(y)), drawn.inputs, y, drawn.symbols), []
    for start in range(0, len(blocks), TRUE_RATE_BLOCKS):
        some = blocks[start : start + TRUE_RATE_BLOCKS]
        if (terms := channel.true_posterior(some, points, source)) is None:
            return None
        assert some.symbols is not None
        densities.append(some.middle(terms - source.log_probability(some.symbols)))
    return Quantity("achieved", *mean_in_time(np.concatenate(densities)), seed=bench.seed)


def _flag(value: float, stderr: float, reference: Reference, model: StreamInput) -> Flag:
    if (truth := reference.truth) is None:
        return ""
    if value - 3 * stderr > truth.upper:
        return "above_bound"
    return "unconverged" if model.seeks_capacity and value < truth.lower - SHORTFALL else ""


def _streamed(problem: Problem, model: StreamInput, device: torch.device) -> CapacityResult:
    reference, started = reference_for(problem, device), time.process_time()
    quantities, rates, laws, spectra, notes = [], [], [], [], list(reference.notes)
    for seed in range(problem.seed, problem.seed + problem.trials):
        bench = Bench(problem.channel, problem.constraint, seed, device)
        process = model.search(bench)
        drawn = process.draw(model.symbols, bench.random)
        y = bench.send(drawn.inputs)
        rate = rate_of(drawn.message, y, seed, "estimate")
        rate = replace(rate, flag=_flag(rate.value, rate.stderr, reference, model) or rate.flag)
        rates.append(rate)
        quantities += [replace(rate.quantities[0], flag=rate.flag)]
        quantities += filter(None, [_achieved(bench, process, drawn, y)])
        # The interval is of this input's rate, and says nothing about capacity from above.
        quantities += [q for q in rate.quantities if q.metric.startswith("rate_")]
        if process.alphabet is None:
            points, probability = drawn.inputs, np.full(len(y), 1 / len(y))
        else:
            points, probability = process.alphabet[0], process.alphabet[1].marginal
        used = problem.constraint.audit(
            points.squeeze(1) if points.shape[1] == 1 else points, probability
        )
        quantities += [
            Quantity(f"input_{name}", used[name], None, "", "exact", seed=seed)
            for name in problem.constraint.limits
        ]
        kept = probability[:MAX_EXPORTED]
        table = law_table(points[:MAX_EXPORTED], kept / kept.sum())
        laws.append(table.assign(seed=seed)[["seed", *table]])
        frequency, power = spectrum(drawn.inputs)
        spectra.append(pd.DataFrame({"seed": seed, "frequency": frequency, "power": power}))
        notes.append(f"The input is {process.name}: {rate.notes[0]}")
    seconds = (time.process_time() - started) / problem.trials
    numbers = [(rate.value, rate.low, rate.high, rate.stderr) for rate in rates]
    value, low, high, stderr = map(statistics.fmean, zip(*numbers, strict=True))
    if reference.truth and model.seeks_capacity:
        low, high = min(low, reference.truth.lower), max(high, reference.truth.upper)
    return CapacityResult(
        *(value, low, high, stderr),
        flag=max(rate.flag for rate in rates),
        quantities=(
            *quantities,
            *reference.quantities,
            Quantity("cpu_seconds_per_trial", seconds, unit="s"),
        ),
        learned_input=pd.concat(laws, ignore_index=True),
        spectrum=pd.concat(spectra, ignore_index=True),
        notes=tuple(dict.fromkeys(notes)),
    )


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


def result_with_memory(problem: Problem, device: torch.device) -> CapacityResult | None:
    """None where the channel's uses are independent, or where its own method allows for memory."""
    channel, method = problem.channel, problem.method
    if isinstance(channel, Pilots):
        return _from_pilots(channel, problem.seed)
    if isinstance(method, StreamInput):
        return _streamed(problem, method, device)
    if channel.stated_memory is False or channel.memory or channel.law is channel:
        return None
    found = _probe(Bench(channel, problem.constraint, problem.seed, device))
    if not found.in_channel:
        return None
    default = BestStream(max(BestStream.MIN_SYMBOLS, 4 * problem.samples))
    result = _streamed(replace(problem, method=default), default, device)
    note = (
        f"The channel has memory: {found}. So model=stream took the place of the model and the "
        "estimator, which assume none."
    )
    return replace(result, notes=(note, *result.notes), labels={"model": "stream", "estimator": ""})
