"""The information rate of a capture: what was sent and what was received, in time order."""

import functools
import math
import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from semcomm.errors import require
from semcomm.memory.alphabet import MAX_SYMBOLS, codes_of
from semcomm.memory.blocks import MIN_BLOCKS, Blocks, block_shape
from semcomm.memory.contest import LINEAR, MEMORYLESS, Signals, densities_of, hold_contest
from semcomm.memory.detection import find_delay
from semcomm.memory.equaliser import Equaliser
from semcomm.randomness import Rng
from semcomm.result import Flag, Quantity, Result
from semcomm.runs.device import fast_arithmetic
from semcomm.samples import Side, checked_capture

MIN_SYMBOLS = 500
MAX_INPUTS, MAX_OUTPUTS = 16, 64  # real columns for each symbol
RATE_NEEDS = (
    f"there must be {MIN_SYMBOLS} symbols or more, each with at most {MAX_INPUTS} real inputs and "
    f"{MAX_OUTPUTS} outputs"
)
MAX_OUTCOMES = 64
CONTEST_ROWS = 260_000  # the winner alone scores the rest
LABEL_COLUMNS = 4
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


def as_numbers(side: Side) -> np.ndarray:
    """A label becomes a point, so that a filter can tell it from the others."""
    if not side.is_label.any():
        return side.values
    columns = [side.values[:, ~side.is_label]]
    for codes in side.values[:, side.is_label].T.astype(int):
        size = codes.max() + 1
        points = np.random.default_rng(0).normal(size=(size, min(size - 1, LABEL_COLUMNS)))
        columns.append(points[codes])
    return np.hstack(columns)


def _scaled(columns: np.ndarray) -> np.ndarray:
    """Standardised. Each pair of columns shares its scale, so that a rotation stays one."""
    sample = columns[:: 1 + len(columns) // 100_000].astype(float)
    centre, power = sample.mean(0), sample.var(0)
    if len(power) % 2 == 0:
        shared = power.reshape(-1, 2).mean(1).repeat(2)
        power = np.where(power.reshape(-1, 2).min(1).repeat(2) > shared / 10, shared, power)
    return (columns - centre) / np.sqrt(np.where(power > 0, power, 1))


def _without_outliers(y: np.ndarray) -> np.ndarray:
    """Values far beyond the bulk are compressed. That loses nothing, and spares the filters."""
    low, centre, high = np.quantile(y[:: 1 + len(y) // 100_000], [0.05, 0.5, 0.95], axis=0)
    reach = np.where(high > low, 1.5 * (high - low), np.inf)
    size = np.abs(y - centre) / reach
    if size.max() <= 1:
        return y
    return centre + (y - centre) * np.where(
        size > 1, (1 + np.log(size.clip(min=1))) / size.clip(min=1), 1
    )


def _symbols_of(x: np.ndarray) -> np.ndarray | None:
    """None for a continuous input, or for a waveform that a converter has rounded."""
    symbols = codes_of(x, min(MAX_SYMBOLS, len(x) // 25))
    centred = x[:100_000] - x[:100_000].mean(0)
    is_smooth = (centred[1:] * centred[:-1]).sum() > 0.5 * np.square(centred).sum()
    return None if symbols is None or (symbols.max() >= 32 and is_smooth) else symbols


def _streams(x: np.ndarray) -> list[np.ndarray]:
    """Two polarisations with independent symbols are decoded one by one."""
    halves = [_symbols_of(half) for half in np.hsplit(x, 2)] if x.shape[1] == 4 else [None]
    if any(half is None for half in halves):
        return [x]
    one, other = (np.asarray(half, np.int64) for half in halves)
    size = other.max() + 1
    joint = np.bincount(one * size + other, minlength=(one.max() + 1) * size).reshape(-1, size)
    expected = np.outer(joint.sum(1), joint.sum(0)) / len(x)
    excess = (np.square(joint - expected) / expected).sum() - joint.size
    return np.hsplit(x, 2) if excess < 6 * math.sqrt(2 * joint.size) + 1e-3 * len(x) else [x]


def _period(x: np.ndarray) -> float:
    """After how many rows x repeats itself, if it does."""
    shifts = np.arange(1, len(x) - 64)
    for row in range(64):
        shifts = shifts[x[shifts + row, 0] == x[row, 0]]
    return next((int(k) for k in shifts[:8] if np.array_equal(x[k:], x[:-k])), math.inf)


def _spikiness(columns: np.ndarray) -> float:
    """ln(deviation / median size) of what a signal's past can't predict. A Gaussian has 0.39."""
    rows = columns[:50_000]
    blocks = Blocks.cut(block_shape(len(rows)), rows, rows[:, :0])
    errors = np.abs(blocks.middle(blocks.x - Equaliser(blocks, feedback=True)(blocks))) + 1e-12
    return float(np.log(np.square(errors).mean(0) ** 0.5 / np.median(errors, 0)).max())


def _stream_densities(x: np.ndarray, y: np.ndarray, rng: Rng, networks: bool) -> Densities:
    symbols, outcomes, period = _symbols_of(x), codes_of(y, MAX_OUTCOMES), _period(x)
    networks = networks and period >= MIN_NETWORK_PERIOD
    x, y = _scaled(x), _scaled(y if outcomes is not None else _without_outliers(y))
    points = None
    # A band-limited waveform may be all but predictable between rare jumps, and then no model of it
    # is good enough to subtract. Information is symmetric, and y's noise makes y easier to model.
    is_spiky = symbols is None and outcomes is None and (spikes := _spikiness(x)) > SPIKY
    if is_swapped := is_spiky and spikes > _spikiness(y):
        x, y = y, x
    if symbols is not None:
        points = np.zeros((symbols.max() + 1, x.shape[1]))
        points[symbols] = x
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


def _held_symbols(x: np.ndarray) -> tuple[int, int]:
    """How many rows each symbol lasts, where x holds it for several; and the first such row."""
    changes = 1 + np.flatnonzero(np.diff(x[:100_000], axis=0).any(1))
    hold = int(np.gcd.reduce(np.diff(changes))) if len(changes) > 100 else 1
    return hold, int(changes[0] % hold) if hold > 1 else 0


def _by_symbol(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """One row for each symbol, with all of its received samples, and their number."""
    samples = max(1, round(len(y) / len(x)))
    hold, first = _held_symbols(x) if codes_of(x, MAX_SYMBOLS) is not None else (1, 0)
    if hold * samples * y.shape[1] <= MAX_OUTPUTS:
        x, y, samples = x[first::hold], y[first * samples :], samples * hold
    return x, y[: len(y) // samples * samples].reshape(-1, samples * y.shape[1]), samples


def fits_capture(x: np.ndarray, y: np.ndarray) -> bool:
    return len(x) >= MIN_SYMBOLS and x.shape[1] <= MAX_INPUTS and y.shape[1] <= MAX_OUTPUTS


def information_densities(
    x: np.ndarray, y: np.ndarray, seed: int, networks: bool = True
) -> tuple[Densities, int]:
    """For x (symbols, dx) and y (symbols, dy); and the delay, in symbols."""
    delay = find_delay(x, y)
    x, y = x[max(0, -delay) :], y[max(0, delay) :]
    x, y, rng = x[: len(y)], y[: len(x)], Rng(seed, "cpu", "receivers")
    found = [_stream_densities(stream, y, rng, networks) for stream in _streams(x)]
    total = Densities(
        *(functools.reduce(operator.add, parts) for parts in zip(*found, strict=True))
    )
    name = " and ".join(dict.fromkeys(each.receiver for each in found))
    return total._replace(first=found[0].first + max(0, -delay), receiver=name), delay


def mean_in_time(series: np.ndarray) -> tuple[float, float]:
    """The mean and its standard error, from long batches, since neighbours aren't independent."""
    batches = np.array([part.mean() for part in np.array_split(series, MIN_BLOCKS)])
    return float(series.mean()), float(batches.std(ddof=1) / MIN_BLOCKS**0.5)


def rate_of(x: np.ndarray, y: np.ndarray, seed: int = 0, metric: str = "rate") -> Result:
    """For real columns x (symbols, dx) and y (samples, dy). The headline is named `metric`."""
    x, y, samples = _by_symbol(x, y)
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
