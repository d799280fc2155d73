"""A link in a run folder: making it there, and opening it to send text or to score it again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import pandas as pd
import torch
from tqdm import tqdm

from semcomm import parts
from semcomm.errors import UserError, require
from semcomm.files import existing
from semcomm.resolver import Settings
from semcomm.result import require_unit
from semcomm.runs.checkpoints import (
    Checkpoint,
    load_arrays,
    load_weights,
    save_arrays,
    save_weights,
)
from semcomm.runs.device import library_call, select_device
from semcomm.runs.folder import RunFolder, require_record
from semcomm.runs.results import read_results
from semcomm.text import kept, terms, weights
from semcomm.text.adaptation import adapt
from semcomm.text.assembly import (
    AnyChannel,
    AnyLayer,
    AnyText,
    as_source,
    make_layer,
    make_link,
    naming_option,
)
from semcomm.text.corpus import Corpus, Files, Sotu, Source, load_corpus
from semcomm.text.corpus.earlier import as_read_before
from semcomm.text.corpus.prepared import DRAWN_SPLIT, GIVEN_SPLIT
from semcomm.text.evaluation import score_link
from semcomm.text.information import for_text
from semcomm.text.link import Link
from semcomm.text.metrics import Received
from semcomm.text.phy import PhysicalLayer
from semcomm.text.sending import DEFAULT_SNR_DB, require_sendable, send_text
from semcomm.text.settings import ScoringSettings, TrainingSettings
from semcomm.text.tables import Tables
from semcomm.text.training import Trainer

TABLES, WEIGHTS = "tables.safetensors", "link.safetensors"


class NewLink:
    """A link as a job's settings describe it. Construction refuses what can't be trained."""

    def __init__(self, settings: Settings, phy: PhysicalLayer, device: torch.device) -> None:
        self.seed, self.phy, self.device = settings["seed"], phy, device
        self.settings, self.earlier = settings, cast(StoredLink | None, None)
        self.link: Any = make_link(settings)
        with naming_option(settings, "estimator"):
            self.estimator = for_text(parts.build("estimator", settings["estimator"]))
        if self.link.learns:
            self.training = TrainingSettings(**settings["train"])
            with naming_option(settings, "channel"):
                self.phy.medium.require_gradient()
            if init := self.training.init:
                self.earlier = StoredLink(existing(init, "train.init"), str(device))
                require(
                    len(self.earlier.files) > 1, f"train.init: the link in {init} has no weights"
                )

    def _tables(self, corpus: Corpus) -> Tables:
        """Weights that were trained on other text need that text's vocabulary."""
        tables, earlier = terms.tabulate(self.link, corpus, self.seed), self.earlier
        if earlier is None or earlier.folder.record["hashes"]["corpus_hash"] == corpus.hash:
            return tables
        classes = {name: table for name, table in tables.items() if name.startswith(terms.CLASSES)}
        return tables | load_arrays(earlier.folder / TABLES) | classes

    def _built_again(self, folder: RunFolder) -> Any:
        link = make_link(self.settings)
        terms.build(link, load_arrays(folder / TABLES), self.device, self.seed + 1)
        return link

    def trained_on(self, corpus: Corpus) -> list[str] | None:
        """Its training text with that of earlier stages, or None if some isn't at hand."""
        earlier = self.earlier.trained_on(corpus) if self.earlier else []
        return None if earlier is None else corpus.train + earlier

    def make(
        self, corpus: Corpus, folder: RunFolder, resume: Callable[[Trainer], Checkpoint]
    ) -> Trainer | None:
        """Tabulate, build, calibrate and train the link, and store it. Returns any trainer.

        What the folder already holds is kept. `resume` restores a trainer from its checkpoint.
        """
        link = self.link
        with tqdm(total=3, desc="preparing the link", leave=False, disable=None) as bar:
            if not (folder / TABLES).exists():
                save_arrays(folder / TABLES, self._tables(corpus))
            bar.update()
            folder.note(**terms.build(link, load_arrays(folder / TABLES), self.device, self.seed))
            if self.earlier:
                weights.start_from(link, cast(Any, self.earlier.link))
            bar.update()
            folder.note(calibration=terms.calibrate(link, corpus, self.phy))
        if not link.learns:
            return None
        found = weights.pretrained_weights(link, lambda: self._built_again(folder))
        pretrained = folder.record.get("pretrained_weights", found)  # a resumed run keeps its own
        folder.note(pretrained_weights=pretrained)
        trainer = Trainer(
            link, corpus, self.phy, self.estimator, self.seed, self.training, pretrained
        )
        checkpoint = resume(trainer)
        trainer.run(checkpoint)
        checkpoint.save()
        folder.note(calibration=trainer.finish())
        save_weights(
            folder / WEIGHTS, link, partial(weights.without_pretrained, checksums=pretrained)
        )
        return trainer


class StoredLink:
    """A finished link, as `train_link` and `open_link` return it.

    It reads its tables and weights when they are first needed.

    Args:
        folder: The run's folder.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        unit: `nats` or `bits`, for the amounts of information among the scores.

    Examples:
        >>> import semcomm
        >>> link = semcomm.StoredLink("outputs/my-link")  # doctest: +SKIP
        >>> link.evaluate(snr_db=[0, 6], channel="awgn")[6]["bleu4"]  # doctest: +SKIP
    """

    def __init__(self, folder: str | Path, device: str = "auto", unit: str = "nats") -> None:
        require_unit(unit)
        self.folder = RunFolder(existing(folder, "run"))
        self.device, self.unit = select_device(device), unit
        require_record(self.folder.path)
        record = self.folder.record
        require(
            (record.get("task"), record.get("status")) == ("text", "finished"),
            f"run: {folder} is no finished task=text run; in a sweep, name one job's folder",
        )
        self.settings = self.folder.config
        self.folder.require_whole("*.safetensors")
        self.files = [self.folder / n for n in (TABLES, WEIGHTS) if (self.folder / n).exists()]
        self.calibration = self.trained_calibration = record["calibration"]

    def __repr__(self) -> str:
        names = self.settings["names"]
        return (
            f"<{names['model']} for {names['data']} on {names['channel']}, in {self.folder.path}>"
        )

    @property
    def results(self) -> pd.DataFrame:
        """The run's own scores, a row for each metric and SNR, as in its results.csv."""
        return read_results(self.folder / "results.csv")

    @cached_property
    def link(self) -> Link:
        """The transmitter and the receiver themselves."""
        self.folder.announce_origin()
        with library_call():
            link: Any = make_link(self.settings)
            terms.build(link, load_arrays(self.folder / TABLES), self.device, self.settings["seed"])
            if link.learns:
                left_out = self.folder.record.get("pretrained_weights", {})
                complete = partial(weights.with_pretrained, link=link, checksums=left_out)
                load_weights(self.folder / WEIGHTS, link.eval(), complete)
            if self.settings["phy"].get("feedback") == "snr":
                link.known_snr_db = terms.NOMINAL_SNR_DB  # as when it was calibrated
            terms.configure(link, self.calibration)
        return link

    @library_call()
    @parts.checked
    def send(
        self,
        text: str,
        snr_db: float = DEFAULT_SNR_DB,
        channel: AnyChannel = None,
        seed: parts.Seed = 0,
        phy: AnyLayer = None,
        unit: str | None = None,
    ) -> Received:
        """Send any text, as `semcomm task=send run=FOLDER` does.

        No corpus is read, so the link sends as many symbols as in its run, and the overheads of
        another layer come on top. With `feedback="snr"`, it adapts on its own validation text.

        Args:
            text: One string. Each of its lines gives one received line.
            snr_db: Es/N0 in dB.
            channel: A name, a `Channel` or a function. By default, the run's own.
            seed: For the fades and the noise.
            phy: A physical layer's name, or a layer with its channel. By default, the run's own.
            unit: `nats` or `bits`. By default, the link's.
        """
        layer, self.calibration = make_layer(self.settings, phy, channel), self.trained_calibration
        self.link.known_snr_db = None
        terms.configure(self.link, self.calibration, layer)
        if not layer.puncture:
            layer.kept_share = 1.0
        if layer.tells_snr:
            require_sendable(text, snr_db)
            adapt(self.link, self.corpus(self._own_source()), layer, snr_db)
        return send_text(self.link, text, layer, snr_db, seed).in_unit(unit or self.unit)

    @library_call()
    @parts.checked
    def evaluate(
        self,
        data: AnyText | Corpus | None = None,
        channel: AnyChannel = None,
        seed: parts.Seed = 0,
        phy: AnyLayer = None,
        unit: str | None = None,
        **keys: Any,
    ) -> dict[float, Received]:
        """Score the link at each SNR, as `semcomm task=evaluate` does.

        Args:
            data: A corpus, its name, or a path. By default, the test split of the link's own.
                A file that the link wasn't made from is scored whole.
            channel: A name, a `Channel` or a function. By default, the run's own.
            seed: For the fades and the noise.
            phy: A physical layer's name, or a layer with its channel. By default, the run's own.
            unit: `nats` or `bits`. By default, the link's.
            **keys: Those of `ScoringSettings`, such as `snr_db` and `sentences`.
        """
        require_unit(unit := unit or self.unit)
        for key in keys.keys() - (known := parts.parameters(ScoringSettings)).keys():
            raise UserError(parts.unknown_key(key, known))
        settings, layer = ScoringSettings(**keys), make_layer(self.settings, phy, channel)
        if not isinstance(data, Corpus):
            data = self.corpus(self._own_source() if data is None else as_source(data))
        # Another corpus or layer needs another rate and gain for the same budget.
        self.calibration = terms.calibrate(self.link, data, layer)
        points = score_link(self.link, data, layer, settings, seed, self.trained_on(data))
        return {snr_db: point.in_unit(unit) for snr_db, point in points.items()}

    @library_call()
    def rescore(self, metrics: Any = (), classifier: Any = None) -> dict[float, Received]:
        """Score the sentences that the run received in further ways, without sending them again.

        Args:
            metrics: `chrf`, and your functions or their import paths.
            classifier: A function from sentences to labels, or a pretrained model's name.
        """
        settings = ScoringSettings(metrics=metrics, classifier=classifier)
        return kept.rescore(self.folder, settings, self.device)

    def corpus(self, source: Source, runs: Sequence[Path] = ()) -> Corpus:
        """The text to score. A file that the link wasn't made from is all test text.

        Up to release 0.4 it was split too, and so it is again if such a score is among `runs`.
        """
        earlier = [run for run in runs if RunFolder(run).record.get("format_version", 4) < 4]
        if known := as_read_before(source, [self.folder.path, *earlier]):
            return load_corpus(known)
        if isinstance(source, Files) and source.path and list(source.splits()) == ["train"]:
            source = replace(source, path=None, test=source.path)
        return load_corpus(source)

    def _own_source(self) -> Source:
        return parts.build("data", self.settings["data"])

    def trained_on(self, corpus: Corpus) -> list[str] | None:
        """The link's training text, if it is at hand, and the scored text may overlap with it."""
        own, init = self._own_training_text(corpus), (self.settings["train"] or {}).get("init")
        if own is None or not init:
            return own
        with suppress(UserError):  # the earlier stage's folder may be gone
            earlier = StoredLink(init, "cpu").trained_on(corpus)
            return None if earlier is None else own + earlier
        return None

    def _own_training_text(self, corpus: Corpus) -> list[str] | None:
        stored = self.folder.record["hashes"]["corpus_hash"]
        if corpus.hash != stored and corpus.hash.startswith((DRAWN_SPLIT, GIVEN_SPLIT)):
            with suppress(UserError, OSError):  # it may have been moved
                own = self._own_source()
                corpus = self.corpus(own) if isinstance(own, Files | Sotu) else corpus
        return corpus.train if corpus.hash == stored else None


def open_link(folder: str | Path, device: str = "auto", unit: str = "nats") -> StoredLink:
    """Open the link that `train_link` or `semcomm task=text` stored in a folder.

    This imports the class that the folder names, so open only folders that you trust.

    Args:
        folder: The run's folder.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        unit: `nats` or `bits`, for the amounts of information among the scores.

    Returns:
        The link, with `send`, `evaluate` and `results`.

    Examples:
        >>> import semcomm
        >>> link = semcomm.open_link("outputs/my-link")  # doctest: +SKIP
        >>> print(link.send("We ship 12 units on Friday.", snr_db=12))  # doctest: +SKIP
        We ship 12 units on Friday.
    """
    stored = StoredLink(folder, device, unit)
    _ = stored.link  # so that any damage shows now
    return stored
