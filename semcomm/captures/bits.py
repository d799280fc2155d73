"""tx given as bits: how many make a symbol, and which point each label was sent as."""

import math

import numpy as np
from scipy import fft

from semcomm.captures.correlation import power_of
from semcomm.captures.resampling import advanced, as_columns
from semcomm.captures.response import Lock
from semcomm.captures.timing import Timing
from semcomm.constellations.shapes import label_bits, product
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


def symbols_in_group(timing: Timing) -> int:
    """More than 1 if the group is several symbols, whose responses are alike but for a delay."""
    responses = np.array([fix.response for fix in timing.fixes])
    blocks, channels, size, lags = responses.shape
    for count in range(min(size, round(timing.ratio)), 1, -1):
        if size % count == 0:
            parts = responses.reshape(blocks, channels, count, -1, lags)
            parts = advanced(parts, (np.arange(count) / count)[:, None])
            # Products of neighbouring blocks measure energies without their noise.
            whole = parts.sum(2).reshape(blocks, -1)
            apart = parts.reshape(blocks, -1)
            together, each = (np.abs(np.vecdot(h[:-1], h[1:])).sum() for h in (whole, apart))
            if together > 0.85 * count * each:
                return count
    return 1


def _equalised(lock: Lock, timing: Timing) -> tuple[np.ndarray, np.ndarray]:
    """Blocks (blocks, channels, BLOCK) of rx behind the inverse response, and their symbols."""
    start, first, count = timing.excerpt(SYMBOLS, BLOCK)
    clock = lock.clock._replace(ratio=timing.ratio)
    y = lock.correlator.received(clock, start, count)
    size, middle = fft.next_fast_len(count + len(lock.mask)), len(lock.mask) // 2
    response = fft.fft(np.roll(np.pad(lock.templates[0], (0, size - len(lock.mask))), -middle))
    y = fft.ifft(fft.fft(y, size) * response.conj() / (power_of(response) + 0.02))[:, :count]
    symbols = (first + np.arange(count)) % lock.correlator.period
    return y.reshape(len(y), -1, BLOCK).swapaxes(0, 1), symbols.reshape(-1, BLOCK)


def _centroids(y: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    """The points p that fit y = gain · p[label], with a gain for each block and channel."""
    counts = np.zeros((len(y), size))
    sums = np.zeros((len(y), size, y.shape[1]), complex)
    places = np.arange(len(y))[:, None], labels
    np.add.at(counts, places, 1)
    np.add.at(sums, places, y.swapaxes(1, 2))
    sums, counts = sums.swapaxes(1, 2).reshape(-1, size), counts.repeat(y.shape[1], 0)
    points = np.linalg.svd(sums / np.sqrt(counts.sum(0) + 1), full_matrices=False)[2][0]
    for _ in range(10):
        gains = sums @ points.conj() / (counts @ power_of(points) + 1e-300)
        points = gains.conj() @ sums / (power_of(gains) @ counts + 1e-300)
    return points / np.sqrt(power_of(points).mean())


def _averaged(axis: np.ndarray) -> np.ndarray:
    """One coordinate of each label, averaged over the bits that don't move it, as in square QAM."""
    labels = np.arange(len(axis))
    for bit in range(len(axis).bit_length() - 1):
        flipped = axis[labels ^ 1 << bit]
        if np.abs(flipped - axis).mean() < np.ptp(axis) / (2 * math.sqrt(len(axis))):
            axis = (axis + flipped) / 2
    return axis


def _snapped(points: np.ndarray) -> np.ndarray:
    """The nearest points of a grid or a circle, where those are clearly meant, as real columns."""
    size, centred = len(points), points - points.mean()
    is_line = abs(np.mean(centred**2)) > 0.9 * power_of(centred).mean()
    power, target = (2, 1) if is_line else (4, -1)
    turned = centred * np.exp(-1j * np.angle(target * np.mean(centred**power)) / power)
    columns = as_columns(turned[None])[:, : 2 - is_line]
    smooth = columns if is_line else np.stack([_averaged(axis) for axis in columns.T], 1)
    for levels in range(2, 2 + size * is_line + 2 * int(size**0.5), 2):
        scaled = smooth * (levels - 1) / np.quantile(np.abs(smooth), 1 - 0.5 / levels)
        grid = 2 * np.floor(scaled / 2) + 1
        scaled *= np.vdot(grid, grid) / np.vdot(scaled, grid)
        if len(np.unique(grid, axis=0)) == size and (scaled - grid).std() < 0.2:
            return grid
    turned = centred * np.exp(-1j * np.angle(-np.mean(centred**size)) / size)
    circle = np.exp(1j * np.pi / size * (2 * np.floor(np.angle(turned) * size / (2 * np.pi)) + 1))
    if len(np.unique(circle)) == size and (turned - circle).std() < 0.6 / size:
        return as_columns(circle[None])
    return columns


def labels_of(bits: np.ndarray) -> np.ndarray:
    """The number that each row spells, with the highest bit first."""
    return (bits @ 2.0 ** np.arange(bits.shape[1])[::-1]).astype(np.int32)


def measured_points(lock: Lock, timing: Timing) -> np.ndarray:
    """(2 ** bits, dimensions): each label's point. Two polarisations share the bits equally."""
    bits, (y, symbols) = lock.correlator.tx.columns, _equalised(lock, timing)
    halves = np.hsplit(bits, 2 if y.shape[1] == 2 and bits.shape[1] % 2 == 0 else 1)
    return product(
        *(
            _snapped(
                _centroids(
                    y, labels_of(half[symbols.ravel()]).reshape(symbols.shape), 2 ** half.shape[1]
                )
            )
            for half in halves
        )
    )
