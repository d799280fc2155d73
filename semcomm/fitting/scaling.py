"""Invertible maps that put samples on a scale where models fit well. None loses information.

Samples are tensors (..., n, d). A NumPy array enters through `torch.from_numpy`, without a copy.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import max_pool1d

from semcomm.randomness import Rng

ATOM = 8  # copies of a value at which it counts as a level of its own
WINDOW = 65  # distinct values among which the smallest gap is taken as the resolution

Columns = TypeVar("Columns", Tensor, np.ndarray)


def standardised(columns: Columns) -> Columns:
    """Zero mean and unit variance in each column of (n, d). A constant column becomes 0."""
    if isinstance(columns, np.ndarray):
        writable = np.require(columns, np.result_type(columns, np.float32), ["C", "W"])
        return standardised(torch.from_numpy(writable)).numpy()
    precision = torch.finfo(columns.dtype)
    unit = columns / columns.abs().amax(0).clamp(min=precision.tiny)  # squares mustn't overflow
    deviation = (unit := unit - unit.mean(0)).square().mean(0).sqrt()
    return unit / deviation.where(deviation > precision.eps**0.75, torch.inf)


def soft_limit(values: Tensor, knee: float) -> Tensor:
    """knee · asinh(values / knee): linear up to about `knee`, and logarithmic beyond."""
    return knee * (values / knee).asinh()


def tail_compression(sample: Tensor, tail: float = 0.1) -> Callable[[Tensor], Tensor]:
    """A map that keeps the bulk of the sample's values as they are, and takes logs far beyond it.

    The bulk is 1.5 times the range between the quantiles `tail` and 1 - `tail`, on each side of
    the median. Without it, the moments of heavy-tailed values would follow their outliers.
    """
    low, centre, high = sample.quantile(sample.new_tensor([tail, 0.5, 1 - tail]), -2, keepdim=True)
    bulk = torch.where(high > low, 1.5 * (high - low), sample.std(-2, keepdim=True) * 10 + 1e-30)

    def compress(values: Tensor) -> Tensor:
        size = (values - centre) / bulk
        return centre + bulk * (size.clamp(-1, 1) + size.sign() * size.abs().clamp(min=1).log())

    return compress


def whitening(covariance: Tensor, ridge: float | Tensor) -> Tensor:
    """W (..., d, d) that gives rows @ W unit covariance. `ridge` is added to each variance."""
    variance, axes = torch.linalg.eigh(covariance)
    return axes * (variance.clamp(min=0) + ridge).rsqrt()[..., None, :]


class CanonicalPairs(NamedTuple):
    """x @ x_axes and y @ y_axes are white, and only their columns of equal number correlate."""

    x_axes: Tensor  # (..., dx, min(dx, dy))
    y_axes: Tensor  # (..., dy, min(dx, dy))
    correlations: Tensor  # (..., 1, min(dx, dy)), falling


def canonical_pairs(covariance: Tensor, dx: int, ridge: float) -> CanonicalPairs:
    """Hotelling's canonical correlations, from the covariance of x's columns and then y's."""
    x_white = whitening(covariance[..., :dx, :dx], ridge)
    y_white = whitening(covariance[..., dx:, dx:], ridge)
    cross = x_white.mT @ covariance[..., :dx, dx:] @ y_white
    x_axes, correlations, y_axes = torch.linalg.svd(cross, full_matrices=False)
    return CanonicalPairs(x_white @ x_axes, y_white @ y_axes.mT, correlations[..., None, :])


def dequantised(y: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
    """Samples (n, d) with a density and the same information. `rng` has one trial.

    A repeated level is spread over the values nearest to it. Rarer values are spread by the
    output's resolution, as of a converter or of float32. Also returns the width of each sample's
    level, which is zero where it has none.
    """
    spread, widths = y.double().clone(), torch.zeros_like(y, dtype=torch.float64)
    for column, width in zip(spread.T, widths.T, strict=True):
        values, index, counts = column.unique(return_inverse=True, return_counts=True)
        if len(values) == len(column):
            continue
        gaps = values.diff() if len(values) > 1 else torch.ones_like(values)
        below, above = (torch.cat(g)[: len(values)] for g in ([gaps[:1], gaps], [gaps, gaps[-1:]]))
        finest = -max_pool1d(-below.minimum(above)[None], WINDOW, 1, WINDOW // 2)[0]
        below, above = (gap.where(counts >= ATOM, finest) / 2 for gap in (below, above))
        coarse, fine = rng.uniform(2, len(column)).double()  # float32 draws alone would tie
        column += (coarse + fine / 2**24) * (below + above)[index] - below[index]
        width += ((below + above) * (counts >= ATOM))[index]
    return spread, widths
