"""A column of text as numbers or as labels, by the same rules for files and for arrays."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

SHEET_ERROR = r"#N/A|#NV|#[A-Z/0]{2,}[!?]|Err:\d+"
MISSING = re.compile(rf"|NA|N/A|n/a|[-+]?(NaN|nan|NAN)|NULL|null|<NA>|#{{3,}}|{SHEET_ERROR}")
# Beside numbers these mean "missing" too, though among words they may be labels.
PLACEHOLDER = re.compile(r"(?i)[-–—.?]+|n[./]?[ad]\.?|none|nil|null|missing|error|[-+]?inf(inity)?")
_SPACES = r"[ '’\xa0\u202f\u2009]"  # between thousands
_REAL = (
    rf"(?:(?:\d{{1,3}}(?:{_SPACES}\d{{3}})+|\d+)(?:[.,]\d*)?|[.,]\d+"
    r"|\d{1,3}(?:,\d{3})+(?:\.\d*)?|\d{1,3}(?:\.\d{3})+(?:,\d*)?)(?:[eE][-+−]?\d+|D[-+]\d+)?"
)
_COMPLEX = rf"(?:[-+−]?{_REAL} ?[-+−] ?)?[-+−]?{_REAL}[ij]"
NUMBER = re.compile(rf"[-+−]?{_REAL}(?: ?%|/[1-9]\d*)?|{_COMPLEX}|\({_COMPLEX}\)", re.ASCII)
# 1,234 and 1.234 may each be a thousand or about one. Any other use of a mark shows its meaning.
AMBIGUOUS = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ".,"}
GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d*)?")
    for mark in ".,"
}
QUANTITY = re.compile(r"\d[.,:/-]\d|^\W*\d+\s*[^\d\s]{0,4}$")  # 1.5 V, 12 mA, 10:05
MAX_NUMERALS = 16  # among labels, as in 0, 1, e
MAX_QUANTITIES = 64  # among labels, as in 10 dB, 20 dB
MIN_WORD_SHARE = 0.05  # fewer words than this, among numbers, are faults


class BadCell(Exception):
    """`row` counts from 0. The caller knows the file, the column and the line."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(fault)
        self.row = row


def is_value(cell: str) -> bool:
    """Whether it is a number, or stands where one is missing."""
    return bool(NUMBER.fullmatch(cell) or MISSING.fullmatch(cell))


def shows_decimal_mark(numbers: Iterable[str], mark: str) -> bool:
    """
    >>> shows_decimal_mark(["950", "1,237"], ","), shows_decimal_mark(["0,237"], ",")
    (False, True)
    """
    return any(mark in cell and not GROUPED[mark].fullmatch(cell) for cell in numbers)


def _value(cell: str) -> complex | float:
    if cell.endswith("%"):
        return float(cell[:-1]) / 100
    if "/" in cell:
        numerator, denominator = cell.split("/")
        return float(numerator) / float(denominator)
    return complex(cell) if "j" in cell else float(cell)


class TextCells:
    """Each distinct text is looked at once, so a column of few values is quick."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.codes, self.texts = pd.factorize(np.array([cell.strip() for cell in cells], object))
        self.is_number = self._where(NUMBER.fullmatch)

    def _where(self, test: Callable[[str], object]) -> np.ndarray:
        return np.fromiter(map(bool, map(test, self.texts)), bool, len(self.texts))

    def _refuse(self, which: np.ndarray, fault: str) -> None:
        if which.any():
            row = int(which[self.codes].argmax())
            text = self.texts[self.codes[row]]
            raise BadCell(row, f"{text[:60]!r} {fault}" if text else "the cell is empty")

    def _grouping_mark(self, comma_is_decimal: bool) -> str:
        """The mark that groups thousands in this column, if it holds that mark at all."""
        comma, point = (shows_decimal_mark(self.texts, mark) for mark in ",.")
        if comma and point:
            with_mark = [self._where(re.compile(f"[{mark}]").search) for mark in ",."]
            self._refuse(min(with_mark, key=np.sum), "mixes decimal commas and decimal points")
        if not (comma or point):
            # A point is taken as the decimal mark, but not in 1.234.567 or in 1.237 beside 950.
            has_hundreds = any(re.fullmatch(r"[-+−]?\d{3}", text) for text in self.texts)
            has_commas = any("," in text for text in self.texts)
            is_grouped = any(text.count(".") > 1 for text in self.texts)
            comma = comma_is_decimal or is_grouped or (has_hundreds and not has_commas)
        mark = "." if comma else ","
        marked = [text for text in self.texts if mark in text]
        if marked and all(map(AMBIGUOUS[mark].fullmatch, marked)):
            self._refuse(
                self._where(AMBIGUOUS[mark].fullmatch),
                f"has a '{mark}' that may be a decimal mark or group thousands: "
                "save the numbers without marks for thousands, or with a fourth decimal",
            )
        return mark

    def numbers(self, comma_is_decimal: bool = False) -> np.ndarray:
        """Reals, complex numbers, fractions or percentages, with either decimal mark."""
        self._refuse(~self.is_number, "is no finite number")
        text = re.sub(_SPACES, "", "\n".join(self.texts))
        text = text.replace(self._grouping_mark(comma_is_decimal), "")
        for written, meant in (",.", "−-", "ij", "De", ("+-", "-")):
            text = text.replace(written, meant)
        try:
            values = np.array(text.split("\n"), complex if "j" in text else float)
        except ValueError:
            values = np.array([_value(cell) for cell in text.split("\n")])
        self._refuse(~np.isfinite(values), "is no finite number")
        return values[self.codes]

    def labels(self) -> pd.Categorical:
        """Refuses missing values, and columns that are really numbers with some faults."""
        self._refuse(self._where(MISSING.fullmatch), "is a missing value or an error")
        numbers, words = self.is_number, ~self.is_number
        if numbers.any() and words.any():
            self._refuse(self._where(PLACEHOLDER.fullmatch), "is no finite number")
            is_rare = words[self.codes].mean() < MIN_WORD_SHARE
            if is_rare or numbers.sum() > max(MAX_NUMERALS, words.sum()):
                self._refuse(words, "is no number, though other cells of its column are")
        quantities = words & self._where(QUANTITY.search)
        if quantities.sum() > MAX_QUANTITIES:
            self._refuse(quantities, "is no plain number: leave out units, dates and times")
        return pd.Categorical.from_codes(self.codes, self.texts)
