"""A run's folder: what it is a run of, how far it got, and who may write to it."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from semcomm.errors import UserError, require
from semcomm.files import remove_scratch, write_text
from semcomm.runs.migrations import upgrade_settings

FORMAT_VERSION = 1
PACKAGES = ("semcomm", "torch", "numpy", "scipy", "hydra-core", "sacrebleu")
# These say where and how fast a run happens, not what it computes. A path's content is hashed.
INCIDENTAL = {"out", "device", "threads", "sweep", "run", "input", "data.path", "channel.path"}
INCIDENTAL |= {"names.budget", "names.experiment", "names.case"}
INCIDENTAL |= {"checkpoint_seconds", "tensorboard"}


def flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= (
            flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def read_record(path: Path) -> dict[str, Any]:
    """run.json or sweep.json."""
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        version = int(record["format_version"])
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged, or wasn't written by semcomm") from None
    require(version <= FORMAT_VERSION, f"{path} has format {version}: upgrade semcomm to open it")
    return record


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION} | record, indent=2) + "\n")


def require_unused(path: Path) -> None:
    """Hidden files, such as a lock, don't count."""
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
    def record(self) -> dict[str, Any]:
        """The content of run.json; empty before the run starts."""
        return read_record(self / "run.json") if (self / "run.json").is_file() else {}

    @property
    def config(self) -> dict[str, Any]:
        return upgrade_settings(yaml.safe_load((self / "config.yaml").read_text(encoding="utf-8")))

    def require_same_run(self, config: dict[str, Any], hashes: dict[str, str]) -> None:
        """Refuse a folder that holds anything but this very run."""
        if not self.record:
            return require_unused(self.path)
        # A kill between the first two writes leaves a record alone, and nothing to protect.
        stored = self.config if (self / "config.yaml").exists() else config
        old, new = flatten(stored) | self.record["hashes"], flatten(config) | hashes
        # A setting that only one side knows comes with a different group option, or a new release.
        for key in sorted((old.keys() & new.keys()) - INCIDENTAL, key=lambda k: "names" not in k):
            require(
                old[key] == new[key],
                f"out: {self.path} holds a different run ({key.removeprefix('names.')} is "
                f"{old[key]} there, {new[key]} here); choose another folder",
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

    def start(self, config: dict[str, Any], **facts: Any) -> None:
        remove_scratch(self.path)
        versions = {name: metadata.version(name) for name in PACKAGES}
        versions["python"] = platform.python_version()
        write_record(self / "run.json", {"status": "running", **facts, "versions": versions})
        write_text(
            self / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        )

    def drop_training_state(self) -> None:
        """Once the run has finished."""
        for path in self.path.glob("resume*.pt"):
            path.unlink()

    def note(self, **facts: Any) -> None:
        write_record(self / "run.json", self.record | facts)
