"""Standard constellations with Gray labels. Row i of a shape is the point whose label is i."""

import itertools
import math

import numpy as np
from scipy import special


def label_bits(size: int) -> np.ndarray | None:
    """(size, m): each label's bits, the highest first. None unless `size` is a power of two."""
    width = size.bit_length() - 1
    return np.arange(size)[:, None] >> np.arange(width)[::-1] & 1 if size == 2**width else None


def _gray(values: np.ndarray) -> np.ndarray:
    """Neighbouring values get labels that differ in one bit, where labels are whole bits."""
    places = np.arange(len(values))
    return values if label_bits(len(values)) is None else values[np.argsort(places ^ places >> 1)]


def product(*shapes: np.ndarray) -> np.ndarray:
    """Every combination of their points. The first shape holds the labels' highest bits."""
    return np.array([np.concatenate(points) for points in itertools.product(*shapes)])


def pam(size: int) -> np.ndarray:
    """
    >>> pam(4)[:, 0].tolist()
    [-3.0, -1.0, 3.0, 1.0]
    """
    return _gray(2.0 * np.arange(size) - size + 1)[:, None]


def psk(size: int) -> np.ndarray:
    angles = _gray(np.pi * (2 * np.arange(size) + (size > 2)) / size)
    return np.stack([np.cos(angles), np.sin(angles)], 1)


def _shares(size: int, parts: int) -> list[int] | None:
    """Equal factors of `size`, or powers of two that are as equal as can be."""
    if (root := round(size ** (1 / parts))) ** parts == size:
        return [root] * parts
    if label_bits(size) is None or size < 2**parts:
        return None
    return [2 ** len(bits) for bits in np.array_split(range(size.bit_length() - 1), parts)]


def qam(size: int, dimensions: int = 2) -> np.ndarray | None:
    """A square or a cross; in four dimensions, one on each polarisation. None if there is none."""
    if dimensions == 4:
        halves = [qam(share) for share in _shares(size, 2) or [1]]
        found = [half for half in halves if half is not None]
        return product(*found) if len(found) == 2 else None
    if size < 4 or (shares := _shares(size, dimensions)) is None:
        return None
    points = product(*map(pam, shares))
    if dimensions == 2 and shares[0] != shares[1] and size > 8:
        # The rectangle's outer columns fold onto its top and bottom, and labels stay nearly Gray.
        unit, (i, q) = shares[1] / 2, np.abs(points.T)
        folded = np.where(q > unit, [i - 2 * unit, 4 * unit - q], [4 * unit - i, q + 2 * unit])
        points = np.where((i > 3 * unit)[:, None], np.sign(points) * folded.T, points)
    return points


def nr_qam(size: int) -> np.ndarray:
    """Square QAM on the odd integers, with the labels of 5G NR (TS 38.211, 5.1).

    The bits set the real and the imaginary part in turn.

    >>> nr_qam(16)[[0b0000, 0b0001, 0b1011]].tolist()
    [[1.0, 1.0], [1.0, 3.0], [-3.0, 3.0]]
    """
    bits, points = label_bits(size), np.zeros((size, 2))
    assert bits is not None
    for depth, pair in enumerate(bits.reshape(size, -1, 2).swapaxes(0, 1)[::-1]):
        points = (1 - 2 * pair) * (2**depth - points)
    return points


def rings(size: int, count: int) -> np.ndarray:
    """`count` rings of equally many points, at the radii of a Gaussian's quantiles."""
    radii = _gray(np.sqrt(-np.log1p(-(np.arange(count) + 0.5) / count)))
    return np.concatenate([radius * psk(size // count) for radius in radii])


def unit_power(points: np.ndarray) -> np.ndarray:
    return points / np.sqrt(np.square(points).sum(1).mean())


def starts(size: int, dimensions: int) -> list[np.ndarray]:
    """Labelled shapes of unit power from which a geometry can be learned."""
    if dimensions == 4 and (shares := _shares(size, 2)) and min(shares) >= 4:
        halves = [starts(share, 2) for share in shares]
        found = [product(*pair) for pair in itertools.product(*halves)]
        return [unit_power(points) for points in found]
    if label_bits(size) is None or dimensions not in (1, 2):
        return []
    if dimensions == 1:
        return [unit_power(_gray(special.ndtri((np.arange(size) + 0.5) / size))[:, None])]
    counts = [2**k for k in range(6) if 4 * 4**k <= size <= 64 * 4**k]
    found = [rings(size, count) for count in counts] + [qam(size)] * (size >= 4)  # type: ignore[list-item]
    return [unit_power(points) for points in found]


def gray_labels(points: np.ndarray) -> np.ndarray | None:
    """The label of each point (m, d), if they form a standard shape at any scale and offset."""
    size, dimensions = points.shape
    if label_bits(size) is None:
        return None
    shapes = [pam(size)] if dimensions == 1 else [qam(size, dimensions)]
    shapes += [psk(size)] * (dimensions == 2)
    given = unit_power(points - points.mean(0))
    for shape in (unit_power(shape) for shape in shapes if shape is not None):
        for angle in (0, math.pi / 4, math.pi / 2, math.pi / size) if dimensions == 2 else (0,):
            cos, sin = math.cos(angle), math.sin(angle)
            turned = given @ [[cos, sin], [-sin, cos]] if angle else given
            distances = np.linalg.norm(turned[:, None] - shape, axis=2)
            labels = distances.argmin(1)
            if distances.min(1).max() < 0.1 / size**0.5 and len(set(labels)) == size:
                return labels
    return None
