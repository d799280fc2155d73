"""A carrier phase that drifts: an equaliser that lets it pass, and a tracker behind that."""

from dataclasses import replace
from typing import Self

import numpy as np
import scipy  # loads scipy.signal, which is slow to import, only when it is used

from semcomm.receivers.blocks import Blocks, shifted
from semcomm.receivers.equaliser import Equaliser

SPANS = (2, 4, 8, 16, 32, 64)  # symbols over which a phase is averaged
MIN_GAIN = 0.01  # the share of the error's power that tracking must remove
ROUNDS = 3
REACH = 16


def as_complex(columns: np.ndarray) -> np.ndarray:
    return columns[..., 0::2] + 1j * columns[..., 1::2]


def as_real(columns: np.ndarray) -> np.ndarray:
    return np.stack([columns.real, columns.imag], -1).reshape(*columns.shape[:-1], -1)


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values) + 1e-30)


def _frequency(beats: np.ndarray) -> np.ndarray:
    """(pairs,): the mean turn from one symbol to the next, in radians."""
    power = np.square(np.abs(np.fft.fft(beats, 8 * beats.shape[1], axis=1))).mean(0)
    coarse = 2 * np.pi * np.fft.fftfreq(len(power))[power.argmax(0)]
    steady = _spun(beats, -coarse)
    return coarse + np.angle((steady[:, 4:] * steady[:, :-4].conj()).mean((0, 1))) / 4


def _spun(series: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    return series * np.exp(1j * frequency * np.arange(series.shape[1])[:, None])


def _smoothed_phase(beats: np.ndarray) -> np.ndarray:
    """Each symbol's phase factor from the beats y x* of its neighbours on both sides."""
    frequency = _frequency(beats)
    steady, found = _spun(beats, -frequency), []
    for span in SPANS:
        width = 4 * span + 1
        found.append(_unit(width * scipy.ndimage.uniform_filter1d(steady, width, 1) - steady))
    best = max(found, key=lambda turn: (steady * turn.conj()).real.mean())
    return _spun(best, frequency)


def _misfit(blocks: Blocks, heard: np.ndarray) -> float:
    """The share of x's power that one complex gain on `heard` leaves unexplained."""
    x, z = (blocks.middle(part) for part in (as_complex(blocks.x), heard))
    shared = np.abs((z * x.conj()).mean(0)) ** 2
    return float(1 - (shared / (np.abs(x) ** 2).mean(0) / (np.abs(z) ** 2).mean(0)).mean())


class PhaseTracker:
    """z = a linear filter of y alone ≈ x e^(jθ), and θ at t from the symbols before t."""

    def __init__(self, blocks: Blocks, beats: np.ndarray) -> None:
        x = as_complex(blocks.x)
        for _ in range(ROUNDS):
            target = replace(blocks, x=as_real(x * _smoothed_phase(beats)))
            self.equaliser = Equaliser(target, feedback=False, reach=REACH)
            z = self.equalised(blocks)
            beats = z * x.conj()
        self.frequency = _frequency(beats)
        self.span = min(SPANS, key=lambda span: _misfit(blocks, z * self._turn(beats, span)))

    @classmethod
    def fit(cls, blocks: Blocks, still: Equaliser) -> Self | None:
        """None unless the signals are complex, and it beats the equaliser that assumes no drift."""
        if blocks.x.shape[2] % 2 or blocks.y.shape[2] % 2:
            return None
        blocks = blocks.at_most(30_000)
        x, plain = as_complex(blocks.x), as_complex(still(blocks))
        # The start is the column that follows each input best, be it raw or equalised.
        heard = np.concatenate([plain, as_complex(blocks.y)[..., :8]], 2)
        beats = heard[:, :, None] * x.conj()[..., None] / heard.std((0, 1))
        steadiness = sum(np.abs((beats * shifted(beats, k).conj()).mean((0, 1))) for k in (3, 4, 5))
        chosen = np.argmax(steadiness, 1)
        tracker = cls(blocks, beats[:, :, np.arange(len(chosen)), chosen])
        z = tracker.equalised(blocks)
        tracked = _misfit(blocks, z * tracker.turn(blocks, z))
        return tracker if tracked < (1 - MIN_GAIN) * _misfit(blocks, plain) else None

    def equalised(self, blocks: Blocks) -> np.ndarray:
        """z, complex (blocks, time, pairs)."""
        return as_complex(self.equaliser(blocks))

    def _turn(self, beats: np.ndarray, span: int) -> np.ndarray:
        steady = _spun(beats, -self.frequency)
        earlier = scipy.signal.lfilter([0, 1], [1, 1 / span - 1], steady, axis=1)
        return _spun(_unit(earlier), self.frequency).conj()

    def turn(self, blocks: Blocks, z: np.ndarray) -> np.ndarray:
        """The factor e^(-jθ) that takes the drift out of z at each time."""
        return self._turn(z * as_complex(blocks.x).conj(), self.span)
