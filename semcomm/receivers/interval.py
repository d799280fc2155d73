"""A rate's interval: its sampling error, and the evidence for its top."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from semcomm.estimate import Estimate
from semcomm.receivers.checks import has_unexplained_data, lost_signal
from semcomm.receivers.cross_validation import ReceiverScores
from semcomm.receivers.demappers import GaussianReceiver
from semcomm.receivers.entropy import CodeLengths
from semcomm.receivers.equaliser import FirEqualiser
from semcomm.receivers.neural import MIN_GAIN, NeuralReceiver
from semcomm.receivers.selection import CHECKED_ROWS, Selection
from semcomm.receivers.series import BATCHES, mean_in_time
from semcomm.receivers.spectral import SpectralEqualiser
from semcomm.receivers.tracking import TrackingEqualiser

COVERAGE = float(special.stdtrit(BATCHES - 1, 0.975))
# A check finds a gain only to second order: it counts threefold, and past a limit it has failed.
FAULT_WEIGHT, MAX_FAULT = 3, 0.015
LARGE_GAIN = 0.1  # nats; a network over neighbours that gains more must show that it has converged
MAX_OVERFIT = 0.02  # nats, for it to count as converged
UNLEARNED = 0.05  # the share of its gain that a converged network may still be missing
SLOW = 0.4  # the correlation of neighbouring 200ths of a capture at which a gain drifts slowly


def _above(selection: Selection, best: ReceiverScores) -> tuple[float, float, str]:
    """Nats that a better model and that more rows could add, and why, if the first is infinite."""
    evidence, receiver = selection.evidence(best), best.receiver
    if evidence.fault > MAX_FAULT:
        cause = max(evidence.faults, key=lambda name: evidence.faults[name])
        return math.inf, 0.0, f"the checks found {cause}"
    capture, slopes = selection.capture[:CHECKED_ROWS], best.decoded.slopes
    is_steady = type(receiver.equaliser) in (FirEqualiser, SpectralEqualiser, type(None))
    if selection.has_memory and is_steady and capture.alphabet and capture.outcomes is None:
        assert slopes is not None
        if has_unexplained_data(capture, slopes[: len(capture), :, :-1].reshape(len(capture), -1)):
            return math.inf, 0.0, "rx holds symbols that no receiver explains, perhaps reordered"
    model = FAULT_WEIGHT * evidence.fault + evidence.headroom
    data = selection.validation.overfit(best)
    if isinstance(receiver, NeuralReceiver):
        gain = best.gain_over(selection.best_of(GaussianReceiver))[0]
        is_learning = receiver.last_gain > 2 * MIN_GAIN or data > MAX_OVERFIT
        if receiver.size.reach and gain > LARGE_GAIN and is_learning:
            return math.inf, data, "the network was still gaining, or needs more symbols"
        model += receiver.last_gain + UNLEARNED * gain
    return model, data, "the fitted channel allows better decoding than was tried"


def _best_above(selection: Selection) -> tuple[float, float, str]:
    """A user's receiver that can't be checked keeps the top of a built-in one that is as good."""
    best = selection.best
    model, data, cause = _above(selection, best)
    if best in selection.own and math.isinf(model):
        built_in = [scores for scores in selection.tried if scores not in selection.own]
        other = max(built_in, key=lambda scores: scores.gain_over(best))
        spare = sum(_above(selection, other)[:2]) - best.gain_over(other)[0]
        model = spare if spare >= 0 else math.inf
    return model, data, cause


def _error_around_drift(selection: Selection, densities: np.ndarray) -> float | None:
    """Where a gain drifts too slowly to be averaged, the standard error for its recorded course."""
    front = selection.best.receiver.equaliser
    if not isinstance(front, TrackingEqualiser) or not front.tracker.is_smooth:
        return None
    batches = np.array([part.mean() for part in np.array_split(densities, 10 * BATCHES)])
    if np.corrcoef(batches[1:], batches[:-1])[0, 1] < SLOW:
        return None
    return float(np.diff(batches, 2).std() / math.sqrt(6 * len(batches)))


def rate_estimate(
    selection: Selection, lengths: CodeLengths, densities: np.ndarray, is_recording: bool
) -> tuple[Estimate, list[str]]:
    """With notes. For a recording, the rate is that of its own time, and not of all drifts."""
    best, edge, rows, notes = selection.best, selection.edge, selection.validation.rows, []
    value, stderr = mean_in_time(scored := densities[edge : len(densities) - edge])
    if is_recording and (own := _error_around_drift(selection, scored)) is not None:
        notes.append("The gain drifts slowly. The rate is the mean over this recording alone.")
        stderr = own
    stderr = math.hypot(stderr, best.gain_over(best.rival)[1] if best.rival else 0.0)
    model, data, cause = _best_above(selection)
    if len(densities) > rows + rows // 8:  # the checks saw only the first rows
        (first, one), (rest, two) = mean_in_time(densities[:rows]), mean_in_time(densities[rows:])
        model += max(0.0, first - rest - 3 * math.hypot(one, two))
    model += lengths.loss
    found = Estimate(value, stderr, lengths.bias, model + data, "", lengths.ceiling, {}, COVERAGE)
    inside = slice(edge, len(best.log_q) - edge)
    shares = best.decoded.log_q[inside] + lengths.terms[inside]
    is_lost = selection.has_memory and lost_signal(shares, selection.capture.y[inside]) > MAX_FAULT
    if is_lost and (found := replace(found, above=math.inf)).is_wide:
        notes.append("Part of the capture is as strong as the rest, but shows no trace of tx.")
        return replace(found, flag="unaligned"), notes
    if found.is_wide and model + lengths.bias > data + 2 * COVERAGE * stderr:
        cause = cause if model > lengths.bias else "the input's own law is hard to model"
        notes.append(f"The interval is wide because {cause}.")
        return replace(found, flag="model_limited"), notes
    return found, notes
