"""Every receiver is scored on stretches of time that it never saw."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from tqdm import tqdm

from semcomm.errors import require
from semcomm.receivers.base import Receiver
from semcomm.receivers.capture import Capture
from semcomm.receivers.series import mean_in_time

MAX_COMPARED_ROWS = 260_000  # of a longer capture, only the best receivers score the rest
MAX_PIECE_ROWS, MAX_PIECE_NUMBERS = 2**16, 2**18
CONTEXT = 4096  # rows before a piece, from which a tracker settles
MIN_LOG = -40.0  # of a point's probability beside the likeliest one's
OUTLIERS = 1e-5  # the share of symbols that a receiver may get wholly wrong
OVERFIT_ROWS = 12_000
MIN_GAIN = 3e-4  # nats, for a receiver to replace a simpler one


@dataclass
class Decoded:
    """What a receiver made of some rows. Pilots count as zeros."""

    log_q: np.ndarray  # (n, streams): ln q of what was sent
    # (n, streams, d + 1): the slopes of ln q in its location and its scale, whose means should be 0
    slopes: np.ndarray | None = None
    bit_log_q: np.ndarray | None = None  # (n,): Σ ln q(bᵢ | y)
    llrs: np.ndarray | None = None  # (n, bits): ln q(bᵢ = 0 | y) - ln q(bᵢ = 1 | y)
    is_wrong: np.ndarray | None = None  # (n, streams): the likeliest point wasn't sent

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        whole: list = [None if each[0] is None else np.concatenate(each) for each in columns]
        return cls(*whole)


def _from_posteriors(logs: np.ndarray, piece: Capture, bitwise: bool, slopes: bool) -> Decoded:
    """`logs` is (streams, points, n)."""
    assert piece.symbols is not None and piece.alphabet is not None
    sent, is_data, bits = piece.symbols.T, piece.is_data.T, piece.alphabet.bits
    logs = np.subtract(logs, logs.max(1, keepdims=True), order="C")
    logs = np.maximum(logs, MIN_LOG, out=logs).astype(np.float32, copy=False)
    weights, own = np.exp(logs), np.take_along_axis(logs, sent[:, None], 1)[:, 0]
    width = piece.points.shape[1]
    columns = [np.ones(len(bits)), *piece.points.T, *(np.c_[1 - bits, bits].T if bitwise else ())]
    sums = np.array(columns, np.float32) @ weights
    total, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
    found = Decoded((np.log(np.exp(own) / total + OUTLIERS / len(bits)) * is_data).T)
    if slopes:
        surprise = np.einsum("smn,smn->sn", weights, logs) / total - own
        misses = piece.x.reshape(len(piece), -1, width) - means[:, :width].transpose(2, 0, 1)
        found.slopes = np.concatenate([misses, surprise.T[..., None]], 2) * is_data.T[..., None]
    if bitwise:
        found.is_wrong = ((own < 0) & is_data).T
    if bitwise and bits.size:
        zeros, ones = np.split(means[:, width:].transpose(2, 0, 1), 2, 2)
        right, kept = np.where(bits[piece.symbols] > 0, ones, zeros), is_data.T[..., None]
        found.bit_log_q = (np.log(right + OUTLIERS / len(bits)) * kept).sum((1, 2))
        found.llrs = (np.log(zeros / ones) * kept).reshape(len(piece), -1)
    return found


def pieces(capture: Capture, rows: slice, reach: int) -> list[tuple[Capture, slice]]:
    """Parts of the capture with context on both sides, and where `rows` lie in each."""
    numbers = 1 if capture.alphabet is None else capture.streams * len(capture.points)
    before = max(CONTEXT, 8 * capture.subcarriers) + 2 * reach if reach else 0
    after, found = 4 * reach + 256 if reach else 0, []
    step = min(MAX_PIECE_ROWS, max(MAX_PIECE_NUMBERS // numbers, 4 * before, 1024))
    for start in range(rows.start, rows.stop, step):
        first, stop = max(0, start - before), min(start + step, rows.stop)
        found.append((capture[first : stop + after], slice(start - first, stop - first)))
    return found


def decode(receiver: Receiver, capture: Capture, rows: slice, slopes: bool = False) -> Decoded:
    parts, name = [], receiver.name or type(receiver).__name__
    listed = pieces(capture, rows, max(receiver.reach, receiver.has_feedback))
    for piece, own in tqdm(listed, name, leave=False, disable=None, delay=2):
        count = own.stop - own.start
        if capture.alphabet is None:
            logs, size = np.asarray(receiver.log_density(piece, own)), 1
        else:
            logs = np.asarray(receiver.log_posteriors(piece, own))
            size = capture.streams * len(capture.points)
        require(
            logs.size == count * size and len(logs) == count and logs.max() < np.inf,
            f"the receiver {name} must give {size} logarithms for each of {count} rows, none NaN; "
            f"it gave an array of shape {logs.shape}",
        )
        if capture.alphabet is None:
            scores = receiver.density_scores(piece, own) if slopes else None
            parts.append(Decoded(logs.reshape(-1, 1), None if scores is None else scores[:, None]))
        else:
            logs = logs.reshape(count, capture.streams, -1).transpose(1, 2, 0)
            parts.append(_from_posteriors(logs, piece[own], not receiver.has_feedback, slopes))
    return Decoded.joined(parts)


@dataclass(eq=False)
class ReceiverScores:
    """One kind of receiver, fitted for each fold, and its held-out results in time order."""

    receivers: list[Receiver]
    decoded: Decoded
    rival: "ReceiverScores | None" = None  # which stands in for the rows that were not decoded

    @property
    def receiver(self) -> Receiver:
        return self.receivers[0]

    @property
    def log_q(self) -> np.ndarray:
        return self.decoded.log_q.sum(1)

    def gain_over(self, other: "ReceiverScores") -> tuple[float, float]:
        """Nats and their standard error, on the rows that both decoded well inside the capture."""
        rows = min(len(self.log_q), len(other.log_q))
        edge = min(max(self.receiver.reach, other.receiver.reach), rows // 8)
        return mean_in_time((self.log_q[:rows] - other.log_q[:rows])[edge : rows - edge])

    def beats(self, other: "ReceiverScores") -> bool:
        return self.gain_over(other)[0] > MIN_GAIN


class CrossValidation:
    """Fold k is one stretch of the capture's first rows. Its receiver learns from the others."""

    def __init__(self, capture: Capture, folds: int) -> None:
        self.capture, self.rows = capture, min(len(capture), MAX_COMPARED_ROWS)
        ends = np.linspace(0, self.rows, folds + 1).astype(int).tolist()
        self.folds = [slice(*pair) for pair in itertools.pairwise(ends)]
        self.training = [self._without(fold, self.rows) for fold in self.folds]

    def _without(self, fold: slice, rows: int) -> Capture:
        """The rows after the fold come first, so that every fold's first rows are others."""
        return self.capture[np.r_[fold.stop : min(rows, len(self.capture)), : fold.start]]

    def score(self, receivers: list[Receiver], are_fitted: bool = False) -> ReceiverScores:
        parts = []
        for receiver, fold, training in zip(receivers, self.folds, self.training, strict=True):
            if not are_fitted:
                receiver.fit(training)
            parts.append(decode(receiver, self.capture, fold, slopes=True))
        return ReceiverScores(receivers, Decoded.joined(parts))

    def challenge(
        self,
        make: Callable[[int], Receiver],
        rival: ReceiverScores,
        enough_rows: int | None = None,
        training_rows: int = 0,
    ) -> ReceiverScores | None:
        """Score a costly receiver, or give up after the first fold if it gains nothing there.

        With `enough_rows`, only so many are held out, and it learns from all of the others among
        the first `training_rows`.
        """
        receivers, parts = [], []
        for number, fold in enumerate(self.folds):
            if enough_rows is not None and fold.start >= enough_rows:
                break
            fold = slice(fold.start, min(fold.stop, enough_rows or fold.stop))
            receivers.append(make(number))
            receivers[-1].fit(self._without(fold, max(self.rows, training_rows)))
            parts.append(decode(receivers[-1], self.capture, fold, slopes=True))
            if not number and not ReceiverScores(receivers, parts[0]).beats(rival):
                return None
        return ReceiverScores(
            receivers, Decoded.joined(parts), None if enough_rows is None else rival
        )

    def whole(self, scores: ReceiverScores) -> Decoded:
        """The rows beyond the folds, which no receiver has seen, go to the last fold's."""
        if scores.rival is not None or self.rows == len(self.capture):
            return scores.decoded
        rest = decode(scores.receivers[-1], self.capture, slice(self.rows, len(self.capture)))
        return Decoded.joined([replace(scores.decoded, slopes=None), rest])

    def equalised(self, scores: ReceiverScores, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The first rows' held-out estimates of x, without feedback; and those without bias."""
        stretches = [*self.folds, slice(self.rows, len(self.capture))]
        means, unbiased = np.empty((2, stop, self.capture.x.shape[1]), np.float32)
        for receiver, rows in zip(
            [*scores.receivers, scores.receivers[-1]], stretches, strict=True
        ):
            assert receiver.equaliser is not None
            rows = slice(rows.start, min(rows.stop, stop))
            for piece, own in pieces(self.capture, rows, receiver.reach):
                mean, variance = receiver.equaliser(piece)
                times = slice(piece.times[own.start], piece.times[own.stop - 1] + 1)
                means[times] = mean[own]
                unbiased[times] = mean[own] / (1 if variance is None else 1.01 - variance[own])
        return means, unbiased

    def overfit(self, scores: ReceiverScores) -> float:
        """Nats by which the first receiver does better on rows that it has learned from.

        That is about twice what it loses for want of more rows.
        """
        first = min(self.folds[0].stop, len(scores.log_q))
        rows = slice(first, min(self.folds[1].stop, first + OVERFIT_ROWS))
        if first < self.folds[0].stop:
            rows = slice(first, min(self.rows, first + OVERFIT_ROWS))
        own = decode(scores.receiver, self.capture, rows).log_q.sum(1)
        held_out = self.filled(scores, self.rows)[rows]
        return max(0.0, float((own - held_out).mean()))

    def filled(self, scores: ReceiverScores, rows: int) -> np.ndarray:
        """ln q of the first rows. Past its own, a receiver has its rival's plus its mean gain."""
        if scores.rival is None:
            return scores.log_q if rows <= self.rows else self.whole(scores).log_q.sum(1)
        found = self.filled(scores.rival, rows) + scores.gain_over(scores.rival)[0]
        found[: len(scores.log_q)] = scores.log_q
        return found
