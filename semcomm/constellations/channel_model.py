"""A smooth model of a black box, fitted to its samples. It serves receivers and shaping."""

import copy
import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from semcomm.compute.batched import BatchedAdam, batched_mlp
from semcomm.randomness import Rng

WIDTHS, COMPONENTS = (64, 64, 64), 3
BATCH, LEARNING_RATE = 512, 6e-3
MAX_STEPS, CHECK_EVERY, TRIAL_STEPS, MAX_PASSES = 2000, 100, 300, 40
MIN_GAIN = 0.003  # nats, for the network to take the place of the linear model
MAX_OUTPUTS = 8
TAIL = 8.0  # deviations of the linear model's noise, past which an outlier costs little more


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

    def __init__(self, x: Tensor, y: Tensor, is_isotropic: bool = False) -> None:
        self.centre, self.scale = x.mean(0), x.std(0).norm()
        self.offset, self.projection = y.mean(0), torch.eye(y.shape[1], dtype=y.dtype)
        y = y - self.offset
        if y.shape[1] > MAX_OUTPUTS:
            self.projection = _regression(y, self.standard(x))
        y = y @ self.projection
        slope = _regression(self.standard(x), y)
        noise = (y - self.standard(x) @ slope).T.cov().reshape(y.shape[1], -1)
        variances, axes = torch.linalg.eigh(noise)
        variances = variances.mean().expand(len(axes)) if is_isotropic else variances
        whitening = axes / (variances + 1e-10 * y.var(0).max()).sqrt()
        self.projection, self.slope = self.projection @ whitening, slope @ whitening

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
        self.size = size = self.slope.shape[1]
        outputs = 1 + size + size * size
        self.network = batched_mlp(
            [x.shape[1] + 1, *WIDTHS, (1 + COMPONENTS) * outputs], nn.SiLU, rng
        )
        self.offsets = 0.15 * rng.normal(COMPONENTS, outputs)
        self.gain = self._train(x, self.white(y), rng)

    def __call__(self, x: Tensor) -> Gaussians:
        seen = 2 * self.standard(x)
        features = torch.cat([seen, seen.square().sum(1, keepdim=True) / 2 - 2], 1).float()
        raw = self.network(features[None])[0].view(len(x), 1 + COMPONENTS, -1)
        joined = (raw[:, :1] + raw[:, 1:] / 2 + self.offsets).to(x)  # the first row moves them all
        logits, shifts, shapes = joined.split([1, self.size, self.size**2], 2)
        shapes = shapes.unflatten(2, (self.size, self.size))
        sharpness = shapes.diagonal(0, 2, 3).clamp(-6, 6).exp()
        factors = sharpness[..., None] * (shapes.triu(1) + torch.eye(self.size))
        return Gaussians(logits[..., 0].log_softmax(1), super().__call__(x).means + shifts, factors)

    @staticmethod
    def _log_likelihood(law: Gaussians, white: Tensor) -> Tensor:
        energy = (law.factors * (white[:, None] - law.means)[:, :, None]).sum(3).square().sum(2)
        tempered = TAIL**2 * (energy / TAIL**2).asinh()
        return (law.log_heights - tempered / 2).logsumexp(1).mean()

    def _train(self, x: Tensor, white: Tensor, rng: Rng) -> float:
        """Nats gained over the linear model, on rows that are kept aside."""
        order = rng.permutation(len(x))[0]
        aside, rest = order.tensor_split([min(8000, len(x) // 8 + 1)])
        steps = min(MAX_STEPS, CHECK_EVERY + MAX_PASSES * len(x) // BATCH)
        optimizer = BatchedAdam(self.network.parameters(), LEARNING_RATE, clip=1.0)
        start = float(self._log_likelihood(LinearModel.__call__(self, x[aside]), white[aside]))
        best, weights = -math.inf, self.network.state_dict()
        for step in range(1, steps + 1):
            optimizer.scale_learning_rates(min(step / 30, 1 - (step - 1) / steps))
            rows = rest[rng.indices(len(rest), BATCH)[0]]
            optimizer.descend(-self._log_likelihood(self(x[rows]), white[rows])[None])
            if step % CHECK_EVERY == 0 or step == steps:
                with torch.no_grad():
                    value = float(self._log_likelihood(self(x[aside]), white[aside]))
                if value > best:
                    best, weights = value, copy.deepcopy(self.network.state_dict())
                if step >= TRIAL_STEPS and best < start + MIN_GAIN:
                    break
        self.network.load_state_dict(weights)
        self.network.requires_grad_(False)
        return best - start


def fit_model(x: Tensor, y: Tensor, rng: Rng) -> LinearModel:
    """From float64 samples (n, ·): the network, unless the linear model does as well."""
    network = NetworkModel(x, y, rng)
    return network if network.gain > MIN_GAIN else LinearModel(x, y)
