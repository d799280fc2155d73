"""Opening a file by its ending."""

import re
from pathlib import Path

import numpy as np

from semcomm.errors import require
from semcomm.samples import binary, recordings
from semcomm.samples.binary import Arrays, in_memory
from semcomm.samples.layout import Matches
from semcomm.samples.table import Table
from semcomm.samples.unpack import WORKBOOKS, sheets_of, text_of

READERS = binary.READERS | recordings.READERS
UNTYPED = (".bin", ".iq", ".raw")
# Digits with nothing between them. Shorter lines may be the labels of symbols.
BIT_STRING = re.compile(rb"\s*[01]{32}[01\s]*")


def _sheet(path: Path, matches: Matches) -> Table:
    """Of several sheets, only one may have a header that `matches`."""
    sheets = sheets_of(path)
    require(sheets, f"{path} holds no numbers")

    def has_header(name: str) -> bool:
        lines = sheets[name][: 2**16].decode(errors="ignore").split("\n")
        return any(matches(line.split("\t")) for line in lines)

    chosen = list(filter(has_header, sheets) if len(sheets) > 1 else sheets)
    require(
        len(chosen) == 1,
        f"{path} has the sheets {', '.join(chosen or sheets)}: save the one to read by itself",
    )
    return Table(sheets[chosen[0]], f"{path} (sheet {chosen[0]})", matches, "\t")


def open_file(path: Path, matches: Matches) -> Table | Arrays:
    """A file whose ending names no other format is a table of text."""
    ending = path.suffix.lower()
    if ending in READERS:
        return Arrays(path, READERS[ending])
    if ending in WORKBOOKS:
        return _sheet(path, matches)
    require(
        ending not in UNTYPED,
        f"{path} doesn't say what type its samples have: rename it to end in that type, "
        "such as .cf32, .cs16 or .cu8",
    )
    require(".sigmf" not in path.suffixes[-2:-1], f"{path} is compressed: unpack it first")
    require(ending != ".sigmf-collection", f"{path} lists recordings: name one's .sigmf-meta file")
    text = text_of(path)
    if BIT_STRING.fullmatch(text):
        bits = np.frombuffer(b"".join(text.split()), np.uint8) - ord("0")
        return Arrays(path, lambda path: {"bits": in_memory(bits)})
    return Table(text, str(path), matches)
