"""Constellations as inputs: standard ones and the user's own, as they are or shaped."""

from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.alphabet_search import shaped_design
from semcomm.capacity.streams.base import Bench, Process, StreamInput
from semcomm.capacity.streams.markov_shaping import Constellation, shaped
from semcomm.constellations.modulations import Modulation
from semcomm.constellations.shaping import SHAPINGS, Limits
from semcomm.errors import require
from semcomm.receivers.sources import MarkovSource

SYMBOLS_PER_POINT = 25  # that a receiver needs, at the least


class ConstellationRate(StreamInput):
    """Points at the largest scale that the constraint allows. `shaping` also learns the scale."""

    has_labels = True

    def __init__(self, modulation: Modulation) -> None:
        super().__init__(modulation.symbols)
        self.modulation, self.shaping, self.steps = modulation, modulation.shaping, modulation.steps
        self.description = modulation.description

    def _start(self, dimensions: int, limits: Limits) -> Constellation:
        given = self.modulation.constellation(dimensions)
        shape, probability, is_labelled = given.points, given.probability, given.is_labelled
        require(
            shape.shape[1] == dimensions,
            f"these points have {shape.shape[1]} real dimensions, and the channel's input has "
            f"{dimensions}; model=pam has 1, psk 2, and qam 2 or 4",
        )
        shape = shape - shape.min(0).clip(max=0) if limits.nonnegative else shape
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
