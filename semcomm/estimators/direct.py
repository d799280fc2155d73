"""Estimators that compare joint pairs with shuffled pairs."""

import math
from typing import Annotated, Any

import torch
from torch import Tensor, nn

from semcomm.compute.batched import take_rows
from semcomm.errors import require
from semcomm.estimators import bounds
from semcomm.estimators.base import Estimator, Negatives, score_against
from semcomm.estimators.bounds import Scores
from semcomm.estimators.features import View
from semcomm.parts import POSITIVE, BaseKeys, Range
from semcomm.randomness import Rng


class Mine(Estimator):
    """MINE: the Donsker-Varadhan bound I ≥ E_P[f] - ln E_Q[e^f], in nats.

    P is the law of joint pairs, and Q that of shuffled ones. The gradient divides by a moving
    average of E_Q[e^f], which lessens its bias.

    Args:
        decay: The share of that average that is kept at each step.
        **critic: The critic's size and form, as for `Estimator`.

    References:
        Belghazi and others, "Mutual Information Neural Estimation", 2018.

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.Mine(), **short)
        >>> round(found.value, 1)  # ½ ln(1 + 10)
        1.2
    """

    replayable = True
    log_average: Tensor

    def __init__(self, decay: Annotated[float, Range(0, 1)] = 0.9, **critic: BaseKeys) -> None:
        super().__init__(**critic)
        require(0 < decay < 1, f"estimator.decay is {decay}; it must lie between 0 and 1")
        self.decay = decay

    def build(self, x: Tensor, y: Tensor, rng: Rng, view: View = View()) -> None:
        super().build(x, y, rng, view)
        self.register_buffer("log_average", torch.zeros(rng.trials, device=rng.device))

    def loss(self, scores: Scores) -> Tensor:
        current = bounds.log_partition(scores)
        log_average = torch.logaddexp(
            self.log_average + math.log(self.decay), current.detach() + math.log1p(-self.decay)
        )
        if self.training:
            self.log_average.copy_(log_average)
        return (current - log_average).exp() - scores.joint.mean(1)

    def value(self, scores: Scores) -> Tensor:
        return bounds.donsker_varadhan(scores)


class Smile(Estimator):
    """SMILE: E_P[f] - ln E_Q[clip(e^f, e^-τ, e^τ)], in nats. It is no bound.

    The critic is trained with the Jensen-Shannon loss.

    Args:
        tau: τ, in nats. A small one steadies the value, and biases it upwards at high SNR.
        **critic: The critic's size and form, as for `Estimator`.

    References:
        Song and Ermon, "Understanding the Limitations of Variational Mutual Information
        Estimators", 2020.

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.Smile(tau=5), **short)
        >>> round(found.value, 1)  # ½ ln(1 + 10)
        1.2
    """

    clip = 1.0
    replayable = True

    def __init__(self, tau: Annotated[float, POSITIVE] = 10.0, **critic: BaseKeys) -> None:
        super().__init__(**critic)
        self.tau = tau

    def loss(self, scores: Scores) -> Tensor:
        return -bounds.jensen_shannon(scores)

    def value(self, scores: Scores) -> Tensor:
        return bounds.smile(scores, self.tau)


class Nwj(Estimator):
    """The bound I ≥ E_P[f] - E_Q[e^(f - 1)], in nats. It takes the arguments of `Estimator`.

    References:
        Nguyen, Wainwright and Jordan, "Estimating Divergence Functionals and the Likelihood Ratio
        by Convex Risk Minimization", 2010.

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.Nwj(), **short)
        >>> round(found.value, 1)  # ½ ln(1 + 10)
        1.2
    """

    replayable = True

    def value(self, scores: Scores) -> Tensor:
        return bounds.nwj(scores)


class Tuba(Estimator):
    """The bound I ≥ E_P[f] - E_Q[e^f] / α - ln α + 1, in nats, with α learned beside the critic.

    It is equation 3 of Mirkarimi, Rini and Farsad, and takes the arguments of `Estimator`.

    References:
        Poole and others, "On Variational Bounds of Mutual Information", 2019.

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.Tuba(), **short)
        >>> round(found.value, 1)  # ½ ln(1 + 10)
        1.2
    """

    replayable = True

    def build(self, x: Tensor, y: Tensor, rng: Rng, view: View = View()) -> None:
        super().build(x, y, rng, view)
        self.log_alpha = nn.Parameter(torch.zeros(rng.trials, device=rng.device))

    def value(self, scores: Scores) -> Tensor:
        return bounds.tuba(scores, self.log_alpha)


class JensenShannon(Estimator):
    """A critic trained on E_P[ln σ(f)] + E_Q[ln σ(-f)], and scored by the bound of `Nwj`, in nats.

    Args:
        reverse: Train and score by the reverse-Jensen bound instead.
        **critic: The critic's size and form, as for `Estimator`.

    References:
        Poole and others, "On Variational Bounds of Mutual Information", 2019.

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.JensenShannon(), **short)
        >>> round(found.value, 1)  # ½ ln(1 + 10)
        1.2
    """

    clip = 1.0
    replayable = True

    def __init__(self, reverse: bool = False, **critic: BaseKeys) -> None:
        super().__init__(**critic)
        self.reverse = reverse

    def loss(self, scores: Scores) -> Tensor:
        return -(bounds.reverse_jensen if self.reverse else bounds.jensen_shannon)(scores)

    def value(self, scores: Scores) -> Tensor:
        return (bounds.reverse_jensen if self.reverse else bounds.nwj)(scores)


class Classifier(Estimator):
    """A classifier of joint against shuffled pairs. Its value is the mean log ratio E_P[f].

    That is in nats, and no bound. The effects of `smoothing` and `odds` on the ratio are undone.

    Args:
        smoothing: The label smoothing of its cross-entropy.
        odds: The weight of shuffled pairs over that of joint ones. At even odds and high SNR the
            classifier is sure of nearly every joint pair, and learns little about its ratio.
        **critic: The critic's size and form, as for `Estimator`.

    References:
        Wang, Wang, Shi and Yang, "Maximizing Channel Capacity in Semantic Communication: A
        Classifier-Based Mutual Information Estimation Approach".

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.Classifier(), **short)
        >>> round(found.value, 1)  # ½ ln(1 + 10)
        1.2
    """

    clip = 1.0
    replayable = True

    def __init__(
        self,
        smoothing: Annotated[float, Range(0, 1)] = 0.01,
        odds: Annotated[float, Range(0.001, 1e6)] = 16.0,
        **critic: BaseKeys,
    ) -> None:
        super().__init__(**critic)
        require(0 <= smoothing < 1, f"estimator.smoothing is {smoothing}; it must lie in [0, 1)")
        self.smoothing, self.odds = smoothing, odds

    def defaults(self, task: str) -> dict[str, Any]:
        """For text, the paper's classifier: convolutional, with balanced negatives."""
        if task != "text":
            return {}
        critic = {"estimator.critic": "conv", "estimator.negatives": 1, "estimator.odds": 1.0}
        return critic | {"train.mi_weight": 1.0}  # experiment=mi-weight compares others

    def loss(self, scores: Scores) -> Tensor:
        return bounds.smoothed_cross_entropy(scores, self.smoothing, self.odds)

    def value(self, scores: Scores) -> Tensor:
        return scores.joint.mean(1)


class InfoNce(Estimator):
    """InfoNCE: I ≥ E[f(x, y) - ln mean_k e^f(x_k, y)], in nats. It is at most ln(candidates).

    The critic picks each y's own x among others. Those are drawn plainly, since importance
    sampling inside the logarithm would break the bound.

    Args:
        candidates: How many x the trained critic chooses among, when it is scored.
        negatives: How many wrong x it sees in training. The best critic doesn't depend on that.
        **critic: The critic's size and form, as for `Estimator`.

    References:
        van den Oord, Li and Vinyals, "Representation Learning with Contrastive Predictive
        Coding", 2018.

    Examples:
        >>> import semcomm
        >>> short = {"train": {"steps": 20, "settle_steps": 20}, "evaluation": {"samples": 16_384}}
        >>> found = semcomm.channel_capacity("awgn", estimator=semcomm.InfoNce(), **short)
        >>> round(found.value, 1)  # ½ ln(1 + 10)
        1.2
    """

    clip = 1.0
    replayable = True
    gives_log_ratio = False
    headroom = 2.0

    def __init__(
        self,
        candidates: Annotated[int, Range(2, 8192)] = 256,
        negatives: Annotated[int, Range(1, 1024)] = 15,
        **critic: BaseKeys,
    ) -> None:
        super().__init__(negatives=negatives, **critic)
        require(candidates >= 2, f"estimator.candidates is {candidates}; it must be at least 2")
        self.candidates = candidates

    def _contrast(self, x: Tensor, y: Tensor, rivals: int) -> tuple[Scores, Tensor]:
        """Scores for the first samples against those that follow them, and the rivals' indices."""
        trials, rows, _ = x.shape
        require(rows >= 2, "train.batch_size must be at least 2: InfoNCE needs a rival")
        rivals = min(rivals, rows - 1)
        # More rivals come with fewer anchors, so that a batch's cost stays level.
        anchors = max(1, min(rows, rows * self.negatives // (2 * rivals)))
        steps = torch.arange(1, rivals + 1, device=x.device)
        index = (torch.arange(anchors, device=x.device)[:, None] + steps) % rows
        negatives = Negatives(
            take_rows(x, index.flatten().expand(trials, -1)),
            y[:, :anchors].repeat_interleave(rivals, 1),
            torch.ones(trials, anchors, rivals, device=x.device),
        )
        return score_against(self.score, x[:, :anchors], y[:, :anchors], negatives), index

    def scores(self, x: Tensor, y: Tensor, rng: Rng) -> Scores:
        return self._contrast(x, y, self.negatives if self.training else self.candidates - 1)[0]

    def input_objective(self, x: Tensor, y: Tensor, rng: Rng, mass: Tensor | None = None) -> Tensor:
        """The bound itself: this critic is free up to a function of y, so it gives no log ratio."""
        scores, index = self._contrast(x, y, self.negatives)
        if mass is None:
            return self.value(scores)
        own = mass[:, : len(index)]
        terms = bounds.contrastive_terms(scores._replace(weight=mass[:, index]))
        return (terms * own).sum(1) / own.sum(1)

    def ceiling(self, batch_size: int) -> float:
        return math.log(min(batch_size, self.candidates))

    def value(self, scores: Scores) -> Tensor:
        return bounds.contrastive_terms(scores).mean(1)
