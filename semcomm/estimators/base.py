"""What every neural estimator of mutual information shares."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, NamedTuple

import torch
from torch import Tensor, nn

from semcomm.compute.batched import batched_mlp, take_rows
from semcomm.errors import require
from semcomm.estimators import bounds
from semcomm.estimators.bounds import Scores
from semcomm.estimators.critics import ConvCritic
from semcomm.estimators.features import Features, View
from semcomm.estimators.negatives import partners, vector_partners
from semcomm.estimators.quadratic import QuadraticTerms
from semcomm.parts import Part, Range
from semcomm.randomness import Rng

ACTIVATIONS = {"silu": nn.SiLU, "relu": nn.ReLU}


class Assessment(NamedTuple):
    loss: Tensor  # (trials,): what the critic minimises; never shown as information
    value: Tensor  # (trials,): the reported estimate on this batch, in nats


class SampleMean(NamedTuple):
    value: Tensor  # (trials,), nats
    stderr: Tensor  # (trials,)


class InputAndChannel(NamedTuple):
    """A discrete input law for each trial, and a memoryless channel to send it through."""

    points: Tensor  # (trials, m, d)
    probability: Tensor  # (trials, m)
    send: Callable[[Tensor, Rng], Tensor]


class Negatives(NamedTuple):
    x: Tensor  # (trials, n k, dx)
    y: Tensor  # (trials, n k, dy)
    weight: Tensor  # (trials, n, k)


def score_against(
    critic: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor, negatives: Negatives
) -> Scores:
    """Score joint pairs (trials, n, d) and their negatives in one pass."""
    scores = critic(torch.cat([x, negatives.x], 1), torch.cat([y, negatives.y], 1))
    joint, negative = scores.split([x.shape[1], negatives.x.shape[1]], 1)
    return Scores(joint, negative.view_as(negatives.weight), negatives.weight)


class Estimator(nn.Module, Part, ABC):
    """The base class of a neural estimator: a critic f(x, y), its loss and its reported value.

    A subclass gives `value`, and `loss` if that isn't -value. Samples x and y have the shape
    (trials, n, d). `build` makes the networks once those shapes are known. The class attribute
    `clip` limits the gradient's norm. By default there is no limit, which a loss with e^f needs.

    Args:
        critic: A perceptron, `mlp`, or the text paper's convolutional network, `conv`.
        width: Units in each hidden layer of the perceptron.
        depth: Its number of hidden layers.
        activation: Its nonlinearity.
        negatives: Shuffled pairs for each joint pair.

    Examples:
        >>> import semcomm
        >>> from semcomm.estimators import bounds
        >>> class DonskerVaradhan(semcomm.Estimator):
        ...     def value(self, scores):
        ...         return bounds.donsker_varadhan(scores)
        >>> DonskerVaradhan(width=64).hidden
        [64, 64, 64]
    """

    takes_fades = True  # whether y may carry the fade, as it does in text tasks
    gives_log_ratio = True  # and not that plus any function of y
    takes_vectors = True
    reads_sequences = False  # whether it takes samples (trials, time, streams, d) too
    needs_channel = False  # whether it must choose its own samples
    min_batch_size = 2
    # The rare, large gradients of e^f are all that holds a critic back: clipped, it diverges.
    clip = math.inf
    headroom = 1.0  # nats below the ceiling at which a value counts as saturated

    def __init__(
        self,
        critic: str = "mlp",
        width: Annotated[int, Range(1, 4096)] = 32,
        depth: Annotated[int, Range(1, 32)] = 3,
        activation: str = "silu",
        negatives: Annotated[int, Range(1, 1024)] = 4,
    ) -> None:
        super().__init__()
        require(critic in ("mlp", "conv"), f"estimator.critic is {critic!r}; choose mlp or conv")
        require(
            activation in ACTIVATIONS,
            f"estimator.activation is {activation!r}; choose {' or '.join(ACTIVATIONS)}",
        )
        self.architecture, self.hidden = critic, [width] * depth
        self.activation, self.negatives = ACTIVATIONS[activation], negatives

    def numbers(self, batch_size: int) -> int:
        """About how many numbers one trial holds at once."""
        return sum(self.hidden) * (self.hidden[0] + batch_size * (1 + self.negatives))

    def build(self, x: Tensor, y: Tensor, rng: Rng, view: View = View()) -> None:
        self.features = Features(x, y, view.lift)
        self.quadratic = QuadraticTerms(self.features, x.shape[1]) if view.second_order else None
        self.critic = self.new_critic(self.features.size, rng)

    def new_critic(self, size: int, rng: Rng) -> nn.Module:
        if self.architecture == "conv":
            return ConvCritic(size, rng)
        return batched_mlp([size, *self.hidden, 1], self.activation, rng)

    def adapt(self, x: Tensor, y: Tensor) -> None:
        """Follow a drifting input law. Never called on evaluation samples."""
        self.features.adapt(x, y)
        if self.quadratic is not None:
            self.quadratic.follow(self.features)

    def score(self, x: Tensor, y: Tensor) -> Tensor:
        """The critic on each pair: (trials, n)."""
        features = self.features(x, y)
        score = self.critic(features)[..., 0]
        return score if self.quadratic is None else score + self.quadratic(features)

    def log_ratio(self, x: Tensor, y: Tensor) -> Tensor:
        """The estimate of ln p(x, y) / (p(x) p(y)) for each pair: (trials, n)."""
        return self.score(x, y)

    def blur(self) -> Tensor:
        """(trials, 1): how far apart two scalar inputs can be and still be mistaken."""
        return (self.features.unexplained.amin(2) * self.features.deviation[..., 0]).float()

    def shuffled(self, x: Tensor, y: Tensor, rng: Rng) -> tuple[Negatives, Tensor]:
        """Each y with the x of other samples, and the indices (trials, n, k) of those samples."""
        if x.shape[-1] > 1 and self.quadratic is not None:
            places = self.quadratic.places(x, self.features)
            index, weight = vector_partners(places, self.negatives, rng)
        else:
            blur = self.blur() if x.shape[-1] == 1 else None
            index, weight = partners(x, self.negatives, blur, rng)
        x_q, y_q = take_rows(x, index.flatten(1)), y.repeat_interleave(self.negatives, 1)
        return Negatives(x_q, y_q, weight), index

    def scores(self, x: Tensor, y: Tensor, rng: Rng) -> Scores:
        return score_against(self.score, x, y, self.shuffled(x, y, rng)[0])

    def assess(self, x: Tensor, y: Tensor, rng: Rng, warm_up: bool = False) -> Assessment:
        """Loss and value on one batch. A warm-up uses the Jensen-Shannon loss, which is bounded."""
        scores = self.scores(x, y, rng)
        loss = -bounds.jensen_shannon(scores) if warm_up else self.loss(scores)
        with torch.no_grad():
            return Assessment(loss, self.value(scores))

    def input_objective(self, x: Tensor, y: Tensor, rng: Rng, mass: Tensor | None = None) -> Tensor:
        """(trials,): what an input climbs while the critic is frozen.

        It is the Donsker-Varadhan bound at this estimator's log ratio. A value that is no bound
        would reward an input for going where the critic is wrong. `mass` (trials, n) reweights
        the samples, with mean 1, for a gradient in their probabilities.
        """
        negatives, index = self.shuffled(x, y, rng)
        scores = score_against(self.log_ratio, x, y, negatives)
        if mass is not None:
            pair_mass = mass[..., None] * mass.gather(1, index.flatten(1)).view_as(index)
            scores = Scores(scores.joint * mass, scores.negative, scores.weight * pair_mass)
        return bounds.donsker_varadhan(scores)

    def score_objective(self, x: Tensor, y: Tensor, other: Tensor) -> Tensor:
        """(trials,): what moves x if the channel has no gradient, from two outputs of each x.

        For the log ratio f, ∇f in x is the channel's score, so moving x changes I(X;Y) by
        Cov(f, ∇f | x).
        """
        contrast = self.log_ratio(x, y) - self.log_ratio(x, other)
        return (contrast.detach() * contrast).mean(1) / 2

    def needs_long_training(self) -> bool:
        """Whether, once built, it needs the search's steps even where the input is fixed."""
        return True

    def may_overshoot(self) -> bool:
        """Whether, once built, a poor fit can put its value any distance above the truth."""
        return False

    def measure(self, experiment: InputAndChannel, samples: int, rng: Rng) -> SampleMean | None:
        """The final value, for an estimator that can do better by choosing its own samples."""
        return None

    def ceiling(self, batch_size: int) -> float:
        """Nats past which a training batch holds too few informative negatives."""
        return math.log(batch_size)

    def loss(self, scores: Scores) -> Tensor:
        return -self.value(scores)

    @abstractmethod
    def value(self, scores: Scores) -> Tensor: ...
