"""Constellations as inputs: standard ones and the user's own, as they are or shaped."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated

import numpy as np

from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.alphabet_search import shaped_design
from semcomm.capacity.streams.base import Bench, Process, StreamInput
from semcomm.capacity.streams.markov_shaping import Constellation, shaped
from semcomm.constellations import shapes
from semcomm.constellations.file import MAX_POINTS, Points, read_points
from semcomm.constellations.shaping import SHAPINGS, Limits
from semcomm.errors import UserError, require
from semcomm.files import existing
from semcomm.parts import BaseKeys, Range
from semcomm.receivers.sources import MarkovSource

SYMBOLS_PER_POINT = 25  # that a receiver needs, at the least


class Alphabet(StreamInput):
    """Points at the largest scale that the constraint allows. `shaping` also learns the scale."""

    has_labels = True

    def __init__(
        self,
        shaping: str = "none",
        steps: Annotated[int, Range(1, 10**6)] = 600,  # of shaping
        **rest: BaseKeys,
    ) -> None:
        super().__init__(**rest)
        choices = ("none", *SHAPINGS)
        require(shaping in choices, f"model.shaping is {shaping!r}; choose {', '.join(choices)}")
        self.shaping, self.steps = shaping, steps

    @abstractmethod
    def points(self, dimensions: int) -> Points:
        """For a channel with so many real inputs."""

    def _start(self, dimensions: int, limits: Limits) -> Constellation:
        shape, probability, is_labelled = self.points(dimensions)
        require(
            shape.shape[1] == dimensions,
            f"these points have {shape.shape[1]} real dimensions, and the channel's input has "
            f"{dimensions}; model=pam has 1, psk 2, and qam 2 or 4",
        )
        shape = shape - shape.min(0).clip(max=0) if limits.nonnegative else shape
        is_labelled = is_labelled and shapes.label_bits(len(shape)) is not None
        return Constellation(limits, shape, MarkovSource(probability[None], 0), is_labelled)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        channel, limits, objective = problem.channel, problem.constraint, problem.objective
        start = self._start(channel.input_dim, limits)
        require(
            start.is_labelled or objective != "gmi",
            "objective=gmi needs labels of whole bits: a power of two of points, and in a file of "
            "your own a column named label",
        )
        require(
            self.symbols >= SYMBOLS_PER_POINT * len(start.shape),
            f"model.symbols must be at least {SYMBOLS_PER_POINT} for each point",
        )

    def search(self, bench: Bench) -> Process:
        start = self._start(bench.channel.input_dim, bench.limits)
        count = max(self.trial_symbols, 2 * SYMBOLS_PER_POINT * len(start.shape))
        if self.shaping == "none":
            return start
        if bench.has_memory and (self.shaping, bench.objective) == ("probabilistic", "mi"):
            return shaped(bench, start, count)
        return shaped_design(bench, start, SHAPINGS[self.shaping], self.steps, count)


def _uniform(shape: np.ndarray) -> Points:
    return Points(shape, np.full(len(shape), 1 / len(shape)), True)


class Pam(Alphabet):
    def __init__(self, order: Annotated[int, Range(2, MAX_POINTS)] = 2, **rest: BaseKeys) -> None:
        super().__init__(**rest)
        self.order = order

    def points(self, dimensions: int) -> Points:
        return _uniform(shapes.pam(self.order))


class Psk(Alphabet):
    def __init__(self, order: Annotated[int, Range(2, MAX_POINTS)] = 8, **rest: BaseKeys) -> None:
        super().__init__(**rest)
        self.order = order

    def points(self, dimensions: int) -> Points:
        return _uniform(shapes.psk(self.order))


class Qam(Alphabet):
    """On an input of four real dimensions, `order` counts the points of both polarisations."""

    def __init__(self, order: Annotated[int, Range(4, MAX_POINTS)] = 16, **rest: BaseKeys) -> None:
        super().__init__(**rest)
        self.order = order

    def points(self, dimensions: int) -> Points:
        if (shape := shapes.qam(self.order, 4 if dimensions == 4 else 2)) is None:
            raise UserError(
                f"model.order is {self.order}; QAM needs a square or a power of two, and at least "
                "4 points on each polarisation"
            )
        return _uniform(shape)


class OwnPoints(Alphabet):
    def __init__(self, path: str | None = None, **rest: BaseKeys) -> None:
        super().__init__(**rest)
        self.path = existing(path, "model.path")
        require(self.path.is_file(), f"model.path: {path} is a folder; name a file")

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def points(self, dimensions: int) -> Points:
        return read_points(self.path)
