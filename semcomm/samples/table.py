"""Columns of numbers from delimited text, as spreadsheets and scripts save it."""

import csv
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TextIO

import numpy as np
from tqdm import tqdm

from semcomm.errors import UserError, require
from semcomm.samples.arrays import require_size

HEADER_WITHIN = 200  # lines
CELLS_AT_ONCE = 500_000
DELIMITERS = ";\t, "
COMMENT = re.compile(r"#(?![A-Z/0]{3})")  # but not a spreadsheet's #DIV/0!, which is a bad cell
# Marks that can only group thousands: a space, or one of two different marks in a number.
GROUPING = re.compile(
    r"(?<=\d)([ \xa0\u202f](?=\d{3})|,(?=(\d{3},)*\d{3}\.)|\.(?=(\d{3}\.)*\d{3},))"
)
DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,234 may be a thousand or about one


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def _reader(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    tidy = (line.strip() + "\n" for line in lines) if delimiter == " " else lines
    return csv.reader(tidy, delimiter=delimiter, skipinitialspace=True)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?", cell.strip()))


def find_header(file: TextIO, matches: Callable[[list[str]], int], source: object) -> Header:
    """The line and delimiter that show most of the wanted names, above the numbers."""
    candidates: list[Header] = []
    for number, line in enumerate(itertools.islice(file, HEADER_WITHIN), 1):
        words = [word for word in re.split(r'[;\t,\s"]+', line) if word]
        if candidates and len(words) > 1 and all(map(_is_number, words)):
            break
        if words and not all(map(_is_number, words)):
            bare = line.removeprefix("#").lstrip(" ")
            candidates += [Header(number, d, next(_reader(iter([bare]), d))) for d in DELIMITERS]
    require(candidates, f"{source} has no header: add a first line that names the columns, as x,y")
    # A title may hold the names too, so the line nearest the numbers wins a tie.
    best = max(candidates, key=lambda h: (matches(h.names), h.line, h.delimiter != " "))
    if matches(best.names):
        return best
    last = [header for header in candidates if header.line == best.line]
    return next((header for header in last if len(header.names) > 1), best)


class _Column:
    """Cells into numbers. A comma is a decimal mark, unless the column leaves that in doubt."""

    def __init__(self, name: str, source: object) -> None:
        self.name, self.source = name, source
        self.parts: list[np.ndarray] = []
        self.first_comma: tuple[int, str] | None = None
        self.has_point = self.has_decimal_comma = False

    def _refuse(self, line: int, cell: str, fault: str) -> UserError:
        return UserError(f"{self.source}, column {self.name}, row {line}: {cell!r} {fault}")

    def add(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        joined = "\0".join(cells)
        if any(mark in joined for mark in ", \xa0\u202f"):
            joined = GROUPING.sub("", joined)
        self.has_point |= "." in joined
        if "," in joined and not self.has_decimal_comma:
            pairs = zip(lines, joined.split("\0"), strict=True)
            with_comma = [(line, cell) for line, cell in pairs if "," in cell]
            self.first_comma = self.first_comma or with_comma[0]
            self.has_decimal_comma = not all(DOUBTFUL.fullmatch(c.strip()) for _, c in with_comma)
        plain = joined.replace(",", ".").replace("−", "-").replace("_", "?").split("\0")
        try:
            numbers = np.array(plain, float)
        except ValueError:
            numbers = np.array([float(c) if _reads(c) else np.nan for c in plain])
        for bad in np.flatnonzero(~np.isfinite(numbers))[:1].tolist():
            fault = "is no finite number" if cells[bad].strip() else "is empty"
            raise self._refuse(lines[bad], cells[bad], f"{fault}; mend or remove the row")
        self.parts.append(numbers)

    def numbers(self, delimiter: str) -> np.ndarray:
        is_decimal = not self.has_point and (self.has_decimal_comma or delimiter == ";")
        if self.first_comma and not is_decimal:
            fault = "may have a decimal comma or group thousands: write decimal points throughout"
            raise self._refuse(*self.first_comma, fault)
        return np.concatenate([np.empty(0), *self.parts])


def _reads(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _rows(file: TextIO, header: Header, source: object) -> Iterator[tuple[int, list[str]]]:
    """(line number, cells) of each row with content, filled up to the header's length."""
    reader = _reader(itertools.islice(file, header.line, None), header.delimiter)
    width = max(place for place, name in enumerate(header.names, 1) if name.strip())
    for cells in reader:
        line = header.line + reader.line_num  # type: ignore[attr-defined]
        if not "".join(cells).strip() or COMMENT.match(cells[0]):
            continue
        if len(cells) > width and "".join(cells[width:]).strip():
            raise UserError(
                f"{source}, row {line} has {len(cells)} cells, but the header has {width}: name "
                "every column, and with decimal commas put semicolons between the cells"
            )
        yield line, cells + [""] * (width - len(cells))


def read_columns(
    file: TextIO, header: Header, places: Sequence[int], source: object
) -> dict[int, np.ndarray]:
    """The columns at these places. Rows are numbered as the file's lines."""
    columns = {place: _Column(header.names[place].strip(), source) for place in places}
    rows, count = _rows(file, header, source), 0
    size = os.fstat(file.fileno()).st_size
    with tqdm(
        total=size, desc="reading", unit="B", unit_scale=True, leave=False, disable=None
    ) as bar:
        while chunk := list(itertools.islice(rows, max(1, CELLS_AT_ONCE // len(header.names)))):
            count += len(chunk)
            require_size(count, count * len(columns), source)
            lines = [line for line, _ in chunk]
            for place, column in columns.items():
                column.add([cells[place] for _, cells in chunk], lines)
            bar.update(file.buffer.tell() - bar.n)
    return {place: column.numbers(header.delimiter) for place, column in columns.items()}
