"""Files that take long to make, kept in the user's cache folder."""

import os
import sys
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import pooch
from filelock import FileLock

from semcomm.files import remove_scratch, replacing


def cache_folder() -> Path:
    return Path(os.environ.get("SEMCOMM_CACHE") or pooch.os_cache("semcomm"))


def _checksum(file: BinaryIO) -> bytes:
    """Of all but the file's first line, which holds it."""
    value = 0
    file.seek(9)
    while block := file.read(2**20):
        value = zlib.crc32(block, value)
    file.seek(0)
    return b"%08x\n" % value


def open_cached(name: str, content: Callable[[], Iterable[bytes]]) -> BinaryIO:
    """The cached `content`, to read and close. It is made if it is missing or damaged.

    Of two processes that need it, one waits for the other.
    """
    path = cache_folder() / name
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            if _checksum(file := path.open("rb")) == file.readline(9):
                return file
            file.close()
            print(f"The cached file {path} is damaged, and is made again.", file=sys.stderr)
        remove_scratch(path.parent, path.name)
        with replacing(path) as scratch:
            scratch.touch(0o600)  # the text may be private
            with scratch.open("r+b") as new:
                new.seek(9)
                new.writelines(content())
                new.write(_checksum(new))
        file = path.open("rb")
    file.readline()
    return file
