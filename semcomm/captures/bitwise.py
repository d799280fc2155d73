"""What a bit-wise receiver gets of a capture of constellation symbols, behind a linear filter."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from semcomm.captures.framing import (
    aligned,
    period_of,
    points_of,
    polarisations,
    scaled,
    symbols_of,
    without_outliers,
)
from semcomm.constellations.rates import normalised_gmi
from semcomm.constellations.shapes import gray_labels, label_bits
from semcomm.randomness import Rng
from semcomm.receivers.blocks import Blocks, block_shape, mean_in_time
from semcomm.receivers.filters import fit_filters
from semcomm.receivers.memoryless import gaussian_receiver, learned_receiver
from semcomm.receivers.sources import MarkovSource
from semcomm.result import Quantity

MAX_ROWS = 2**18
MIN_POINTS = 4  # with two, the bit-wise rate is the symbol-wise one of a memoryless receiver


def equalised(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For aligned rows: which of them the filter can serve, and its output for each."""
    blocks = Blocks.cut(block_shape(len(x)), scaled(x), scaled(without_outliers(y)))
    blocks = replace(blocks, period=period_of(x))
    estimate = blocks.middle(fit_filters(blocks.at_most(100_000))[0](blocks))
    return blocks.margin + np.arange(len(estimate)), estimate


def _labelled(x: np.ndarray, listed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray] | None:
    """The points in the order of their labels, and each row's label."""
    if listed is not None:
        is_usable = label_bits(len(listed)) is not None and len(listed) >= MIN_POINTS
        return (listed, KDTree(listed).query(x)[1]) if is_usable else None
    if (symbols := symbols_of(x)) is None or symbols.max() + 1 < MIN_POINTS:
        return None
    points = points_of(x, symbols)
    labels = gray_labels(points)
    return None if labels is None else (points[labels.argsort()], labels[symbols])


def bitwise_quantities(
    x: np.ndarray,
    y: np.ndarray,
    seed: int,
    listed: np.ndarray | None = None,
    has_memory: bool = True,
) -> list[Quantity]:
    """gmi, ngmi and the Gaussian receiver's rates; or none, if x has no labels."""
    x, y = aligned(x, y)[:2] if has_memory else (x, y)
    x, y, totals, size = x[:MAX_ROWS], y[:MAX_ROWS].astype(float), [], 1
    for stream in polarisations(x) if listed is None else [x]:
        if (found := _labelled(stream, listed)) is None:
            return []
        rows, z = equalised(stream, y) if has_memory else (np.arange(len(x)), y)
        points, symbols = found[0], found[1][rows]
        sent = Blocks(x[None, rows], z[None], symbols[None], None, margin=8)
        source = MarkovSource.fit(sent, len(points))
        entropy = -source.log_probability(symbols[None])[0]
        given = points, source.marginal, symbols, z
        plain, learned = (
            gaussian_receiver(*given),
            learned_receiver(*given, Rng(seed, "cpu", "bits")),
        )
        best = max(plain.bits, learned.bits, key=np.mean)
        totals.append([entropy + best, entropy + plain.bits, entropy + plain.symbol, entropy])
        size *= len(points)
    *rates, (entropy_rate, _) = map(mean_in_time, np.sum(totals, 0))
    names = ("gmi", "gmi_gaussian", "rate_gaussian")
    quantities = [
        Quantity(n, max(0.0, v), e, seed=seed) for n, (v, e) in zip(names, rates, strict=True)
    ]
    ngmi = normalised_gmi(max(0.0, rates[0][0]), entropy_rate, size)
    return [quantities[0], Quantity("ngmi", ngmi, unit="", seed=seed), *quantities[1:]]
