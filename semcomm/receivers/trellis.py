"""The BCJR receiver of a fitted trellis. It is exact where the channel is of that kind."""

from collections.abc import Callable

import numpy as np

from semcomm.receivers.base import Receiver
from semcomm.receivers.capture import Capture
from semcomm.receivers.emissions import Emission, GaussianEmission, TableEmission, membership
from semcomm.receivers.forward import backward, predicted
from semcomm.receivers.series import delayed
from semcomm.receivers.sources import MarkovSource, patterns

MAX_PATTERNS, ROWS_PER_PATTERN = 256, 30
NOISE_LAGS, LEAD_IN = 8, 48
SEARCH_ROWS, MAX_FITTED_ROWS = 30_000, 130_000


def _earlier_outputs(capture: Capture) -> np.ndarray:
    lags = range(1, 1 + min(NOISE_LAGS, 1 + 32 // capture.y.shape[1]))
    return np.hstack([delayed(capture.y, lag) for lag in lags])


def _code_length(capture: Capture, longest: int) -> Callable[[range], float]:
    """Nats for each output, by linear regression on the symbols at some lags."""
    sent = [delayed(capture.x, lag) for lag in range(1 - longest, longest)]
    earlier = [_earlier_outputs(capture)] * (capture.outcomes is None)
    columns = np.hstack([*sent, *earlier, np.ones((len(capture), 1)), capture.y])
    gram = columns.T @ columns / len(columns) + 1e-9 * np.eye(columns.shape[1])
    width, outputs = capture.x.shape[1], capture.y.shape[1]

    def length(lags: range) -> float:
        first, last = (width * (lag + longest - 1) for lag in (lags.start, lags.stop))
        kept = np.r_[first:last, width * len(sent) : len(gram)]
        factor = np.linalg.cholesky(gram[np.ix_(kept, kept)])
        tables = outputs * len(capture.points) ** len(lags) / len(capture) + 2e-4 * len(lags)
        return float(np.log(factor.diagonal()[-outputs:]).sum() + tables)

    return length


class Trellis(Receiver):
    """yₜ depends on a few consecutive symbols in any way, and its noise on earlier outputs."""

    name, reach, has_feedback = "a trellis", NOISE_LAGS, True

    def __init__(self, outcomes: int) -> None:
        self.outcomes = outcomes

    def fit(self, capture: Capture) -> None:
        capture = capture[:MAX_FITTED_ROWS]
        assert capture.symbols is not None and capture.alphabet is not None
        symbols, size, source = capture.symbols[:, 0], len(capture.points), capture.alphabet.source
        most = min(MAX_PATTERNS, len(capture) / ROWS_PER_PATTERN, capture.period / 4)
        longest = max(1, int(np.log(most) / np.log(size) + 1e-9))
        if source.order >= longest:
            source = MarkovSource.fit(symbols, size, longest - 1)
        spans = [
            range(-ahead, length - ahead)
            for length in range(source.order + 1, longest + 1)
            for ahead in range(length)
        ]
        self.source, self.lags = (
            source,
            min(spans, key=_code_length(capture[:SEARCH_ROWS], longest)),
        )
        digits = np.arange(size ** len(self.lags))[:, None] // size ** np.arange(len(self.lags))
        points = capture.points[digits % size].reshape(len(digits), -1)
        inside = capture.inside(self.reach)
        classes = patterns(symbols, size, self.lags)[inside]
        members = membership(classes, len(points))
        if capture.outcomes is not None:
            self.emission: Emission = TableEmission(
                capture.outcomes[inside], members, self.outcomes
            )
            return
        earlier = _earlier_outputs(capture)[inside]
        design = np.c_[earlier, points[classes], np.ones(len(classes))]
        slopes = np.linalg.lstsq(design.T @ design, design.T @ capture.y[inside], rcond=None)[0]
        self.whitening = slopes[: earlier.shape[1]]
        self.emission = GaussianEmission(self._outputs(capture)[inside], members, points)

    def _outputs(self, capture: Capture) -> np.ndarray:
        if capture.outcomes is not None:
            return capture.outcomes
        return capture.y - _earlier_outputs(capture) @ self.whitening

    def log_posteriors(self, capture: Capture, rows: slice) -> np.ndarray:
        near = slice(max(0, rows.start - LEAD_IN), rows.stop + LEAD_IN)
        capture, rows = capture[near], slice(rows.start - near.start, rows.stop - near.start)
        assert capture.symbols is not None
        size, length = len(capture.points), len(self.lags)
        # A state is the pattern that ends at t, and its output may have come earlier.
        likelihoods = self.emission.likelihoods(delayed(self._outputs(capture), -self.lags.start))
        states = np.arange(size**length)
        if self.source.order:
            likelihoods *= self.source.table[states // size % len(self.source.table), states % size]
        else:
            likelihoods *= np.exp(capture.log_priors(slice(None))[:, 0])[:, states % size]
        transitions = MarkovSource(np.full((1, size), 1 / size), 0).transitions(length)
        joint = likelihoods * backward(likelihoods, transitions, LEAD_IN)
        if self.has_feedback:
            earlier = patterns(capture.symbols[:, 0], size, range(1, length))[rows]
            found = joint[rows].reshape(len(earlier), -1, size)[np.arange(len(earlier)), earlier]
        else:
            joint *= predicted(likelihoods, transitions, LEAD_IN)
            found = joint[rows].reshape(rows.stop - rows.start, -1, size).sum(1)
        return np.log(found + 1e-37)
