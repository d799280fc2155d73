"""From a capture as it was recorded to one row for each symbol, on the sender's clock."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semcomm.captures import bits
from semcomm.captures.framing import held_symbols, levels_in, period_of
from semcomm.captures.guesses import QUICK, THOROUGH, Effort
from semcomm.captures.pairing import Reading, Synchronised, as_given, retimed
from semcomm.captures.response import Lock, lock_on
from semcomm.captures.search import MIN_PERIOD, Search
from semcomm.captures.spectrum import MAX_RATIO
from semcomm.captures.timing import Timing, timing_of
from semcomm.errors import UserError, require
from semcomm.result import Quantity

MAX_INPUTS = 16  # real columns of a stream; a wider tx is a grid, such as OFDM's
FEW_LEVELS = 64  # in each column, of a side that can be symbols
SWAPPED = "The side that was given second is taken as tx, and the first as rx."


class Hints(NamedTuple):
    """What the user knows about a capture. None of it is needed."""

    samples_per_symbol: float | None = None  # nominal, of rx
    delay: float | None = None  # in symbols
    bits_per_symbol: int | None = None  # where tx is bits

    def check(self) -> None:
        ratio, delay, size = self
        require(
            ratio is None or 0.999 <= ratio <= MAX_RATIO,
            f"samples_per_symbol is {ratio}; it must be from 1 to {MAX_RATIO}",
        )
        require(delay is None or math.isfinite(delay), f"delay is {delay}; it must be finite")
        require(
            size is None or (isinstance(size, int) and size >= 1),
            f"bits_per_symbol is {size}; it must be a whole number from 1",
        )


class Sides:
    """A sent and a received side, with the ways to read the first as symbols."""

    def __init__(
        self, tx: np.ndarray, rx: np.ndarray, hints: Hints, is_swapped: bool = False
    ) -> None:
        self.tx, self.rx, self.hints, self.is_swapped = tx, rx, hints, is_swapped
        is_decided = len(tx) == len(rx) and levels_in(rx) <= FEW_LEVELS and tx.shape[1] == 1
        self.is_bits = bits.are_bits(tx, rx) and not is_decided
        hold, first = held_symbols(tx) if levels_in(tx) <= FEW_LEVELS else (1, 0)
        forms = [tx[first::hold]]
        if self.is_bits:
            sizes = bits.likely_sizes(tx, rx, hints.bits_per_symbol)
            forms = [bits.grouped(forms[0], size) for size in sizes]
        self.readings = {
            x.shape[1]: Reading(x, period_of(x), first, hold * x.shape[1] // tx.shape[1])
            for x in forms
        }
        patterns = [x[:period] for x, period, *_ in self.readings.values() if period >= MIN_PERIOD]
        self.search = None
        if patterns and tx.shape[1] <= MAX_INPUTS and len(rx) >= 3 * MIN_PERIOD:
            self.search = Search(patterns, rx, hints.samples_per_symbol, hints.delay, self.is_bits)

    def as_given(self, z: np.ndarray | None) -> Synchronised | None:
        found = as_given(next(iter(self.readings.values())), self.rx, z)
        return found and replace(found, is_swapped=self.is_swapped)

    def searched(self, effort: Effort, is_near: bool) -> Synchronised | None:
        if self.search is None or (match := self.search.attempt(effort, is_near)) is None:
            return None
        lock = lock_on(match)
        if (timing := timing_of(lock)) is None:
            return None
        lock = replace(lock, clock=lock.clock._replace(ratio=timing.ratio, carrier=timing.carrier))
        width = match.correlator.tx.columns.shape[1] if self.is_bits else self.tx.shape[1]
        reading = self.readings[width]
        if self.is_bits and lock.correlator.is_linear and reading.symbols.shape[1] > 1:
            found = self._with_points(reading, lock, timing)
        else:
            found = retimed(reading, self.rx, lock, timing, self.hints.samples_per_symbol)
        return found and replace(found, is_swapped=self.is_swapped)

    def _with_points(self, reading: Reading, lock: Lock, timing: Timing) -> Synchronised | None:
        """Bits correlate with rx only in part. Their points give a more precise clock."""
        size = reading.symbols.shape[1]
        points = bits.measured_points(lock, timing)
        found = _paired([Sides(points[bits.labels_of(reading.symbols)], self.rx, self.hints)])
        note = f"tx has {size} bits for each symbol, and each label's point is measured in rx."
        return found and replace(
            found,
            rows=reading.first + reading.rows * found.rows,
            labelled=points,
            notes=(*found.notes, note),
            quantities=(*found.quantities, Quantity("bits_per_symbol", size, unit="count")),
        )


def _paired(orders: list[Sides], z: np.ndarray | None = None) -> Synchronised | None:
    """A quick search comes first, since rows as given may be related without fitting best."""

    def searched(efforts: Iterable[Effort], is_near: bool) -> Synchronised | None:
        attempts = (sides.searched(effort, is_near) for effort in efforts for sides in orders)
        return next(filter(None, attempts), None)

    if found := searched(QUICK, is_near=True):
        return found
    given = next(filter(None, (sides.as_given(z) for sides in orders)), None)
    if given and given.is_found:
        return given
    return (
        searched(QUICK, is_near=False)
        or searched(THOROUGH, is_near=True)
        or searched(THOROUGH, is_near=False)
        or given
    )


def _orders(tx: np.ndarray, rx: np.ndarray, hints: Hints, has_z: bool) -> list[Sides]:
    """The sent side has few levels, if only one has. Otherwise it has the lower sample rate."""
    tx_has_few, rx_has_few = (levels_in(side) <= FEW_LEVELS for side in (tx, rx))
    swaps = [True, False] if rx_has_few and not tx_has_few else [False, True]
    if has_z or (tx_has_few and not rx_has_few):
        swaps = [False]
    elif len(tx) == len(rx):
        swaps = swaps[:1]
    return [Sides(rx, tx, hints, True) if swap else Sides(tx, rx, hints) for swap in swaps]


def synchronise(
    tx: np.ndarray, rx: np.ndarray, hints: Hints | None = None, z: np.ndarray | None = None
) -> Synchronised:
    """Find tx (rows, dx) in rx (samples, dy). A complex signal is a pair of adjacent columns.

    z has a row for each row of tx. Some links show no trace of tx without it. With z, the sides
    are never swapped.
    """
    hints = hints or Hints()
    hints.check()
    if (spelled := bits.spelled_out(tx, rx)) is not None:
        found = _paired([Sides(spelled, rx, hints._replace(bits_per_symbol=None))])
        if found and found.labelled is not None and found.labelled.shape[1] == 2:
            return found
    if (found := _paired(_orders(tx, rx, hints, z is not None), z)) is None:
        raise UserError(
            f"the rows don't pair up: tx has {len(tx):,} and rx has {len(rx):,}, and no trace of "
            "tx was found in rx at any delay, sample rate or carrier"
        )
    if found.is_swapped:
        return replace(found, notes=(SWAPPED, *found.notes))
    return found
