"""`model=secrecy`: max I(X;Y) - I(X;Z), by the search on points with a critic for each output."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from tqdm import tqdm

from semcomm.capacity.dual import best_multipliers
from semcomm.capacity.points.blahut_arimoto import WeightedPoints
from semcomm.capacity.points.discrete import GAINS_LEFT, MAX_MISFIT, DiscreteSearch, Round
from semcomm.capacity.points.model_channel import ModelChannel, divergences_and_slopes
from semcomm.capacity.points.scoring import SPREAD, model_divergences, posterior_misfit, rate
from semcomm.capacity.points.search import HEADROOM, MovingPoints
from semcomm.capacity.points.simulation import Found, Simulation
from semcomm.capacity.problem import Problem
from semcomm.capacity.result import CapacityResult
from semcomm.channels.wiretap import Wiretap
from semcomm.errors import require
from semcomm.estimate import Estimate
from semcomm.fitting.features import ChannelFeatures
from semcomm.fitting.linear_gaussian import Rows, state_columns
from semcomm.fitting.separable_critic import SeparableCritic
from semcomm.multiuser.gaussian import gaussian_secrecy
from semcomm.multiuser.joint import both_ends, rates_at_ends, require_no_memory
from semcomm.multiuser.ordering import OUTPUTS, Ordering

OTHER_POINTS = 256  # drawn over the whole range, on which the two channels are compared
MAX_ADVANTAGE = 0.015  # nats, up to which errors of the critics may explain an advantage


class SecretPoints(WeightedPoints):
    """Each point is charged its divergence at the eavesdropper."""

    overheard: ModelChannel

    def bonus(self, x: Tensor, outputs: int) -> Tensor:
        phi, psi = self.overheard.critic.inputs(x), self.overheard.batch(outputs)
        divergence, slope = divergences_and_slopes(phi.detach(), self.probability, psi)
        return -divergence - ((phi - phi.detach()) * slope).sum(1)


class WiretapSearch(DiscreteSearch):
    """The receiver's search. A second one, whose rounds never run, fits the eavesdropper."""

    law: SecretPoints
    eavesdropper: DiscreteSearch

    def fit(self, rows: Rows, plan: Round) -> ModelChannel:
        heard, overheard = both_ends(self.simulation, rows)
        self.law.overheard = self.eavesdropper.fit(overheard, plan)
        return super().fit(heard, plan)

    def _models(self, rows: Rows) -> list[ModelChannel]:
        pairs = zip((self, self.eavesdropper), both_ends(self.simulation, rows), strict=True)
        return [ModelChannel(search.critic, side, len(side.y)) for search, side in pairs]

    def _informations(self, rows: Rows, models: list[ModelChannel], law: Tensor) -> list[Estimate]:
        """I(X;Y) and I(X;Z). Each has a top only if its critic passes the test of its posterior."""
        found, sides = [], both_ends(self.simulation, rows)
        for search, model, side in zip((self, self.eavesdropper), models, sides, strict=True):
            lower = rate(model.critic.inputs(rows.points.float()), law, model.sent, model.psi)
            misfit = posterior_misfit(model, side, self.simulation.rng)
            missed = max(GAINS_LEFT * search.gain, misfit.value)
            found.append(replace(lower, above=missed) if misfit.low <= MAX_MISFIT else lower)
        return found

    def _dual(self, models: list[ModelChannel], points: Tensor, law: Tensor) -> float:
        """The largest tangent of I(X;Y) - I(X;Z) at the law, over the points, less their costs."""
        reference = (1 - SPREAD) * law.float() + SPREAD / len(law)
        heard, overheard = (
            model_divergences(model.critic.inputs(points), reference, model.psi)[1]
            for model in models
        )
        gain, excess = heard - overheard, self.simulation.costs(points) - 1
        return float((gain - best_multipliers(gain, excess, self.law.multipliers) @ excess).max())

    def _ordering(self, points: Tensor, law: Tensor) -> Ordering:
        points = torch.cat([points[law > 0], self.law.random_points(OTHER_POINTS)])
        law = torch.cat([law[law > 0], law.new_zeros(OTHER_POINTS)])
        rows = self._draw(points, law, min(OUTPUTS, self.simulation.rows_left))
        return Ordering(self._models(rows), points, law.float(), self.simulation.rng)

    def _scored(self) -> Found:
        simulation, is_used = self.simulation, self.law.is_used
        law = self.law.probability.double() * is_used
        law /= law.sum()
        points = simulation.allowed(self.law.points, law)
        ordering = self._ordering(points.float(), law)
        simulation.rows_left, simulation.scoring = 0, simulation.scoring + simulation.rows_left
        rows = self._draw(points, law, simulation.scoring_rows())
        models = self._models(rows)
        heard, overheard = self._informations(rows, models, law)
        secret, dual = heard.minus(overheard), self._dual(models, points.float(), law)
        found, note = self._as_capacity(secret, dual, ordering)
        rates = rates_at_ends(heard, overheard)
        return Found(found, points[is_used], law[is_used], note, None, True, rates)

    def _as_capacity(
        self, found: Estimate, dual: float, ordering: Ordering
    ) -> tuple[Estimate, str]:
        """From the input's secrecy rate to the capacity. A sentence says what is left open."""
        achievable = replace(found, above=math.inf, flag="model_limited")
        if math.isinf(found.below):
            return achievable, (
                "The critic misses part of what the eavesdropper hears, so the value may be too "
                "high, and no secrecy is assured."
            )
        if math.isinf(found.above):
            return achievable, (
                "The critic misses part of what the receiver hears, so this is only an achievable "
                "rate."
            )
        if found.value < MAX_ADVANTAGE and (gain := ordering.prefix_gain()) < MAX_ADVANTAGE:
            note = "The eavesdropper's channel is no noisier, so next to nothing stays secret."
            return replace(found, value=max(0.0, found.value), above=found.above + gain), note
        if (advantage := ordering.eavesdropper_advantage()) > MAX_ADVANTAGE:
            return achievable, (
                "The receiver is not more capable: from some inputs the eavesdropper learns more. "
                "So this is only an achievable rate, and a sender who adds noise may do better."
            )
        if self.law.leans_on_edge or self.law.rate > math.log(self.max_points) - HEADROOM:
            return achievable, "More or larger points may carry more, so this is only achievable."
        gap = abs(dual - found.value) + ordering.above_tangent()
        found = replace(found, above=found.above + gap + advantage)
        if found.is_wide:
            found = replace(found, flag="unconverged" if gap > found.above / 2 else "model_limited")
        return found, "The receiver is more capable, so the interval is for the secrecy capacity."


@dataclass(frozen=True)
class SecrecySearch(MovingPoints):
    """The search for max I(X;Y) - I(X;Z), where Z is an eavesdropper's output.

    It is `MovingPoints` with a critic for each output. A critic that misses part of I(X;Z) raises
    the value, so the interval's low end allows for that. The maximum is the secrecy capacity if the
    receiver is more capable, which is tested on the fitted models. Otherwise it is a lower bound.

    Args:
        rows: The most rows of the channel that each trial's search takes. Its score takes
            `eval.samples` more, and `channel.max_rows` may lower both.
        steps: Training steps of each critic, over all rounds.
        count: The most points of the input.

    References:
        Csiszár and Körner, "Broadcast channels with confidential messages", 1978.

    Examples:
        >>> import semcomm
        >>> semcomm.SecrecySearch(rows=100_000)  # for secrecy_capacity(..., model=)
        SecrecySearch(rows=100000, steps=1600, count=3072)
    """

    is_for_secrecy = True

    def check(self, problem: Problem) -> None:
        require(
            isinstance(problem.channel, Wiretap),
            "model=secrecy needs an eavesdropper: choose channel=wiretap_awgn or wiretap_function",
        )
        require(
            problem.evaluation.blocklength is None and problem.evaluation.outage is None,
            "a secrecy capacity has no eval.blocklength or eval.outage: leave them out",
        )
        if problem.channel.stated_memory is True:
            require_no_memory(problem, "a secrecy capacity")
        super().check(problem)

    @torch.no_grad()
    def _search(self, simulation: Simulation, progress: tqdm) -> Found:
        law, first = self._first_rows(simulation, SecretPoints)
        if found := gaussian_secrecy(simulation, first):
            return found
        features = [
            ChannelFeatures(rows, state_columns(rows)) for rows in both_ends(simulation, first)
        ]
        receiver, eavesdropper = (
            SeparableCritic(own, simulation.dimensions, simulation.rng) for own in features
        )
        search = WiretapSearch(simulation, receiver, law, self.count, self.steps, progress.update)
        search.eavesdropper = DiscreteSearch(
            simulation, eavesdropper, law, self.count, self.steps, lambda share: None
        )
        search.start(first)
        return search.run()

    def solve(self, problem: Problem) -> CapacityResult:
        require_no_memory(problem, "a secrecy capacity")
        return super().solve(problem)
