"""DINE for a memoryless channel: two divergences against reference outputs."""

import torch
from torch import Tensor

from semcomm.errors import require
from semcomm.estimators import bounds
from semcomm.estimators.base import Assessment, Estimator, Negatives, score_against
from semcomm.estimators.bounds import Scores
from semcomm.estimators.features import View
from semcomm.estimators.negatives import circle_offsets
from semcomm.randomness import Rng

MAX_ATOM = 0.02  # the share of outputs that may have one value


class Dine(Estimator):
    """DINE without memory: I(X;Y) = D(P_XY‖P_X Q) - D(P_Y‖Q), in nats. A difference is no bound.

    Each divergence is estimated by Donsker-Varadhan. Q is logistic, with y's mean and deviation.
    Unlike a uniform reference it covers every output, so neither divergence is infinite. It takes
    the arguments of `Estimator`.

    References:
        Aharoni, Tsur, Goldfeld and Permuter, "Capacity of Continuous Channels with Memory via
        Directed Information Neural Estimator", 2020.

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.Dine(), **short)
        >>> round(found.value, 1)  # ½ ln(1 + 10)
        1.2
    """

    clip = 1.0
    replayable = True
    takes_fades = False

    def build(self, x: Tensor, y: Tensor, rng: Rng, view: View = View()) -> None:
        rising, run = y.sort(1).values, max(5, int(MAX_ATOM * y.shape[1]))
        require(
            not (rising[:, run:] == rising[:, :-run]).any(),
            "DINE needs a density, and this output is discrete or clipped; choose estimator=mine",
        )
        super().build(x, y, rng, view)
        self.output_critic = self.new_critic(y.shape[-1], rng)

    def _location_and_scale(self, y: Tensor) -> tuple[Tensor, Tensor]:
        outputs = slice(self.features.x_dim, None)
        return self.features.mean[..., outputs].to(y), self.features.deviation[..., outputs].to(y)

    def output_score(self, y: Tensor, *context: Tensor) -> Tensor:
        """The second critic, which sees y and any further columns but not x: (trials, n)."""
        location, scale = self._location_and_scale(y)
        return self.output_critic(torch.cat([((y - location) / scale).float(), *context], 2))[
            ..., 0
        ]

    def scores(self, x: Tensor, y: Tensor, rng: Rng) -> Scores:
        """Each x with its own y, and with draws of Q that favour the quantiles around that y."""
        location, scale = self._location_and_scale(y)
        draws = [
            circle_offsets(y.shape[1], self.negatives, reach[:, None] / 4, rng)
            for reach in self.features.unexplained[:, 0].T
        ]
        # Strata in step across columns would confine the references to a diagonal.
        order = [rng.uniform(*offset.shape).argsort(2) for offset, _ in draws]
        offset = torch.stack([o.gather(2, i) for (o, _), i in zip(draws, order, strict=True)], 3)
        weight = torch.stack([w.gather(2, i) for (_, w), i in zip(draws, order, strict=True)], 3)
        quantile = (((y.detach() - location) / scale).sigmoid()[:, :, None] + offset) % 1
        y_q = location + scale * quantile.flatten(1, 2).logit(1e-7)
        x_q = x.repeat_interleave(self.negatives, 1)
        return score_against(self.score, x, y, Negatives(x_q, y_q, weight.prod(3)))

    def output_scores(self, y: Tensor, rng: Rng, *context: Tensor) -> Scores:
        location, scale = self._location_and_scale(y)
        y_q = location + scale * rng.uniform(*y.shape).logit(1e-7)
        twice = [columns.repeat(1, 2, 1) for columns in context]
        joint, negative = self.output_score(torch.cat([y, y_q], 1), *twice).chunk(2, 1)
        return Scores(joint, negative[..., None], torch.ones_like(negative)[..., None])

    def assess(self, x: Tensor, y: Tensor, rng: Rng, warm_up: bool = False) -> Assessment:
        conditional = super().assess(x, y, rng, warm_up)
        output = self.value(self.output_scores(y, rng))
        return Assessment(conditional.loss - output, conditional.value - output.detach())

    def log_ratio(self, x: Tensor, y: Tensor) -> Tensor:
        return self.score(x, y) - self.output_score(y)

    def value(self, scores: Scores) -> Tensor:
        return bounds.donsker_varadhan(scores)
