"""Receivers that filter the outputs, and take the filter's error for Gaussian noise."""

import math
from dataclasses import replace

import numpy as np

from semcomm.receivers.blocks import Blocks, Receiver
from semcomm.receivers.emissions import Gaussians, linear_guess, membership
from semcomm.receivers.equaliser import Equaliser
from semcomm.receivers.phase import PhaseTracker, as_real
from semcomm.receivers.sources import MarkovSource

TRACKED_REACH = 4
POWERS, POLYNOMIAL_REACH = 5, 6
OUTLIERS = 1e-3  # the share of continuous inputs that may lie far from where they are expected
ROWS_PER_BIN, MAX_BINS = 300, 128


class Filter:
    """An equaliser, behind a phase tracker if there is one."""

    def __init__(
        self,
        blocks: Blocks,
        feedback: bool,
        reach: int | None = None,
        tracker: PhaseTracker | None = None,
    ) -> None:
        self.tracker = tracker
        heard, turn = self._heard(blocks)
        self.equaliser = Equaliser(heard, feedback, TRACKED_REACH if tracker else reach, turn)

    def _heard(self, blocks: Blocks) -> tuple[Blocks, np.ndarray | None]:
        if self.tracker is None:
            return blocks, None
        z = self.tracker.equalised(blocks)
        return replace(blocks, y=as_real(z)), self.tracker.turn(blocks, z)

    def __call__(self, blocks: Blocks) -> np.ndarray:
        """x̂, (blocks, time, dx)."""
        return self.equaliser(*self._heard(blocks))


def fit_filters(blocks: Blocks) -> tuple[Filter, Filter]:
    """Without and with feedback. Both track the phase if it drifts."""
    linear, feedback = Filter(blocks, feedback=False), Filter(blocks, feedback=True)
    if tracker := PhaseTracker.fit(blocks, linear.equaliser):
        # Coloured noise or a nonlinearity can look like drift, and feedback may undo those better.
        tracked = Filter(blocks, feedback=True, tracker=tracker)
        if tracked.equaliser.log_volume < feedback.equaliser.log_volume:
            linear, feedback = Filter(blocks, feedback=False, tracker=tracker), tracked
    return linear, feedback


class PolynomialFilter(Filter):
    """A memory polynomial in y |y|ᵏ comes before the equaliser, as for an amplifier."""

    def __init__(self, blocks: Blocks) -> None:
        self.largest = np.linalg.norm(blocks.y, axis=2).max()
        self.front = Equaliser(self._powers(blocks), feedback=False, reach=POLYNOMIAL_REACH)
        super().__init__(blocks, feedback=True)

    def _powers(self, blocks: Blocks) -> Blocks:
        size = (np.linalg.norm(blocks.y, axis=2, keepdims=True) / self.largest).clip(max=1)
        return replace(blocks, y=np.concatenate([blocks.y * size**k for k in range(POWERS)], 2))

    def _heard(self, blocks: Blocks) -> tuple[Blocks, None]:
        return replace(
            blocks, y=np.concatenate([self.front(self._powers(blocks)), blocks.y], 2)
        ), None


def with_outliers(log_density: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Mixed with a little of a Cauchy law of the errors (..., d), so that none costs too much."""
    cauchy = -np.log(np.pi * (1 + np.square(errors))).sum(-1)
    return np.logaddexp(math.log1p(-OUTLIERS) + log_density, math.log(OUTLIERS) + cauchy)


class GaussianError(Receiver):
    """For a continuous input: x is Gaussian around the filter's estimate."""

    def __init__(self, filtered: Filter) -> None:
        self.filter = filtered

    def _log_density(self, errors: np.ndarray) -> np.ndarray:
        return -(np.square(errors) + math.log(2 * math.pi)).sum(2) / 2

    def log_posterior(self, blocks: Blocks) -> np.ndarray:
        errors = self.filter.equaliser.whitened(blocks.x - self.filter(blocks))
        return with_outliers(self._log_density(errors), errors) - self.filter.equaliser.log_volume


class HistogramError(GaussianError):
    """Each column of the error has a histogram of equally likely bins, with sharp ends."""

    def __init__(self, blocks: Blocks, filtered: Filter) -> None:
        super().__init__(filtered)
        errors = blocks.middle(filtered.equaliser.whitened(blocks.x - filtered(blocks)))
        bins = int(np.clip(len(errors) // ROWS_PER_BIN, 4, MAX_BINS))
        self.edges = np.quantile(errors, np.linspace(0, 1, bins + 1), axis=0).T
        inside = -np.log(bins * np.diff(self.edges).clip(min=1e-6))
        self.log_heights = np.pad(inside, ((0, 0), (1, 1)), constant_values=-np.inf)

    def _log_density(self, errors: np.ndarray) -> np.ndarray:
        columns = zip(self.edges, self.log_heights, errors.transpose(2, 0, 1), strict=True)
        return np.sum([heights[edges.searchsorted(e)] for edges, heights, e in columns], 0)


class Demapper(Receiver):
    """For symbols: the filter's estimate is Gaussian around a mean for each."""

    def __init__(
        self, blocks: Blocks, filtered: Filter, points: np.ndarray, source: MarkovSource
    ) -> None:
        assert blocks.symbols is not None
        self.filter, self.source = filtered, source
        z, symbols = blocks.middle(filtered(blocks)), blocks.middle(blocks.symbols)
        guess = linear_guess(points, symbols, z)
        self.emission = Gaussians(z, membership(symbols, len(points)), guess)

    def log_posterior(self, blocks: Blocks) -> np.ndarray:
        assert blocks.symbols is not None
        z, terms = self.filter(blocks), []
        for group in blocks.groups():
            symbols = blocks.symbols[group]
            prior = self.source.table.astype(np.float32)[self.source.contexts(symbols)]
            joint = self.emission.likelihoods(z[group]) * prior
            right = np.take_along_axis(joint, symbols[..., None], 2)[..., 0]
            terms.append(np.log(right / joint.sum(2)))
        return np.concatenate(terms)
