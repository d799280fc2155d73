"""Rows that spreadsheets and instruments add to a table, and that are no samples."""

import re
from typing import Any

import numpy as np
import pandas as pd

from semcomm.samples.cells import MISSING, NUMBER

MAX_FOOTER = 10  # lines
COUNTED = 50  # rows that show a column to be a counter
TOTAL = re.compile(r"(?i)\s*((\w+ |sub-?)?totals?|sum|(zwischen)?summe|gesamt\w*|somme):?\s*")
STATISTIC = re.compile(
    r"(?i)\s*(mean|average|avg|median|m(in|ax)(imum)?|std|stdev|sd|count|mittelwert|moyenne):?\s*"
)


def named_summaries(frame: pd.DataFrame) -> list[int]:
    """Rows that call themselves totals, and last rows that name a statistic."""
    rows: set[int] = set()
    for _, column in frame.items():
        if column.dtype.kind == "O":
            words = [cell for cell in column.unique() if isinstance(cell, str)]
            totals = np.flatnonzero(column.isin(list(filter(TOTAL.fullmatch, words))))
            others = np.flatnonzero(column.isin(list(filter(STATISTIC.fullmatch, words))))
            # Where such words are common, they are labels or the names of a matrix's rows.
            if 10 * len(totals) < len(column):
                rows.update(totals)
            if 10 * len(others) < len(column) and all(others >= len(column) - MAX_FOOTER):
                rows.update(others)
    return sorted(rows)


def footer(frame: pd.DataFrame, is_spaced: bool) -> range:
    """Last rows of words alone. They fill one cell, unless spaces separate the cells."""
    first = len(frame)
    while first > max(1, len(frame) - MAX_FOOTER):
        cells = [str(cell).strip() for cell in frame.iloc[first - 1].dropna()]
        has_values = any(NUMBER.fullmatch(cell) or MISSING.fullmatch(cell) for cell in cells)
        is_words = re.match(r"\W*[^\W\d]{2}", " ".join(cells))
        if has_values or not is_words or (len(cells) > 1 and not is_spaced):
            break
        first -= 1
    return range(first, len(frame))


def unnumbered(frame: pd.DataFrame) -> range:
    """Last rows below those that the first column counts, in whatever language they say "mean"."""
    last = pd.to_numeric(frame[0].iloc[-COUNTED:], errors="coerce").to_numpy(float)
    extra = int(np.isfinite(last[::-1]).argmax())
    is_counted = len(last) == COUNTED and (np.diff(last[: COUNTED - extra]) == 1).all()
    return range(len(frame) - extra * (is_counted and extra <= MAX_FOOTER), len(frame))


def ends_with_sums(columns: list[Any]) -> bool:
    """Whether the last row is the sum of the others, and too far out to be a sample."""
    reals = [c for c in columns if isinstance(c, np.ndarray) and c.dtype == float and len(c) > 10]
    is_sum = all(
        np.isclose(c[-1], c[:-1].sum(), rtol=1e-3, atol=0.02 * c[:-1].std()) for c in reals
    )
    return is_sum and any(not c[:-1].min() <= c[-1] <= c[:-1].max() for c in reals)
