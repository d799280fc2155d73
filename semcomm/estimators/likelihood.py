"""I(X;Y) = h(Y) - h(Y | X), by fitted densities. It needs no negatives, and so has no ceiling."""

import math
from typing import Annotated

import torch
from torch import Tensor

from semcomm.estimators.base import Assessment, Estimator, InputAndChannel, SampleMean
from semcomm.estimators.bounds import Scores
from semcomm.estimators.corrections import corrected_rate
from semcomm.estimators.density import Density
from semcomm.estimators.features import View
from semcomm.parts import Range
from semcomm.randomness import Rng


class Likelihood(Estimator):
    """I(X;Y) = E[ln q(y | x) - ln r(y)] in nats, with both densities fitted by maximum likelihood.

    It needs no shuffled pairs, and so has no ceiling at high SNR. The reported value is corrected
    for what each fit misses, as the gaps between sorted outputs show it: for r among all outputs,
    and for q among many outputs of one input. With one output column that correction is complete,
    whatever the noise and however poor the fits.

    Args:
        width: Units in each hidden layer of the mixture density networks.
        depth: Their number of hidden layers.

    References:
        Vasicek, "A Test for Normality Based on Sample Entropy", 1976, for the correction.

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.Likelihood(), **short)
        >>> round(found.value, 1)  # ½ ln(1 + 10)
        1.2
    """

    clip = 1.0
    replayable = True
    takes_fades, needs_channel = False, True
    step: Tensor  # (trials, 1, dy): between the levels of a discrete column, or else 0

    def __init__(
        self,
        width: Annotated[int, Range(1, 4096)] = 32,
        depth: Annotated[int, Range(1, 32)] = 3,
    ) -> None:
        super().__init__(width=width, depth=depth)

    def numbers(self, batch_size: int) -> int:
        return super().numbers(batch_size) + 2**20

    def build(self, x: Tensor, y: Tensor, rng: Rng, view: View = View()) -> None:
        self.reports_gain = view.reports_gain
        gaps = y.double().sort(1).values.diff(dim=1)
        step = gaps.where(gaps > 0, torch.nan).nanmedian(1, keepdim=True).values.nan_to_num(1.0)
        self.register_buffer("step", step * ((gaps == 0).double().mean(1, keepdim=True) > 0.9))
        self.is_discrete = bool(self.step.any())
        context, known, output = self._split(x, self._smeared(y, rng))
        self.conditional = Density(context, output, self.hidden, rng)
        self.marginal = Density(known, output, self.hidden, rng)

    def _split(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What q is given, what r is given, and what both predict. Both know a reported gain."""
        if not self.reports_gain:
            return x, x[..., :0], y
        gain = y[..., -1:]
        known = gain.abs().clamp(min=1e-6).log()
        return torch.cat([gain * x, known], 2), known, y[..., :-1]

    def _smeared(self, y: Tensor, rng: Rng) -> Tensor:
        return y + self.step * (rng.uniform(*y.shape) - 0.5) if self.is_discrete else y

    def adapt(self, x: Tensor, y: Tensor) -> None:
        context, known, output = self._split(x, y)
        self.conditional.adapt(context, output)
        self.marginal.adapt(known, output)

    def _log_densities(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        context, known, output = self._split(x, y)
        return self.conditional(context, output), self.marginal(known, output)

    def score(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.sub(*self._log_densities(x, y))

    def value(self, scores: Scores) -> Tensor:
        return scores.joint.mean(1)

    def assess(self, x: Tensor, y: Tensor, rng: Rng, warm_up: bool = False) -> Assessment:
        given, alone = self._log_densities(x, self._smeared(y, rng))
        return Assessment(-(given + alone).mean(1), (given - alone).mean(1).detach())

    def input_objective(self, x: Tensor, y: Tensor, rng: Rng, mass: Tensor | None = None) -> Tensor:
        """The mean log ratio. To first order, holding r fixed doesn't change its gradient."""
        ratio = self.score(x, self._smeared(y, rng))
        return (ratio if mass is None else ratio * mass).mean(1)

    def score_objective(self, x: Tensor, y: Tensor, other: Tensor) -> Tensor:
        """The outputs follow x as the regression says, and the score is left only what that misses.

        The score alone grows with the SNR, and its noise would drown the gradient.
        """
        if self.reports_gain:
            return super().score_objective(x, y, other)
        shift = (x - x.detach()).double() @ self.conditional.slope
        (given, alone), (other_given, other_alone) = (
            self._log_densities(x, outputs + shift) for outputs in (y, other)
        )
        ratio, other_ratio = given - alone, other_given - other_alone
        covariance = (ratio - other_ratio).detach() * (given - other_given)
        return (ratio + other_ratio + covariance).mean(1) / 2

    def ceiling(self, batch_size: int) -> float:
        return math.inf

    def needs_long_training(self) -> bool:
        return self.conditional.columns > 1

    def may_overshoot(self) -> bool:
        return self.conditional.columns > 1

    def measure(self, experiment: InputAndChannel, samples: int, rng: Rng) -> SampleMean:
        return corrected_rate(
            self.conditional, self.marginal, self._split, experiment, samples, rng
        )
