"""Equalisers, which estimate each input from the outputs, and the least-squares one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from semcomm.receivers.capture import Capture
from semcomm.receivers.series import filtered, windows

MAX_TAPS, ROWS_PER_TAP = 320, 12
MAX_FITTED_ROWS, ROWS_AT_ONCE = 80_000, 4096
RIDGE, TAP_VARIANCE = 1e-11, 0.1
TAP_COST = 2.5  # Akaike's criterion has 2
BURST = 5.0  # a row whose squared error is this many times the usual one counts less
POWERS, POLYNOMIAL_REACH = 5, 6

# SNRs -> nats for each real dimension that the input carries on a Gaussian channel
RateCurve = Callable[[np.ndarray], np.ndarray]


class Equalised(NamedTuple):
    mean: np.ndarray  # (n, dx): the estimate of x with the least squared error
    variance: np.ndarray | None = None  # (n, dx): of its error, where that changes with time


class Equaliser(ABC):
    """It is fitted to the training rows when it is made."""

    name: str
    reach = 0  # rows on each side that it reads
    gains_by_feedback = False
    response: np.ndarray | None = None  # (lags, dy, dx), centred, if it has fitted one

    @abstractmethod
    def __call__(self, capture: Capture, feedback: bool = False) -> Equalised:
        """With `feedback`, the interference of earlier inputs is cancelled."""

    def headroom(self, capture: Capture, curve: RateCurve) -> float:
        """Nats for each row that the best receiver of the fitted channel gains over feedback."""
        return 0.0


def interference_headroom(snrs: np.ndarray, curve: RateCurve) -> float:
    """What joint decoding gains over decision feedback, in nats for each real dimension.

    `snrs` (channels, k) are the SNRs of a linear channel's eigenmodes. Decision feedback has
    I(exp(mean ln(1 + s)) - 1) (Shamai and Laroia). The joint rate is the replica formula: the least
    over v of I(ρ) + ½ mean ln(1 + v s) - ½ ln(1 + v ρ), where 1 / (1 + v ρ) = mean 1 / (1 + v s).
    At v = 0 that is the matched filter bound.
    """
    scaled = np.geomspace(1e-4, 1, 17)[:, None, None] * snrs.clip(min=0).astype(float)
    errors = (1 / (1 + scaled)).mean(2)
    effective = (1 / errors - 1) / np.geomspace(1e-4, 1, 17)[:, None]
    joint = curve(effective) + (np.log1p(scaled).mean(2) + np.log(errors)) / 2
    return max(0.0, float((joint.min(0) - curve(np.expm1(np.log1p(scaled[-1]).mean(1)))).mean()))


class _Taps(NamedTuple):
    offset: np.ndarray  # (dx,)
    forward: np.ndarray  # (2 reach + 1, dx, dy), from lag -reach
    backward: np.ndarray  # (reach or 0, dx, dx), from lag 1
    covariance: np.ndarray  # of the error

    def __call__(self, capture: Capture) -> np.ndarray:
        found = filtered(capture.y, self.forward, -(len(self.forward) // 2)) + self.offset
        return found + filtered(capture.x, self.backward, 1) if len(self.backward) else found


class FirEqualiser(Equaliser):
    """x̂ₜ = Σ aₖ yₜ₊ₖ + Σ bₖ xₜ₋ₖ + c by least squares, on real columns, so I and Q may differ.

    The second sum, over k ≥ 1, is the feedback. Akaike's criterion sets how far the sums reach.
    """

    def __init__(self, capture: Capture, reach: int | None = None, taps: int = MAX_TAPS) -> None:
        capture = capture[:MAX_FITTED_ROWS]
        dx, dy = capture.x.shape[1], capture.y.shape[1]
        taps = min(taps, capture.distinct_rows // ROWS_PER_TAP)
        most = max(0, (taps - dy) // (2 * dy + dx))
        most = most if reach is None else min(reach, most)
        weights = capture.inside(most).astype(float)
        self._solve(capture, most, weights)
        errors = capture.x - self.with_feedback(capture)
        energy = (errors @ np.linalg.inv(self.with_feedback.covariance) * errors).sum(1)
        usual = np.quantile(energy[weights > 0], 0.75)
        if energy[weights > 0].mean() > 1.5 * usual > 0:  # bursts would pull the taps to zero
            self._solve(capture, most, weights / (1 + energy / (BURST * usual)))
        self.reach = max(len(self.linear.forward) // 2, len(self.with_feedback.backward))
        self.gains_by_feedback = self.reach > 0 or capture.streams > 1
        self.name = "a least-squares equaliser" if self.reach else "one row"

    def _solve(self, capture: Capture, reach: int, weights: np.ndarray) -> None:
        dx, dy = capture.x.shape[1], capture.y.shape[1]
        received, sent = windows(capture.y, reach, reach), windows(capture.x, reach, 0)
        gram = np.zeros((1 + dy * (2 * reach + 1) + dx * (reach + 1),) * 2)
        for start in range(0, len(capture), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            root = np.sqrt(weights[rows, None])
            parts = [part[rows].mT.reshape(len(root), -1) for part in (received, sent)]
            features = np.hstack([np.ones_like(root), *parts]) * root
            gram += features.T @ features
        count = np.count_nonzero(weights)
        gram = gram / count + RIDGE * np.eye(len(gram))
        # A prior on the taps. Without it, they would boost a band that is all
        # but empty in these rows, and fail wherever the signal jumps.
        noise = np.linalg.inv(np.linalg.inv(gram)[-dx:, -dx:]).trace() / dx
        gram[np.diag_indices(len(gram) - dx)] += noise / (count * TAP_VARIANCE)
        lags = np.abs(np.arange(-reach, reach + 1))
        distances = np.r_[0, lags.repeat(dy), lags[:reach].repeat(dx)]
        cost = TAP_COST * dx / min(count, capture.period)
        self.with_feedback = _best_taps(gram, distances, cost, dx, dy)
        self.linear = _best_taps(gram, distances[: 1 + dy * len(lags)], cost, dx, dy)

    def __call__(self, capture: Capture, feedback: bool = False) -> Equalised:
        return Equalised((self.with_feedback if feedback else self.linear)(capture))

    def headroom(self, capture: Capture, curve: RateCurve) -> float:
        if capture.streams == 1:
            return 0.0
        snrs = 1 / np.linalg.eigvalsh(self.with_feedback.covariance) - 1
        return len(snrs) * interference_headroom(snrs[None], curve)


def _best_taps(gram: np.ndarray, distances: np.ndarray, cost: float, dx: int, dy: int) -> _Taps:
    """From the moments of features, of which the first lie at `distances` in time, and then x."""
    # With the nearest features first, one Cholesky factor holds the errors of every reach.
    order = np.r_[distances.argsort(kind="stable"), len(gram) - dx : len(gram)]
    factor = linalg.cholesky(gram[np.ix_(order, order)], lower=True)[-dx:]
    counts = np.bincount(distances).cumsum()
    errors = [factor[:, count:] @ factor[:, count:].T for count in counts]
    reach = int((np.linalg.slogdet(errors)[1] + cost * counts).argmin())
    kept, width = np.flatnonzero(distances <= reach), 2 * reach + 1
    taps = np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, -dx:])
    forward = taps[1 : 1 + dy * width].reshape(width, dy, dx)
    backward = taps[1 + dy * width :].reshape(-1, dx, dx)
    return _Taps(taps[0], forward[::-1].mT, backward[::-1].mT, errors[reach])


class MemoryPolynomial(Equaliser):
    """A filter of y |y|ᵏ comes before the least-squares equaliser, as for an amplifier."""

    name, gains_by_feedback = "a memory polynomial", True

    def __init__(self, capture: Capture) -> None:
        self.largest = np.linalg.norm(capture.y, axis=1).max()
        self.front = FirEqualiser(self._powers(capture), POLYNOMIAL_REACH)
        self.back = FirEqualiser(self._corrected(capture))
        self.reach = self.front.reach + self.back.reach

    def _powers(self, capture: Capture) -> Capture:
        size = (np.linalg.norm(capture.y, axis=1, keepdims=True) / self.largest).clip(max=1)
        return replace(capture, y=np.hstack([capture.y * size**k for k in range(POWERS)]))

    def _corrected(self, capture: Capture) -> Capture:
        return replace(capture, y=np.hstack([self.front(self._powers(capture)).mean, capture.y]))

    def __call__(self, capture: Capture, feedback: bool = False) -> Equalised:
        return self.back(self._corrected(capture), feedback)
