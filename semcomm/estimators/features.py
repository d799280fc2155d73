"""What a critic sees of a pair (x, y): standardised values and a regression residual."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from semcomm.fitting.scaling import tail_compression

Lift = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

MOMENTUM = 0.1
RIDGE = 1e-10
RESIDUAL_LIMIT = 16.0


def unchanged(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    return x, y


def faded(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """x times the gain that the receiver knows, which is y's last column."""
    return x * y[..., -1:], y


def with_compressed_tails(sample: Tensor) -> Lift:
    """Compresses y far beyond the bulk of a sample (trials, n, d)."""
    compress = tail_compression(sample)
    return lambda x, y: (x, compress(y))


def coherent(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """For x = (re, im) and y = (re, im, |h|) with the fade's phase removed.

    Gives |h| x, and y with two magnitudes added: its own, and its distance from |h| x.
    """
    sent, signal = faded(x, y)[0], y[..., :2]
    squares = torch.stack([signal.square().sum(-1), (signal - sent).square().sum(-1)], -1)
    return sent, torch.cat([y, (squares + 1e-6).sqrt()], -1)


class View(NamedTuple):
    """How a task wants its pairs shown to the critic."""

    lift: Lift = unchanged
    second_order: bool = False  # add `QuadraticTerms`, and seek negatives near a vector x
    reports_gain: bool = False  # whether y's last column is a known factor on x


class Features(nn.Module):
    """(x, y) -> standardised x, y, and y's residual from a linear regression on x.

    Without the residual, a critic at 40 dB must find a ridge a hundredth as wide as its inputs.
    The moments come from samples alone, and change only in `adapt`.
    """

    mean: Tensor
    covariance: Tensor
    deviation: Tensor
    slope: Tensor
    unexplained: Tensor

    def __init__(self, x: Tensor, y: Tensor, lift: Lift = unchanged) -> None:
        super().__init__()
        self.lift = lift
        self.x_dim, self.y_dim = (part.shape[-1] for part in lift(x, y))
        self.size = self.x_dim + 2 * self.y_dim
        for name, value in self._derived(*self._moments(x, y)).items():
            self.register_buffer(name, value)

    def _moments(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        pair = torch.cat(self.lift(x, y), -1).detach().double()
        mean = pair.mean(1, keepdim=True)
        return mean, (pair - mean).mT @ (pair - mean) / pair.shape[1]

    def _derived(self, mean: Tensor, covariance: Tensor) -> dict[str, Tensor]:
        variance = covariance.diagonal(dim1=1, dim2=2)[:, None]
        deviation = torch.where(variance > 0, variance.sqrt(), 1.0)
        correlation = covariance / (deviation * deviation.mT)
        d = self.x_dim
        ridge = RIDGE * torch.eye(d, dtype=mean.dtype, device=mean.device)
        slope = torch.linalg.solve_ex(correlation[:, :d, :d] + ridge, correlation[:, :d, d:]).result
        explained = (slope * correlation[:, :d, d:]).sum(1, keepdim=True)
        return {
            "mean": mean,
            "covariance": covariance,
            "deviation": deviation,
            "slope": slope.contiguous(),
            "unexplained": (1 - explained).clamp(min=RIDGE).sqrt().float(),
        }

    @property
    def correlation(self) -> Tensor:
        return self.covariance / (self.deviation * self.deviation.mT)

    def adapt(self, x: Tensor, y: Tensor) -> None:
        """Move the moments towards those of joint samples (trials, n, d)."""
        mean, covariance = self._moments(x, y)
        moved = self.mean.lerp(mean, MOMENTUM), self.covariance.lerp(covariance, MOMENTUM)
        for name, value in self._derived(*moved).items():
            self.get_buffer(name).copy_(value)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """(trials, n, dx) and (trials, n, dy) -> (trials, n, size)."""
        # Columns first: elementwise kernels crawl along a last axis of one or two entries.
        pair = torch.cat([part.mT for part in self.lift(x, y)], 1)
        pair = ((pair - self.mean.mT.to(pair)) / self.deviation.mT.to(pair)).float()
        fitted = self.slope.mT.float() @ pair[:, : self.x_dim]
        residual = (pair[:, self.x_dim :] - fitted) / self.unexplained.mT
        # Far negatives lie hundreds of deviations out, and would swamp the first updates.
        compressed = residual / (1 + residual.abs() / RESIDUAL_LIMIT)
        return torch.cat([pair, compressed], 1).mT
