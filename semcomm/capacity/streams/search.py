"""The default input for a channel with memory: the best of two families."""

from dataclasses import replace
from typing import TypeVar

from semcomm.capacity.streams.base import Bench, Process, StreamInput
from semcomm.capacity.streams.gaussian_process import water_filled, white
from semcomm.capacity.streams.markov_shaping import Constellation, shaped, uniform_grid
from semcomm.receivers.sources import MAX_SYMBOLS

Input = TypeVar("Input", bound=Process)

MIN_GAIN = 0.005  # nats, for a search to go on in the same direction
MAX_BACKOFFS = 8


def best_backoff(bench: Bench, process: Input, rate: float, count: int) -> tuple[Input, float]:
    """On a nonlinear channel, less power may carry more."""
    for _ in range(MAX_BACKOFFS):
        lower = replace(process, backoff=0.7 * process.backoff)
        if (found := bench.rate(lower, count)) < rate + MIN_GAIN:
            break
        process, rate = lower, found
    return process, rate


class BestStream(StreamInput):
    """A Gaussian process with a learned spectrum, or points with a learned Markov source."""

    seeks_capacity = True

    def _gaussian(self, bench: Bench) -> tuple[Process, float]:
        count, start = self.trial_symbols // 2, white(bench.channel.input_dim, bench.limits)
        flat, rate = best_backoff(bench, start, bench.rate(start, count), count)
        filled = water_filled(bench, flat, 4 * self.trial_symbols)
        found = bench.rate(filled, count)
        # Water-filling is best on a linear channel, even where the gain is too small to measure.
        return (filled, found) if found > rate - 4 * count**-0.5 else (flat, rate)

    def _constellation(self, bench: Bench) -> tuple[Constellation | None, float]:
        """Levels are added while they pay."""
        size, count = bench.channel.input_dim, self.trial_symbols // 2
        best, rate = None, -1.0
        for levels in (2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256):
            if levels**size > min(MAX_SYMBOLS, count // 30):
                break
            grid = uniform_grid(levels, size, bench.limits)
            if (found := bench.rate(grid, count)) < rate + MIN_GAIN:
                break
            best, rate = grid, found
        return (None, rate) if best is None else best_backoff(bench, best, rate, count)

    def search(self, bench: Bench) -> Process:
        limits = bench.limits
        points, rate = self._constellation(bench)
        is_signed_power = 2 in limits.moments and not limits.nonnegative
        if points is not None and not is_signed_power:
            return shaped(bench, points, self.trial_symbols)
        gaussian, other = self._gaussian(bench)
        if points is None or other > rate - 2 * (self.trial_symbols // 2) ** -0.5:
            return gaussian
        return shaped(bench, points, self.trial_symbols)
