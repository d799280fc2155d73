"""An equaliser for y = h ∗ (Gₜ xₜ) + noise: a steady one undoes h, and a tracker follows G."""

from dataclasses import replace
from typing import Self

import numpy as np

from semcomm.receivers.capture import Capture
from semcomm.receivers.equaliser import Equalised, Equaliser, RateCurve
from semcomm.receivers.gains import applied, fit_variance, mmse, product
from semcomm.receivers.series import as_complex, as_real
from semcomm.receivers.spectral import SpectralEqualiser
from semcomm.receivers.tracker import (
    JUMP,
    MIN_GAIN,
    SEARCH_ROWS,
    Signals,
    Tracker,
    both_ends,
    first_tracker,
    fit_tracker,
    main_direction,
)

MAX_SIGNALS = 4  # polarisations or antennas
MAX_FITTED_ROWS, MAX_ROUNDS = 40_000, 6


def _is_complex(capture: Capture) -> bool:
    dx, dy = capture.x.shape[1], capture.y.shape[1] - capture.side_columns
    return dy % 2 == 0 and (dx % 2 == 0 or dx == 1)


def _signals(capture: Capture, estimate: np.ndarray) -> Signals:
    if not _is_complex(capture):
        sent = np.pad(capture.x, ((0, 0), (0, 1)), constant_values=1)
    else:
        estimate = as_complex(estimate)
        sent = capture.x if capture.x.shape[1] == 1 else as_complex(capture.x)
    return Signals(np.asfortranarray(estimate), np.asfortranarray(sent), capture.times)


def _drifting_start(capture: Capture, steady: Equaliser) -> np.ndarray | None:
    """Columns that follow G x, if G drifts: raw outputs, or a short stretch's equaliser's."""
    few, dx = capture[:SEARCH_ROWS], capture.x.shape[1]
    width = dx + dx % 2 * _is_complex(capture)
    ends = range(width, min(capture.y.shape[1], 8 * width) + 1, width)
    options = [lambda part, end=end: part.y[:, end - width : end] for end in ends]
    if _is_complex(capture):  # the spectrum may be mirrored
        signs = np.resize(np.array([1, -1], np.float32), width)
        options += [lambda part, each=each: each(part) * signs for each in options]
    if width == dx:
        local = [SpectralEqualiser(few[-rows:]) for rows in (1000, 4000) if 2 * rows < len(few)]
        options += [lambda part, each=each: each(part).mean for each in (steady, *local)]

    def unexplained(option: int) -> tuple[float, float]:
        """The shares of the columns' power that a tracker and a steady gain leave."""
        signals = _signals(few, options[option](few))
        if (power := float(as_real(signals.received).var())) < 1e-9:
            return 1.0, 1.0
        first = replace(first_tracker(signals), spans=(6.0, 40.0, 400.0))
        changes, spin = first.changes(signals, first.starts(signals)), first.spin(signals)
        moving = min(signals.errors((first.steady + c) * spin[:, :, None]).mean() for c in changes)
        still = np.linalg.lstsq(signals.sent, signals.received, rcond=None)[0].T
        return moving / power, signals.errors(still[None]).mean() / power

    shares = [unexplained(option) for option in range(len(options))]
    if not shares or min(shares)[0] > (1 - MIN_GAIN) * min(still for _, still in shares):
        return None
    return options[shares.index(min(shares))](capture)


class TrackingEqualiser(Equaliser):
    """h and G are fitted in turn. While h is fitted, G comes from the symbols on both sides."""

    def __init__(self, capture: Capture, start: np.ndarray, tracker: Tracker | None = None) -> None:
        signals, before = _signals(capture, start), np.inf
        self.tracker = tracker or fit_tracker(signals)
        for _ in range(1 if tracker else MAX_ROUNDS):
            moved = as_real(applied(self._smoothed(signals), signals.sent))
            moved = (moved / np.sqrt(np.square(moved).mean())).astype(np.float32)
            self.steady = SpectralEqualiser(replace(capture, x=moved))
            signals = self.signals(capture)
            self.tracker = fit_tracker(signals)
            if self.steady.error > 0.97 * before:
                break
            before = self.steady.error
        gains = self.tracker.gains(signals)
        features = self.tracker.noise_features(signals, gains)
        self.levels = fit_variance(features, signals.errors(gains))
        left = signals.received - applied(gains, signals.sent)
        left = left / np.sqrt(self._noise(signals, gains))[:, None]
        covariance = left.T @ left.conj() / np.square(np.abs(left)).mean() / len(left)
        self.whitening = np.linalg.inv(
            np.linalg.cholesky(covariance + 1e-6 * np.eye(left.shape[1]))
        ).astype(gains.dtype)
        self.reach, self.response = max(self.steady.reach, 4), self.steady.response
        self.cancels = self.steady.gains_by_feedback and start.shape[1] == capture.x.shape[1]
        white = product(self.whitening[None], gains)
        overlaps = np.square(np.abs(product(white.conj().mT, white))).mean(0)
        has_crosstalk = capture.streams > 1 and overlaps.sum() > 1.005 * overlaps.trace()
        self.gains_by_feedback = self.cancels or has_crosstalk
        what = "gain" if self.tracker.spans else "phase"
        self.name = f"a linear equaliser with a {what} tracker"

    @classmethod
    def fit(cls, capture: Capture, steady: Equaliser, like: Self | None = None) -> Self | None:
        """None if nothing drifts. `like` has found the signal in other rows, which saves rounds."""
        capture = capture[both_ends(len(capture), MAX_FITTED_ROWS)]
        if like is not None:
            return cls(capture, like.steady(capture).mean, like.tracker)
        if capture.x.shape[1] > MAX_SIGNALS * (1 + _is_complex(capture)):
            return None
        start = _drifting_start(capture, steady)
        return None if start is None else cls(capture, start)

    def signals(self, capture: Capture) -> Signals:
        return _signals(capture, self.steady(capture).mean)

    def _smoothed(self, signals: Signals) -> np.ndarray:
        """G from both sides of each row, without any steady mixing, which belongs to h."""
        sides = self.tracker.gains(signals), self.tracker.backward_gains(signals)
        # Beside a jump, only one side is right.
        one, other = (1 / (signals.errors(side) + 8 * self.tracker.noise) ** 2 for side in sides)
        share = (one / (one + other))[:, None, None]
        gains = share * sides[0] + (1 - share) * sides[1]
        direction = main_direction(gains)
        is_mixing = np.iscomplexobj(gains) and np.linalg.cond(direction) < 4
        return product(np.linalg.inv(direction)[None], gains) if is_mixing else gains

    def _noise(self, signals: Signals, gains: np.ndarray) -> np.ndarray:
        return np.exp(self.tracker.noise_features(signals, gains) @ self.levels, dtype=np.float32)

    def __call__(self, capture: Capture, feedback: bool = False) -> Equalised:
        signals = self.signals(capture)
        gains = self.tracker.gains(signals)
        noise, (received, sent, _) = self._noise(signals, gains), signals
        if feedback and self.cancels:
            # The steady equaliser gives (1 - error) G x; feedback adds to that gain.
            bias = 1 - self.steady.error
            errors = as_real(applied(gains, sent) / bias - received).astype(np.float32)
            predicted = self.steady.predicted(errors)
            received = received + (as_complex(predicted) if _is_complex(capture) else predicted)
            left = self.steady.feedback_error
            gains = gains * (1 - left) / bias
            noise = noise * left * (1 - left) / (self.steady.error * bias)
        if not _is_complex(capture):
            received, gains, sent = received - gains[..., -1], gains[..., :-1], sent[:, :-1]
        if len(self.whitening) > 1:
            gains, received = (
                product(self.whitening[None], gains),
                applied(self.whitening[None], received),
            )
        return mmse(gains, received, noise, sent, capture.streams if feedback else 1)

    def headroom(self, capture: Capture, curve: RateCurve) -> float:
        """No receiver beats one that is also told the later symbols, and tracks from both sides."""
        signals = self.signals(capture[:MAX_FITTED_ROWS])
        ahead, back = self.tracker.gains(signals), self.tracker.backward_gains(signals)
        noise = self._noise(signals, ahead)
        one, other = (as_real(signals.received - applied(g, signals.sent)) for g in (ahead, back))
        is_settled = np.maximum(*(np.square(e).mean(1) for e in (one, other))) < JUMP * noise.min()
        is_settled |= is_settled.mean() < 0.5
        # The two sides' errors share only the noise. A Wiener phase keeps half of the rest.
        shared, own = (one * other)[is_settled].mean(), np.square(one[is_settled]).mean()
        ideal = max(shared if self.tracker.spans else (shared + own) / 2, 1e-3 * own)
        size = ahead.shape[1]
        powers = [np.square(np.abs(g[..., :size])).sum((1, 2)) / size for g in (ahead, back)]
        best = np.where(is_settled, powers[0], np.maximum(*powers)) / ideal
        tracking = capture.x.shape[1] * float((curve(best) - curve(powers[0] / noise)).mean())
        return max(0.0, tracking) + self.steady.headroom(capture, curve)
