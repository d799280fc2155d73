"""The runs that `run=` names: runs, sweeps, folders of them at any depth, and patterns with *."""

import glob
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from semcomm.errors import require
from semcomm.files import existing
from semcomm.runs.folder import RunFolder
from semcomm.runs.sweep import runs_in

MAX_RUNS = 5000
MAX_FOLDERS = 50_000


def is_run_or_sweep(path: Path) -> bool:
    return (path / "run.json").is_file() or (path / "sweep.json").is_file()


def _matches(text: str) -> list[Path]:
    """Only * is special, since brackets are common in names."""
    pattern = "*".join(map(glob.escape, os.path.expanduser(text).split("*")))
    found = [Path(name) for name in sorted(glob.glob(pattern)) if os.path.isdir(name)]
    return found or [existing(text, "run")]


def _has_lost_record(folder: Path) -> bool:
    """Results beside a config.yaml, or beside jobs, show a run or sweep that lacks its record."""
    has_sign = (folder / "config.yaml").is_file() or any(folder.glob("*=*/run.json"))
    return has_sign and (folder / "results.csv").is_file()


def _sources(top: Path) -> Iterator[Path]:
    seen: set[str] = set()
    for name, inner, _ in os.walk(top, followlinks=True):
        require(len(seen) < MAX_FOLDERS, f"run: {top} has over {MAX_FOLDERS:,} folders to search")
        folder, is_new = Path(name), os.path.realpath(name) not in seen
        seen.add(os.path.realpath(name))
        is_source = is_run_or_sweep(folder) or _has_lost_record(folder)
        if is_source or not is_new or (folder / "pyvenv.cfg").exists():
            inner.clear()
        inner[:] = sorted(child for child in inner if not child.startswith("."))
        if is_source:
            yield folder


def find_runs(texts: Iterable[str]) -> list[RunFolder]:
    """In the order given, and each once, however its path is spelt."""
    runs: dict[Path, RunFolder] = {}
    for text in texts:
        sources = [source for path in _matches(text) for source in _sources(path)]
        require(sources, f"run: {text} holds no finished run or sweep: there is no run.json")
        for run in (run for source in sources for run in runs_in(source)):
            runs.setdefault(run.path.resolve(), run)
        require(len(runs) <= MAX_RUNS, f"run: there are over {MAX_RUNS:,} runs; name fewer")
    return list(runs.values())


def short_names(paths: list[Path]) -> list[str]:
    """The last two parts of each path, or as many as tell it from the others.

    >>> short_names([Path("/a/links/one"), Path("/b/links/one"), Path("/b/links/two")])
    ['a/links/one', 'b/links/one', 'links/two']
    """
    wholes = [Path(os.path.abspath(path)).parts for path in paths]
    counts = Counter(parts[-n:] for parts in set(wholes) for n in range(1, len(parts) + 1))
    return [
        Path(*next((p[-n:] for n in range(2, len(p)) if counts[p[-n:]] == 1), p)).as_posix()
        for p in wholes
    ]
