"""From two arrays whose rows pair up to the `Capture` that receivers are given."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from semcomm.constellations.shapes import label_bits
from semcomm.fitting.scaling import tail_compression
from semcomm.receivers.alphabets import Sent, is_bits, is_numbering
from semcomm.receivers.capture import Capture
from semcomm.receivers.emissions import membership
from semcomm.receivers.sources import codes_of

SAMPLE_ROWS, ROWS_AT_ONCE = 100_000, 2**18
MAX_OUTCOMES, MAX_SIDE_VALUES = 256, 16
MAX_LEARNED_DIMENSIONS = 16


class Scale(NamedTuple):
    """Standard columns are (values[:, is_varied] - centre) / deviation."""

    centre: np.ndarray
    deviation: np.ndarray
    is_varied: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray) -> "Scale":
        """A pair of columns shares its deviation, and keeps a mean that may be chance.

        So a rotation of a complex signal stays a rotation.
        """
        sample = columns[:: 1 + len(columns) // SAMPLE_ROWS].astype(float)
        centre, power = sample.mean(0), sample.var(0)
        is_varied = power > 0 if power.any() else np.ones(len(power), bool)
        centre = np.where(is_varied & (np.square(centre) < 20 * power / len(sample)), 0, centre)
        if len(power) % 2 == 0:
            pairs = power.reshape(-1, 2)
            shared = pairs.mean(1).repeat(2)
            power = np.where(pairs.min(1).repeat(2) > shared / 10, shared, power)
        return cls(centre, np.sqrt(np.where(power > 0, power, 1)), is_varied)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        found = np.empty((len(columns), self.is_varied.sum()), np.float32)
        for start in range(0, len(columns), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            found[rows] = ((columns[rows] - self.centre) / self.deviation)[:, self.is_varied]
        return found

    def undone(self, standard: np.ndarray) -> np.ndarray:
        found = np.zeros((len(standard), len(self.centre)), np.float32)
        found[:, self.is_varied] = standard
        found *= self.deviation
        found += self.centre
        return found


def _standard_outputs(y: np.ndarray) -> np.ndarray:
    """Values far beyond the bulk are compressed. That loses nothing, and spares the filters."""
    sample = torch.from_numpy(y[:: 1 + len(y) // 20_000].astype(float))
    compress = tail_compression(sample, 0.03)
    ends = torch.from_numpy(np.array([[c.min(), c.max()] for c in y.T], float).T)
    if not torch.allclose(compress(ends), ends, atol=0):
        y = np.vstack([compress(torch.tensor(part)).numpy() for part in np.array_split(y, 16)])
    return Scale.of(y)(y)


def _side_columns(z: np.ndarray) -> np.ndarray:
    """A column with few values may name a state, so each value gets an indicator too."""
    codes = codes_of(z, MAX_SIDE_VALUES) if z.shape[1] == 1 else None
    columns = z if codes is None else np.eye(codes.max() + 1)[codes][:, min(1, codes.max()) :]
    return Scale.of(columns)(columns)


def _learned_points(sent: Sent, y: np.ndarray) -> np.ndarray | None:
    """Where tx only names its points, by numbers or bits, y's mean for each shows their shape."""
    points, symbols, y = sent.alphabet.points, sent.symbols[:SAMPLE_ROWS, 0], y[:SAMPLE_ROWS]
    members = membership(symbols, len(points))
    counts = members.sum(1)[:, None] + 1e-9
    means = (members @ (y - y.mean(0))) / counts
    chance = len(points) * (y - means[symbols]).var(0).mean() + 1e-9 * len(y)
    powers, axes = np.linalg.eigh((means * counts).T @ means)
    is_kept = powers > max(
        0.02 * powers[-1], 2 * chance * (1 + (y.shape[1] / len(points)) ** 0.5) ** 2
    )
    learned = means @ axes[:, is_kept][:, -MAX_LEARNED_DIMENSIONS:]
    design, weighted = np.c_[points, np.ones(len(points))] * counts**0.5, learned * counts**0.5
    left = weighted - design @ np.linalg.lstsq(design, weighted, rcond=None)[0]
    is_linear = (
        np.square(left).sum() < 0.05 * np.square(weighted).sum() + 2 * chance * is_kept.sum()
    )
    return None if is_linear or not is_kept.any() else learned


class Prepared(NamedTuple):
    capture: Capture
    scale: Scale | None  # of x, unless its points were learned
    labelling: str = ""
    learned_numbers: int = 0  # that were fitted to all rows


def prepared(x: np.ndarray, y: np.ndarray, z: np.ndarray | None, sent: Sent | None) -> Prepared:
    outcomes = codes_of(y if z is None else np.c_[y, z], min(MAX_OUTCOMES, len(y) // 30))
    outputs, side = _standard_outputs(y), None if z is None else _side_columns(z)
    capture = Capture(
        x,
        outputs if side is None else np.hstack([outputs, side]),
        np.arange(len(x), dtype=np.int32),
        outcomes=outcomes,
        side_columns=0 if side is None else side.shape[1],
    )
    if sent is None:
        return Prepared(replace(capture, x=(scale := Scale.of(x))(x)), scale)
    alphabet, symbols, contexts, labelling = sent
    points, bits = alphabet.points, alphabet.bits
    is_named = is_bits(points) or is_numbering(points)
    if (learned := _learned_points(sent, outputs) if is_named else None) is not None:
        if is_numbering(points) and (numbers := label_bits(len(points))) is not None:
            bits, labelling = numbers, "their numbers in binary as labels"
        points = learned
    few = slice(SAMPLE_ROWS)
    scale = Scale.of(points[symbols[few][~alphabet.is_pilot[contexts[few]]]])
    alphabet = replace(alphabet, points=scale(points), bits=bits)
    x = alphabet.points[symbols].reshape(len(x), -1)
    capture = replace(capture, x=x, symbols=symbols, contexts=contexts, alphabet=alphabet)
    if learned is not None:
        return Prepared(capture, None, labelling, learned.size)
    return Prepared(capture, Scale(*(np.tile(p, capture.streams) for p in scale)), labelling)
