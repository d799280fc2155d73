"""Keeps a link's two ends apart: what one end writes to memory is undone after its turn.

One object plays both the transmitter and the receiver. Copying it for each would miss class
attributes, module globals and closures, and a pretrained model may be too large to copy. So
everything that the link's code can reach is noted first, and whatever has changed is put back.

Files, and the insides of other libraries' objects, are out of its sight. It doesn't search
semcomm's own priors and codes either: their caches give the same results as computing anew.
"""

import dis
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from operator import is_
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semcomm.errors import UserError, explain, require
from semcomm.text.link import Link

MAX_COPIED_BYTES = 2**28  # further arrays get only a checksum, and must not change
IMMUTABLE = {str, bytes, int, float, complex, bool, type(None)}
APPENDING = {"append", "add", "extend"}
# Methods, properties and decorated functions, and the attributes that hold what they call.
WRAPPERS = (
    FunctionType,
    MethodType,
    BuiltinMethodType,
    staticmethod,
    classmethod,
    property,
    partial,
)
WRAPPED = ("__func__", "__self__", "__wrapped__", "fget", "func", "args", "keywords")
TORCH_REGISTRIES = ("_buffers", "_parameters", "_modules")  # their keys are attributes' names
MISSING, EMPTY_CELL = object(), CellType()


@cache
def _names_in(code: CodeType) -> tuple[set[str], set[str], set[str]]:
    """The globals that the code uses, the names that it appends to, and those that it reads."""
    in_module, appended, read = found = set[str](), set[str](), set[str]()
    for step, following in pairwise(dis.get_instructions(code)):
        if isinstance(step.argval, CodeType):
            for names, inner in zip(found, _names_in(step.argval), strict=True):
                names |= inner
        elif step.opname.startswith("LOAD") and isinstance(step.argval, str):
            is_method = following.opname in ("LOAD_METHOD", "LOAD_ATTR")
            (appended if is_method and following.argval in APPENDING else read).add(step.argval)
        if step.opname.endswith("_GLOBAL"):
            in_module.add(step.argval)
    return found


@cache
def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package in sys.stdlib_module_names or "-packages" in file


def checksum(array: Tensor | np.ndarray) -> int:
    if isinstance(array, Tensor):
        array = array.resolve_conj().flatten().contiguous().view(torch.uint8).cpu().numpy()
    return zlib.crc32(np.ascontiguousarray(array).data)


class SavedState:
    """The state that a link's code can reach, at the time of construction."""

    def __init__(self, link: Link) -> None:
        self.package = type(link).__module__.partition(".")[0]
        self.restorers: list[Callable[[], list[str]]] = []
        self.room = MAX_COPIED_BYTES
        self.pending: list[tuple[str, Any]] = [("self", link)]
        # A list that the user's code only appends to is a log. Neither end reads it, so it stays.
        self.possible_logs: list[tuple[str, Any]] = []
        self.appended, self.read = set[str](), set[str]()
        seen = {}
        while self.pending:
            name, value = self.pending.pop()
            if type(value) not in IMMUTABLE and id(value) not in seen:
                seen[id(value)] = value
                self._save(name, value)
            if not self.pending:
                logs = self.appended - self.read
                self.pending = [item for item in self.possible_logs if item[0] not in logs]
                self.possible_logs = [item for item in self.possible_logs if item[0] in logs]

    def restore(self) -> list[str]:
        """Undo every change since. Returns the names of what had changed."""
        return sorted({name for restore in self.restorers for name in restore()})

    def _owner(self, module: str | None) -> str:
        package = str(module).partition(".")[0]
        if package == "semcomm":
            return package
        return "library" if package != self.package and _is_library(package) else "user"

    def _save(self, name: str, value: Any) -> None:
        if isinstance(value, Tensor | np.ndarray):
            self._save_array(name, value)
        elif isinstance(value, dict):
            self._save_entries(value.copy, value.__setitem__, value.__delitem__, name)
        elif isinstance(value, list | set | deque | bytearray | tuple | frozenset):
            self._save_items(name, value)
        elif self._is_users_function(value):
            self._save_function(value)
        elif isinstance(value, WRAPPERS):
            self.pending += [(name, getattr(value, key, None)) for key in WRAPPED]
        self._save_attributes(value)

    def _is_users_function(self, value: Any) -> bool:
        is_function = isinstance(value, FunctionType)
        return is_function and self._owner(value.__globals__.get("__name__")) == "user"

    def _save_attributes(self, value: Any) -> None:
        """Of an object, class or module. Those of links, networks and the user's are searched."""
        is_namespace = isinstance(value, type | ModuleType)
        home = value if isinstance(value, type) else type(value)
        owner = self._owner(value.__name__ if isinstance(value, ModuleType) else home.__module__)
        is_searched = owner == "user" or isinstance(value, Link | nn.Module | SimpleNamespace)
        is_lazy = isinstance(value, nn.modules.lazy.LazyModuleMixin)  # it changes class when run
        is_our_object = owner == "semcomm" and not isinstance(value, ModuleType)
        if is_lazy or not (is_searched or is_our_object):
            return
        self.pending += [(base.__name__, base) for base in home.__mro__]
        slots = [
            key
            for base in (home.__mro__ if owner == "user" and not is_namespace else ())
            for key, member in vars(base).items()
            if isinstance(member, MemberDescriptorType)
        ]

        def read() -> dict[str, Any]:
            found = {key: getattr(value, key) for key in slots if hasattr(value, key)}
            found |= getattr(value, "__dict__", {})
            return {k: v for k, v in found.items() if callable(v) or not k.startswith("__")}

        base = type if isinstance(value, type) else ModuleType if is_namespace else object
        write, remove = partial(base.__setattr__, value), partial(base.__delattr__, value)
        self._save_entries(read, write, remove, is_searched=is_searched, is_users=owner == "user")

    def _save_function(self, function: FunctionType) -> None:
        """Its defaults, its closure, and the globals that it uses."""
        (names, appended, read), scope = _names_in(function.__code__), function.__globals__
        self.appended, self.read = self.appended | appended, self.read | read
        held = (function.__defaults__, function.__kwdefaults__, vars(function))
        self.pending += [(function.__name__, value) for value in held]
        self._save_entries(
            lambda: {name: scope[name] for name in names & scope.keys()},
            scope.__setitem__,
            scope.__delitem__,
            is_users=True,
        )
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        self._save_entries(
            lambda: {n: cell.cell_contents for n, cell in cells.items() if cell != EMPTY_CELL},
            lambda name, value: setattr(cells[name], "cell_contents", value),
            lambda name: delattr(cells[name], "cell_contents"),
            is_users=True,
        )

    def _save_entries(
        self,
        read: Callable[[], Mapping],
        write: Callable[[Any, Any], None],
        remove: Callable[[Any], None],
        name: str | None = None,
        is_searched: bool = True,
        is_users: bool = False,
    ) -> None:
        """Attributes, globals or a dictionary. A change in a dictionary is reported as `name`."""
        saved, label = read(), None if name in TORCH_REGISTRIES else name

        def restore() -> list[str]:
            now = read()
            if list(now) == list(saved) and all(map(is_, now.values(), saved.values())):
                return []
            changed = [
                k for k in {*now, *saved} if now.get(k, MISSING) is not saved.get(k, MISSING)
            ]
            for key in changed:
                if key in saved:
                    write(key, saved[key])
                else:
                    remove(key)
            return [label or key for key in changed]

        self.restorers.append(restore)
        for key, value in saved.items() if is_searched else ():
            if type(value) not in IMMUTABLE:
                may_be_log = is_users and isinstance(value, list | set)
                (self.possible_logs if may_be_log else self.pending).append((label or key, value))

    def _save_items(self, name: str, items: Any) -> None:
        saved = list(items)

        def restore() -> list[str]:
            if len(items) == len(saved) and all(map(is_, items, saved)):
                return []
            items.clear()
            (items.update if isinstance(items, set) else items.extend)(saved)
            return [name]

        if not isinstance(items, tuple | frozenset):
            self.restorers.append(restore)
        if not IMMUTABLE.issuperset(map(type, saved)):
            self.pending += [(name, item) for item in saved]

    def _save_array(self, name: str, array: Any) -> None:
        is_tensor = isinstance(array, Tensor)
        if is_tensor:
            is_plain = not (nn.parameter.is_lazy(array) or array.is_meta or array.is_quantized)
            if not is_plain or array.layout != torch.strided:
                return
        elif not array.flags.writeable:
            return
        memory = array.data if is_tensor else array
        if is_copied := array.nbytes <= self.room:
            self.room -= array.nbytes
        duplicate = Tensor.clone if is_tensor else np.copy
        saved: Any = duplicate(memory) if is_copied else checksum(memory)

        def restore() -> list[str]:
            is_replaced = is_tensor and not array.is_set_to(memory)
            if is_replaced:
                array.data = memory
            if not is_copied:
                require(
                    checksum(memory) == saved,
                    f"model: `{name}` changed while the link was sending, and is too large to be "
                    "put back. The two ends may share only what was stored before sending",
                )
            elif not (torch.equal if is_tensor else np.array_equal)(memory, saved):
                memory[...] = saved
                return [name]
            return [name] * is_replaced

        self.restorers.append(restore)


def withheld_note(names: Sequence[str]) -> str:
    return (
        f"The transmitter changed {', '.join(f'`{name}`' for name in names)}, and the receiver "
        "doesn't see that: the two ends share only what was stored before sending"
    )


@contextmanager
def isolated(link: Link, withheld: Sequence[str] = ()) -> Iterator[list[str]]:
    """One end's turn. Afterwards, the list that it yields names what that end had changed.

    For a receiver, `withheld` is the transmitter's list, which may explain a failure.
    """
    saved, changed = SavedState(link), list[str]()
    try:
        yield changed
    except Exception as error:
        if withheld and not isinstance(error, UserError):
            message = f"model: its receiver failed ({explain(error)}). {withheld_note(withheld)}"
            raise UserError(message) from error
        raise
    finally:
        changed += saved.restore()
