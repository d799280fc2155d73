"""The result of an input that is sent as a stream: a constellation, or a process with memory."""

import statistics
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from semcomm.capacity.problem import Problem
from semcomm.capacity.reference import Reference, reference_for
from semcomm.capacity.result import MAX_EXPORTED, CapacityResult, law_table
from semcomm.capacity.streams.alphabet_rates import gap_to_shannon, independent_rates
from semcomm.capacity.streams.base import Bench, Draw, Process, StreamInput, spectrum
from semcomm.capacity.streams.markov_shaping import Constellation
from semcomm.captures.api import rate_of
from semcomm.estimate import Flag
from semcomm.receivers.blocks import Blocks, block_shape, mean_in_time
from semcomm.result import Quantity, Result

SHORTFALL = 0.05  # nats below the true capacity at which a search for it counts as unconverged
TRUE_RATE_BLOCKS = 64  # at a time
# The interval is of this input's rate, and would pass for an upper value of the capacity.
LEFT_OUT = ("interval_low", "interval_high", "delay")


def _achieved(bench: Bench, process: Process, drawn: Draw, y: np.ndarray) -> Quantity | None:
    """The true rate of a constellation, where the channel's law gives it."""
    if process.alphabet is None:
        return None
    channel, (points, source) = bench.channel, process.alphabet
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


def _stream_rates(bench: Bench, process: Process, drawn: Draw) -> Result:
    y = bench.send(drawn.inputs)
    labelled = (
        process.points if isinstance(process, Constellation) and process.is_labelled else None
    )
    rate = rate_of(drawn.message, y, bench.seed, "estimate", labelled)
    headline, *others = (q for q in rate.quantities if q.metric not in LEFT_OUT)
    truth = filter(None, [_achieved(bench, process, drawn, y)])
    note = f"The input is {process.name}: {rate.notes[0]}"
    return replace(rate, quantities=(headline, *truth, *others), notes=(note,))


def streamed_result(
    problem: Problem, model: StreamInput, has_memory: bool, device: torch.device
) -> CapacityResult:
    reference, started = reference_for(problem), time.process_time()
    quantities, rates, laws, spectra, notes = [], [], [], [], list(reference.notes)
    notes += filter(None, [model.description])
    for seed in range(problem.seed, problem.seed + problem.trials):
        bench = Bench(
            problem.channel, problem.constraint, seed, device, has_memory, problem.objective
        )
        process = model.search(bench)
        if isinstance(process, Constellation) and not has_memory and not process.source.order:
            rate = independent_rates(bench, process, model.symbols)
        else:
            drawn = process.draw(model.symbols, bench.random)
            rate = _stream_rates(bench, process, drawn)
            frequency, power = spectrum(drawn.inputs)
            spectra.append(pd.DataFrame({"seed": seed, "frequency": frequency, "power": power}))
        rate = replace(rate, flag=_flag(rate.value, rate.stderr, reference, model) or rate.flag)
        rates.append(rate)
        notes += rate.notes
        quantities += [replace(rate.quantities[0], flag=rate.flag), *rate.quantities[1:]]
        quantities += gap_to_shannon(problem, rate, seed)
        if process.alphabet is None:
            points, probability = drawn.inputs, np.full(model.symbols, 1 / model.symbols)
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
        table = table if process.alphabet is None else table.assign(label=range(len(table)))
        laws.append(table.assign(seed=seed)[["seed", *table]])
    seconds = (time.process_time() - started) / problem.trials
    numbers = [(rate.value, rate.low, rate.high, rate.stderr) for rate in rates]
    value, low, high, stderr = map(statistics.fmean, zip(*numbers, strict=True))
    if reference.truth and model.seeks_capacity:
        low, high = min(low, reference.truth.lower), max(high, reference.truth.upper)
    return CapacityResult(
        *(value, low, high, stderr, rates[0].kind),
        flag=max(rate.flag for rate in rates),
        quantities=(
            *quantities,
            *reference.quantities,
            Quantity("cpu_seconds_per_trial", seconds, unit="s"),
        ),
        learned_input=pd.concat(laws, ignore_index=True),
        spectrum=pd.concat(spectra, ignore_index=True) if spectra else None,
        notes=tuple(dict.fromkeys(notes)),
    )
