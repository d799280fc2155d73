"""Two continuous sides. Information is symmetric, so the one with the easier law is modelled.

The rate is then a difference of two entropies of that side, and is too high if its own law is
modelled badly. An oversampled waveform is all but predictable, and a uniform law has sharp edges.
Noise makes the other side easier in both cases.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semcomm.randomness import Rng
from semcomm.receivers.capture import Capture
from semcomm.receivers.entropy import CodeLengths, code_lengths
from semcomm.receivers.equaliser import FirEqualiser, MemoryPolynomial
from semcomm.receivers.selection import Selection
from semcomm.receivers.series import negentropy

PREDICTABLE = 0.1  # a waveform is oversampled if its past leaves less of its power unexplained
MIN_DITHER = 1e-4  # a deviation, under which no model of a waveform is trusted
DITHER_SHARE = 0.25  # of the noise's power
NONLINEAR = 0.01  # nats that a memory polynomial gains
GAUSSIAN = 0.015  # nats of negentropy


class Modelled(NamedTuple):
    selection: Selection
    lengths: CodeLengths
    coherence_rate: float | None = None  # -∫ ln(1 - coherence), if a Gaussian side achieves it


def _innovation(capture: Capture, has_memory: bool) -> tuple[float, float]:
    """The share of x's power that its past leaves, and the negentropy of what is left."""
    alone = capture[:20_000].without_outputs()
    predictor = FirEqualiser(alone, None if has_memory else 0, taps=64)
    left = (alone.x - predictor(alone, True).mean)[predictor.reach :]
    return math.exp(np.log(left.var(0) + 1e-12).mean()), negentropy(left)


def _swapped(capture: Capture) -> Capture:
    return replace(capture, x=capture.y, y=capture.x)


def _dithered(capture: Capture, deviation: float) -> Capture:
    """Noise that is added to one side can only lower the information."""
    noise = np.random.default_rng(0).standard_normal(capture.x.shape, np.float32)
    return replace(capture, x=capture.x + np.float32(deviation) * noise)


def _searched(capture: Capture, has_memory: bool, rng: Rng | None) -> Modelled:
    lengths = code_lengths(capture, has_memory, rng)
    selection = Selection(capture, has_memory, rng, lengths.reach)
    selection.search()
    return Modelled(selection, lengths)


def _oversampled(noisy: Capture, rng: Rng | None) -> Modelled:
    """`noisy.x` is the side with a floor of noise, and y is the clean waveform."""
    lengths, coherence = code_lengths(noisy, True, None), None
    selection = Selection(noisy, True, rng, lengths.reach)
    selection.search(filters_only=True)
    linear, best = selection.best_linear(), selection.best
    if negentropy(noisy.y[:100_000]) < GAUSSIAN:
        inside = slice(selection.edge, len(linear.log_q) - selection.edge)
        coherence = float((linear.log_q[inside] + lengths.terms[inside, 0]).mean())
        coherence += lengths.negentropy
    is_polynomial = isinstance(best.receiver.equaliser, MemoryPolynomial)
    if not is_polynomial or best.gain_over(linear)[0] < NONLINEAR:
        selection.search()
        return Modelled(selection, code_lengths(noisy, True, rng), coherence)
    # Distortion widens the noisy side's band, and would pass there for information. So the clean
    # side is modelled after all, above a floor that is a little lower than the noise.
    assert best.receiver.equaliser is not None
    few = noisy[:20_000]
    noise = float(np.median(np.abs(few.x - best.receiver.equaliser(few, True).mean)) / 0.675) ** 2
    deviation = max(MIN_DITHER, math.sqrt(DITHER_SHARE * noise))
    selection, lengths, _ = _searched(_dithered(_swapped(noisy), deviation), True, rng)
    rate = float(selection.best.log_q.mean() + lengths.terms.mean())
    loss = max(0.0, rate) * math.log1p(DITHER_SHARE) / math.log1p(1 / noise)
    return Modelled(selection, lengths._replace(loss=loss), coherence)


def modelled(capture: Capture, has_memory: bool, rng: Rng | None, may_swap: bool) -> Modelled:
    """The receivers of a continuous input. Either order of the two sides gives the same."""
    left, sharpness = _innovation(capture, has_memory)
    is_alike = capture.x.shape == capture.y.shape and capture.outcomes is None
    if may_swap and is_alike and not capture.side_columns and not capture.subcarriers:
        other_left, other_sharpness = _innovation(other := _swapped(capture), has_memory)
        if min(left, other_left) < PREDICTABLE and max(left, other_left) < 0.9:
            noisy = other if other_left > left else capture
            return _oversampled(_dithered(noisy, MIN_DITHER), rng)
        is_white = min(left, other_left) > 0.98
        if other_left > 0.9 > PREDICTABLE > left or (
            is_white and sharpness > other_sharpness + 0.02
        ):
            return _searched(other, has_memory, rng)
    return _searched(
        _dithered(capture, MIN_DITHER) if left < PREDICTABLE else capture, has_memory, rng
    )
