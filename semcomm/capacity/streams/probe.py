"""The test of a black box for memory, and for a state that is drawn once for each call."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.calls import Framing, send_calls
from semcomm.capacity.streams.repeats import depends_on_other_rows, repeatable_rates, with_repeats
from semcomm.captures.memory import Memory, find_memory
from semcomm.channels import Channel
from semcomm.constellations.shaping import INSIDE
from semcomm.fitting.scaling import standardised
from semcomm.randomness import Rng, stream_seed
from semcomm.receivers.series import correlations

LEVELS = 8  # of the input, in each dimension
ROWS, BUDGET_SHARE = 2**15, 1 / 16  # of the test for memory; comparing calls takes half as many
COMPARED_CALLS, MIN_CALLS, MIN_CALL_ROWS = 63, 9, 64  # in triples
SEGMENTS = 4  # of a block
STEPPED_CALLS = 16  # which run side by side
FALSE_ALARM = 1e-7
MAX_COLUMNS, MAX_PAIRED_COLUMNS = 16, 4
SPANS = (16, 64, 256)  # of lags that are tested together

Calls = tuple[np.ndarray, np.ndarray]  # inputs and outputs, each (calls, n, ·)


@dataclass(frozen=True)
class Probe:
    """What the test found. By default, a channel that needed none, as its uses are independent."""

    memory: Memory = field(default_factory=Memory)
    is_only_delayed: bool = False
    has_state: bool = False
    repeatable: float = 0.0  # nats that the clearest output would carry, by its SNR alone
    rows: int = 0  # that were sent
    calls: Calls | None = None  # those that tested for memory, without the delay

    @property
    def finding(self) -> list[str]:
        """A sentence, if anything was found."""
        if self.has_state:
            return ["The channel draws a state, such as a fade, once for each call."]
        return [f"The channel has memory: {self.memory}."] * self.memory.in_channel


def probe_inputs(
    problem: Problem, calls: int, length: int, random: np.random.Generator
) -> np.ndarray:
    """Independent inputs from a few levels, so that any dependence comes from the channel."""
    constraint, channel = problem.constraint, problem.channel
    if channel.support is not None:
        allowed = channel.support.double().numpy()
        return allowed[random.integers(len(allowed), size=(calls, length))]
    largest = INSIDE * min(constraint.largest, constraint.interval[1]) / channel.input_dim**0.5
    levels = largest * np.linspace(0 if constraint.nonnegative else -1, 1, LEVELS)
    return random.choice(levels, (calls, length, channel.input_dim))


def _bounded(columns: np.ndarray) -> np.ndarray:
    """Values in (-1, 1) around their median, so that outliers can't dominate."""
    centred = columns - np.median(columns, 0)
    usual, largest = np.quantile(np.abs(centred), [0.8, 1], axis=0)
    return np.tanh(centred / np.where(usual > 1e-3 * largest, usual, largest + 1e-300))


def calls_differ(x: np.ndarray, y: np.ndarray, call_of_segment: np.ndarray) -> bool:
    """Analysis of variance: whether calls differ by more than the segments of one call do.

    x and y are (segments, n, ·). A state shows in the level or the size of what y has beyond a
    linear map of x, or in its products with x.
    """
    segments, length = x.shape[:2]
    x = x.reshape(-1, x.shape[2])
    design = np.c_[standardised(x), np.ones(len(x))]
    y = _bounded(y[..., :MAX_COLUMNS].reshape(len(x), -1))
    left = _bounded(y - design @ np.linalg.lstsq(design, y, rcond=None)[0])
    series = np.c_[left, np.abs(left)].reshape(segments, length, -1)
    means = (series.mT @ design.reshape(segments, length, -1)).reshape(segments, -1) / length
    counts = np.bincount(call_of_segment)
    of_calls = np.eye(len(counts))[call_of_segment].T @ means / counts[:, None]
    # Only calls of one length are compared, since they all share any transient at the start.
    compared = of_calls[counts == counts.min()]
    freedom = len(compared) - 1, segments - len(counts)
    between = counts.min() * compared.var(0, ddof=1)
    within = np.square(means - of_calls[call_of_segment]).sum(0) / freedom[1]
    # A rare event may fall in no segment of the longer calls, so their variance has a floor.
    limit = special.fdtri(*freedom, 1 - FALSE_ALARM / means.shape[1])
    return bool((between > limit * (within + 0.02 / length)).any())


def has_long_response(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether y follows earlier rows of x through many taps, each too weak to show by itself."""
    sent, heard = (standardised(_bounded(side[:, :MAX_PAIRED_COLUMNS])) for side in (x, y))
    later = correlations(sent, heard, max(SPANS))[max(SPANS) + 1 :]
    sums = np.square(later).cumsum(0) / len(x)  # χ² for independent rows
    spans = [span for span in SPANS if span <= len(x) // 8]
    return any(sums[span - 1].max() > special.chdtri(span, FALSE_ALARM / 1000) for span in spans)


def _has_state(groups: list[Calls], length: int) -> bool:
    """Cuts each group of calls into segments of `length` rows, and compares them."""

    def segments(side: int) -> np.ndarray:
        whole = [group[side][:, : group[side].shape[1] // length * length] for group in groups]
        return np.concatenate([calls.reshape(-1, length, calls.shape[2]) for calls in whole])

    counts = [x.shape[1] // length for x, _ in groups for _ in x]
    return calls_differ(segments(0), segments(1), np.repeat(range(len(counts)), counts))


def _memory(x: np.ndarray, y: np.ndarray) -> Memory:
    """Of calls that are joined end to end."""
    x, y = (side.reshape(-1, side.shape[2]) for side in (x, y))
    found = find_memory(x, y)
    return found if found.in_channel else found._replace(in_channel=has_long_response(x, y))


def _plan(channel: Channel) -> tuple[list[tuple[int, int]], int]:
    """The number and length of the plain calls, and of any repeated ones; and the length of the
    segments that are compared, or 0 for none.
    """
    rows = int(min(ROWS, BUDGET_SHARE * channel.rows_left))
    if block := channel.block:
        affordable = channel.rows_left / 3 / block
        calls = int(max(1, min(MIN_CALLS - 3, affordable), rows / block))
        triples = int(max(1, rows / 6 / block)) * (affordable >= calls + 3)
        segment = block // SEGMENTS if block >= MIN_CALL_ROWS and calls > 1 else 0
        return [(calls, block), *[(3 * triples, block)] * bool(triples)], segment
    if channel.is_stepped:
        return [(STEPPED_CALLS, rows // STEPPED_CALLS)], 0
    length = max(MIN_CALL_ROWS, rows // 2 // (COMPARED_CALLS + 1))
    calls = np.clip(rows // 2 // length // 3 * 3, MIN_CALLS, COMPARED_CALLS)
    return [(1, rows), (int(calls), length)], length


def _by_repeats(y: np.ndarray) -> tuple[bool, float]:
    """Whether outputs depend on other rows' inputs, and `Probe.repeatable`."""
    bounded = _bounded(y.reshape(-1, y.shape[2])).reshape(y.shape)
    first, same, _ = np.split(bounded, 3)
    if len(first) > 1:  # what every call has, such as a transient, is no signal
        first, same = first - first.mean(0), same - same.mean(0)
    rates = repeatable_rates(*(side.reshape(-1, y.shape[2]) for side in (first, same)))
    return depends_on_other_rows(bounded), float(rates.max())


def probed(problem: Problem) -> Probe:
    """It sends at most a tenth of a budget, or else a few blocks."""
    channel = problem.channel
    is_stated = channel.stated_memory is False and problem.evaluation.outage is None
    if not channel.memory and (is_stated or channel.law is channel):
        return Probe()
    channel.has_independent_rows = False
    random = np.random.default_rng(stream_seed(problem.seed, "probe inputs"))
    rng, (shapes, segment) = Rng(problem.seed, problem.device, "probe"), _plan(channel)
    inputs = [probe_inputs(problem, *shape, random) for shape in shapes]
    inputs[1:] = map(with_repeats, inputs[1:])
    groups = [(x, send_calls(channel, x, rng)) for x in inputs]
    has_state = bool(segment) and _has_state(groups, segment)
    # Calls with different states would look like memory, if they were joined.
    x, y = (side[: 1 if has_state else None] for side in groups[0])
    memory = _memory(x, y)
    calls = Framing(channel, memory.delay).paired(x, y)
    is_only_delayed = bool(memory.delay) and not has_state and not _memory(*calls).in_channel
    has_other_rows, repeatable = _by_repeats(groups[1][1]) if len(groups) > 1 else (False, 0.0)
    memory = memory._replace(in_channel=memory.in_channel or has_other_rows)
    channel.has_independent_rows = not (channel.memory or memory.in_channel or has_state)
    return Probe(memory, is_only_delayed, has_state, repeatable, sum(map(math.prod, shapes)), calls)
