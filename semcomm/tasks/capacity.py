"""task=capacity: a neural search or the exact solver, with the true answer beside it."""

import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from semcomm.capacity.atoms import Atoms
from semcomm.capacity.dual import upper_estimate
from semcomm.capacity.exact import Bracket, ExactSolver, GridTooLarge, achieved_rate
from semcomm.capacity.grid import Grid
from semcomm.capacity.linear_rate import linear_rate
from semcomm.capacity.referee import cited_bounds, known_capacity
from semcomm.capacity.search import CapacitySearch, SearchResult, SearchSettings
from semcomm.channels import ScalarLaw
from semcomm.channels.base import LinearGaussian
from semcomm.errors import require
from semcomm.files import write_text
from semcomm.randomness import Rng
from semcomm.result import Flag
from semcomm.runs.checkpoints import save_weights
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.tasks.base import exceeds
from semcomm.tasks.capacity_setup import CapacitySetup

SHORTFALL = 0.05  # nats below the lower bound at which an input counts as unconverged
MISFIT = 0.02  # nats between held-out pilots and their model at which that counts as unconverged
PILOTS_PER_LEVEL = 2000  # for each of the e^capacity inputs that the channel tells apart
MAX_EXPORTED = 4096  # points of a vector law


def _law_table(points: np.ndarray, probability: np.ndarray) -> pd.DataFrame:
    if points.ndim == 1 or points.shape[1] == 1:
        return pd.DataFrame({"x": points.ravel(), "probability": probability})
    kept = probability[:MAX_EXPORTED]
    columns = {f"x{axis + 1}": values[:MAX_EXPORTED] for axis, values in enumerate(points.T)}
    return pd.DataFrame(columns | {"probability": kept / kept.sum()})


def _write_law(path: Path, law: pd.DataFrame) -> None:
    write_text(path, law.to_csv(index=False, lineterminator="\n"))


class CapacityTask(CapacitySetup):
    truth: Bracket | None = None  # of the channel's law, or of the mixture fitted to pilots
    misfit = False

    def run(self, folder: RunFolder) -> Iterator[Row]:
        gap = (self.estimator if self.is_exact else ExactSolver()).gap
        fit = list(self._fit_pilots(folder)) if self.is_measured else []
        try:
            self.truth = self.truth or known_capacity(self.channel, self.constraint, gap)
        except GridTooLarge as error:
            if self.is_exact:
                raise
            print(f"No true value beside this run: {error}", file=sys.stderr)
        if self.truth is not None and len(self.truth.points):
            law = _law_table(self.truth.points, self.truth.probability)
            _write_law(folder / "optimal_input.csv", law)

        rows = [] if self.is_exact else self._search(folder)
        rates = [row for row in rows if row.metric in ("estimate", "achieved", "upper_estimate")]
        yield from rates
        yield from self._bound_rows(gap)
        yield from fit
        yield from (row for row in rows if row not in rates)
        failed = [f"seed {row.seed} at step {row.step}" for row in rows if row.flag == "failed"]
        require(not failed, f"the loss was not finite for {', '.join(failed)}; see {folder.path}")

    def _fit_pilots(self, folder: RunFolder) -> Iterator[Row]:
        if covered := self.pilot_range():
            is_limited = any(
                getattr(self.config.constraint, key) for key in ("power", "mean", "peak")
            )
            reason = "tighter than the constraint" if is_limited else "its only limit"
            print(f"The input stays within the {covered}, which is {reason}.", file=sys.stderr)
        rng = Rng(self.config.seed, self.device, "pilots")
        for metric, score in self.channel.fit(rng).items():
            value, stderr = map(float, score)
            is_poor = metric == "held_out_divergence" and exceeds(value, stderr, MISFIT)
            self.misfit |= is_poor
            yield self.information_row(metric, value, stderr, flag="unconverged" if is_poor else "")
        save_weights(folder / "channel.safetensors", self.channel.model)
        if self.channel.kind == "mixture":
            assert self.constraint is not None
            grid = self.model if isinstance(self.model, Grid) else Grid()
            points, _, _, best = grid.solve(self.channel, self.constraint, rng)
            self.truth = Bracket(best.lower, best.upper, points.cpu().numpy(), best.probability)

    def _pilot_flag(self, value: float) -> Flag:
        if self.is_measured and value > math.log(len(self.channel.x) / PILOTS_PER_LEVEL):
            return "saturated"
        return "unconverged" if self.misfit else ""

    def _bound_rows(self, gap: float) -> Iterator[Row]:
        if (truth := self.truth) is not None:
            flag = "unconverged" if truth.upper - truth.lower > gap else ""
            for metric, value in (("lower", truth.lower), ("upper", truth.upper)):
                kind = "exact" if truth.lower == truth.upper else f"{metric}_bound"
                if self.is_measured:  # they bound the model's capacity, and not the channel's
                    kind, flag = "estimate", self._pilot_flag(value)
                yield self.information_row(metric, value, kind=kind, flag=flag)
        for metric, value in cited_bounds(self.channel, self.constraint).items():
            yield self.information_row(metric, value, kind=f"{metric.rpartition('_')[2]}_bound")

    def _search(self, folder: RunFolder) -> list[Row]:
        config = self.config
        assert self.constraint is not None
        settings = SearchSettings(**config.train)
        seeds, started = range(config.seed, config.seed + config.trials), time.process_time()
        rng = Rng(seeds, self.device)
        search = CapacitySearch(
            self.channel,
            self.constraint,
            self.model,
            self.estimator,
            rng,
            settings,
            config.eval.samples,
        )

        def trace() -> list[Row]:
            means = {step: values.tolist() for step, values in search.trace().items()}
            return [
                self.information_row("training_value", values[trial], seed=seed, step=step)
                for trial, seed in enumerate(seeds)
                for step, values in means.items()
                if math.isfinite(values[trial])
            ]

        result = search.run(self.checkpoint(folder, search, trace))
        seconds = (time.process_time() - started) / config.trials
        self.write_trace(folder, trace())
        save_weights(folder / "input.safetensors", self.model)
        save_weights(folder / "critic.safetensors", self.estimator)

        rows, laws = [], []
        for trial, seed in enumerate(seeds):
            if (step := int(result.failed_at[trial])) >= 0:
                rows.append(self.failure_row(step, seed=seed))
                continue
            points, probability = result.law.of_trial(trial)
            table = _law_table(points, probability)
            laws.append(table.assign(seed=seed)[["seed", *table]])
            value, stderr = (float(part[trial]) for part in result.estimate)
            flag = self._flag(result, trial)
            rows.append(self.information_row("estimate", value, stderr, seed=seed, flag=flag))
            rows += self._upper_rows(trial, seed, value - 3 * stderr)
            rows += self._law_rows(points, probability, seed)
        rows.append(self.row("cpu_seconds_per_trial", seconds, unit="s"))
        if laws:
            _write_law(folder / "input_law.csv", pd.concat(laws))
        return rows

    def _flag(self, result: SearchResult, trial: int) -> Flag:
        estimator, truth = self.estimator, None if self.is_measured else self.truth
        value, stderr = (float(part[trial]) for part in result.estimate)
        if truth is not None and exceeds(value, stderr, truth.upper):
            return "above_bound"
        # Past its ceiling a critic can report anything, so the truth counts too where it is known.
        level = max(value, truth.lower if truth else value, self.model.expected_rate(trial))
        ceiling = estimator.ceiling(self.config.train.batch_size) - estimator.headroom
        if level > min(ceiling, self.model.ceiling()):
            return "saturated"
        is_short = truth is not None and self.channel.memory and value < truth.lower - SHORTFALL
        if result.unconverged[trial] or stderr > SHORTFALL or is_short:
            return "unconverged"
        return self._pilot_flag(value)

    def _upper_rows(self, trial: int, seed: int, least: float) -> Iterator[Row]:
        """By default, only where no law gives a true bound."""
        channel, config, wanted = self.channel, self.config, self.config.eval.upper_estimate
        if wanted is None:
            is_known = self.truth is not None and not self.is_measured
            wanted = channel.input_dim == 1 and not channel.memory and not is_known
        if not wanted:
            return
        assert self.constraint is not None
        rng = Rng(seed, self.device, "dual")
        if isinstance(grid := self.model, Grid):
            solved = grid.solutions[trial]
        else:
            grid = Grid(steps=min(Grid().steps, 2 * config.train.steps))
            solved = grid.solve(channel, self.constraint, rng)
        value, stderr = map(float, upper_estimate(solved, channel, 4 * config.eval.samples, rng))
        flag = "unconverged" if value + 3 * stderr < least else self._pilot_flag(value)
        flag = "saturated" if value > grid.ceiling() else flag
        yield self.information_row("upper_estimate", value, stderr, seed=seed, flag=flag)

    def _achieved_rows(
        self, points: np.ndarray, probability: np.ndarray, seed: int
    ) -> Iterator[Row]:
        channel = self.channel
        if isinstance(channel, ScalarLaw):
            rate, stderr, kind = achieved_rate(channel, points, probability), None, "exact"
        elif isinstance(channel, LinearGaussian):
            rng, vectors = Rng(seed, self.device, "achieved"), points.reshape(len(points), -1)
            rate, stderr = map(float, linear_rate(channel, vectors, probability, rng))
            kind = "estimate"
        else:
            return
        is_short = self.truth is not None and rate < self.truth.lower - SHORTFALL
        flag = "unconverged" if is_short else ""
        yield self.information_row("achieved", rate, stderr, seed=seed, kind=kind, flag=flag)

    def _law_rows(self, points: np.ndarray, probability: np.ndarray, seed: int) -> Iterator[Row]:
        assert self.constraint is not None
        used = self.constraint.audit(points, probability)
        yield from self._achieved_rows(points, probability, seed)
        if isinstance(self.model, Atoms):
            yield self.row("mass_points", len(points), seed=seed, unit="count", kind="exact")
        for name in self.constraint.limits:
            yield self.row(f"input_{name}", used[name], seed=seed, kind="exact")
