"""A constructor's arguments as config keys: their types and their defaults."""

import inspect
import types
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from semcomm import parts
from semcomm.errors import require

SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def converted(key: str, value: Any, annotation: Any) -> Any:
    """The value in the argument's type, where that is a scalar's, and within its range."""
    if isinstance(value, str) and "${" in value:
        return value
    plain = annotation.__origin__ if typing.get_origin(annotation) is Annotated else annotation
    is_union = typing.get_origin(plain) in (typing.Union, types.UnionType)
    allowed = list(typing.get_args(plain)) if is_union else [plain]
    kinds = [kind for kind in allowed if kind is not types.NoneType]
    if len(kinds) == 1 and kinds[0] in SCALARS and type(value) not in allowed:
        is_number = type(value) in (int, float)
        fits = kinds[0] in (float, str) or (kinds[0] is int and is_number and value % 1 == 0)
        require(is_number and fits, f"{key}={value}: it must be {SCALARS[kinds[0]]}")
        value = kinds[0](value)
    parts.check_range(key, value, annotation)
    return value


def plain_defaults(arguments: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    """Those that a config can hold. A keyword-only argument is for Python alone."""
    return {
        name: list(p.default) if isinstance(p.default, tuple) else p.default
        for name, p in arguments.items()
        if p.kind != p.KEYWORD_ONLY and _is_plain(p.default)
    }


def _is_plain(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_is_plain, value))
    return value is None or type(value) in SCALARS


def takes(target: Callable, key: str) -> bool:
    kinds = [p.kind for p in inspect.signature(target).parameters.values()]
    return key in parts.parameters(target) or inspect.Parameter.VAR_KEYWORD in kinds
