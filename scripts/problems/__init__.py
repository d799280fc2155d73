"""Random problems whose answer is known. Nothing here imports semcomm.

A problem starts from a law that quadrature or Blahut-Arimoto can solve, and adds steps that keep
its answer. `draw("capture/raw", 3)` gives one, and printing it lists those steps.
"""

import zlib
from collections.abc import Callable

import numpy as np

from problems import black_boxes, captures, data_sets
from problems.problem import Problem

FAMILIES = {"data": data_sets.KINDS, "box": black_boxes.KINDS, "capture": captures.KINDS}
KINDS: dict[str, Callable[[np.random.Generator], Problem]] = {
    f"{family}/{make.__name__}": make for family, kinds in FAMILIES.items() for make in kinds
}


def kind_of(name: str, seed: int) -> str:
    """A kind is itself. A family's kinds take turns as the seed counts up."""
    if name not in FAMILIES:
        return name
    kinds = FAMILIES[name]
    return f"{name}/{kinds[seed % len(kinds)].__name__}"


def draw(name: str, seed: int) -> Problem:
    """The problem of this kind, or of this family, that the seed gives."""
    kind = kind_of(name, seed)
    return KINDS[kind](np.random.default_rng([seed, zlib.crc32(kind.encode())]))
