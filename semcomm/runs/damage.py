"""Whether a stored file is intact: by its checksum, or by its structure where it has none."""

import csv
import io
import zipfile
from pathlib import Path

import safetensors

from semcomm.files import fingerprint


def checksum(path: Path) -> str | None:
    """None for a file that isn't there."""
    return fingerprint([path]) if path.is_file() else None


def _is_whole_table(text: str) -> bool:
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    if any(len(row) != len(header) for row in rows):
        return False
    if header[-1] != "probability":
        return True
    total = sum(float(row[-1]) for row in rows)  # 1 for each trial
    return total > 0.5 and abs(total - round(total)) < 1e-3


def has_whole_structure(path: Path) -> bool:
    """It can't see a text that was cut between two lines, or zeros in the midst of weights."""
    try:
        if path.suffix == ".pt":
            with zipfile.ZipFile(path) as archive:
                return archive.testzip() is None  # each member has a CRC
        if path.suffix == ".safetensors":
            safetensors.safe_open(path, "numpy")
            return True
        text = path.read_text(encoding="utf-8")
        is_ended = text.endswith("\n") or (path.name == "examples.txt" and bool(text))
        return is_ended and "\0" not in text and (path.suffix != ".csv" or _is_whole_table(text))
    except (zipfile.BadZipFile, safetensors.SafetensorError, csv.Error, ValueError, EOFError):
        return False
