"""A table's file as delimited text, whether it is plain, compressed or a workbook."""

import bz2
import csv
import gzip
import io
import lzma
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from semcomm.errors import UserError, explain, require
from semcomm.samples.arrays import require_size

WORKBOOKS = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = 2**29  # unpacked: a full sheet of about ten columns
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SPARE_LINES = 1000  # for a title and a header, above the most rows allowed


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        require(len(names) == 1, f"{path} holds {len(names)} files: unpack the one to read")
        with archive.open(names[0]) as file:
            yield file


def text_of(path: Path) -> bytes:
    """With LF line ends. Reading stops as soon as a limit is passed."""
    require_size(path, size=path.stat().st_size)
    blocks, lines, size = [], 0, 0
    try:
        with _opened(path) as file:
            while block := file.read(2**24):
                require(
                    b"\0" not in block,
                    f"{path} is not UTF-8 text: save it as CSV in UTF-8, or as .xlsx, .mat or "
                    ".npz. Raw samples need an ending that gives their type, such as .cf32",
                )
                blocks.append(block)
                lines, size = lines + block.count(b"\n"), size + len(block)
                require_size(path, rows=lines - SPARE_LINES, size=size)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise UserError(f"cannot read {path}: {explain(error)}") from None
    text = b"".join(blocks).removeprefix(b"\xef\xbb\xbf")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def sheets_of(path: Path) -> dict[str, bytes]:
    """Each sheet that has content, as text with tabs and a line for each of its rows."""
    import openpyxl

    sheets = {}
    try:
        with zipfile.ZipFile(path) as archive:
            require(
                sum(member.file_size for member in archive.infolist()) <= MAX_WORKBOOK_BYTES,
                f"{path} is over the limit of {MAX_WORKBOOK_BYTES // 2**20} MiB for a workbook, "
                "unpacked: save the sheet as CSV",
            )
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs write wrong ones
                rows = [list(map(_written, row)) for row in sheet.values]
                width = max(map(len, rows), default=0)
                require_size(path, numbers=width * len(rows))
                text = io.StringIO()
                writer = csv.writer(text, delimiter="\t", lineterminator="\n")
                writer.writerows(row + [""] * (width - len(row)) for row in rows)
                if any(map(any, rows)):
                    sheets[sheet.title] = text.getvalue().encode()
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{path} is no whole .xlsx workbook: {explain(error)}") from None
    return sheets


def _written(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.17e}"  # unlike 1.237, this can't be taken for thousands
    return "" if cell is None else " ".join(str(cell).split())
