"""The search for tx in rx, over delays, sample rates, carriers and mirror images.

A short probe of rx is correlated with tx under each guess, the likeliest guesses first. The best
is then tested on other samples, and only that test decides whether tx is found.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from semcomm.captures.correlation import (
    Clock,
    Correlator,
    Profile,
    colour_of,
    correlations,
    power_of,
    surprise,
)
from semcomm.captures.guesses import SHORT_PROBE, Effort, Guesses

FOUND = 25  # the surprise, in nats, that the test asks for
COINCIDENCES = 16  # of the two sides' largest values, whose energy the test also asks for
OTHER_PATHS = 3  # that may be as strong as the one that is tested
TEST_BLOCKS, TEST_LAGS = 16, 1024
NEAR = 2**14  # symbols on each side of the expected place, which are searched first
NEARBY = 256  # the same, where the place is known but for the spread of the response
CELLS = 6e7  # correlations for one effort, which take about half a second
WIDEST = 512  # window of lags; dispersion leaves little of a nonlinear feature
PIECE = 2**20  # symbols of tx that are searched at once
MIN_PERIOD = 31  # symbols; a shorter pattern could fit by chance
CELLS_AT_ONCE, CELLS_BETWEEN_TESTS = 2**17, 4e6
CELLS_FOR_A_PROBE = 5e4  # what its resampling costs


class Match(NamedTuple):
    """Where a probe of `length` symbols, which starts at the clock's sample, fits tx."""

    correlator: Correlator
    clock: Clock
    length: int
    width: int = 1  # of the window of lags
    surprise: float = 0.0
    share: float = 0.0  # of the probe's power that the window explains


class SentSpectra:
    """A range of tx, ready to be correlated with probes of one length by overlap-save."""

    def __init__(self, correlator: Correlator, symbols: range, length: int) -> None:
        self.symbols, self.length, self.cells = symbols, length, 0
        self.size = fft.next_fast_len(min(4 * length, len(symbols) + length))
        hop = self.size - length
        sent = correlator.sent(symbols.start, -(-len(symbols) // hop) * hop + length)
        self.spectra = fft.fft(sliding_window_view(sent, self.size, 1)[:, ::hop])
        self.colour = max(1, colour_of(sent[:, :4096]))

    def _powers(self, probes: np.ndarray) -> np.ndarray:
        """(probes, channels, length) -> (probes, symbols): the power with the probe put there."""
        hop = self.size - self.length
        self.cells += math.prod(probes.shape[:2]) * len(self.spectra) * len(self.symbols)
        powers = np.zeros((len(probes), self.spectra.shape[1], hop), np.float32)
        for heard in fft.fft(probes, self.size).conj().swapaxes(0, 1):
            for sent in self.spectra:
                powers += power_of(fft.ifft(heard[:, None] * sent, overwrite_x=True)[..., :hop])
        return powers.reshape(len(probes), -1)[:, : len(self.symbols)]

    def best(self, correlator: Correlator, clock: Clock, offsets: np.ndarray) -> Match:
        """Over all places and windows, and over these carrier offsets in cycles for each symbol."""
        probe = correlator.received(clock, clock.sample, self.length)
        shape = len(probe) * len(self.spectra) * correlator.parts / 2
        best = Match(correlator, clock, self.length)
        widest = WIDEST if correlator.is_linear else WIDEST // 16
        batches = math.ceil(len(offsets) * len(self.symbols) / CELLS_AT_ONCE)
        for batch in np.array_split(offsets, min(batches, len(offsets))):
            turns = np.exp(-2j * np.pi * np.outer(batch, np.arange(self.length)))
            sums = self._powers(probe * turns[:, None].astype(np.complex64))
            mean, width = float(sums.mean()) + 1e-30, 2
            while width <= min(widest, max(8, len(self.symbols) // 16)):
                windows = sums[:, 1:] + sums[:, :-1]
                row, place = divmod(int(windows.argmax()), windows.shape[1])
                ratio = float(windows[row, place]) / (mean * width)
                score = float(surprise(ratio, shape * max(1, width / (2 * self.colour))))
                if score > best.surprise:
                    symbol = self.symbols.start + (place + 1) * (width // 2)
                    carrier = clock.carrier + batch[row] / clock.ratio
                    share = (ratio - 1) * width / self.length
                    found = clock._replace(symbol=symbol, carrier=float(carrier))
                    best = Match(correlator, found, self.length, width, score, share)
                sums, width = windows[:, 0:-2:4] + windows[:, 2::4], 4 * width
        return best


def blocks_around(match: Match, count: int, length: int) -> tuple[int, int]:
    """The first sample and the number of up to `count` blocks of rx, with the probe among them."""
    step, samples = length * match.clock.ratio, len(match.correlator.rx.columns)
    count = max(1, min(count, int(samples / step)))
    start = match.clock.sample - (count - 1) // 2 * step
    return int(max(0, min(start, samples - count * step))), count


def confirmed_lag(match: Match) -> int | None:
    """The clearest lag near the match's, if samples that the search hasn't used show one."""
    correlator, clock, length = match.correlator, match.clock, match.length
    step, samples = length * clock.ratio, len(correlator.rx.columns)
    lags = min(max(TEST_LAGS, 8 * match.width), (correlator.period - 1) // 2)
    before = min(TEST_BLOCKS // 2, int(clock.sample / step))
    count = min(TEST_BLOCKS, before + int((samples - clock.sample) / step))
    if count < 2:
        return None
    start, is_fresh = round(clock.sample - before * step), np.arange(count) != before
    x, y = correlator.blocks(clock, start, count, length, lags)
    x, y = x[is_fresh], y[is_fresh]
    # Chance grows where large values meet, as they do in bursts.
    powers = [power_of(side).sum(1, keepdims=True, dtype=float) for side in (x, y)]
    chance = correlations(*powers)[:, 0, 0].real
    chance = chance.clip(min=1e-9 * chance.max() + 1e-300)
    responses = correlations(x, y)
    profile = Profile.of(responses, correlator.parts, chance)
    reach = match.width + TEST_BLOCKS // 2
    is_near = np.abs(np.arange(-lags, lags + 1)) <= reach
    if not (is_clear := profile.support(FOUND) & is_near).any():
        return None
    # A few rare values can coincide, which no gamma law allows for.
    power, largest = (
        power_of(responses).sum((0, 1, 2), dtype=float),
        powers[0].max() * powers[1].max(),
    )
    usual = is_clear.sum() * power[~is_clear].mean()
    if power[is_clear].sum() - usual < COINCIDENCES * largest + 6 * math.sqrt(usual * largest):
        return None
    # Pilots or a frame's header fit at many lags, and say nothing about the rest of tx.
    others = (profile.ratio[~is_near] - 1)[: (~is_near).sum() // is_near.sum() * is_near.sum()]
    others = np.sort(others.reshape(-1, is_near.sum()).sum(1))[:-OTHER_PATHS]
    if (profile.ratio[is_near] - 1).sum() < 1.5 * others.max(initial=0):
        return None
    return int((profile.ratio * is_near).argmax()) - lags


def is_confirmed(match: Match) -> bool:
    return confirmed_lag(match) is not None


def _explained_power(match: Match) -> float:
    """The power in rx that is linear in tx. Blocks are short, since the carrier is still coarse."""
    length, reach = match.length // 4, match.width + TEST_BLOCKS // 2
    start, count = blocks_around(match, 4 * TEST_BLOCKS, length)
    lags = min(4 * reach + 64, (match.correlator.period - 1) // 2)
    responses = match.correlator.responses(match.clock, start, count, length, lags)
    power = power_of(responses).sum((1, 2), dtype=float).mean(0)
    excess = (power - np.median(power))[max(0, lags - reach) : lags + reach + 1]
    return max(0.0, excess.sum() / length**2)


def _first_confirmed(proposals: Iterable[tuple[Match, float]], cells: float) -> Match | None:
    """Tests the best of the proposals so far, from time to time, until their cost reaches `cells`.

    A shift-register sequence resembles itself at other rates, so the first that fits won't do.
    """
    best, tested, spent, tested_at = None, 0.0, 0.0, 0.0
    for match, cost in proposals:
        spent += cost
        best = match if best is None or match.surprise > best.surprise else best
        is_due = spent - tested_at > CELLS_BETWEEN_TESTS or best.share > 0.7
        if is_due and best.surprise > max(tested, math.log(spent)):
            if is_confirmed(best):
                return best
            tested, tested_at = best.surprise, spent
        if spent > cells:
            break
    return best if best is not None and best.surprise > tested and is_confirmed(best) else None


class Search:
    """For one recording, and one or more readings of tx: bits can be grouped in several ways."""

    def __init__(
        self,
        readings: Sequence[np.ndarray],
        rx: np.ndarray,
        ratio: float | None = None,
        delay: float | None = None,
        is_bits: bool = False,
    ) -> None:
        self.guesses, self.delay = Guesses(readings, rx, ratio, delay, is_bits), delay or 0.0
        self.longest, self.cells = max(map(len, readings)), CELLS * min(len(readings), 3)

    def _proposals(self, effort: Effort, piece: int | None) -> Iterator[tuple[Match, float]]:
        """In the piece of tx that starts at this symbol, or else around the expected delay."""
        references: dict[tuple[int, int, range], SentSpectra] = {}
        is_early = piece is None and self.longest > 2 * NEAR
        for correlator, clock, length, offsets in self.guesses.of(effort, is_early):
            symbols = range(correlator.period)[piece or 0 :][:PIECE]
            if piece is None and len(symbols) > 2 * NEAR:
                middle = round((clock.sample / clock.ratio - self.delay) / NEAR) * NEAR
                symbols = range(middle - NEAR, middle + NEAR)
            if len(symbols) < MIN_PERIOD:
                continue
            if (key := (id(correlator.tx), length, symbols)) not in references:
                references[key] = SentSpectra(correlator, symbols, length)
            reference, before = references[key], references[key].cells
            match = reference.best(correlator, clock, offsets)
            yield match, reference.cells - before + CELLS_FOR_A_PROBE

    def first_match(self, effort: Effort, is_near: bool) -> Match | None:
        """Near the expected delay, which covers all of a short tx; or all over a long one."""
        pieces = [None] if is_near else range(0, self.longest * (self.longest > 2 * NEAR), PIECE)
        for piece in pieces:
            if match := _first_confirmed(self._proposals(effort, piece), self.cells):
                return match
        return None

    def attempt(self, effort: Effort, is_near: bool) -> Match | None:
        """As `first_match`, and then the best way to compare the two sides at that place."""
        match = self.first_match(effort, is_near)
        return match and self._regrouped(match if effort.is_linear else self._as_linear(match))

    def _with_any_carrier(self, correlator: Correlator, clock: Clock, reach: int) -> list[Match]:
        """Linear matches at a clock's ratio, within `reach` symbols of its place, best first."""
        symbols = range(round(clock.symbol) - reach, round(clock.symbol) + reach)
        symbols = min(symbols, range(correlator.period), key=len)
        correlator = replace(correlator, is_linear=True)
        guesses = list(self.guesses.carriers_at(correlator, clock))
        reference = SentSpectra(correlator, symbols, guesses[0].length)
        found = [reference.best(each.correlator, each.clock, each.offsets) for each in guesses]
        return sorted(found, key=lambda each: -each.surprise)

    def _as_linear(self, match: Match) -> Match:
        """Features don't show the carrier. In a PRBS they also fit at a place that is wrong."""
        start, count = blocks_around(match, 128, 2 * SHORT_PROBE)
        lags = min(match.width + TEST_BLOCKS // 2, (match.correlator.period - 1) // 2)
        responses = match.correlator.responses(match.clock, start, count, 2 * SHORT_PROBE, lags)
        strongest = power_of(responses).sum((1, 2)).max(1).argmax()
        sample = round(start + (2 * strongest + 0.5) * SHORT_PROBE * match.clock.ratio)
        clock = Clock(sample, match.clock.symbol_at(sample), match.clock.ratio)
        for reach in (NEARBY, NEAR):
            found = self._with_any_carrier(match.correlator, clock, reach)
            if best := next(filter(is_confirmed, found), None):
                return best
        return match

    def _regrouped(self, match: Match) -> Match:
        """Bits in groups of a wrong size fit in part. The right size explains the most of rx."""
        if len(self.guesses.tx) == 1 or not match.correlator.is_linear:
            return match
        clock, found = match.clock, []
        for tx in self.guesses.tx:
            scale = tx.columns.shape[1] / match.correlator.tx.columns.shape[1]
            if clock.ratio * scale > 0.97:
                ratio = 1.0 if clock.ratio * scale < 1.005 else clock.ratio * scale
                own = Clock(clock.sample, clock.symbol / scale, ratio)
                correlator = replace(match.correlator, tx=tx)
                found.append(self._with_any_carrier(correlator, own, NEARBY)[0])
        found = [each for each in found if is_confirmed(each)] or [match]
        sizes = np.array([each.correlator.tx.columns.shape[1] for each in found])
        powers = np.array([_explained_power(each) for each in found])
        # Behind a low-pass filter, two symbols in one group explain as much as each does alone.
        return found[int(np.where(powers >= 0.93 * powers.max(), sizes, np.inf).argmin())]
