"""Arrays as real columns, and what samples from any source must satisfy."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from semcomm.errors import UserError, require
from semcomm.samples.cells import BadCell, TextCells

MIN_ROWS, MAX_ROWS = 100, 60_000_000
MAX_COLUMNS = 4096  # on each side
# Among more columns a constant one is no mistake: images have borders, and OFDM empty subcarriers.
MAX_NARROW_COLUMNS = 16
MAX_SIGNALS = 16  # so few real rows, if they are long, are each a signal and not a sample
MIN_GROUPS = 5
MAX_NUMBERS = 200_000_000
MAX_BYTES = 2**32  # of a file, once it is unpacked


class Side(NamedTuple):
    """Labels are coded from 0 in order of appearance, and False is 0. A complex column is two."""

    values: np.ndarray  # (rows, d), float32 or float64
    is_label: np.ndarray  # (d,), bool


class Samples(NamedTuple):
    x: Side
    y: Side
    z: Side | None = None
    groups: np.ndarray | None = None  # (rows,): the subject, site or device, coded from 0


def is_grid(array: Any) -> bool:
    """Whether an array may be OFDM symbols by subcarriers: complex, with many of each."""
    is_complex = isinstance(array, np.ndarray) and array.dtype.kind == "c"
    return is_complex and array.ndim == 2 and 2 * min(array.shape) > MAX_SIGNALS


def has_signals_in_rows(array: np.ndarray) -> bool:
    """Whether an array has a row for each signal, and a column for each sample."""
    if array.ndim != 2 or is_grid(array):
        return False
    return len(array) <= MAX_SIGNALS and array.shape[1] >= MIN_ROWS


def require_size(source: object, rows: int = 0, numbers: int = 0, size: int = 0) -> None:
    require(size <= MAX_BYTES, f"{source} is over the limit of {MAX_BYTES // 2**30} GiB, unpacked")
    require(
        rows <= MAX_ROWS and numbers <= MAX_NUMBERS,
        f"{source} is over the limit of {MAX_ROWS:,} rows or {MAX_NUMBERS:,} numbers",
    )


def _rows(values: Any, name: str) -> np.ndarray:
    """Any array as (rows, columns), with further axes flattened."""
    if isinstance(values, list | tuple) and np.ma.MaskedArray in map(type, values[:1]):
        values = np.ma.stack(values)
    if np.ma.is_masked(values):
        row = np.argwhere(np.atleast_1d(values.mask))[0, 0]
        raise UserError(f"{name} is masked in row {row + 1}: remove the rows with missing values")
    try:
        if hasattr(values, "detach"):  # a tensor; NumPy has no bfloat16
            values = values.detach().cpu().resolve_conj()
            values = (
                values.float() if values.is_floating_point() and values.itemsize < 4 else values
            )
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError):
        raise UserError(f"{name} is not an array with rows of equal length") from None
    require(array.ndim, f"{name} is not an array of numbers")
    return array.reshape(len(array), math.prod(array.shape[1:]))


def real_columns(values: Any, name: str) -> np.ndarray:
    """Floats (rows, columns). A complex column becomes two, and further axes are flattened."""
    array = _rows(values, name)
    require(array.dtype.kind in "biufc", f"{name} is not an array of numbers")
    if array.dtype.kind == "c":  # a view of the same memory, if its rows are contiguous
        array = np.ascontiguousarray(array).view(array.real.dtype)
    return array if array.dtype == np.float32 else array.astype(float, copy=False)


def _numbers(array: np.ndarray, name: str, is_wide: bool) -> Side:
    if array.dtype.kind in "iu" and array.itemsize <= 2:  # float32 holds these exactly
        array = array.astype(np.float32)
    columns, width = real_columns(array, name), array.shape[1]
    parts = columns.shape[1] // width

    def place(column: int) -> str:
        return name + f", column {column + 1}" * (width > 1)

    if not np.isfinite(columns).all():
        row, column = np.argwhere(~np.isfinite(columns))[0].tolist()
        value = str(columns[row, column]).replace("nan", "NaN")
        raise UserError(f"{place(column // parts)} is {value} in row {row + 1}")
    if is_wide:
        return Side(columns, np.zeros(columns.shape[1], bool))
    varies = np.array([column.min() < column.max() for column in columns.T])
    for column in np.flatnonzero(~varies.reshape(width, parts).any(1)).tolist():
        raise UserError(
            f"{place(column)} is constant ({columns[0, column * parts]:g} in every row): "
            "it carries no information, so leave it out"
        )
    # Real symbols stored as complex have an imaginary part that never changes.
    return Side(columns if varies.all() else columns[:, varies], np.zeros(varies.sum(), bool))


def _typed(column: pd.Series) -> pd.Series:
    """A column of Python objects or of text, as numbers, booleans or labels."""
    kind = pd.api.types.infer_dtype(column)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "complex", "boolean"):
        return column.astype({"complex": complex, "boolean": bool}.get(kind, float))
    cells = TextCells(map(str, column))
    # Whole numbers that were given as text are names, as in "00", "01", "10".
    is_whole = all(text.lstrip("+-").isdigit() for text in cells.texts)
    return pd.Series(cells.numbers() if cells.is_number.all() and not is_whole else cells.labels())


def _column(column: pd.Series, name: str, as_input: bool, is_wide: bool) -> Side:
    for row in np.flatnonzero(column.isna())[:1]:
        raise UserError(f"{name} is NaN or missing in row {row + 1}")
    require(column.dtype.kind not in "mM", f"{name} holds dates or times: make them numbers")
    try:
        is_typed = column.dtype.kind in "biufc" or column.dtype == "category"
        column = column if is_typed else _typed(column)
    except BadCell as bad:
        raise UserError(f"{name}, row {bad.row + 1}: {bad}") from None
    if column.dtype.kind in ("biufc" if as_input else "iufc"):
        return _numbers(column.to_numpy()[:, None], name, is_wide)
    require(not as_input, f"{name} holds labels, but a channel's input must be the numbers sent")
    codes, names = pd.factorize(column, sort=column.dtype.kind == "b")  # bits keep their values
    require(
        len(names) > 1 or is_wide,
        f"{name} is constant ({names[0]} in every row): it carries no information, so leave it out",
    )
    return Side(codes.astype(np.float32)[:, None], np.ones(1, bool))


def _table(values: Any, name: str, is_capture: bool) -> Any:
    """A DataFrame or an array with a row for each sample. A capture may be transposed."""
    if isinstance(values, pd.DataFrame | pd.Series | pd.Categorical):
        table: Any = pd.DataFrame(values)
    else:
        table = _rows(values, name)
        table = table.T if is_capture and has_signals_in_rows(table) else table
    rows, width = table.shape
    require(
        rows >= MIN_ROWS or (is_capture and is_grid(table)),
        f"{name} has {rows} rows; at least {MIN_ROWS} are needed, one for each sample",
    )
    require(
        0 < width <= MAX_COLUMNS, f"{name} has {width:,} columns; it must have 1 to {MAX_COLUMNS:,}"
    )
    require_size(name, rows, rows * width)
    return table


def _parts(table: Any, name: str, as_input: bool, is_wide: bool) -> list[Side]:
    if isinstance(table, np.ndarray):
        if table.dtype.kind in ("biufc" if is_wide else "iufc"):
            return [_numbers(table, name, is_wide)]
        table = table.astype(str) if table.dtype.kind == "S" else table
        table = pd.DataFrame(table[:, 0] if table.dtype.names else table)
        table.columns = [c + 1 if isinstance(c, int) else c for c in table.columns]
    return [
        _column(column, name + f", column {key}" * (table.shape[1] > 1), as_input, is_wide)
        for key, column in table.items()
    ]


def _side(
    tables: Mapping[str, Any], source: str, side: str, as_input: bool, is_capture: bool
) -> Side:
    has_grid = is_capture and all(map(is_grid, tables.values()))
    is_wide = has_grid or sum(table.shape[1] for table in tables.values()) > MAX_NARROW_COLUMNS
    parts = [
        part
        for name, table in tables.items()
        for part in _parts(table, source + name, as_input, is_wide)
    ]
    found = parts[0] if len(parts) == 1 else Side(*map(np.hstack, zip(*parts, strict=True)))
    width = len(found.is_label)
    require(
        width <= MAX_COLUMNS or has_grid,
        f"{source}{side} has {width:,} real columns; it must have 1 to {MAX_COLUMNS:,}",
    )
    require(
        not is_wide or (found.values != found.values[0]).any(),
        f"{source}{side} is constant in every column, so it carries no information",
    )
    return found


def _groups(tables: Mapping[str, Any], source: str) -> np.ndarray:
    """A code for each combination of the columns' values, in order of first appearance."""
    frame = pd.concat([pd.DataFrame(np.asarray(t)) for t in tables.values()], axis=1)
    frame.columns = pd.RangeIndex(frame.shape[1])
    name = source + ", ".join(tables)
    for row in np.flatnonzero(frame.isna().any(axis=1))[:1]:
        raise UserError(f"{name} is NaN or missing in row {row + 1}")
    codes = frame.groupby(list(frame.columns), sort=False).ngroup().to_numpy()
    require(
        codes.max() + 1 >= MIN_GROUPS,
        f"{name} names {codes.max() + 1} groups, and it takes {MIN_GROUPS} to tell how groups "
        "differ. For the information within a group, give them as z",
    )
    return codes


def joined(
    sides: Mapping[str, Mapping[str, Any]],
    source: str,
    pilots: bool = False,
    any_lengths: bool = False,
) -> Samples:
    """Each side's named arrays, joined. They must be finite, equally long and not constant.

    With `any_lengths`, x and y may be a capture's, which differ in length. z is as long as x.
    """
    is_capture = any_lengths and "groups" not in sides
    tables = {
        side: {name: _table(values, source + name, is_capture) for name, values in arrays.items()}
        for side, arrays in sides.items()
    }
    lengths = {side: {len(table) for table in own.values()} for side, own in tables.items()}
    others = set().union(
        *(own for side, own in lengths.items() if not (side == "y" and is_capture))
    )
    counts = ", ".join(f"{n} has {len(t)}" for own in tables.values() for n, t in own.items())
    require(len(others) == len(lengths["y"]) == 1, f"{source}the rows don't pair up: {counts}")
    groups = _groups(tables.pop("groups"), source) if "groups" in tables else None
    found = {
        side: _side(own, source, side, pilots and side == "x", is_capture)
        for side, own in tables.items()
    }
    require_size(f"{source}x with y", numbers=sum(side.values.size for side in found.values()))
    return Samples(**found, groups=groups)


def checked_samples(x: Any, y: Any, z: Any = None, groups: Any = None) -> Samples:
    """From arrays, lists, tensors, Series or DataFrames, with a row for each sample.

    >>> x = checked_samples(["on", "off"] * 50, range(100)).x
    >>> x.values[:3, 0].tolist(), x.is_label.tolist()
    ([0.0, 1.0, 0.0], [True])
    """
    given = {"x": x, "y": y, "z": z, "groups": groups}
    named = {s: {s: values} for s, values in given.items() if values is not None or s in ("x", "y")}
    return joined(named, "")


def checked_pilots(x: Any, y: Any) -> Samples:
    """As `checked_samples`, but x is what was sent: booleans are 0 and 1, and text is refused."""
    return joined({"x": {"x": x}, "y": {"y": y}}, "", pilots=True)
