"""A user's receiver competes with the built-in ones."""

import copy
from dataclasses import replace

import numpy as np

from semcomm.errors import require
from semcomm.receivers.base import Receiver
from semcomm.receivers.capture import Capture
from semcomm.receivers.selection import Selection


def is_causal(receiver: Receiver, capture: Capture) -> bool:
    """Whether a row's posteriors stay the same when its symbols and all later ones change."""
    assert capture.symbols is not None

    def posteriors(capture: Capture, row: int) -> np.ndarray:
        logs = receiver.log_posteriors(capture, slice(row, row + 1))
        first = np.reshape(logs, (capture.streams, -1))[0]
        return (first - first.max()).clip(min=-30)

    for row in (len(capture) // 2, len(capture) // 2 + 1):
        symbols = capture.symbols.copy()
        symbols[row:] = (symbols[row:] + 1) % len(capture.points)
        x = capture.points[symbols].reshape(len(symbols), -1)
        changed = posteriors(replace(capture, symbols=symbols, x=x), row)
        if not np.allclose(changed, posteriors(capture, row), rtol=0.01, atol=1e-3):
            return False
    return True


def add_own(selection: Selection, receiver: Receiver) -> None:
    require(
        isinstance(receiver, Receiver),
        f"receivers must be instances of subclasses of semcomm.Receiver; one is {receiver!r}",
    )
    capture, name = selection.capture, receiver.name or type(receiver).__name__
    method = "log_density" if capture.alphabet is None else "log_posteriors"
    require(
        getattr(type(receiver), method) is not getattr(Receiver, method),
        f"the receiver {name} has no {method}, which this input needs",
    )
    copies = [copy.deepcopy(receiver) for _ in selection.validation.folds]
    for each in copies:
        each.name = name
    selection.own.append(selection.add(copies))
    require(
        capture.alphabet is None or is_causal(copies[0], capture[:2000]),
        f"the receiver {name} reads the symbol that it decides, or later ones",
    )
