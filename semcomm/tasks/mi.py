"""task=mi: the mutual information of the rows in a file."""

import math
import time
from collections.abc import Iterator, Mapping
from typing import ClassVar

from semcomm.estimators import Estimator
from semcomm.files import fingerprint
from semcomm.mi.api import DEFAULT, information_of, method_for
from semcomm.mi.method import Fit, FitSettings, Information, Method
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.samples import SampleFile
from semcomm.schema import Config
from semcomm.tasks.base import Group, Task

MEANING = """This is the mutual information at the input that the file holds, and not a capacity.
The interval allows for sampling error and for bias."""


class MiTask(Task):
    groups: ClassVar = {
        "estimator": Group((Estimator, Method), DEFAULT),
        "data": Group(SampleFile, "samples"),
    }
    sections: ClassVar = {"train": FitSettings}
    uses: ClassVar = {"trials"}
    advice: ClassVar = {
        "channel": "for the capacity behind pilots, use task=capacity channel=measured",
    }

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        self.method, source = method_for(self.build("estimator")), self.build("data")
        self.samples = source.read()
        print(source.description)
        self.hashes["data_hash"] = fingerprint(source.files)
        self.labels = Row(
            "mi", data=source.name, estimator=self.name("estimator"), seed=config.seed
        )

    def run(self, folder: RunFolder) -> Iterator[Row]:
        earlier: list[Row] = []
        started = time.process_time()

        def resumably(fit: Fit, seed: int, name: str) -> Information:
            def trace() -> list[Row]:
                return earlier + [
                    self.information_row(f"validation_value{name}", value, seed=seed, step=step)
                    for step, value in fit.trace().items()
                    if math.isfinite(value)
                ]

            checkpoint = self.checkpoint(folder, fit, trace, f"-{seed}{name}")
            found = fit.run(checkpoint)
            checkpoint.save()
            earlier[:] = trace()
            return found

        seeds = range(self.config.seed, self.config.seed + self.config.trials)
        settings = FitSettings(**self.settings["train"] or {})
        found = information_of(
            self.samples, self.method, seeds, self.device, settings, resumably, with_rate=True
        )
        for note in found.notes:
            print(note)
        yield from self.rows(found.quantities)
        yield self.row("cpu_seconds", time.process_time() - started, unit="s")

    def present(self, folder: RunFolder, report: str) -> None:
        print(f"{MEANING}\n\n{report}")
