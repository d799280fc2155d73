"""The user's own files that a job runs on: modules, their helpers, and the data that they read.

Imports are followed in the source, so those inside functions count before they have run. Other
files are seen as Python opens them. Installed libraries are left out.
"""

import ast
import os
import re
import sys
import sysconfig
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name, source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from semcomm.files import fingerprint

PACKAGE = f"{Path(__file__).resolve().parents[1]}{os.sep}"
STANDARD_LIBRARY = f"{Path(sysconfig.get_path('stdlib')).resolve()}{os.sep}"
NOT_USERS = (PACKAGE, STANDARD_LIBRARY, "/dev/", "/proc/", "/sys/", "/etc/")
WORKING_FOLDER = "."

Files = dict[str, dict[str, Any]]  # a name from `_name` -> the whole path and the checksum


class _Caller(NamedTuple):
    """A line of the user's that has opened files."""

    file: Path
    line: int
    on_import: bool


# Python imports a module once, and a function may cache what it has read. So later jobs of a
# process run on files that they don't open, and these stay from job to job.
_opened: dict[_Caller, set[Path]] = defaultdict(set)
_read_as: dict[Path, str] = {}  # the checksum that a file had when a job first read it
_written: dict[Path, set[Path]] = defaultdict(set)  # by each of the user's modules
_opened_in_job: dict[_Caller, set[Path]] = defaultdict(set)
_hashing = threading.local()
_started = 0.0


@cache
def _is_users(name: str) -> bool:
    is_installed = {"site-packages", "dist-packages"} & set(name.split(os.sep))
    return not (is_installed or name.startswith("<") or _real(name).startswith(NOT_USERS))


def _real(name: str | Path) -> str:
    return os.path.realpath(name)


@cache
def _checksum_at(path: Path, *state: int) -> str:
    return fingerprint([path])


def _checksum(path: Path) -> str | None:
    """Of the file as it is now. It is read once for as long as it doesn't change."""
    _hashing.now = True
    try:
        state = path.stat()
        return _checksum_at(path, state.st_ctime_ns, state.st_size) if path.is_file() else None
    except OSError:
        return None
    finally:
        _hashing.now = False


def _caller_of(frame: FrameType | None) -> _Caller | None:
    """The module that is being imported, or else the user's innermost line."""
    caller = None
    while frame and not frame.f_code.co_filename.startswith(PACKAGE):
        name, on_import = frame.f_code.co_filename, frame.f_code.co_name == "<module>"
        if _is_users(name) and (on_import or caller is None):
            caller = _Caller(Path(_real(name)), frame.f_lineno, on_import)
        if on_import and not name.startswith("<"):
            break
        frame = frame.f_back
    return caller


def _on_event(event: str, arguments: tuple) -> None:
    if event != "open" or isinstance(arguments[0], int) or getattr(_hashing, "now", False):
        return
    name = os.fsdecode(arguments[0])
    with suppress(ValueError):  # a compiled module stands for its source
        name = source_from_cache(name) if name.endswith(".pyc") else name
    if "\0" in name or not _is_users(os.path.abspath(name)):
        return
    frame = sys._getframe().f_back
    caller, path = _caller_of(frame), Path(_real(name))
    if caller is None:
        is_import = frame and frame.f_code.co_filename.startswith("<frozen importlib")
        if is_import and (found := _checksum(path)):
            _read_as[path] = found
    elif arguments[2] & (os.O_WRONLY | os.O_CREAT):
        _note_output(caller, path)
    elif path not in _opened_in_job.get(caller, ()) and (found := _checksum(path)):
        if _started < path.stat().st_ctime <= time.time():  # by a program that the job has run
            _note_output(caller, path)
        _read_as[path] = found
        _opened[caller].add(path)
        _opened_in_job[caller].add(path)


def _note_output(caller: _Caller, path: Path) -> None:
    """A log, a cache or a scratch file is no input, though the job may read it."""
    if path.suffix != ".py":
        _written[caller.file].add(path)


@cache
def _add_hook() -> None:
    sys.addaudithook(_on_event)


def start_job() -> None:
    """Call it before the user's modules are imported. They may lie in the working folder."""
    global _started
    if "" not in sys.path:
        sys.path.append("")
    _started = time.time()
    _opened_in_job.clear()
    _add_hook()


def _modules(name: str) -> Iterator[ModuleSpec]:
    """The packages and the module that a dotted name leads through. It imports none of them."""
    top, *others = name.replace(":", ".").split(".")
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return
    while spec:
        yield spec
        folders, parent = spec.submodule_search_locations, spec.name
        if not (others and folders):
            return
        spec = PathFinder.find_spec(part := others.pop(0), list(folders))
        if spec:
            spec.name = f"{parent}.{part}"


def _file(spec: ModuleSpec) -> Path | None:
    return Path(_real(spec.origin)) if spec.has_location and spec.origin else None


@cache
def _imports(path: Path, package: str, checksum: str | None) -> list[str]:
    names = []
    with suppress(OSError, SyntaxError, ValueError):  # the job's own import will report it
        for node in ast.walk(ast.parse(path.read_bytes()) if path.suffix == ".py" else ast.Pass()):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{module}.{alias.name}" for alias in node.names]
    return names


def _dependencies(target: str, opened: Mapping[_Caller, set[Path]]) -> set[Path]:
    """The target's own module, even if it is installed, and all that it imports or has opened."""
    waiting = [(_file(spec), spec.parent or "") for spec in _modules(target)]
    found: set[Path] = set()
    while waiting:
        path, package = waiting.pop()
        if path is None or path in found or str(path).startswith(PACKAGE):
            continue
        found.add(path)
        if not _is_users(str(path)):
            continue
        for name in _imports(path, package, _checksum(path)):
            files = [(_file(spec), spec.parent or "") for spec in _modules(name)]
            waiting += [file for file in files if file[0] and _is_users(str(file[0]))]
        for caller in (caller for caller in opened if caller.file == path):
            waiting += [(file, "") for file in opened[caller] if file.exists()]
    return found


def targets_in(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from targets_in(value)
        elif key in ("metrics", "classifier"):  # of text; a name with a slash is a pretrained model
            names = value if isinstance(value, list) else [value]
            yield from (
                n for n in names if isinstance(n, str) and re.fullmatch(r"\w+[.:][\w.:]+", n)
            )
        elif key in ("_target_", "target") and isinstance(value, str):
            yield value


def _home(target: str) -> Path:
    """The folder of the target's module."""
    files = [file for file in map(_file, _modules(target)) if file]
    return files[-1].parent if files else Path.cwd()


def _name(target: str, path: Path) -> str:
    """It stays the same when a project moves: the path from the module, or the working folder."""
    home = _home(target)
    if not path.is_relative_to(home) and path.is_relative_to(Path.cwd()):
        target, home = WORKING_FOLDER, Path.cwd()
    return f"{target}: {Path(os.path.relpath(path, home)).as_posix()}"


def user_files(settings: Mapping[str, Any], earlier: Files | None = None) -> Files:
    """What a job runs on. Once it has started, give the files that were on record before that."""
    on_import = {caller: files for caller, files in list(_opened.items()) if caller.on_import}
    # A line that has opened nothing in this job may have cached what it read in another.
    opened = (_opened_in_job if earlier is None else _opened | _opened_in_job) | on_import
    found: Files = {
        _name(target, path): {"path": str(path), "checksum": _read_as.get(path) or _checksum(path)}
        for target in targets_in(settings)
        for path in sorted(_dependencies(target, opened))
    }
    outputs = {str(path) for file in found.values() for path in _written[Path(file["path"])]}
    return {name: f for name, f in (found | (earlier or {})).items() if f["path"] not in outputs}


def changed_file(stored: Files, settings: Mapping[str, Any]) -> Path | None:
    """A file that has changed since `user_files` listed it, or a newly imported module."""
    for name, entry in stored.items():
        target, _, relative = name.partition(": ")
        moved = Path(_real((Path() if target == WORKING_FOLDER else _home(target)) / relative))
        path = moved if moved.exists() else Path(entry["path"])  # one with a fixed path stays
        if _checksum(path) != entry["checksum"]:
            return path
    known = {entry["checksum"] for entry in stored.values()}
    modules = (path for target in targets_in(settings) for path in _dependencies(target, {}))
    return next((path for path in modules if _checksum(path) not in known), None)
