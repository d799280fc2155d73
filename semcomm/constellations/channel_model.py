"""A smooth model of a black box, fitted to its samples. Shaping climbs its gradient."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from semcomm.fitting.loop import Schedule, fit_rows, validation_count
from semcomm.fitting.mixture import CorrelatedHead, CorrelatedMixture, MixtureNetwork, with_outliers
from semcomm.fitting.scaling import whitening
from semcomm.randomness import Rng

WIDTHS, COMPONENTS = (64, 64, 64), 5
BATCH, LEARNING_RATE = 512, 6e-3
MIN_STEPS, MAX_STEPS, MAX_PASSES = 300, 2000, 40
MIN_GAIN = 0.003  # nats, for the network to take the place of the linear model
MAX_OUTPUTS = 8


class Gaussians(NamedTuple):
    """For each input, a mixture of Gaussians."""

    log_weights: Tensor  # (m, k)
    means: Tensor  # (m, k, d)
    factors: Tensor  # (m, k, d, d): upper triangular, with |factor (y - mean)|² in the exponent

    @property
    def log_heights(self) -> Tensor:
        return self.log_weights + self.factors.diagonal(0, 2, 3).log().sum(2)

    def joint(self, y: Tensor, probability: Tensor) -> Tensor:
        """(n, m) ∝ P(input) q(y | input). The exponent is linear in y and in its products."""
        precision = self.factors.mT @ self.factors
        pull = (precision @ self.means[..., None])[..., 0]
        level = self.log_heights - (pull * self.means).sum(2) / 2 + probability.log()[:, None]
        weights = torch.cat([level[..., None], pull, -precision.flatten(2) / 2], 2).transpose(0, 1)
        powers = torch.cat([y.new_ones(len(y), 1), y, (y[:, :, None] * y[:, None]).flatten(1)], 1)
        # Far from zero, the terms of the exponent cancel past single precision.
        dtype = torch.float32 if weights.detach().abs().max() < 1e4 else torch.float64
        logs = powers.to(dtype) @ weights.flatten(0, 1).T.to(dtype)
        joint = (logs - logs.detach().amax(1, keepdim=True)).float().clamp(min=-25).exp()
        return joint if len(weights) == 1 else joint.unflatten(1, weights.shape[:2]).sum(1)


class LinearModel:
    """y = xA + b + Gaussian noise. `white` gives y in units of that noise."""

    def __init__(self, x: Tensor, y: Tensor) -> None:
        self.centre, self.scale = x.mean(0), x.std(0).norm()
        self.offset, self.projection = y.mean(0), torch.eye(y.shape[1], dtype=y.dtype)
        y = y - self.offset
        if y.shape[1] > MAX_OUTPUTS:
            self.projection = _regression(y, self.standard(x))
        y = y @ self.projection
        slope = _regression(self.standard(x), y)
        noise = (y - self.standard(x) @ slope).T.cov().reshape(y.shape[1], -1)
        to_white = whitening(noise, 1e-10 * y.var(0).max())
        self.projection, self.slope = self.projection @ to_white, slope @ to_white

    def standard(self, x: Tensor) -> Tensor:
        return (x - self.centre) / self.scale

    def white(self, y: Tensor) -> Tensor:
        return (y - self.offset) @ self.projection

    def __call__(self, x: Tensor) -> Gaussians:
        means = (self.standard(x) @ self.slope)[:, None]
        unit = torch.eye(means.shape[2], dtype=x.dtype).expand(len(x), 1, -1, -1)
        return Gaussians(x.new_zeros(len(x), 1), means, unit)


def _regression(x: Tensor, y: Tensor) -> Tensor:
    return torch.linalg.pinv(x.T @ x, hermitian=True, rtol=1e-12) @ x.T @ y


class NetworkModel(LinearModel):
    """A network of x moves, weights and shapes a few Gaussians around the linear model."""

    def __init__(self, x: Tensor, y: Tensor, rng: Rng) -> None:
        super().__init__(x, y)
        head = CorrelatedHead(
            self.slope.shape[1], COMPONENTS, rng, spread=0.25, log_scale_limits=(-6, 6)
        )
        self.network = MixtureNetwork(x.shape[1] + 1, WIDTHS, head, rng)
        self.gain = self._train(x, y, rng)

    def _features(self, x: Tensor) -> Tensor:
        seen = 2 * self.standard(x)
        return torch.cat([seen, seen.square().sum(1, keepdim=True) / 2 - 2], 1).float()

    def _residual_law(self, features: Tensor) -> CorrelatedMixture:
        return self.network(features.T[None])

    def __call__(self, x: Tensor) -> Gaussians:
        law = self._residual_law(self._features(x)).to(x.dtype)
        factors = law.shear[0] * (-law.log_scales[0, :, None]).exp()
        means = super().__call__(x).means + law.means[0].permute(2, 1, 0)
        return Gaussians(law.log_weights[0].T, means, factors.permute(3, 2, 0, 1))

    def _log_likelihood(self, features: Tensor, residual: Tensor) -> Tensor:
        return with_outliers(self._residual_law(features).log_density(residual.T)[0], residual.T)

    def _train(self, x: Tensor, y: Tensor, rng: Rng) -> float:
        """Nats gained over the linear model, on validation rows."""
        order = rng.permutation(len(x))[0]
        residual = (self.white(y) - self.standard(x) @ self.slope)[order].float()
        held_out = residual[: validation_count(len(x))].T
        gaussian = -(held_out.square() + math.log(2 * math.pi)).sum(0) / 2
        linear = float(with_outliers(gaussian, held_out).mean())
        steps = min(MAX_STEPS, 100 + MAX_PASSES * len(x) // BATCH)
        schedule = Schedule(steps, LEARNING_RATE, rival=linear + MIN_GAIN, min_steps=MIN_STEPS)
        columns = self._features(x[order]), residual
        history = fit_rows(self.network, self._log_likelihood, columns, BATCH, schedule, rng)
        self.network.requires_grad_(False)
        return history.best - linear


def fit_model(x: Tensor, y: Tensor, rng: Rng) -> LinearModel:
    """From float64 samples (n, ·): the network, unless the linear model does as well."""
    network = NetworkModel(x, y, rng)
    return network if network.gain > MIN_GAIN else LinearModel(x, y)
