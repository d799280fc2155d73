"""task=capacity: `channel_capacity`, with its numbers, laws and networks written to a folder."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from semcomm.capacity.api import solved
from semcomm.capacity.keys import CapacityKeys, checked_problem
from semcomm.capacity.neural import trace_of
from semcomm.capacity.search import CapacitySearch
from semcomm.errors import require
from semcomm.files import fingerprint, replacing, write_text
from semcomm.runs.checkpoints import save_weights
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Task

CALL_RECORD = "resume-calls.sqlite"


class CapacityTask(CapacityKeys, Task):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        channel, model, estimator = map(self.build, ("channel", "model", "estimator"))
        if channel.files:
            self.hashes["channel_hash"] = fingerprint(channel.files)
        if files := getattr(model, "files", None):
            self.hashes["points_hash"] = fingerprint(files)
        # A sweep checks all of its jobs before it runs the first.
        self.problem, self.method = checked_problem(self.settings, channel, model, estimator)
        self.labels = Row(
            "capacity",
            channel=self.name("channel"),
            constraint=channel.label(self.problem.constraint),
            model=self.name("model"),
            estimator=self.name("estimator"),
            snr_db=config.snr_db,
            seed=config.seed,
        )

    def run(self, folder: RunFolder) -> Iterator[Row]:
        problem = self.problem

        def watch(search: CapacitySearch) -> Callable[[], None]:
            return self.checkpoint(
                folder, search, lambda: list(self.rows(trace_of(search.trace(), problem.seeds)))
            )

        if problem.channel.description:
            print(problem.channel.description, file=sys.stderr)
        result = solved(replace(problem, watch=watch), self.method, folder / CALL_RECORD)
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
        if result.proof:
            with replacing(folder / "proof.npz") as scratch, scratch.open("wb") as file:
                np.savez_compressed(file, allow_pickle=False, **result.proof)
        yield from self.rows(result.quantities)
        failed = [f"seed {q.seed} at step {q.step}" for q in result.quantities if q.value is None]
        require(not failed, f"the loss was not finite for {', '.join(failed)}; see {folder.path}")
        (folder / CALL_RECORD).unlink(missing_ok=True)
