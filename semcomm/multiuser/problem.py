"""A question about two senders, and the choice of the method that answers it."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from semcomm.capacity.points.search import MovingPoints
from semcomm.capacity.points.simulation import Simulation
from semcomm.capacity.problem import Evaluation, Problem, constraint_on
from semcomm.capacity.search import SearchSettings
from semcomm.channels import Channel
from semcomm.channels.two_senders import MacAwgn, MacTable, TwoSenders
from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.multiuser.estimated import rescored
from semcomm.multiuser.gaussian import additive_bound
from semcomm.multiuser.joint import JointChannel, require_no_memory
from semcomm.multiuser.keys import limits_of_each
from semcomm.multiuser.region import Input, OuterBound, Region, RegionResult
from semcomm.multiuser.sampled import SampledSearch
from semcomm.multiuser.table import BETWEEN, SUM_AND_ENDS, TransitionTable
from semcomm.randomness import Rng, stream_seed
from semcomm.resolver import Settings
from semcomm.result import Quantity
from semcomm.runs.device import library_call, select_device

TABLE_STARTS = 4  # times as many as for a model's table, which is larger


class RegionProblem:
    """From resolved settings and their parts. Whatever doesn't fit is refused here."""

    def __init__(
        self, settings: Settings, channel: Channel, model: MovingPoints, estimator: Estimator | None
    ) -> None:
        require(
            isinstance(channel, TwoSenders),
            "this channel has one sender: pass the function f(x1, x2) itself, or a MacFunction",
        )
        self.settings, self.channel = settings, channel
        self.model, self.estimator = model, estimator
        self.constraints = [
            constraint_on(channel, settings["snr_db"], limits)
            for limits in limits_of_each(settings["constraint"])
        ]
        require(
            channel.input_dim == 2 or not any(each.mean for each in self.constraints),
            "constraint.mean is for scalar inputs; use constraint.power or constraint.peak",
        )

    @property
    def label(self) -> str:
        labels = list(map(self.channel.label, self.constraints))
        return "; ".join(label or "no limit" for label in labels) if any(labels) else ""

    def _from_table(self, transitions: np.ndarray) -> Region:
        points = [
            np.arange(min(size, constraint.interval[1] // 1 + 1), dtype=float)
            for size, constraint in zip(transitions.shape, self.constraints, strict=False)
        ]
        first, second = (each.costs(x) for each, x in zip(self.constraints, points, strict=True))
        table = TransitionTable.of(transitions[: len(points[0]), : len(points[1])], (first, second))
        starts = SUM_AND_ENDS | BETWEEN
        weights = {weight: TABLE_STARTS * max(1, count) for weight, count in starts.items()}
        random = np.random.default_rng(stream_seed(self.settings["seed"], "starts"))
        laws = table.boundary_inputs(weights, random)
        inputs = [tuple(map(Input, (x[:, None] for x in points), pair)) for pair in laws]
        pentagons = np.array(list(map(table.pentagon, laws)))
        outer = OuterBound(table.outer_bound())
        return Region(inputs, pentagons, 0 * pentagons, outer, is_from_table=True)

    @torch.no_grad()
    def _searched(self, problem: Problem) -> dict[int, Region]:
        joint, budget, regions = problem.channel, self.model.budget(problem), {}
        assert isinstance(joint, JointChannel)
        for seed in problem.seeds:
            rng = Rng(seed, problem.device, "region")
            simulation = Simulation(joint, joint.constraint, *budget, rng)
            search = SampledSearch(joint, simulation, self.model.count, self.model.steps)
            regions[seed] = search.run()
        return regions

    def _bound_from_law(self) -> OuterBound | None:
        """A subclass that samples in its own way inherits no law."""
        if isinstance(self.channel, MacAwgn) and type(self.channel).sample is MacAwgn.sample:
            return additive_bound(self.channel.channel_of_sum, self.constraints)
        return None

    def _from_samples(self) -> dict[int, Region]:
        channel, settings = self.channel, self.settings
        joint = JointChannel(channel, self.constraints)
        problem = Problem(
            joint,
            joint.constraint,
            Evaluation(**settings["eval"]),
            settings["seed"],
            settings["trials"],
            device=select_device(settings["device"]),
        )
        require_no_memory(problem, "a rate region")
        channel.has_independent_rows = True
        regions = self._searched(problem)
        if outer := self._bound_from_law():
            regions = {seed: replace(own, outer=outer, notes=()) for seed, own in regions.items()}
        if (estimator := self.estimator) is None:
            return regions
        training = SearchSettings(**settings["train"])
        return {
            seed: rescored(found.on_boundary(), problem, seed, estimator, training)
            for seed, found in regions.items()
        }

    @library_call()
    def solve(self, record: Path | None = None) -> RegionResult:
        """In nats. A simulator's finished calls are kept in the file `record`."""
        channel, started = self.channel, time.process_time()
        if isinstance(channel, MacTable):
            return RegionResult.of({self.settings["seed"]: self._from_table(channel.table)})
        with channel.searched(record):
            regions = self._from_samples()
            rows = [Quantity("rows", channel.rows_drawn, None, "count", "exact")]
            rows *= bool(channel.rows_drawn)
        seconds = (time.process_time() - started) / len(regions)
        timing = Quantity("cpu_seconds_per_trial", seconds, unit="s")
        return RegionResult.of(regions, [*rows, timing])
