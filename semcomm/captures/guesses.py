"""The sample rates, carriers and probes that the search tries, in the order of their likelihood."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semcomm.captures import spectrum
from semcomm.captures.correlation import Clock, Correlator, Signal
from semcomm.captures.framing import levels_in

SHORT_PROBE = 256  # symbols
EXCERPT = 2**16  # samples whose spectrum is taken
SYMBOL_LEVELS = 16  # in each column; with more, tx may be a waveform
SILENCE = 256  # equal rows
MIN_RATIO = 0.999  # a clock can be slow
CARRIER_STEP, RATIO_STEP = 0.7, 1.5  # the cycles and symbols that neighbours part by, in a probe


class Effort(NamedTuple):
    """One round of the search."""

    is_linear: bool
    length: int  # of the probes, in symbols
    ratios: float = 0.0  # how far, as a logarithm, around the band's; 0 for the exact candidates
    carriers: float = 0.0  # how far around the band's centre, in cycles for each symbol
    probes: int = 1


QUICK = (Effort(True, SHORT_PROBE), Effort(False, 4096))
ALL_CARRIERS = Effort(True, SHORT_PROBE, carriers=0.5)
LONGEST = Effort(False, 2**15)
THOROUGH = (
    Effort(True, SHORT_PROBE, carriers=0.02, probes=3),
    Effort(True, SHORT_PROBE, ratios=0.02, carriers=0.015, probes=2),
    ALL_CARRIERS,
    Effort(True, SHORT_PROBE, carriers=0.005, probes=32),
    Effort(True, 2048, carriers=0.004, probes=2),
    Effort(True, SHORT_PROBE, ratios=0.25, carriers=0.02),
    Effort(True, 1024, ratios=0.01, carriers=0.004),
    Effort(True, SHORT_PROBE, ratios=3),
    Effort(False, 1024, ratios=3),
    Effort(True, 8192, carriers=0.0005),
    LONGEST,
)
AT_GIVEN_RATIO = tuple(
    effort._replace(ratios=1e-9) for effort in (QUICK[1], LONGEST, QUICK[0], ALL_CARRIERS)
)


class Guess(NamedTuple):
    correlator: Correlator
    clock: Clock  # its sample is where the probe starts, and its symbol is yet to be found
    length: int
    offsets: np.ndarray  # from the clock's carrier, in cycles for each symbol


def _outwards(reach: float, step: float) -> np.ndarray:
    """0, step, -step, 2 step, … as far as `reach`."""
    steps = np.arange(1, int(reach / step) + 1)
    return step * np.r_[0, np.c_[steps, -steps].ravel()]


def _without_silence(tx: np.ndarray) -> np.ndarray:
    """Padding is replaced by rows drawn from the rest, so that chance is the same at every lag."""
    runs = tx[: len(tx) // SILENCE * SILENCE : 4].reshape(-1, SILENCE // 4 * tx.shape[1])
    is_silent = (runs[:, tx.shape[1] :] == runs[:, : -tx.shape[1]]).all(1).repeat(SILENCE)
    if is_silent.all() or not is_silent.any():
        return tx
    filled, rest = tx.copy(), np.flatnonzero(~is_silent)
    if np.diff(tx[rest[: 64 * SILENCE]], axis=0).any(1).mean() < 0.1:
        return tx  # its pulses are rare throughout
    filled[np.flatnonzero(is_silent)] = tx[np.random.default_rng(0).choice(rest, is_silent.sum())]
    return filled


class Guesses:
    """Holds both sides, and what their spectra suggest."""

    def __init__(
        self,
        readings: Sequence[np.ndarray],
        rx: np.ndarray,
        ratio: float | None,
        delay: float | None,
        is_bits: bool,
    ) -> None:
        self.hint, self.delay = ratio, delay
        self.loud = loud = spectrum.loud_samples(rx)
        middle, spacing = loud[len(loud) // 2], np.diff(loud, prepend=-loud[0]).min()
        start, stop = max(0, loud[0] - spacing // 2), loud[-1] + spacing // 2
        part = slice(max(start, middle - EXCERPT // 2), min(stop, middle + EXCERPT // 2))
        self.tx = [Signal.of(_without_silence(tx), is_bits=is_bits) for tx in readings]
        self.rx = Signal.of(rx, part)
        self.excerpt = self.rx.levels(self.rx.columns[part])
        self.bands = spectrum.bands_of(self.excerpt)
        sent, self.sent_band = self.tx[0].columns[: EXCERPT // 4], spectrum.Band()
        if levels_in(sent) > SYMBOL_LEVELS and len(sent) >= 1024:
            half, outer = spectrum.bands_of(self.tx[0].levels(sent))
            self.sent_band = half if outer.width < 0.9 else self.sent_band

    @functools.cached_property
    def _lines(self) -> list[float]:
        return spectrum.ratios_from_lines(self.excerpt)

    @functools.cached_property
    def _density(self) -> np.ndarray:
        return spectrum.spectral_density(self.excerpt, 2048)

    def _exact_ratios(self, tx: Signal) -> Iterator[float]:
        """Candidates that are right to a few hundred parts in a million, if they are right."""
        lengths = len(self.rx.columns) / len(tx.columns)
        by_band = self.sent_band.width / self.bands[0].width
        yield from [self.hint] if self.hint else []
        if abs(by_band / max(1, round(by_band)) - 1) < 0.03:
            yield round(by_band)
        yield from self._lines
        yield from (1, round(lengths), lengths, 2, round(by_band), 4, 3)
        yield from spectrum.ratios_from_repeats(self.excerpt, len(tx.columns))

    def _ratios(self, tx: Signal, spread: float, length: int) -> Iterator[float]:
        step = RATIO_STEP / (length * self.sent_band.width)
        if spread:
            half, outer = (self.sent_band.width / band.width for band in self.bands)
            centre = half if spread < 0.1 else min(half, 1.15 * outer)
            ratios = iter((self.hint or centre) * np.exp(_outwards(spread, step)))
        else:
            ratios = self._exact_ratios(tx)
        tried: list[float] = []
        for ratio in ratios:
            is_new = bool(spread) or all(abs(ratio / other - 1) > step / 3 for other in tried)
            if MIN_RATIO <= ratio <= spectrum.MAX_RATIO and is_new:
                tried.append(ratio)
                yield float(ratio)

    def _starts(self, count: int, is_early: bool) -> list[int]:
        """The middles of the probes. Near the start of rx, a wrong rate has led least astray."""
        shares = (0.5 + 0.382 * np.arange(count)) % 1
        middles = self.loud[(shares * len(self.loud)).astype(int)].tolist()
        early = [int(self.loud[min(1, len(self.loud) - 1)])] * is_early
        return list(dict.fromkeys(early + middles))[:count]

    def _with_carriers(
        self, correlator: Correlator, clock: Clock, length: int, spread: float
    ) -> Iterator[Guess]:
        is_complex = self.rx.levels.is_complex
        centre = self.bands[0].centre if self.bands[0].width < 0.9 else 0.0
        if is_complex and spread >= 0.02:
            centre = spectrum.band_centre(self._density, self.sent_band.width / clock.ratio)
        if not correlator.is_linear:
            yield Guess(correlator, clock, length, np.zeros(1))
            return
        has_mirror = correlator.tx.levels.is_complex and (is_complex or centre != 0)
        if self.sent_band.width < 1:  # the bands would hardly overlap any further out
            spread = min(spread, self.sent_band.width / 4)
        offsets = _outwards(spread, CARRIER_STEP / length)
        for sign in (1, -1)[: 1 + has_mirror]:
            mirrored = replace(correlator, is_mirrored=sign < 0)
            carrier = sign * centre - self.sent_band.centre / clock.ratio
            if not (is_complex or centre):
                yield Guess(mirrored, clock, length, np.zeros(1))
                continue
            # A probe can be turned a little, so that no carrier at all costs no second resampling.
            is_small = is_complex and abs(carrier) * clock.ratio <= spread / 2
            if carrier and not is_small:
                yield Guess(mirrored, clock, length, np.zeros(1))
            around = clock._replace(carrier=0.0 if is_small else carrier)
            yield Guess(mirrored, around, length, offsets)

    def of(self, effort: Effort, is_early: bool) -> Iterator[Guess]:
        samples = len(self.rx.columns)
        hinted = [None] * (self.delay is not None)
        for place in hinted + self._starts(effort.probes, is_early):
            for tx in self.tx:
                correlator = Correlator(tx, self.rx, effort.is_linear)
                wanted = effort.length * 2 ** round(math.log2(1 / self.sent_band.width))
                for ratio in self._ratios(tx, effort.ratios, wanted):
                    length = min(wanted, 2 ** int(math.log2(max(1, samples / ratio / 2.5))))
                    middle = ((self.delay or 0) + length) * ratio if place is None else place
                    start = int(np.clip(middle - length * ratio / 2, 0, samples - length * ratio))
                    if 2 * length * ratio > samples - start and start < length * ratio:
                        start = 0  # which leaves a whole block for the test
                    if length >= 32:
                        clock = Clock(start, 0, ratio)
                        yield from self._with_carriers(correlator, clock, length, effort.carriers)

    def carriers_at(self, correlator: Correlator, clock: Clock) -> Iterator[Guess]:
        """Every carrier, at a known sample rate."""
        return self._with_carriers(correlator, clock, SHORT_PROBE, ALL_CARRIERS.carriers)
