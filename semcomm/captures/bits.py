"""tx given as bits: how many make a symbol, and which point each label was sent as."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from semcomm.captures.correlation import power_of
from semcomm.captures.resampling import as_columns
from semcomm.captures.response import Lock
from semcomm.captures.timing import Timing
from semcomm.constellations.shapes import label_bits, product, unit_power
from semcomm.errors import require

MAX_BITS = 8  # for each polarisation
USUAL_BITS = {
    1: (1, 2, 3, 4, 6),
    2: (1, 2, 4, 6, 3, 8, 5),
    4: (1, 2, 4, 8, 12, 6, 16),
}  # by rx's columns
SYMBOLS = 2**16  # that the points are measured on
BLOCK = 64  # symbols that share a gain


def are_bits(tx: np.ndarray, rx: np.ndarray) -> bool:
    """Whether tx is zeros and ones that may stand for the points of a constellation."""
    return (
        rx.shape[1] in USUAL_BITS
        and tx.shape[1] <= MAX_BITS * max(1, rx.shape[1] // 2)
        and all(np.isin(part, (0, 1)).all() for part in (tx[:64], tx))
    )


def spelled_out(tx: np.ndarray, rx: np.ndarray) -> np.ndarray | None:
    """The bits of tx, if it numbers the points of a complex constellation from 0."""
    if (tx.shape[1], rx.shape[1]) != (1, 2) or tx.min() != 0 or not 3 <= tx.max() < 2**MAX_BITS:
        return None
    table, numbers = label_bits(int(tx.max()) + 1), tx[:, 0].astype(np.uint8)
    return (
        table.astype(np.float32)[numbers]
        if table is not None and (numbers == tx[:, 0]).all()
        else None
    )


def grouped(bits: np.ndarray, size: int) -> np.ndarray:
    """(symbols, size): consecutive rows of each column side by side, the first column's first."""
    rows = size // bits.shape[1]
    groups = bits[: len(bits) // rows * rows].reshape(-1, rows, bits.shape[1])
    return groups.swapaxes(1, 2).reshape(-1, size)


def likely_sizes(bits: np.ndarray, rx: np.ndarray, hint: int | None) -> list[int]:
    """Of a symbol. Two columns may be one symbol's bits, or a stream for each polarisation."""
    columns, most = bits.shape[1], MAX_BITS * max(1, rx.shape[1] // 2)
    if hint is not None:
        require(
            hint % columns == 0 and hint <= most,
            f"bits_per_symbol is {hint}; with {columns} column(s) of bits it must be a multiple of "
            f"that, up to {most}",
        )
        return [hint]
    if columns == 1 or (columns, rx.shape[1]) == (2, 4):
        return [size for size in USUAL_BITS[rx.shape[1]] if size % columns == 0]
    return [columns]


def _equalised(lock: Lock, timing: Timing) -> tuple[np.ndarray, np.ndarray]:
    """Blocks (blocks, channels, BLOCK) of rx behind the inverse response, and their symbols."""
    start, first, count = timing.excerpt(SYMBOLS, BLOCK)
    y = lock.correlator.received(lock.clock, start, count)
    size, middle = fft.next_fast_len(count + len(lock.mask)), len(lock.mask) // 2
    response = fft.fft(np.roll(np.pad(lock.templates[0], (0, size - len(lock.mask))), -middle))
    y = fft.ifft(fft.fft(y, size) * response.conj() / (power_of(response) + 0.02))[:, :count]
    symbols = (first + np.arange(count)) % lock.correlator.period
    return y.reshape(len(y), -1, BLOCK).swapaxes(0, 1), symbols.reshape(-1, BLOCK)


def _centroids(y: np.ndarray, labels: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """The points p that fit y = gain · p[label], with a gain for each block and channel.

    They have unit power, and come with their standard error.
    """
    by_block = np.zeros((len(y), size, y.shape[1]), complex)
    np.add.at(by_block, (np.arange(len(y))[:, None], labels), y.swapaxes(1, 2))
    counts = np.array([np.bincount(block, minlength=size) for block in labels])
    counts = counts.repeat(y.shape[1], 0)
    # A block holds too few of many labels to start from, and its neighbours have a like gain.
    wide = uniform_filter1d(by_block, max(1, size // 16), 0).swapaxes(1, 2).reshape(-1, size)
    points = np.linalg.svd(wide, full_matrices=False)[2][0]
    sums = by_block.swapaxes(1, 2).reshape(-1, size)
    for _ in range(20):
        points /= np.sqrt(power_of(points).mean())
        gains = sums @ points.conj() / (counts @ power_of(points) + 1e-300)
        weights = power_of(gains) @ counts + 1e-300
        points = gains.conj() @ sums / weights
    noise = max(0, power_of(y).sum() - weights @ power_of(points)) / y.size
    return points - points.mean(), math.sqrt(noise / np.median(weights))


def _averaged(axis: np.ndarray) -> np.ndarray:
    """One coordinate of each label, averaged over the bits that don't move it, as in square QAM."""
    labels = np.arange(len(axis))
    for bit in range(len(axis).bit_length() - 1):
        flipped = axis[labels ^ 1 << bit]
        if np.abs(flipped - axis).mean() < np.ptp(axis) / (2 * math.sqrt(len(axis))):
            axis = (axis + flipped) / 2
    return axis


def _on_grid(columns: np.ndarray, levels: int) -> np.ndarray:
    """The nearest odd integers, once the outermost values are scaled to ±(levels - 1)."""
    scaled = columns * (levels - 1) / np.quantile(np.abs(columns), 1 - 0.25 / levels)
    for _ in range(3):
        grid = (2 * np.floor(scaled / 2) + 1).clip(1 - levels, levels - 1)
        scaled *= np.vdot(grid, grid) / np.vdot(scaled, grid)
    return grid


def _standard_shapes(points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The points as real columns, turned to face a standard shape, and that shape's nearest."""
    size = len(points)

    def turned(power: int, sign: int) -> np.ndarray:
        angle = np.angle(sign * np.mean(points**power)) / power
        return as_columns((points * np.exp(-1j * angle))[None])

    if abs(np.mean(points**2)) > 0.9 * power_of(points).mean():
        yield turned(2, 1)[:, :1], _on_grid(turned(2, 1)[:, :1], size)
        return
    square, levels = turned(4, -1), 2 * math.ceil(math.sqrt(size) / 2)
    yield square, _on_grid(np.stack([_averaged(axis) for axis in square.T], 1), levels)
    yield square, _on_grid(square, levels)
    ring = turned(size, -1)
    sectors = np.floor(np.arctan2(ring[:, 1], ring[:, 0]) * size / (2 * np.pi))
    yield ring, as_columns(np.exp(1j * np.pi * (2 * sectors + 1) / size)[None])


def _snapped(points: np.ndarray, error: float) -> np.ndarray:
    """Real columns: those of PAM, QAM or PSK, if the points are one of these within their error."""
    candidates = list(_standard_shapes(points))
    for measured, shape in candidates:
        distance = math.sqrt(np.square(unit_power(measured) - unit_power(shape)).sum(1).mean())
        if distance < 2 * error + 0.01 and len(np.unique(shape, axis=0)) == len(shape):
            return shape
    return candidates[0][0]


def labels_of(bits: np.ndarray) -> np.ndarray:
    """The number that each row spells, with the highest bit first."""
    return (bits @ 2.0 ** np.arange(bits.shape[-1])[::-1]).astype(np.int32)


def measured_points(lock: Lock, timing: Timing) -> np.ndarray:
    """(2 ** bits, dimensions): each label's point. Two polarisations share the bits equally."""
    bits, (y, symbols) = lock.correlator.tx.columns, _equalised(lock, timing)
    halves = np.hsplit(bits, 2 if y.shape[1] == 2 and bits.shape[1] % 2 == 0 else 1)
    labels = [(labels_of(half[symbols]), 2 ** half.shape[1]) for half in halves]
    return product(*(_snapped(*_centroids(y, *each)) for each in labels))
