"""task=mi: the mutual information of the rows in a file, or the rate of a capture."""

import math
import time
from collections.abc import Iterator
from typing import ClassVar

from semcomm.captures.result import CaptureResult
from semcomm.estimate import Estimate
from semcomm.files import fingerprint
from semcomm.mi.api import Estimation, MiKeys, method_for
from semcomm.mi.capture import information_of
from semcomm.mi.method import Fit, FitSettings
from semcomm.resolver import Group
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.samples import SampleFile
from semcomm.schema import Config
from semcomm.tasks.base import Task

MEANING = """This is the mutual information at the input that the file holds, and not a capacity.
The interval allows for sampling error and for bias."""


class MiTask(MiKeys, Task):
    groups: ClassVar = MiKeys.groups | {"data": Group(SampleFile, "samples")}
    advice: ClassVar = {
        "channel": "for the capacity behind pilots, use task=capacity channel=measured",
    }

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.method, source = method_for(self.build("estimator")), self.build("data")
        self.samples, self.hints = source.read(), source.hints
        print(source.description)
        self.hashes["data_hash"] = fingerprint(source.files)
        self.labels = Row(
            "mi", data=source.name, estimator=self.name("estimator"), seed=config.seed
        )

    def run(self, folder: RunFolder) -> Iterator[Row]:
        earlier: list[Row] = []
        started = time.process_time()

        def resumably(fit: Fit, seed: int, name: str) -> Estimate:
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
        estimation = Estimation(self.method, seeds, self.device, settings, resumably)
        found = information_of(self.samples, estimation, self.hints)
        if isinstance(found, CaptureResult):
            found.save(folder.path)
        for note in found.notes:
            print(note)
        yield from self.rows(found.quantities)
        yield self.row("cpu_seconds", time.process_time() - started, unit="s")

    def present(self, folder: RunFolder, report: str) -> None:
        print(f"{MEANING}\n\n{report}")
