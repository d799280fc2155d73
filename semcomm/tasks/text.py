"""task=text makes a link and scores it against SNR. task=evaluate scores a finished one again."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import NoneType
from typing import Any, ClassVar

from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.files import existing, fingerprint, fingerprint_bytes, write_text
from semcomm.resolver import Group, Settings
from semcomm.runs.checkpoints import Checkpoint
from semcomm.runs.folder import RunFolder
from semcomm.runs.migrations import is_ours
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Task
from semcomm.tasks.links import LinkTask, StoredLinkTask, sentence_table, write_sentences
from semcomm.tasks.rescore import RescoreTask, asks_only_for_scores
from semcomm.text.assembly import link_groups
from semcomm.text.corpus import Corpus, Source, load_corpus
from semcomm.text.corpus.earlier import as_read_before
from semcomm.text.corpus.own import PROSE
from semcomm.text.corpus.splits import SPLITS
from semcomm.text.evaluation import SAME_AT_EVERY_SNR, meaning_scores, score_link
from semcomm.text.harq import Harq
from semcomm.text.kept import keep_received
from semcomm.text.link import Link
from semcomm.text.metrics import Received
from semcomm.text.settings import ScoringSettings, TrainingSettings
from semcomm.text.stored import NewLink
from semcomm.text.training import Trainer


def _examples(points: dict[float, Received], count: int) -> str:
    lines = []
    for snr_db, point in points.items():
        lines.append(f"Es/N0 = {snr_db:g} dB")
        for sent, received in zip(point.sent[:count], point.lines, strict=False):
            lines += [f"  sent:     {sent}", f"  received: {received}", ""]
    return "\n".join(lines)


TRIED_SENTENCES = 8
MOST_SYMBOLS_PER_WORD = 16.0  # for a code that adapts: enough for whole sentences at 0 dB on AWGN


class ScoringTask(LinkTask):
    link: Link  # once it has been scored
    advice: ClassVar = {
        "snr_db": "use eval.snr_db, or train.snr_db for training",
        "trials": "sweep the seed, as in -m seed=0,1,2",
        "constraint": "links send unit mean energy, and eval.snr_db sets the noise",
    }

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        """Paths are stored whole, so that task=evaluate finds the corpus from any folder."""
        whole = {
            key: str(existing(path, f"data.{key}").absolute())
            for key, path in settings["data"].items()
            if key in ("path", *SPLITS) and isinstance(path, str) and "${" not in path
        }
        # A layer that was given as an object holds the channel, which has its own group.
        phy = {key: value for key, value in settings["phy"].items() if key != "channel"}
        return settings | {"data": settings["data"] | whole, "phy": phy}

    def read_corpus(self) -> None:
        """The last step of construction, so that no other refusal waits for a download."""
        config, self.scoring = self.config, ScoringSettings(**self.settings["eval"])
        # This run if it resumes, and its sweep's other jobs, all share one corpus.
        runs = [Path(config.out).expanduser()] if config.out else []
        if config.sweep and runs:
            runs += [path.parent for path in runs[0].glob("*/run.json")]
        self.corpus = self.open_corpus(self.build("data"), runs)
        self.hashes["corpus_hash"] = self.corpus.hash
        if labels := self.corpus.labels:
            self.hashes["label_hash"] = fingerprint_bytes(repr(sorted(labels.items())).encode())

    def open_corpus(self, source: Source, runs: list[Path]) -> Corpus:
        raise NotImplementedError

    def score(self, folder: RunFolder) -> tuple[dict[float, Received], list[Row]]:
        """The scores at each SNR, and any further rows."""
        raise NotImplementedError

    def run(self, folder: RunFolder) -> Iterator[Row]:
        print(f"{self.name('data')}: {self.corpus}", file=sys.stderr)
        folder.note(corpus=str(self.corpus))
        # A fault in the user's metrics should show now, and not after training.
        tried = meaning_scores(
            self.corpus, replace(self.scoring, sentences=TRIED_SENTENCES), self.device
        )
        tried.of(tried.sent)
        points, further = self.score(folder)
        write_text(folder / "examples.txt", _examples(points, self.scoring.examples))
        write_sentences(folder, sentence_table(points))
        keep_received(folder, points)
        same = SAME_AT_EVERY_SNR - {"papr_db"} if self.phy.tells_snr else SAME_AT_EVERY_SNR
        for snr_db, point in points.items():
            varying = (q for q in point.quantities if q.metric not in same)
            yield from self.rows_at(snr_db, varying)
        yield from self.rows(q for q in point.quantities if q.metric in same)
        yield from further
        self.print_notes(point)
        folder.note(
            sentences_scored=len(point.sent),
            chosen_metrics=[name for name in (*tried.metrics, "accuracy") if name in point],
            kept_form=self.link.keeps_form,
            delivers_labels=self.link.delivers_labels,
        )


class TextTask(ScoringTask):
    groups: ClassVar = {
        **LinkTask.groups,
        **link_groups("deepsc"),
        "estimator": Group((Estimator, NoneType)),
        "data": Group(Source, "sotu"),
    }
    sections: ClassVar = {"train": TrainingSettings, "eval": ScoringSettings, "harq": Harq}
    uses: ClassVar = {"symbols_per_word"}

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        """A link that classifies uses the scoring's classifier. One that adapts gets more room."""
        model = settings["model"]
        has_rate = settings["symbols_per_word"] or "symbols_per_word" in model
        if settings["phy"].get("feedback") == "snr" and built["model"].has_modes and not has_rate:
            settings = settings | {"symbols_per_word": MOST_SYMBOLS_PER_WORD}
        if is_ours(model) and model.get("classifier", ...) is None:
            settings = settings | {"model": model | {"classifier": settings["eval"]["classifier"]}}
        return super().completed(settings, built, asked)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.new = NewLink(self.settings, self.phy, self.device)
        if self.new.earlier:
            self.hashes["init_hash"] = fingerprint(self.new.earlier.files)
        self.read_corpus()

    def open_corpus(self, source: Source, runs: list[Path]) -> Corpus:
        corpus = load_corpus(as_read_before(source, runs) or source)
        require(corpus.train, "data has no training text: set data.train or data.path")
        return corpus

    def score(self, folder: RunFolder) -> tuple[dict[float, Received], list[Row]]:
        def resume(trainer: Trainer) -> Checkpoint:
            return self.checkpoint(
                folder, trainer, lambda: list(self.rows_at(trainer.only_snr_db, trainer.trace()))
            )

        new, corpus, rows = self.new, self.corpus, list[Row]()
        self.link = new.link
        if trainer := new.make(corpus, folder, resume):
            rows += self.rows_at(trainer.only_snr_db, trainer.summary())
            rows += self.rows(trainer.speed())
        return score_link(
            new.link, corpus, new.phy, self.scoring, new.seed, new.trained_on(corpus)
        ), rows


class EvaluateTask(ScoringTask, StoredLinkTask):
    groups: ClassVar = LinkTask.groups | {"data": Group(Source)}
    sections: ClassVar = {"eval": ScoringSettings}
    uses: ClassVar = {"run"}

    @classmethod
    def variant(cls, asked: Settings) -> type[Task]:
        return RescoreTask if asks_only_for_scores(asked) else cls

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        """Other text takes the place of the link's own, with the keys that named or read that."""
        data = settings["data"]
        if data.keys() >= {*SPLITS} and (new := asked.get("data.path") or asked.get("data.test")):
            stale = ["path", *SPLITS] + ["column", "label"] * (
                Path(str(new)).suffix.lower() in PROSE
            )
            data = data | {key: None for key in stale if f"data.{key}" not in asked}
        return super().completed(settings | {"data": data}, built, asked)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.read_corpus()

    def open_corpus(self, source: Source, runs: list[Path]) -> Corpus:
        return self.stored.corpus(source, runs)

    def score(self, folder: RunFolder) -> tuple[dict[float, Received], list[Row]]:
        keys = self.settings["eval"]
        points = self.stored.evaluate(self.corpus, seed=self.config.seed, phy=self.phy, **keys)
        self.link = self.stored.link
        folder.note(calibration=self.stored.calibration)
        return points, []
