"""Which semcomm computed a run: its release, and a fingerprint of its source."""

from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from semcomm.files import fingerprint

Record = dict[str, Any]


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
