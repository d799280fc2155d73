"""The law of an output in each of several classes, such as symbols or states of a trellis."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import linalg, sparse

PRIOR_ROWS = 5.0  # a rare class leans on its first guess as though that had so many rows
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


class Table(Emission):
    """For outputs that are numbers of outcomes."""

    def __init__(self, outcomes: np.ndarray, members: sparse.sparray, size: int) -> None:
        counts = (members @ membership(outcomes, size).T).toarray()
        overall = (counts.sum(0) + 0.5) / (counts.sum() + size / 2)
        table = (counts + overall) / (counts.sum(1, keepdims=True) + 1)
        self.table = table.T.astype(np.float32)

    def likelihoods(self, outputs: np.ndarray) -> np.ndarray:
        return self.table[outputs]


class Gaussians(Emission):
    """A mean and a scale for each class, and one shape of covariance."""

    def __init__(self, y: np.ndarray, members: sparse.sparray, guess: np.ndarray) -> None:
        """y is (rows, d), and `guess` (classes, d) holds a first guess of the means."""
        rows, size = members.sum(1), y.shape[1]
        sums = members @ y
        means = (sums + PRIOR_ROWS * guess) / (rows + PRIOR_ROWS)[:, None]
        scatter = y.T @ y - sums.T @ means - means.T @ sums + (means.T * rows) @ means
        factor = linalg.cholesky(scatter / len(y) + MIN_VARIANCE * np.eye(size), lower=True)
        self.whitening = np.linalg.inv(factor).T
        self.means, white = means @ self.whitening, y @ self.whitening
        energy = members @ np.square(white).sum(1) - 2 * ((members @ white) * self.means).sum(1)
        energy += rows * np.square(self.means).sum(1)
        self.variances = (energy.clip(min=0) / size + 4 * PRIOR_ROWS) / (rows + 4 * PRIOR_ROWS)

    def log_likelihoods(self, outputs: np.ndarray) -> np.ndarray:
        white, precision = outputs @ self.whitening, 1 / self.variances
        powers = np.concatenate([white, np.square(white).sum(-1, keepdims=True)], -1)
        constant = np.square(self.means).sum(1) * precision - white.shape[-1] * np.log(precision)
        return powers @ np.vstack([self.means.T * precision, -precision / 2]) - constant / 2

    def likelihoods(self, outputs: np.ndarray) -> np.ndarray:
        logs = self.log_likelihoods(outputs)
        logs = (logs - logs.max(-1, keepdims=True)).astype(np.float32)
        return np.exp(logs.clip(min=-30)) + np.float32(OUTLIERS / logs.shape[-1])


def linear_guess(points: np.ndarray, classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(classes, d): the regression of y (rows, d) on the points (classes, ·) of its classes."""
    design = np.c_[points, np.ones(len(points))]
    return design @ np.linalg.lstsq(design[classes], y, rcond=None)[0]
