"""task=region: `rate_region`, with its boundary and inputs written to a folder."""

import sys
from collections.abc import Iterator

from semcomm.files import fingerprint, write_text
from semcomm.multiuser.keys import RegionKeys
from semcomm.multiuser.problem import RegionProblem
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Task
from semcomm.tasks.capacity import CALL_RECORD

MEANING = "The estimate is the largest sum rate found. region.csv has the whole boundary."


class RegionTask(RegionKeys, Task):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        channel, model, estimator = map(self.build, ("channel", "model", "estimator"))
        if channel.files:
            self.hashes["channel_hash"] = fingerprint(channel.files)
        self.problem = RegionProblem(self.settings, channel, model, estimator)
        self.labels = Row(
            "region",
            channel=self.name("channel"),
            constraint=self.problem.label,
            model=self.name("model"),
            estimator=self.name("estimator"),
            snr_db=config.snr_db,
            seed=config.seed,
        )

    def run(self, folder: RunFolder) -> Iterator[Row]:
        result = self.problem.solve(folder / CALL_RECORD).in_unit(self.config.unit)
        for note in result.notes:
            print(note, file=sys.stderr)
        tables = {"region": result.boundary, "inputs": result.inputs, "outer_region": result.outer}
        for name, table in tables.items():
            if table is not None:
                write_text(folder / f"{name}.csv", table.to_csv(index=False, lineterminator="\n"))
        yield from self.rows(result.quantities)
        (folder / CALL_RECORD).unlink(missing_ok=True)

    def present(self, folder: RunFolder, report: str) -> None:
        print(f"{MEANING}\n\n{report}")
