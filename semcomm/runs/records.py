"""run.json and sweep.json, and the mark of the semcomm that computed a run."""

import json
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from semcomm.errors import UserError, require
from semcomm.files import fingerprint, fingerprint_bytes, write_text
from semcomm.runs.migrations import upgrade_record

FORMAT_VERSION = 3

Record = dict[str, Any]


def _checksum(record: Record) -> str:
    return fingerprint_bytes(json.dumps(record).encode())


def read_record(path: Path) -> Record:
    damaged = f"{path} is damaged, or wasn't written by semcomm: restore it, or delete the folder"
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        version = int(record["format_version"])
        if version == 1:
            return upgrade_record(record)
    except (ValueError, KeyError, TypeError):
        raise UserError(damaged) from None
    require(version <= FORMAT_VERSION, f"{path} has format {version}: upgrade semcomm to open it")
    require(record.pop("checksum", None) == _checksum(record), damaged)
    return record


def write_record(path: Path, record: Record) -> None:
    record = {"format_version": None} | record | {"format_version": FORMAT_VERSION}
    write_text(path, json.dumps(record | {"checksum": _checksum(record)}, indent=2) + "\n")


@cache
def this_semcomm() -> Record:
    """Its version, and a fingerprint of its source, which changes between releases too."""
    source = fingerprint(sorted(Path(__file__).parents[1].rglob("*.py")))
    return {"version": metadata.version("semcomm"), "source": source[:12]}


def describe(computed_by: list[Record]) -> str:
    """
    >>> describe([{"version": "0.1.0", "source": None}, {"version": "0.3.0", "source": "5e1f"}])
    'semcomm 0.1.0, then semcomm 0.3.0 (source 5e1f)'
    """
    return ", then ".join(
        f"semcomm {code['version']}" + (f" (source {code['source']})" if code["source"] else "")
        for code in computed_by
    )


def is_other_code(computed_by: list[Record]) -> bool:
    return any(code != this_semcomm() for code in computed_by)
