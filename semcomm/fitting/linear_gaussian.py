"""The linear Gaussian model of a channel, with a state that the receiver knows.

y = A(s) x + b(s) + Gaussian noise. The state s is those columns of the output that don't depend on
x, such as a fading matrix, and A and b are linear in it. Everything is in float64.
"""

import functools
import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from semcomm.fitting.scaling import standardised

ROWS_AT_ONCE = 2**14
SIGNIFICANT = 5  # standard errors at which a column depends on x
MIN_VARIANCE = 1e-13  # of the noise, as a share of the output's
MAX_PRODUCTS = 200


class Rows(NamedTuple):
    """Outputs of a channel, for inputs that were each sent several times."""

    points: Tensor  # (m, dx): the inputs
    sent: Tensor  # (n,): which of them each row had
    y: Tensor  # (n, dy)

    @property
    def x(self) -> Tensor:
        return self.points[self.sent]


def _dependence(values: Tensor, sent: Tensor) -> tuple[Tensor, float]:
    """(columns,): the share of variance that the input explains, and its error if there is none.

    This is a one-way analysis of variance, so it finds a dependence of any shape.
    """
    counts = sent.bincount()
    sums = values.new_zeros(len(counts), values.shape[1]).index_add_(0, sent, standardised(values))
    between = (sums.square() / counts.clamp(min=1)[:, None]).sum(0) / len(sent)
    groups = int((counts > 0).sum())
    chance = (groups - 1) / len(sent)
    share = ((between - chance) / (1 - chance)).where(between > 0, 0)
    return share, (2 * groups) ** 0.5 / len(sent)


def state_columns(rows: Rows) -> Tensor:
    """(dy,): whether each column is independent of the input. At least one is said not to be."""
    columns = rows.y.T.contiguous()
    rising = columns.sort().values
    ranks = torch.searchsorted(rising, columns) + torch.searchsorted(rising, columns, right=True)
    level = ranks.T.double() / len(rows.y) - 1
    (mean, error), (spread, _) = (_dependence(part, rows.sent) for part in (level, level.square()))
    is_state = mean.maximum(spread) < SIGNIFICANT * error
    return is_state & ~is_state.all()


def products(values: Tensor) -> Tensor:
    """Of each pair of columns, up to MAX_PRODUCTS of them."""
    size = values.shape[1]
    first, second = torch.triu_indices(size, size, 1, device=values.device)[:, :MAX_PRODUCTS]
    return values[:, first] * values[:, second]


def _moments(values: Tensor) -> Tensor:
    return torch.cat([values, values.square(), products(values)], 1)


class LinearGaussianFit:
    """Fitted by least squares to inputs (n, dx) and outputs (n, dy)."""

    def __init__(self, x: Tensor, y: Tensor, is_state: Tensor) -> None:
        self.is_state, self.rows, self.centre = is_state, len(y), y.mean(0)
        self.deviation = y.std(0).where(y.amax(0) > y.amin(0), 1.0)
        parts = map(self._columns, x.split(ROWS_AT_ONCE), y.split(ROWS_AT_ONCE))
        moments = functools.reduce(torch.add, (part.T @ part for part in parts))
        size = (x.shape[1] + 1) * (int(is_state.sum()) + 1)
        gram, cross, total = moments[:size, :size], moments[:size, size:], moments[size:, size:]
        slopes = torch.linalg.pinv(gram, rtol=1e-11, hermitian=True) @ cross
        # A column that repeats others has no noise of its own, and is left out.
        variance, axes = torch.linalg.eigh(total / len(y))
        is_kept = variance > MIN_VARIANCE * variance[-1].clamp(min=1)
        white = axes[:, is_kept] / variance[is_kept].sqrt()
        noise, axes = torch.linalg.eigh(white.T @ (total - cross.T @ slopes) @ white / len(y))
        noise = noise.clamp(min=MIN_VARIANCE) * len(y) / max(1, len(y) - size)
        self.whitening = white @ axes / noise.sqrt()
        self.slopes = (slopes @ self.whitening).unflatten(0, (-1, x.shape[1] + 1))
        self.explained = -float(noise.log().sum()) / 2  # nats, if the outputs were Gaussian
        self.sampling_loss = self.slopes.numel() / (2 * len(y))  # nats lost to the slopes' errors

    def _split(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """The state with a leading 1, and the other columns."""
        y = (y - self.centre) / self.deviation
        return pad(y[:, self.is_state], (1, 0), value=1.0), y[:, ~self.is_state]

    def _columns(self, x: Tensor, y: Tensor) -> Tensor:
        state, output = self._split(y)
        design = state[:, :, None] * pad(x.double(), (1, 0), value=1.0)[:, None]
        return torch.cat([design.flatten(1), output], 1)

    def whitened(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """Gains (n, dx, k) and outputs (n, k), which are x @ gains + standard normal noise."""
        state, output = self._split(y)
        slopes = (state @ self.slopes.flatten(1)).unflatten(1, self.slopes.shape[1:])
        return slopes[:, 1:], output @ self.whitening - slopes[:, 0]

    def posterior(self, y: Tensor, root: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Mean (n, dx) and precision (n, dx, dx) of a standard normal z, sent as x = z @ root."""
        gains, output = self.whitened(y)
        gains = gains if root is None else root @ gains
        distinct = gains if self.is_state.any() else gains[:1]
        precision = distinct @ distinct.mT + torch.eye(gains.shape[1], device=y.device)
        mean = (gains * output[:, None]).sum(2)[:, None] @ torch.linalg.inv_ex(precision).inverse
        return mean[:, 0], precision.expand(len(y), -1, -1)

    def misfit(self, rows: Rows) -> tuple[float, float]:
        """About D(channel‖model) in nats, and its standard error, by Neyman's smooth test.

        The residuals must be Gaussian and unrelated to x and the state, and the state unrelated to
        x. Each correlation ρ that contradicts this adds ρ² / 2.
        """
        x, count = rows.x.double(), len(rows.y)
        gains, output = self.whitened(rows.y)
        noise = output - (x[:, :, None] * gains).sum(1)
        state = standardised(self._split(rows.y)[0][:, 1:])
        of_noise, of_state = _moments(noise), _moments(state)
        on_input, error = _dependence(torch.cat([of_noise, of_state], 1), rows.sent)

        square, columns = noise.square(), max(1, noise.shape[1])
        skewness, kurtosis = noise * (square - 3) / 6**0.5, (square * (square - 6) + 3) / 24**0.5
        # The length's kurtosis shows a scale that all columns share, and doesn't depend on axes.
        length = square.sum(1, keepdim=True)
        radial = length * (length - 2 * columns - 4) / (columns * (columns + 2)) + 1
        radial *= (columns * (columns + 2) / 8) ** 0.5 * (noise.shape[1] > 1)
        shape = torch.cat([skewness, kurtosis, radial], 1).mean(0)
        curved = standardised(state.square())
        context = torch.cat([state, curved, (x[:, :, None] * curved[:, None]).flatten(1)], 1)
        on_state = standardised(of_noise[:, : 2 * noise.shape[1]]).T @ standardised(context) / count

        squares = on_input.sum() + shape.square().sum() + (on_state.square() - 1 / count).sum()
        variance = len(on_input) * error**2 + 2 * (len(shape) + on_state.numel()) / count**2
        return float(squares) / 2, math.sqrt(variance) / 2
