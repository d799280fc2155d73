"""From a capture as it was recorded to one row for each symbol, on the sender's clock."""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from semcomm.captures import bits
from semcomm.captures.findings import findings
from semcomm.captures.framing import MAX_OUTPUTS, held_symbols, levels_in, period_of
from semcomm.captures.guesses import QUICK, THOROUGH, Effort
from semcomm.captures.memory import are_related_rows
from semcomm.captures.response import lock_on
from semcomm.captures.retiming import Retiming
from semcomm.captures.search import MIN_PERIOD, Match, Search
from semcomm.captures.skew import delays_of
from semcomm.captures.spectrum import MAX_RATIO
from semcomm.captures.timing import Stretch, timing_of
from semcomm.errors import UserError, require
from semcomm.result import Quantity

MAX_INPUTS = 16  # real columns of a stream; a wider tx is a grid, such as OFDM's
FEW_LEVELS = 64  # in each column, of a side that can be symbols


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
            size is None or (size >= 1 and size == int(size)),
            f"bits_per_symbol is {size}; it must be a whole number from 1",
        )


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


class Roles:
    """The two sides, with one of them taken as the sent one."""

    def __init__(self, tx: np.ndarray, rx: np.ndarray, hints: Hints, is_swapped: bool) -> None:
        self.tx, self.rx, self.hints, self.is_swapped = tx, rx, hints, is_swapped
        is_decided = len(tx) == len(rx) and levels_in(rx) <= FEW_LEVELS and tx.shape[1] == 1
        self.is_bits = bits.are_bits(tx, rx) and not is_decided
        hold, first = held_symbols(tx) if levels_in(tx) <= FEW_LEVELS else (1, 0)
        forms = [tx[first::hold]]
        if self.is_bits:
            sizes = bits.likely_sizes(tx, rx, hints.bits_per_symbol and int(hints.bits_per_symbol))
            forms = [bits.grouped(forms[0], size) for size in sizes if 2 * size <= len(forms[0])]
        self.readings = [
            Reading(x, int(min(len(x), period_of(x))), first, hold * x.shape[1] // tx.shape[1])
            for x in forms
        ]
        patterns = [x[:period] for x, period, *_ in self.readings if period >= MIN_PERIOD]
        self.search = None
        if patterns and tx.shape[1] <= MAX_INPUTS and len(rx) >= 3 * MIN_PERIOD:
            self.search = Search(patterns, rx, hints.samples_per_symbol, hints.delay, self.is_bits)

    def _described(self, found: Synchronised, clauses: list[str]) -> Synchronised:
        notes = [f"rx {', '.join(clauses[:-1])}{' and ' * (len(clauses) > 1)}{clauses[-1]}."]
        if self.is_swapped:
            notes.insert(0, "The side that was given second is taken as tx, and the first as rx.")
        return replace(found, is_swapped=self.is_swapped, notes=(*notes, *found.notes))

    def as_given(self, z: np.ndarray | None) -> Synchronised | None:
        """Row by row, if the lengths allow that."""
        x, period, first, rows = self.readings[0]
        ratio = len(self.rx) / len(x)
        samples = max(1, round(ratio))
        if abs(ratio / samples - 1) > 0.1 or (
            samples > 1 and samples * self.rx.shape[1] > MAX_OUTPUTS
        ):
            return None
        start = first * samples // rows
        count = min(len(x), (len(self.rx) - start) // samples)
        y = self.rx[start : start + count * samples].reshape(count, -1)
        places = np.arange(first, first + rows * count, rows, dtype=np.int32)
        z = z if z is not None and len(z) == len(self.tx) else None
        numbers = {"samples_per_symbol": samples, "delay": 0}
        found = Synchronised(
            x[:count],
            y,
            places,
            samples,
            period if period < count else math.inf,
            are_related_rows(x[:count], y)
            or (z is not None and are_related_rows(x[:count], np.hstack([z[places][:, :4], y]))),
            quantities=tuple(
                Quantity(name, value, unit="count") for name, value in numbers.items()
            ),
        )
        clause = f"is paired with tx as given, with {samples} sample{'s' * (samples > 1)} a symbol"
        return self._described(found, [clause] + ["shows no trace of tx"] * (not found.is_found))

    def followed(self, match: Match) -> Synchronised | None:
        """From the match through the whole recording."""
        assert self.search is not None
        lock = lock_on(match)
        timing, size = timing_of(lock), match.correlator.tx.columns.shape[1]
        reading = next(each for each in self.readings if each.symbols.shape[1] == size)
        is_grouped = self.is_bits and lock.correlator.is_linear and size > 1
        may_split = is_grouped and size > self.tx.shape[1] and not self.hints.bits_per_symbol
        if may_split and (count := bits.symbols_in_group(timing)) > 1:
            hints = self.hints._replace(bits_per_symbol=size // count)
            return _paired([Roles(self.tx, self.rx, hints, self.is_swapped)], None)
        has_skew = lock.correlator.is_linear and not self.is_bits and self.rx.shape[1] <= 8
        delays = delays_of(lock, timing, has_skew)
        retiming = Retiming(self.rx, lock, timing, delays, self.search.guesses.is_waveform)
        if not (stretches := retiming.stretches()):
            return None
        labelled = bits.measured_points(lock, timing) if is_grouped else None
        symbols = reading.symbols if labelled is None else labelled[bits.labels_of(reading.symbols)]
        x, rows = _sent_rows(symbols, reading.period, stretches, delays.tx)
        clauses, quantities = findings(
            retiming, stretches, reading.period, self.hints.samples_per_symbol
        )
        notes = []
        if self.is_bits and size > 1:
            measured = ", and the point of each label is measured in rx" * is_grouped
            notes.append(f"tx has {size} bits for each symbol{measured}.")
            quantities.append(Quantity("bits_per_symbol", size, unit="count"))
        lengths = [int(each.symbols[-1] - each.symbols[0]) for each in stretches]
        found = Synchronised(
            x,
            retiming.rows(stretches),
            rows if reading.rows == 1 else reading.first + reading.rows * rows,
            retiming.samples,
            reading.period if len(x) > reading.period else math.inf,
            labelled=labelled,
            breaks=tuple(np.cumsum(lengths)[:-1].tolist()),
            notes=tuple(notes),
            quantities=tuple(quantities),
        )
        return self._described(found, clauses)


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


def _orders(tx: np.ndarray, rx: np.ndarray, hints: Hints) -> list[Roles]:
    """The sent side has few levels, if either has. Otherwise it has the lower sample rate."""
    has_few = [levels_in(side) <= FEW_LEVELS for side in (tx, rx)]
    swaps = {(True, False): [False], (False, True): [True, False]}.get((*has_few,), [False, True])
    swaps = swaps[:1] if len(tx) == len(rx) else swaps
    return [Roles(*((rx, tx) if swap else (tx, rx)), hints, swap) for swap in swaps]


def _searched(orders: list[Roles], efforts: Iterable[Effort], is_near: bool) -> Synchronised | None:
    for effort in efforts:
        for roles in orders:
            match = roles.search and roles.search.attempt(effort, is_near)
            if match and (found := roles.followed(match)):
                return found
    return None


def _paired(orders: list[Roles], z: np.ndarray | None) -> Synchronised:
    """The quick search comes before rows as given, which may fit without fitting best."""
    if found := _searched(orders, QUICK, is_near=True):
        return found
    given = next(filter(None, (roles.as_given(z) for roles in orders)), None)
    if given and given.is_found:
        return given
    for efforts, is_near in ((QUICK, False), (THOROUGH, True), (THOROUGH, False)):
        if found := _searched(orders, efforts, is_near):
            return found
    if given is None:
        sides = orders[0]
        raise UserError(
            f"the rows don't pair up: one side has {len(sides.tx):,} and the other "
            f"{len(sides.rx):,}, and no trace of tx was found in rx at any delay, sample rate or "
            "carrier"
        )
    return given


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
        with contextlib.suppress(UserError):
            as_labels = synchronise(spelled, rx, hints._replace(bits_per_symbol=None))
            if as_labels.labelled is not None and as_labels.labelled.shape[1] == 2:
                return as_labels
    return _paired(_orders(tx, rx, hints) if z is None else [Roles(tx, rx, hints, False)], z)
