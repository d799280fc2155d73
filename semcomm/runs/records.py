"""run.json and sweep.json, each with a checksum of itself."""

import json
from pathlib import Path
from typing import Any

from semcomm.errors import UserError, require
from semcomm.files import fingerprint_bytes, write_text
from semcomm.runs.migrations import upgrade_record

FORMAT_VERSION = 4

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
