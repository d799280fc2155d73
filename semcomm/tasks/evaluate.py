"""task=evaluate: score a finished link on another channel, SNR grid or corpus."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Group
from semcomm.tasks.links import CHANNEL, PHY, StoredLinkTask
from semcomm.tasks.scoring import ScoringTask
from semcomm.text.corpus.sources import Source
from semcomm.text.evaluation import ScoringSettings


class EvaluateTask(ScoringTask, StoredLinkTask):
    groups: ClassVar = {"channel": CHANNEL, "phy": PHY, "data": Group(Source)}
    sections: ClassVar = {"eval": ScoringSettings}
    uses: ClassVar = {"run"}

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        self.open_link()
        self.prepare_scoring()

    def run(self, folder: RunFolder) -> Iterator[Row]:
        self.announce_corpus(folder)
        keys = self.settings["eval"]
        points = self.opened.evaluate(self.corpus, seed=self.config.seed, phy=self.phy, **keys)
        folder.note(calibration=self.opened.calibration)
        yield from self.score_rows(folder, points)
