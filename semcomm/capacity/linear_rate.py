"""The true rate of a vector input on a linear Gaussian channel, by Monte Carlo."""

import numpy as np
import torch

from semcomm.capacity.inputs import draw_indices
from semcomm.channels.base import LinearGaussian
from semcomm.estimators.fitting import Estimate
from semcomm.randomness import Rng

SAMPLES = 512
GAINS = 4096  # quantiles of the fade, for the Gaussian part
AT_ONCE = 32


def linear_rate(
    channel: LinearGaussian, points: np.ndarray, probability: np.ndarray, rng: Rng
) -> Estimate:
    """I(X;Y|H) in nats for Y = HX + N, with points (m, d).

    It is the rate of a Gaussian input with the same covariance, less D(output‖that input's output).
    Only the divergence is sampled, and it is small for a good input.
    """
    x, p = (torch.tensor(array, device=rng.device) for array in (points, probability))
    x = x - p @ x
    covariance = x.T @ (p[:, None] * x)

    def gaussian_output(count: int) -> tuple[torch.Tensor, torch.Tensor]:
        gains = torch.tensor(channel.gains(count), device=rng.device)
        return gains, gains @ covariance @ gains.mT + torch.eye(gains.shape[1], device=rng.device)

    gains, spread = gaussian_output(SAMPLES)
    sent = x[draw_indices(p[None], SAMPLES, rng)[0]]
    y = gains @ sent[..., None] + rng.normal(SAMPLES, gains.shape[1], 1)
    gaussian = -((y.mT @ torch.linalg.solve(spread, y)).flatten() + spread.logdet()) / 2
    # -|y - Hx|² / 2 is linear in x and in the products of its entries.
    row, column = torch.triu_indices(x.shape[1], x.shape[1], device=rng.device)
    moments = torch.cat([x, x[:, row] * x[:, column] / (1 + (row == column))], 1)
    weights = torch.cat([(gains.mT @ y)[..., 0], -(gains.mT @ gains)[:, row, column]], 1)
    true = torch.cat(
        [torch.addmm(p.log(), w, moments.T).logsumexp(1) for w in weights.split(AT_ONCE)]
    )
    divergence = true - y.square().sum((1, 2)) / 2 - gaussian
    rate = gaussian_output(GAINS)[1].logdet().mean() / 2 - divergence.mean()
    return Estimate(rate, divergence.std() / SAMPLES**0.5)
