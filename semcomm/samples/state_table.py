"""Reading the law of a finite-state channel, from a table with a row for each transition."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from semcomm.errors import require
from semcomm.samples.formats import open_file

# Each column, and the names that it may have, without case or punctuation.
COLUMNS = {
    "state": "s|state|from|currentstate",
    "x": "x|input",
    "y": "y|output",
    "next_state": "next|nexts(tate)?|s(tate)?next|newstate|to",
    "probability": "p|prob|probability",
}
MAX_STATES, MAX_SYMBOLS = 64, 16


class NamedTransitions(NamedTuple):
    transitions: np.ndarray  # (states, inputs, outputs, states)
    states: list[str]
    inputs: list[str]


def require_size(shape: tuple[int, ...], source: str) -> None:
    require(
        len(shape) == 4 and shape[0] == shape[3],
        f"{source} has shape {shape}; it must be (states, inputs, outputs, states)",
    )
    require(
        0 < shape[0] <= MAX_STATES and 2 <= min(shape[1:3]) <= max(shape[1:3]) <= MAX_SYMBOLS,
        f"{source} has {shape[0]} states, {shape[1]} inputs and {shape[2]} outputs; there may be "
        f"up to {MAX_STATES} states, and 2 to {MAX_SYMBOLS} inputs and outputs",
    )


def _places(names: list[str], pattern: str) -> list[int]:
    plain = [re.sub(r"[\W_]", "", name).casefold() for name in names]
    return [place for place, name in enumerate(plain) if re.fullmatch(pattern, name)]


def _numbered(*columns: np.ndarray) -> tuple[list[np.ndarray], list[str]]:
    """Each column's codes in one shared, sorted list of names."""
    values = np.concatenate(columns)
    codes, names = pd.factorize(values if values.dtype.kind in "iuf" else values.astype(str), True)
    written = [name if isinstance(name, str) else f"{name:g}" for name in names]
    return np.split(codes, len(columns)), written


def read_transitions(path: Path) -> NamedTransitions:
    """States, inputs and outputs may be numbers or names. Transitions that are left out have 0."""
    table = open_file(path, lambda names: bool(_places(names, COLUMNS["next_state"])))
    columns = []
    for name, pattern in COLUMNS.items():
        places = _places(table.names, pattern)
        require(
            len(places) == 1,
            f"{path} has {len(places)} columns for {name}; it needs one each of "
            f"{', '.join(COLUMNS)}",
        )
        columns.append(np.asarray(table.read(places[0])).ravel())
        require(not pd.isna(columns[-1]).any(), f"{path}: {name} has a missing value")
    state, x, y, following, probability = columns
    require(len(set(map(len, columns))) == 1, f"{path}: its arrays differ in length")
    require(probability.dtype.kind in "iuf", f"{path}: a probability isn't a decimal number")
    (state, following), states = _numbered(state, following)
    ((x,), inputs), ((y,), outputs) = _numbered(x), _numbered(y)
    shape = len(states), len(inputs), len(outputs), len(states)
    require_size(shape, str(path))
    transitions = np.zeros(shape)
    np.add.at(transitions, (state, x, y, following), probability)
    return NamedTransitions(transitions, states, inputs)
