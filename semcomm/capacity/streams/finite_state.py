"""The capacity of a black box that tells only a few inputs apart, and has few outputs."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semcomm.capacity.streams.channel_table import LAGS, ChannelTable, best_source, dual_bound
from semcomm.capacity.streams.processes import SymbolProcess
from semcomm.capacity.streams.sender import Scored, Sender
from semcomm.constellations.constellation import Constellation
from semcomm.constellations.shaping import INSIDE
from semcomm.estimate import Estimate
from semcomm.receivers.series import mean_in_time
from semcomm.receivers.sources import codes_of
from semcomm.result import Quantity, Trial

LEVELS, STREAMS = 16, 6  # of the input, on the stream that finds which of them differ
MAX_INPUTS, MAX_OUTPUTS = 4, 8
STANDARD_ERRORS = 5.0  # by which two levels must differ
MAX_TABLE_MISFIT = 0.002  # nats; hidden states gain more than their residuals show


class DistinctInputs(NamedTuple):
    """One point for each class of inputs that the channel tells apart, and a stream of classes."""

    process: SymbolProcess
    symbols: np.ndarray
    y: np.ndarray


def _classes(level: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """A class for each level. Two differ if some nearby output's law does, given a neighbour."""
    size, outcomes = level.max() + 1, outcome.max() + 1
    counts = np.hstack(
        [
            np.bincount(
                (level * 2 + (np.roll(level, side) < size / 2)) * outcomes + np.roll(outcome, -lag),
                minlength=2 * size * outcomes,
            ).reshape(size, -1)
            for lag in LAGS
            for side in (-1, 1)
        ]
    )
    rows, classes = np.bincount(level), np.arange(size)
    for new in range(size):
        for old in np.unique(classes[:new]):
            members = classes == old
            own, theirs = counts[new] / rows[new], counts[members].sum(0) / rows[members].sum()
            variance = (own + theirs) / 2 * (1 - (own + theirs) / 2) + 1 / rows[new]
            variance *= 1 / rows[new] + 1 / rows[members].sum()
            if (np.square(own - theirs) < STANDARD_ERRORS**2 * variance).all():
                classes[new] = old
                break
    return np.unique(classes, return_inverse=True)[1]


def distinct_inputs(sender: Sender) -> DistinctInputs | None:
    """None unless a scalar input, limited by its peak alone, falls into a few classes."""
    constraint, channel, probe = sender.constraint, sender.channel, sender.probe
    low, peak = constraint.interval
    is_peak_limited = all(peak**order <= most for order, most in constraint.moments.items())
    if channel.input_dim > 1 or not is_peak_limited or probe.calls is None:
        return None
    if codes_of(probe.calls[1].reshape(-1, probe.calls[1].shape[2]), MAX_OUTPUTS) is None:
        return None
    levels = INSIDE * np.linspace(low, peak, LEVELS)
    levels = levels if channel.support is None else channel.support[:, 0].double().numpy()
    rows = min(STREAMS * sender.search_rows, sender.final_rows // 4)
    level = sender.random.integers(len(levels), size=sender.framing.symbols_in(rows))
    y = sender.send(levels[level, None])
    if (outcome := codes_of(y, MAX_OUTPUTS)) is None:
        return None
    classes = _classes(level, outcome)
    if not 2 <= classes.max() + 1 <= MAX_INPUTS:
        return None
    # Each class is sent at the level that lies furthest from the other classes.
    distances = np.where(classes[:, None] != classes, np.abs(levels[:, None] - levels), np.inf)
    chosen = [((classes == c) * distances.min(1)).argmax() for c in range(classes.max() + 1)]
    process = SymbolProcess.unscaled(constraint, Constellation.unlabelled(levels[chosen, None]))
    return DistinctInputs(process, classes[level], y)


def by_table(sender: Sender, inputs: DistinctInputs) -> Scored | None:
    """None unless a small table describes the channel, both at the levels and at its best source.

    Each stream is scored by a table that was fitted before it was sent.
    """
    symbols, y, size = inputs.symbols, inputs.y, len(inputs.process.shape)
    outcome = codes_of(y, MAX_OUTPUTS)
    assert outcome is not None
    channel = ChannelTable.chosen(symbols, outcome, size, int(outcome.max()) + 1)
    if channel.misfit(symbols, outcome) >= MAX_TABLE_MISFIT:
        return None
    process, densities = replace(inputs.process, markov=best_source(channel)), []
    for is_check in (True, False):
        drawn, heard = sender.stream(process, sender.final_rows // (5 if is_check else 1))
        assert drawn.symbols is not None
        symbols, y = np.r_[symbols, drawn.symbols], np.r_[y, heard]
        if (outcome := codes_of(y, len(channel.table))) is None:
            return None
        new = drawn.symbols, outcome[-len(heard) :]
        if is_check and channel.misfit(*new) >= MAX_TABLE_MISFIT:
            return None
        densities.append(channel.densities(process.source, *new))
        channel = channel.fitted(symbols, outcome)[0]
    rate, stderr = mean_in_time(np.concatenate(densities))
    upper, ceiling = dual_bound(channel), math.log(min(size, len(channel.table)))
    above = max(0.0, upper - rate) + MAX_TABLE_MISFIT
    estimate = Estimate(rate, stderr, above=above, ceiling=ceiling)
    note = (
        f"The channel tells {size} inputs apart, and a table of its outputs passes its checks. The "
        f"input is {process}."
    )
    trial = Trial(sender.seed, estimate, [Quantity("upper_estimate", upper, stderr)])
    return Scored(process, trial, (note,))
