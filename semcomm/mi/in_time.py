"""What rows that depend on their neighbours change in an estimate."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semcomm.captures.api import capture_rate
from semcomm.captures.framing import as_numbers
from semcomm.captures.memory import Memory, correlation_time, find_memory, noise_time
from semcomm.errors import require
from semcomm.mi.folds import FOLDS
from semcomm.mi.method import Information
from semcomm.receivers.rate import RATE_NEEDS, fits_capture, receive
from semcomm.result import Result
from semcomm.runs.device import fast_arithmetic
from semcomm.samples import Samples, Side

BLOCK_TIMES, MIN_BLOCK = 20, 100  # a block's length, in correlation times and in rows
MIN_INDEPENDENT = 100  # rows; with fewer, chance alone can explain any value


class Dependence(NamedTuple):
    memory: Memory = Memory()
    block: int = 1  # rows that stay in one fold together
    slowest: float = 1.0  # rows for each independent one, in the slowest series
    shared: float = 1.0  # the same for the faster of x and y, which limits chance relations

    def widened(self, found: Information, rows: int, columns: int) -> Information:
        """Sampling error grows by √slowest, and chance has only rows / shared rows to average."""
        if not self.memory:
            return found
        chance = 2 * columns * (self.shared - 1) / rows
        below = math.inf if rows < MIN_INDEPENDENT * self.shared else found.below + chance
        stderr = found.stderr * math.sqrt(self.slowest)
        return found._replace(stderr=stderr, below=below, above=found.above + chance)


def dependence_of(sides: list[Side]) -> Dependence:
    """Of x and y, where a third side counts with x."""
    x, y, *condition = map(as_numbers, sides)
    x = np.hstack([x, *condition])
    if not (memory := find_memory(x, y)):
        return Dependence()
    times = correlation_time(x), correlation_time(y)
    slowest = max(*times, noise_time(x, y))
    block = min(max(MIN_BLOCK, int(BLOCK_TIMES * min(times))), len(x) // FOLDS)
    return Dependence(memory, block, slowest, min(times))


def _rate(samples: Samples, seeds: range) -> Result:
    with fast_arithmetic():
        return capture_rate(samples, seeds)


def rate_of_oversampled(samples: Samples, seeds: range) -> Result:
    """With several rows of y for each row of x, there is no information of one row."""
    found = _rate(samples, seeds)
    require(
        found.low > 0,
        f"the rows don't pair up: x has {len(samples.x.values)}, y has {len(samples.y.values)}, "
        "and y is no oversampled capture of x either",
    )
    return found


def _with_bitwise_rates(by_row: Result, samples: Samples, seeds: range) -> Result:
    """Where x is the symbols of a constellation, and not labels or counts from zero."""
    x, y = samples.x.values, as_numbers(samples.y)
    is_signal = not samples.x.is_label.any() and x.min() < 0 and x.shape[1] in (1, 2, 4)
    if samples.z is not None or not is_signal or not fits_capture(x, y):
        return by_row
    with fast_arithmetic():
        rates = Result.from_trials(receive(x, y, seed, has_memory=False).trial for seed in seeds)
    found = [q for q in rates.quantities if "gmi" in q.metric or q.metric == "rate_gaussian"]
    return replace(by_row, quantities=(*by_row.quantities, *found))


def with_memory(by_row: Result, memory: Memory, samples: Samples, seeds: range | None) -> Result:
    """Says what was found. With `seeds`, the rate comes first, and the interval is the rate's."""
    if not memory:
        return by_row if seeds is None else _with_bitwise_rates(by_row, samples, seeds)
    note = f"These rows have memory: {memory}. `estimate` is the information of one row alone"
    if samples.z is not None or not fits_capture(as_numbers(samples.x), as_numbers(samples.y)):
        return replace(by_row, notes=(f"{note}. For a rate, {RATE_NEEDS}, and no z.",))
    if seeds is None:
        return replace(by_row, notes=(f"{note}; semcomm.information_rate gives the rate.",))
    rate = _rate(samples, seeds)
    own = [replace(q, metric=q.metric.replace("interval", "estimate")) for q in by_row.quantities]
    notes = (f"{note}, and `rate` that of each row in the stream.", *rate.notes)
    return replace(rate, quantities=(*rate.quantities, *own), notes=notes)
