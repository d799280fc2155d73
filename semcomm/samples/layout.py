"""The delimiter, header and first row of a table, from its first lines.

The rows decide: the later lines show the delimiter and which columns hold numbers. A line above
them names the columns only if it has a name for each.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from statistics import mode

from semcomm.samples.cells import GAP, MISSING, NUMBER, SHEET_ERROR, shows_decimal_mark

Matches = Callable[[list[str]], int]  # how many of x, y and z these names provide

DELIMITERS = ";\t,|"
BLANKS = " "  # as a delimiter, any run of spaces and tabs
COMMENT = re.compile(rf"""[ \t]*(?!{SHEET_ERROR}|#{{3,}}[,;\t])[#%]+""")
LETTER = re.compile(r"(?<![\d.])[^\W\d_]")  # but not an exponent's
UNIT = re.compile(
    r"(?i)|[\[(].*[\])]|-|a\.?u\.?|[pnuµμmkg]?(s|v|a|w|m|hz|db[mcv]?|volts?|amps?|sec(ond)?s?)"
    r"|rad|deg|bits?|units?|ampere|watts?"
)
PROSE = re.compile(r"(?i)and|of|vs\.?|versus|against|the|for|with|from|to|then|is|are|.*[:,=]")
TITLE = re.compile(r"(?i)(measured|measurements?|plot(ted)?|samples|pairs|pilots|data|columns) x y")
REMARKS = re.compile(r"(?i)|comments?|notes?|remarks?")  # a last column that rows may leave off


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == BLANKS:
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _filled(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def _delimiter(lines: list[str]) -> str:
    """Of those that most lines hold, the one that leaves most digits in whole numbers."""

    def cells(delimiter: str) -> list[str]:
        return [cell for line in lines for cell in split(line, delimiter)]

    def digits(delimiter: str) -> int:
        return len(re.findall(r"\d", "".join(filter(NUMBER.fullmatch, cells(delimiter)))))

    held = [d for d in DELIMITERS if 2 * sum(len(split(s, d)) > 1 for s in lines) >= len(lines)]
    if not held:
        return BLANKS
    best = max(held, key=digits)
    has_joined_numbers = any(re.fullmatch(r"\S*\d%?(\s+[-+−]?\d\S*)+", c) for c in cells(best))
    return BLANKS if has_joined_numbers and digits(BLANKS) > digits(best) else best


class Layout:
    """`lines` are the file's first."""

    def __init__(self, lines: list[str], matches: Matches, delimiter: str = "") -> None:
        self.lines = lines
        self.content = [
            number
            for number, line in enumerate(lines)
            if line.strip(f'{DELIMITERS} "') and not COMMENT.match(line)
        ]
        self.start, self.header_line = len(lines), -1  # both count from 0
        self.names: list[str] = []
        self.disagreement = ""  # why the line above the rows isn't their header
        if not self.content:
            return
        with_digits = [lines[n] for n in self.content if re.search(r"\d", lines[n])]
        body = with_digits if 3 * len(with_digits) > len(self.content) else None
        body = body or [lines[n] for n in self.content]
        self.sample = body[len(body) // 2 if len(body) > 2 else 0 :]
        self._lay_out(delimiter or _delimiter(self.sample), matches)
        if not delimiter and self._is_aligned_with_tabs():
            self._lay_out(BLANKS, matches)
        if not delimiter and self.delimiter == "," and self._has_header_of_words():
            self._lay_out(BLANKS, matches)

    def _has_header_of_words(self) -> bool:
        """Whether the commas are decimal marks, and spaces give a cell for each name."""
        header = self.lines[self.start - 1].lstrip("#% ") if self.start else ""
        count, rows = len(self._with_units(header.split())), [s.split() for s in self.sample]
        is_decimal = all(NUMBER.fullmatch(cell) for row in rows for cell in row if "," in cell)
        fits = bool(header) and "," not in header and all(len(row) == count for row in rows)
        # One word may be a title above two columns of whole numbers.
        return is_decimal and fits and (count > 1 or self.has_split_decimals)

    def _lay_out(self, delimiter: str, matches: Matches) -> None:
        self.delimiter = delimiter
        rows = [split(line, delimiter) for line in self.sample]
        self.width, self.longest = mode(map(len, rows)), max(map(len, rows))
        self.columns = list(zip(*(row for row in rows if len(row) == self.width), strict=True))
        self.filled = _filled(["".join(column) for column in self.columns])
        numbers = [list(filter(NUMBER.fullmatch, column)) for column in self.columns]
        self.numeric = [
            p for p, found in enumerate(numbers) if 2 * len(found) > len(self.columns[p])
        ]
        comma, point = (shows_decimal_mark(itertools.chain(*numbers), mark) for mark in ",.")
        self.comma_is_decimal = comma and not point
        self.start = self._first_row()
        self._find_header(matches)

    @property
    def has_split_decimals(self) -> bool:
        """Whether the commas between whole numbers are more likely decimal marks, as in -0,05."""
        cells = list(itertools.chain(*self.columns))
        is_whole = self.delimiter == "," and all(re.fullmatch(r"-?\d+", cell) for cell in cells)
        later = itertools.chain(*self.columns[1:])
        return is_whole and ("-0" in cells or any(re.match(r"0\d\d", cell) for cell in later))

    def _is_aligned_with_tabs(self) -> bool:
        """Whether runs of tabs only align the cells. Without a header they may be empty cells."""
        above = [n for n in range(self.start) if LETTER.search(self.lines[n])]
        if not above:
            return False
        header = self.lines[self.header_line if self.names else above[-1]]
        lines = [header.lstrip("#% "), *self.sample]
        counts = {len(list(filter(None, split(line, "\t")))) for line in lines}
        has_gaps = any(re.search(r"^\t|\t\t[^\t]", line) for line in lines)
        is_even = len({tuple(map(bool, split(line.rstrip(), "\t"))) for line in lines}) == 1
        return self.delimiter == "\t" and has_gaps and len(counts) == 1 and not is_even

    def _first_row(self) -> int:
        """A faulty row counts too, so that it is reported rather than skipped as a title."""
        repeated = [
            {c for c, count in Counter(column).items() if count > 1} for column in self.columns
        ]
        telling = self.numeric or [
            place for place, column in enumerate(self.columns) if any(column)
        ]
        blank = [place for place, column in enumerate(self.columns) if not any(column)]

        def cells(number: int) -> list[str]:
            return split(self.lines[number], self.delimiter)

        def is_value(row: list[str], place: int) -> bool:
            cell = row[place] if place < len(row) else ""
            is_number = (
                NUMBER.fullmatch(cell) or MISSING.fullmatch(cell) or re.match(r"\d\.\d", cell)
            )
            return bool(cell and (is_number or cell in repeated[place]))

        def is_whole_row(row: list[str]) -> bool:
            is_blank = not any(row[place] for place in blank if place < len(row))
            return is_blank and all(is_value(row, place) for place in telling)

        def is_faulty_row(row: list[str]) -> bool:
            words = [row[p] for p in telling if p < len(row) and LETTER.search(row[p])]
            words = [word for word in words if not GAP.fullmatch(word)]
            values = [row[place] for place in telling if is_value(row, place)]
            if not LETTER.search("".join(row)) and re.search(r"\d", "".join(row)):
                return not self.numeric or not is_numbering(row, blank_corner=True)
            is_named = len(values) > 1 and is_numbering(values)  # as in "time,1,2"
            return bool(values) and (not words or (len(row) == self.width and not is_named))

        rows = (index for index, number in enumerate(self.content) if is_whole_row(cells(number)))
        first = next(rows, len(self.content) - len(self.sample))
        if not self.numeric:  # rare labels look like names, so the first full line is the header
            full = (
                i for i, n in enumerate(self.content) if sum(map(bool, cells(n))) >= len(telling)
            )
            first = min(first, next(full, first) + 1, len(self.content) - 1)
        while first and self.numeric and is_faulty_row(cells(self.content[first - 1])):
            above, *between = self.lines[self.content[first - 1] : self.content[first]]
            if LETTER.search(above) and any(map(COMMENT.match, between)):
                break  # a title such as "Run 7", above a header in a comment
            first -= 1
        return self.content[first]

    @staticmethod
    def _with_units(words: list[str]) -> list[str]:
        """`x [V] y [V]` is two names."""
        return re.sub(r"\0(?=[\[(])", " ", "\0".join(words)).split("\0")

    def _readings(self, line: str) -> Iterator[list[str]]:
        """numpy.savetxt writes a header as it was typed, whatever the rows' delimiter."""
        comment = COMMENT.match(line)
        bare = line[comment.end() :].lstrip(" ") if comment else line
        if self.delimiter != BLANKS:
            yield split(bare, self.delimiter)
            if comment:  # the mark may be the name of a column of row numbers
                yield split(line, self.delimiter)
        if comment or self.delimiter == BLANKS:
            others = [split(bare, delimiter) for delimiter in DELIMITERS if delimiter in bare]
            yield from (list(filter(None, names)) for names in others)
            for words in (split(bare, BLANKS), re.split(r"\s\s+", bare.strip())):
                if not any(map(PROSE.fullmatch, words)) and not TITLE.match(" ".join(words)):
                    yield self._with_units(words)

    def _fitted(self, names: list[str]) -> list[str]:
        """A name for each column, or nothing if the header and the rows disagree."""
        count = _filled(names)
        is_left_off = all(map(REMARKS.fullmatch, names[self.longest :]))
        if count and (len(names) == self.width or (count >= self.filled and is_left_off)):
            return names + [""] * (self.width - len(names))
        # R and pandas can write row numbers or quoted row names, with no name above them.
        first = list(self.columns[0])
        is_quoted = all(line.startswith('"') for line in self.sample) and len(set(first)) == len(
            first
        )
        is_index = len(first) > 1 and (is_counter(first) or (is_quoted and first[0].isalnum()))
        return ["", *names] if count == self.filled - 1 > 0 and is_index else []

    def _find_header(self, matches: Matches) -> None:
        """The nearest line that fits, though comments and a line of units may lie between."""
        self.names, self.header_line, self.disagreement = [], -1, ""
        found: list[tuple[int, bool, int, list[str]]] = []  # the least is the best
        for number in reversed(range(self.start)):
            line = self.lines[number]
            if not line.strip(f'{DELIMITERS} "#%-=_*+:'):
                continue
            readings = list(self._readings(line))
            names = next(filter(None, map(self._fitted, readings)), [])
            is_units = all(map(UNIT.fullmatch, split(line.lstrip("#%"), self.delimiter)))
            # Above a line that fits, "Logged x y" is likelier a title than three names.
            is_title = any(not f[1] for f in found) and matches(names[1:]) == matches(names)
            if names and not (is_title and self.delimiter == BLANKS):
                found.append((-matches(names), is_units, -number, names))
            elif any(map(matches, readings)) or not COMMENT.match(line):
                self.disagreement = self.disagreement or (
                    f"line {number + 1} ({line.strip()[:60]!r}) doesn't name each of the "
                    f"{self.filled} cells of the rows below"
                )
            if not (COMMENT.match(line) or is_units):
                break
        if found:
            _, _, nearness, self.names = min(found)
            self.header_line = -nearness


def is_counter(cells: list[str]) -> bool:
    is_whole = all(cell.isdecimal() for cell in cells)
    return is_whole and all(int(b) == int(a) + 1 for a, b in itertools.pairwise(cells))


def is_numbering(cells: list[str], blank_corner: bool = False) -> bool:
    """Whether these are 0, 1, 2, … or 1, 2, 3, …, as names of columns that have no better ones."""
    if blank_corner:
        return len(cells) > 1 and not cells[0] and is_numbering(cells[1:])
    return cells[:1] in (["0"], ["1"]) and is_counter(cells)
