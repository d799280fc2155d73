"""The end of task=text and task=evaluate: a link's scores against SNR, as result rows."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from omegaconf import ListConfig

from semcomm.errors import require
from semcomm.files import existing, write_text
from semcomm.parts import Range
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.tasks.base import Settings
from semcomm.tasks.links import LinkTask
from semcomm.text import terms
from semcomm.text.corpus import load_corpus
from semcomm.text.corpus.prepared import corpus_hash
from semcomm.text.evaluation import Point, evaluate_link
from semcomm.text.metrics import as_quantities
from semcomm.text.similarity import Similarity, require_extra


@dataclass(frozen=True)
class ScoringSettings:
    snr_db: Annotated[Any, Range(-40)] = (0, 3, 6, 9, 12, 15, 18)  # inf is a noiseless channel
    sentences: Annotated[int, Range(1, 10**6)] = 3000  # or the whole split, if it is smaller
    split: str = "test"  # or validation, for tuning
    beam: Annotated[int, Range(1, 64)] = 1  # greedy
    examples: Annotated[int, Range(0, 10**6)] = 3  # sent and received sentences for each SNR
    similarity: bool = False
    similarity_model: str = "sentence-transformers/all-MiniLM-L6-v2"


def as_list(value: Any) -> list[float]:
    """A setting that may be one number or a list of them."""
    values = value if isinstance(value, ListConfig) else [value]
    return [float(number) for number in values if number is not None]


def _examples(sentences: list[str], points: list[Point], count: int) -> str:
    lines = []
    for point in points:
        lines.append(f"Es/N0 = {point.snr_db:g} dB")
        for sent, received in zip(sentences[:count], point.received, strict=False):
            lines += [f"  sent:     {sent}", f"  received: {received}", ""]
    return "\n".join(lines)


class ScoringTask(LinkTask):
    advice: ClassVar = {
        "snr_db": "use eval.snr_db, or train.snr_db for training",
        "trials": "sweep the seed, as in -m seed=0,1,2",
        "constraint": "links send unit mean energy, and eval.snr_db sets the noise",
    }

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        """The corpus's path is stored whole, so that task=evaluate finds it from any folder."""
        if (path := settings["data"].get("path")) and "${" not in path:
            whole = str(existing(path, "data.path").absolute())
            return settings | {"data": settings["data"] | {"path": whole}}
        return settings

    def prepare_scoring(self) -> None:
        """Build the channel, check the `eval` keys, and open the corpus."""
        settings = self.config.eval
        self.make_channel()
        require(as_list(settings.snr_db), "eval.snr_db is empty")
        require(
            settings.split in ("test", "validation"),
            f"eval.split is {settings.split!r}; choose test or validation",
        )
        if settings.similarity:
            require_extra()
        source = self.build("data")
        self.corpus = load_corpus(source)
        self.hashes["corpus_hash"] = corpus_hash(source)

    def announce_corpus(self, folder: RunFolder) -> None:
        print(f"{self.name('data')}: {self.corpus}", file=sys.stderr)
        folder.note(corpus=str(self.corpus))

    def calibrate(self, folder: RunFolder) -> None:
        folder.note(calibration=terms.calibrate(self.link, self.corpus))

    def score(self, folder: RunFolder) -> Iterator[Row]:
        settings = self.config.eval
        normalised = getattr(self.corpus, settings.split)[: settings.sentences]
        sentences = self.link.sendable(self.corpus, normalised)
        self.link.beam = settings.beam
        similarity = None
        if settings.similarity:
            similarity = Similarity(settings.similarity_model, normalised, self.device)
        snrs = dict.fromkeys(as_list(settings.snr_db))
        points = evaluate_link(self.link, sentences, self.phy, snrs, self.config.seed, similarity)
        write_text(folder / "examples.txt", _examples(sentences, points, settings.examples))
        folder.note(sentences_scored=len(sentences))
        for point in points:
            for found in as_quantities(point.scores):
                if found.unit != "nats":
                    fields = {"stderr": found.stderr, "unit": found.unit, "kind": found.kind}
                    yield self.row(found.metric, found.value, snr_db=point.snr_db, **fields)
        if source := points[0].scores.get("source_information_per_word"):
            yield self.information_row("source_information_per_word", source.value)
