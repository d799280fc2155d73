"""A run's folder: how far it got, whether its files are intact, and who may write to it."""

import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from semcomm.errors import UserError, require
from semcomm.files import observing, remove_scratch, write_text
from semcomm.runs.damage import checksum, has_whole_structure
from semcomm.runs.migrations import (
    Settings,
    files_of_format_1,
    upgrade_settings,
    without_removed_keys,
)
from semcomm.runs.records import (
    FORMAT_VERSION,
    Record,
    read_record,
    write_record,
)
from semcomm.runs.user_code import Files, changed_file, user_files
from semcomm.runs.version import describe, is_other_code, this_semcomm

PACKAGES = ("semcomm", "torch", "numpy", "scipy", "hydra-core", "sacrebleu")
RESUME = "resume*.pt"


def require_record(path: Path) -> None:
    """Refuse a run or sweep folder whose run.json or sweep.json is missing."""
    signs = {"run.json": "config.yaml", "sweep.json": "*=*/run.json"}
    for name, sign in signs.items():
        require(
            (path / name).exists() or not any(path.glob(sign)),
            f"{path / name} is missing: restore it, or choose another folder",
        )


def require_unused(path: Path) -> None:
    """Hidden files, such as a lock, don't count."""
    require_record(path)
    require(
        not path.exists() or (path.is_dir() and not any(path.glob("[!.]*"))),
        f"out: {path} already holds something else; choose another folder",
    )


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def record(self) -> Record:
        """The content of run.json; empty before a run has claimed the folder."""
        return read_record(self / "run.json") if (self / "run.json").is_file() else {}

    @property
    def is_finished(self) -> bool:
        return self.record.get("status") == "finished"

    @property
    def is_claimed(self) -> bool:
        """Whether a run has begun here. A kill may leave only run.json, and that doesn't count."""
        return bool(self.record) and (self.is_finished or len(list(self.path.glob("[!.]*"))) > 1)

    @property
    def is_of_other_code(self) -> bool:
        record = self.record
        return record["format_version"] < FORMAT_VERSION or is_other_code(record["computed_by"])

    @property
    def config(self) -> Settings:
        """The stored settings that today's classes take."""
        return {top: without_removed_keys(keys) for top, keys in self.stored_config.items()}

    @property
    def stored_config(self) -> Settings:
        """All of config.yaml, under today's names."""
        self.require_whole("config.yaml")
        try:
            stored = yaml.safe_load((self / "config.yaml").read_text(encoding="utf-8"))
        except (yaml.YAMLError, ValueError):
            stored = None
        # `sweep` is the last key, so a file that was cut short lacks it.
        if not (isinstance(stored, dict) and "sweep" in stored):
            raise self._fault("config.yaml")
        return upgrade_settings(stored)

    def _is_recomputed(self, name: str) -> bool:
        return name != "config.yaml" and not self.is_finished

    def _fault(self, name: str) -> UserError:
        state = "damaged" if (self / name).exists() else "missing"
        remedy = "restore it, or delete the folder and run again"
        if self._is_recomputed(name):
            remedy = "delete it, and the same command will compute it again"
        return UserError(f"{self / name} is {state}: {remedy}")

    def _faults(self, record: Record, pattern: str) -> list[str]:
        """The names of the damaged and the missing files."""
        if record["format_version"] > 1:
            listed = [name for name in record["checksums"] if fnmatch(name, pattern)]
            return [n for n in listed if checksum(self / n) not in record["checksums"][n]]
        settings = {} if pattern == "config.yaml" else self.stored_config
        names = files_of_format_1(self.path, record, settings)
        return [
            name
            for name in names
            if fnmatch(name, pattern)
            and not ((self / name).is_file() and has_whole_structure(self / name))
        ]

    def require_whole(self, pattern: str = "*") -> None:
        """Refuse damage to any stored file whose name matches."""
        if not self.is_claimed:
            return
        record = self.record
        for name in self._faults(record, pattern):
            is_being_written = self.record != record
            if not is_being_written and ((self / name).exists() or not self._is_recomputed(name)):
                raise self._fault(name)

    def changed_user_file(self) -> Path | None:
        """Format 1 has no list of the user's files."""
        stored = self.record.get("user_files")
        return None if stored is None else changed_file(stored, self.stored_config)

    def announce_origin(self) -> None:
        """For whoever opens what the run made: say if the code is no longer the same."""
        if is_other_code(computed_by := self.record["computed_by"]):
            print(f"{self.path} was computed by {describe(computed_by)}", file=sys.stderr)
        if changed := self.changed_user_file():
            print(
                f"Warning: {changed} has changed since {self.path} was trained, and its stored "
                "weights now run through the changed code",
                file=sys.stderr,
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(f"out: another process is writing to {self.path}") from None
        try:
            yield
        finally:
            lock.release()

    def note(self, **facts: Any) -> None:
        write_record(self / "run.json", self.record | facts)

    @contextmanager
    def _checksummed(
        self, facts: Callable[[], Record], path: Path, scratch: Path
    ) -> Iterator[None]:
        """While a file is replaced, both contents are on record, so a kill leaves no damage."""
        if path.name == "run.json":
            yield
            return
        checksums, new = self.record["checksums"], checksum(scratch)
        self.note(checksums=checksums | {path.name: [checksum(path), new]}, **facts())
        yield
        self.note(checksums=checksums | {path.name: [new]})

    def claim(self, settings: Settings, files: Files, **facts: Any) -> None:
        """Record which run this folder holds. Call it while holding the lock."""
        remove_scratch(self.path)
        record: Record = {"computed_by": [], "checksums": {}}
        if self.is_claimed:
            record = self.record
            lost, stored = self._faults(record, "*"), self.stored_config
            settings = {  # a key that this release has removed still says what was computed
                top: keys | {k: v for k, v in (stored.get(top) or {}).items() if k not in keys}
                if isinstance(keys, dict)
                else keys
                for top, keys in settings.items()
            }
            for name in lost:
                print(f"{self / name} is missing, and will be computed again", file=sys.stderr)
            names = record.get("checksums") or files_of_format_1(
                self.path, record, self.stored_config
            )
            record["checksums"] = {n: [checksum(self / n)] for n in names if n not in lost}
        facts |= {"status": "running", "user_files": files | record.get("user_files", {})}
        write_record(self / "run.json", {"status": None} | record | facts)
        with observing(self.path, partial(self._checksummed, dict)):
            text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
            write_text(self / "config.yaml", text)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """After `claim`. Whatever `replacing` writes to the folder meanwhile gets a checksum."""
        versions = {name: metadata.version(name) for name in PACKAGES}
        computed_by = self.record["computed_by"]
        self.note(
            versions=versions | {"python": platform.python_version()},
            computed_by=computed_by + [this_semcomm()] * (computed_by[-1:] != [this_semcomm()]),
            error=None,
        )
        settings, earlier = self.stored_config, self.record["user_files"]

        def facts() -> Record:
            return {"user_files": user_files(settings, earlier)}

        with observing(self.path, partial(self._checksummed, facts)):
            yield

    def finish(self) -> None:
        kept = {n: c for n, c in self.record["checksums"].items() if not fnmatch(n, RESUME)}
        self.note(status="finished", checksums=kept)
        self.drop_training_state()

    def drop_training_state(self) -> None:
        for path in self.path.glob(RESUME):
            path.unlink()
