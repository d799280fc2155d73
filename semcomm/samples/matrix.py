"""Reading the user's transition matrix."""

import csv
import re
from fractions import Fraction
from pathlib import Path

import numpy as np

from semcomm.errors import UserError, require
from semcomm.files import decode

MAX_SYMBOLS = 4096
MAX_BYTES = 2**29
WORD = re.compile(r"(?<![\d.])[^\W\d_]")  # a letter, but not an exponent's
ROUNDING = 2e-3  # rows typed to three decimals may miss a sum of 1 by this much


def _number(cell: str) -> float | None:
    """A probability as people write it: 0.25, 0,25, 1/4 or 25%."""
    cell = cell.replace(",", ".").replace("−", "-")
    try:
        if cell.endswith("%"):
            return float(cell[:-1]) / 100
        return float(Fraction(cell)) if "/" in cell else float(cell)
    except (ValueError, ZeroDivisionError):
        return None


def _cells(text: str) -> list[tuple[int, list[str]]]:
    """(line number, cells) of each line with content, without the empty cells at either end."""
    # A spreadsheet's #DIV/0! is no comment: it must be refused, and not hide its row.
    lines = [re.sub(r"#(?![A-Z/0]{3}).*", "", line).strip() for line in text.splitlines()]
    # A title may hold any punctuation, so the delimiter is read off the lines of numbers.
    with_digits = [line for line in lines if re.search(r"\d", line)]
    sample = "\n".join([line for line in with_digits if not WORD.search(line)] + with_digits[-1:])
    delimiter = next((mark for mark in ";\t," if mark in sample), " ")
    rows = []
    for number, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1):
        cells = [cell.strip() for cell in row]
        filled = [column for column, cell in enumerate(cells) if cell]
        if filled:
            rows.append((number, cells[filled[0] : filled[-1] + 1]))
    return rows


def _is_label(text: str) -> bool:
    """Garbled numbers and spreadsheet errors are no labels: dropping them would lose a row."""
    return bool(WORD.search(text)) and not text.startswith("#")


def _read_table(path: Path) -> tuple[np.ndarray, list[str]]:
    """Lines of text above the numbers, and a first column of text, are labels."""
    rows = [
        (f"line {number}", cells, [_number(cell) for cell in cells])
        for number, cells in _cells(decode(path.read_bytes(), path))
    ]
    while rows and set(rows[0][2]) == {None} and _is_label(" ".join(rows[0][1])):
        rows.pop(0)
    require(rows, f"{path} holds no numbers")
    first = int(all(values[0] is None for _, _, values in rows))
    for name, cells, values in rows:
        if None in values[first:]:
            column = values.index(None, first)
            raise UserError(f"{path}, {name}, column {column + 1}: {cells[column]!r} is no number")
        require(
            len(cells) == len(rows[0][1]),
            f"{path}: {name} has {len(cells)} entries, but {rows[0][0]} has {len(rows[0][1])}",
        )
    return np.array([values[first:] for _, _, values in rows]), [name for name, _, _ in rows]


def read_matrix(path: Path) -> np.ndarray:
    """P(y | x) with a row for each input, from delimited text or a .npy file."""
    require(path.is_file(), f"channel.path: {path} is a folder; name a file")
    require(path.stat().st_size <= MAX_BYTES, f"{path} is over the limit of {MAX_BYTES:,} bytes")
    if path.suffix.lower() == ".npy":
        try:
            matrix = np.load(path, allow_pickle=False).astype(float, casting="same_kind")
        except (ValueError, TypeError, EOFError):
            raise UserError(f"{path} is not a NumPy array of real numbers") from None
        require(matrix.ndim == 2, f"{path} has shape {matrix.shape}; a matrix has two axes")
        names = [f"row {row + 1}" for row in range(len(matrix))]
    else:
        matrix, names = _read_table(path)
    require(
        0 < min(matrix.shape) <= max(matrix.shape) <= MAX_SYMBOLS,
        f"{path} is {matrix.shape[0]} by {matrix.shape[1]}; each side must be 1 to {MAX_SYMBOLS}",
    )
    by_column = np.allclose(matrix.sum(0), 1, atol=ROUNDING)
    advice = "its columns sum to 1, so transpose it" if by_column else "with no numeric labels"
    for name, row in zip(names, matrix, strict=True):
        require((row >= 0).all(), f"{path}, {name}: a probability is negative or NaN")
        require(
            abs(row.sum() - 1) <= ROUNDING,
            f"{path}, {name} sums to {row.sum():.6g}, not 1: each row is P(y | x) for one input"
            f" ({advice})",
        )
    return matrix / matrix.sum(1, keepdims=True)
