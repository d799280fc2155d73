"""The delimiter, header and first row of a table, from its first lines.

The rows decide: the later lines show the delimiter and which columns hold numbers. A line above
them is their header only if it has a name for each cell.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from statistics import mode

from semcomm.errors import require
from semcomm.samples.cells import NUMBER, PLACEHOLDER, is_value, shows_decimal_mark
from semcomm.samples.lines import (
    BLANKS,
    COMMENT,
    DELIMITERS,
    LETTER,
    filled_cells,
    is_counter,
    is_numbering,
    is_sentence,
    is_units,
    possible_names,
    split,
)

Matches = Callable[[list[str]], int]  # how many of the wanted columns these names provide

MAX_SENTENCES = 10  # more than these, in most lines, are the table's own cells
# Last names that rows may have no cell for: remarks, and an oscilloscope's time base.
WITHOUT_CELLS = re.compile(
    r"(?i)|comments?|notes?|remarks?|.*=.*|[tx] ?(0|inc|origin)|d[tx]"
    r"|(start|increment|interval|sampl(e|ing)[ _]?(rate|interval|period))([ _]?time)?( ?[\[(].*)?"
)
JOINED_NUMBERS = re.compile(r"\S*\d%?(\s+[-+−]?\d\S*)+")
TIME_AXIS = re.compile(r"X\W.*(Increment|\n(Sequence|Second))")  # of an oscilloscope: not our x


class Layout:
    """A table as one delimiter cuts it. Lines and places count from 0."""

    def __init__(
        self, lines: list[str], content: list[int], sample: list[str], delimiter: str
    ) -> None:
        """`content` lists the lines that may be rows, and `sample` has some that surely are."""
        self.lines, self.delimiter = lines, delimiter
        self.rows = [split(line, delimiter) for line in sample]
        self.width = mode(map(len, self.rows))
        self.columns = list(zip(*(r for r in self.rows if len(r) == self.width), strict=True))
        self.filled = filled_cells(["".join(column) for column in self.columns])
        numbers = [list(filter(NUMBER.fullmatch, column)) for column in self.columns]
        self.numeric = [p for p, own in enumerate(numbers) if 2 * len(own) > len(self.columns[p])]
        comma, point = (shows_decimal_mark(itertools.chain(*numbers), mark) for mark in ",.")
        self.comma_is_decimal = comma and not point
        first = self.columns[0]
        self.is_counted = len(first) > 1 and is_counter(first[: len(first) // 2 + 1])
        is_quoted = all(re.match(r'"\w+"', line) for line in sample)
        # R and pandas can write row numbers or quoted row names, with no name above them.
        self.may_have_index = self.is_counted or (is_quoted and len(set(first)) == len(sample) > 1)
        self.start = content[self._first_row(content, len(content) - len(sample))]
        self.names: list[str] = []
        self.header_line, self.disagreement = -1, ""

    @property
    def has_split_decimals(self) -> bool:
        """Whether the commas between whole numbers are more likely decimal marks, as in -0,05."""
        cells = list(itertools.chain(*self.columns))
        is_whole = self.delimiter == "," and all(re.fullmatch(r"-?\d+", cell) for cell in cells)
        later = itertools.chain(*self.columns[1:])
        return is_whole and ("-0" in cells or any(re.match(r"0\d\d", cell) for cell in later))

    @property
    def has_exact_header(self) -> bool:
        """Whether names stand above numbers, and every row has the same number of cells."""
        is_even = all(len(row) == self.width for row in self.rows)
        return is_even and bool(self.numeric) and any(map(LETTER.search, self.names))

    def _first_row(self, content: list[int], latest: int) -> int:
        """An index into `content`. A faulty row counts, so that it is reported and not skipped."""
        counts = [Counter(column) for column in self.columns]
        used = [place for place, column in enumerate(self.columns) if any(column)]
        unused, checked = set(range(self.width)) - set(used), self.numeric or used

        def cells(index: int) -> list[str]:
            return split(self.lines[content[index]], self.delimiter)

        def values(row: list[str]) -> list[str]:
            """The checked cells that are like the others of their column."""
            return [
                cell
                for place in checked
                if (cell := row[place] if place < len(row) else "")
                and (counts[place][cell] > 1 or re.match(r"\d\.\d", cell) or is_value(cell))
            ]

        def is_whole(row: list[str]) -> bool:
            has_extra = any(row[place] for place in unused if place < len(row))
            return len(values(row)) == len(checked) and not has_extra

        def is_faulty(row: list[str]) -> bool:
            if not LETTER.search("".join(row)) and re.search(r"\d", "".join(row)):
                return not is_numbering(row, blank_corner=True)
            own, found = [row[place] for place in checked if place < len(row)], values(row)
            has_words = any(LETTER.search(c) and not PLACEHOLDER.fullmatch(c) for c in own)
            is_header = len(found) > 1 and is_numbering(found)  # as in "time,1,2"
            return bool(found) and (not has_words or (len(row) == self.width and not is_header))

        first = next((i for i in range(len(content)) if is_whole(cells(i))), latest)
        if not self.numeric:  # rare labels look like names, so the first full line is the header
            full = (i for i in range(first) if sum(map(bool, cells(i))) >= len(checked))
            return min(first, next(full, first) + 1)
        while first and is_faulty(cells(first - 1)):
            above, *between = self.lines[content[first - 1] : content[first]]
            if LETTER.search(above) and any(map(COMMENT.match, between)):
                break  # a title such as "Run 7", above a header in a comment
            first -= 1
        return first

    def _for_each_column(self, names: list[str]) -> list[str]:
        """A name for each column, or nothing if the header and the rows disagree."""
        count, longest = filled_cells(names), max(map(len, self.rows))
        is_complete = count >= self.filled and all(map(WITHOUT_CELLS.fullmatch, names[longest:]))
        if count and (len(names) == self.width or is_complete):
            return names + [""] * (self.width - len(names))
        return ["", *names] if count == self.filled - 1 > 0 and self.may_have_index else []

    def with_header(self, matches: Matches) -> "Layout":
        """The nearest line that fits. Comments, sentences and units may lie below it."""
        found: list[tuple[int, bool, int, list[str]]] = []  # the greatest is the best
        for number in reversed(range(self.start)):
            line = self.lines[number]
            readings = list(possible_names(line, self.delimiter))
            is_wanted = any(map(matches, readings))
            if not line.strip(f'{DELIMITERS} "#%-=_*+:') or (is_sentence(line) and not is_wanted):
                continue
            names = next(filter(None, map(self._for_each_column, readings)), [])
            has_units = is_units(split(line.lstrip("#%"), self.delimiter)[: self.filled])
            # Above a line that fits, "Logged x y" is likelier a title than three names.
            is_title = any(f[1] for f in found) and matches(names[1:]) == matches(names)
            if names and not (is_title and self.delimiter == BLANKS):
                found.append((matches(names), not has_units, number, names))
            elif is_wanted or not COMMENT.match(line):
                self.disagreement = self.disagreement or (
                    f"line {number + 1} ({line.strip()[:60]!r}) doesn't name each of the "
                    f"{self.filled} cells of the rows below"
                )
            if not (COMMENT.match(line) or has_units):
                break
        if found:
            *_, self.header_line, self.names = max(found)
            self.disagreement = ""
            if TIME_AXIS.match("\n".join(self.lines[self.header_line : self.start])):
                self.names[0] = ""
        return self


def _require_rows(lines: list[str], matches: Matches, source: str) -> None:
    """A file that ends with its header has none, whatever titles or settings stand above that."""

    def words(line: str) -> list[str]:
        return re.split(rf"\s*[{DELIMITERS}]\s*|\s+(?![\[(])", line.replace('"', "").strip("#% "))

    def has_values(line: str) -> bool:
        return any(map(NUMBER.fullmatch, words(line)))

    if len(lines) == 2 and TIME_AXIS.match(lines[0]) and lines[1][0].isalpha():
        lines = lines[:1]  # the second holds the time base
    if lines and not has_values(lines[-1]):
        *above, last = lines[:-1] if len(lines) > 1 and is_units(words(lines[-1])) else lines
        is_header = matches(words(last)) and not any(matches(words(line)) for line in above)
        require(
            not is_header and (len(above) > 1 or any(map(has_values, lines))),
            f"{source} has no rows below its header ({last.strip()[:60]!r})",
        )


def layout_of(lines: list[str], matches: Matches, source: str, delimiter: str = "") -> Layout:
    """From the file's first lines, with the delimiter that fits best unless one is given."""
    written = [n for n, line in enumerate(lines) if line.strip(f'{DELIMITERS} "')]
    _require_rows([lines[n] for n in written], matches, source)
    content = [n for n in written if not COMMENT.match(lines[n])]
    plain = [n for n in content if not is_sentence(lines[n])]
    content = plain if len(content) - len(plain) <= max(MAX_SENTENCES, len(plain)) else content
    require(content, f"{source} holds no numbers")
    with_digits = [n for n in content if re.search(r"\d", lines[n])]
    body = with_digits if 3 * len(with_digits) > len(content) else content
    sample = [lines[n] for n in body[len(body) // 2 if len(body) > 2 else 0 :]]

    def cells(delimiter: str) -> list[str]:
        return [cell for line in sample for cell in split(line, delimiter)]

    def digits(delimiter: str) -> int:
        return len(re.findall(r"\d", "".join(filter(NUMBER.fullmatch, cells(delimiter)))))

    def laid_out(delimiter: str) -> Layout:
        return Layout(lines, content, sample, delimiter).with_header(matches)

    held = [d for d in DELIMITERS if 2 * sum(len(split(s, d)) > 1 for s in sample) >= len(sample)]
    if delimiter or not held:
        return laid_out(delimiter or BLANKS)
    best = laid_out(max(held, key=digits))
    # Commas may be decimal marks, and tabs may only align the cells.
    if not all(NUMBER.fullmatch(word) for word in cells(BLANKS) if best.delimiter in word):
        return best
    spaced = laid_out(BLANKS)
    if spaced.width == 1 and not best.has_split_decimals:  # one word may be a title
        return best
    if best.has_exact_header != spaced.has_exact_header:
        return best if best.has_exact_header else spaced
    is_joined = any(map(JOINED_NUMBERS.fullmatch, cells(best.delimiter)))
    return spaced if is_joined and digits(BLANKS) > digits(best.delimiter) else best
