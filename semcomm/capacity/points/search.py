"""`model=points`: the best input that samples of the channel show, and a bound from above."""

import math
import time
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

import numpy as np
import torch
from tqdm import tqdm

from semcomm.capacity.points.blahut_arimoto import WeightedPoints
from semcomm.capacity.points.continuous import gaussian_input, plain_input
from semcomm.capacity.points.discrete import DiscreteSearch
from semcomm.capacity.points.simulation import MAX_DRAWS, Found, Simulation
from semcomm.capacity.problem import CapacityMethod, Problem
from semcomm.capacity.reference import Reference, reference_for
from semcomm.capacity.result import CapacityResult, input_rows, laws_table
from semcomm.errors import require
from semcomm.fitting.features import ChannelFeatures
from semcomm.fitting.linear_gaussian import Rows, state_columns
from semcomm.fitting.separable_critic import SeparableCritic
from semcomm.parts import Range
from semcomm.randomness import Rng
from semcomm.result import Quantity, Trial

FIRST_SHARES, FIRST_ROWS = (0.08, 0.3), 20_000  # the first rows are these, within those shares
FIRST_POINTS, ROWS_PER_FIRST_POINT = 1024, 16
MIN_ROWS, MIN_POINTS = 4000, 16
HEADROOM = 2.2  # nats below ln(count), past which a continuous input does better
BAR = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]"

Points = TypeVar("Points", bound=WeightedPoints)


def _trial(
    problem: Problem,
    reference: Reference,
    found: Found,
    law: tuple[np.ndarray, np.ndarray],
    seed: int,
) -> Trial:
    estimate, rows = found.estimate, list(found.quantities)
    if reference.truth is not None:  # which then gives the top
        estimate = reference.bracketed(replace(estimate, flag=""))
    if found.upper and problem.evaluation.upper_estimate is not False:
        rows.append(Quantity("upper_estimate", max(0.0, found.upper.value), found.upper.stderr))
    rows += reference.achieved(*law, Rng(seed, problem.device, "achieved"))
    return Trial(seed, estimate, rows + input_rows(problem.constraint, *law, found.is_discrete))


@dataclass(frozen=True)
class MovingPoints(CapacityMethod):
    """The default search for a vector input or output. It needs only samples of the channel.

    A critic f(x, y) is fitted to rows of the channel, and Blahut-Arimoto finds the best points and
    probabilities for it. New rows are drawn there, and both steps are repeated. The value is
    E[f(x, y) - ln Σ P(x') exp f(x', y)] on fresh rows, a lower bound whatever the critic.
    `upper_estimate` is the dual bound, max D(W(· | x)‖q) - Σ λ (cost(x) - 1), searched over x.
    A channel that tests as linear with Gaussian noise gets a water-filled Gaussian input.

    Args:
        rows: The most rows of the channel that each trial's search takes. Its score takes
            `eval.samples` more, and `channel.max_rows` may lower both.
        steps: Training steps of the critic, over all rounds.
        count: The most points of the input. They can carry about ln(count) - 2 nats.

    References:
        Blahut, "Computation of channel capacity and rate-distortion functions", 1972.
        Häger and Agrell, "Data-driven upper bounds on channel capacity", 2022.

    Examples:
        >>> import semcomm
        >>> def mimo(x, rng):
        ...     return x @ [[2, 0], [0, 1]] + rng.normal(size=x.shape)
        >>> model = semcomm.MovingPoints(rows=200_000)
        >>> found = semcomm.channel_capacity(mimo, power=10, input_dim=2, model=model)
        >>> found.low < 2.42 < found.high < found.low + 0.05
        True
    """

    rows: Annotated[int, Range(MIN_ROWS, 2 * 10**7)] = 680_000
    steps: Annotated[int, Range(4, 10**6)] = 1600
    count: Annotated[int, Range(MIN_POINTS, 8192)] = 3072

    def defaults(self, task: str) -> dict[str, Any]:
        return {"estimator": None, "train": None}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        channel = problem.channel
        require(not channel.memory, "model=points assumes no memory; choose model=stream")
        require(
            channel.support is None, "this channel takes only its own inputs; choose model=grid"
        )

    def budget(self, problem: Problem) -> tuple[int, int]:
        """Rows of each trial for the search and for the score. A budget cuts both alike."""
        block, samples = problem.channel.block or 1, problem.evaluation.samples
        least, left = max(MIN_ROWS, MAX_DRAWS * block), problem.channel.rows_left / problem.trials
        require(
            left >= least + block,
            f"channel.max_rows leaves {left:,.0f} rows for each trial, and a search needs "
            f"{least + block:,}: raise it, or lower trials",
        )
        rows, samples = max(self.rows, least), max(samples, block)
        search = max(least, int(rows * min(1.0, left / (rows + samples))))
        scoring = max(block, int(min(samples, left - search)))
        return int(min(search, left - scoring)), scoring

    def _first_rows(self, simulation: Simulation, kind: type[Points]) -> tuple[Points, Rows]:
        """Points over the whole range, and the channel's outputs for them."""
        least, most = (share * simulation.rows_left for share in FIRST_SHARES)
        rows = simulation.whole_blocks(min(max(FIRST_ROWS, least), most))
        count = min(FIRST_POINTS, self.count, rows // ROWS_PER_FIRST_POINT)
        law = kind(simulation, max(MIN_POINTS, count))
        return law, simulation.draw(law.points, law.probability, rows)

    @torch.no_grad()
    def _search(self, simulation: Simulation, progress: tqdm) -> Found:
        law, first = self._first_rows(simulation, WeightedPoints)
        is_state = state_columns(first)
        if found := gaussian_input(simulation, first, is_state):
            return found
        features, highest = ChannelFeatures(first, is_state), math.log(self.count) - HEADROOM
        critic = SeparableCritic(features, simulation.dimensions, simulation.rng)
        search = DiscreteSearch(simulation, critic, law, self.count, self.steps, progress.update)
        # The linear model's rate for the first points, shrunk to the limits, is about this.
        excess = max(1.0, float(law.points.square().mean()))
        linear_rate = features.linear.explained - simulation.dimensions / 2 * math.log(excess)
        if linear_rate > highest or search.start(first) > highest:
            return plain_input(simulation, features, self.steps)
        return search.run()

    def solve(self, problem: Problem) -> CapacityResult:
        reference, budget = reference_for(problem), self.budget(problem)
        started, trials, laws, notes = time.process_time(), [], {}, []
        with tqdm(None, "capacity", problem.trials, False, bar_format=BAR, disable=None) as bar:
            for seed in problem.seeds:
                rng = Rng(seed, problem.device, "points")
                simulation = Simulation(problem.channel, problem.constraint, *budget, rng)
                found = self._search(simulation, bar)
                points = simulation.in_own_unit(found.points).squeeze(1)
                laws[seed] = points.cpu().numpy(), found.probability.cpu().numpy()
                trials.append(_trial(problem, reference, found, laws[seed], seed))
                notes += [found.note] if found.note else []
                bar.update(len(trials) - bar.n)
        seconds = (time.process_time() - started) / problem.trials
        timing = Quantity("cpu_seconds_per_trial", seconds, unit="s")
        return reference.result(trials, [timing], notes, learned_input=laws_table(laws))
