"""Locating blocks of rx in tx, all through a recording."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from semcomm.captures.correlation import Clock, power_of, surprise
from semcomm.captures.resampling import advanced
from semcomm.captures.response import CLEAR, UPSAMPLING, Lock, Shape, matched_power, peak_lag
from semcomm.captures.search import PIECE, SentSpectra

MOST_BLOCKS = 6000  # that are located in a recording
SEARCH_CELLS = 3e8  # for finding tx again, wherever it is lost
SMALLEST_JUMP = 0.06  # symbols
STEADY = 0.8  # the share of the responses' energy that the templates must explain


class Fix(NamedTuple):
    """A block of rx whose place in tx is known."""

    sample: float  # its middle
    symbol: float  # there
    strength: float  # the matched power
    snr: float  # the same, over what chance gives
    response: np.ndarray  # (rx, tx, lags), aligned with the templates
    noise: float  # in the response, at one lag

    def turned(self, angle: float) -> "Fix":
        return self._replace(response=self.response * np.exp(1j * angle))


def scatter(values: np.ndarray) -> float:
    """A standard deviation that outliers don't raise."""
    return 1.48 * float(np.median(np.abs(values))) if len(values) else 0.0


class TimingTracker:
    """Keeps a fix, or None, for the middle of each block that it has looked at."""

    def __init__(self, lock: Lock) -> None:
        self.lock, self.correlator = lock, lock.correlator
        self.span = lock.length * lock.clock.ratio  # of a block, in samples
        self.ends = self.span / 2, max(self.span, len(self.correlator.rx.columns)) - self.span / 2
        self.extent = len(lock.mask) // 2
        slack = max(32 * lock.colour, 2 * self.extent)
        self.slack = int(min(slack, (self.correlator.period - 1) // 2))
        self.spread = Shape.of(power_of(lock.templates).sum(0)).spread
        self.cells = SEARCH_CELLS
        self.reference: SentSpectra | None = None
        self.fixes: dict[float, Fix | None] = {}

    def _matched(self, clock: Clock, middle: float) -> tuple[np.ndarray, np.ndarray]:
        start, lags = round(middle - self.span / 2), self.extent + self.slack
        responses = self.correlator.responses(clock, start, 1, self.lock.length, lags)
        return responses[0], matched_power(responses, self.lock.templates)[0]

    def _locate(self, clock: Clock, middle: float) -> Fix | None:
        """Near where the clock expects it."""
        response, power = self._matched(clock, middle)
        snr = float(power.max() / (np.median(power) + 1e-30))
        channels = response.shape[0] * response.shape[1] * self.correlator.parts / 2
        if surprise(snr * (1 - 1 / (3 * channels)), min(channels, 4)) < CLEAR:
            return None
        lag = peak_lag(power)
        aligned = advanced(response, lag)[..., self.slack : self.slack + len(self.lock.mask)]
        noise = float(np.median(power_of(response)) / math.log(2))
        symbol = clock.symbol_at(middle) - lag
        return Fix(middle, symbol, float(power.max()), snr, aligned * self.lock.mask, noise)

    def _search(self, clock: Clock, middle: float) -> Fix | None:
        """Anywhere in tx, or in the piece of a long one that follows the expected place."""
        symbols = range(self.correlator.period)
        if len(symbols) > PIECE:
            first = int(clock.symbol_at(middle) - self.lock.length) // (PIECE // 2) * (PIECE // 2)
            symbols = range(first, first + PIECE)
        if self.reference is None or self.reference.symbols != symbols:
            self.reference = SentSpectra(self.correlator, symbols, self.lock.length)
        probe, before = clock._replace(sample=round(middle - self.span / 2)), self.reference.cells
        match = self.reference.best(self.correlator, probe, np.zeros(1))
        self.cells -= self.reference.cells - before
        return self._locate(match.clock, middle) if match.surprise > CLEAR else None

    def _visit(self, middle: float, *neighbours: Clock) -> Clock:
        """Locates a block from its neighbours' clocks, or else anywhere in tx. Gives its clock."""
        fix = next(filter(None, (self._locate(clock, middle) for clock in neighbours)), None)
        clock, period = neighbours[0], self.correlator.period
        if fix is None and self.cells > 0 and period > 2 * self.slack + 2:
            fix = self._search(clock, middle)
        if fix is not None:
            passes = round((clock.symbol_at(middle) - fix.symbol) / period)
            fix = fix._replace(symbol=fix.symbol + passes * period)
        self.fixes[middle] = fix
        return clock if fix is None else self._clock_of(fix)

    def _clock_of(self, fix: Fix) -> Clock:
        return self.lock.clock._replace(sample=fix.sample, symbol=fix.symbol)

    def found(self) -> list[Fix]:
        return [fix for _, fix in sorted(self.fixes.items()) if fix is not None]

    def walk(self, count: int) -> None:
        """Over evenly spaced blocks, outwards from the first match."""
        count = min(count, 1 + math.ceil((self.ends[1] - self.ends[0]) / self.span))
        middles, anchor = np.linspace(*self.ends, count), self.lock.clock.sample + self.span / 2
        if count == 1 or middles[1] - middles[0] > 3 * self.span:  # a burst could lie between
            for middle in np.unique(np.clip(anchor + self.span * np.arange(-1, 2), *self.ends)):
                self._visit(float(middle), self.lock.clock)
            middles = middles[np.abs(middles - anchor) > 1.5 * self.span]
        for side in (middles[middles >= anchor], middles[middles < anchor][::-1]):
            clock = self.lock.clock
            for middle in side.tolist():
                clock = self._visit(middle, clock)

    @functools.cached_property
    def is_steady(self) -> bool:
        """Whether the response keeps its shape, but for a gain on each channel."""
        fixes = self.found()
        responses = np.array([fix.response for fix in fixes], complex)
        noise = sum(fix.noise for fix in fixes) * responses.shape[1] * responses.shape[2]
        explained = power_of(responses @ self.lock.templates.conj().T).sum()
        explained -= noise * len(self.lock.templates)
        return bool(explained > STEADY * (power_of(responses).sum() - noise * self.lock.mask.sum()))

    def _jumps(self, fixes: list[Fix]) -> np.ndarray:
        """Whether the clock jumps between each fix and the next."""
        samples, symbols, snr = np.array([(f.sample, f.symbol, f.snr) for f in fixes]).T
        if len(fixes) < 2:
            return np.zeros(0, bool)
        gaps, steps = np.diff(samples), np.diff(symbols)
        slopes = steps / gaps
        usual = np.abs(slopes * self.lock.clock.ratio - 1) < 1e-4 + self.smallest_jump / gaps
        order = np.argsort(slopes[usual])
        weights = np.cumsum(gaps[usual][order])
        slope = 1 / self.lock.clock.ratio
        if usual.sum() > 2:
            slope = slopes[usual][order][np.searchsorted(weights, weights[-1] / 2)]
        errors, sizes = steps - slope * gaps, np.sqrt(1 / snr[1:] + 1 / snr[:-1])
        chance = min(6 * scatter(errors / sizes), 4 * self.lock.colour + self.spread)
        return np.abs(errors) > np.maximum(self.smallest_jump, chance * sizes)

    @property
    def smallest_jump(self) -> float:
        """Where the paths fade one by one, the response moves within its own width."""
        return SMALLEST_JUMP * self.lock.colour if self.is_steady else 2 + 2 * self.spread

    def fill_in(self) -> None:
        """Locates more blocks wherever neighbours disagree, until they touch."""
        while len(self.fixes) < MOST_BLOCKS:
            fixes, count = self.found(), len(self.fixes)
            jumps_after = {f.sample for f, j in zip(fixes, self._jumps(fixes), strict=False) if j}
            for (early, one), (late, other) in itertools.pairwise(sorted(self.fixes.items())):
                known = [self._clock_of(fix) for fix in (one, other) if fix is not None]
                is_open = len(known) == 1 or (len(known) == 2 and early in jumps_after)
                if is_open and late - early > 1.5 * self.span:
                    self._visit((early + late) / 2, *known)
            if len(self.fixes) == count:
                return

    def groups(self) -> list[list[Fix]]:
        """Runs of fixes on one clock. A fix that agrees with neither neighbour is left out."""

        def split(fixes: list[Fix]) -> list[list[Fix]]:
            cuts = [0, *(1 + np.flatnonzero(self._jumps(fixes))), len(fixes)]
            return [fixes[first:stop] for first, stop in itertools.pairwise(cuts)]

        kept = [fix for group in split(self.found()) if len(group) > 1 for fix in group]
        return split(kept or [max(self.found(), key=lambda fix: fix.snr)])

    def edge(self, clock: Clock, inside: Fix, outside: float, rival: Clock | None) -> float:
        """The sample where a clock ends: a block around it is half as strong, or a rival's."""

        def strength(own: Clock, middle: float) -> float:
            power, slack = self._matched(own, middle)[1], int(UPSAMPLING * self.smallest_jump / 2)
            return power[max(0, len(power) // 2 - slack) : len(power) // 2 + slack + 1].max()

        def holds(middle: float) -> bool:
            least = inside.strength / 4 if rival is None else strength(rival, middle)
            return strength(clock, middle) > max(least, inside.strength / 4)

        good, bad = inside.sample, outside
        while abs(good - bad) > self.span / 16:
            middle = (good + bad) / 2
            good, bad = (middle, bad) if holds(middle) else (good, middle)
        return (good + bad) / 2
