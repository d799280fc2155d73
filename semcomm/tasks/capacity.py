"""task=capacity: `channel_capacity`, with its numbers, laws and networks written to a folder."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from semcomm.capacity.api import channel_capacity
from semcomm.capacity.exact_solver import ExactSolver
from semcomm.capacity.inputs import InputModel
from semcomm.capacity.methods import choose_method, section
from semcomm.capacity.neural import trace_of
from semcomm.capacity.problem import Evaluation, Problem, constraint_on, snr_in_force
from semcomm.capacity.search import CapacitySearch, SearchSettings
from semcomm.capacity.streams.base import StreamMethod
from semcomm.channels import Channel
from semcomm.constellations.modulations import Modulation
from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.files import fingerprint, write_text
from semcomm.parts import keys_under
from semcomm.runs.checkpoints import save_weights
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config, Limits
from semcomm.tasks.base import Group, Settings, Task

SHORT_BLOCK_KEYS = ("blocklength", "error_rate", "outage")


class CapacityTask(Task):
    groups: ClassVar = {
        "channel": Group(Channel, "awgn"),
        "model": Group((InputModel, StreamMethod, Modulation)),
        "estimator": Group((Estimator, ExactSolver)),
    }
    sections: ClassVar = {"constraint": Limits, "train": SearchSettings, "eval": Evaluation}
    uses: ClassVar = {"trials", "snr_db", "objective"}

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        # A method that draws no samples has no `eval`, but it too has a rate for short blocks.
        blocks = {k: v for k, v in keys_under("eval", asked).items() if k in SHORT_BLOCK_KEYS}
        settings = settings | {"eval": settings["eval"] or blocks or None}
        if "snr_db" in asked and settings["snr_db"] is None:
            return settings
        snr_db = snr_in_force(built["channel"], settings["snr_db"], settings["constraint"])
        return settings | {"snr_db": snr_db}

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        self.channel = channel = self.build("channel")
        if channel.files:
            self.hashes["channel_hash"] = fingerprint(channel.files)
        self.method = {
            "model": self.build("model"),
            "estimator": self.build("estimator"),
            "train": self.settings["train"],
        }
        if files := getattr(self.method["model"], "files", None):
            self.hashes["points_hash"] = fingerprint(files)
        constraint = constraint_on(channel, config.snr_db, self.settings["constraint"])
        # A sweep checks all of its jobs before it runs the first.
        wanted = section(Evaluation, "eval", self.settings["eval"], {})
        problem = Problem(channel, constraint, wanted, config.seed, config.trials, config.objective)
        choose_method(channel, **self.method).check(problem)
        self.labels = Row(
            "capacity",
            channel=self.name("channel"),
            constraint=channel.label(constraint),
            model=self.name("model"),
            estimator=self.name("estimator"),
            snr_db=config.snr_db,
            seed=config.seed,
        )

    def run(self, folder: RunFolder) -> Iterator[Row]:
        config = self.config
        seeds = range(config.seed, config.seed + config.trials)

        def watch(search: CapacitySearch) -> Callable[[], None]:
            return self.checkpoint(
                folder, search, lambda: list(self.rows(trace_of(search.trace(), seeds)))
            )

        if self.channel.description:
            print(self.channel.description, file=sys.stderr)
        result = channel_capacity(
            self.channel,
            snr_db=config.snr_db,
            objective=config.objective,
            seed=config.seed,
            trials=config.trials,
            device=str(self.device),
            watch=watch,
            **self.settings["constraint"],
            evaluation=self.settings["eval"],
            **self.method,
        )
        self.labels = replace(self.labels, **result.labels)
        for note in result.notes:
            print(note, file=sys.stderr)
        if "critic" in result.networks:
            self.write_trace(folder, list(self.rows(result.trace)))
        for name, network in result.networks.items():
            save_weights(folder / f"{name}.safetensors", network)
        laws = {"input_law": result.learned_input, "optimal_input": result.optimal_input}
        laws["spectrum"] = result.spectrum
        for name, law in laws.items():
            if law is not None:
                write_text(folder / f"{name}.csv", law.to_csv(index=False, lineterminator="\n"))
        yield from self.rows(result.quantities)
        failed = [f"seed {q.seed} at step {q.step}" for q in result.quantities if q.value is None]
        require(not failed, f"the loss was not finite for {', '.join(failed)}; see {folder.path}")
