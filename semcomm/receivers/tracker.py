"""A phase, a gain or a matrix of gains that drifts or jumps, followed from the earlier symbols."""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from semcomm.receivers.gains import applied, inverse, product
from semcomm.receivers.series import delayed, past_sums, strongest_period

GAIN_SPANS: tuple[float, ...] = (
    2.0,
    6.0,
    20.0,
    64.0,
    200.0,
    640.0,
    2000.0,
)  # symbols that a window remembers
PHASE_SPANS = (1.5, 2.5, 4.0, 7.0, 12.0, 20.0, 36.0, 64.0, 150.0, 500.0)
SEARCH_ROWS = 12_000
MIN_GAIN = 0.005  # the share of the error that a refinement must remove
JUMP = 12.0  # times the usual squared error
LOADING = 1e-5  # of the diagonal: where the input stays constant, float32 would lose the ridge
MAX_BLOCK = 2048  # symbols for which a fade is held


class Signals(NamedTuple):
    """Complex if the outputs are."""

    received: np.ndarray  # (n, r)
    sent: np.ndarray  # (n, k); real signals have a last column of ones, for a drifting offset
    times: np.ndarray

    @property
    def real_columns(self) -> int:
        return self.received.shape[1] * (1 + np.iscomplexobj(self.received))

    def rows(self, index: slice | np.ndarray) -> "Signals":
        return Signals(*(np.asfortranarray(part[index]) for part in self))

    def errors(self, gains: np.ndarray) -> np.ndarray:
        """(n,): the mean squared error of each row."""
        return (
            np.square(np.abs(self.received - applied(gains, self.sent))).sum(1) / self.real_columns
        )


@dataclass(frozen=True)
class Tracker:
    """Gₜ = e^(j(θₜ + ωt)) (A + Σ wᵢ Δᵢ), where Δᵢ is the least-squares change in window i."""

    steady: np.ndarray  # A, (r, k)
    frequency: float  # ω, in radians for each symbol
    noise: float  # the usual squared error
    spans: tuple[float, ...] = ()
    weights: tuple[complex, ...] = (1.0,)
    phase_span: float = 0.0
    shares_phase: bool = True  # among the polarisations
    block: tuple[int, int] | None = None  # the length and the start of fades that are held
    detects_jumps: bool = False

    @property
    def is_smooth(self) -> bool:
        """Whether it follows gains that never jump."""
        return bool(self.spans) and not self.block and not self.detects_jumps

    def starts(self, signals: Signals) -> np.ndarray:
        """For each row, the row at which its windows begin."""
        rows = np.arange(len(signals.times))
        is_start = np.abs(np.diff(signals.times, prepend=-9)) != 1
        if self.block:
            is_start[1:] |= np.diff((signals.times - self.block[1]) // self.block[0]) != 0
        starts = np.maximum.accumulate(rows * is_start)
        if not self.detects_jumps:
            return starts
        quick = Tracker(self.steady, self.frequency, self.noise, (4.0,))
        is_jump = signals.errors(quick.gains(signals)) > JUMP * self.noise
        is_jump &= past_sums(is_jump.astype(np.float32), 4) < 0.2
        return np.maximum(starts, delayed(np.maximum.accumulate(rows * is_jump), 1))

    def spin(self, signals: Signals) -> np.ndarray:
        if not np.iscomplexobj(signals.received):
            return np.ones((len(signals.times), 1), np.float32)
        angles = (self.frequency * signals.times % (2 * np.pi)).astype(np.float32)[:, None]
        return np.cos(angles) + 1j * np.sin(angles)

    def changes(self, signals: Signals, starts: np.ndarray) -> list[np.ndarray]:
        """Δᵢ (n, r, k) for each span, without the steady turn."""
        sent = signals.sent
        left = signals.received * self.spin(signals).conj() - (self.steady @ sent.T).T
        cross, energy = (part[:, :, None] * sent.conj()[:, None] for part in (left, sent))
        identity = np.eye(sent.shape[1], dtype=np.float32)
        ridge, loading = identity * (2 * self.noise + 1e-4), 1 + LOADING * identity
        windows = (
            (past_sums(each, span, starts) for each in (cross, energy)) for span in self.spans
        )
        return [product(sums, inverse(weights * loading + ridge)) for sums, weights in windows]

    def turned(self, signals: Signals, gains: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """`gains` with the phase θ that the last symbols show."""
        if not self.phase_span:
            return gains
        beats = signals.received * applied(gains, signals.sent).conj()
        beats = beats.sum(1, keepdims=True) if self.shares_phase else beats
        sums = past_sums(beats, self.phase_span, starts) + 1e-6
        return gains * (sums / np.abs(sums))[:, :, None]

    def gains(self, signals: Signals) -> np.ndarray:
        """(n, r, k). Row t depends only on the rows before it."""
        starts = self.starts(signals)
        changes = zip(self.weights, self.changes(signals, starts), strict=False)
        gains = self.steady + sum(weight * change for weight, change in changes)
        return self.turned(
            signals, (gains.T.reshape(*self.steady.T.shape, -1) * self.spin(signals).T).T, starts
        )

    def backward_gains(self, signals: Signals) -> np.ndarray:
        """From the rows after each row."""
        mirrored = replace(self, weights=tuple(np.conj(self.weights)))
        return mirrored.gains(signals.rows(slice(None, None, -1)))[::-1]

    def noise_features(self, signals: Signals, gains: np.ndarray) -> np.ndarray:
        """What tells how large the next error is: the windows' age, the gain and recent errors."""
        age = np.arange(len(gains)) - self.starts(signals)
        errors = signals.errors(gains) / self.noise
        recent = [np.log(0.5 + past_sums(errors, span) / span) for span in (3, 24)]
        size = np.log1p(np.square(np.abs(gains)).mean((1, 2)))
        return np.stack([np.ones(len(age)), age == 0, 1 / (1 + age), size, *recent], 1)

    def loss(self, errors: np.ndarray) -> float:
        """About the log of the squared error, but little moved by a few large ones."""
        return float(np.log(errors + 2 * self.noise).mean()) * 3


def both_ends(rows: int, most: int) -> np.ndarray:
    """A drift that is too slow to show in one stretch shows between the first and the last."""
    return np.arange(rows) if rows <= most else np.r_[: most // 2, rows - most // 2 : rows]


def _frequency(signals: Signals) -> float:
    """The mean turn for each symbol, from ever longer lags while the phase stays coherent."""
    beats = (signals.received[:, :, None] * signals.sent.conj()[:, None]).reshape(
        len(signals.times), -1
    )
    frequency, first = 0.0, abs(np.vdot(beats[:-1], beats[1:]))
    for lag in (1, 4, 16, 64, 256) if np.iscomplexobj(beats) else ():
        product = np.vdot(beats[:-lag], beats[lag:])
        if abs(product) < 0.5 * first:
            break
        frequency += float(np.angle(product * np.exp(-1j * frequency * lag))) / lag
    return frequency


def first_tracker(signals: Signals) -> Tracker:
    """With one short window, and the noise that it leaves."""
    frequency = _frequency(signals)
    spin = Tracker(np.zeros(0), frequency, 0.0).spin(signals).conj()
    steady = np.linalg.lstsq(signals.sent, signals.received * spin, rcond=None)[0].T
    tracker = Tracker(steady, frequency, 0.1 * float(signals.received.var()), (8.0,))
    return replace(tracker, noise=float(np.median(signals.errors(tracker.gains(signals)))) + 1e-8)


def _with_windows(tracker: Tracker, signals: Signals) -> Tracker:
    """The best span, and a mixture of spans around it, which makes up for a window's lag."""
    starts, spin = tracker.starts(signals), tracker.spin(signals)[:, :, None]
    changes = replace(tracker, spans=GAIN_SPANS).changes(signals, starts)
    errors = [signals.errors((tracker.steady + change) * spin) for change in changes]
    best = int(np.argmin([tracker.loss(each) for each in errors]))
    near = slice(max(0, best - 1), best + 2)
    trust = (errors[best] + 4 * tracker.noise)[:, None] ** -0.5
    parts = [(applied(change * spin, signals.sent) * trust).ravel() for change in changes[near]]
    left = (signals.received - applied(tracker.steady * spin, signals.sent)) * trust
    weights = np.linalg.lstsq(np.stack(parts, 1), left.ravel(), rcond=None)[0]
    return replace(tracker, spans=GAIN_SPANS[near], weights=tuple(weights))


def _with_phase(tracker: Tracker, signals: Signals) -> Tracker:
    gains, starts = tracker.gains(signals), tracker.starts(signals)

    def loss(option: Tracker) -> float:
        return option.loss(signals.errors(option.turned(signals, gains, starts)))

    best = min((replace(tracker, phase_span=span) for span in PHASE_SPANS), key=loss)
    apart = (replace(best, phase_span=k * best.phase_span, shares_phase=False) for k in (1, 3, 9))
    return min([best, *apart], key=loss) if gains.shape[1] > 1 else best


def fit_tracker(signals: Signals) -> Tracker:
    """The simplest that fits: of a phase or of gains, and with fades that are held or that jump."""
    signals = signals.rows(both_ends(len(signals.times), SEARCH_ROWS))
    first = first_tracker(signals)

    def best_of(options: list[Tracker]) -> Tracker:
        losses = [each.loss(signals.errors(each.gains(signals))) for each in options]
        return options[int(np.argmin(losses + MIN_GAIN * np.arange(len(options))))]

    restarts, errors = [first], signals.errors(first.gains(signals))
    if (errors > 2 * JUMP * first.noise).mean() > 1e-4:
        restarts.append(replace(first, detects_jumps=True))
    rises = np.log(errors + first.noise) - np.log(past_sums(errors, 3) / 3 + first.noise)
    edges = [0, *1 + np.flatnonzero(np.diff(signals.times) != 1), len(rises)]
    run = slice(*max(itertools.pairwise(edges), key=lambda ends: ends[1] - ends[0]))
    if length := strongest_period(rises[run, None], MAX_BLOCK):
        start = int(np.bincount(signals.times % length, rises).argmax())
        restarts.append(replace(first, block=(length, start)))
    gains = best_of([_with_windows(each, signals) for each in restarts])
    if not np.iscomplexobj(signals.received):
        return gains
    # Alone, a phase multiplies a steady matrix: the main direction of the gains over time.
    direction = main_direction(gains.gains(signals))
    phase = _with_phase(replace(gains, steady=direction, spans=()), signals)
    expected = applied(phase.gains(signals), signals.sent)
    scale = np.vdot(expected, signals.received).real / np.vdot(expected, expected).real
    slower = replace(gains, spans=(4 * gains.spans[-1],), weights=(1.0,))
    both = [_with_phase(each, signals) for each in (gains, slower) if direction.size > 1]
    return best_of([replace(phase, steady=direction * scale), gains, *both])


def main_direction(gains: np.ndarray) -> np.ndarray:
    """The matrix (r, k) of which gains (n, r, k) are most nearly multiples, at their mean size."""
    flat = gains.reshape(len(gains), -1)
    sizes, axes = np.linalg.eigh(flat.T @ flat.conj() / len(flat))
    return (axes[:, -1] * np.sqrt(sizes[-1])).reshape(gains.shape[1:])
