"""The input's own code length, -ln P(xₜ | earlier x), from which a receiver's is subtracted."""

import math
from typing import NamedTuple

import numpy as np

from semcomm.randomness import Rng
from semcomm.receivers.capture import Capture
from semcomm.receivers.checks import residual_gains
from semcomm.receivers.cross_validation import CrossValidation, decode
from semcomm.receivers.demappers import GaussianDensity
from semcomm.receivers.equaliser import FirEqualiser
from semcomm.receivers.neural import NEAR_NETWORK, ROW_NETWORK, NeuralReceiver
from semcomm.receivers.selection import CHECKED_ROWS, MIN_NETWORK_PERIOD, SETTLED
from semcomm.receivers.series import mean_in_time, negentropy

MODEL_ERROR = 0.1  # the share of a fitted law's gain over a Gaussian that may still be missing


class CodeLengths(NamedTuple):
    terms: np.ndarray  # (n, streams), in nats, and 0 at pilots
    ceiling: float  # on the information
    bias: float = 0.0  # by which the terms may be too long, which would raise the rate
    negentropy: float = 0.0  # by which they are shorter than a Gaussian process's


def _of_symbols(capture: Capture, is_known: bool) -> CodeLengths:
    assert capture.alphabet is not None
    priors, is_data = capture.alphabet.priors, capture.is_data
    terms = -np.log(priors).astype(np.float32)[capture.contexts, capture.symbols] * is_data
    entropy, stderr = mean_in_time(terms.sum(1))
    if is_known and len(priors) == 1:
        return CodeLengths(terms, float(-priors[0] @ np.log(priors[0])))
    most = float(is_data.sum(1).mean()) * math.log(priors.shape[1])
    return CodeLengths(terms, min(most, entropy + 2.5 * stderr))


def code_lengths(
    capture: Capture, has_memory: bool, rng: Rng | None, is_known: bool
) -> CodeLengths:
    """A continuous input is an autoregression, whose innovations may have any shape.

    The autoregression is scored on its own rows, so that its errors don't raise the rate.
    """
    if capture.alphabet is not None:
        return _of_symbols(capture, is_known)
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
    return CodeLengths(-found.log_q - gain, ceiling, MODEL_ERROR * gain, gain)
