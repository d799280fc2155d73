"""From a capture as it was recorded to one row for each symbol, on the sender's clock."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semcomm.captures.framing import aligned, by_symbol, period_of
from semcomm.captures.memory import find_delay
from semcomm.result import Quantity


class Hints(NamedTuple):
    """What the user knows about a capture. None of it is needed."""

    samples_per_symbol: float | None = None  # nominal, of rx
    delay: float | None = None  # in symbols
    bits_per_symbol: int | None = None  # where tx is bits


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


def synchronise(tx: np.ndarray, rx: np.ndarray, hints: Hints | None = None) -> Synchronised:
    """Find tx (rows, dx) in rx (samples, dy). A complex signal is a pair of adjacent columns."""
    x, y, samples = by_symbol(tx, rx)
    hold = len(tx) // len(x)
    is_found = find_delay(x[1:], y) != 0 or find_delay(x, y) != 0
    x, y, delay = aligned(x, y)
    rows = hold * (max(0, -delay) + np.arange(len(x), dtype=np.int32))
    note = (
        f"rx has {samples} sample{'s' * (samples > 1)} for each symbol, and a delay of {delay:,}."
    )
    found = {"delay": delay, "samples_per_symbol": samples}
    quantities = tuple(Quantity(name, value, unit="count") for name, value in found.items())
    return Synchronised(
        x, y, rows, samples, period_of(x), is_found, notes=(note,), quantities=quantities
    )
