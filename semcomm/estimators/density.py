"""A fitted density of outputs given a context, for all trials at once."""

import math

import torch
from torch import Tensor, nn

from semcomm.fitting.mixture import (
    OUTLIER_SHARE,
    GaussianHead,
    GaussianMixture,
    MixtureNetwork,
    with_outliers,
)
from semcomm.fitting.scaling import soft_limit
from semcomm.randomness import Rng

COMPONENTS = 6
MOMENTUM = 0.1
RIDGE = 1e-13
LINEAR_UP_TO = 4.0  # deviations; beyond, residuals are compressed
LOG_SCALE_LIMITS = (-4.5, 3)  # a component would otherwise collapse on a clipped level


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
        batch = (rng.trials, self.columns)
        head = GaussianHead(1, COMPONENTS, rng, batch, log_scale_limits=LOG_SCALE_LIMITS)
        self.network = MixtureNetwork(size, hidden, head, rng)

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

    def _terms(
        self, context: Tensor, y: Tensor, dtype: torch.dtype
    ) -> tuple[Tensor, GaussianMixture, Tensor]:
        """ln q; each column's law; and the residuals (trials, dy, 1, n) that those laws are of."""
        whitened = (torch.cat([context.double(), y.double()], 2) - self.mean) @ self.whitening
        whitened = whitened.to(dtype)
        compressed = soft_limit(whitened, LINEAR_UP_TO)
        rows = compressed[:, :1] if self.is_constant else compressed
        law = self.network((rows.float()[:, None] * self.visible).mT).to(dtype)
        residual = compressed[..., self.given :].mT[:, :, None]
        log_density = with_outliers(law.log_density(residual), residual).sum(1)
        # The log Jacobians of the whitening and of the compression.
        stretch = self.whitening.diagonal(dim1=1, dim2=2)[:, self.given :].log().sum(1)[:, None]
        squeeze = (whitened[..., self.given :] / LINEAR_UP_TO).square().log1p().sum(2) / 2
        return log_density - squeeze + stretch.to(dtype), law, residual

    def forward(self, context: Tensor, y: Tensor) -> Tensor:
        """ln q(y | context), (trials, n)."""
        return self._terms(context, y, torch.float32)[0]

    def normal_scores(self, context: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """ln q, and y mapped to where it would be standard normal if q were its law. In float64."""
        log_density, law, residual = self._terms(context, y, torch.float64)
        level = law.distribution(residual).lerp(0.5 + residual.atan() / math.pi, OUTLIER_SHARE)
        return log_density, torch.special.ndtri(level[:, :, 0]).mT
