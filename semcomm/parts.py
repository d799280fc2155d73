"""Options of the config groups, by name, for the library and the command line alike.

An option is a file conf/<group>/<name>.yaml that names a class in `_target_`. Its keys are that
class's arguments: their types, ranges and defaults are written once, in the constructor.
"""

import difflib
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import resources
from typing import Annotated, Any

import yaml

import semcomm
from semcomm.arguments import POSITIVE as POSITIVE
from semcomm.arguments import BaseKeys as BaseKeys
from semcomm.arguments import Checked as Checked
from semcomm.arguments import Range as Range
from semcomm.arguments import arguments_of, converted, is_plain, plain, plain_defaults
from semcomm.arguments import checked as checked
from semcomm.arguments import parameters as parameters
from semcomm.errors import UserError, explain, require

Seed = Annotated[int, Range(0, 2**32)]
Trials = Annotated[int, Range(1, 200)]
SYMBOLS_PER_WORD = Range(0.5, 128)
SymbolsPerWord = Annotated[float, SYMBOLS_PER_WORD]


class Part(Checked):
    """A channel, input model, estimator or link. Its constructor checks its arguments."""

    uses_gpu = True  # a job runs on the CPU, whatever its `device`, if no part of it does

    def defaults(self, task: str) -> dict[str, Any]:
        """What this part prefers in a task, as overrides: {"model": "grid", "train.steps": 50}.

        They yield to a budget, to an experiment and to whatever the user has chosen. A group or
        section that the part has no use for is None, as in {"train": None}. A key such as
        "model.with_estimator" names the model that holds if the user gives an estimator key.
        """
        return {}


def keys_under(prefix: str, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """
    >>> keys_under("train", {"train.steps": 5, "model": "grid"})
    {'steps': 5}
    """
    start = f"{prefix}."
    return {key[len(start) :]: value for key, value in overrides.items() if key.startswith(start)}


def dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """
    >>> dotted({"train": {"steps": 5}, "seed": 1})
    {'train.steps': 5, 'seed': 1}
    """
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        is_nested = isinstance(value, dict) and value
        flat |= dotted(value, f"{prefix}{key}.") if is_nested else {f"{prefix}{key}": value}
    return flat


def is_path(key: str) -> bool:
    """Whether a dotted key of ours names an input file, whose content identifies the run."""
    is_split = key in ("data.train", "data.validation", "data.test")
    return is_split or key.endswith((".path", "_path"))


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
        if arguments.get(name) is not None:  # so that a refusal names the key, and not the class
            converted(f"{group}.{name}", arguments[name], parameter.annotation)
    try:
        return target(**arguments)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{group}: cannot build {settings['_target_']}: {explain(error)}") from None


def option_file(group: str, name: str) -> dict[str, Any]:
    return plain(_read_option(group, name))


@cache
def _read_option(group: str, name: str) -> dict[str, Any]:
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


def path_of(target: Any) -> str:
    name = target.__qualname__
    is_public = name in dir(semcomm) and getattr(semcomm, name) is target
    return f"semcomm.{name}" if is_public else f"{target.__module__}.{name}"


def keys_of(part: object) -> dict[str, Any]:
    """The option that builds this part again, with a function named by its import path.

    >>> keys_of(semcomm.Poisson(dark=3))
    {'_target_': 'semcomm.Poisson', 'dark': 3.0}
    """
    keys = {"_target_": path_of(type(part))}
    for key, value in arguments_of(part).items():
        if isinstance(value, Checked):
            keys[key] = keys_of(value)  # type: ignore[assignment]
        elif key == "target" and "<" not in getattr(value, "__qualname__", "<"):
            keys[key] = path_of(value)
        else:
            keys[key] = plain(value)
    return keys


def name_of(group: str, part: object) -> str:
    """The option of ours that this part is, or else its class's name.

    >>> name_of("channel", semcomm.Rician()), name_of("channel", semcomm.Rician(k=4))
    ('rayleigh', 'rician')
    """
    defaults, keys = plain_defaults(type(part)), keys_of(part)
    files = {name: option_file(group, name) for name in options(group)}
    of_class = [name for name in files if files[name].get("_target_") == keys["_target_"]]
    same = [n for n in of_class if is_plain(keys) and defaults | files[n] == defaults | keys]
    return (same or of_class)[0] if same or len(of_class) == 1 else type(part).__name__.lower()
