"""A fitted density of outputs given a context, for all trials at once."""

import itertools
import math

import torch
from torch import Tensor, nn

from semcomm.randomness import Rng

COMPONENTS = 6
MOMENTUM = 0.1
RIDGE = 1e-13
LINEAR_UP_TO = 4.0  # deviations; beyond, residuals are compressed
MIN_LOG_SCALE = -4.5  # a component would otherwise collapse on a clipped level
TAIL = 1e-3  # the weight of a Cauchy law, so that an outlier costs little and moves nothing


class Density(nn.Module):
    """q(y | c) = Π q(y_i | c, y_1 … y_(i-1)), for contexts (trials, n, dc), y (trials, n, dy).

    Each column loses its linear regression on all before it, in float64: at 80 dB what is left is
    a ten-thousandth of the output. That residual is a Gaussian mixture, set by a network.
    """

    mean: Tensor
    covariance: Tensor
    whitening: Tensor  # (trials, dc + dy, dc + dy), upper triangular
    visible: Tensor  # (dy, 1, dc + dy): what each column's network reads

    def __init__(self, context: Tensor, y: Tensor, hidden: list[int], rng: Rng) -> None:
        super().__init__()
        self.given, self.columns = context.shape[2], y.shape[2]
        size = self.given + self.columns
        for name, moment in zip(("mean", "covariance"), self._moments(context, y), strict=True):
            self.register_buffer(name, moment)
        self.register_buffer("whitening", self._whitening())
        order = torch.arange(size, device=rng.device)
        self.register_buffer("visible", (order < order[self.given :, None, None]).float())
        self.is_constant = size == 1  # with nothing to read, one row of parameters serves all
        widths, shape = [size, *hidden, 3 * (1 + COMPONENTS)], (rng.trials, self.columns)
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for layer, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
            gain = float(layer < len(hidden))  # the output starts at zero
            self.weights.append(rng.normal(*shape, inputs, outputs) * gain / inputs**0.5)
            self.biases.append(rng.normal(*shape, 1, outputs) * gain / 2)
        start = torch.zeros(*shape, 3, COMPONENTS, 1, device=rng.device)
        start[:, :, 1, :, 0] = torch.linspace(-1, 1, COMPONENTS, device=rng.device)
        start[:, :, 2] = -0.3
        self.offsets = nn.Parameter(start)

    @staticmethod
    def _moments(context: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        pair = torch.cat([context.double(), y.double()], 2).detach()
        mean = pair.mean(1, keepdim=True)
        return mean, (pair - mean).mT @ (pair - mean) / pair.shape[1]

    def _whitening(self) -> Tensor:
        variance = self.covariance.diagonal(dim1=1, dim2=2)[..., None]
        deviation = torch.where(variance > 0, variance.sqrt(), 1.0)
        identity = torch.eye(variance.shape[1], dtype=variance.dtype, device=variance.device)
        correlation = (self.covariance / (deviation * deviation.mT)).where(identity == 0, 1 + RIDGE)
        factor = deviation * torch.linalg.cholesky_ex(correlation).L
        return torch.linalg.solve_triangular(factor, identity, upper=False).mT.contiguous()

    def adapt(self, context: Tensor, y: Tensor) -> None:
        """Move the regression towards that of these samples."""
        for kept, moment in zip(
            (self.mean, self.covariance), self._moments(context, y), strict=True
        ):
            kept.lerp_(moment, MOMENTUM)
        self.whitening.copy_(self._whitening())

    @property
    def slope(self) -> Tensor:
        """(trials, dc, dy): how the regression moves the output with the context."""
        given, own = self.whitening[:, :, self.given :].split([self.given, self.columns], 1)
        return -torch.linalg.solve_triangular(own, given, upper=True, left=False)

    def _mixture(self, whitened: Tensor) -> tuple[Tensor, ...]:
        """Log weights, means and log scales, each (trials, dy, COMPONENTS, n)."""
        rows = whitened[:, :1] if self.is_constant else whitened
        hidden = (rows.float()[:, None] * self.visible).flatten(0, 1).mT
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = nn.functional.silu(hidden) if layer else hidden
            hidden = torch.baddbmm(bias.flatten(0, 1).mT, weight.flatten(0, 1).mT, hidden)
        raw = hidden.view(len(rows), self.columns, 3, 1 + COMPONENTS, -1)
        # Components move together first, since a channel mostly shifts and widens its output.
        shared, own = raw[:, :, :, :1], raw[:, :, :, 1:] / 2 + self.offsets
        log_scale = shared[:, :, 2].clamp(MIN_LOG_SCALE, 3)
        means = shared[:, :, 1] + log_scale.exp() * own[:, :, 1]
        return (
            own[:, :, 0].log_softmax(2),
            means,
            (log_scale + own[:, :, 2]).clamp(MIN_LOG_SCALE, 3),
        )

    def _terms(self, context: Tensor, y: Tensor, dtype: torch.dtype) -> tuple[Tensor, ...]:
        whitened = (torch.cat([context.double(), y.double()], 2) - self.mean) @ self.whitening
        scaled = whitened.to(dtype) / LINEAR_UP_TO
        compressed = LINEAR_UP_TO * scaled.asinh()
        log_weights, means, log_scales = (part.to(dtype) for part in self._mixture(compressed))
        residual = compressed[..., self.given :].mT
        z = (residual[:, :, None] - means) * (-log_scales).exp()
        bulk = (log_weights - log_scales - z.square() / 2).logsumexp(2)
        log_density = torch.logaddexp(
            bulk + math.log((1 - TAIL) / math.sqrt(2 * math.pi)),
            math.log(TAIL / math.pi) - residual.square().log1p(),
        )
        stretch = self.whitening.diagonal(dim1=1, dim2=2)[:, self.given :].log().sum(1)[:, None]
        squeeze = scaled[..., self.given :].square().log1p().sum(2) / 2
        return log_density.sum(1) - squeeze + stretch.to(dtype), log_weights, z, residual

    def forward(self, context: Tensor, y: Tensor) -> Tensor:
        """ln q(y | context), (trials, n)."""
        return self._terms(context, y, torch.float32)[0]

    def normal_scores(self, context: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """ln q, and y mapped to where it would be standard normal if q were its law. In float64."""
        log_density, log_weights, z, residual = self._terms(context, y, torch.float64)
        bulk = (log_weights.softmax(2) * torch.special.ndtr(z)).sum(2)
        level = (1 - TAIL) * bulk + TAIL * (0.5 + residual.atan() / math.pi)
        return log_density, torch.special.ndtri(level).mT
