"""The chi-square bound: Theorem 3 of the capacity paper, on histograms."""

import math
from typing import Annotated

import torch
from torch import Tensor

from semcomm.compute.batched import batched_mlp
from semcomm.errors import require
from semcomm.estimators import bounds
from semcomm.estimators.base import Assessment, Estimator, Negatives, score_against
from semcomm.estimators.bounds import Scores
from semcomm.estimators.features import MOMENTUM, View
from semcomm.parts import BaseKeys, Range
from semcomm.randomness import Rng

RANGE_IN_DEVIATIONS = 2.5


class ChiSquare(Estimator):
    """The χ² bound I ≥ D(P_XY‖U U) - ln(1 + χ²(P_X‖U)) - ln(1 + χ²(P_Y‖U)), in nats.

    The divergence is bounded as in `Tuba`. X and Y are scalars, cut into equal bins on which U is
    uniform; the outer bins take the tails. The critic sees only the bins. If it saw more, an input
    could gain by structure inside a bin that the histograms don't charge for.

    Args:
        bins: How many bins each side has.
        **critic: The critic's size and form, as for `Estimator`.

    References:
        Theorem 3 of Mirkarimi, Rini and Farsad, "Neural Capacity Estimators: How Reliable Are
        They?".

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.ChiSquare(), **short)
        >>> found.value < found["upper"]
        True
    """

    clip = 1.0
    replayable = True
    takes_fades = takes_vectors = False
    headroom = 2.0
    edges: Tensor  # (trials, 2, 2): lowest and highest edge, for x and y

    def __init__(self, bins: Annotated[int, Range(2, 4096)] = 64, **critic: BaseKeys) -> None:
        super().__init__(**critic)
        require(bins >= 2, f"estimator.bins is {bins}; it must be at least 2")
        self.bins = bins

    def build(self, x: Tensor, y: Tensor, rng: Rng, view: View = View()) -> None:
        require(
            x.shape[-1] == y.shape[-1] == 1,
            "estimator=chi2 needs a scalar input and output; choose mine or classifier",
        )
        self.register_buffer("edges", self._range(x, y))
        self.marginal_critic = batched_mlp([1, *self.hidden, 2], self.activation, rng)
        x_bin, y_bin = self._binned(x, y).chunk(2, 2)
        super().build(x_bin, y_bin, rng)

    def adapt(self, x: Tensor, y: Tensor) -> None:
        self.edges.lerp_(self._range(x, y), MOMENTUM)
        super().adapt(*self._binned(x, y).chunk(2, 2))

    @staticmethod
    def _range(x: Tensor, y: Tensor) -> Tensor:
        pair = torch.cat([x, y], 2).detach()
        centre, reach = pair.mean(1), RANGE_IN_DEVIATIONS * pair.std(1)
        return torch.stack(
            [pair.amin(1).maximum(centre - reach), pair.amax(1).minimum(centre + reach)], 1
        )

    def _binned(self, x: Tensor, y: Tensor) -> Tensor:
        """Bin numbers (trials, n, 2). Gradients pass as if there were no rounding."""
        low, high = self.edges.chunk(2, 1)
        position = (torch.cat([x, y], 2) - low) / (high - low).clamp(min=1e-30) * self.bins
        position = position.nan_to_num().clamp(0.5, self.bins - 0.5).float()
        return position.detach().floor() + (position - position.detach())

    def _histogram(self, binned: Tensor) -> Tensor:
        counts = binned.new_zeros(len(binned), self.bins, 2)
        return counts.scatter_add(1, binned.long(), torch.ones_like(binned)) / binned.shape[1]

    def _marginal_table(self) -> Tensor:
        """(trials, bins, 2): a smooth fit to ln(histogram / uniform), for x and for y."""
        centres = torch.linspace(-2, 2, self.bins, device=self.edges.device)
        return self.marginal_critic(centres[:, None].expand(len(self.edges), -1, -1))

    def scores(self, x: Tensor, y: Tensor, rng: Rng) -> Scores:
        trials, rows, _ = x.shape
        x_q, y_q = (rng.uniform(trials, rows * self.negatives, 2) * self.bins).floor().chunk(2, 2)
        weight = torch.ones(trials, rows, self.negatives, device=x.device)
        x_bin, y_bin = self._binned(x, y).chunk(2, 2)
        return score_against(self.score, x_bin, y_bin, Negatives(x_q, y_q, weight))

    def blur(self) -> Tensor:
        low, high = self.edges[..., 0].chunk(2, 1)
        return super().blur() * (high - low) / self.bins

    def assess(self, x: Tensor, y: Tensor, rng: Rng, warm_up: bool = False) -> Assessment:
        loss, divergence = super().assess(x, y, rng, warm_up)
        ratio, smoothed = self.bins * self._histogram(self._binned(x, y)), self._marginal_table()
        misfit = (smoothed.exp() - ratio * smoothed).mean(1).sum(1)  # least at ln(ratio)
        one_plus_chi2 = ratio.square().mean(1)
        return Assessment(loss + misfit, divergence - one_plus_chi2.log().sum(1))

    def log_ratio(self, x: Tensor, y: Tensor) -> Tensor:
        """The critic less each marginal's log ratio, as a small network of its own learns that.

        Only the input's gradient uses this. The histograms' own slopes are too rough to follow.
        """
        binned = self._binned(x, y)
        table, index = self._marginal_table(), binned.long()
        (slope,) = torch.gradient(table, dim=1)
        marginals = table.gather(1, index) + slope.gather(1, index) * (binned - index)
        return self.score(*binned.chunk(2, 2)) - marginals.sum(2)

    def ceiling(self, batch_size: int) -> float:
        return math.log(self.bins)

    def value(self, scores: Scores) -> Tensor:
        return bounds.tuba(scores, 0.0)
