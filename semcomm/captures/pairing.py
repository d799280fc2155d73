"""A capture whose rows pair up, made from what was found or from the rows as they were given."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semcomm.captures.correlation import MAX_COLUMNS
from semcomm.captures.findings import findings, sentence
from semcomm.captures.framing import MAX_OUTPUTS
from semcomm.captures.memory import are_related_rows
from semcomm.captures.response import Lock
from semcomm.captures.retiming import Retiming
from semcomm.captures.skew import delays_of
from semcomm.captures.timing import Stretch, Timing
from semcomm.result import Quantity


@dataclass(frozen=True)
class Synchronised:
    """A capture whose rows pair up."""

    x: np.ndarray  # (symbols, dx): what was sent
    y: np.ndarray  # (symbols, samples · columns of rx): each symbol's samples, in time order
    rows: np.ndarray  # (symbols,): the row of the sent side that each row of x comes from
    samples: int = 1  # in each row of y
    period: float = math.inf  # the symbols after which x repeats
    is_found: bool = True  # whether rx shows any trace of tx
    is_swapped: bool = False  # x comes from the side that was given as rx
    labelled: np.ndarray | None = None  # (2 ** bits, dx): the point of each label, if tx was bits
    breaks: tuple[int, ...] = ()  # rows that follow lost samples, where the phase may jump
    notes: tuple[str, ...] = ()
    quantities: tuple[Quantity, ...] = ()


class Reading(NamedTuple):
    """One way to read the sent side as symbols."""

    symbols: np.ndarray  # (symbols, dx)
    period: int  # all of them, if they don't repeat
    first: int  # the row of the first symbol
    rows: int  # for each symbol


def as_given(reading: Reading, rx: np.ndarray, z: np.ndarray | None) -> Synchronised | None:
    """Row by row, if the lengths allow that. z has a row for each row of the sent side."""
    ratio = len(rx) / len(reading.symbols)
    samples = max(1, round(ratio))
    is_too_wide = samples > 1 and samples * rx.shape[1] > MAX_OUTPUTS
    if abs(ratio / samples - 1) > 0.1 or is_too_wide:
        return None
    start = reading.first * samples // reading.rows
    count = min(len(reading.symbols), (len(rx) - start) // samples)
    x, y = reading.symbols[:count], rx[start : start + count * samples].reshape(count, -1)
    rows = reading.first + reading.rows * np.arange(count, dtype=np.int32)
    is_found = are_related_rows(x, y)
    if z is not None and not is_found:
        is_found = are_related_rows(x, np.hstack([z[rows, :4], y]))
    clauses = [f"is paired with tx as given, at {samples} sample{'s' * (samples > 1)} a symbol"]
    numbers = {"samples_per_symbol": samples, "delay": 0}
    quantities = tuple(Quantity(name, value, unit="count") for name, value in numbers.items())
    period = reading.period if reading.period < count else math.inf
    notes = (sentence(clauses),)
    return Synchronised(x, y, rows, samples, period, is_found, notes=notes, quantities=quantities)


def _sent_rows(
    symbols: np.ndarray, period: int, stretches: list[Stretch], shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The symbols of the stretches, and their rows. Each channel is delayed by its shift."""
    ranges = [np.arange(each.symbols[0], each.symbols[-1], dtype=np.int32) for each in stretches]
    rows = ranges[0] if len(ranges) == 1 else np.concatenate(ranges)
    if len(ranges) == 1 and rows[0] >= 0 and rows[-1] < len(symbols) and not shifts.any():
        return symbols[rows[0] : rows[-1] + 1], rows
    rows = np.where((rows >= 0) & (rows < len(symbols)), rows, rows % period)
    if not shifts.any():
        return np.take(symbols, rows, 0), rows
    channels = np.hsplit(symbols, len(shifts))
    return np.hstack([x[(rows - k) % period] for x, k in zip(channels, shifts, strict=True)]), rows


def retimed(
    reading: Reading, rx: np.ndarray, lock: Lock, timing: Timing, nominal: float | None
) -> Synchronised | None:
    """On the clock that was found. None if no symbol was recorded whole."""
    delays = delays_of(lock, timing, lock.correlator.is_linear and rx.shape[1] <= MAX_COLUMNS)
    retiming = Retiming(rx, lock, timing, delays)
    if not (stretches := retiming.stretches()):
        return None
    x, rows = _sent_rows(reading.symbols, reading.period, stretches, delays.tx)
    clauses, quantities = findings(retiming, stretches, reading.period, nominal)
    ends = np.cumsum([np.ptp(each.symbols) for each in stretches])
    return Synchronised(
        x,
        retiming.rows(stretches),
        rows if reading.rows == 1 else reading.first + reading.rows * rows,
        retiming.samples,
        reading.period if reading.period < len(x) else math.inf,
        breaks=tuple(ends[:-1].tolist()),
        notes=(sentence(clauses),),
        quantities=tuple(quantities),
    )
