"""What the text tasks share: their channel and rows, and the link that `run=` names."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar

import pandas as pd

from semcomm.files import fingerprint, fingerprint_bytes, write_text
from semcomm.resolver import Settings
from semcomm.result import Quantity
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Task
from semcomm.text.assembly import LinkKeys, make_layer, naming_option
from semcomm.text.metrics import Received
from semcomm.text.stored import StoredLink


def sentence_table(points: dict[float, Received]) -> pd.DataFrame:
    """Each sentence's scores, so that a report can pair two systems by sentence."""
    tables = {
        snr_db: pd.DataFrame({name: pd.Series(each) for name, each in point.by_sentence.items()})
        for snr_db, point in points.items()
    }
    return pd.concat(tables, names=["snr_db", "sentence"]).reset_index()


def write_sentences(folder: RunFolder, table: pd.DataFrame) -> None:
    text = table.to_csv(index=False, float_format="%.6g", lineterminator="\n")
    write_text(folder / "sentences.csv", text)


class LinkTask(LinkKeys, Task):
    main_metric: ClassVar = "sentence_bleu1"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        with naming_option(self.settings, "channel"):
            self.phy = make_layer(self.settings)
        if files := self.phy.channel.files:
            self.hashes["channel_hash"] = fingerprint(files)
        names: Any = {name: self.name(name) for name in ("data", "channel", "model", "estimator")}
        self.labels = Row(config.task, seed=config.seed, **names)

    def rows_at(self, snr_db: float | None, quantities: Iterable[Quantity]) -> Iterator[Row]:
        return (replace(row, snr_db=snr_db) for row in self.rows(quantities))

    def print_notes(self, received: Received) -> None:
        for note in received.notes:
            print(note, file=sys.stderr)


class StoredLinkTask(LinkTask):
    """The link comes from `run=`, and so does each group for which the user chooses nothing."""

    @classmethod
    def inherited(cls, settings: Settings) -> Settings:
        stored = StoredLink(settings["run"], "cpu").settings
        keys = ("model", "estimator", "prior", "harq", "symbols_per_word", "names", *cls.groups)
        return {key: stored.get(key) for key in keys}

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.stored = StoredLink(self.settings["run"], str(self.device))
        self.hashes["link_hash"] = fingerprint(self.stored.files)
        setting = repr((self.stored.settings["seed"], self.stored.calibration))
        self.hashes["link_calibration_hash"] = fingerprint_bytes(setting.encode())
