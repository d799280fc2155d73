"""The columns of delimited text, with each row's line for messages."""

import csv
import io
import re
import warnings
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from semcomm.errors import UserError, require
from semcomm.samples.arrays import require_size
from semcomm.samples.cells import NUMBER, SHEET_ERROR, BadCell, TextCells
from semcomm.samples.content import Content
from semcomm.samples.layout import Matches, layout_of
from semcomm.samples.lines import BLANKS, COMMENT, LETTER, is_numbering, split
from semcomm.samples.summaries import summary_rows

HEAD_LINES, HEAD_BYTES = 500, 2**19  # what the layout is read from
MAX_WIDTH = 8192
COMMENT_LINE = re.compile(rf"(?m)^{COMMENT.pattern}.*".encode())
END_COMMENT = re.compile(
    rf'(?m)^([^\s,;#"]*+[-+\d.,;eE/% \t]*[\d%])[ \t]*(?!{SHEET_ERROR})#.*'.encode()
)
SPACED_COMPLEX = re.compile(rb"(?<=\d) ([-+]) +(?=[\d.]+(?:e[-+]\d+)?[ij]\b)")  # as MATLAB shows it
QUOTED_CELL = re.compile(
    r'(?m)(?<![^,;\t\n])"(?:[^"\n]|"")*+(?:\n(?:[^"\n]|"")*+){0,3}"(?=[,;\t]|$)'
)
# Names in another encoding stay distinct, and the numbers below them are ASCII anyway.
UNDECODED = "backslashreplace"


def _records(lines: list[str]) -> list[str]:
    """A quoted cell's further lines move up to its first, and leave empty ones behind."""
    text = QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\0"), "\n".join(lines))
    return [
        line
        for record in text.split("\n")
        for line in (record.replace("\0", " "), *[""] * record.count("\0"))
    ]


class Table(Content):
    """`frame` holds the cells, and `lines` the number of each row's line."""

    def __init__(self, text: bytes, source: str, matches: Matches, delimiter: str = "") -> None:
        self.source, self.notes = source, list[str]()
        head = text[: max(HEAD_BYTES, text.find(b"\n", HEAD_BYTES))].split(b"\n")
        comments = len(list(takewhile(COMMENT_LINE.match, head)))
        head = head[: comments + HEAD_LINES]
        require(
            text.count(b"# name: ", 0, None if b"Octave" in head[0] else 0) < 2,
            f"{source} holds several of Octave's variables: save them with -v7",
        )
        lines = _records([self._plain(line).decode(errors=UNDECODED) for line in head])
        try:
            self.layout = layout = layout_of(lines, matches, source, delimiter)
        except csv.Error as error:
            raise UserError(f"{source} is no table: {error}") from None
        require(
            layout.width <= MAX_WIDTH,
            f"{source} has {layout.width:,} columns, over the limit of {MAX_WIDTH:,}: "
            "each sample needs a row of its own",
        )
        self.names = layout.names or [""] * layout.width
        # R and pandas write row names as a first column without a name.
        self.has_index = any(self.names) and not self.names[0]
        if is_numbering(self.names, blank_corner=True):
            self.names = [""] * len(self.names)
        self.disagreement = layout.disagreement
        require(
            layout.names or not layout.has_split_decimals,
            f"{source}: {self.disagreement or 'the commas may be decimal marks or delimiters'}; "
            "name every column, and with decimal commas put semicolons between the cells",
        )
        self.body = self._body(text, head)
        self.frame = self._parse().dropna(how="all")
        self._number_lines()
        self.leave_out(summary_rows(self.frame, layout), "a summary or a footer")
        self._check_lengths()

    @staticmethod
    def _plain(text: bytes) -> bytes:
        """Without comments after the cells, or spaces within complex numbers."""
        text = END_COMMENT.sub(rb"\1", text) if b"#" in text else text
        return SPACED_COMPLEX.sub(rb"\1", text) if b" + " in text or b" - " in text else text

    def _body(self, text: bytes, head: list[bytes]) -> bytes:
        """Lines that are no rows are emptied, so that the others keep their numbers."""
        start = self.layout.start
        body = text[sum(map(len, head[:start])) + start :]
        if b"#" in body or b"%" in body:
            body, count = COMMENT_LINE.subn(b"", body)
            self.notes += [f"{count:,} comment lines among the rows are left out"] * bool(count)
        if any(map(LETTER.search, self.layout.names)) and self.layout.numeric:
            body = body.replace(b"\n" + head[self.layout.header_line] + b"\n", b"\n\n")
        rows = body.count(b"\n")
        require_size(self.source, rows - 1, rows * len(self.names))
        header = self.layout.delimiter.join(map(str, range(len(self.names) + 1))).encode()
        # Under the header, an empty line stands for line 0.
        return header + b"\n" * (start + 2) + self._plain(body)

    def _parse(self, **options: Any) -> pd.DataFrame:
        """The index is the line's number. One spare column shows rows that are too long."""
        layout = self.layout
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    io.BytesIO(self.body),
                    sep=r"\s+" if layout.delimiter == BLANKS else layout.delimiter,
                    header=0,
                    names=range(len(self.names) + 1),
                    decimal="," if layout.comma_is_decimal else ".",
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    na_values=[""],
                    encoding_errors=UNDECODED,
                    **options,
                )
        except pd.errors.ParserError as error:
            numbers = list(map(int, re.findall(r"\d+", str(error))))
            if "Expected" in str(error):
                raise self._wrong_length(numbers[1] - 2, numbers[2]) from None
            require("EOF inside string" in str(error), f"{self.source} is no table: {error}")
            raise self._open_quote(numbers[0] - 1) from None

    def _wrong_length(self, line: int, cells: int) -> UserError:
        width = len(self.names)
        return UserError(
            f"{self.source}, line {line} has {cells} cell{'s' * (cells > 1)}, but the table has "
            f"{width}" + ": with decimal commas, put semicolons between the cells" * (cells > width)
        )

    def _open_quote(self, line: int) -> UserError:
        return UserError(
            f'{self.source}, line {line}: a quote (") is left open, and swallows the rows below'
        )

    def _number_lines(self) -> None:
        """A quoted cell may hold line breaks, but not what look like further rows."""
        self.lines = self.frame.index.to_numpy(copy=True)
        for _, column in self.frame.items() if b'"' in self.body else ():
            for row, cell in enumerate(column.tolist() if column.dtype.kind == "O" else ()):
                if isinstance(cell, str) and "\n" in cell:
                    for line in cell.split("\n")[1:]:
                        cells = split(line.replace('"', ""), self.layout.delimiter)
                        has_row = len(cells) >= self.layout.filled
                        if has_row and all(NUMBER.fullmatch(cells[p]) for p in self.layout.numeric):
                            raise self._open_quote(self.lines[row])
                    self.lines[row + 1 :] += cell.count("\n")

    def leave_out(self, rows: Sequence[int], what: str) -> None:
        if rows := list(rows):
            lines = ", ".join(map(str, self.lines[rows][:5])) + ", …" * (len(rows) > 5)
            self.notes.append(f"line{'s' * (len(rows) > 1)} {lines} left out as {what}")
            self.frame = self.frame.drop(self.frame.index[rows])
            self.lines = np.delete(self.lines, rows)

    def _check_lengths(self) -> None:
        """A row with a cell too many or too few may have shifted its columns."""
        layout, width = self.layout, len(self.names)
        for row in np.flatnonzero(self.frame[width].notna())[:1]:
            raise self._wrong_length(self.lines[row], width + 1)
        # An empty last cell can hide one too many, as in 1,237,0.5, under x,y,note.
        has_last, ending = self.frame[width - 1].notna(), layout.delimiter.encode()
        if layout.delimiter != BLANKS and not has_last.all() and ending + b"\n" in self.body:
            for line in self.lines[has_last]:
                if self._written_lines[line].endswith(ending) and len(self._cells(line)) > width:
                    raise self._wrong_length(line, width + 1)
        if not layout.numeric:
            return
        needed = layout.width if layout.delimiter == BLANKS else layout.numeric[-1] + 1
        for line in self.lines[self.frame[needed - 1].isna()]:
            if len(self._cells(line)) < needed and self._written_lines[line].count(b'"') % 2 == 0:
                raise self._wrong_length(line, len(self._cells(line)))

    @cached_property
    def _written_lines(self) -> list[bytes]:
        return self.body.split(b"\n")[1:]

    def _cells(self, line: int) -> list[str]:
        return split(self._written_lines[line].decode(errors=UNDECODED), self.layout.delimiter)

    @property
    def starts_with_numbering(self) -> bool:
        """Whether the first row could be the header 0, 1, … that pandas gives unnamed columns."""
        cells = split(self.layout.lines[self.layout.start], self.layout.delimiter)
        numbers = [cells[place] for place in self.layout.numeric if place < len(cells)]
        return not self.layout.names and numbers[:1] == ["0"] and is_numbering(numbers)

    @property
    def filled(self) -> list[int]:
        """The places of the columns that hold anything, less the row names."""
        places = range(self.has_index, len(self.names))
        return [place for place in places if self.frame[place].notna().any()]

    def _is_parsed(self, place: int) -> bool:
        """Whether pandas found finite numbers, of which none could be 1.237 beside 950."""
        values = self.frame[place].to_numpy()
        if values.dtype.kind != "f" or not np.isfinite(values).all():
            return False
        if self.layout.comma_is_decimal or self.layout.delimiter == ",":
            return True
        size = np.abs(values)
        is_near = 100 <= size.max() < 1000 and not size[size < 1].any()
        return not (is_near and (values.round(3) == values).all())

    @cached_property
    def _as_written(self) -> pd.DataFrame:
        unparsed = [place for place in range(len(self.names)) if not self._is_parsed(place)]
        return self._parse(dtype=object, usecols=unparsed)

    def read(self, place: int, labels: bool = True) -> np.ndarray | pd.Categorical:
        """A column as numbers or, if `labels` allows them, as booleans or labels."""
        column = self.frame[place]
        if self._is_parsed(place):
            return column.to_numpy()
        kind = pd.api.types.infer_dtype(column)
        if kind == "boolean" and labels and column.notna().all():
            return column.to_numpy(bool)
        if kind != "string":
            column = self._as_written[place].loc[column.index]
        cells = TextCells(column.fillna("").tolist())
        try:
            if labels and not cells.is_number.all():
                return cells.labels()
            return cells.numbers(self.layout.comma_is_decimal)
        except BadCell as bad:
            place_in_file = f"{self.source}, line {self.lines[bad.row]}, {self.label(place)}"
            raise UserError(f"{place_in_file}: {bad}") from None
