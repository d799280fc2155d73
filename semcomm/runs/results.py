"""The result format: one row for each number, with its unit, kind and flag."""

import re
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import pandas as pd

from semcomm.estimate import Flag, Kind
from semcomm.files import write_text

# A spreadsheet would run such a cell as a formula. Negative numbers are left alone.
FORMULA = re.compile(r"^(?='*(?:[=+@\t\r]|-(?![\d.]+$)))")


@dataclass(frozen=True)
class Row:
    task: str
    data: str = ""
    channel: str = ""
    constraint: str = ""
    model: str = ""
    estimator: str = ""
    snr_db: float | None = None
    seed: int | None = None
    step: int | None = None  # empty for a final value
    metric: str = ""
    value: float | None = None
    stderr: float | None = None
    unit: str = ""
    kind: Kind = "estimate"
    flag: Flag = ""


COLUMNS = [field.name for field in fields(Row)]
NUMERIC = {"snr_db": float, "seed": "Int64", "step": "Int64", "value": float, "stderr": float}


def to_frame(rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, rows), columns=COLUMNS).astype(NUMERIC)


def write_results(path: Path, frame: pd.DataFrame) -> None:
    text = frame.select_dtypes(exclude="number").columns
    guarded = frame.assign(**{name: frame[name].replace(FORMULA, "'", regex=True) for name in text})
    write_text(path, guarded.to_csv(index=False, float_format="%.9g", lineterminator="\n"))


def read_results(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    for name in frame.columns:
        if name in NUMERIC:
            frame[name] = pd.to_numeric(frame[name].replace("", None)).astype(NUMERIC[name])
        else:
            frame[name] = frame[name].map(lambda cell: cell[1:] if _is_guarded(cell) else cell)
    return frame


def _is_guarded(cell: str) -> bool:
    return cell.startswith("'") and bool(FORMULA.match(cell))
