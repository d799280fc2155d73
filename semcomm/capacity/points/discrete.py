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
from semcomm.capacity.points.scoring import Mean, dual_bound, posterior_misfit, rate
from semcomm.capacity.points.simulation import Found, Simulation
from semcomm.estimate import Estimate, Flag
from semcomm.fitting.linear_gaussian import Rows
from semcomm.fitting.separable_critic import SeparableCritic


class Round(NamedTuple):
    rows: float  # as a share of those that are left
    steps: float  # as a share of the critic's
    learning_rate: float
    enough: float  # nats; a fit that gains more is repeated


FIRST = Round(0.0, 0.25, 8e-3, math.inf)
MOVING = Round(0.17, 0.25, 8e-3, math.inf), Round(0.35, 0.3, 6e-3, 0.03)
LAST = Round(0.55, 0.2, 3e-3, 0.01)  # at the final points
MAX_FITS = 4  # in a round
PLAIN_SHARE = 0.1  # of the rows that the rounds leave
POINTS_PER_LEVEL, POINTS_PER_AXIS = 20, 192  # e^rate levels can be told apart
POOL_PAIRS, PLAIN_POINTS = 2**28, 2048
EXPLORED = 0.4  # of the rows, which go evenly to all points
MAX_MISFIT = 0.05  # nats, past which the critic's dual is no evidence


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

    def _fit(self, rows: Rows, plan: Round) -> ModelChannel:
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
        return self._fit(self._draw(self.law.points, self.law.probability, rows), plan)

    def _renew(self) -> None:
        wanted = POINTS_PER_LEVEL * math.exp(self.law.rate)
        least = POINTS_PER_AXIS * max(2, self.simulation.dimensions)
        self.law.renew(int(min(max(wanted, least), self.max_points)))

    def _draw(self, points: Tensor, probability: Tensor, rows: float) -> Rows:
        design = (1 - EXPLORED) * probability + EXPLORED / len(points)
        return self.simulation.draw(points, design, rows)

    def start(self, first: Rows) -> float:
        """Fit the first rows, which were drawn at the law's points. Returns the model's rate."""
        self.first_model = self._fit(first, FIRST)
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

    def _plain(self) -> tuple[Mean, Tensor, Tensor]:
        """The maximum-entropy input, which the search must not end below."""
        simulation = self.simulation
        points, probability = MaximumEntropyInput(simulation).points(PLAIN_POINTS)
        rows = simulation.draw(points, probability, PLAIN_SHARE * simulation.rows_left)
        phi, psi = self.critic.inputs(points.float()), self.critic.outputs(rows.y)
        return rate(phi, probability, rows.sent, psi), points, probability

    def _scored(self) -> Found:
        simulation, law = self.simulation, self.law
        probability = law.probability.double() * law.is_used
        probability /= probability.sum()
        points = simulation.allowed(law.points, probability)
        plain, *plain_law = self._plain()
        rows = self._draw(points, probability, simulation.scoring_rows())
        model = ModelChannel(self.critic, rows, len(rows.y))
        lower = rate(self.critic.inputs(points.float()), probability, model.sent, model.psi)
        upper = dual_bound(simulation, model, points.float(), probability, law.multipliers)
        misfit = posterior_misfit(model, rows, simulation.rng)

        points, probability = points[law.is_used], probability[law.is_used]
        note = f"The input has {len(points)} points."
        if is_plain := plain.value - 2 * plain.stderr > lower.value:
            lower, (points, probability) = plain, plain_law
            note = "No input that the search found beats the maximum-entropy one."
        # With errors that fall as a power of the work, what is left is about twice the last gain.
        missed = max(2 * self.gain, misfit.value - 2 * misfit.stderr, 0.0)
        gap, noise = abs(upper.value - lower.value), math.hypot(lower.stderr, upper.stderr)
        above = gap + missed + 2 * (noise - lower.stderr)
        achievable = {"plain_input": plain.value - 2 * plain.stderr}
        estimate = Estimate(*lower, above=above, achievable=achievable)
        causes: dict[Flag, float] = {
            "data_limited": 4 * noise,
            "unconverged": gap,
            "model_limited": missed,
        }
        if law.leans_on_edge:
            note += " It uses the largest inputs that were tried, so larger ones may carry more."
            estimate = Estimate(*lower, flag="unconverged", achievable=achievable)
        elif misfit.value - 2 * misfit.stderr > MAX_MISFIT:
            note += " The critic misses part of what the outputs say about it."
            estimate = Estimate(*lower, flag="model_limited", achievable=achievable)
        elif estimate.is_wide:
            estimate = replace(estimate, flag=max(causes, key=causes.__getitem__))
        return Found(estimate, points, probability, note, upper, not is_plain)
