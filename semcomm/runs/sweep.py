"""A sweep's folder: a run folder for each job, and their rows gathered from the files."""

import hashlib
import re
from pathlib import Path

import pandas as pd
from filelock import FileLock

from semcomm.errors import require
from semcomm.runs.folder import RunFolder, read_record, require_unused, write_record
from semcomm.runs.results import COLUMNS, read_results, to_frame


def job_name(swept: dict[str, str]) -> str:
    """A folder name from a job's swept values, so that a rerun or a longer sweep finds it."""
    name = ",".join(f"{key}={value}" for key, value in sorted(swept.items())) or "job"
    safe = re.sub(r"[^\w.,=+-]", "_", name)[:120]
    return name if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def listed_jobs(path: Path, keys: list[str]) -> list[str]:
    """The jobs that the folder already lists. Refuses one that isn't a sweep over these keys."""
    if not (path / "sweep.json").is_file():
        require_unused(path)
        return []
    record = read_record(path / "sweep.json")
    require(
        set(record["keys"]) == set(keys),
        f"out: {path} holds a sweep over {', '.join(record['keys'])}; choose another folder",
    )
    return record["jobs"]


def start_sweep(path: Path, keys: list[str], names: list[str]) -> None:
    path.mkdir(parents=True, exist_ok=True)
    with FileLock(path / ".lock"):
        jobs = list(dict.fromkeys(listed_jobs(path, keys) + names))
        write_record(path / "sweep.json", {"keys": keys, "jobs": jobs})


def runs_in(path: Path) -> list[RunFolder]:
    """The jobs of a sweep folder, or a run folder by itself."""
    if (path / "sweep.json").is_file():
        return [RunFolder(path / name) for name in read_record(path / "sweep.json")["jobs"]]
    require(RunFolder(path).record, f"run: {path} is no run or sweep folder: it has no run.json")
    return [RunFolder(path)]


def gather(runs: list[RunFolder], name: str) -> pd.DataFrame:
    """The rows of each run's file of this name, with a column for each other swept key."""
    frames = [
        read_results(run / name).assign(
            **{key: value for key, value in run.record["swept"].items() if key not in COLUMNS}
        )
        for run in runs
        if (run / name).is_file()
    ]
    return pd.concat(frames, ignore_index=True) if frames else to_frame([])
