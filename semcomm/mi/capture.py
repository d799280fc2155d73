"""A file may hold a data set or a capture. Of a capture, the rate comes first."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from semcomm.captures.api import capture_rate
from semcomm.captures.framing import as_numbers
from semcomm.errors import UserError
from semcomm.mi.api import Estimation
from semcomm.mi.auto import Auto
from semcomm.mi.data_set import DataSet, rows_of
from semcomm.receivers.alphabets import symbols_of
from semcomm.receivers.rate import MAX_INPUTS, RATE_NEEDS, fits_capture
from semcomm.result import Result
from semcomm.samples import Samples
from semcomm.samples.arrays import MIN_ROWS

BRIEF_ROWS, BRIEF_STEPS = 5000, 100  # for the information of one row of a stream
MAX_GRID_LEVELS = 64


def _fits(samples: Samples) -> bool:
    """Of many columns, only a grid of symbols does."""
    if len(samples.x.is_label) > MAX_INPUTS:
        x = samples.x.values
        is_grid = x.min() < 0 and len(np.unique(x[:100].round(6))) <= MAX_GRID_LEVELS
        return is_grid and fits_capture(x, samples.y.values)
    is_narrow = len(samples.y.is_label) <= 16 * MAX_INPUTS
    return is_narrow and fits_capture(as_numbers(samples.x), as_numbers(samples.y))


def _are_symbols(samples: Samples) -> bool:
    """Whether x is a constellation's points, or else their bits or numbers beside a complex y."""
    x, y = samples.x.values, samples.y.values
    if samples.x.is_label.any() or samples.y.is_label.any():
        return False
    if (symbols := symbols_of(x)) is None:
        return False
    is_labelling = int(symbols.max() + 1).bit_count() == 1 and not (x % 1).any()
    return bool(x.shape[1] in (1, 2, 4) if x.min() < 0 else is_labelling and y.shape[1] == 2)


def _beside(rate: Result, by_row: Result) -> Result:
    """The interval stays the rate's, and that of one row is renamed."""
    own = (replace(q, metric=q.metric.replace("interval", "estimate")) for q in by_row.quantities)
    return replace(rate, quantities=(*rate.quantities, *own))


def information_of(samples: Samples, estimation: Estimation, hints: Mapping[str, Any]) -> Result:
    """In nats. `hints` are as for `information_rate`, and any of them marks a capture."""

    def rate() -> Result:
        return capture_rate(samples, estimation.seeds, estimation.device, **hints)

    rows = len(samples.x.values), len(samples.y.values)
    if any(hint is not None for hint in hints.values()):
        if samples.groups is not None:
            raise UserError("data.groups is for a data set, but the hints are for a capture")
        return rate()
    if max(rows) < MIN_ROWS:  # only an OFDM grid is read with so few
        return rate()
    if rows[0] != rows[1]:
        try:
            return rate()
        except UserError as error:
            lengths = f"the rows don't pair up: x has {rows[0]:,}, y has {rows[1]:,}"
            message = str(error) if "pair up" in str(error) else f"{lengths}; as a capture: {error}"
            raise UserError(message) from None

    fits = samples.groups is None and _fits(samples)
    if fits and len(samples.x.is_label) > MAX_INPUTS:
        return rate()
    data = DataSet(samples)
    if not (memory := data.dependence.memory):
        by_row = estimation.result(data)
        return _beside(rate(), by_row) if fits and _are_symbols(samples) else by_row
    note = f"These rows have memory: {memory}. `estimate` is the information of one row alone"
    if not fits:
        found = estimation.result(data)
        return replace(found, notes=(f"{note}. For a rate, {RATE_NEEDS}.", *found.notes))
    if isinstance(estimation.method, Auto):
        steps = min(BRIEF_STEPS, estimation.settings.steps)
        estimation = replace(estimation, settings=replace(estimation.settings, steps=steps))
    middle = max(0, rows[0] - BRIEF_ROWS) // 2  # a recording may start before the signal
    found = _beside(
        rate(), estimation.result(DataSet(rows_of(samples, slice(middle, middle + BRIEF_ROWS))))
    )
    return replace(
        found, notes=(f"{note}, and `rate` that of each row in the stream.", *found.notes)
    )
