"""The test of a black box for memory, and for a state that is drawn once for each call."""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.calls import Framing, send_calls
from semcomm.captures.memory import Memory, find_memory
from semcomm.constellations.shaping import INSIDE
from semcomm.randomness import Rng, stream_seed
from semcomm.receivers.series import correlations

LEVELS = 8  # of the input, in each dimension
ROWS, BUDGET_SHARE = 2**15, 1 / 16  # of the test for memory; comparing calls takes half as many
COMPARED_CALLS, MIN_CALLS, MIN_CALL_ROWS = 64, 8, 64
SEGMENTS = 4  # of a block
FALSE_ALARM = 1e-7
MAX_COLUMNS, MAX_PAIRED_COLUMNS = 16, 4
SPANS = (16, 64, 256)  # of lags that are tested together


@dataclass(frozen=True)
class Probe:
    """What the test found. By default, a channel that needed none, as its uses are independent."""

    memory: Memory = field(default_factory=Memory)
    is_only_delayed: bool = False
    has_state: bool = False
    rows: int = 0  # that were sent
    # The calls that tested for memory, each (calls, n, ·), without the delay.
    calls: tuple[np.ndarray, np.ndarray] | None = None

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
    design = np.c_[(x - x.mean(0)) / x.std(0), np.ones(len(x))]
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
    sides = [_bounded(side[:, :MAX_PAIRED_COLUMNS]) for side in (x, y)]
    sent, heard = ((side - side.mean(0)) / (side.std(0) + 1e-300) for side in sides)
    later = correlations(sent, heard, max(SPANS))[max(SPANS) + 1 :]
    sums = np.square(later).cumsum(0) / len(x)  # χ² for independent rows
    spans = [span for span in SPANS if span <= len(x) // 8]
    return any(sums[span - 1].max() > special.chdtri(span, FALSE_ALARM / 1000) for span in spans)


def _segments(calls: np.ndarray, length: int) -> np.ndarray:
    return calls[:, : calls.shape[1] // length * length].reshape(-1, length, calls.shape[2])


def probed(problem: Problem) -> Probe:
    """It sends at most a tenth of a budget, or else a few blocks."""
    channel = problem.channel
    is_stated = channel.stated_memory is False and problem.evaluation.outage is None
    if not channel.memory and (is_stated or channel.law is channel):
        return Probe()
    channel.has_independent_rows = False
    random = np.random.default_rng(stream_seed(problem.seed, "probe inputs"))
    rng = Rng(problem.seed, problem.device, "probe")

    def sent(calls: int, length: int) -> tuple[np.ndarray, np.ndarray]:
        x = probe_inputs(problem, calls, length, random)
        return x, send_calls(channel, x, rng)

    rows = int(min(ROWS, BUDGET_SHARE * channel.rows_left))
    if block := channel.block:
        fewest = min(MIN_CALLS, channel.rows_left / 3 / block)
        groups = [sent(int(max(1, fewest, 1.5 * rows / block)), block)]
        length = block // SEGMENTS if block >= MIN_CALL_ROWS and len(groups[0][0]) > 1 else 0
    elif channel.is_stepped:
        groups, length = [sent(16, rows // 16)], 0
    else:
        length = max(MIN_CALL_ROWS, rows // 2 // COMPARED_CALLS)
        groups = [sent(1, rows), sent(max(MIN_CALLS, rows // 2 // length), length)]
    has_state = False
    if length:
        counts = [x.shape[1] // length for x, _ in groups for _ in x]
        sides = ([_segments(calls, length) for calls in side] for side in zip(*groups, strict=True))
        has_state = calls_differ(*map(np.concatenate, sides), np.repeat(range(len(counts)), counts))

    def memory_of(x: np.ndarray, y: np.ndarray) -> Memory:
        """Calls with different states would look like memory, if they were joined."""
        x, y = (side[: 1 if has_state else None].reshape(-1, side.shape[2]) for side in (x, y))
        found = find_memory(x, y)
        return found if found.in_channel else found._replace(in_channel=has_long_response(x, y))

    memory = memory_of(*groups[0])
    calls = Framing(channel, memory.delay).paired(*groups[0])
    is_only_delayed = bool(memory.delay) and not has_state and not memory_of(*calls).in_channel
    channel.has_independent_rows = not (channel.memory or memory.in_channel or has_state)
    return Probe(memory, is_only_delayed, has_state, sum(x[..., 0].size for x, _ in groups), calls)
