"""Curves from elsewhere, such as a paper's, to stand beside the runs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from semcomm.errors import require
from semcomm.files import existing
from semcomm.samples.formats import open_file
from semcomm.samples.names import find
from semcomm.samples.table import Table

COLUMNS = ["system", "channel", "snr_db", "metric", "value"]
NUMBERS = ("snr_db", "value")
MAX_BYTES, MAX_CURVES = 2**20, 20


def _matches(names: Sequence[str]) -> int:
    return sum(bool(find(names, column)) for column in COLUMNS)


def _column(table: Table, name: str) -> np.ndarray | list[str]:
    places = find(table.names, name)
    require(
        len(places) == 1,
        f"report.curves: {table.source} needs one column called {name}; "
        f"its header must have {', '.join(COLUMNS)}",
    )
    if name in NUMBERS:
        numbers = np.asarray(table.read(places[0], labels=False))
        require(np.isrealobj(numbers), f"{table.source}: column {name} holds complex numbers")
        return numbers
    cells = table.frame[places[0]].fillna("").astype(str).str.split().str.join(" ")
    for line in table.lines[cells == ""][:1]:
        require(False, f"{table.source}, line {line}, column {name}: the cell is empty")
    return (cells if name == "system" else cells.str.lower()).tolist()


def read_curves(path: str | None) -> pd.DataFrame:
    """A row for each point. `channel` and `metric` are named as in results.csv."""
    if path is None:
        return pd.DataFrame(columns=COLUMNS).astype(dict.fromkeys(NUMBERS, float))
    file = existing(path, "report.curves")
    require(file.is_file(), f"report.curves: {path} is a folder; name a CSV file")
    require(file.stat().st_size <= MAX_BYTES, f"report.curves: {path} is over the limit of 1 MiB")
    table = open_file(file, _matches)
    require(isinstance(table, Table), f"report.curves: {path} is no table; save it as CSV")
    assert isinstance(table, Table)
    curves = pd.DataFrame({name: _column(table, name) for name in COLUMNS}, index=table.lines)
    curves = curves.drop_duplicates()
    for line in curves.index[curves.duplicated(COLUMNS[:-1])][:1]:
        require(False, f"{path}, line {line}: this point already has another value")
    require(
        curves["system"].nunique() <= MAX_CURVES,
        f"report.curves: {path} has over {MAX_CURVES} systems",
    )
    return curves
