"""task=send: a file or standard input through a link, to standard output."""

import io
import sys
from collections.abc import Iterator
from typing import Any, ClassVar

from semcomm.errors import require
from semcomm.files import decode, existing, fingerprint_bytes, write_text
from semcomm.resolver import Settings
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Task
from semcomm.tasks.links import LinkTask, StoredLinkTask
from semcomm.text import untrained
from semcomm.text.assembly import make_link
from semcomm.text.confidence import words_right
from semcomm.text.corpus.normalise import normalise
from semcomm.text.metrics import Received
from semcomm.text.sending import DEFAULT_SNR_DB, send_text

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

    uses: ClassVar = {"run", "input", "snr_db"}
    advice: ClassVar = {"eval": "use snr_db"}

    @classmethod
    def variant(cls, asked: Settings) -> type[Task]:
        return SendUntrained if asked.get("run") is None else SendStored

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        return settings if "snr_db" in asked else settings | {"snr_db": DEFAULT_SNR_DB}

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        require(config.snr_db is not None, "task=send needs snr_db")
        require(config.sweep is None, "task=send writes to standard output: leave out -m")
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
        self.print_notes(received)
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

    def send(self, folder: RunFolder, text: str, snr_db: float) -> Received:
        folder.note(kept_form=self.stored.link.keeps_form)
        return self.stored.send(text, snr_db, seed=self.config.seed, phy=self.phy)


class SendUntrained(untrained.UntrainedKeys, SendTask):
    def send(self, folder: RunFolder, text: str, snr_db: float) -> Received:
        link = make_link(self.settings)
        folder.note(
            kept_form=True, **untrained.prepare(link, self.settings, self.phy, self.device, snr_db)
        )
        return send_text(link, text, self.phy, snr_db, self.config.seed)
