"""Arguments checked against their annotations, in Python and on the command line alike."""

import dataclasses
import inspect
import math
import os
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from semcomm.errors import UserError, require
from semcomm.tensor_modes import torch_defaults

Function = TypeVar("Function", bound=Callable)

SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
BaseKeys = Annotated[Any, "passed on to the base class, which keeps its defaults"]


class Range(NamedTuple):
    """Limits of a number, or of each number of a list, as in `Annotated[int, Range(1, 64)]`."""

    low: float
    high: float = math.inf

    def __str__(self) -> str:
        if self.low == POSITIVE.low:
            return f"above 0, at most {self.high:g}"
        return f"from {self.low:g} to {self.high:g}"


POSITIVE = Range(1e-12, 1e12)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _without_numpy(value: Any) -> Any:
    return value.tolist() if type(value).__module__ == "numpy" else value


def _check_range(key: str, value: Any, annotation: Any) -> None:
    for limits in typing.get_args(annotation):
        if isinstance(limits, Range) and value is not None:
            listed = _without_numpy(value)
            is_list = isinstance(listed, Sequence) and not isinstance(listed, str)
            for number in map(_without_numpy, listed if is_list else [listed]):
                require(
                    _is_number(number) and limits.low <= number <= limits.high,
                    f"{key} is {number}; it must be a number {limits}",
                )


def _scalar(key: str, value: Any, kinds: list[type]) -> Any:
    value = os.fspath(value) if isinstance(value, os.PathLike) else _without_numpy(value)
    if not _is_number(value):
        if isinstance(value, tuple(kind for kind in kinds if kind is not int)):
            return value
    elif int in kinds and value % 1 == 0:
        return int(value)
    elif float in kinds and not math.isnan(value):
        return float(value)
    elif kinds == [str]:  # the command line reads a name such as 2024 as a number
        return str(value)
    raise UserError(f"{key}={value}: it must be {', or '.join(SCALARS[kind] for kind in kinds)}")


def converted(key: str, value: Any, annotation: Any) -> Any:
    """The value in the annotation's type, and within its range. `key` names it in a refusal.

    Scalars, their unions, literals and our own classes are checked. Other types pass as they are.

    >>> converted("train.steps", 1e3, Annotated[int, Range(1)])
    1000
    """
    bare = annotation.__origin__ if typing.get_origin(annotation) is Annotated else annotation
    is_union = typing.get_origin(bare) in (typing.Union, types.UnionType)
    allowed = typing.get_args(bare) if is_union else (bare,)
    kinds = [kind for kind in allowed if kind is not types.NoneType]
    if not kinds or (value is None and types.NoneType in allowed):
        return value
    if all(isinstance(kind, type) and kind in SCALARS for kind in kinds):
        value = _scalar(key, value, kinds)
    elif all(typing.get_origin(kind) is Literal for kind in kinds):
        choices = [choice for kind in kinds for choice in typing.get_args(kind)]
        require(value in choices, f"{key} is {value!r}; choose {', '.join(map(str, choices))}")
    elif all(isinstance(kind, type) and issubclass(kind, Checked) for kind in kinds):
        is_option = isinstance(value, Mapping) and "_target_" in value  # it is built later
        require(
            is_option or isinstance(value, tuple(kinds)),
            f"{key} is {value!r}; it must be an instance of {kinds[0].__name__}",
        )
    _check_range(key, value, annotation)
    return value


def _converted_arguments(
    owner: str, signature: inspect.Signature, /, *values: Any, **keys: Any
) -> inspect.BoundArguments:
    try:
        bound = signature.bind(*values, **keys)
    except TypeError as error:
        raise TypeError(f"{owner}() {error}") from None
    for name, value in bound.arguments.items():
        p = signature.parameters[name]
        if value is not p.default and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL):
            bound.arguments[name] = converted(f"{owner}: {name}", value, p.annotation)
    return bound


def checked(function: Function) -> Function:
    """Make a function check and convert its arguments, as `converted` does."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*values: Any, **keys: Any) -> Any:
        bound = _converted_arguments(function.__name__, signature, *values, **keys)
        return function(*bound.args, **bound.kwargs)

    return typing.cast(Function, call)


def _checking_arguments(constructor: Callable) -> Callable:
    signature = inspect.signature(constructor)

    @wraps(constructor)
    def construct(self: Any, *values: Any, **keys: Any) -> None:
        bound = _converted_arguments(type(self).__name__, signature, self, *values, **keys)
        # The first call is the user's, and later ones are those of `super().__init__`.
        by_name = dict(zip(list(signature.parameters)[1:], bound.args[1:], strict=False))
        vars(self).setdefault("_arguments", by_name | bound.kwargs)
        with torch_defaults():  # so that its tensors suit a call, whatever mode torch is in
            constructor(*bound.args, **bound.kwargs)

    return construct


def _checking_fields(post_init: Callable) -> Callable:
    @wraps(post_init)
    def construct(self: Any, *values: Any) -> None:
        Checked.__post_init__(self)
        post_init(self, *values)

    return construct


class Checked:
    """A class or dataclass whose constructor checks and converts its arguments."""

    def __init_subclass__(cls, **keys: Any) -> None:
        super().__init_subclass__(**keys)
        # A dataclass gets its __init__ only after this, so its fields are checked once set.
        for name, wrap in (("__init__", _checking_arguments), ("__post_init__", _checking_fields)):
            if name in vars(cls):
                setattr(cls, name, wrap(vars(cls)[name]))

    def __post_init__(self) -> None:
        for field in dataclasses.fields(typing.cast(Any, self)):
            if field.init and (value := getattr(self, field.name)) is not field.default:
                key = f"{type(self).__name__}: {field.name}"
                object.__setattr__(self, field.name, converted(key, value, field.type))


def arguments_of(instance: Any) -> dict[str, Any]:
    """What a `Checked` object or a dataclass was constructed with."""
    if "_arguments" in vars(instance) or not dataclasses.is_dataclass(instance):
        return dict(vars(instance).get("_arguments", {}))
    return {f.name: getattr(instance, f.name) for f in dataclasses.fields(instance) if f.init}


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


def takes(target: Callable, key: str) -> bool:
    listed = inspect.signature(target).parameters.values()
    takes_any = any(p.kind == p.VAR_KEYWORD and p.annotation != BaseKeys for p in listed)
    return takes_any or key in parameters(target)


def is_plain(value: Any) -> bool:
    """Whether a config file can hold it."""
    if type(value) in (tuple, list, dict):
        return all(map(is_plain, value.values() if type(value) is dict else value))
    return value is None or type(value) in SCALARS


def plain(value: Any) -> Any:
    """A copy with lists in place of tuples and arrays, and text in place of paths."""
    value = os.fspath(value) if isinstance(value, os.PathLike) else _without_numpy(value)
    if type(value) is dict:
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if type(value) in (tuple, list, range) else value


def plain_defaults(target: Callable) -> dict[str, Any]:
    """Those that a config can hold. A keyword-only argument is for Python alone."""
    return {
        name: plain(p.default)
        for name, p in parameters(target).items()
        if p.kind != p.KEYWORD_ONLY and is_plain(p.default)
    }
