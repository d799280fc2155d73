"""The mixture density network (Bishop, 1994), with a choice of output heads.

Tensors have their rows on the last axis, where sums over a few components are fastest. Any
leading axes, such as the trial, hold independent networks. d counts the target's columns, and k
the components.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from semcomm.randomness import Rng

MIN_MASS = 1e-25  # of a cell, so that an outlier costs a finite loss
OUTLIER_SHARE = 1e-3


def normal_mass(low: Tensor, high: Tensor) -> Tensor:
    """P(low < Z < high), taken in whichever tail keeps its digits."""
    side = torch.where(low + high > 0, 0.5**0.5, -(0.5**0.5))
    return (torch.special.erfc(side * low) - torch.special.erfc(side * high)).abs() / 2 + MIN_MASS


def with_outliers(log_density: Tensor, y: Tensor) -> Tensor:
    """A log density (..., n) at y (..., d, n), blended with a little of a standard Cauchy law.

    An outlier then costs little, and hardly moves the fit.
    """
    cauchy = math.log(OUTLIER_SHARE / math.pi ** y.shape[-2]) - y.square().log1p().sum(-2)
    return torch.logaddexp(log_density + math.log1p(-OUTLIER_SHARE), cauchy)


@dataclass(frozen=True)
class GaussianMixture:
    """For each of n rows, Σ w_k N(μ_k, diag σ_k²). Targets y are (..., d, n)."""

    log_weights: Tensor  # (..., k, n)
    means: Tensor  # (..., d, k, n)
    log_scales: Tensor  # (..., d, k, n)

    def to(self, dtype: torch.dtype) -> Self:
        return replace(self, **{name: part.to(dtype) for name, part in vars(self).items()})

    def standardised(self, y: Tensor) -> Tensor:
        """(..., d, k, n): y's distance from each component, in that component's deviations."""
        return (y[..., None, :] - self.means) * (-self.log_scales).exp()

    @property
    def log_heights(self) -> Tensor:
        """(..., k, n): ln of each weighted component's density at its own mean."""
        constant = self.means.shape[-3] * math.log(2 * math.pi) / 2
        return self.log_weights - self.log_scales.sum(-3) - constant

    def log_density(self, y: Tensor) -> Tensor:
        """(..., n)."""
        return (self.log_heights - self.standardised(y).square().sum(-3) / 2).logsumexp(-2)

    def log_mass(self, low: Tensor, high: Tensor) -> Tensor:
        """(..., n): ln P(low < y < high), for quantised or clipped targets."""
        mass = normal_mass(self.standardised(low), self.standardised(high))
        return (self.log_weights + mass.log().sum(-3)).logsumexp(-2)

    def distribution(self, y: Tensor) -> Tensor:
        """(..., d, n): each column's own distribution function."""
        levels = torch.special.ndtr(self.standardised(y))
        return (self.log_weights.softmax(-2)[..., None, :, :] * levels).sum(-2)

    def draw(self, rng: Rng) -> Tensor:
        """(..., d, n)."""
        below = self.log_weights.exp().cumsum(-2)[..., :-1, :]
        level = rng.uniform(*below.shape[:-2], 1, below.shape[-1])
        chosen = (below < level).sum(-2, keepdim=True)[..., None, :, :]
        mean, log_scale = (
            part.take_along_dim(chosen, -2)[..., 0, :] for part in (self.means, self.log_scales)
        )
        return mean + log_scale.exp() * rng.normal(*mean.shape)


@dataclass(frozen=True)
class CorrelatedMixture(GaussianMixture):
    """Components with any covariance: diag(1 / σ) (I + U) (y - μ) is standard normal.

    Only the density is given for these.
    """

    shear: Tensor  # (..., d, d, k, n): I + U, where U is strictly upper triangular

    def standardised(self, y: Tensor) -> Tensor:
        difference = (y[..., None, :] - self.means)[..., None, :, :, :]
        return (self.shear * difference).sum(-3) * (-self.log_scales).exp()


@dataclass(frozen=True)
class StudentMixture(GaussianMixture):
    """Multivariate Student components, for heavy tails. Only the density is given for these."""

    freedom: Tensor  # (..., k, 1): each component's degrees of freedom

    @property
    def log_heights(self) -> Tensor:
        half, columns = self.freedom / 2, self.means.shape[-3]
        excess = (half + columns / 2).lgamma() - half.lgamma() - columns / 2 * half.log()
        return super().log_heights + excess

    def log_density(self, y: Tensor) -> Tensor:
        distance = self.standardised(y).square().sum(-3) / self.freedom
        decay = (self.freedom + y.shape[-2]) / 2 * distance.log1p()
        return (self.log_heights - decay).logsumexp(-2)


class GaussianHead(nn.Module):
    """A network's outputs (*batch, size, n) as a mixture. Outputs of zero give about N(0, I).

    All components share one mean and one scale, and each adds its own to those, since a channel
    mostly shifts and widens its output. They start about `spread` deviations apart.
    """

    def __init__(
        self,
        columns: int,
        components: int,
        rng: Rng,
        batch: tuple[int, ...] = (1,),
        spread: float = 1.0,
        log_scale_limits: tuple[float, float] = (-12, 8),
    ) -> None:
        super().__init__()
        self.columns, self.components, self.batch = columns, components, batch
        self.log_scale_limits = log_scale_limits
        start = torch.zeros(*batch, 1 + 2 * columns + self.extra, components, 1, device=rng.device)
        _, means, log_scales, _ = self._split(start)
        if columns == 1:
            means += spread * torch.linspace(-1, 1, components, device=rng.device)[:, None]
        else:
            means += 0.6 * spread * rng.normal(*means.shape)
        log_scales -= 0.3 * spread**2
        self.offsets = nn.Parameter(start)
        self.size = start.shape[-3] * (1 + components)

    @property
    def extra(self) -> int:
        """How many further outputs each component has."""
        return 0

    def _split(self, outputs: Tensor) -> tuple[Tensor, ...]:
        return outputs.split([1, self.columns, self.columns, self.extra], -3)

    def _law(self, gaussian: GaussianMixture, extra: Tensor) -> GaussianMixture:
        return gaussian

    def forward(self, outputs: Tensor) -> GaussianMixture:
        shared, own = outputs.unflatten(-2, (-1, 1 + self.components)).split(
            [1, self.components], -2
        )
        _, mean, log_scale, shared_extra = self._split(shared)
        logits, means, log_scales, extra = self._split(own / 2 + self.offsets)
        log_scale = log_scale.clamp(*self.log_scale_limits)
        gaussian = GaussianMixture(
            logits[..., 0, :, :].log_softmax(-2),
            mean + log_scale.exp() * means,
            (log_scale + log_scales).clamp(*self.log_scale_limits),
        )
        return self._law(gaussian, shared_extra + extra if self.extra else extra)


class CorrelatedHead(GaussianHead):
    @property
    def extra(self) -> int:
        return self.columns**2

    def _law(self, gaussian: GaussianMixture, extra: Tensor) -> CorrelatedMixture:
        unit = torch.eye(self.columns, device=extra.device)[..., None, None]
        is_upper = unit.cumsum(1) - unit
        shear = extra.unflatten(-3, (self.columns, self.columns)) * is_upper + unit
        return CorrelatedMixture(**vars(gaussian), shear=shear)


class StudentHead(GaussianHead):
    """The degrees of freedom are learned, and are the same for all rows."""

    def __init__(self, columns: int, components: int, rng: Rng, **keys: Any) -> None:
        super().__init__(columns, components, rng, **keys)
        self.tails = nn.Parameter(torch.zeros(*self.batch, components, 1, device=rng.device))

    def _law(self, gaussian: GaussianMixture, extra: Tensor) -> StudentMixture:
        return StudentMixture(**vars(gaussian), freedom=(3 + 4 * self.tails).clamp(-1, 6).exp())


class MixtureNetwork(nn.Module):
    """Features (*batch, inputs, n) -> the head's mixture, through a perceptron that starts at 0."""

    def __init__(self, inputs: int, hidden: Sequence[int], head: GaussianHead, rng: Rng) -> None:
        super().__init__()
        self.head, self.weights, self.biases = head, nn.ParameterList(), nn.ParameterList()
        for layer, (before, after) in enumerate(itertools.pairwise([inputs, *hidden, head.size])):
            gain = float(layer < len(hidden))
            self.weights.append(rng.normal(*head.batch, before, after) * gain / before**0.5)
            self.biases.append(rng.normal(*head.batch, 1, after) * gain / 2)

    def forward(self, features: Tensor) -> GaussianMixture:
        hidden = features.flatten(0, -3)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = nn.functional.silu(hidden) if layer else hidden
            hidden = torch.baddbmm(bias.flatten(0, -3).mT, weight.flatten(0, -3).mT, hidden)
        return self.head(hidden.unflatten(0, self.head.batch))
