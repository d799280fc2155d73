"""The prose in Markdown, CSV and JSON. Whatever else they hold is counted in `dropped`."""

import csv
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from semcomm.errors import UserError, require
from semcomm.samples.names import find

FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\s*\n(?=[\w-]+ ?[:=]).*?\n\1\s*\n", re.DOTALL)
NO_PROSE = {
    "fence": "code blocks",
    "code_block": "code blocks",
    "html_block": "HTML blocks",
    "table_open": "tables",
    "heading_open": "headings",
}
HEADER_WITHIN = 50  # lines


def _words(token: Token) -> str:
    if token.type in ("softbreak", "hardbreak") or token.content.lower().startswith("<br"):
        return "\n"
    is_word = token.type == "html_inline" and re.fullmatch(r"<[A-Z]{3,}>", token.content)
    return token.content if token.type in ("text", "code_inline") or is_word else ""


def markdown_prose(text: str, dropped: Counter[str]) -> str:
    """Paragraphs, list items and quotations without their markup, with blank lines between."""
    text, count = FRONT_MATTER.subn("", text)
    dropped["blocks of front matter"] += count
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    dropped.update(NO_PROSE[token.type] for token in tokens if token.type in NO_PROSE)
    return "\n\n".join(
        "".join(map(_words, token.children or []))
        for opening, token in itertools.pairwise(tokens)
        if opening.type == "paragraph_open"
    )


def _no_column(path: Path, column: str | None, names: list[str], key: str) -> UserError:
    fault = f"has no column {column}" if column else "is a table or holds records"
    return UserError(f"{path} {fault}: set data.{key} from {', '.join(names)[:400]}")


def _header(
    lines: list[str], column: str | None, path: Path, key: str
) -> tuple[int, str, int, int]:
    """The lines before the rows, the delimiter, the column's place and the number of columns."""
    readings = [
        (
            number,
            delimiter,
            [name.strip() for name in next(csv.reader([line], delimiter=delimiter))],
        )
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.startswith("sep=")
        for delimiter in ("\t;,|" if path.suffix.lower() == ".tsv" else ",;\t|")
    ]
    require(readings, f"{path} holds no text")
    # A title that is the column's name could be mistaken for the header of a table of one column.
    found = [reading for reading in readings if column and find(reading[2], column)]
    for number, delimiter, names in sorted(found, key=lambda r: len(r[2]) == 1)[:1]:
        above = (line.rstrip(f"{delimiter}\n") for line in lines[: number - 1])
        if any(_is_row(s, delimiter, len(names)) and 2 * delimiter not in s for s in above):
            break  # a cell among the rows, which happens to equal the name
        places = find(names, str(column))
        require(len(places) == 1, f"{path} has {len(places)} columns named {column}: rename one")
        return number, delimiter, places[0], len(names)
    _, delimiter, names = max(
        readings[:4], key=lambda r: (r[1] == "\t" and len(r[2]) > 1, len(r[2]))
    )
    if column and column.isdecimal() and 0 < int(column) <= len(names):
        return 0, delimiter, int(column) - 1, len(names)
    raise _no_column(path, column, names, key)


def _is_row(line: str, delimiter: str, width: int) -> bool:
    """Prose has a space after each comma, and a table's row has not."""
    return len(re.findall(rf"{re.escape(delimiter)}(?! )", line)) >= width - 1 > 0


def table_cells(text: str, column: str | None, path: Path, key: str = "column") -> list[str]:
    """One column of CSV or TSV, by its name or, without a header, by its number."""
    lines = io.StringIO(text, newline=None).readlines()
    start, delimiter, place, width = _header(
        [s[: 2**16] for s in lines[:HEADER_WITHIN]], column, path, key
    )

    def read(quoting: Any) -> list[str]:
        rows = csv.reader(
            lines[start:], delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True
        )
        cells, line = [], start + 1
        try:
            for row in rows:
                if any(_is_row(s, delimiter, width) for cell in row for s in cell.split("\n")[1:]):
                    raise csv.Error
                if width == 1:
                    row = [lines[line - 1]] if len(row) > 1 else row  # its commas needed no quotes
                require(
                    not any(row[width:]),
                    f"{path}, line {line} has {len(row)} cells, but the header has {width}: "
                    f"put quotes around text that holds {delimiter!r}",
                )
                if any(row) and lines[line - 1] != lines[start - 1] * bool(start):
                    cells.append(row[place] if place < len(row) else "")
                line = start + rows.line_num + 1
        except csv.Error:
            # Files with tabs often have no quoting, so that a quote is only a quote.
            if delimiter == "\t" and quoting != csv.QUOTE_NONE:
                return read(csv.QUOTE_NONE)
            raise UserError(f'{path}, line {line}: a quote (") is left open or misplaced') from None
        return cells

    limit = csv.field_size_limit(len(text))  # a cell may hold a whole book
    try:
        return read(csv.QUOTE_MINIMAL)
    finally:
        csv.field_size_limit(limit)


def _records(text: str, path: Path) -> Iterator[Any]:
    """Values one after another, on a line each or not. The items of a list are records too."""
    decoder, space = json.JSONDecoder(strict=False), re.compile(r"[\s\ufeff]*")
    place = space.match(text).end()  # type: ignore[union-attr]
    while place < len(text):
        try:
            record, place = decoder.raw_decode(text, place)
        except json.JSONDecodeError as error:
            raise UserError(f"{path}, line {error.lineno} is not JSON: {error.msg}") from None
        yield from record if isinstance(record, list) else [record]
        place = space.match(text, place).end()  # type: ignore[union-attr]


def _fields(record: Any, prefix: str = "") -> dict[str, Any]:
    """Nested keys are joined by dots, as in translation.en."""
    if not isinstance(record, dict):
        return {prefix[:-1]: record}
    inner = (_fields(value, f"{prefix}{key}.") for key, value in record.items())
    return {name: value for found in inner for name, value in found.items()}


def record_cells(text: str, column: str | None, path: Path, key: str = "column") -> list[str]:
    """One field of JSON Lines, or of a JSON list. It is empty where a record has no text there."""
    cells: list[str] = []
    known: dict[str, None] = {}
    for fields in map(_fields, _records(text, path)):
        known |= dict.fromkeys(fields)
        name = column or ""
        places = [] if name in fields else find(list(fields), name)
        value = list(fields.values())[places[0]] if places else fields.get(name)
        value = str(value) if key == "label" and isinstance(value, int | float) else value
        texts = value if isinstance(value, list) and value else [value]
        # An escape may stand for half a character, which can't be stored.
        cells += [s.encode(errors="replace").decode() if isinstance(s, str) else "" for s in texts]
    if known and not find(list(known), column or ""):
        raise _no_column(path, column, list(known), key)
    return cells
