"""Receivers are tried from the simplest on, until one passes its checks."""

import copy
import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from semcomm.randomness import Rng
from semcomm.receivers import checks
from semcomm.receivers.alphabets import is_linear_recurrence
from semcomm.receivers.base import Receiver
from semcomm.receivers.capture import Capture
from semcomm.receivers.cross_validation import CrossValidation, ReceiverScores
from semcomm.receivers.demappers import Demapper, GaussianDensity, GaussianReceiver, OutcomeTable
from semcomm.receivers.equaliser import Equaliser, FirEqualiser, MemoryPolynomial
from semcomm.receivers.gains import KnownGain, SubcarrierGains
from semcomm.receivers.neural import (
    NEAR_NETWORK,
    ROW_NETWORK,
    WIDE_NETWORK,
    NetworkSize,
    NeuralReceiver,
)
from semcomm.receivers.series import colour, negentropy
from semcomm.receivers.spectral import SpectralEqualiser
from semcomm.receivers.states import Regimes, WienerPhase
from semcomm.receivers.tracking import TrackingEqualiser
from semcomm.receivers.trellis import MAX_PATTERNS, Trellis

MIN_CHECKED_ROWS, CHECKED_ROWS = 2**11, 2**15
SETTLED = 0.002  # nats that may be left to gain when the search stops
MAX_HEADROOM = 0.03  # the same for what only joint decoding could gain, before networks
MAX_PHASE_POINTS = 64  # denser constellations need a finer phase than the recursion can afford
MAX_POLYNOMIAL_COLUMNS = 4
MAX_COLOUR = 1.8  # of a waveform that the spectral equaliser may still take as white
MIN_NETWORK_PERIOD = 16_000  # a network could learn a shorter test pattern by heart
HELD_OUT_ROWS = 50_000  # suffice to score a network with feedback
MIN_WIDE_ROWS, WIDE_AFTER = 30_000, 0.01  # rows; nats that a smaller network must have gained


class Evidence(NamedTuple):
    """Nats for each row that a better receiver could gain."""

    faults: dict[str, float]  # what the checks found, by its cause
    headroom: float  # what the best decoder of the fitted channel would add

    @property
    def fault(self) -> float:
        return max(self.faults.values(), default=0.0)


def _best(tried: list[ReceiverScores], kind: type, feedback: bool) -> ReceiverScores:
    found = [s for s in tried if isinstance(s.receiver, kind)]
    found = [s for s in found if feedback or not s.receiver.has_feedback]
    return functools.reduce(lambda best, each: each if each.beats(best) else best, found)


class Selection:
    """The receivers that were tried, and the best of them."""

    def __init__(self, capture: Capture, has_memory: bool, rng: Rng | None, edge: int = 0) -> None:
        """Networks are tried only with `rng`. At least `edge` rows at each end aren't scored."""
        self.capture, self.has_memory, self.rng = capture, has_memory, rng
        self.validation = CrossValidation(capture, 4 if rng and len(capture) < 60_000 else 2)
        self.outcomes = 0 if capture.outcomes is None else int(capture.outcomes.max()) + 1
        self._min_edge = edge
        self.tried: list[ReceiverScores] = []
        self.own: list[
            ReceiverScores
        ] = []  # the user's receivers, which are also among those tried
        self.has_tried_network, self._stages_done = False, 0
        self._evidence: dict[ReceiverScores, Evidence] = {}

    def best_of(self, kinds: type = Receiver, feedback: bool = True) -> ReceiverScores:
        return _best(self.tried, kinds, feedback)

    @property
    def best(self) -> ReceiverScores:
        return self.best_of()

    def best_linear(self, feedback: bool = True) -> ReceiverScores:
        found = [s for s in self.tried if not isinstance(s.receiver.equaliser, MemoryPolynomial)]
        return _best(found, GaussianReceiver, feedback)

    @property
    def edge(self) -> int:
        """Rows at each end of the capture that aren't scored."""
        return min(max(self.best.receiver.reach, self._min_edge), len(self.best.log_q) // 8)

    def add(self, receivers: Sequence[Receiver], are_fitted: bool = False) -> ReceiverScores:
        self.tried.append(self.validation.score(list(receivers), are_fitted))
        return self.tried[-1]

    def add_equalisers(self, equalisers: Sequence[Equaliser | None]) -> None:
        """Each behind a Gaussian receiver: without feedback, and with it where that can gain."""
        found = [each for each in equalisers if each is not None]
        if len(found) == len(equalisers):
            kind = GaussianDensity if self.capture.alphabet is None else Demapper
            for feedback in (False, True)[: 1 + any(each.gains_by_feedback for each in found)]:
                self.add([kind(each, feedback) for each in found])

    def equalisers(self, scores: ReceiverScores) -> list[Equaliser]:
        return [each.equaliser for each in scores.receivers if each.equaliser is not None]

    @functools.cached_property
    def curve(self) -> checks.RateCurve:
        return checks.rate_curve(self.capture)

    def evidence(self, scores: ReceiverScores) -> Evidence:
        if scores not in self._evidence:
            self._evidence[scores] = self._checked(scores)
        found = self._evidence[scores]
        if (
            self.has_tried_network
        ):  # it started from the Gaussian shape, and has found what there is
            return found._replace(
                faults={k: v for k, v in found.faults.items() if "Gauss" not in k}
            )
        return found

    def _checked(self, scores: ReceiverScores) -> Evidence:
        slopes, receiver = scores.decoded.slopes, scores.receiver
        if slopes is None:
            return Evidence({"no way to check it": math.inf}, 0.0)
        edge = min(receiver.reach, len(slopes) // 8)
        # A pattern's chance correlations repeat with it, and would pass for faults.
        count = int(np.clip(self.capture.period, MIN_CHECKED_ROWS, CHECKED_ROWS))
        rows = slice(edge, min(len(slopes) - edge, edge + count))
        filters = (
            scores if receiver.equaliser and not scores.rival else self.best_of(GaussianReceiver)
        )
        equalised = self.validation.equalised(filters, rows.stop)[0][rows]
        faults = checks.residual_gains(self.capture[rows], slopes[rows], equalised, self.has_memory)
        faults["unsteadiness"] = checks.unsteadiness(
            slopes[edge : len(slopes) - edge, :, -1].sum(1)
        )
        own = self.capture[self.validation.folds[0]][: 2 * CHECKED_ROWS]
        if isinstance(receiver, GaussianReceiver):
            more = self.capture[rows]
            faults["noise that isn't Gaussian"] = negentropy(
                receiver.noise(more)[more.inside(edge)]
            )
        if not isinstance(receiver, GaussianReceiver | NeuralReceiver):
            return Evidence(faults, 0.0)
        # A least-squares equaliser has no model of the channel, and borrows the spectral one's.
        tops = [0.0]
        for each in self.tried:
            front = each.receiver.equaliser
            is_borrowed = isinstance(front, SpectralEqualiser) and isinstance(
                receiver.equaliser, FirEqualiser | MemoryPolynomial
            )
            if isinstance(each.receiver, GaussianReceiver) and (
                front is receiver.equaliser or is_borrowed
            ):
                headroom = each.receiver.equaliser.headroom(own, lambda snrs: self.curve(snrs))
                tops.append(headroom + each.gain_over(scores)[0])
        return Evidence(faults, max(tops))

    def is_settled(self, headroom: float = math.inf) -> bool:
        best, edge = self.best, self.edge
        left = -best.log_q[edge : len(best.log_q) - edge].mean()
        if self.capture.alphabet is not None and left < SETTLED / 2:
            return True
        found = self.evidence(best)
        return found.fault < SETTLED and found.headroom < headroom

    def search(self, filters_only: bool = False) -> None:
        """A later call goes on from where an earlier one stopped."""
        stages = (self._rows, self._filters, self._states, self._networks)
        for stage in stages[self._stages_done : 2 if filters_only else None]:
            if self._stages_done and self.is_settled(SETTLED / 2):
                break
            stage()
            self._stages_done += 1

    def _rows(self) -> None:
        """Receivers that read one row at a time."""
        capture, training = self.capture, self.validation.training
        rows = [FirEqualiser(each, 0) for each in training]
        if capture.alphabet is not None:
            self.add([Demapper(each, is_plain=True) for each in rows])
            if capture.streams == 1 and not capture.subcarriers and self.is_settled():
                return
            if self.outcomes:
                self.add([OutcomeTable(self.outcomes) for _ in rows])
        self.add_equalisers(rows)
        if capture.subcarriers:
            self.add_equalisers([SubcarrierGains(each) for each in training])
        elif (capture.side_columns or not self.is_settled()) and (
            first := KnownGain.fit(training[0])
        ):
            few = training[0][:4000]
            errors = (np.square(few.x - each(few).mean).mean() for each in (first, rows[0]))
            if capture.side_columns or next(errors) < 0.9 * next(errors):
                self.add_equalisers([first, *(KnownGain(t, first.is_side) for t in training[1:])])

    def _filters(self) -> None:
        training = self.validation.training
        if not self.has_memory or self.capture.subcarriers or self.is_settled():
            return
        if self.capture.alphabet is not None or colour(self.capture.x) < MAX_COLOUR:
            steady = [SpectralEqualiser(each) for each in training]
            self.add_equalisers(steady)
            if not self.is_settled() and (first := TrackingEqualiser.fit(training[0], steady[0])):
                rest = [TrackingEqualiser.fit(each, steady[0], first) for each in training[1:]]
                self.add_equalisers([first, *rest])
        if self.is_settled() or isinstance(self.best.receiver.equaliser, TrackingEqualiser):
            return
        self.add_equalisers([FirEqualiser(each) for each in training])
        is_narrow = self.capture.y.shape[1] <= MAX_POLYNOMIAL_COLUMNS
        if self.capture.alphabet is None and is_narrow and not self.is_settled():
            self.add_equalisers([MemoryPolynomial(each) for each in training])

    def _states(self) -> None:
        capture = self.capture
        if not self.has_memory or capture.alphabet is None or capture.streams > 1:
            return
        fronts = self.equalisers(self.best_of(GaussianReceiver))
        if isinstance(fronts[0], TrackingEqualiser):
            is_phase = 0 < fronts[0].tracker.phase_span <= 16 and capture.x.shape[1] <= 2
            if is_phase and len(capture.points) <= MAX_PHASE_POINTS:
                self._challenge(lambda fold: WienerPhase(fronts[fold]))  # type: ignore[arg-type]
            fronts = self.equalisers(self.tried[0])
        if len(capture.points) > MAX_PATTERNS or capture.subcarriers:
            return
        is_steady = not isinstance(self.best.receiver.equaliser, TrackingEqualiser)
        if (
            is_steady
            and len(capture.points) ** 2 <= MAX_PATTERNS
            and not self.is_settled(SETTLED / 2)
        ):
            self._with_and_without_feedback(self._challenge(lambda _: Trellis(self.outcomes)))
        for states in (2, 4) if self.rng else (2,):
            if self.is_settled() or self.evidence(self.best).faults["bursts"] < SETTLED / 4:
                break
            found = self._challenge([Regimes(f, self.outcomes, states) for f in fronts].__getitem__)
            self._with_and_without_feedback(found)

    def _challenge(self, make: Callable[[int], Receiver]) -> ReceiverScores | None:
        if (found := self.validation.challenge(make, self.best)) is not None:
            self.tried.append(found)
        return found

    def _with_and_without_feedback(self, scores: ReceiverScores | None) -> None:
        """The same fit also gives log ratios, if it leaves the earlier symbols unused."""
        if scores is not None:
            others = [copy.copy(each) for each in scores.receivers]
            for each in others:
                each.has_feedback = False
            self.add(others, are_fitted=True)

    def _network(self, size: NetworkSize, feedback: bool) -> float:
        """Nats that it gains over the best receiver of its kind so far."""
        assert self.rng is not None
        rng, rival = self.rng, self.best_of(feedback=feedback)
        bases = self.best_of(GaussianReceiver, feedback).receivers
        found = self.validation.challenge(
            lambda fold: NeuralReceiver(bases[fold], size, rng, feedback),  # type: ignore[arg-type]
            rival,
            HELD_OUT_ROWS if feedback else None,
            size.most_rows,
        )
        self.has_tried_network = True
        if found is None:
            return 0.0
        self.tried.append(found)
        return found.gain_over(rival)[0]

    def _may_see(self, size: NetworkSize) -> bool:
        """Whether a network of this reach can't learn a test pattern in place of the channel."""
        symbols = self.capture.symbols
        return self.capture.period >= MIN_NETWORK_PERIOD and not (
            symbols is not None and is_linear_recurrence(symbols[:, 0], 2 * size.reach + 1)
        )

    def _networks(self) -> None:
        is_discrete = self.capture.alphabet is not None
        if self.rng is None or self.is_settled(MAX_HEADROOM):
            return
        if is_discrete or not self.has_memory or not self._may_see(NEAR_NETWORK):
            self._network(ROW_NETWORK, feedback=not is_discrete and self.best.receiver.has_feedback)
        if not self.has_memory or self.is_settled(MAX_HEADROOM):
            return
        largest, gain = None, 0.0
        if self._may_see(NEAR_NETWORK):
            largest, gain = NEAR_NETWORK, self._network(NEAR_NETWORK, True)
        is_large = len(self.capture) >= MIN_WIDE_ROWS and self._may_see(WIDE_NETWORK)
        if is_large and gain > WIDE_AFTER:
            gain += self._network(WIDE_NETWORK, True)
        if largest and is_discrete and gain > WIDE_AFTER:
            self._network(largest._replace(most_steps=4 * largest.first_steps), False)
