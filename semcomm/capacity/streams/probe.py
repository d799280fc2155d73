"""The test of a black box for memory, and for a state that is drawn once for each call."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.calls import Framing, send_calls
from semcomm.captures.memory import Memory, find_memory, standardised
from semcomm.channels import Channel
from semcomm.constellations.shaping import INSIDE
from semcomm.randomness import Rng, stream_seed
from semcomm.receivers.series import correlations

LEVELS = 8  # of the input, in each dimension
ROWS, BUDGET_SHARE = 2**15, 1 / 16  # of the test for memory; comparing calls takes half as many
COMPARED_CALLS, MIN_CALLS, MIN_CALL_ROWS = 64, 8, 64
SEGMENTS = 4  # of a block
STEPPED_CALLS = 16  # which run side by side
FALSE_ALARM = 1e-7
MAX_COLUMNS, MAX_PAIRED_COLUMNS = 16, 4
PRODUCT_STDERRS = 8
SPANS = (16, 64, 256)  # of lags that are tested together

Calls = tuple[np.ndarray, np.ndarray]  # inputs and outputs, each (calls, n, ·)


@dataclass(frozen=True)
class Probe:
    """What the test found. By default, a channel that needed none, as its uses are independent."""

    memory: Memory = field(default_factory=Memory)
    is_only_delayed: bool = False
    has_state: bool = False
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


def has_products(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether one side follows products of the other's neighbours, as with differential coding."""
    signs = [np.sign(standardised(_bounded(side[:, :2]))) for side in (x, y)]
    sent, heard = (side - side.mean(0) for side in signs)
    for one, other in ((sent, heard), (heard, sent)):
        products = np.hstack([one[:, :, None] * np.roll(one, lag, 0)[:, None] for lag in (1, 2)])
        found = correlations(products.reshape(len(x), -1), other, 8)
        if np.square(found).max() / len(x) > PRODUCT_STDERRS**2:
            return True
    return False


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
    return (
        found
        if found.in_channel
        else found._replace(in_channel=has_long_response(x, y) or has_products(x, y))
    )


def _plan(channel: Channel) -> tuple[list[tuple[int, int]], int]:
    """The number and length of the calls in each group; and the segments' length, or 0 for none."""
    rows = int(min(ROWS, BUDGET_SHARE * channel.rows_left))
    if block := channel.block:
        calls = int(max(1, min(MIN_CALLS, channel.rows_left / 3 / block), 1.5 * rows / block))
        return [(calls, block)], block // SEGMENTS if block >= MIN_CALL_ROWS and calls > 1 else 0
    if channel.is_stepped:
        return [(STEPPED_CALLS, rows // STEPPED_CALLS)], 0
    length = max(MIN_CALL_ROWS, rows // 2 // COMPARED_CALLS)
    return [(1, rows), (max(MIN_CALLS, rows // 2 // length), length)], length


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
    groups = [(x, send_calls(channel, x, rng)) for x in inputs]
    has_state = bool(segment) and _has_state(groups, segment)
    # Calls with different states would look like memory, if they were joined.
    x, y = (side[: 1 if has_state else None] for side in groups[0])
    memory = _memory(x, y)
    calls = Framing(channel, memory.delay).paired(x, y)
    is_only_delayed = bool(memory.delay) and not has_state and not _memory(*calls).in_channel
    channel.has_independent_rows = not (channel.memory or memory.in_channel or has_state)
    return Probe(memory, is_only_delayed, has_state, sum(map(math.prod, shapes)), calls)
