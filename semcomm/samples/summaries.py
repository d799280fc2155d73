"""Rows that spreadsheets and instruments add to a table, and that are no samples."""

import re
from typing import Any

import numpy as np
import pandas as pd

from semcomm.samples.arrays import MIN_ROWS
from semcomm.samples.cells import is_value
from semcomm.samples.layout import Layout
from semcomm.samples.lines import BLANKS

MAX_FOOTER = 10  # lines
WORD = re.compile(r"\W*[^\W\d]{2}")
TOTAL = re.compile(r"(?i)\s*((\w+ |sub-?)?totals?|sum|(zwischen)?summe|gesamt\w*|somme):?\s*")
STATISTIC = re.compile(
    r"(?i)\s*(mean|average|avg|median|m(in|ax)(imum)?|std|stdev|sd|count|mittelwert|moyenne):?\s*"
)


def summary_rows(frame: pd.DataFrame, layout: Layout) -> list[int]:
    """Totals, and last rows that name a statistic or have words where the others have numbers."""
    rows: set[int] = set()
    end = max(1, len(frame) - MAX_FOOTER)
    for _, column in frame.items():
        words = column.dropna().unique() if column.dtype.kind == "O" else ()
        for name, earliest in (TOTAL, 0), (STATISTIC, end):
            named = np.flatnonzero(column.isin([w for w in words if name.fullmatch(str(w))]))
            # Where such words are common, they are labels or the names of a matrix's rows.
            if 10 * len(named) < len(column) and all(named >= earliest):
                rows.update(named)
    for row in reversed(range(end, len(frame)) if len(layout.numeric) > 1 else ()):
        first, *_ = cells = [str(cell).strip() for cell in frame.iloc[row].dropna()]
        is_one_text = len(cells) == 1 or layout.delimiter == BLANKS
        is_footer = is_one_text and WORD.match(" ".join(cells)) and not any(map(is_value, cells))
        # In whatever language it says "mean". In a short table it may as well be a fault.
        lacks_first = pd.isna(frame.iat[row, 0]) or not is_value(first)
        is_unnumbered = layout.is_counted and lacks_first and len(frame) > MIN_ROWS
        if not (row in rows or is_footer or is_unnumbered):
            break
        rows.add(row)
    return sorted(rows)


def ends_with_sums(columns: list[Any]) -> bool:
    """Whether the last row is the sum of the others, and too far out to be a sample."""
    reals = [c for c in columns if isinstance(c, np.ndarray) and c.dtype == float and len(c) > 10]
    is_sum = all(
        np.isclose(c[-1], c[:-1].sum(), rtol=1e-3, atol=0.02 * c[:-1].std()) for c in reals
    )
    return is_sum and any(not c[:-1].min() <= c[-1] <= c[:-1].max() for c in reals)
