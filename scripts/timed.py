"""Run a command, and add its CPU time to the record in the folder that it writes."""

import resource
import subprocess
import sys
from pathlib import Path

from semcomm.runs.version import this_semcomm

RECORD = ".cpu_seconds"  # a line for each command: the source's fingerprint, and seconds
SOURCE = this_semcomm()["source"]


def cpu_seconds(folder: Path) -> float:
    """That the present source has spent on the folder. A cluster's jobs aren't counted."""
    lines = (folder / RECORD).read_text().splitlines() if (folder / RECORD).is_file() else []
    return sum(float(took) for source, took in map(str.split, lines) if source == SOURCE)


def main(folder: Path, command: list[str]) -> None:
    try:
        sys.exit(subprocess.run(command).returncode)
    finally:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        if folder.is_dir():
            with (folder / RECORD).open("a") as record:
                print(SOURCE, f"{usage.ru_utime + usage.ru_stime:.1f}", file=record)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
