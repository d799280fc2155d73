"""task=text: train a link if it learns, then score it against SNR."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import NoneType
from typing import Any, ClassVar

from tqdm import tqdm

from semcomm.estimators import Estimator
from semcomm.runs.checkpoints import load_arrays, save_arrays, save_weights
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Group, Settings
from semcomm.tasks.links import CHANNEL, PHY
from semcomm.tasks.scoring import ScoringTask
from semcomm.text import information, terms
from semcomm.text.corpus.sources import Source
from semcomm.text.evaluation import ScoringSettings, score_link
from semcomm.text.harq import Harq
from semcomm.text.language import Prior
from semcomm.text.link import Link
from semcomm.text.opened import TABLES, WEIGHTS, make_link, unused_parts
from semcomm.text.phy import medium_of
from semcomm.text.tables import from_arrays
from semcomm.text.training import Trainer, TrainingSettings


class TextTask(ScoringTask):
    groups: ClassVar = {
        "channel": CHANNEL,
        "phy": PHY,
        "model": Group(Link, "deepsc", handed_over=("symbols_per_word",)),
        "prior": Group((Prior, NoneType), "ngram"),
        "estimator": Group((Estimator, NoneType)),
        "data": Group(Source, "sotu"),
    }
    sections: ClassVar = {"train": TrainingSettings, "eval": ScoringSettings, "harq": Harq}
    uses: ClassVar = {"symbols_per_word"}

    @classmethod
    def preferences(cls, part: object, task: str) -> Settings:
        unused = unused_parts(part) if isinstance(part, Link) else []
        return super().preferences(part, task) | dict.fromkeys(unused)

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        self.link: Any = make_link(self.settings)
        self.estimator = self.checked("estimator", information.for_text)
        if self.link.learns:
            self.training = TrainingSettings(**self.settings["train"])
            self.checked("channel", lambda channel: medium_of(channel).require_gradient())
        self.prepare_scoring()

    def run(self, folder: RunFolder) -> Iterator[Row]:
        self.announce_corpus(folder)
        link, corpus, seed = self.link, self.corpus, self.config.seed
        with tqdm(total=3, desc="preparing the link", leave=False, disable=None) as bar:
            if not (folder / TABLES).exists():
                save_arrays(folder / TABLES, terms.tabulate(link, corpus, seed))
            bar.update()
            tables = load_arrays(folder / TABLES)
            terms.build(link, tables, self.device, seed)
            folder.note(**from_arrays(tables).get("provenance", {}))
            bar.update()
            folder.note(calibration=terms.calibrate(link, corpus, self.phy))
        trained = self._train(folder) if link.learns else []
        yield from self.score_rows(
            folder, score_link(link, corpus, self.phy, self.scoring, seed, corpus.train)
        )
        yield from trained

    def _train(self, folder: RunFolder) -> list[Row]:
        trainer = Trainer(
            self.link, self.corpus, self.phy, self.estimator, self.config.seed, self.training
        )
        low, high = self.training.snr_db

        def trace() -> list[Row]:
            return list(self.rows_at(low if low == high else None, trainer.trace()))

        checkpoint = self.checkpoint(folder, trainer, trace)
        trainer.run(checkpoint)
        checkpoint.save()
        folder.note(calibration=trainer.finish())
        save_weights(folder / WEIGHTS, self.link)
        kept = (None, trainer.best["step"])
        return [
            *(replace(row, step=None) for row in trace() if row.step in kept),
            self.row("train_sentences_per_second", trainer.sentences / trainer.seconds, unit="1/s"),
            self.row("train_seconds", trainer.seconds, unit="s"),
        ]
