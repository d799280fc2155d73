"""Sets of features of one side, in which the dimensions that both sides share are sought.

Principal components and kernel features look at one side alone, so they may use all rows.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from semcomm.mi.columns import PreparedSide, quantile_knots

MAX_COMPONENTS, ROWS_PER_COMPONENT = 1024, 4
MAX_MOMENT_NUMBERS = 2**24  # from which a covariance or quantiles are found
MIN_VARIANCE = 1e-11  # of a component, as a share of the first one's
LEADING = 64
KERNEL_CENTRES, CENTRES_PER_COLUMN = 256, 32
MAX_LEVELS = 256  # of a label, each of which gets a column
MAX_SCREENED, MAX_SCREENING_WORK = 64, 2**35
CHUNK = 4096  # rows


class Components(NamedTuple):
    white: Tensor  # (rows, p): uncorrelated, with unit variance
    deviations: Tensor  # (p,), falling: of each before it was whitened

    @property
    def leading(self) -> Tensor:
        """The first components at their own scale, which keeps most of the rows' distances."""
        return self.white[:, :LEADING] * self.deviations[:LEADING]


def principal_components(columns: Tensor, most: int = MAX_COMPONENTS) -> Components:
    sample = columns[:: 1 + columns.numel() // MAX_MOMENT_NUMBERS].double()
    mean = sample.mean(0)
    sample = sample - mean
    variance, axes = torch.linalg.eigh(sample.T @ sample / len(sample))
    variance, axes = variance.flip(0), axes.flip(1)
    count = min(most, len(columns) // ROWS_PER_COMPONENT)
    count = min(count, int((variance > MIN_VARIANCE * variance[0]).sum()))
    deviations = variance[:count].sqrt()
    axes = axes[:, :count] / deviations
    white = [((part.double() - mean) @ axes).float() for part in columns.split(CHUNK)]
    return Components(torch.cat(white), deviations.float())


def kernel_components(side: Components) -> Components:
    """Smooth functions of the rows, the smoothest first: the side and multiquadrics of it.

    Unlike Gaussian kernels, √(|x - c|² + s²) goes on linearly beyond the last centre c.
    """
    points = side.leading.double()
    count = min(KERNEL_CENTRES, CENTRES_PER_COLUMN * points.shape[1])
    centres = points[:: max(1, len(points) // count)][:count]
    curves = torch.cdist(points, centres).square_().add_(points.square().sum(1).mean()).sqrt_()
    parts = [part / part.var(0).sum().sqrt() for part in (points, curves)]
    return principal_components(torch.cat(parts, 1))


def wide_scores(values: np.ndarray, columns: np.ndarray, device: torch.device) -> Tensor:
    """Normal scores in float32, by quantiles of a part of the rows. A constant column gives 0."""
    stride = 1 + values.size // MAX_MOMENT_NUMBERS
    scores = np.empty((len(columns), len(values)), np.float32)
    for number, score in zip(columns, scores, strict=True):
        column = np.ascontiguousarray(values[:, number])
        score[:] = np.interp(column, *quantile_knots(column[::stride]))
    return torch.from_numpy(scores).to(device).T


def scores_and_levels(side: PreparedSide, device: torch.device) -> Tensor:
    """The numbers' normal scores, and a column of 0 or 1 for each common level of a label."""
    parts = [torch.from_numpy(side.normal).float()]
    for codes in torch.from_numpy(side.labels).T:
        rank = codes.bincount().argsort(descending=True, stable=True).argsort()
        parts.append(2 * one_hot(rank[codes].clamp(max=MAX_LEVELS)).float())
    return torch.cat(parts, 1).to(device)


def screened_columns(x: Tensor, y: Tensor) -> list[Tensor]:
    """Each side's columns whose value or size clearly correlates with one of the other side's.

    The threshold is one that chance doesn't reach, so the choice doesn't favour these rows.
    None is named where there are many, since the dependence then isn't sparse.
    """
    rows = min(len(x), MAX_SCREENING_WORK // (4 * x.shape[1] * y.shape[1]))
    series = []
    for side in x[:rows], y[:rows]:
        both = torch.cat([side, side.abs()], 1)
        both = (both - both.mean(0)) / both.std(0).clamp(min=1e-6)
        series.append(both.clamp_(-4, 4))
    evidence = (series[0].T @ series[1]).abs_() / rows**0.5
    threshold = 1.5 + (2 * np.log(evidence.numel())) ** 0.5
    found = []
    for strongest in evidence.amax(1), evidence.amax(0):
        chosen = (strongest.view(2, -1).amax(0) > threshold).nonzero()[:, 0]
        found.append(chosen[: MAX_SCREENED * (len(chosen) <= MAX_SCREENED)])
    return found
