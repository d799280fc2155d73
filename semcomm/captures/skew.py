"""Where the response is centred, and how far the channels of one side lag each other."""

from typing import NamedTuple

import numpy as np

from semcomm.captures.correlation import power_of
from semcomm.captures.response import (
    FAINT_PATH,
    UPSAMPLING,
    Lock,
    Shape,
    matched_power,
    peak_lag,
    relative_lag,
)
from semcomm.captures.timing import Timing

SMALLEST_SKEW = 0.3  # symbols


class Delays(NamedTuple):
    """In symbols, after the clock's: symbol k of tx's channel a peaks in b at k + rx[b] + tx[a]."""

    rx: np.ndarray
    tx: np.ndarray  # whole numbers, the first of them 0


def _centre(response: np.ndarray) -> tuple[float, float]:
    """To a fraction of a symbol where one path stands out; and the spread."""
    centre, spread = Shape.of(power_of(response))
    power = matched_power(response[None, None, None], np.ones((1, 1)))[0]
    place = round(UPSAMPLING * centre) + len(power) // 2
    near = np.pad(power, UPSAMPLING)[place : place + 2 * UPSAMPLING + 1]
    return centre + peak_lag(near) * (0 < near.argmax() < 2 * UPSAMPLING), spread


def _typical_responses(timing: Timing, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of channels, its principal response (rx, tx, lags), and the energy in that."""
    fixes = timing.fixes[:256]
    responses = np.moveaxis(np.array([fix.response for fix in fixes]), 0, 2)
    _, gains, components = np.linalg.svd(responses, full_matrices=False)
    noise = np.mean([fix.noise for fix in fixes]) * (len(fixes) ** 0.5 + mask.sum() ** 0.5) ** 2
    return components[:, :, 0], (np.square(gains[:, :, 0]) - noise).clip(min=1e-30)


def delays_of(lock: Lock, timing: Timing, has_skew: bool) -> Delays:
    """The centre of the response, with the skew between channels on whichever side it lies."""
    responses, energies = _typical_responses(timing, lock.mask)
    outputs, inputs, lags = responses.shape
    strongest = responses.reshape(-1, lags)[energies.argmax()]
    centre, spread = _centre(strongest)
    pairs, found = np.argwhere(energies > FAINT_PATH * energies.max()), []
    for output, sent in pairs:
        lag, likeness = relative_lag(
            responses[None, None, output, sent], strongest[None, None], lags
        )
        # Paths that differ in shape have no precise lag.
        found.append(lag * (abs(lag) > (SMALLEST_SKEW if likeness > 0.5 else 1 + 2 * spread)))
    if not (has_skew and any(found)):
        return Delays(np.full(outputs, centre), np.zeros(inputs, int))
    on_rx, on_tx = np.eye(outputs)[pairs[:, 0]], np.eye(inputs)[pairs[:, 1], 1:]
    # Unless the channels mix, either side could hold the skew, and rx is taken to.
    shifts = (1e-3 * np.linalg.lstsq(np.c_[on_rx, 1e-3 * on_tx], found)[0][outputs:]).round()
    late = np.linalg.lstsq(on_rx, found - on_tx @ shifts)[0]
    return Delays(centre + late, np.r_[0, shifts].astype(int))
