"""Differential entropy from the gaps between sorted samples, for laws of any shape (Vasicek).

Among n values uniform on [0, 1], the gap across m of them has E[ln gap] = ψ(m) - ψ(n + 1). For
any other law that mean is less by the law's divergence from the uniform one.
"""

import math

import torch
from scipy import special
from torch import Tensor

WIDE = 16  # gaps across this many samples are less noisy; single gaps follow sharper edges
GAP_VARIANCE = math.pi**2 / 6 - 1  # that single gaps add to an entropy, times the sample's size
TAIL = 1e-3  # the weight of a Cauchy law, which keeps outliers apart in float64


def entropy(samples: Tensor) -> Tensor:
    """(groups,), in nats, for samples (groups, n) without ties."""
    rising, n = samples.sort(1).values, samples.shape[1]
    low, centre, high = (rising[:, int(share * n), None] for share in (0.1587, 0.5, 0.8413))
    scale = ((high - low) / 2).clamp(min=1e-300)
    # Mapped by a law of about their own, the samples are nearly uniform and the bias is slight.
    t = (rising - centre) / scale
    level = (1 - TAIL) * torch.special.ndtr(t) + TAIL * t.atan() / math.pi
    density = (1 - TAIL) * (-t.square() / 2).exp() / math.sqrt(2 * math.pi)
    density += TAIL / (math.pi * (1 + t.square()))
    stretch = scale[:, 0].log() - density.clamp(min=1e-300).log().mean(1)

    def across(m: int) -> Tensor:
        gaps = (level[:, m:] - level[:, :-m]).clamp(min=1e-17)
        return gaps.log().mean(1) + special.digamma(n + 1) - special.digamma(m)

    sharp, smooth = across(1), across(min(WIDE, n // 2))
    is_smooth = (smooth - sharp).mean().abs() < 2 / math.sqrt(samples.numel())
    return stretch + (smooth if is_smooth else sharp)


def joint_entropy(samples: Tensor) -> Tensor:
    """(groups,): at least the entropy of samples (groups, n, d), as a sum over their columns.

    It is exact where the columns are independent, or are so once each has lost its regression on
    those before.
    """
    _, n, d = samples.shape
    total = entropy(samples[..., 0])
    if d == 1:
        return total
    centred = samples - samples.mean(1, keepdim=True)
    orthogonal, triangle = torch.linalg.qr(centred)
    residuals = orthogonal * triangle.diagonal(dim1=1, dim2=2)[:, None]
    for column in range(1, d):
        plain = entropy(samples[..., column])
        # Each fitted slope takes 1 / 2n by chance.
        regressed = entropy(residuals[..., column]) + column / (2 * n)
        total = total + (regressed if regressed.mean() < plain.mean() else plain)
    return total
