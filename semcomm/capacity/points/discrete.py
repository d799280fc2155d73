"""The search for a discrete input: fit a critic, solve its model, draw rows there, and repeat."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from semcomm.capacity.points.blahut_arimoto import WeightedPoints
from semcomm.capacity.points.continuous import MaximumEntropyInput
from semcomm.capacity.points.model_channel import ModelChannel
from semcomm.capacity.points.scoring import dual_bound, has_distinct_input, posterior_misfit, rate
from semcomm.capacity.points.simulation import Found, Simulation
from semcomm.estimate import Estimate
from semcomm.fitting.linear_gaussian import Rows
from semcomm.fitting.separable_critic import SeparableCritic


class Round(NamedTuple):
    rows: float  # as a share of those that are left
    steps: float  # as a share of the critic's
    learning_rate: float
    enough: float  # nats; a fit that gains more is repeated


FIRST = Round(0.0, 0.25, 8e-3, math.inf)
MOVING = Round(0.17, 0.25, 8e-3, math.inf), Round(0.35, 0.3, 6e-3, 0.03)
LAST = Round(0.55, 0.2, 3e-3, 0.008)  # at the final points
MAX_FITS = 4  # in a round
PLAIN_SHARE = 0.1  # of the rows that the rounds leave
POINTS_PER_LEVEL, POINTS_PER_AXIS = 20, 192  # e^rate levels can be told apart
POOL_PAIRS, PLAIN_POINTS = 2**28, 2048
EXPLORED = 0.4  # of the rows, which go evenly to all points
# If the critic's error falls as one over its training, or a little more slowly, what is left of
# it is about so many times the last fit's gain.
GAINS_LEFT = 6
MAX_MISFIT = 0.05  # nats, past which the critic's dual is no evidence
MIN_FOUND = 0.02  # nats
MISFIT_WEIGHT = 4  # the best input would make use of a sharp edge that the critic has blurred


class DiscreteSearch:
    """`advance` is called with each share of the work that is done."""

    def __init__(
        self,
        simulation: Simulation,
        critic: SeparableCritic,
        law: WeightedPoints,
        max_points: int,
        steps: int,
        advance: Callable[[float], object],
    ) -> None:
        self.simulation, self.critic, self.law = simulation, critic, law
        self.max_points, self.steps, self.advance = max_points, steps, advance
        self.drawn: list[Rows] = []  # the newest first, since the first rows validate
        self.gain = math.inf  # nats, of the critic's last fit

    def fit(self, rows: Rows, plan: Round) -> ModelChannel:
        """Fit the critic to all rows so far. Returns its model on these newest ones."""
        self.drawn.insert(0, rows)
        x, y = torch.cat([r.x for r in self.drawn]), torch.cat([r.y for r in self.drawn])
        steps, rng = math.ceil(plan.steps * self.steps), self.simulation.rng
        for _ in range(MAX_FITS):
            self.gain = self.critic.fit(x, y, steps, plan.learning_rate, rng)
            if self.gain < plan.enough:
                break
        self.advance(0.9 * plan.steps)
        return ModelChannel(self.critic, rows, POOL_PAIRS // len(rows.points))

    def _round(self, plan: Round) -> ModelChannel:
        rows = plan.rows * self.simulation.rows_left
        return self.fit(self._draw(self.law.points, self.law.probability, rows), plan)

    def _renew(self) -> None:
        wanted = POINTS_PER_LEVEL * math.exp(self.law.rate)
        least = POINTS_PER_AXIS * max(2, self.simulation.dimensions)
        self.law.renew(int(min(max(wanted, least), self.max_points)))

    def _draw(self, points: Tensor, probability: Tensor, rows: float) -> Rows:
        design = (1 - EXPLORED) * probability + EXPLORED / len(points)
        return self.simulation.draw(points, design, rows)

    def start(self, first: Rows) -> float:
        """Fit the first rows, which were drawn at the law's points. Returns the model's rate."""
        self.first_model = self.fit(first, FIRST)
        self.law.start(self.first_model)
        return self.law.rate

    def run(self) -> Found:
        law = self.law
        law.solve(self.first_model, length=0.6)
        law.merge(self.first_model)
        for plan in MOVING:
            self._renew()
            law.solve(model := self._round(plan))
            law.merge(model)
        law.settle(self._round(LAST))
        return self._scored()

    def _plain(self) -> Found:
        """The maximum-entropy input, which the search must not end below."""
        simulation = self.simulation
        points, probability = MaximumEntropyInput(simulation).points(PLAIN_POINTS)
        rows = simulation.draw(points, probability, PLAIN_SHARE * simulation.rows_left)
        phi, psi = self.critic.inputs(points.float()), self.critic.outputs(rows.y)
        note = "No input that the search found beats the maximum-entropy one."
        return Found(rate(phi, probability, rows.sent, psi), points, probability, note)

    def _scored(self) -> Found:
        simulation, law, is_used = self.simulation, self.law, self.law.is_used
        probability = law.probability.double() * is_used
        probability /= probability.sum()
        points, plain = simulation.allowed(law.points, probability), self._plain()
        rows = self._draw(points, probability, simulation.scoring_rows())
        model = ModelChannel(self.critic, rows, len(rows.y))
        lower = rate(self.critic.inputs(points.float()), probability, model.sent, model.psi)
        upper = dual_bound(simulation, model, points.float(), probability, law.multipliers)
        best = Found(lower, points[is_used], probability[is_used], "", is_discrete=True)
        best = plain if plain.estimate.low > lower.value else best

        lower = replace(best.estimate, achievable={"plain_input": plain.estimate.low})
        lower, doubt = self._with_top(lower, upper, posterior_misfit(model, rows, simulation.rng))
        return best._replace(estimate=lower, upper=upper, note=f"{best.note} {doubt}".strip())

    def _with_top(self, lower: Estimate, upper: Estimate, misfit: Estimate) -> tuple[Estimate, str]:
        """The dual gives a top as far as the critic fits. Otherwise a sentence says why not."""
        if self.law.leans_on_edge:
            doubt = "The input uses the largest sizes that were tried, so others may carry more."
            return replace(lower, flag="unconverged"), doubt
        first, features = self.drawn[-1], self.critic.features
        if upper.value < MIN_FOUND and has_distinct_input(self.simulation, features, first):
            doubt = "A few inputs have an effect that the search has lost, so more may be carried."
            return replace(lower, flag="model_limited"), doubt
        if misfit.low > MAX_MISFIT:
            doubt = "The critic misses part of what the outputs say, as with sharp-edged noise."
            return replace(lower, flag="model_limited"), doubt
        gap, noise = abs(upper.value - lower.value), math.hypot(lower.stderr, upper.stderr)
        missed = max(GAINS_LEFT * self.gain, MISFIT_WEIGHT * misfit.low)
        bounded = replace(lower, above=gap + missed + lower.coverage * (noise - lower.stderr))
        if not bounded.is_wide:
            return bounded, ""
        # Sampling noise also widens the gap, since the dual is a maximum.
        if max(gap, missed) < 8 * noise:
            return replace(bounded, flag="data_limited"), ""
        # The dual is searched only where the points are, so it holds only once they have settled.
        doubt = "The search was still improving, so more than `upper_estimate` may be carried."
        return replace(lower, flag="unconverged" if gap > missed else "model_limited"), doubt
