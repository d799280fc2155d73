"""task=evaluate: score a finished link on another channel, SNR grid or corpus."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Group, Settings
from semcomm.tasks.links import CHANNEL, PHY, StoredLinkTask
from semcomm.tasks.scoring import ScoringTask
from semcomm.text.corpus import Corpus, Source
from semcomm.text.corpus.own import PROSE
from semcomm.text.corpus.splits import SPLITS
from semcomm.text.evaluation import ScoringSettings


class EvaluateTask(ScoringTask, StoredLinkTask):
    groups: ClassVar = {"channel": CHANNEL, "phy": PHY, "data": Group(Source)}
    sections: ClassVar = {"eval": ScoringSettings}
    uses: ClassVar = {"run"}

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        """Other text takes the place of the link's own, with the keys that named or read that."""
        data = settings["data"]
        if data.keys() >= {*SPLITS} and (new := asked.get("data.path") or asked.get("data.test")):
            stale = ["path", *SPLITS] + ["column"] * (Path(str(new)).suffix.lower() in PROSE)
            data = data | {key: None for key in stale if f"data.{key}" not in asked}
        return super().completed(settings | {"data": data}, built, asked)

    def open_corpus(self, source: Source, runs: list[Path]) -> Corpus:
        return self.opened.corpus(source, runs)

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
