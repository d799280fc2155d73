"""Black boxes: a known channel, and then steps at its input and output that keep its capacity."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from problems import box_laws as laws
from problems.box_laws import Box
from problems.problem import (
    INCREASING_MAPS,
    Bracket,
    Problem,
    between,
    mixing_matrix,
    pick,
    rotation,
    some,
)


def _before(box: Box, step: str, change: Callable[[np.ndarray], np.ndarray]) -> Box:
    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        return box.simulate(change(x), rng)

    return replace(box, simulate=simulate, steps=[*box.steps, f"input: {step}"])


def _after(box: Box, step: str, change: Callable[[np.ndarray, Generator], np.ndarray]) -> Box:
    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        return change(box.simulate(x, rng), rng)

    return replace(box, simulate=simulate, steps=[*box.steps, f"output: {step}"])


def _with(box: Box, **kwargs: Any) -> Box:
    return replace(box, kwargs=box.kwargs | kwargs)


def _outputs(box: Box) -> int:
    x = np.zeros((2, box.kwargs.get("input_dim", 1)))
    return box.simulate(x, np.random.default_rng(0)).shape[1]


def _input_turned(rng: Generator, box: Box) -> Box:
    """Limits on power and peak are on the input's length, which a rotation keeps."""
    if box.kwargs.get("nonnegative"):
        return box
    width = box.kwargs.get("input_dim", 1)
    matrix = rotation(rng, width) if width > 1 else -np.eye(1)
    return _before(box, "rotated" if width > 1 else "negated", lambda x: x @ matrix)


def _idle_input(rng: Generator, box: Box) -> Box:
    if "input_dim" in box.kwargs or box.kwargs.get("nonnegative"):
        return box
    return _with(_before(box, "a second column, which is ignored", lambda x: x[:, :1]), input_dim=2)


def _input_units(rng: Generator, box: Box) -> Box:
    unit, exponents = pick(rng, 1e-3, 0.05, 20.0, 1e3), {"peak": 1, "mean": 1, "power": 2}
    limits = {k: box.kwargs[k] * unit**power for k, power in exponents.items() if k in box.kwargs}
    return _with(_before(box, f"divided by {unit:g}", lambda x: x / unit), **limits)


def _extra_output(rng: Generator, box: Box) -> Box:
    count = pick(rng, 1, 2)
    step = f"{count} columns of noise added"
    return _after(box, step, lambda y, rng: np.c_[rng.normal(size=(len(y), count)), y])


def _output_mixed(rng: Generator, box: Box) -> Box:
    matrix = mixing_matrix(rng, _outputs(box))
    # A matrix product may round equal rows differently, which would split a discrete level.
    return _after(box, "columns mixed", lambda y, rng: (y[..., None] * matrix).sum(1))


def _output_mapped(rng: Generator, box: Box) -> Box:
    name = pick(rng, *INCREASING_MAPS)
    return _after(box, f"through {name}", lambda y, rng: INCREASING_MAPS[name](y / 2))


def _output_units(rng: Generator, box: Box) -> Box:
    scale, offset = between(rng, 1e-6, 1e4), pick(rng, 0, 3, 1000)
    return _after(box, f"plus {offset}, times {scale}", lambda y, rng: (y + offset) * scale)


def _erased(rng: Generator, box: Box) -> Box:
    """An erased row takes a value that no other has, so the rest carry what they did."""
    share, mark = between(rng, 0.1, 0.5), pick(rng, 0.0, -20.0)

    def erase(y: np.ndarray, rng: Generator) -> np.ndarray:
        return np.where(rng.random((len(y), 1)) < share, mark, y)

    erased = _after(box, f"set to {mark} with chance {share}", erase)
    return replace(erased, truth=box.truth * (1 - share))


def _in_slots(rng: Generator, box: Box) -> Box:
    length = pick(rng, 168, 1008, 1024, 3276)

    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        if len(x) != length:
            raise ValueError(f"a slot has {length} symbols, not {len(x)}")
        return box.simulate(x, rng)

    steps = [*box.steps, f"takes only slots of {length}"]
    return _with(replace(box, simulate=simulate, steps=steps), block=length)


def _changed(rng: Generator, box: Box, fewest: int = 1, most: int = 3) -> Box:
    changes = [_input_turned, _input_units, _output_units]
    if not box.has_memory:
        changes = [_idle_input, _extra_output, _output_mixed, _output_mapped, *changes]
    for change in some(rng, changes, fewest, most):
        box = change(rng, box)
    return box


def _problem(box: Box) -> Problem:
    return Problem("channel_capacity", (box.simulate,), box.kwargs, box.truth, box.steps)


def _kind(law: Callable[[Generator], Box]) -> Callable[[Generator], Problem]:
    def make(rng: Generator) -> Problem:
        return _problem(_changed(rng, law(rng)))

    make.__name__ = law.__name__
    return make


def erasures(rng: Generator) -> Box:
    return _erased(rng, pick(rng, laws.additive, laws.sphere, laws.mimo)(rng))


def delayed(rng: Generator) -> Box:
    """The delay is circular, so that a call of any length loses nothing at its ends."""
    box, delay = pick(rng, laws.additive, laws.quantised, laws.sphere)(rng), pick(rng, 1, 3, 17)
    box = _after(box, f"delayed by {delay}", lambda y, rng: np.roll(y, delay, axis=0))
    return replace(box, has_memory=True)


def unrelated(rng: Generator) -> Box:
    box = _before(
        pick(rng, laws.additive, laws.quantised, laws.mimo)(rng), "ignored", np.zeros_like
    )
    return replace(box, truth=Bracket(0, 0))


def slots(rng: Generator) -> Problem:
    law = pick(rng, laws.additive, laws.quantised, laws.sphere, laws.fade_for_each_call)
    return _problem(_in_slots(rng, _changed(rng, law(rng))))


def few_rows(rng: Generator) -> Problem:
    law = pick(rng, laws.nonlinear, laws.quantised, laws.sphere, laws.random_phase)
    return _problem(_with(_changed(rng, law(rng)), max_rows=pick(rng, 30_000, 100_000)))


_LAWS = (
    *(laws.additive, laws.bounded_noise, laws.nonlinear, laws.photons, laws.quantised),
    *(laws.one_bit_mimo, laws.coarse_dac, laws.sphere, laws.mimo, laws.random_phase, erasures),
    *(laws.known_fading, laws.fade_for_each_call, laws.filtered, laws.finite_state),
    *(delayed, unrelated, laws.unequal_pair),
)
KINDS = (*map(_kind, _LAWS), slots, few_rows)
