"""A receiver's offset and I/Q imbalance, which must go before a carrier offset is removed.

Afterwards they would turn with the carrier, and no fixed filter could undo them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy  # loads scipy.signal, which is slow to import, only when it is used

from semcomm.captures.correlation import power_of
from semcomm.captures.resampling import phasors
from semcomm.captures.response import Lock
from semcomm.captures.timing import Timing

SYMBOLS = 2**15  # that they are measured on
BLOCK = 64  # symbols that share a gain


class Leaks(NamedTuple):
    """rx = y + image · y* + offset, in each complex channel."""

    offset: np.ndarray  # (channels, 2): its real and imaginary part
    image: np.ndarray  # (channels,)


def leaks_of(lock: Lock, timing: Timing) -> Leaks:
    """From what rx has beyond the known signal. That is far more precise than rx's own moments."""
    correlator, clock = lock.correlator, lock.clock
    start, first, count = timing.excerpt(SYMBOLS, BLOCK)
    lags, levels = len(lock.mask) // 2, correlator.rx.levels
    sent = correlator.sent(first - lags, count + 2 * lags)
    signals = scipy.signal.fftconvolve(sent[None], lock.templates[:, None], "valid", axes=2)
    basis = np.linalg.qr(signals.reshape(-1, count // BLOCK, BLOCK).transpose(1, 2, 0))[0]

    def beyond_signal(series: np.ndarray) -> np.ndarray:
        blocks = series.reshape(len(series), -1, BLOCK).transpose(1, 2, 0)
        left = (blocks - basis @ (basis.conj().swapaxes(1, 2) @ blocks)).reshape(count, -1).T
        return left - left.mean(1, keepdims=True)

    mirror = replace(correlator, is_mirrored=not correlator.is_mirrored)
    left, conjugate = (beyond_signal(c.received(clock, start, count)) for c in (correlator, mirror))
    # To first order, each of the two holds the image of the other.
    image = np.vecdot(conjugate, left) / (power_of(left) + power_of(conjugate) + 1e-30).sum(1)
    offset = np.zeros(len(left), complex)
    if abs(turns := clock.carrier * clock.ratio) < 0.49:
        tone = beyond_signal(phasors(-clock.carrier * start, -turns, count)[None])
        offset = np.vecdot(tone, left - image[:, None] * conjugate) / (power_of(tone).sum() + 1)
    if correlator.is_mirrored:
        offset, image = offset.conj(), image.conj()
    offset = offset + levels.mean.ravel()
    centre = levels.centre + levels.scale * np.c_[offset.real, offset.imag].ravel()
    return Leaks(centre.reshape(-1, 2), image)
