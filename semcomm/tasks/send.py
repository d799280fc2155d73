"""task=send: a file or standard input through a link, to standard output."""

import io
import sys
from collections.abc import Iterator, Mapping
from types import NoneType
from typing import Any, ClassVar

from semcomm.errors import require
from semcomm.files import decode, existing, fingerprint_bytes, write_text
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Group, Settings, Task
from semcomm.tasks.links import CHANNEL, PHY, LinkTask, StoredLinkTask
from semcomm.text import untrained
from semcomm.text.confidence import words_right
from semcomm.text.corpus.normalise import normalise
from semcomm.text.harq import Harq
from semcomm.text.language import Prior
from semcomm.text.link import Link
from semcomm.text.metrics import Received
from semcomm.text.opened import DEFAULT_SNR_DB, make_link, unused_parts
from semcomm.text.sending import send_text

MAX_BYTES = 2**24
RECEIVED = "received.txt"
HIGHLIGHT = "\033[1;4;31m{}\033[0m"


def _read(source: str | None) -> tuple[bytes, str]:
    if source in (None, "-"):
        require(not sys.stdin.isatty(), "task=send needs input=FILE, or text piped to it")
        return sys.stdin.buffer.read(MAX_BYTES + 1), "standard input"
    with existing(source, "input").open("rb") as file:
        return file.read(MAX_BYTES + 1), str(source)


class SendTask(LinkTask):
    """Its two variants differ only in where the link comes from."""

    groups: ClassVar = {"channel": CHANNEL, "phy": PHY}
    uses: ClassVar = {"run", "input", "snr_db"}
    advice: ClassVar = {"eval": "use snr_db"}

    @classmethod
    def variant(cls, asked: Settings) -> type[Task]:
        return SendUntrained if asked.get("run") is None else SendStored

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        return settings if "snr_db" in asked else settings | {"snr_db": DEFAULT_SNR_DB}

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        require(config.snr_db is not None, "task=send needs snr_db")
        require(config.sweep is None, "task=send writes to standard output: leave out -m")
        self.make_channel()
        content, name = _read(config.input)
        require(len(content) <= MAX_BYTES, f"{name} is over the limit of {MAX_BYTES // 2**20} MiB")
        self.hashes["input_hash"] = fingerprint_bytes(content)
        self.lines = [
            line.rstrip("\n") for line in io.StringIO(decode(content, name), newline=None)
        ]

    def send(self, folder: RunFolder, text: str, snr_db: float) -> Received:
        raise NotImplementedError

    def run(self, folder: RunFolder) -> Iterator[Row]:
        snr_db = float(self.config.snr_db or 0)
        received = self.send(folder, "".join(f"{line}\n" for line in self.lines), snr_db)
        write_text(folder / RECEIVED, received.text)
        if any(received.confidence):
            rows = (" ".join(f"{value:.3f}" for value in line) for line in received.confidence)
            write_text(folder / "confidence.txt", "\n".join(rows))
        yield from self.rows_at(snr_db, received.quantities)

    def present(self, folder: RunFolder, report: str) -> None:
        """The received text alone on standard output; everything else on standard error."""
        content = (folder / RECEIVED).read_bytes()
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
        if sys.stderr.isatty():
            received, kept_form = content.decode().split("\n"), folder.record["kept_form"]
            for number, (sent, line) in enumerate(zip(self.lines, received, strict=False), 1):
                right = words_right(sent if kept_form else normalise(sent), line)
                if not all(right):
                    words = zip(line.split(), right, strict=True)
                    marked = (word if same else HIGHLIGHT.format(word) for word, same in words)
                    print(f"line {number}:", *marked, file=sys.stderr)
        print(report, file=sys.stderr)


class SendStored(SendTask, StoredLinkTask):
    advice: ClassVar = SendTask.advice | dict.fromkeys(
        ("model", "prior", "harq", "symbols_per_word"), "the run sets it, or leave out `run`"
    )

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        self.open_link()

    def send(self, folder: RunFolder, text: str, snr_db: float) -> Received:
        folder.note(kept_form=self.opened.link.keeps_form)
        return self.opened.send(text, snr_db, seed=self.config.seed, phy=self.phy)


class SendUntrained(SendTask):
    groups: ClassVar = SendTask.groups | {
        "model": Group(Link, untrained.MODEL, handed_over=("symbols_per_word",)),
        "prior": Group((Prior, NoneType), "ngram"),
    }
    sections: ClassVar = {"harq": Harq}
    uses: ClassVar = SendTask.uses | {"symbols_per_word"}

    @classmethod
    def preferences(cls, part: object, task: str) -> Settings:
        if not isinstance(part, Link):
            return super().preferences(part, task)
        return {"harq.rounds": untrained.ROUNDS} | dict.fromkeys(unused_parts(part))

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        if settings["harq"] and not settings["symbols_per_word"]:
            settings = settings | {"symbols_per_word": untrained.SYMBOLS_PER_WORD}
        return super().completed(settings, built, asked)

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        self.link = make_link(self.settings)
        untrained.require_untrained(self.link, self.name("model"))

    def send(self, folder: RunFolder, text: str, snr_db: float) -> Received:
        found = untrained.prepare(self.link, self.settings, self.phy, self.device)
        folder.note(kept_form=self.link.keeps_form, **found)
        return send_text(self.link, text, self.phy, snr_db, self.config.seed)
