"""The clock of a recording: its rate, its lost samples, and where the signal begins and ends."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from semcomm.captures.correlation import Clock
from semcomm.captures.response import Lock
from semcomm.captures.search import Match, is_confirmed
from semcomm.captures.tracking import Fix, TimingTracker, scatter

FEW_BLOCKS, MANY_BLOCKS = 24, 128  # to look at; the few will do if the clock never moves
NEIGHBOURS = 12  # fixes over which a polarisation is taken to stand still
STEADY_PHASE = 0.25  # radians around a line
SMALLEST_DRIFT = 1 / 3  # of the smallest jump that the tracker would notice


class Stretch(NamedTuple):
    """Samples without a loss among them. Between its knots the clock is steady."""

    symbols: np.ndarray  # of the knots: whole numbers, from the first symbol to one past the last
    samples: np.ndarray
    fixes: list[Fix]


class Timing(NamedTuple):
    ratio: float
    carrier: float
    stretches: list[Stretch]
    is_steady: bool  # whether the response keeps its shape

    @property
    def has_wander(self) -> bool:
        return any(len(stretch.symbols) > 2 for stretch in self.stretches)

    @property
    def fixes(self) -> list[Fix]:
        return [fix for stretch in self.stretches for fix in stretch.fixes]

    def excerpt(self, most: int, block: int) -> tuple[float, int, int]:
        """The first sample and symbol of the longest stretch, and its symbols in whole blocks."""
        symbols, samples, _ = max(self.stretches, key=lambda each: np.ptp(each.symbols))
        return samples[0], symbols[0], min(most, np.ptp(symbols)) // block * block


def _ratio(tracker: TimingTracker, groups: list[list[Fix]]) -> float:
    """By weighted least squares. It is a whole number unless the drift from that is clear."""
    rows = []
    for group in groups:
        inner = group[1:-1] if len(group) > 5 and len(groups) > 1 else group
        own = np.array([(fix.sample, fix.symbol, fix.snr) for fix in inner])
        own[:, :2] -= np.average(own[:, :2], 0, own[:, 2])
        rows.append(own[:, :2] * np.sqrt(own[:, 2:]))
    samples, symbols = np.vstack(rows).T
    ratio, error = tracker.lock.clock.ratio, 0.1 / tracker.lock.length
    spare = len(samples) - len(groups) - 1
    if spare > 0 and abs(ratio * (samples @ symbols) / (samples @ samples) - 1) < 0.01:
        ratio = float(samples @ samples / (samples @ symbols))
        residuals = symbols - samples / ratio
        error = ratio * math.sqrt(residuals @ residuals / spare / (samples @ samples))
        error *= 1 + 4 / spare  # few fixes know their own scatter poorly
    whole = float(max(1, round(ratio)))
    offset = abs(ratio / whole - 1)
    drift = offset * (groups[-1][-1].sample - groups[0][0].sample + tracker.span) / ratio
    is_clear = offset > 5 * error and drift > SMALLEST_DRIFT * tracker.smallest_jump
    return ratio if is_clear or (offset > 1e-3 and drift > 1) else whole


def _end(
    tracker: TimingTracker, group: list[Fix], clock: Clock, rival: Clock | None, sign: int
) -> int:
    """The symbol at which a stretch begins (sign -1) or ends (sign 1).

    The rival is the clock of the next stretch on that side. Where the signal stops near an end of
    the pattern, it is taken to stop there.
    """
    length, period = tracker.lock.length, tracker.correlator.period
    last, limit = group[::sign][-1], len(tracker.correlator.rx.columns) * (sign > 0)
    beyond = [
        middle for middle in sorted(tracker.fixes)[::sign] if sign * (middle - last.sample) > 0
    ]
    # A fade at the end of the recording is part of the channel, like those within it.
    has_fades = sum(group[0].sample <= n <= group[-1].sample for n in tracker.fixes) > len(group)
    left = abs(limit - last.sample) / tracker.span  # in blocks
    if rival is None and (not beyond or (has_fades and left < 4)):
        symbol, guard, reach = clock.symbol_at(limit), 0.0, (left + 0.5) * length
    else:
        inside = max(group[::sign][-2:], key=lambda fix: fix.strength)
        edge = tracker.edge(clock, inside, beyond[0] + sign * tracker.span / 2, rival)
        is_silent = rival is None or tracker.fixes[beyond[0]] is None
        symbol, guard = clock.symbol_at(edge), length / 4 + tracker.spread / 2
        reach = is_silent * (length + tracker.spread) / 2
    boundary = period * round(symbol / period)
    is_recorded = sign * (clock.symbol_at(limit) - boundary) >= 0
    if is_recorded and abs(boundary - symbol) < reach < period / 4:
        return boundary
    return round(symbol - sign * guard)


def _stretch(
    tracker: TimingTracker, group: list[Fix], clock: Clock, first: int, stop: int
) -> Stretch:
    """With more knots than its ends, if the clock wanders by more than the fixes' noise."""
    symbols = np.array([fix.symbol for fix in group])
    errors = np.array([fix.sample - clock.sample_at(fix.symbol) for fix in group])
    noise = scatter(np.diff(errors, 2)) / math.sqrt(6)
    least = clock.ratio * SMALLEST_DRIFT * tracker.smallest_jump
    knots, wander = np.array([first, stop]), np.zeros(2)
    if len(group) >= 16 and scatter(errors) > max(3 * noise, least):
        knots = np.unique(np.r_[first, symbols.round().astype(int).clip(first, stop), stop])
        wander = np.interp(knots, symbols, gaussian_filter1d(errors, 0.8, mode="nearest"))
    return Stretch(knots, clock.sample + (knots - clock.symbol) * clock.ratio + wander, group)


def _pairs_row_by_row(tracker: TimingTracker, clock: Clock) -> bool:
    """Then a silence at either end is an outage of the channel, and counts."""
    period, samples = tracker.correlator.period, len(tracker.correlator.rx.columns)
    delay = (clock.symbol + period / 2) % period - period / 2
    return samples == clock.ratio * period and abs(delay) < 1 + tracker.spread


def _tracked(lock: Lock, blocks: int) -> Timing | None:
    """From about so many blocks. None if those are too few for what they show."""
    tracker = TimingTracker(lock)
    tracker.walk(blocks)
    if len(tracker.found()) < 2:
        return None
    tracker.fill_in()
    groups = tracker.groups()
    ratio = _ratio(tracker, groups)
    offsets = [[fix.symbol - fix.sample / ratio for fix in group] for group in groups]
    is_plain = len(groups[0]) == len(tracker.fixes) and np.ptp(offsets[0]) < 0.1
    if blocks < MANY_BLOCKS and not (is_plain and ratio.is_integer()):
        return None
    clocks = [Clock(0, float(np.median(own)), ratio, lock.clock.carrier) for own in offsets]
    stretches = []
    for group, clock, before, after in zip(
        groups, clocks, [None, *clocks[:-1]], [*clocks[1:], None], strict=True
    ):
        first, stop = _end(tracker, group, clock, before, -1), _end(tracker, group, clock, after, 1)
        if len(groups) == 1 and _pairs_row_by_row(tracker, clock):
            first = lock.correlator.period * round(clock.symbol / lock.correlator.period)
            stop = first + round(len(lock.correlator.rx.columns) / ratio)
        if stop > first:
            stretches.append(_stretch(tracker, group, clock, first, stop))
    return Timing(ratio, lock.clock.carrier, stretches, tracker.is_steady) if stretches else None


def _untracked(lock: Lock) -> Timing | None:
    """For a signal so weak that no block alone can be located: the lock's clock throughout."""
    clock, period = lock.clock, lock.correlator.period
    if not is_confirmed(Match(lock.correlator, clock, lock.length, len(lock.mask) // 2)):
        return None
    whole = max(1, round(clock.ratio))
    if abs(clock.ratio / whole - 1) * len(lock.correlator.rx.columns) < clock.ratio:
        clock = clock._replace(ratio=float(whole))
    symbols = np.array(
        [round(clock.symbol_at(end)) for end in (0, len(lock.correlator.rx.columns))]
    )
    far = len(lock.correlator.rx.columns) * (0.1 if clock.symbol > symbols.mean() else 0.9)
    there = clock._replace(sample=round(far), symbol=clock.symbol_at(round(far)))
    is_looped = np.ptp(symbols) > 1.5 * period and is_confirmed(
        Match(lock.correlator, there, lock.length)
    )
    if not is_looped:
        first = period * math.floor(clock.symbol / period)
        symbols = symbols.clip(first, first + period)
    fix = Fix(clock.sample, clock.symbol, 0, 0, lock.templates[0].reshape(1, 1, -1), 0)
    samples = clock.sample + (symbols - clock.symbol) * clock.ratio
    return Timing(clock.ratio, clock.carrier, [Stretch(symbols, samples, [fix])], False)


def _phases(fixes: list[Fix]) -> np.ndarray:
    """Unwrapped. Each fix is compared with a running mean, since errors between pairs add up."""
    phases, mean = [0.0], fixes[0].response
    for count, fix in enumerate(fixes[1:], 2):
        phases.append(phases[-1] + np.angle(np.vdot(mean, fix.turned(-phases[-1]).response)))
        mean = mean + (fix.turned(-phases[-1]).response - mean) / min(count, NEIGHBOURS)
    return np.array(phases)


def _with_fitted_carrier(timing: Timing) -> Timing:
    """Where the phase of the fixes lies on a line, its slope corrects the carrier."""
    rows = []
    for _, _, fixes in timing.stretches:
        own = np.c_[[fix.sample for fix in fixes], _phases(fixes)]
        rows.append(own - own.mean(0))
    samples, phases = np.vstack(rows).T
    if len(samples) < 6 + len(rows):
        return timing
    slope, level = np.polyfit(samples, phases, 1)
    for _ in range(3):  # a jump of the phase near one end would tilt the line
        errors = phases - slope * samples - level
        is_usual = np.abs(errors) <= 4 * scatter(errors)
        slope, level = np.polyfit(samples[is_usual], phases[is_usual], 1)
    if (phases - slope * samples - level)[is_usual].std() > STEADY_PHASE:
        return timing
    stretches = [
        each._replace(fixes=[fix.turned(-slope * fix.sample) for fix in each.fixes])
        for each in timing.stretches
    ]
    return timing._replace(carrier=timing.carrier + slope / (2 * np.pi), stretches=stretches)


def _split_at_wrap(timing: Timing, period: int) -> Timing:
    """One pass that was shifted circularly has a jump in its carrier's phase, where it wraps."""
    (first, *_, stop), samples, fixes = timing.stretches[0]
    is_one_pass = len(timing.stretches) == 1 and not timing.has_wander and stop - first <= period
    if abs(timing.carrier) * np.ptp(samples) < 1 or not is_one_pass:
        return timing
    symbol = 0 if first < 0 else period
    sample = samples[0] + (symbol - first) * timing.ratio
    early, late = ([fix for fix in fixes if (fix.sample > sample) == side] for side in (0, 1))
    if not (early and late) or not first < symbol < stop:
        return timing
    if abs(np.angle(np.vdot(early[-2:][0].response, late[:2][-1].response))) < 2 * STEADY_PHASE:
        return timing
    before = Stretch(np.array([first, symbol]), np.array([samples[0], sample]), early)
    after = Stretch(np.array([symbol, stop]), np.array([sample, samples[-1]]), late)
    return timing._replace(stretches=[before, after])


def timing_of(lock: Lock) -> Timing | None:
    """None if the lock doesn't hold. The first symbol lies within half a period of symbol 0."""
    timing = _tracked(lock, FEW_BLOCKS) or _tracked(lock, MANY_BLOCKS) or _untracked(lock)
    if timing is None:
        return None
    shift = lock.correlator.period * round(timing.stretches[0].symbols[0] / lock.correlator.period)
    counted = [each._replace(symbols=each.symbols - shift) for each in timing.stretches]
    timing = timing._replace(stretches=counted)
    has_phase = lock.correlator.is_linear and (lock.correlator.parts == 2 or timing.carrier)
    if not has_phase:
        return timing
    return _with_fitted_carrier(_split_at_wrap(timing, lock.correlator.period))
