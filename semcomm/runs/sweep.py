"""A sweep's folder: a run folder for each job, and their rows gathered from the files."""

import hashlib
import re
from pathlib import Path

from semcomm.errors import require
from semcomm.runs.folder import RunFolder, require_record, require_unused
from semcomm.runs.records import read_record, write_record
from semcomm.runs.version import describe, is_other_code, this_semcomm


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


def list_jobs(path: Path, keys: list[str], names: list[str]) -> None:
    jobs = list(dict.fromkeys(listed_jobs(path, keys) + names))
    write_record(path / "sweep.json", {"keys": keys, "jobs": jobs})


def runs_in(path: Path) -> list[RunFolder]:
    """The jobs of a sweep folder, or a run folder by itself."""
    if (path / "sweep.json").is_file():
        return [RunFolder(path / name) for name in read_record(path / "sweep.json")["jobs"]]
    require_record(path)
    require(RunFolder(path).record, f"run: {path} is no run or sweep folder: it has no run.json")
    return [RunFolder(path)]


def require_reportable(runs: list[RunFolder]) -> None:
    """Their settings and CSVs must be intact, and a sweep's jobs must share their user's files."""
    checksums: dict[tuple[Path, str], str] = {}
    for run in runs:
        if not run.record:
            require_unused(run.path)
        run.require_whole("config.yaml")
        run.require_whole("*.csv")
        record = run.record
        for name, file in record.get("user_files", {}).items() if record.get("swept") else ():
            require(
                checksums.setdefault((run.path.parent, name), file["checksum"]) == file["checksum"],
                f"{file['path']} changed while the jobs of {run.path.parent} ran, so they don't "
                "belong in one table: run them again in another folder",
            )


def origins(runs: list[RunFolder]) -> str:
    """Which semcomm computed which runs. Empty if this one computed them all."""
    started = [(run.path.name, run.record.get("computed_by", [])) for run in runs]
    if not any(is_other_code(computed_by) for _, computed_by in started):
        return ""
    names: dict[str, list[str]] = {}
    for name, computed_by in started:
        if computed_by:
            names.setdefault(describe(computed_by), []).append(name)
    return "".join(
        f"\nComputed by {code}" + (f": {'; '.join(names[code])}" if len(names) > 1 else "") + "\n"
        for code in names
    )


def require_current(folder: Path) -> None:
    """Refuse a run or sweep unless it is finished and intact, and today's code computed it all."""
    for run in runs_in(Path(folder)):
        require(run.is_finished, f"{run.path} isn't finished: give its command again")
        computed_by = run.record["computed_by"]
        rerun = f"delete {folder} and run it again, or choose another folder"
        require(
            not is_other_code(computed_by),
            f"the results in {run.path} come from another version: {describe(computed_by)} "
            f"computed them, and this is {describe([this_semcomm()])}; {rerun}",
        )
        changed = run.changed_user_file()
        require(
            not changed,
            f"the results in {run.path} come from another version of {changed}; {rerun}",
        )
        run.require_whole()
        if (link := run.stored_config.get("run")) and Path(link).expanduser().exists():
            require_current(Path(link).expanduser())
