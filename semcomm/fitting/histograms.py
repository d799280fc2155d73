"""A channel with one output, as a histogram for each of a few inputs. It assumes no shape."""

import numpy as np
import torch
from torch import Tensor

from semcomm.fitting.channel_mixture import Mixture

FINE_BINS = 4096
BINS_PER_INPUT = 48  # among which an input's outputs fall; more would overfit
MIN_COUNT = 25  # of outputs that a bin of the test of a mixture should expect
MAX_ENTROPY_BIAS = 0.02  # nats


def _counted(bins: Tensor, count: int) -> Tensor:
    """(m, count): the share of each row's entries (m, n) that has each value."""
    shares = bins.new_zeros(len(bins), count, dtype=torch.float64)
    return shares.scatter_add_(1, bins, shares.new_ones(()).expand(bins.shape)) / bins.shape[1]


def _entropy_bias(shares: Tensor, samples: int) -> Tensor:
    """(m,): by how much sampling lowers the entropy of each row of shares (Miller and Madow)."""
    return ((shares > 0).sum(1) - 1).double() / (2 * samples)


def misfit(mixture: Mixture, x: Tensor, y: Tensor) -> tuple[np.ndarray, float]:
    """D(outputs‖mixture) in nats (m,) and its error, for inputs x (m, d) with outputs y (m, n, 1).

    It is about zero if the mixture is right. The bins are its quantiles, and get finer towards the
    tails, where it would blur a sharp edge.
    """
    expected, place = mixture.table(x, y.flatten(0, 1))
    middle = expected.cumsum(1) - expected / 2
    count = max(2, min(BINS_PER_INPUT, y.shape[1] // MIN_COUNT))
    bins = ((1 - 2 * middle).clamp(-1, 1).acos() / torch.pi * count).long().clamp(0, count - 1)
    seen = _counted(bins.gather(1, place.view(len(x), -1)), count)
    expected = torch.zeros_like(seen).scatter_add_(1, bins, expected).clamp(min=1e-30)
    divergence = seen.xlogy(seen / expected).sum(1) - _entropy_bias(seen, y.shape[1])
    return divergence.cpu().numpy(), (count / 2) ** 0.5 / y.shape[1]


class Histograms:
    """From outputs (m, n) of each of m inputs, on common bins that are as wide as they may be."""

    outputs = 1

    def __init__(self, y: Tensor) -> None:
        y, self.samples = y.double().sort(1).values, y.shape[1]
        pooled = y[:, :: max(1, y.shape[1] // 1024)].flatten().sort().values
        fine = pooled[:: max(1, len(pooled) // FINE_BINS)].unique()
        copies = torch.searchsorted(pooled, fine, right=True) - torch.searchsorted(pooled, fine)
        levels = fine[copies > 1]  # each gets a bin to itself
        fine = torch.cat([fine, levels.nextafter(torch.full_like(levels, torch.inf))]).unique()
        envelope = _counted(torch.searchsorted(fine, y, right=True), len(fine) + 1).amax(0)
        for bins in BINS_PER_INPUT * 0.7 ** np.arange(16):
            is_full = (bins * envelope.cumsum(0)).floor().diff() > 0
            self.edges = fine[is_full | (envelope[:-1] * bins > 1)]
            place = torch.searchsorted(self.edges, y, right=True)
            self.shares = _counted(place, len(self.edges) + 1)
            self.entropy_bias = _entropy_bias(self.shares, self.samples).cpu().numpy()
            if (
                self.entropy_bias.mean() < MAX_ENTROPY_BIAS
            ):  # few samples or heavy tails need wider bins
                break
        self.rows = self.shares.cpu().numpy()

    def table(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """As `Mixture.table`. Unseen bins get the share of those seen once (Good and Turing)."""
        place = torch.searchsorted(self.edges, y[:, 0].double().contiguous(), right=True)
        once = ((self.shares * self.samples).round() == 1).sum(1, keepdim=True)
        unseen = self.shares.mean(0) * (self.shares == 0) + 1e-30
        return self.shares + (once + 0.5) / self.samples * unseen / unseen.sum(1, True).clamp(
            min=1e-3
        ), place

    def bias_slope(self, probability: np.ndarray) -> np.ndarray:
        """(m,): the gradient, in this law, of how much sampling lowers the output's entropy."""
        output = (probability @ self.rows).clip(min=1e-100)
        variance = self.rows * (1 - self.rows) / (2 * self.samples * output)
        lost = probability**2 @ variance
        return 2 * probability * variance.sum(1) - self.rows @ (lost / output)

    def rate(self, sent: Tensor, y: Tensor) -> float:
        """I(X;Y) on these bins in nats, from fresh outputs (n, 1) of the inputs `sent` (n,)."""

        def entropy(codes: Tensor) -> float:
            shares = _counted(codes[None], int(codes.max()) + 1)
            return float(torch.special.entr(shares).sum() + _entropy_bias(shares, len(codes)))

        bins = self.table(sent, y)[1]
        return entropy(sent) + entropy(bins) - entropy(sent * self.shares.shape[1] + bins)
