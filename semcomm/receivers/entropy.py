"""The input's own code length, -ln P(xₜ | earlier x), from which a receiver's is subtracted."""

import math
from typing import NamedTuple

import numpy as np

from semcomm.randomness import Rng
from semcomm.receivers.capture import Capture
from semcomm.receivers.checks import residual_gains
from semcomm.receivers.cross_validation import CrossValidation, decode
from semcomm.receivers.demappers import GaussianDensity
from semcomm.receivers.equaliser import MAX_FITTED_ROWS, Equaliser, FirEqualiser
from semcomm.receivers.neural import NEAR_NETWORK, ROW_NETWORK, NeuralReceiver
from semcomm.receivers.selection import CHECKED_ROWS, MIN_NETWORK_PERIOD, SETTLED
from semcomm.receivers.series import mean_in_time, negentropy

MODEL_ERROR = 0.1  # the share of a fitted law's gain over a Gaussian that may still be missing
LONG_ORDER = 64


class CodeLengths(NamedTuple):
    terms: np.ndarray  # (n, streams), in nats, and 0 at pilots
    ceiling: float  # on the information
    bias: float = 0.0  # by which the terms may be too long, which would raise the rate
    negentropy: float = 0.0  # by which they are shorter than a Gaussian process's
    reach: int = 0  # the first rows, which lack a past
    loss: float = 0.0  # of information, to noise that was added to x


def symbol_lengths(capture: Capture, is_known: bool) -> CodeLengths:
    """`is_known`: whether the alphabet's probabilities are the true ones, and not counted."""
    assert capture.alphabet is not None
    priors, is_data = capture.alphabet.priors, capture.is_data
    terms = -np.log(priors).astype(np.float32)[capture.contexts, capture.symbols] * is_data
    entropy, stderr = mean_in_time(terms.sum(1))
    if is_known and len(priors) == 1:
        return CodeLengths(terms, float(-priors[0] @ np.log(priors[0])))
    most = float(is_data.sum(1).mean()) * math.log(priors.shape[1])
    return CodeLengths(terms, min(most, entropy + 2.5 * stderr))


def _truncation(alone: Capture, predictor: Equaliser) -> float:
    """Nats that a longer autoregression would save, less those that this one owes to chance.

    A spectrum with steep edges leaves c / order, which is also what the order's second half saved.
    """
    if predictor.reach < LONG_ORDER or not isinstance(predictor, FirEqualiser):
        return 0.0
    models = FirEqualiser(alone, predictor.reach // 2), predictor
    short, long = (np.linalg.slogdet(each.with_feedback.covariance)[1] / 2 for each in models)
    chance = predictor.with_feedback.backward.size / (2 * min(len(alone), MAX_FITTED_ROWS))
    return max(0.0, float(short - long - 1.5 * chance))


def code_lengths(capture: Capture, has_memory: bool, rng: Rng | None) -> CodeLengths:
    """A continuous input is an autoregression, whose innovations may have any shape.

    The autoregression is scored on its own rows, so that its errors don't raise the rate.
    """
    alone = capture.without_outputs()
    model = GaussianDensity(FirEqualiser(alone, None if has_memory else 0), feedback=True)
    model.fit(alone)
    found, few = decode(model, alone, slice(0, len(alone)), slopes=True), alone[:CHECKED_ROWS]
    gain = negentropy(model.noise(alone[:100_000])[model.reach :])
    assert found.slopes is not None
    mean, slopes = model.equaliser(few, True).mean, found.slopes[: len(few)]
    changing = residual_gains(few, slopes, mean, True)["bursts"] if has_memory else 0.0
    if rng is not None and max(gain, changing) > SETTLED:
        validation = CrossValidation(alone, 2)
        size = NEAR_NETWORK if has_memory and capture.period >= MIN_NETWORK_PERIOD else ROW_NETWORK
        networks = [NeuralReceiver(model, size, rng, has_memory) for _ in validation.folds]
        logs = validation.whole(validation.score(list(networks))).log_q
        inside = slice(model.reach, None)
        gain = max(gain, float((logs - found.log_q)[inside].mean()))
        found.log_q = logs - (logs - found.log_q)[inside].mean()
    ceiling = math.inf if capture.outcomes is None else math.log(capture.outcomes.max() + 1)
    bias = MODEL_ERROR * gain + _truncation(alone, model.equaliser)
    return CodeLengths(-found.log_q - gain, ceiling, bias, gain, model.reach)
