"""Receivers that take an equaliser's error for Gaussian noise, or that count outcomes."""

import math

import numpy as np

from semcomm.receivers.base import Receiver
from semcomm.receivers.capture import Capture
from semcomm.receivers.emissions import GaussianEmission, TableEmission, membership
from semcomm.receivers.equaliser import Equaliser

MAX_FITTED_ROWS = 130_000
OUTLIERS = 1e-3  # the share of continuous inputs that may lie far from where they are expected


class GaussianReceiver(Receiver):
    """What the receivers of both kinds of input share."""

    equaliser: Equaliser

    def __init__(self, equaliser: Equaliser, feedback: bool = False) -> None:
        self.equaliser, self.has_feedback, self.reach = equaliser, feedback, equaliser.reach
        self.name = equaliser.name + " and decision feedback" * feedback

    def noise(self, capture: Capture) -> np.ndarray:
        """(n, dx): what the receiver takes for Gaussian noise of one covariance."""
        raise NotImplementedError


class Demapper(GaussianReceiver):
    """For symbols: the equaliser's output is Gaussian around a mean for each point."""

    def __init__(
        self, equaliser: Equaliser, feedback: bool = False, is_plain: bool = False
    ) -> None:
        super().__init__(equaliser, feedback)
        self.is_plain, self.crosstalk = is_plain, np.zeros(0)

    def fit(self, capture: Capture) -> None:
        capture = capture[:MAX_FITTED_ROWS]
        assert capture.symbols is not None
        inside, points = capture.inside(self.reach), capture.points
        if self.has_feedback and capture.streams > 1:
            mean, variance = self.equaliser(capture, True)
            if variance is None:  # a stream's error is predicted from those of the streams before
                errors, width = (capture.x - mean)[inside], points.shape[1]
                self.crosstalk = np.zeros((errors.shape[1],) * 2, np.float32)
                for first in range(width, errors.shape[1], width):
                    own = slice(first, first + width)
                    fitted = np.linalg.lstsq(errors[:, :first], errors[:, own], rcond=None)
                    self.crosstalk[:first, own] = fitted[0]
        outputs, precisions = self.outputs(capture)
        self.emissions = [
            GaussianEmission(
                outputs[inside, stream],
                membership(capture.symbols[inside, stream], len(points)),
                points,
                precisions[inside, stream],
                self.is_plain,
            )
            for stream in range(capture.streams)
        ]

    def outputs(self, capture: Capture) -> tuple[np.ndarray, np.ndarray]:
        """(n, streams, d), about the points plus noise; and that noise's relative precision."""
        mean, variance = self.equaliser(capture, self.has_feedback)
        if self.crosstalk.size:
            mean = mean + (capture.x - mean) @ self.crosstalk
        shape = len(capture), capture.streams, -1
        if variance is None:
            return mean.reshape(shape), np.ones(shape[:2])
        error = variance.reshape(shape).mean(2).clip(1e-9, 1 - 1e-6)
        return mean.reshape(shape) / (1 - error[..., None]), (1 - error) / error

    def log_posteriors(self, capture: Capture, rows: slice) -> np.ndarray:
        outputs, precisions = (part[rows] for part in self.outputs(capture))
        logs = [
            emission.log_likelihoods(outputs[:, stream], precisions[:, stream]).T
            for stream, emission in enumerate(self.emissions)
        ]
        # The rows lie next to each other in memory, where sums over the points are fastest.
        priors = capture.log_priors(rows).transpose(1, 2, 0).astype(logs[0].dtype)
        for own, prior in zip(logs, priors, strict=True):
            own += prior
        return (np.stack(logs) if len(logs) > 1 else logs[0][None]).transpose(2, 0, 1)

    def noise(self, capture: Capture) -> np.ndarray:
        assert capture.symbols is not None
        (outputs, precisions), found = self.outputs(capture), []
        for stream, emission in enumerate(self.emissions):
            sent = capture.symbols[:, stream]
            scale = np.sqrt(precisions[:, stream] / emission.variances[sent])[:, None]
            found.append((outputs[:, stream] @ emission.whitening - emission.means[sent]) * scale)
        return np.hstack(found)


class GaussianDensity(GaussianReceiver):
    """For a continuous input: x is Gaussian around the equaliser's estimate."""

    def fit(self, capture: Capture) -> None:
        capture = capture[:MAX_FITTED_ROWS]
        errors = self._errors(capture)[0][capture.inside(self.reach)].astype(float)
        covariance = errors.T @ errors / len(errors) + 1e-11 * np.eye(errors.shape[1])
        self.whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T

    def _errors(self, capture: Capture) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = self.equaliser(capture, self.has_feedback)
        if variance is None:
            return capture.x - mean, np.zeros(len(capture))
        return (capture.x - mean) / np.sqrt(variance), -np.log(variance).sum(1) / 2

    def standardised(self, capture: Capture) -> tuple[np.ndarray, np.ndarray]:
        """The errors (n, dx) in units of their spread, and ln of that map's determinant."""
        errors, log_slope = self._errors(capture)
        return errors @ self.whitening, log_slope + np.log(self.whitening.diagonal()).sum()

    def noise(self, capture: Capture) -> np.ndarray:
        return self.standardised(capture)[0]

    def log_density(self, capture: Capture, rows: slice) -> np.ndarray:
        """With a little of a Cauchy law, so that no outlier costs too much."""
        errors, log_slope = (part[rows] for part in self.standardised(capture))
        squares = np.square(errors)
        gaussian = math.log1p(-OUTLIERS) - (squares + math.log(2 * math.pi)).sum(1) / 2
        cauchy = math.log(OUTLIERS) - np.log(np.pi * (1 + squares)).sum(1)
        return np.logaddexp(gaussian, cauchy) + log_slope

    def density_scores(self, capture: Capture, rows: slice) -> np.ndarray:
        errors = self.noise(capture)[rows].clip(-6, 6)
        return np.c_[errors, (np.square(errors) - 1).sum(1)]


class OutcomeTable(Receiver):
    """For an output with few values: how often each follows each point."""

    name = "a table of outcomes"

    def __init__(self, outcomes: int) -> None:
        self.outcomes = outcomes

    def fit(self, capture: Capture) -> None:
        assert capture.symbols is not None and capture.outcomes is not None
        self.tables = [
            TableEmission(capture.outcomes, membership(sent, len(capture.points)), self.outcomes)
            for sent in capture.symbols.T
        ]

    def log_posteriors(self, capture: Capture, rows: slice) -> np.ndarray:
        assert capture.outcomes is not None
        likelihoods = [table.likelihoods(capture.outcomes[rows]) for table in self.tables]
        return np.log(np.stack(likelihoods, 1)) + capture.log_priors(rows)
