"""Reading the user's transition matrix."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semcomm.errors import require
from semcomm.samples.arrays import real_columns
from semcomm.samples.binary import Arrays
from semcomm.samples.cells import is_value
from semcomm.samples.formats import open_file
from semcomm.samples.table import Table

MAX_SYMBOLS = 4096
ROUNDING = 2e-3  # rows typed to three decimals may miss a sum of 1 by this much


def _require_shape(shape: tuple[int, ...], source: str) -> None:
    require(len(shape) == 2, f"{source} has shape {shape}; a matrix has two axes")
    require(
        0 < min(shape) <= max(shape) <= MAX_SYMBOLS,
        f"{source} is {shape[0]} by {shape[1]}; each side must be 1 to {MAX_SYMBOLS}",
    )


def _from_arrays(arrays: Arrays) -> np.ndarray:
    places = [place for place, stored in enumerate(arrays.stored) if math.prod(stored.shape) > 1]
    require(
        len(places) == 1,
        f"{arrays.source} holds {', '.join(arrays.names)}: save one matrix by itself",
    )
    _require_shape(arrays.stored[places[0]].shape, arrays.source)
    return arrays.load(places[0])


def _from_table(table: Table) -> np.ndarray:
    """Columns without any number hold names or remarks."""

    def has_numbers(place: int) -> bool:
        return any(is_value(str(cell).strip()) for cell in table.frame[place].dropna())

    places = list(filter(has_numbers, table.filled))
    require(places, f"{table.source} holds no numbers")
    if table.starts_with_numbering and len(places) > 1 and len(table.lines) > 2:
        require(
            len(places) > 2,
            f"{table.source}, line {table.lines[0]}: 0 and 1 may name the outputs, as pandas "
            "has it, or be an input's row; remove the line, or put a header such as y0,y1 above it",
        )
        table.leave_out([0], "a header")
    _require_shape((len(table.lines), len(places)), table.source)
    return np.column_stack([table.read(place, labels=False) for place in places])


def read_numbers(path: Path) -> tuple[np.ndarray, list[str]]:
    """The matrix in a table or a file of one array, and for a table the lines of its rows."""
    require(path.is_file(), f"channel.path: {path} is a folder; name a file")
    content = open_file(path, lambda names: 0)
    if isinstance(content, Table):
        return _from_table(content), [f"line {line}" for line in content.lines]
    return _from_arrays(content), []


def read_matrix(path: Path) -> np.ndarray:
    """P(y | x), with a row for each input."""
    matrix, names = read_numbers(path)
    return checked_matrix(matrix, path, names)


def checked_matrix(
    given: Any, path: object = "the matrix", names: Sequence[str] = ()
) -> np.ndarray:
    """Rows of probabilities, rescaled to sum to 1 exactly. `names` are the rows', for messages."""
    matrix = real_columns(given, str(path))
    _require_shape(np.shape(given), str(path))
    names = names or [f"row {row + 1}" for row in range(len(matrix))]
    require(not np.iscomplexobj(given), f"{path} is not a matrix of real numbers")
    matrix = matrix.astype(float)
    by_column = np.allclose(matrix.sum(0), 1, atol=ROUNDING)
    advice = "its columns sum to 1, so transpose it" if by_column else "with no numeric labels"
    for name, row in zip(names, matrix, strict=True):
        require((row >= 0).all(), f"{path}, {name}: a probability is negative or NaN")
        require(
            abs(row.sum() - 1) <= ROUNDING,
            f"{path}, {name} sums to {row.sum():.6g}, not 1: each row is P(y | x) for one input"
            f" ({advice})",
        )
    return matrix / matrix.sum(1, keepdims=True)
