"""Curves from elsewhere, such as a paper's, to be shown beside the runs.

The reader of samples finds its table by the numbers, and misjudges one that is mostly text. This
one goes by the header, whose names are known.
"""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from semcomm.errors import UserError, require
from semcomm.files import decode, existing
from semcomm.samples.cells import BadCell, TextCells
from semcomm.samples.names import find
from semcomm.samples.unpack import WORKBOOKS, sheets_of, text_of

COLUMNS = ["system", "channel", "snr_db", "metric", "value"]
NUMBERS = ("snr_db", "value")
DELIMITERS = ",;\t| "
OPEN_QUOTE = ['"']  # in place of a row's cells
MAX_BYTES, MAX_CURVES = 2**20, 20

Rows = dict[int, list[str]]  # the cells of each row, by the line on which it starts


def _rows(text: str, delimiter: str) -> Rows:
    """A quoted cell may hold line breaks, which become blanks, but not whole rows."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows, line = {}, 1
    for cells in reader:
        further = (part for cell in cells for part in cell.split("\n")[1:])
        is_open = any(part.count(delimiter) >= len(COLUMNS) - 1 for part in further)
        rows[line] = OPEN_QUOTE if is_open else [" ".join(cell.split()) for cell in cells]
        line = reader.line_num + 1
    return {line: cells for line, cells in rows.items() if any(cells)}


def _readings(file: Path) -> Iterator[tuple[Rows, str]]:
    """The rows of each sheet, or of the text under each delimiter."""
    if file.suffix.lower() in WORKBOOKS:
        yield from ((_rows(decode(text, file), "\t"), "\t") for text in sheets_of(file).values())
    else:
        text = decode(text_of(file), file)
        yield from ((_rows(text, delimiter), delimiter) for delimiter in DELIMITERS)


def _named(cells: list[str]) -> int:
    return sum(bool(find(cells, name)) for name in COLUMNS)


def _table(file: Path) -> tuple[pd.DataFrame, str]:
    """The cells under the row that names the most columns, by line; and the delimiter."""
    lines = [(rows, line, mark) for rows, mark in _readings(file) for line in list(rows)[:100]]
    require(lines, f"{file} is empty")
    rows, start, delimiter = max(lines, key=lambda found: _named(found[0][found[1]]))
    header = rows[start]
    for name in COLUMNS:
        count = len(find(header, name))
        require(
            count == 1,
            f"{file} has {count or 'no'} column{'s' * (count > 1)} called {name}; "
            f"its header must have {', '.join(COLUMNS)}",
        )
    places = [find(header, name)[0] for name in COLUMNS]
    cells = {}
    for line, row in rows.items():
        is_comment = row[0].startswith(("#", "%")) and len(row) < len(header)
        if line > start and row != header and not is_comment:
            require(row != OPEN_QUOTE, f'{file}, line {line}: a quote (") is left open')
            require(
                max(places) < len(row) and not any(row[len(header) :]),
                f"{file}, line {line} has {len(row)} cell(s), but the header has {len(header)}: "
                "quote a cell that holds the delimiter",
            )
            cells[line] = [row[place] for place in places]
    require(cells, f"{file} has a header, but no rows")
    return pd.DataFrame.from_dict(cells, "index", columns=COLUMNS), delimiter


def _curves(file: Path) -> pd.DataFrame:
    require(file.is_file(), f"{file} is a folder; name a CSV file")
    require(file.stat().st_size <= MAX_BYTES, f"{file} is over the limit of 1 MiB")
    curves, delimiter = _table(file)
    for name in COLUMNS:
        for line in curves.index[curves[name] == ""]:
            raise UserError(f"{file}, line {line}, column {name}: the cell is empty")
        if name in NUMBERS:
            try:
                curves[name] = TextCells(curves[name]).numbers(delimiter == ";")
            except BadCell as bad:
                line = curves.index[bad.row]
                raise UserError(f"{file}, line {line}, column {name}: {bad}") from None
            require(np.isrealobj(curves[name]), f"{file}: column {name} holds complex numbers")
        elif name != "system":
            curves[name] = curves[name].str.lower()
    curves = curves.drop_duplicates()
    for line in curves.index[curves.duplicated(COLUMNS[:-1])]:
        raise UserError(f"{file}, line {line}: this point already has another value")
    require(curves["system"].nunique() <= MAX_CURVES, f"{file} has over {MAX_CURVES} systems")
    return curves


def read_curves(path: str | None) -> pd.DataFrame:
    """A row for each point. `channel` and `metric` are named as in results.csv, in lower case."""
    if path is None:
        return pd.DataFrame(columns=COLUMNS).astype(dict.fromkeys(NUMBERS, float))
    file = existing(path, "report.curves")
    try:
        return _curves(file)
    except UserError as error:
        raise UserError(f"report.curves: {error}") from None
    except csv.Error:
        raise UserError(f'report.curves: {file} has a quote (") that is left open') from None
