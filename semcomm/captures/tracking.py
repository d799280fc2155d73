"""Following tx through a whole recording: the clock, lost samples, and the signal's ends."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from semcomm.captures.correlation import Clock, power_of, surprise
from semcomm.captures.resampling import advanced
from semcomm.captures.response import CLEAR, UPSAMPLING, Lock, Shape, matched_power, peak_lag
from semcomm.captures.search import PIECE, Reference

FEW_BLOCKS, MANY_BLOCKS, MOST_BLOCKS = 24, 128, 6000  # that are located in a recording
SEARCH_CELLS = 3e8  # for finding tx again, wherever it is lost
SMALLEST_JUMP, SMALLEST_DRIFT = 0.06, 0.02  # in symbols
STEADY = 0.8  # the share of the responses' energy that the templates must explain


class Fix(NamedTuple):
    """A block of rx whose place in tx is known."""

    sample: float  # its middle
    symbol: float  # there
    strength: float  # the matched power
    snr: float  # the same, over what chance gives
    response: np.ndarray  # (rx, tx, lags), aligned with the templates
    noise: float  # in the response, at one lag


class Stretch(NamedTuple):
    """Samples without a loss among them. Between its knots the clock is steady."""

    symbols: np.ndarray  # of the knots: whole numbers, from the first symbol to one past the last
    samples: np.ndarray
    fixes: list[Fix]


@dataclass(frozen=True)
class Timing:
    ratio: float
    stretches: list[Stretch]
    is_steady: bool  # whether the response keeps its shape

    @property
    def has_wander(self) -> bool:
        return any(len(stretch.symbols) > 2 for stretch in self.stretches)

    def excerpt(self, most: int, block: int) -> tuple[float, int, int]:
        """The first sample and symbol of the longest stretch, and its symbols in whole blocks."""
        symbols, samples, _ = max(self.stretches, key=lambda each: np.ptp(each.symbols))
        return samples[0], symbols[0], min(most, np.ptp(symbols)) // block * block


def _scatter(values: np.ndarray) -> float:
    """A standard deviation that outliers don't raise."""
    return 1.48 * float(np.median(np.abs(values))) if len(values) else 0.0


class Tracker:
    def __init__(self, lock: Lock) -> None:
        self.lock, self.correlator = lock, lock.correlator
        self.span = lock.length * lock.clock.ratio  # of a block, in samples
        self.ends = self.span / 2, max(self.span, len(self.correlator.rx.columns)) - self.span / 2
        self.extent = len(lock.mask) // 2
        slack = max(32 * lock.colour, 2 * self.extent)
        self.slack = int(min(slack, (self.correlator.period - 1) // 2))
        self.spread = Shape.of(power_of(lock.templates).sum(0)).spread
        self.cells = SEARCH_CELLS
        self.reference: Reference | None = None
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
            self.reference = Reference(self.correlator, symbols, self.lock.length)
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

    def _found(self) -> list[Fix]:
        return [fix for _, fix in sorted(self.fixes.items()) if fix is not None]

    def _walk(self, count: int) -> None:
        """Over evenly spaced blocks, outwards from the first match."""
        count = min(count, 1 + math.ceil((self.ends[1] - self.ends[0]) / self.span))
        middles, anchor = np.linspace(*self.ends, count), self.lock.clock.sample + self.span / 2
        self.fixes = {}
        if count == 1 or np.abs(middles - anchor).min() > self.span:
            self._visit(anchor, self.lock.clock)
        for side in (middles[middles >= anchor], middles[middles < anchor][::-1]):
            clock = self.lock.clock
            for middle in side.tolist():
                clock = self._visit(middle, clock)

    def _is_steady(self) -> bool:
        fixes = self._found()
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
        chance = min(6 * _scatter(errors / sizes), 4 * self.lock.colour + self.spread)
        return np.abs(errors) > np.maximum(self.smallest_jump, chance * sizes)

    @functools.cached_property
    def smallest_jump(self) -> float:
        """Where the paths fade one by one, the response moves within its own width."""
        return SMALLEST_JUMP * self.lock.colour if self._is_steady() else 2 + 2 * self.spread

    def _fill_in(self) -> None:
        """Locates more blocks wherever neighbours disagree, until they touch."""
        while len(self.fixes) < MOST_BLOCKS:
            fixes, count = self._found(), len(self.fixes)
            jumps_after = {f.sample for f, j in zip(fixes, self._jumps(fixes), strict=False) if j}
            for (early, one), (late, other) in itertools.pairwise(sorted(self.fixes.items())):
                known = [self._clock_of(fix) for fix in (one, other) if fix is not None]
                is_open = len(known) == 1 or (len(known) == 2 and early in jumps_after)
                if is_open and late - early > 1.5 * self.span:
                    self._visit((early + late) / 2, *known)
            if len(self.fixes) == count:
                return

    def _groups(self) -> list[list[Fix]]:
        """Runs of fixes on one clock. A fix that agrees with neither neighbour is left out."""

        def split(fixes: list[Fix]) -> list[list[Fix]]:
            cuts = [0, *(1 + np.flatnonzero(self._jumps(fixes))), len(fixes)]
            return [fixes[first:stop] for first, stop in itertools.pairwise(cuts)]

        kept = [fix for group in split(self._found()) if len(group) > 1 for fix in group]
        return split(kept or [max(self._found(), key=lambda fix: fix.snr)])

    def _ratio(self, groups: list[list[Fix]]) -> float:
        """By weighted least squares. It is a whole number unless the drift from that is clear."""
        rows = []
        for group in groups:
            inner = group[1:-1] if len(group) > 5 and len(groups) > 1 else group
            own = np.array([(fix.sample, fix.symbol, fix.snr) for fix in inner])
            own[:, :2] -= np.average(own[:, :2], 0, own[:, 2])
            rows.append(own[:, :2] * np.sqrt(own[:, 2:]))
        samples, symbols = np.vstack(rows).T
        ratio, error = self.lock.clock.ratio, 0.5 / self.lock.length
        if (spare := len(samples) - len(groups) - 1) > 0:
            ratio = float(samples @ samples / (samples @ symbols))
            residuals = symbols - samples / ratio
            error = ratio * math.sqrt(residuals @ residuals / spare / (samples @ samples))
            error *= 1 + 4 / spare  # few fixes know their own scatter poorly
        offset, whole = abs(ratio / max(1, round(ratio)) - 1), float(max(1, round(ratio)))
        drift = offset * (groups[-1][-1].sample - groups[0][0].sample + self.span) / ratio
        least = SMALLEST_DRIFT / SMALLEST_JUMP * self.smallest_jump
        return ratio if offset > 5 * error and drift > least else whole

    def _edge(self, clock: Clock, inside: Fix, outside: float, rival: Clock | None) -> float:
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

    def _end(self, group: list[Fix], clock: Clock, rival: Clock | None, sign: int) -> int:
        """The symbol at which a stretch begins (sign -1) or ends (sign 1)."""
        length, period = self.lock.length, self.correlator.period
        ordered, reach = group[::sign], float(length)
        beyond = [
            (n, f)
            for n, f in sorted(self.fixes.items())[::sign]
            if (n - ordered[-1].sample) * sign > 0
        ]
        inside = max(ordered[-2:], key=lambda fix: fix.strength)
        limit = len(self.correlator.rx.columns) * (sign > 0)
        # A fade at the end of the recording is part of the channel, like those within it.
        misses = [
            n
            for n, fix in self.fixes.items()
            if fix is None and group[0].sample < n < group[-1].sample
        ]
        is_faded = bool(misses) and abs(limit - ordered[-1].sample) < 4 * self.span
        if rival is None and (not beyond or is_faded):
            edge, guard = limit, 0.0
            reach += abs(limit - ordered[-1].sample) / clock.ratio - length / 2
        else:
            outside = beyond[0][0] + sign * self.span / 2 if beyond else limit
            edge, guard = self._edge(clock, inside, outside, rival), length / 4 + self.spread / 2
        symbol = clock.symbol_at(edge)
        boundary = period * round(symbol / period)
        is_within = sign * (clock.symbol_at(limit) - boundary) >= 0
        if rival is None and is_within and abs(boundary - symbol) < reach < period / 4:
            return boundary
        return round(symbol - sign * guard)

    def _stretch(self, group: list[Fix], clock: Clock, first: int, stop: int) -> Stretch:
        """With more knots than its ends, if the clock wanders by more than the fixes' noise."""
        symbols = np.array([fix.symbol for fix in group])
        errors = np.array([fix.sample - clock.sample_at(fix.symbol) for fix in group])
        noise, size = _scatter(np.diff(errors, 2)) / math.sqrt(6), _scatter(errors)
        least = clock.ratio * SMALLEST_DRIFT / SMALLEST_JUMP * self.smallest_jump
        knots, wander = np.array([first, stop]), np.zeros(2)
        if len(group) >= 16 and size > max(3 * noise, least):
            knots = np.unique(np.r_[first, symbols.round().astype(int).clip(first, stop), stop])
            wander = np.interp(knots, symbols, gaussian_filter1d(errors, 0.8, mode="nearest"))
        return Stretch(knots, clock.sample + (knots - clock.symbol) * clock.ratio + wander, group)

    def _untracked(self) -> Timing:
        """For a signal so weak that no block alone can be located: the lock's clock throughout."""
        clock, lags = self.lock.clock, len(self.lock.mask)
        ends = (clock.symbol_at(sample) for sample in (0, len(self.correlator.rx.columns)))
        symbols = np.array([round(end) for end in ends])
        if symbols[1] - symbols[0] < 1.5 * self.correlator.period:
            first = self.correlator.period * round(symbols[0] / self.correlator.period)
            symbols = symbols.clip(first, first + self.correlator.period)
        fix = Fix(clock.sample, clock.symbol, 0, 0, self.lock.templates[0].reshape(1, 1, lags), 0)
        samples = clock.sample + (symbols - clock.symbol) * clock.ratio
        return Timing(clock.ratio, [Stretch(symbols, samples, [fix])], False)

    def timing(self) -> Timing:
        """Symbols are counted so that the first lies within half a period of symbol 0."""
        stretches, ratio, period = *self._stretches(), self.correlator.period
        timing = (
            Timing(ratio, stretches, self.smallest_jump < 2) if stretches else self._untracked()
        )
        shift = period * round(timing.stretches[0].symbols[0] / period)
        counted = [each._replace(symbols=each.symbols - shift) for each in timing.stretches]
        return replace(timing, stretches=counted)

    def _stretches(self) -> tuple[list[Stretch], float]:
        for count in (FEW_BLOCKS, MANY_BLOCKS):
            self._walk(count)
            if not self._found():
                continue
            self._fill_in()
            groups = self._groups()
            ratio = self._ratio(groups)
            is_plain = len(groups[0]) == len(self.fixes) and ratio.is_integer()
            if is_plain and np.ptp([f.symbol - f.sample / ratio for f in groups[0]]) < 0.1:
                break
        if len(self._found()) < 2:
            return [], math.nan
        clocks: list[Clock] = []
        for group in groups:
            offset = float(np.median([fix.symbol - fix.sample / ratio for fix in group]))
            clocks.append(self.lock.clock._replace(sample=0, symbol=offset, ratio=ratio))
        stretches = []
        for group, clock, before, after in zip(
            groups, clocks, [None, *clocks], [*clocks[1:], None], strict=False
        ):
            first, stop = self._end(group, clock, before, -1), self._end(group, clock, after, 1)
            if stop > first:
                stretches.append(self._stretch(group, clock, first, stop))
        return stretches, ratio
