"""The method that trains an input model against a neural estimator, and judges each trial."""

import math
import time
from dataclasses import dataclass, replace

import torch

from semcomm.capacity.compatibility import require_fit, require_size
from semcomm.capacity.dual import upper_estimate
from semcomm.capacity.grid import Grid, GridSolution
from semcomm.capacity.inputs import InputModel
from semcomm.capacity.nit import Nit
from semcomm.capacity.points.search import MovingPoints
from semcomm.capacity.problem import CapacityMethod, Problem
from semcomm.capacity.reference import Reference, reference_for, shortfall_tolerance
from semcomm.capacity.result import CapacityResult, input_rows, laws_table
from semcomm.capacity.search import CapacitySearch, SearchResult, SearchSettings
from semcomm.errors import require
from semcomm.estimate import Estimate, Flag, worst
from semcomm.estimators import Estimator, Likelihood
from semcomm.estimators.corrections import ROWS_PER_SAMPLE
from semcomm.estimators.fitting import EVALUATION_BATCH
from semcomm.fitting.channel_mixture import Mixture
from semcomm.randomness import Rng
from semcomm.result import Quantity, Trial

RELATIVE_GAP = 0.025  # the upper estimate is a maximum over inputs, and rises with their number
MAX_DUAL_STDERR = 0.012  # nats
MAX_STDERR = 0.05  # nats, past which a critic hasn't settled
DUAL_SAMPLES = 3  # for each of eval.samples; the dual draws twice as many rows
MIN_SAMPLES = 2**15  # below which a simulator's eval.samples isn't lowered but by a budget
GRID_CALLS, MIN_GRID_ROWS = 30, 20_000


def trace_of(means: dict[int, torch.Tensor], seeds: range) -> tuple[Quantity, ...]:
    """The finite values of `CapacitySearch.trace`."""
    listed = {step: values.tolist() for step, values in means.items()}
    return tuple(
        Quantity("training_value", values[trial], seed=seed, step=step)
        for trial, seed in enumerate(seeds)
        for step, values in listed.items()
        if math.isfinite(values[trial])
    )


def _below_dual(found: Estimate, upper: Estimate, solved: GridSolution) -> Estimate:
    """With the top that an upper estimate gives. One below the value is off by at least as much."""
    # Only with one output column is the fit checked against histograms, which assume no shape.
    if solved.fit.outputs > 1 or upper.flag == "saturated":
        return found
    gap, noise = upper.value - max(0.0, found.value), math.hypot(found.stderr, upper.stderr)
    is_apart = gap - 3 * noise > max(shortfall_tolerance(found.value), RELATIVE_GAP * found.value)
    above = abs(gap) + found.coverage * (noise - found.stderr)
    if upper.stderr > MAX_DUAL_STDERR and isinstance(solved.fit, Mixture) and not is_apart:
        # On few rows, a mixture that has passed its test says more than a maximum of noisy values.
        above = min(above, abs(solved.solution.upper - found.value) + 4 * found.stderr)
    flag = worst([found.flag, "unconverged" if is_apart else ""])
    return replace(found, above=above + solved.off_grid, flag=flag)


def _has_vector_output(problem: Problem) -> bool:
    if columns := getattr(problem.channel, "output_dim", None):  # if it has been called before
        return columns > 1
    x = torch.full((1, 16, 1), problem.constraint.scale / 2, device=problem.device)
    return problem.channel.sample(x, Rng(problem.seed, problem.device, "columns")).shape[2] > 1


def _rows_for_grid(problem: Problem) -> float:
    """Of each trial, less what filling up blocks may waste. Zero if that is too few."""
    channel = problem.channel
    rows = channel.rows_left / problem.trials - GRID_CALLS * (channel.block or 0)
    return rows if rows >= MIN_GRID_ROWS else 0


def _within_budget(problem: Problem, grid: Grid) -> Problem:
    """Cuts the grid's rows and the samples alike. A simulator's are costlier than a formula's."""
    samples = problem.evaluation.samples
    samples = min(samples, max(MIN_SAMPLES, samples // ROWS_PER_SAMPLE))
    wanted = grid.rows + EVALUATION_BATCH + (ROWS_PER_SAMPLE + 2 * DUAL_SAMPLES) * samples
    share = min(1.0, 0.93 * _rows_for_grid(problem) / wanted)
    grid.rows = int(share * grid.rows)
    evaluation = replace(problem.evaluation, samples=max(256, int(share * samples)))
    return replace(problem, evaluation=evaluation)


@dataclass(frozen=True)
class NeuralSearch(CapacityMethod):
    """The parts and settings of a `CapacitySearch`."""

    model: InputModel
    estimator: Estimator
    settings: SearchSettings

    def check(self, problem: Problem) -> None:
        super().check(problem)
        channel, evaluation = problem.channel, problem.evaluation
        require_fit(channel, self.model, self.estimator)
        sizes = problem.trials, self.settings.batch_size, evaluation.samples
        require_size(channel, self.model, self.estimator, *sizes)
        require(
            not evaluation.upper_estimate or (channel.input_dim == 1 and not channel.memory),
            "eval.upper_estimate needs a scalar input and a channel without memory",
        )

    def _is_default_for_black_box(self, problem: Problem) -> bool:
        channel = problem.channel
        is_unknown = channel.support is None and not channel.law.is_solvable(problem.constraint)
        usual = Nit if channel.differentiable else Grid
        is_usual = isinstance(self.model, usual) and isinstance(self.estimator, Likelihood)
        return is_unknown and is_usual and channel.input_dim == 1

    def solve(self, problem: Problem) -> CapacityResult:
        grid = self.model if isinstance(self.model, Grid) else None
        if self._is_default_for_black_box(problem):
            if _has_vector_output(problem) or not _rows_for_grid(problem):
                result = MovingPoints().solve(problem)
                return replace(result, labels={"model": "points", "estimator": ""})
            problem = _within_budget(problem, grid) if grid else problem
        reference, started = reference_for(problem, grid=grid), time.process_time()
        search = CapacitySearch(
            reference.channel,
            problem.constraint,
            self.model,
            self.estimator,
            Rng(problem.seeds, problem.device),
            self.settings,
            problem.evaluation.samples,
            first_rows=int(min(EVALUATION_BATCH, problem.channel.rows_left / problem.trials / 16)),
        )
        found = search.run(problem.watch(search)) if problem.watch else search.run()
        seconds = (time.process_time() - started) / problem.trials
        laws = {
            seed: found.law.of_trial(index)
            for index, seed in enumerate(problem.seeds)
            if found.failed_at[index] < 0
        }
        return reference.result(
            [self._trial(problem, reference, found, index) for index in range(problem.trials)],
            [Quantity("cpu_seconds_per_trial", seconds, unit="s")],
            networks={"input": self.model, "critic": self.estimator},
            learned_input=laws_table(laws),
            trace=trace_of(found.trace, problem.seeds),
        )

    def _trial(
        self, problem: Problem, reference: Reference, result: SearchResult, index: int
    ) -> Trial:
        seed = problem.seeds[index]
        if (step := int(result.failed_at[index])) >= 0:
            return Trial(seed, Estimate(math.nan), failed_at=step)
        value, stderr = (float(part[index]) for part in result.estimate)
        found = Estimate(value, stderr, flag=self._flag(value, stderr, reference, result, index))
        if self.estimator.may_overshoot() and reference.interval is None:
            found = replace(found, below=math.inf, flag=worst([found.flag, "model_limited"]))
        rows, law = [], result.law.of_trial(index)
        if dual := self._upper_estimate(problem, reference, index, value - 3 * stderr):
            upper, solved = dual
            rows.append(
                Quantity("upper_estimate", max(0.0, upper.value), upper.stderr, flag=upper.flag)
            )
            found = _below_dual(found, upper, solved)
        if found.flag == "saturated":
            found = replace(found, above=math.inf)
        rows += reference.achieved(*law, Rng(seed, problem.device, "achieved"))
        rows += input_rows(problem.constraint, *law, self.model.is_discrete)
        return Trial(seed, reference.bracketed(found), rows)

    def _flag(
        self, value: float, stderr: float, reference: Reference, result: SearchResult, index: int
    ) -> Flag:
        # Past its ceiling a critic can report anything, so the truth counts too where it is known.
        truth = reference.truth.lower if reference.truth else value
        level = max(value, truth, self.model.expected_rate(index))
        ceiling = self.estimator.ceiling(self.settings.batch_size) - self.estimator.headroom
        if level > min(ceiling, self.model.ceiling()):
            return "saturated"
        return "unconverged" if result.unconverged[index] or stderr > MAX_STDERR else ""

    def _upper_estimate(
        self, problem: Problem, reference: Reference, index: int, least: float
    ) -> tuple[Estimate, GridSolution] | None:
        """With the grid that it was searched on. By default, only where no law gives a bound."""
        channel, wanted = reference.channel, problem.evaluation.upper_estimate
        if wanted is None:
            wanted = channel.input_dim == 1 and not channel.memory and not reference.truth
        if not wanted:
            return None
        rng = Rng(problem.seeds[index], problem.device, "dual")
        if isinstance(grid := self.model, Grid):
            solved = grid.solutions[index]
        else:
            grid = Grid(steps=min(Grid().steps, 2 * self.settings.steps))
            solved = grid.solve(channel, problem.constraint, rng)
        found = upper_estimate(solved, channel, DUAL_SAMPLES * problem.evaluation.samples, rng)
        value, stderr = map(float, found)
        is_low = value + 3 * stderr < least - shortfall_tolerance(value) / 2
        flag = "unconverged" if is_low else reference.flag
        flag = "saturated" if value > solved.cells.ceiling else flag
        return Estimate(value, stderr, flag=flag), solved
