"""Options of the config groups, by name, for the library and the command line alike.

An option is a file conf/<group>/<name>.yaml that names a class in `_target_`. Its keys are that
class's arguments: their types, ranges and defaults are written once, in the constructor.
"""

import difflib
import inspect
import math
import pkgutil
import typing
from collections.abc import Callable, Iterable, Mapping
from importlib import resources
from typing import Annotated, Any, NamedTuple

import yaml

from semcomm.errors import UserError, explain, require


class Range(NamedTuple):
    """Limits of a number, or of each number of a list, as in `Annotated[int, Range(1, 64)]`."""

    low: float
    high: float = math.inf

    def __str__(self) -> str:
        if self.low == POSITIVE.low:
            return f"above 0, at most {self.high:g}"
        return f"from {self.low:g} to {self.high:g}"


POSITIVE = Range(1e-12, 1e12)
BaseKeys = Annotated[Any, "passed on to the base class, which keeps its defaults"]


class Part:
    """A channel, input model, estimator or link."""

    def defaults(self, task: str) -> dict[str, Any]:
        """What this part prefers in a task, as overrides: {"model": "grid", "train.steps": 50}.

        They yield to a budget, to an experiment and to whatever the user has chosen. A group or
        section that the part has no use for is None, as in {"train": None}.
        """
        return {}


def defaults_of(part: object, task: str) -> dict[str, Any]:
    return part.defaults(task) if isinstance(part, Part) else {}


def keys_under(prefix: str, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """
    >>> keys_under("train", {"train.steps": 5, "model": "grid"})
    {'steps': 5}
    """
    start = f"{prefix}."
    return {key[len(start) :]: value for key, value in overrides.items() if key.startswith(start)}


def options(group: str) -> list[str]:
    files = (resources.files("semcomm.conf") / group).iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def unknown_key(key: str, known: Iterable[str]) -> str:
    parent, dot, leaf = key.rpartition(".")
    choices = [name for name in known if not name.startswith("_")]
    close = difflib.get_close_matches(leaf, choices, 1) or [c for c in choices if c.endswith(leaf)]
    guess = f" (did you mean {parent}{dot}{close[0]}?)" if close else ""
    listing = f"choose from {', '.join(choices)}" if choices else f"{parent} has no keys here"
    return f"unknown key {key}{guess}; {listing}"


def parameters(target: Callable) -> dict[str, inspect.Parameter]:
    """A constructor's named arguments, with those that its **keywords may pass to a base class.

    The base's defaults count only behind `**keys: BaseKeys`, since a subclass may set its own.
    """
    found: dict[str, inspect.Parameter] = {}
    keeps_defaults = True
    for base in target.__mro__[:-1] if isinstance(target, type) else [target]:
        if isinstance(base, type) and "__init__" not in vars(base):
            continue
        listed = inspect.signature(base).parameters.values()
        for p in listed:
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                found.setdefault(p.name, p if keeps_defaults else p.replace(default=p.empty))
        keywords = [p for p in listed if p.kind == p.VAR_KEYWORD]
        if not keywords:
            break
        keeps_defaults &= keywords[0].annotation == BaseKeys
    return found


def check_range(key: str, value: Any, annotation: Any) -> None:
    for limits in typing.get_args(annotation):
        if isinstance(limits, Range) and value is not None:
            for number in value if isinstance(value, list | tuple) else [value]:
                is_number = isinstance(number, int | float) and not isinstance(number, bool)
                require(
                    is_number and limits.low <= number <= limits.high,
                    f"{key} is {number}; it must be a number {limits}",
                )


def locate(group: str, target: str) -> Callable:
    try:
        return pkgutil.resolve_name(target)
    except Exception as error:
        raise UserError(f"{group}: cannot import {target}: {explain(error)}") from None


def _is_option(value: object) -> bool:
    return isinstance(value, Mapping) and "_target_" in value


def build(group: str, settings: Mapping[str, Any]) -> Any:
    """Call an option's `_target_` with its other keys. An option without one stands for None."""
    if not _is_option(settings):
        return None
    arguments = {
        key: build(f"{group}.{key}", value) if _is_option(value) else value
        for key, value in settings.items()
        if key != "_target_"
    }
    target = locate(group, settings["_target_"])
    for name, parameter in parameters(target).items():
        check_range(f"{group}.{name}", arguments.get(name), parameter.annotation)
    try:
        return target(**arguments)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{group}: cannot build {settings['_target_']}: {explain(error)}") from None


def option_file(group: str, name: str) -> dict[str, Any]:
    require(
        name in options(group),
        f"{group}={name} is no option; choose from {', '.join(options(group))}",
    )
    file = resources.files("semcomm.conf") / group / f"{name}.yaml"
    return yaml.safe_load(file.read_text(encoding="utf-8"))


def make(group: str, name: str, **keys: Any) -> Any:
    """The part that `group=name` chooses on the command line."""
    return build(group, option_file(group, name) | keys)


def options_of_kind(group: str, kind: type | tuple[type, ...]) -> list[str]:
    """The options whose class is of this kind. An option without a class counts as NoneType."""
    targets = {name: option_file(group, name).get("_target_") for name in options(group)}
    found = {name: locate(group, path) if path else type(None) for name, path in targets.items()}
    return [name for name, t in found.items() if isinstance(t, type) and issubclass(t, kind)]
