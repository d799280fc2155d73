"""The end of task=text and task=evaluate: a link's scores against SNR, as result rows."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from semcomm.errors import require
from semcomm.files import existing, write_text
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.tasks.base import Settings
from semcomm.tasks.links import LinkTask
from semcomm.text.corpus import Corpus, Source, load_corpus
from semcomm.text.corpus.earlier import as_read_before
from semcomm.text.corpus.splits import SPLITS
from semcomm.text.evaluation import SAME_AT_EVERY_SNR, ScoringSettings
from semcomm.text.metrics import Received


def _examples(points: dict[float, Received], count: int) -> str:
    lines = []
    for snr_db, point in points.items():
        lines.append(f"Es/N0 = {snr_db:g} dB")
        for sent, received in zip(point.sent[:count], point.lines, strict=False):
            lines += [f"  sent:     {sent}", f"  received: {received}", ""]
    return "\n".join(lines)


def _by_sentence(points: dict[float, Received]) -> str:
    """Each sentence's scores, so that a report can pair two systems by sentence."""
    tables = {
        snr_db: pd.DataFrame({name: pd.Series(each) for name, each in point.by_sentence.items()})
        for snr_db, point in points.items()
    }
    joined = pd.concat(tables, names=["snr_db", "sentence"])
    return joined.to_csv(float_format="%.6g", lineterminator="\n")


class ScoringTask(LinkTask):
    advice: ClassVar = {
        "snr_db": "use eval.snr_db, or train.snr_db for training",
        "trials": "sweep the seed, as in -m seed=0,1,2",
        "constraint": "links send unit mean energy, and eval.snr_db sets the noise",
    }

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        """The corpus's paths are stored whole, so that task=evaluate finds them from any folder."""
        paths = {key: settings["data"].get(key) for key in ("path", *SPLITS)}
        whole = {
            key: str(existing(path, f"data.{key}").absolute())
            for key, path in paths.items()
            if isinstance(path, str) and "${" not in path
        }
        return settings | {"data": settings["data"] | whole}

    def open_corpus(self, source: Source, runs: list[Path]) -> Corpus:
        corpus = load_corpus(as_read_before(source, runs) or source)
        require(corpus.train, "data has no training text: set data.train or data.path")
        return corpus

    def prepare_scoring(self) -> None:
        """Build the channel, check the `eval` keys, and open the corpus."""
        self.make_channel()
        self.scoring = ScoringSettings(**self.settings["eval"])
        # This run if it resumes, and its sweep's other jobs, all share one corpus.
        runs = [Path(self.config.out).expanduser()] if self.config.out else []
        if self.config.sweep and self.config.out:
            runs += [path.parent for path in runs[-1].glob("*/run.json")]  # `out` is the sweep's
        self.corpus = self.open_corpus(self.build("data"), runs)
        self.hashes["corpus_hash"] = self.corpus.hash

    def announce_corpus(self, folder: RunFolder) -> None:
        print(f"{self.name('data')}: {self.corpus}", file=sys.stderr)
        folder.note(corpus=str(self.corpus))

    def score_rows(self, folder: RunFolder, points: dict[float, Received]) -> Iterator[Row]:
        write_text(folder / "examples.txt", _examples(points, self.scoring.examples))
        write_text(folder / "sentences.csv", _by_sentence(points))
        for snr_db, point in points.items():
            varying = (q for q in point.quantities if q.metric not in SAME_AT_EVERY_SNR)
            yield from self.rows_at(snr_db, varying)
        yield from self.rows(q for q in point.quantities if q.metric in SAME_AT_EVERY_SNR)
        for note in point.notes:
            print(note, file=sys.stderr)
        folder.note(sentences_scored=len(point.sent))
