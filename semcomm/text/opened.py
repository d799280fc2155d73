"""A finished run's link, opened to send text through it or to score it again."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from semcomm import parts
from semcomm.channels import Channel, FunctionChannel
from semcomm.errors import UserError, require
from semcomm.files import existing
from semcomm.runs.checkpoints import load_arrays, load_weights
from semcomm.runs.device import fast_arithmetic, select_device
from semcomm.runs.folder import RunFolder, require_record
from semcomm.text import terms
from semcomm.text.corpus import Corpus, Files, Sotu, Source, load_corpus
from semcomm.text.corpus.earlier import as_read_before
from semcomm.text.corpus.prepared import DRAWN_SPLIT, GIVEN_SPLIT
from semcomm.text.evaluation import ScoringSettings, score_link
from semcomm.text.harq import Harq
from semcomm.text.link import Link
from semcomm.text.metrics import Received
from semcomm.text.phy import PhysicalLayer
from semcomm.text.sending import send_text

TABLES, WEIGHTS = "tables.safetensors", "link.safetensors"
DEFAULT_SNR_DB = 10.0

AnyChannel = Channel | Callable | str | None
Layer = PhysicalLayer | str | None


def unused_parts(link: Link) -> list[str]:
    """Of `prior` and `harq`, those that the link's constructor doesn't take by keyword alone."""
    taken = [name for name, p in parts.parameters(type(link)).items() if p.kind == p.KEYWORD_ONLY]
    return [name for name in ("prior", "harq") if name not in taken]


def make_link(settings: dict[str, Any]) -> Link:
    """The link of a run's settings, not yet built, with the rate that it will be held to."""
    rate = settings["symbols_per_word"]
    keys = settings["model"] | ({"symbols_per_word": rate} if rate else {})
    given = {
        "prior": parts.build("prior", settings.get("prior") or {}),
        "harq": settings.get("harq") and Harq(**settings["harq"]),
    }
    link = parts.build("model", keys | {name: part for name, part in given.items() if part})
    # What was asked of the constructor counts, whatever it made of that.
    argument = parts.parameters(type(link)).get("symbols_per_word")
    link.stated_rate = keys.get("symbols_per_word", argument and argument.default)
    return link


def _part(settings: dict[str, Any], group: str, given: Any) -> Any:
    if given is None:
        return parts.build(group, settings[group])
    return parts.make(group, given) if isinstance(given, str) else given


def make_layer(settings: dict[str, Any], phy: Layer, channel: AnyChannel) -> PhysicalLayer:
    """The layer and channel of these settings, unless others are given.

    It is a new object each time, since calibration sets it.
    """
    if isinstance(phy, PhysicalLayer):
        require(channel is None, "a layer comes with its channel: leave out `channel`")
        return copy.copy(phy)
    require(
        phy is None or isinstance(phy, str),
        "phy must be a name, or a layer with its channel, such as Pilots(Rician(), qam=16)",
    )
    if callable(channel) and not isinstance(channel, Channel | type):
        channel = FunctionChannel(channel)
    keys = settings["phy"] if phy is None else parts.option_file("phy", phy)
    return parts.build("phy", keys | {"channel": _part(settings, "channel", channel)})


class OpenedLink:
    """The tables and weights are read when they are first needed."""

    def __init__(self, folder: str | Path, device: str = "auto") -> None:
        self.folder, self.device = RunFolder(existing(folder, "run")), select_device(device)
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

    @cached_property
    def link(self) -> Link:
        self.folder.announce_origin()
        link = make_link(self.settings)
        terms.build(link, load_arrays(self.folder / TABLES), self.device, self.settings["seed"])
        if link.learns:
            load_weights(self.folder / WEIGHTS, link.eval())  # type: ignore[attr-defined]
        terms.configure(link, self.calibration)
        return link

    @fast_arithmetic()
    def send(
        self,
        text: str,
        snr_db: float = DEFAULT_SNR_DB,
        channel: AnyChannel = None,
        seed: int = 0,
        phy: Layer = None,
    ) -> Received:
        """Any text, at Es/N0 = `snr_db`, on the run's own channel and layer unless given others.

        No corpus is read, so the link sends as many symbols as in its run, and the overheads of
        another layer come on top.
        """
        layer, self.calibration = make_layer(self.settings, phy, channel), self.trained_calibration
        terms.configure(self.link, self.calibration, layer)
        if not layer.puncture:
            layer.kept_share = 1.0
        return send_text(self.link, text, layer, snr_db, int(seed))

    @fast_arithmetic()
    def evaluate(
        self,
        data: Any = None,
        channel: AnyChannel = None,
        seed: int = 0,
        phy: Layer = None,
        **keys: Any,
    ) -> dict[float, Received]:
        """Scores at each SNR, on the run's own corpus, channel and layer unless given others.

        `data` is a name, a `Source` or a `Corpus`, and `keys` are those of `ScoringSettings`.
        """
        settings, layer = ScoringSettings(**keys), make_layer(self.settings, phy, channel)
        corpus = (
            data if isinstance(data, Corpus) else self.corpus(_part(self.settings, "data", data))
        )
        # Another corpus or layer needs another rate and gain for the same budget.
        self.calibration = terms.calibrate(self.link, corpus, layer)
        return score_link(self.link, corpus, layer, settings, int(seed), self._trained_on(corpus))

    def corpus(self, source: Source, runs: Sequence[Path] = ()) -> Corpus:
        """The text to score. A file that the link wasn't made from is all test text.

        `runs` are the folders of earlier scores, whose reading of the text is kept.
        """
        if known := as_read_before(source, [self.folder.path, *runs]):
            return load_corpus(known)
        if isinstance(source, Files) and source.path and list(source.splits()) == ["train"]:
            source = replace(source, path=None, test=source.path)
        return load_corpus(source)

    def _trained_on(self, corpus: Corpus) -> list[str] | None:
        """The link's training text, if it is at hand, and the scored text may overlap with it."""
        stored = self.folder.record["hashes"]["corpus_hash"]
        if corpus.hash != stored and corpus.hash.startswith((DRAWN_SPLIT, GIVEN_SPLIT)):
            with suppress(UserError, OSError):  # it may have been moved
                own = parts.build("data", self.settings["data"])
                corpus = self.corpus(own) if isinstance(own, Files | Sotu) else corpus
        return corpus.train if corpus.hash == stored else None


def open_link(folder: str | Path, device: str = "auto") -> OpenedLink:
    """The link that `semcomm task=text out=FOLDER` made. This imports the class that it names."""
    opened = OpenedLink(folder, device)
    _ = opened.link  # so that any damage shows now
    return opened
