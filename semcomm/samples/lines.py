"""What one line of a table may be: cells, a comment, a sentence, names or their units."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence

from semcomm.samples.cells import NUMBER, SHEET_ERROR

DELIMITERS = ";\t,|"
BLANKS = " "  # as a delimiter, any run of spaces and tabs
COMMENT = re.compile(rf"""[ \t]*(?!{SHEET_ERROR}|#{{3,}}[,;\t])[#%]+""")
LETTER = re.compile(r"(?<![\d.])[^\W\d_]")  # but not an exponent's
UNIT = re.compile(
    r"(?i)|[\[(].*[\])]|-|a\.?u\.?|[pnuµμmkg]?(s|v|a|w|m|hz|db[mcv]?|volts?|amps?|sec(ond)?s?)"
    r"|rad|deg|bits?|units?|ampere|watts?|sequence"
)
# Words that join others in a sentence, and that no list of names has.
JOINING = re.compile(
    r"(?i)and|of|vs\.?|versus|against|the|for|with|from|to|then|is|are|was|were|by|after|at"
)
TITLE = re.compile(r"(?i)(measured|measurements?|plot(ted)?|samples|pairs|pilots|data|columns) x y")


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == BLANKS:
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def filled_cells(cells: list[str]) -> int:
    """How many there are, without the empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def is_units(cells: list[str]) -> bool:
    return all(map(UNIT.fullmatch, cells))


def is_sentence(line: str) -> bool:
    """Mostly words, with a space after each comma, and a full stop or a word such as "the".

    >>> is_sentence("# Taken on Monday, with the new cable"), is_sentence("time of day,x,y")
    (True, False)
    """
    text = line.strip(f'{DELIMITERS} "#%')
    words, cells = text.split(), re.split("[,;] ", text)
    if re.search(r'[\t|]|"[,;]|[,;]\S', text) or any(map(NUMBER.fullmatch, cells)):
        return False
    is_prose = text.endswith((".", "!", ":")) or any(map(JOINING.fullmatch, words))
    is_long = len(words) > max(3, 2 * len(cells))
    return is_prose and is_long and 2 * sum(bool(LETTER.match(w)) for w in words) > len(words)


def possible_names(line: str, delimiter: str) -> Iterator[list[str]]:
    """numpy.savetxt writes a header as it was typed, whatever the rows' delimiter."""
    comment = COMMENT.match(line)
    bare = line[comment.end() :].lstrip(" ") if comment else line
    if delimiter != BLANKS:
        yield split(bare, delimiter)
        if not comment:
            return
        yield split(line, delimiter)  # the mark may be the name of a column of row numbers
    yield from (list(filter(None, split(bare, other))) for other in DELIMITERS if other in bare)
    for words in (split(bare, BLANKS), re.split(r"\s\s+", bare.strip())):
        is_prose = any(JOINING.fullmatch(word) or word.endswith((":", ",", "=")) for word in words)
        if not is_prose and not TITLE.match(" ".join(words)):
            yield re.sub(r"\0(?=[\[(])", " ", "\0".join(words)).split("\0")  # x [V] is one name


def is_counter(cells: Sequence[str]) -> bool:
    is_whole = all(cell.isdecimal() for cell in cells)
    return is_whole and all(int(b) == int(a) + 1 for a, b in itertools.pairwise(cells))


def is_numbering(cells: list[str], blank_corner: bool = False) -> bool:
    """Whether these are 0, 1, 2, … or 1, 2, 3, …, as names of columns that have no better ones."""
    if blank_corner:
        return len(cells) > 1 and not cells[0] and is_numbering(cells[1:])
    return cells[:1] in (["0"], ["1"]) and is_counter(cells)
