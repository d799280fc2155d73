"""The equaliser of a fitted impulse response, which may have thousands of taps.

The channel is y = h ∗ x + noise. Only the taps of h that stand out from the noise are estimated, so
that little is lost to estimation. The filters then follow from h in the frequency domain.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from semcomm.receivers.capture import Capture
from semcomm.receivers.equaliser import (
    Equalised,
    Equaliser,
    FirEqualiser,
    RateCurve,
    interference_headroom,
)
from semcomm.receivers.series import colour, correlations, filtered, wiener_gains

MAX_LAG, MAX_COEFFICIENTS = 8192, 2**17  # on each side of the response's centre
MAX_FITTED_ROWS = 130_000
MAX_ROUNDS, WIDE_ROUNDS = 25, 3  # the wide ones search all lags
NOISE_TAPS, NOISE_ROWS = 96, 30_000
NEGLIGIBLE = 1e-3  # of the noise: what a filter's tails may hold when they are cut off
# Rows: the parts of a 2 × 2 real tap that multiply x, jx, x* and jx*.
COMPLEX_BASIS = np.array([[1, 0, 0, 1], [0, -1, 1, 0], [1, 0, 0, -1], [0, 1, 1, 0]]) / 2**0.5


def _extent(taps: np.ndarray, negligible: float) -> int:
    """The lag beyond which centred taps (2 lags + 1, ·, ·) hold a negligible energy."""
    energy, lags = np.square(taps).sum((1, 2)), len(taps) // 2
    return int(((energy[:lags] + energy[:lags:-1]).cumsum() > negligible).sum())


def _trimmed(taps: np.ndarray, lags: int) -> np.ndarray:
    cut = max(0, len(taps) // 2 - lags)
    return taps[cut : len(taps) - cut]


def _shrunk(taps: np.ndarray, deviation: np.ndarray, shared: float) -> tuple[np.ndarray, float]:
    """Wiener estimates of taps (lags, dy, dx), and how many free numbers they hold in effect."""
    lags, dy, dx = taps.shape
    if dx % 2 or dy % 2:
        gains = wiener_gains(np.square(taps / deviation[:, None]), 1, shared)
        return taps * gains, float(gains.sum())
    # A complex channel has half the parameters of a real one, unless I and Q are unbalanced.
    basis = COMPLEX_BASIS.astype(taps.dtype)
    pairs = taps.reshape(lags, dy // 2, 2, dx // 2, 2).swapaxes(2, 3)
    parts = (pairs.reshape(-1, 4) @ basis.T).reshape(pairs.shape)
    noise = np.square(deviation).reshape(-1, 2).sum(1)[:, None, None]
    gains = wiener_gains((np.square(parts[..., 0]) + np.square(parts[..., 1])) / noise, 2, shared)
    kept = ((parts * gains[..., None]).reshape(-1, 4) @ basis).reshape(pairs.shape)
    return kept.swapaxes(2, 3).reshape(taps.shape), 2 * float(gains.sum())


class Response(NamedTuple):
    taps: np.ndarray  # (2 lags + 1, dy, dx), centred
    residual: np.ndarray  # (n, dy), zero where the ends of the rows spoil it
    parameters: float


def fit_response(capture: Capture) -> Response:
    """Iterative shrinkage: correlate the residual with x, add that to the taps, and shrink them."""
    x, y = (side - side.mean(0) for side in (capture.x, capture.y))
    lags = min(MAX_LAG, len(x) // 5, capture.distinct_rows // 3)
    lags = min(lags, MAX_COEFFICIENTS // (x.shape[1] * y.shape[1]))
    taps, power = np.zeros((2 * lags + 1, y.shape[1], x.shape[1]), np.float32), x.var(0).mean()
    residual, inside, parameters = y, np.ones((len(x), 1), bool), 0.0
    for done in range(MAX_ROUNDS):
        count, kept = inside.sum(), residual * inside
        noise = np.square(kept).sum(0) / count + 1e-10
        update = correlations(x, kept, len(taps) // 2) / np.float32(count * power)
        # On a pattern that repeats, the unexplained signal doesn't average out as noise does.
        seen = np.median(np.square(update[:: 1 + len(update) // 512]), (0, 2)) / 0.455
        variance = seen.clip(*(noise / (n * power) for n in (count, min(count, capture.period))))
        deviation, shared = np.sqrt(variance, dtype=np.float32), colour(kept) * colour(x)
        target, parameters = _shrunk(taps + update, deviation, shared)
        step = target - taps
        change = filtered(x, moved := _trimmed(step, _extent(step, 0)), -(len(moved) // 2))
        energy = np.square(change * inside).sum() / count
        # The step shrinks where x's own correlations would make it overshoot.
        share = np.float32(min(1.0, power * np.square(step).sum() / (energy + 1e-30)))
        taps, residual = taps + share * step, residual - share * change
        inside = capture.inside(_extent(taps, 10 * NEGLIGIBLE * noise.mean() / power))[:, None]
        if energy < NEGLIGIBLE * noise.sum():
            break
        if done + 1 >= WIDE_ROUNDS:
            taps = _trimmed(taps, 2 * _extent(taps, 0) + 32)
    return Response(_trimmed(taps, _extent(taps, 0)), residual * inside, parameters)


def _spectrum(taps: np.ndarray, first_lag: int, size: int) -> np.ndarray:
    padded = np.pad(taps.astype(float), ((0, size - len(taps)), (0, 0), (0, 0)))
    return fft.rfft(np.roll(padded, first_lag, 0), axis=0)


def _noise_spectrum(capture: Capture, response: Response, size: int) -> np.ndarray:
    """(frequencies, dy, dy), from an autoregression of the residual. White noise has one row."""
    scale = np.sqrt(np.square(response.residual).mean()) + 1e-6
    noise = replace(capture.without_outputs(), x=response.residual / scale, period=np.inf)
    model = FirEqualiser(noise[:NOISE_ROWS], taps=NOISE_TAPS).with_feedback
    unit = np.eye(len(model.covariance))
    spectrum = model.covariance[None]
    if len(model.backward):
        colouring = np.linalg.inv(unit - _spectrum(model.backward, 1, size))
        spectrum = colouring @ spectrum @ colouring.conj().mT
    # The taps' own errors are white. In a band without noise, they would pass for a signal.
    floor = max(1e-4, 2 * response.parameters / response.residual.size)
    power = np.trace(spectrum, 0, 1, 2).real.mean() / len(unit)
    return (spectrum / power + floor * unit) / (1 + floor) * scale**2


def _causal_factor(spectrum: np.ndarray) -> np.ndarray:
    """ψ of minimum phase with ψ ψᴴ = spectrum (frequencies, d, d), by Wilson's iteration."""
    factor = np.linalg.cholesky(spectrum.real.mean(0)) + np.zeros_like(spectrum)
    unit = np.eye(spectrum.shape[1])
    for _ in range(30):
        inverse = np.linalg.inv(factor)
        whitened = inverse @ spectrum @ inverse.conj().mT
        if np.abs(whitened - unit).mean() < 1e-3:
            break
        taps = fft.irfft(whitened + unit, axis=0)
        taps[0] /= 2
        taps[len(taps) // 2 :] = 0
        factor = factor @ fft.rfft(taps, axis=0)
    return factor


class SpectralEqualiser(Equaliser):
    """The MMSE equaliser W = (Sₓ⁻¹ + Hᴴ Sₙ⁻¹ H)⁻¹ Hᴴ Sₙ⁻¹, for an input that is taken as white.

    Decision feedback predicts W's error from its earlier values, by the error's spectral factor.
    """

    name = "a linear equaliser"

    def __init__(self, capture: Capture) -> None:
        capture = capture[:MAX_FITTED_ROWS]
        response, dx = fit_response(capture), capture.x.shape[1]
        self.response, self.centres = response.taps, (capture.x.mean(0), capture.y.mean(0))
        size = 2 * fft.next_fast_len(max(256, min(8 * len(response.taps), 2 * MAX_LAG + 1)), True)
        channel = _spectrum(response.taps, -(len(response.taps) // 2), size)
        matched = channel.conj().mT @ np.linalg.inv(_noise_spectrum(capture, response, size))
        prior = np.atleast_2d(np.cov(capture.x.T)) + 1e-6 * np.eye(dx)
        errors = np.linalg.inv(np.linalg.inv(prior) + matched @ channel)
        self.snrs = np.linalg.eigvalsh(matched @ channel) * prior.trace() / dx
        self.error = float(np.trace(errors, 0, 1, 2).real.mean() / dx)
        factor = _causal_factor(errors)
        first = fft.irfft(factor, axis=0)[0]
        self.feedback_error = float(np.square(first).sum() / dx)
        backward = -fft.irfft(first @ np.linalg.inv(factor), axis=0)[1 : size // 2]
        tails = np.square(backward).sum((1, 2))[::-1].cumsum() * self.error
        negligible = NEGLIGIBLE * self.feedback_error
        self.backward = backward[: (tails > negligible).sum()].astype(np.float32)
        forward = fft.fftshift(fft.irfft(errors @ matched, axis=0), 0)[1:].astype(np.float32)
        self.forward = _trimmed(forward, _extent(forward, negligible / 10))
        self.reach = _extent(forward, 100 * negligible)
        self.gains_by_feedback = self.feedback_error < 0.997 * self.error

    def predicted(self, errors: np.ndarray) -> np.ndarray:
        """Each error (n, dx) of the linear estimate, from those before it."""
        return filtered(errors, self.backward, 1)

    def __call__(self, capture: Capture, feedback: bool = False) -> Equalised:
        x_centre, y_centre = self.centres
        mean = x_centre + filtered(capture.y - y_centre, self.forward, -(len(self.forward) // 2))
        return Equalised(mean + self.predicted(capture.x - mean) if feedback else mean)

    def headroom(self, capture: Capture, curve: RateCurve) -> float:
        if not self.gains_by_feedback:
            return 0.0
        return capture.x.shape[1] * interference_headroom(self.snrs.reshape(1, -1), curve)
