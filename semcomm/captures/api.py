"""The information rate of a capture: what was sent and what was received, in time order."""

import functools
import math
import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from semcomm.captures.bitwise import bitwise_quantities
from semcomm.captures.framing import (
    MAX_OUTPUTS,
    aligned,
    as_numbers,
    by_symbol,
    period_of,
    points_of,
    polarisations,
    scaled,
    spikiness,
    symbols_of,
    without_outliers,
)
from semcomm.errors import require
from semcomm.estimate import Flag
from semcomm.randomness import Rng
from semcomm.receivers.blocks import MIN_BLOCKS, Blocks, block_shape, mean_in_time
from semcomm.receivers.cross_validation import (
    LINEAR,
    MEMORYLESS,
    Signals,
    densities_of,
    hold_contest,
)
from semcomm.receivers.sources import codes_of
from semcomm.result import Quantity, Result
from semcomm.runs.device import fast_arithmetic
from semcomm.samples import checked_capture

MIN_SYMBOLS = 500
MAX_INPUTS = 16  # real columns for each symbol
RATE_NEEDS = (
    f"there must be {MIN_SYMBOLS} symbols or more, each with at most {MAX_INPUTS} real inputs and "
    f"{MAX_OUTPUTS} outputs"
)
MAX_OUTCOMES = 64
CONTEST_ROWS = 260_000  # the winner alone scores the rest
MIN_NETWORK_PERIOD = 16_000  # a network could learn a shorter test pattern by heart
SPIKY = 0.8
MAX_REACH, MAX_SHARE = 0.1, 0.02  # an interval that reaches further than both is flagged


class Densities(NamedTuple):
    """Information densities in time order, in nats."""

    best: np.ndarray
    first: int  # the input that the first of them belongs to
    memoryless: float
    linear: float
    entropy: float
    overfit: float
    receiver: str


def _stream_densities(x: np.ndarray, y: np.ndarray, rng: Rng, networks: bool) -> Densities:
    symbols, outcomes, period = symbols_of(x), codes_of(y, MAX_OUTCOMES), period_of(x)
    networks = networks and period >= MIN_NETWORK_PERIOD
    x, y = scaled(x), scaled(y if outcomes is not None else without_outliers(y))
    # A band-limited waveform may be all but predictable between rare jumps, and then no model of it
    # is good enough to subtract. Information is symmetric, and y's noise makes y easier to model.
    is_spiky = symbols is None and outcomes is None and (spikes := spikiness(x)) > SPIKY
    if is_swapped := is_spiky and spikes > spikiness(y):
        x, y = y, x
    points = None if symbols is None else points_of(x, symbols)
    signals = Signals(points, 0 if outcomes is None else outcomes.max() + 1, networks)
    length, margin = block_shape(min(len(x), CONTEST_ROWS))
    whole = Blocks(x, y, symbols, outcomes, margin)

    def pieces() -> Iterator[Blocks]:
        step = (min(len(x), CONTEST_ROWS) - 2 * margin) // length * length
        for start in range(0, len(x) - 2 * margin - length + 1, step):
            part = whole[start : start + step + 2 * margin]
            cut = Blocks.cut((length, margin), part.x, part.y, part.symbols, part.outcomes)
            yield replace(cut, period=period)

    remaining = pieces()
    standing = hold_contest(next(remaining), signals, 3 if len(x) < 30_000 else 2, rng)
    winner, found = standing.best(), standing.densities
    rest = [densities_of(blocks, standing, winner) for blocks in remaining]
    best = np.concatenate([found[winner], *rest]).ravel()
    # The simpler receivers are scored on the contest's rows, and compared with the winner there.
    shift = best.mean() - found[winner].mean()
    row, linear = (found[standing.best(names)].mean() + shift for names in (MEMORYLESS, LINEAR))
    linear += is_swapped * standing.non_gaussian  # which makes it the rate that coherence gives
    return Densities(best, margin, row, linear, standing.entropy, standing.overfit, winner)


def fits_capture(x: np.ndarray, y: np.ndarray) -> bool:
    return len(x) >= MIN_SYMBOLS and x.shape[1] <= MAX_INPUTS and y.shape[1] <= MAX_OUTPUTS


def information_densities(
    x: np.ndarray, y: np.ndarray, seed: int, networks: bool = True
) -> tuple[Densities, int]:
    """For x (symbols, dx) and y (symbols, dy); and the delay, in symbols."""
    (x, y, delay), rng = aligned(x, y), Rng(seed, "cpu", "receivers")
    found = [_stream_densities(stream, y, rng, networks) for stream in polarisations(x)]
    total = Densities(
        *(functools.reduce(operator.add, parts) for parts in zip(*found, strict=True))
    )
    name = " and ".join(dict.fromkeys(each.receiver for each in found))
    return total._replace(first=found[0].first + max(0, -delay), receiver=name), delay


def rate_of(
    x: np.ndarray,
    y: np.ndarray,
    seed: int = 0,
    metric: str = "rate",
    labelled: np.ndarray | None = None,
) -> Result:
    """For real columns x (symbols, dx) and y (samples, dy). The headline is named `metric`.

    `labelled` lists x's points in the order of their labels, if those aren't a standard shape's.
    """
    x, y, samples = by_symbol(x, y)
    require(
        fits_capture(x, y),
        f"for a rate, {RATE_NEEDS}; here are {len(x):,}, with {x.shape[1]} and {y.shape[1]}",
    )
    found, delay = information_densities(x, y, seed)
    mean, stderr = mean_in_time(found.best)
    reach = float(stdtrit(MIN_BLOCKS - 1, 0.975)) * stderr
    value, low, high = (
        float(np.clip(number, 0, found.entropy))
        for number in (mean, mean - reach, max(mean, 0) + reach + found.overfit)
    )
    is_wide = max(high - value, value - low) > max(MAX_REACH, MAX_SHARE * value)
    flag: Flag = "data_limited" if is_wide else ""
    others = {"interval_low": low, "interval_high": high}
    others |= {"rate_memoryless": found.memoryless, "rate_linear": found.linear}
    quantities = [Quantity(metric, value, stderr, flag=flag, seed=seed)]
    quantities += [Quantity(name, max(0.0, float(v)), seed=seed) for name, v in others.items()]
    quantities += bitwise_quantities(x, y, seed, labelled)
    quantities.append(Quantity("delay", delay, unit="count", seed=seed))
    kind = "symbols" if math.isfinite(found.entropy) else "continuous inputs"
    note = (
        f"{len(x):,} {kind}, {samples} received sample{'s' * (samples > 1)} for each, with a delay "
        f"of {delay:,}. The best receiver: {found.receiver}."
    )
    return Result(value, low, high, stderr, "estimate", flag, tuple(quantities), notes=(note,))


def information_rate(tx: Any, rx: Any, *, seed: int = 0) -> Result:
    """The rate lim I(X₁…Xₙ; Y₁…Yₙ) / n of a capture, in nats for each symbol sent.

    `tx` and `rx` are arrays, lists or DataFrames in time order, real or complex, with a column for
    each polarisation. `rx` may be delayed, and may have a whole number of samples for each symbol.
    The value is what a receiver achieves on symbols that it never saw, so it errs low.

    >>> bits = np.random.default_rng(0).integers(2, size=2000)
    >>> found = information_rate(bits, np.roll(bits, 3))
    >>> round(found.value, 2), found["delay"]
    (0.69, 3.0)
    """
    samples = checked_capture(tx, rx)
    with fast_arithmetic():
        return rate_of(as_numbers(samples.x), as_numbers(samples.y), seed)
