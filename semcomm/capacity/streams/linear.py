"""A linear channel with Gaussian noise, fitted to samples; its rates, and its best input.

The model is y_t = Σ B_k x_(t-k) + Σ A_k y_(t-k) + c + e_t, with white noise e of covariance Σ. An
input of spectrum S(f) then carries the mean over f of ½ ln det(I + S B Σ⁻¹ B*). Arrays of samples
are (states, calls, n, ·), and each state has a model of its own.
"""

import math
from collections.abc import Sequence

import numpy as np

from semcomm.capacity.streams.residuals import dependence
from semcomm.channels.water_filling import water_level
from semcomm.receivers.series import negentropy

MAX_WEIGHTS, ROWS_PER_WEIGHT = 800, 24  # for each output
WEIGHT_COST = 2.5  # Akaike's criterion has 2
RIDGE = 1e-12  # as a share of each column's variance
CHECKED_VALUES, CHECKED_COLUMNS = 2**18, 6
ROUNDS = 200  # of the search for one spectrum that serves many states

Samples = tuple[np.ndarray, np.ndarray]


def _gram(columns: np.ndarray, width: int) -> np.ndarray:
    """(states, width w, width w): the sums of products within every window of `width` rows.

    A window's later rows are the earlier ones of the next window. So only the first row's products
    need a pass over the samples, and the others differ from those at the ends of each call.
    """
    states, _, length, size = columns.shape
    count = length - width + 1
    gram = np.empty((states, width, size, width, size))
    for lag in range(width):
        gram[:, 0, :, lag] = (columns[:, :, :count].mT @ columns[:, :, lag : lag + count]).sum(1)
    gram[:, :, :, 0] = gram[:, 0].transpose(0, 2, 3, 1)
    first, last = columns[:, :, : width - 1], columns[:, :, count:]
    for lag in range(1, width):
        added, dropped = (
            np.einsum("sci,sclj->silj", end[:, :, lag - 1], end, optimize=True)
            for end in (last, first)
        )
        gram[:, lag, :, 1:] = gram[:, lag - 1, :, :-1] + added - dropped
    return gram.reshape(states, width * size, -1)


class LinearFit:
    """Least squares over the inputs up to `reach` rows away, and as many earlier outputs.

    Without `reach`, it is chosen by Akaike's criterion.
    """

    def __init__(self, samples: Sequence[Samples], reach: int | None = None) -> None:
        x, y = samples[0]
        self.inputs, self.outputs = x.shape[3], y.shape[3]
        both = np.concatenate([x, y], 3).reshape(-1, self.inputs + self.outputs)
        self.centre, deviation = both.mean(0), both.std(0)
        # An output that never changes within a call, such as the state itself, is left out.
        varies = np.r_[[True] * self.inputs, (y[:, :, 1:] != y[:, :, :1]).any((0, 1, 2))]
        self.scale = np.where(varies & (deviation > 0), deviation, np.inf)
        per_row, shortest = 2 * self.inputs + self.outputs, min(x.shape[2] for x, _ in samples)
        affordable = min(x[0, ..., 0].size // (ROWS_PER_WEIGHT * per_row), shortest // 8)
        wanted = affordable if reach is None else reach
        self.reach = min(wanted, MAX_WEIGHTS // per_row, shortest // 4)
        self.rows = sum(x.shape[1] * (x.shape[2] - 2 * self.reach) for x, _ in samples)
        gram = np.sum([_gram(self._columns(*pair), 2 * self.reach + 1) for pair in samples], 0)
        self._solve(gram / self.rows, may_shorten=reach is None)

    def _solve(self, gram: np.ndarray, may_shorten: bool) -> None:
        """With the nearest rows first, one Cholesky factor holds the errors of every reach."""
        states, width = len(gram), 1 + self.inputs + self.outputs
        lag, column = np.divmod(np.arange(gram.shape[1]) - self.reach * width, width)
        is_output = column > self.inputs
        used = np.flatnonzero(np.where(is_output, lag < 0, (column > 0) | (lag == 0)))
        used, targets = used[np.abs(lag[used]).argsort(kind="stable")], is_output & (lag == 0)
        order = np.r_[used, np.flatnonzero(targets)]
        factor = np.linalg.cholesky(gram[:, order[:, None], order] + RIDGE * np.eye(len(order)))
        errors = factor[:, len(used) :]
        counts = np.searchsorted(np.abs(lag[used]), np.arange(self.reach + 1), "right")

        def covariance(count: int) -> np.ndarray:
            return errors[..., count:] @ errors[..., count:].mT

        if may_shorten:
            costs = [np.linalg.slogdet(covariance(count))[1].mean() for count in counts]
            self.reach = int(np.argmin(costs + WEIGHT_COST * self.outputs * counts / self.rows))
        count = counts[self.reach]
        variances, axes = np.linalg.eigh(covariance(count))
        # An output that is constant, or repeats the others, has no noise to check.
        self.is_noisy = np.median(variances, 0) > 100 * RIDGE
        noisy = int(self.is_noisy.sum())
        self.weights = noisy * (2 * self.reach + 1) * self.inputs + noisy**2 * (self.reach + 1) + 1
        taps, triangle = np.zeros((*gram.shape[:2], self.outputs)), factor[:, :count, :count].mT
        taps[:, used[:count]] = np.linalg.solve(triangle, errors[..., :count].mT)
        taps[:, targets] = -np.eye(self.outputs)
        taps = taps[:, np.abs(lag) <= self.reach] @ (
            axes / np.sqrt(variances.clip(min=RIDGE))[:, None]
        )
        # From a window of `_columns` to minus the noise, in units of its deviation.
        self.taps = taps.reshape(states, 2 * self.reach + 1, width, self.outputs)

    def _columns(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """1, and the standardised inputs and outputs."""
        both = (np.concatenate([x, y], 3) - self.centre) / self.scale
        return np.concatenate([np.ones_like(x[..., :1]), both], 3)

    @property
    def response(self) -> np.ndarray:
        """(states, 2 reach + 1, dx, dy): the taps on x, in units of the noise."""
        return self.taps[:, :, 1 : 1 + self.inputs] / self.scale[: self.inputs, None]

    def gains(self, frequencies: int) -> np.ndarray:
        """B Σ⁻¹ B* around the unit circle, (states, frequencies, dx, dx)."""
        response = np.fft.fft(self.response, frequencies, axis=1)
        return response @ response.conj().mT

    def signal_and_noise(self, x: np.ndarray, y: np.ndarray) -> Samples:
        """Both in units of the noise, (states, calls, n - 2 reach, dy). The signal is Σ B_k x."""
        columns, count = self._columns(x, y), x.shape[2] - 2 * self.reach
        signal, noise = np.zeros((2, *x.shape[:2], count, self.outputs))
        for lag in range(2 * self.reach + 1):
            signal += x[:, :, lag : lag + count] @ self.response[:, None, lag]
            noise -= columns[:, :, lag : lag + count] @ self.taps[:, None, lag]
        return signal, noise

    def misfit(self, x: np.ndarray, y: np.ndarray) -> float:
        """Nats by which the residuals aren't Gaussian, white, steady, or unrelated to the input."""
        noiseless = self.taps[:, :, 1 : 1 + self.inputs][..., ~self.is_noisy]
        if not self.is_noisy.any() or np.abs(noiseless).max(initial=0) > 100:
            return math.inf  # a part of the input arrives without noise
        rows = CHECKED_VALUES // min(CHECKED_COLUMNS, max(self.inputs, self.outputs))
        length = min(x.shape[2], max(rows // len(x), 8 * self.reach, 64))
        x, y = (side[:, : max(1, rows // (len(x) * length)), -length:] for side in (x, y))
        signal, noise = (side[..., self.is_noisy] for side in self.signal_and_noise(x, y))
        x = x[:, :, self.reach : length - self.reach]
        x, signal, noise = (_standardised(side) for side in (x, signal, noise))
        shape = negentropy(noise)
        x, signal, noise = (side[:, -CHECKED_COLUMNS:] for side in (x, signal, noise))
        energy = np.square(signal).mean(1, keepdims=True)
        # A gain that drifts shows in the products of noise and signal.
        residuals = np.c_[noise, np.abs(noise), np.tanh(noise * signal).mean(1)]
        of_input = np.c_[x, np.abs(x), np.sin(2 * x)]
        of_signal = np.c_[np.abs(signal), np.tanh(signal * energy), energy]
        return shape + dependence(residuals, np.c_[of_input, of_signal])


def _standardised(series: np.ndarray) -> np.ndarray:
    """(states, calls, n, k) as rows (·, k), with zero mean and unit variance in each state."""
    centred = series - series.mean((1, 2), keepdims=True)
    return (centred / (centred.std((1, 2), keepdims=True) + 1e-300)).reshape(-1, series.shape[3])


def gaussian_rates(gains: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    """(states,): nats for a Gaussian input of this spectrum (frequencies, dx, dx)."""
    return np.linalg.slogdet(np.eye(gains.shape[3]) + gains @ spectrum)[1].mean(1) / 2


def best_spectrum(gains: np.ndarray, power: float) -> tuple[np.ndarray, float]:
    """The spectrum of the highest mean rate over the states, and an upper bound on that rate.

    For one state it is water-filling. For more, a fixed-point iteration makes the rate's gradient
    equal wherever there is power. The rate is concave, so its tangent gives the bound.
    """
    _, frequencies, size, _ = gains.shape
    if len(gains) == 1:
        values, axes = np.linalg.eigh(gains[0])
        values = values.clip(min=1e-12 / power)
        powers = (water_level(values.ravel() * power, frequencies) - 1 / (values * power)).clip(
            min=0
        )
        spectrum = power * (axes * powers[:, None]) @ axes.conj().mT
        return spectrum, float(gaussian_rates(gains, spectrum)[0])
    root = np.tile(np.eye(size) * math.sqrt(power / size), (frequencies, 1, 1))
    for _ in range(ROUNDS):
        spectrum = root @ root.conj().mT
        slope = np.linalg.solve(np.eye(size) + gains @ spectrum, gains).mean(0) / 2
        values, axes = np.linalg.eigh(slope)
        gap = power * values.max() - np.trace(slope @ spectrum, 0, 1, 2).real.mean()
        if gap < 1e-3:
            break
        root = (axes * np.sqrt(values.clip(min=0))[:, None]) @ axes.conj().mT @ root
        root *= math.sqrt(power * frequencies) / np.linalg.norm(root)
    return spectrum, float(gaussian_rates(gains, spectrum).mean() + gap)
