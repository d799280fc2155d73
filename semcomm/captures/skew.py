"""Where the response is centred, and how far the channels of one side lag each other."""

from typing import NamedTuple

import numpy as np

from semcomm.captures.correlation import power_of
from semcomm.captures.response import UPSAMPLING, Lock, Shape, matched_power, peak_lag, relative_lag
from semcomm.captures.timing import Timing

SMALLEST_SKEW = 0.3  # symbols


class Delays(NamedTuple):
    """In symbols, after the clock's: symbol k of tx's channel a peaks in b at k + rx[b] + tx[a]."""

    rx: np.ndarray
    tx: np.ndarray  # whole numbers, the first of them 0


def _centre(responses: np.ndarray) -> tuple[float, float]:
    """Of (blocks, lags), to a fraction of a symbol where one path stands out; and the spread."""
    centre, spread = Shape.of(power_of(responses).sum(0))
    power = matched_power(responses[:, None, None], np.ones((1, 1))).sum(0)
    place = round(UPSAMPLING * centre) + len(power) // 2
    near = np.pad(power, UPSAMPLING)[place : place + 2 * UPSAMPLING + 1]
    return centre + peak_lag(near) * (0 < near.argmax() < 2 * UPSAMPLING), spread


def delays_of(lock: Lock, timing: Timing, has_skew: bool) -> Delays:
    """The centre of the response, with the skew between channels on whichever side it lies."""
    responses = np.array([fix.response for fix in timing.fixes[:256]])
    _, outputs, inputs, lags = responses.shape
    energies = power_of(responses).sum((0, 3))
    strongest = np.unravel_index(energies.argmax(), energies.shape)
    centre, spread = _centre(responses[:, *strongest])
    rows, found = [], []
    for output, sent in np.argwhere(energies > 0.1 * energies.max()) if has_skew else ():
        own = responses[:, output, sent]
        if power_of(own).sum(0).max() > 3 * np.median(power_of(own).sum(0)[lock.mask]) or (
            energies[output, sent] > 0.4 * energies.max()
        ):
            best = responses[power_of(responses[:, *strongest]).sum(1).argmax(), *strongest]
            lag, likeness = relative_lag(own[:, None], np.tile(best, (len(own), 1, 1)), lags)
            is_clear = abs(lag) > (SMALLEST_SKEW if likeness > 0.5 else 1 + 2 * spread)
            rows.append(np.r_[np.eye(outputs)[output], np.eye(inputs)[sent, 1:]])
            found.append(lag * is_clear)
    if not np.any(found):
        return Delays(np.full(outputs, centre), np.zeros(inputs, int))
    # Unless the channels mix, either side could hold the skew, and rx is taken to.
    design = np.array(rows)
    weights = np.r_[np.ones(outputs), np.full(inputs - 1, 1e-3)]
    shifts = (weights * np.linalg.lstsq(design * weights, found)[0])[outputs:].round()
    late = np.linalg.lstsq(design[:, :outputs], found - design[:, outputs:] @ shifts)[0]
    return Delays(centre + late, np.r_[0, shifts].astype(int))
