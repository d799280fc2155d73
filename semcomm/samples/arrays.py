"""Arrays as real columns, and what every source of pairs must satisfy."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from semcomm.errors import UserError, require

MIN_ROWS, MAX_ROWS = 100, 20_000_000
MAX_COLUMNS = 256  # on each side
MAX_NUMBERS = 200_000_000


class Pairs(NamedTuple):
    x: np.ndarray  # (rows, dx)
    y: np.ndarray  # (rows, dy)


def real_columns(values: ArrayLike, name: str) -> np.ndarray:
    """Floats (rows, columns). A complex column becomes two, and further axes are flattened."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError):
        raise UserError(f"{name} is not an array of numbers") from None
    require(array.dtype.kind in "biufc" and array.ndim, f"{name} is not an array of numbers")
    array = array.reshape(len(array), math.prod(array.shape[1:]))
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], 2).reshape(len(array), 2 * array.shape[1])
    return array if array.dtype == np.float32 else array.astype(float, copy=False)


def require_size(rows: int, columns: int, source: object) -> None:
    require(
        rows <= MAX_ROWS and rows * columns <= MAX_NUMBERS,
        f"{source} is over the limit of {MAX_ROWS:,} rows or {MAX_NUMBERS:,} numbers",
    )


def _checked(name: str, values: ArrayLike, source: object) -> np.ndarray:
    columns = real_columns(values, f"{source}: {name}")
    parts = 2 if np.iscomplexobj(values) else 1
    rows, width = len(columns), columns.shape[1] // parts
    require(
        rows >= MIN_ROWS,
        f"{source}: {name} has {rows} rows; at least {MIN_ROWS} are needed, one for each sample",
    )
    require(
        0 < columns.shape[1] <= MAX_COLUMNS,
        f"{source}: {name} has {columns.shape[1]} real columns; it must have 1 to {MAX_COLUMNS}",
    )

    def place(column: int) -> str:
        return f"{source}: {name}" + f", column {column + 1}" * (width > 1)

    if not np.isfinite(columns).all():
        row, column = np.argwhere(~np.isfinite(columns))[0].tolist()
        value = str(columns[row, column]).replace("nan", "NaN")
        raise UserError(f"{place(column // parts)} is {value} in row {row + 1}")
    varies = columns.min(0) < columns.max(0)
    for column in np.flatnonzero(~varies.reshape(width, parts).any(1)).tolist():
        raise UserError(
            f"{place(column)} is constant ({columns[0, column * parts]:g} in every row): "
            "it carries no information, so leave it out"
        )
    # Real symbols stored as complex have an imaginary part that never changes.
    return columns if varies.all() else columns[:, varies]


def checked_pairs(x: Mapping[str, ArrayLike], y: Mapping[str, ArrayLike], source: object) -> Pairs:
    """Each side's named arrays, joined. They must be finite, equally long and not constant."""
    sides = [{name: _checked(name, part, source) for name, part in side.items()} for side in (x, y)]
    rows = {name: len(part) for side in sides for name, part in side.items()}
    require(
        len(set(rows.values())) == 1,
        f"{source}: the rows don't pair up: {', '.join(f'{k} has {n}' for k, n in rows.items())}",
    )
    pairs = Pairs(*(np.hstack(list(side.values())) for side in sides))
    require_size(len(pairs.x), pairs.x.shape[1] + pairs.y.shape[1], source)
    return pairs
