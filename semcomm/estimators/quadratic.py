"""Second-order terms of a critic, which a small network learns too coarsely in many dimensions."""

import torch
from torch import Tensor, nn

from semcomm.estimators.features import Features
from semcomm.fitting.scaling import canonical_pairs

RIDGE = 1e-9
GAIN = 4.0  # the two weights must reach about 1 well before the network settles


class QuadraticTerms(nn.Module):
    """a Σ (v² - r² - ln(1 - ρ²)) / 2 + b Σ ρ² (v² - 1) / 2, with a and b learned from zero.

    u and v are the canonical coordinates of x and y, ρ their correlations in the samples, and
    r = (v - ρ u) / √(1 - ρ²). Correlations as small as chance gives in `samples` rows are dropped.
    """

    projection: Tensor  # (trials, dx + dy, 2 k): standardised pairs -> v and r
    explained: Tensor  # (trials, 1, k): ρ²

    def __init__(self, features: Features, samples: int) -> None:
        super().__init__()
        self.chance = (features.x_dim**0.5 + features.y_dim**0.5) ** 2 / samples
        for name, value in self._canonical(features).items():
            self.register_buffer(name, value)
        self.weights = nn.Parameter(self.projection.new_full((len(self.explained), 2, 1), 1e-4))

    def _canonical(self, features: Features) -> dict[str, Tensor]:
        correlation = features.correlation.nan_to_num(0, 0, 0)
        u, v, rho = canonical_pairs(correlation, features.x_dim, RIDGE)
        left = ((1 - rho**2) * (1 + self.chance)).clamp(RIDGE, 1)
        output = torch.cat([torch.zeros_like(u), v], 1)
        residual = torch.cat([-(1 - left).sqrt() * u, v], 1) / left.sqrt()
        return {"projection": torch.cat([output, residual], 2).float(), "explained": 1 - left}

    def follow(self, features: Features) -> None:
        for name, value in self._canonical(features).items():
            self.get_buffer(name).copy_(value)

    def places(self, x: Tensor, features: Features) -> Tensor:
        """Where inputs (trials, n, dx) put the output, in deviations of the residual."""
        d = features.x_dim
        standard = (x - features.mean[..., :d]) / features.deviation[..., :d]
        return standard.float() @ self.projection[:, :d].chunk(2, 2)[1]

    def forward(self, features: Tensor) -> Tensor:
        """(trials, n, size) -> (trials, n)."""
        pair = features[..., : self.projection.shape[1]]
        output, residual = (self.projection.mT @ pair.mT).square().chunk(2, 1)
        constant = -(-self.explained).log1p().sum(2).float()
        ratio = (output - residual).sum(1) + constant
        energy = (self.explained.float() @ (output - 1))[:, 0]
        a, b = (GAIN / 2 * self.weights).unbind(1)
        return a.abs() * ratio + b * energy  # a negative a would overflow on far pairs
