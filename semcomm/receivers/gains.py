"""Equalisers for a gain that differs from row to row, and that the receiver can know."""

import functools
from typing import Self

import numpy as np
import scipy  # loads scipy.ndimage only when it is used
from scipy import fft

from semcomm.receivers.capture import Capture
from semcomm.receivers.equaliser import Equalised, Equaliser, RateCurve, interference_headroom
from semcomm.receivers.series import as_complex, as_real, past_sums, wiener_gains

MAX_FITTED_ROWS, MAX_FEATURES = 40_000, 200
MIN_NOISE = 1e-8
# The windows that follow a grid's gains: OFDM symbols back in time, and subcarriers across.
GRID_WINDOWS = ((1, 9), (1, 65), (2, 1), (2, 9), (4, 3), (8, 1), (32, 1), (32, 9))


def inverse(matrices: np.ndarray) -> np.ndarray:
    """Of (n, k, k). LAPACK is slow on many small matrices."""
    if matrices.shape[1] == 1:
        return 1 / matrices
    if matrices.shape[1] > 2:
        return np.linalg.inv(matrices)
    (a, c), (b, d) = matrices.T
    return (np.array([[d, -c], [-b, a]]) * (1 / (a * d - b * c))).T


def applied(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(n, i, j) times (n, j). This is fastest on arrays in Fortran's order."""
    return functools.reduce(np.add, map(np.multiply, matrices.T, vectors.T)).T


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(n, i, j) times (n, j, k)."""
    return np.array([applied(left, column.T).T for column in right.T]).T


def mmse(
    gains: np.ndarray, received: np.ndarray, noise: np.ndarray, sent: np.ndarray, streams: int = 1
) -> Equalised:
    """For received = gains @ sent + noise, whose variance (n,) is for each real dimension.

    With several `streams`, each is estimated after those before it have been taken out.
    """
    width, means, variances = sent.shape[1] // streams, [], []
    for first in range(0, sent.shape[1], width):
        rest = gains[:, :, first:]
        matched = rest.conj().mT / noise[:, None, None]
        errors = inverse(product(matched, rest) + np.eye(rest.shape[2], dtype=np.float32))
        means.append(applied(errors[:, :width], applied(matched, received)))
        variances.append(errors.diagonal(0, 1, 2).real[:, :width])
        received = received - applied(rest[:, :, :width], sent[:, first : first + width])
    mean, variance = np.hstack(means), np.hstack(variances)
    if np.iscomplexobj(sent):
        return Equalised(as_real(mean), variance.repeat(2, 1))
    return Equalised(mean.real, variance)


def fit_variance(features: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """Weights w for which exp(features @ w) is the mean of `energy`. The first feature is 1."""
    gram = features.T @ features + 1e-3 * np.eye(features.shape[1])
    weights = np.eye(len(gram))[0] * np.log(energy.mean() + MIN_NOISE)
    for _ in range(12):  # Fisher scoring, for a gamma law
        excess = (energy + MIN_NOISE) * np.exp(-features @ weights) - 1
        weights += np.linalg.solve(gram, features.T @ excess.clip(max=20))
    return weights


class KnownGain(Equaliser):
    """Some columns s of y tell the receiver the channel: the others are A(s) x + b(s) + noise.

    A and b are linear in s, and so is the noise's log variance in s and s².
    """

    name = "a gain from side information"

    def __init__(self, capture: Capture, is_side: np.ndarray) -> None:
        capture, self.is_side = capture[:MAX_FITTED_ROWS], is_side
        side, signal = self._split(capture)
        sent = np.c_[capture.x, np.ones(len(capture))]
        design, self.levels = (side[:, :, None] * sent[:, None]).reshape(len(side), -1), None
        trust = np.ones((len(side), 1))
        for _ in range(2):  # the second time, noisy rows count less
            gram = design.T @ (trust * design)
            gram += 1e-7 * gram.trace() / len(gram) * np.eye(len(gram))
            slopes = np.linalg.solve(gram, design.T @ (trust * signal))
            energy = np.square(signal - design @ slopes).mean(1)
            self.levels = fit_variance(np.c_[side, np.square(side[:, 1:])], energy)
            trust = 1 / self._noise(side)[:, None]
        self.slopes = slopes.reshape(side.shape[1], sent.shape[1], -1).mT
        self.gains_by_feedback = capture.streams > 1

    @classmethod
    def fit(cls, capture: Capture) -> Self | None:
        """With the side information, or else with the best guess at which columns hold it."""
        dx, dy = capture.x.shape[1], capture.y.shape[1]
        columns, counts = np.arange(dy), [k for k in {1, 2, dx, 2 * dx} if k < dy]
        guesses = [columns >= k for k in counts] + [columns < dy - k for k in counts]
        if capture.side_columns:
            guesses = [columns >= dy - capture.side_columns]
        most = min(MAX_FEATURES, len(capture) // 10)
        few = capture[:4000]
        found = [cls(few, guess) for guess in guesses if (guess.sum() + 1) * (dx + 1) <= most]
        best = min(found, key=lambda each: np.square(few.x - each(few).mean).mean(), default=None)
        return None if best is None else cls(capture, best.is_side)

    def _split(self, capture: Capture) -> tuple[np.ndarray, np.ndarray]:
        return np.c_[np.ones(len(capture)), capture.y[:, self.is_side]], capture.y[:, ~self.is_side]

    def _noise(self, side: np.ndarray) -> np.ndarray:
        return np.exp((np.c_[side, np.square(side[:, 1:])] @ self.levels).clip(-18, 5))

    def __call__(self, capture: Capture, feedback: bool = False) -> Equalised:
        side, signal = self._split(capture)
        gains, streams = np.tensordot(side, self.slopes, 1), capture.streams if feedback else 1
        return mmse(gains[..., :-1], signal - gains[..., -1], self._noise(side), capture.x, streams)

    def headroom(self, capture: Capture, curve: RateCurve) -> float:
        if capture.x.shape[1] <= 2:
            return 0.0
        side = self._split(capture[:2000])[0]
        gains = np.tensordot(side, self.slopes, 1)[..., :-1]
        snrs = np.linalg.eigvalsh(gains.mT @ gains) / self._noise(side)[:, None]
        return snrs.shape[1] * interference_headroom(snrs, curve)


class SubcarrierGains(Equaliser):
    """One complex gain and one noise level for each subcarrier of an OFDM grid.

    The gains are smoothed through their impulse response. Where they change with time, those that
    the earlier OFDM symbols show are mixed in, and a common phase is followed along each symbol.
    """

    name, reach = "a gain for each subcarrier", 1

    def __init__(self, capture: Capture) -> None:
        x, y = (as_complex(side)[:, 0] for side in (capture.x, capture.y))
        places, count = capture.times % capture.subcarriers, capture.subcarriers

        def sums(values: np.ndarray) -> np.ndarray:
            return np.bincount(places, values.real, count) + 1j * np.bincount(
                places, values.imag, count
            )

        energy = sums(np.abs(x) ** 2).real
        is_used = energy > 0.05 * np.median(energy[energy > 0])
        direct, mirrored = (np.square(np.abs(sums(y * each))).sum() for each in (x.conj(), x))
        self.is_mirrored, self.offset = mirrored > 1.5 * direct, 0j
        for _ in range(2):
            y = self._received(capture)
            raw = sums(y * x.conj()) / np.where(is_used, energy, np.inf)
            self.offset += np.mean(y - raw[places] * x)
        y = self._received(capture)
        noise = np.mean(np.abs(y - raw[places] * x) ** 2) / max(0.1, 1 - count / len(x)) + MIN_NOISE
        self.gains, variance = np.zeros(count, complex), np.mean(noise / energy[is_used]) / count
        for _ in range(1 if is_used.all() else 30):  # empty subcarriers take the smoothed values
            taps = fft.fftshift(fft.ifft(np.where(is_used, raw, self.gains)))
            taps *= wiener_gains(np.abs(taps) ** 2 / variance, 2)
            self.gains = fft.fft(fft.ifftshift(taps))
        self.response = np.stack([as_real(taps[:, None]), as_real(1j * taps[:, None])], 2)
        self.ridge, self.mixture = noise / 2, np.ones(1)
        predictions = self._estimates(capture, GRID_WINDOWS) * x[:, None]
        mixture = np.linalg.lstsq(predictions, y, rcond=1e-6)[0]
        steady, moving = (np.abs(y - p) ** 2 for p in (predictions[:, 0], predictions @ mixture))
        self.windows = GRID_WINDOWS if moving.mean() < 0.98 * steady.mean() else ()
        self.mixture = mixture if self.windows else self.mixture
        self.span = 0.0
        errors = {span: self._errors(capture, span) for span in (0.0, 16.0, 64.0, 256.0)}
        self.span = min(errors, key=lambda span: errors[span].mean() * (1.005 if span else 1))
        # A subcarrier keeps a noise level of its own as far as the levels differ beyond chance.
        rows = np.bincount(places, minlength=count).clip(min=1)
        levels = sums(errors[self.span]).real / rows / (common := errors[self.span].mean())
        spread = max(0.0, levels.var() - 1.3 * np.mean(1 / rows))
        self.noise = common / 2 * (1 + (levels - 1) * spread / (spread + 1 / rows)) + MIN_NOISE

    def _received(self, capture: Capture) -> np.ndarray:
        y = as_complex(capture.y)[:, 0]
        return (y.conj() if self.is_mirrored else y) - self.offset

    def _estimates(self, capture: Capture, windows: tuple[tuple[int, int], ...]) -> np.ndarray:
        """(n, 1 + windows): the steady gain, and the gain in each window of earlier symbols."""
        count = capture.subcarriers
        numbers, places = np.divmod(capture.times, count)
        symbols = np.r_[0, (np.diff(numbers) != 0).cumsum()]
        x, y = np.zeros((2, symbols.max() + 1, count), complex)
        x[symbols, places], y[symbols, places] = (
            as_complex(capture.x)[:, 0],
            self._received(capture),
        )
        found = [self.gains[places]]
        for span, width in windows:
            cross, energy = (
                width * scipy.ndimage.uniform_filter1d(past_sums(part, span), width, 1)
                for part in ((y - self.gains * x) * x.conj(), np.abs(x) ** 2)
            )
            found.append((cross / (energy + self.ridge))[symbols, places])
        return np.stack(found, 1)

    def _followed(self, capture: Capture, span: float) -> np.ndarray:
        gains = self._estimates(capture, self.windows) @ self.mixture
        if not span:
            return gains
        beats = self._received(capture) * (gains * as_complex(capture.x)[:, 0]).conj()
        starts = (np.arange(len(beats)) - capture.times % capture.subcarriers).clip(min=0)
        return gains * np.exp(1j * np.angle(past_sums(beats, span, starts) + 1.0))

    def _errors(self, capture: Capture, span: float) -> np.ndarray:
        expected = self._followed(capture, span) * as_complex(capture.x)[:, 0]
        return np.abs(self._received(capture) - expected) ** 2

    def __call__(self, capture: Capture, feedback: bool = False) -> Equalised:
        gains = self._followed(capture, self.span)[:, None, None]
        noise = self.noise[capture.times % capture.subcarriers]
        return mmse(gains, self._received(capture)[:, None], noise, as_complex(capture.x))

    def headroom(self, capture: Capture, curve: RateCurve) -> float:
        """Where the gains move, up to half of the error is taken to be that of following them."""
        if not self.windows and not self.span:
            return 0.0
        variance = self(capture).variance
        assert variance is not None
        return 2 * float((curve(1.25 * (1 / variance - 1)) - curve(1 / variance - 1)).mean())
