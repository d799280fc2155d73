"""Reading users' text, writing without half-written files, and fingerprinting content."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from semcomm.errors import UserError, require

Observer = Callable[[Path, Path], AbstractContextManager]

_observers: dict[Path, Observer] = {}


def existing(path: str | Path | None, key: str) -> Path:
    """The file or folder that the setting `key` names."""
    require(path, f"{key} is not set: add {key}=PATH")
    found = Path(str(path)).expanduser()
    require(found.exists(), f"{key}: no such file or folder: {path}")
    return found


def decode(content: bytes, name: object) -> str:
    """UTF-8, with or without a byte-order mark."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name} is not UTF-8 (line {line}): save it as UTF-8 text") from None
    require("\0" not in text, f"{name} is not UTF-8 text (it holds NUL bytes): save it as UTF-8")
    return text


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once it is whole and on disk."""
    scratch = path.with_name(f".{os.getpid()}.scratch.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        observer = _observers.get(path.parent)
        with observer(path, scratch) if observer else nullcontext():
            scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):  # as when the disk is full
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def observing(folder: Path, observer: Observer) -> Iterator[None]:
    """`replacing` puts each of the folder's files in place within `observer(file, scratch)`."""
    _observers[folder] = observer
    try:
        yield
    finally:
        del _observers[folder]


def remove_scratch(folder: Path, name: str = "*") -> None:
    """What killed writers of these files left behind. Call it only while holding their lock."""
    for path in folder.glob(f".*.scratch.{name}"):
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def fingerprint(paths: Iterable[Path]) -> str:
    """SHA-256 over the files' contents, in order."""
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def fingerprint_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
