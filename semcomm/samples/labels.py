"""Telling a column of labels from a column of numbers that has gone wrong."""

import re

import numpy as np
import pandas as pd

MISSING = re.compile(r"|NA|N/A|n/a|[-+]?(NaN|nan|NAN)|NULL|null|<NA>|#[A-ZÄÖÜ/0]{2,}[!?]?|Err:\d+")
# Beside numbers these mean "missing" too, though among words they may be labels.
GAP = re.compile(r"(?i)[-–—.?]+|n[./]?[ad]\.?|none|nil|null|missing|error|[-+]?inf(inity)?")
NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
QUANTITY = re.compile(r"\d[.,:/-]\d|^\W*\d+\s*[^\d\s]{1,4}$")  # 1.5 V, 12%, 10:05
MAX_NUMERALS = 16  # among labels, as in 0, 1, e
MAX_QUANTITIES = 64  # among labels, as in 10 dB, 20 dB
MIN_WORD_SHARE = 0.05  # fewer words than this, among numbers, are strays


class BadCell(Exception):
    """`row` counts from 0. The caller knows the file, the column and the line."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(fault)
        self.row = row


def labels(cells: np.ndarray) -> pd.Categorical:
    """Cells of text as labels, unless some are missing or the others are really numbers."""
    codes, names = pd.factorize(cells)

    def matching(test: object) -> np.ndarray:
        return np.fromiter(map(bool, map(test, names)), bool, len(names))  # type: ignore[call-overload]

    def refuse(which: np.ndarray, fault: str) -> None:
        if which.any():
            row = int(which[codes].argmax())
            raise BadCell(row, f"{cells[row]!r} {fault}" if cells[row] else "the cell is empty")

    refuse(matching(MISSING.fullmatch), "is a missing value or an error")
    is_number = matching(NUMBER.fullmatch)
    if is_number.any() and not is_number.all():
        refuse(matching(GAP.fullmatch), "is no finite number")
        is_rare = (~is_number)[codes].mean() < MIN_WORD_SHARE
        if is_rare or is_number.sum() > max(MAX_NUMERALS, (~is_number).sum()):
            refuse(~is_number, "is no number, though other cells of its column are")
    is_quantity = matching(QUANTITY.search)
    if is_quantity.sum() > MAX_QUANTITIES:
        refuse(is_quantity & ~is_number, "is no plain number: leave out units, dates and times")
    return pd.Categorical.from_codes(codes, names)
