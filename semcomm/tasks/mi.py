"""task=mi: the mutual information of the pairs in a file."""

import math
from collections.abc import Iterator, Mapping
from typing import ClassVar

from semcomm.errors import require
from semcomm.estimators import ChiSquare, DineLstm, Estimator
from semcomm.files import fingerprint
from semcomm.mi import FitSettings, Information, Ksg
from semcomm.mi.cross_fit import CrossFit
from semcomm.mi.scaling import Pairs
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.samples import SampleFile
from semcomm.schema import Config
from semcomm.tasks.base import Group, Task

ESTIMATORS = "mine, smile, infonce, nwj, tuba, js, dine, chi2, classifier or ksg"
MEANING = "This is the mutual information at the input that the file holds, and not a capacity."


class MiTask(Task):
    groups: ClassVar = {
        "estimator": Group((Estimator, Ksg), "mine"),
        "data": Group(SampleFile, "samples"),
    }
    sections: ClassVar = {"train": FitSettings}
    uses: ClassVar = {"trials"}
    advice: ClassVar = {
        "channel": "for the capacity behind pilots, use task=capacity channel=measured",
    }

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        self.estimator = estimator = self.build("estimator")
        self.require_fit("estimator", not isinstance(estimator, DineLstm), ESTIMATORS)
        source = self.build("data")
        samples = source.read()
        print(source.description)
        self.pairs = Pairs(samples.x.values, samples.y.values)
        self.hashes["data_hash"] = fingerprint(source.files)
        if isinstance(estimator, Ksg):
            estimator.check(self.pairs)
        require(
            not isinstance(estimator, ChiSquare) or all(s.shape[1] == 1 for s in self.pairs),
            "estimator=chi2 needs one column of x and one of y; choose mine",
        )
        self.labels = Row(
            "mi", data=source.name, estimator=self.name("estimator"), seed=config.seed
        )

    def _cross_fit(self, folder: RunFolder, seed: int, earlier: list[Row]) -> Information:
        """One trial. Its trace joins the `earlier` ones."""
        settings = FitSettings(**self.config.train)
        fit = CrossFit(self.pairs, self.estimator, seed, self.device, settings)

        def trace() -> list[Row]:
            return earlier + [
                self.information_row("validation_value", value, seed=seed, step=step)
                for step, value in fit.trace().items()
                if math.isfinite(value)
            ]

        checkpoint = self.checkpoint(folder, fit, trace, f"-{seed}")
        found = fit.run(checkpoint)
        checkpoint.save()
        earlier[:] = trace()
        return found

    def run(self, folder: RunFolder) -> Iterator[Row]:
        trace: list[Row] = []
        for seed in range(self.config.seed, self.config.seed + self.config.trials):
            if isinstance(self.estimator, Ksg):
                found = self.estimator.information(self.pairs, seed)
            else:
                found = self._cross_fit(folder, seed, trace)
            value, stderr, low, high, flag = found
            yield self.information_row("estimate", value, stderr, seed=seed, flag=flag)
            yield self.information_row("interval_low", low, seed=seed)
            yield self.information_row("interval_high", high, seed=seed)
        yield self.row("rows", len(self.pairs.x), unit="count", kind="exact")

    def present(self, folder: RunFolder, report: str) -> None:
        print(f"{MEANING}\nThe 95 % interval covers sampling error, not bias.\n\n{report}")
