"""What a link knows of its training split, as named values that a run folder can hold."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from semcomm.errors import UserError

Tables = dict[str, Any]  # arrays of numbers, or whatever JSON can hold
JSON = ".json"


def pack_bytes(content: bytes) -> np.ndarray:
    return np.frombuffer(content, np.uint8)


def pack_counts(units: Iterable[str]) -> Tables:
    """How often each word or character occurs, commonest first."""
    return {"counts": pack_bytes(json.dumps(dict(Counter(units).most_common())).encode())}


def unpack_counts(tables: Tables) -> dict[str, int]:
    return json.loads(tables["counts"].tobytes())


def _as_array(name: str, value: Any) -> tuple[str, np.ndarray]:
    if hasattr(value, "__array__"):
        array = np.asarray(value, order="C")
        if array.dtype.kind in "biuf":
            return name, array
        value = array.tolist()
    with suppress(TypeError):
        if json.loads(text := json.dumps(value)) == value:
            return name + JSON, pack_bytes(text.encode())
    raise UserError(
        f"model: table {name!r} must be an array of real numbers, or lists, text and numbers, "
        "or dicts of those with text as keys"
    )


def to_arrays(tables: Tables) -> dict[str, np.ndarray]:
    return dict(_as_array(name, value) for name, value in tables.items())


def from_arrays(arrays: dict[str, np.ndarray]) -> Tables:
    return {
        name.removesuffix(JSON): json.loads(array.tobytes()) if name.endswith(JSON) else array
        for name, array in arrays.items()
    }
