"""task=evaluate with nothing but new metrics: it scores the sentences that the run has kept."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from semcomm.files import existing, fingerprint, write_text
from semcomm.resolver import Group, Settings
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row, read_results
from semcomm.schema import Config
from semcomm.tasks.links import LinkTask, sentence_table, write_sentences
from semcomm.text.corpus import Source
from semcomm.text.kept import RECEIVED, keep_received, rescore
from semcomm.text.settings import ScoringSettings

NEW_SCORES = {"eval.metrics", "eval.classifier"}
TERMS = {"channel", "phy", "data", "eval", "seed", "unit"}  # any of these needs a new transmission
FACTS = ("corpus", "sentences_scored", "kept_form", "delivers_labels")


def asks_only_for_scores(asked: Settings) -> bool:
    terms = {key for key in asked if key.partition(".")[0] in TERMS}
    folder = RunFolder(Path(str(asked.get("run"))).expanduser())
    return (
        bool(terms) and terms <= NEW_SCORES and (folder / RECEIVED).is_file() and folder.is_finished
    )


class RescoreTask(LinkTask):
    """Its folder has the earlier run's settings and rows, and the new metrics beside them."""

    groups: ClassVar = LinkTask.groups | {"data": Group(Source)}
    sections: ClassVar = {"eval": ScoringSettings}
    uses: ClassVar = {"run"}

    @classmethod
    def inherited(cls, settings: Settings) -> Settings:
        stored = RunFolder(existing(settings["run"], "run")).config
        keys = ("model", "estimator", "prior", "harq", "symbols_per_word", "seed", "unit", "names")
        return {key: stored.get(key) for key in (*keys, *cls.groups)}

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        stored = RunFolder(existing(settings["run"], "run")).config["eval"]
        new = {key: value for key, value in settings["eval"].items() if f"eval.{key}" in asked}
        return settings | {"eval": stored | {"metrics": []} | new}

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.earlier = RunFolder(existing(config.run, "run"))
        self.earlier.require_whole()
        self.hashes |= self.earlier.record["hashes"]
        self.hashes["received_hash"] = fingerprint([self.earlier / RECEIVED])
        keys, before = self.settings["eval"], self.earlier.config["eval"]
        is_same = keys["classifier"] == before["classifier"]  # then its rows are only copied
        self.scoring = ScoringSettings(**keys | ({"classifier": None} if is_same else {}))

    def run(self, folder: RunFolder) -> Iterator[Row]:
        print(f"Scoring the sentences kept in {self.earlier.path}", file=sys.stderr)
        points, record = rescore(self.earlier, self.scoring, self.device), self.earlier.record
        keep_received(folder, points)
        write_text(folder / "examples.txt", (self.earlier / "examples.txt").read_text("utf-8"))
        new, old = sentence_table(points), pd.read_csv(self.earlier / "sentences.csv")
        write_sentences(folder, old.assign(**new.drop(columns=["snr_db", "sentence"])))
        names = list(next(iter(points.values())).by_sentence)
        rows = read_results(self.earlier / "results.csv").assign(task=self.config.task)
        for row in rows[~rows["metric"].isin(names)].to_dict("records"):
            yield Row(**{str(k): None if pd.isna(v) else v for k, v in row.items()})  # type: ignore[arg-type]
        for snr_db, point in points.items():
            yield from self.rows_at(snr_db, point.quantities)
        metrics = [
            n for n in dict.fromkeys(record["chosen_metrics"] + names) if n != "accuracy_sent"
        ]
        folder.note(**{key: record[key] for key in FACTS}, chosen_metrics=metrics)
