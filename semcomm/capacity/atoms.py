"""A discrete input: learned mass points and probabilities, merged and pruned."""

from typing import Annotated, Any

import torch
from torch import Tensor, nn

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import InputLaw, InputModel
from semcomm.capacity.objectives import Batch
from semcomm.channels import Channel
from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.parts import POSITIVE, Range
from semcomm.randomness import Rng, draw_indices

SAMPLES_PER_ATOM = 256
START_RANGE = {1: 10.0, 2: 4.0}  # of the first points, in units of the allowed mean or deviation
DYING_RATIO = 0.2  # a point this much less likely than both its neighbours is dying out
DITHER = 0.3  # in eighths of the first points' range
LOGIT_GAIN = 3.0  # probabilities must travel further than positions, at one learning rate


class Atoms(InputModel):
    """Up to `count` mass points. Positions learn through the channel, weights by score function.

    Neighbours merge when the critic finds their outputs closer than `merge_divergence` nats of
    symmetrised KL divergence; under unit Gaussian noise that is their squared distance. Points
    less likely than `prune_below`, or far less likely than both neighbours, are dropped.

    Args:
        count: The number of points at the start.
        merge_divergence: In nats.
        prune_below: A probability.
        learning_rate: Adam's, for the positions and the probabilities.

    Examples:
        >>> import semcomm
        >>> brief = {"steps": 20, "batch_size": 128, "warm_up_steps": 20, "settle_steps": 10}
        >>> found = semcomm.channel_capacity(
        ...     "awgn", peak=1, model=semcomm.Atoms(count=2), train=brief,
        ...     evaluation={"samples": 4096}
        ... )
        >>> round(found["achieved"], 1), found["mass_points"]
        (0.3, 2.0)
    """

    replayable = True
    takes_vectors, is_discrete = False, True
    alive: Tensor

    def __init__(
        self,
        count: Annotated[int, Range(2, 1024)] = 40,
        merge_divergence: Annotated[float, Range(0, 100)] = 0.8,
        prune_below: Annotated[float, Range(0, 0.5)] = 2e-4,
        learning_rate: Annotated[float, POSITIVE] = 1e-2,
    ) -> None:
        super().__init__()
        require(count >= 2, f"model.count is {count}; an input needs at least 2 mass points")
        require(
            0 <= prune_below < 1 / count,
            f"model.prune_below is {prune_below}; it must be below 1 / model.count",
        )
        self.count, self.learning_rate = count, learning_rate
        self.merge_divergence, self.prune_below = merge_divergence, prune_below

    def defaults(self, task: str) -> dict[str, Any]:
        """Merging compares outputs far from their own input, where only a critic is trained."""
        return {"estimator": "mine"}

    def numbers(self, batch_size: int) -> int:
        return self.count * SAMPLES_PER_ATOM

    def build(self, channel: Channel, constraint: Constraint, rng: Rng) -> None:
        """Start evenly spaced, with the weights of the widest law that the moments allow."""
        self.channel, self.constraint = channel, constraint
        radii = [
            START_RANGE[order] * limit ** (1 / order) for order, limit in constraint.moments.items()
        ]
        radius = min([constraint.interval[1], *radii])
        low = max(constraint.interval[0], -radius)
        points = torch.linspace(low, radius, self.count, device=rng.device).repeat(rng.trials, 1)
        logits = torch.zeros_like(points)
        for order, limit in constraint.moments.items():
            logits = logits.minimum(-(points.abs() ** order) / (1.2 * order * limit))
        self.unit = (radius - low) / 8
        self.positions = nn.Parameter(points / self.unit)
        self.logits = nn.Parameter(logits / LOGIT_GAIN)
        self.register_buffer("alive", torch.ones_like(points, dtype=torch.bool))

    def _log_probability(self, dtype: torch.dtype = torch.float32) -> Tensor:
        return (LOGIT_GAIN * self.logits.to(dtype)).masked_fill(~self.alive, -1e4).log_softmax(1)

    def _points(self, probability: Tensor) -> Tensor:
        return self.constraint.enforce(self.unit * self.positions.to(probability), probability)

    def sample(self, count: int, rng: Rng) -> Tensor:
        x = self.law().sample(count, rng)
        if self.channel.differentiable:
            return x
        # The points then move by the critic's slope in x, which it learns only between them.
        return (x + DITHER * self.unit * rng.normal(*x.shape)).clamp(*self.constraint.interval)

    def batch(self, count: int, rng: Rng) -> Batch:
        log_probability = self._log_probability()
        probability = log_probability.exp()
        self._return_to_interval(probability)
        index = draw_indices(probability, count, rng)
        x = self._points(probability).gather(1, index)[..., None]
        chosen = log_probability.gather(1, index)
        mass = (chosen - chosen.detach()).softmax(1) * count  # all ones, with the score as gradient
        return Batch(x, self.channel.sample(x, rng), mass)

    @torch.no_grad()
    def _return_to_interval(self, probability: Tensor) -> None:
        """A point left beyond the clip would have no gradient, and could never come back."""
        unit = self.unit * self.constraint.shrinkage(self.unit * self.positions, probability)
        low, high = (edge * (1 - 1e-6) / unit for edge in self.constraint.interval)
        self.positions.clamp_(low, high)

    @torch.no_grad()
    def law(self) -> InputLaw:
        probability = self._log_probability(torch.float64).exp()
        return InputLaw(self._points(probability)[..., None], probability)

    def _rising(self) -> Tensor:
        """(trials, count): the points from left to right, with the dropped ones last."""
        return self.positions.masked_fill(~self.alive, torch.inf).argsort(dim=1, stable=True)

    @torch.no_grad()
    def tidy(self, estimator: Estimator, progress: float, rng: Rng) -> None:
        self._prune(progress)
        self._merge(estimator, progress, rng)

    def _prune(self, progress: float) -> None:
        order = self._rising()
        mass = self.law().probability.gather(1, order)
        beside = nn.functional.pad(mass, (1, 1))
        floor = (DYING_RATIO * beside[:, :-2].minimum(beside[:, 2:])).clamp(min=self.prune_below)
        self.alive.scatter_(1, order, (mass > 0) & ~(mass < progress * floor))

    def _merge(self, estimator: Estimator, progress: float, rng: Rng) -> None:
        """Join each close pair that is closer than the pairs beside it, at its centre of mass."""
        order, law = self._rising(), self.law()
        points, probability = law.points[..., 0].float(), law.probability.float()
        left, right = order[:, :-1], order[:, 1:]
        a, b = points.gather(1, left), points.gather(1, right)
        gap = self._divergence(a, b, estimator, rng)
        gap = gap.masked_fill(~self.alive.gather(1, right), torch.inf)
        beside = nn.functional.pad(gap, (1, 1), value=torch.inf)
        merge = (gap < beside[:, :-2]) & (gap <= beside[:, 2:])
        # At low SNR even the two ends of the best input are close, so the limit shrinks with them.
        ends = gap.nan_to_num(posinf=0).clamp(min=0).sqrt().sum(1, keepdim=True).square()
        merge &= gap < progress * (ends / 5).clamp(max=self.merge_divergence)
        merge &= self.alive.sum(1, keepdim=True) > 2

        mass_left, mass_right = probability.gather(1, left), probability.gather(1, right)
        share = torch.where(merge, mass_right / (mass_left + mass_right), 0)
        span = self.positions.gather(1, right) - self.positions.gather(1, left)
        self.positions.scatter_add_(1, left, share * span)
        self.logits.scatter_add_(1, left, -(-share).log1p() / LOGIT_GAIN)
        self.alive.scatter_(1, right, self.alive.gather(1, right) & ~merge)

    def _divergence(self, a: Tensor, b: Tensor, estimator: Estimator, rng: Rng) -> Tensor:
        """D(a‖b) + D(b‖a) between the outputs of points (trials, m), as the critic sees it."""
        a, b = (points.repeat_interleave(SAMPLES_PER_ATOM, 1)[..., None] for points in (a, b))
        state = rng.state_dict()
        y_a = self.channel.sample(a, rng)
        rng.load_state_dict(state)  # common noise, which cancels in the difference
        y_b = self.channel.sample(b, rng)
        score = estimator.log_ratio
        contrast = score(a, y_a) - score(b, y_a) + score(b, y_b) - score(a, y_b)
        return contrast.view(len(a), -1, SAMPLES_PER_ATOM).mean(2)
