"""The law of an output in each of several classes, such as symbols or states of a trellis."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse

OUTLIERS = 1e-5  # the share of outputs that may come from anywhere
MIN_VARIANCE = 1e-8


def membership(
    classes: np.ndarray, count: int, weights: np.ndarray | None = None
) -> sparse.sparray:
    """(count, rows). `classes` and `weights` are (rows,), or (rows, k) for shares in k classes."""
    classes = classes.reshape(len(classes), -1)
    rows = np.repeat(np.arange(len(classes)), classes.shape[1])
    shares = np.ones(len(rows)) if weights is None else weights.ravel()
    return sparse.csr_array((shares, (classes.ravel(), rows)), (count, len(classes)))


class Emission(ABC):
    @abstractmethod
    def likelihoods(self, outputs: np.ndarray) -> np.ndarray:
        """(..., classes) in float32, each row up to a factor of its own."""


class TableEmission(Emission):
    """For outputs that are numbers of outcomes."""

    def __init__(self, outcomes: np.ndarray, members: sparse.sparray, size: int) -> None:
        counts = (members @ membership(outcomes, size).T).toarray()
        overall = (counts.sum(0) + 0.5) / (counts.sum() + size / 2)
        table = (counts + overall) / (counts.sum(1, keepdims=True) + 1)
        self.table = table.T.astype(np.float32)

    def likelihoods(self, outputs: np.ndarray) -> np.ndarray:
        return self.table[outputs]


class GaussianEmission(Emission):
    """A mean and a scale for each class, and one shape of covariance.

    Means and scales leave a linear map and a common scale only as far as they differ from those
    beyond chance (empirical Bayes). With `is_plain` they never do, and the noise is circular.
    """

    def __init__(
        self,
        y: np.ndarray,
        members: sparse.sparray,
        points: np.ndarray,
        precisions: np.ndarray | None = None,
        is_plain: bool = False,
    ) -> None:
        """y is (rows, d), `points` is (classes, ·), and `precisions` (rows,) scale the noise."""
        y, size = y.astype(float), y.shape[1]
        weights = np.ones(len(y)) if precisions is None else precisions
        rows, mass, sums = members.sum(1), members @ weights, members @ (weights[:, None] * y)
        design, own = np.c_[points, np.ones(len(points))], sums / (mass[:, None] + 1e-30)
        root = np.sqrt(mass)[:, None]
        means = design @ np.linalg.lstsq(design * root, own * root, rcond=None)[0]
        moments = (y.T * weights) @ y

        def whitening(means: np.ndarray) -> np.ndarray:
            scatter = moments - sums.T @ means - means.T @ sums + (means.T * mass) @ means
            variances, axes = np.linalg.eigh(scatter / len(y))
            variances = np.full(size, variances.mean()) if is_plain else variances
            return axes / np.sqrt(variances.clip(min=0) + MIN_VARIANCE * y.var() + 1e-30)

        if not is_plain:
            excess = mass @ np.square((own - means) @ whitening(own)).mean(1) - (rows > 0).sum()
            trust = mass * max(0.0, excess) / mass.sum()
            means += (own - means) * (trust / (1 + trust))[:, None]
        self.whitening = whitening(means)
        self.means, self.variances = means @ self.whitening, np.ones(len(points))
        if not is_plain:
            energy = members @ (weights * np.square(y @ self.whitening).sum(1))
            energy += ((mass[:, None] * self.means - 2 * sums @ self.whitening) * self.means).sum(1)
            excesses = energy.clip(min=0) / size / (rows + 1e-30) - 1
            spread = (rows @ np.square(excesses) - 2 / size * (rows > 0).sum()) / len(y)
            trust = rows * size / 2 * max(0.0, spread)
            self.variances = (1 + excesses * trust / (1 + trust)).clip(min=0.02)

    def log_likelihoods(
        self, outputs: np.ndarray, precisions: np.ndarray | None = None
    ) -> np.ndarray:
        """(rows, classes), each row up to a constant. The exponent is linear in y and in |y|²."""
        white, sharpness = outputs @ self.whitening, 1 / self.variances
        ones, is_shared = np.ones((len(white), 1)), np.ptp(sharpness) == 0
        powers = np.c_[white, np.square(white).sum(1) * (not is_shared), ones]
        powers = np.c_[powers if precisions is None else powers * precisions[:, None], ones]
        levels = np.square(self.means).sum(1) * sharpness
        heights = white.shape[1] * np.log(sharpness)
        weights = np.vstack([self.means.T * sharpness, -sharpness / 2, -levels / 2, heights / 2])
        # Far from zero, the terms of the exponent cancel past single precision.
        dtype = np.float32 if np.abs(powers).max() * np.abs(weights).max() < 1e7 else float
        return (weights.T.astype(dtype) @ powers.T.astype(dtype)).T

    def likelihoods(self, outputs: np.ndarray) -> np.ndarray:
        logs = self.log_likelihoods(outputs)
        logs = (logs - logs.max(1, keepdims=True)).astype(np.float32)
        return np.exp(logs.clip(min=-30)) + np.float32(OUTLIERS / logs.shape[1])
