"""Linear Gaussian channels, and the true rate of a vector input on them."""

from abc import abstractmethod

import numpy as np
import torch

from semcomm.channels.base import PowerLimited
from semcomm.randomness import Rng, draw_indices

SAMPLES = 512
GAINS = 4096  # quantiles of the fade, for the Gaussian part
ENTRIES_AT_ONCE = 2**23


class LinearGaussian(PowerLimited):
    """Y = HX + N, with H known at the receiver."""

    @abstractmethod
    def gains(self, count: int) -> np.ndarray:
        """Equally likely values (count, dy, dx) of H, for unit noise in each real output."""

    def rate(
        self, points: np.ndarray, probability: np.ndarray, rng: Rng
    ) -> tuple[float, float] | None:
        """I(X;Y|H) by Monte Carlo, for points (m, d).

        It is the rate of a Gaussian input with the same covariance, less D(output‖that input's
        output). Only the divergence is sampled, and it is small for a good input.
        """
        if not self.is_described_by("gains"):
            return None
        x, p = (torch.tensor(array, device=rng.device) for array in (points, probability))
        x = x.reshape(len(p), -1) - p @ x
        covariance = x.T @ (p[:, None] * x)

        def gaussian_output(count: int) -> tuple[torch.Tensor, torch.Tensor]:
            gains = torch.tensor(self.gains(count), device=rng.device)
            noise = torch.eye(gains.shape[1], device=rng.device)
            return gains, gains @ covariance @ gains.mT + noise

        gains, spread = gaussian_output(SAMPLES)
        sent = x[draw_indices(p[None], SAMPLES, rng)[0]]
        y = gains @ sent[..., None] + rng.normal(SAMPLES, gains.shape[1], 1)
        gaussian = -((y.mT @ torch.linalg.solve(spread, y)).flatten() + spread.logdet()) / 2
        # -|y - Hx|² / 2 is linear in x and in the products of its entries.
        row, column = torch.triu_indices(x.shape[1], x.shape[1], device=rng.device)
        moments = torch.cat([x, x[:, row] * x[:, column] / (1 + (row == column))], 1)
        weights = torch.cat([(gains.mT @ y)[..., 0], -(gains.mT @ gains)[:, row, column]], 1)
        parts, log_p = weights.split(max(1, ENTRIES_AT_ONCE // len(p))), p.log()
        true = torch.cat([torch.addmm(log_p, part, moments.T).logsumexp(1) for part in parts])
        divergence = true - y.square().sum((1, 2)) / 2 - gaussian
        rate = gaussian_output(GAINS)[1].logdet().mean() / 2 - divergence.mean()
        return max(0.0, float(rate)), float(divergence.std() / SAMPLES**0.5)
