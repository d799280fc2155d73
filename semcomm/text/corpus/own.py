"""The user's own text: which files make it, and how each is read."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import ClassVar

from semcomm.errors import require
from semcomm.files import decode, existing
from semcomm.text.corpus.documents import markdown_prose, record_cells, table_cells
from semcomm.text.corpus.sentences import sentences_of
from semcomm.text.corpus.sources import Source, cache_folder
from semcomm.text.corpus.wrapping import paragraphs

READING_VERSION = 1  # raise it whenever the same files would give other sentences
MAX_BYTES = 384 * 2**20  # a run may take 27 times this in memory
MAX_MARKDOWN_BYTES = 32 * 2**20  # of one file, whose whole syntax tree is held
MARKDOWN, RECORDS = (".md", ".markdown"), (".jsonl", ".ndjson", ".json")
PROSE, TABLES = (".txt", *MARKDOWN), (".csv", ".tsv", *RECORDS)


def _is_generated(folder: Path) -> bool:
    """A run, a sweep or a report holds test sentences. A Python environment is no prose either."""
    marks = [["run.json"], ["sweep.json"], ["results.csv", "table.md"], ["pyvenv.cfg"]]
    is_marked = any(all((folder / name).is_file() for name in names) for names in marks)
    return is_marked or folder.resolve() == cache_folder().resolve()


@dataclass(frozen=True)
class Files(Source):
    """A UTF-8 file, or a folder of them. `column` picks the text in CSV and JSON Lines."""

    is_fixed: ClassVar[bool] = False
    min_words: int = 1
    max_words: int = 128
    path: str | None = None
    column: str | int | None = None
    language: str = "auto"  # or a code such as de, for its abbreviations and full stops

    def _suffixes(self) -> tuple[str, ...]:
        return PROSE if self.column is None else PROSE + TABLES

    def _listing(self) -> tuple[list[Path], Counter[str]]:
        root, found, skipped = existing(self.path, "data.path"), [], Counter[str]()
        if not root.is_dir():
            return [root], skipped
        is_run = any((root / name).is_file() for name in ("run.json", "sweep.json"))
        require(not is_run, f"data.path: {root} is a run's folder; name your text")
        for folder, folders, names in os.walk(root):
            shown = [name for name in folders if not name.startswith(".")]
            folders[:] = [name for name in shown if not _is_generated(Path(folder, name))]
            skipped["folders of runs or programs"] += len(shown) - len(folders)
            for path in (Path(folder, name) for name in names if not name.startswith(".")):
                suffix = path.suffix.lower()
                if suffix in self._suffixes() and path.is_file():
                    found.append(path)
                else:
                    why = " (set data.column to read them)" * (suffix in TABLES)
                    skipped[f"{suffix or 'other'} files{why}"] += 1
        return sorted(found), +skipped

    def skipped(self) -> dict[str, int]:
        return dict(self._listing()[1])

    def files(self) -> list[Path]:
        found, skipped = self._listing()
        others = "".join(f", only {count} {what}" for what, count in skipped.most_common(3))
        require(found, f"data.path: {self.path} holds no .txt or .md file{others}")
        require(
            sum(path.stat().st_size for path in found) <= MAX_BYTES,
            f"data.path: {self.path} is over the limit of {MAX_BYTES // 2**20} MiB of text",
        )
        return found

    def recipe(self) -> list[object]:
        readers = [metadata.version(name) for name in ("sentencex", "markdown-it-py")]
        kinds = [path.suffix.lower() for path in self.files()]
        return [*super().recipe(), READING_VERSION, self.column, self.language, readers, kinds]

    def _paragraphs(self, path: Path, is_alone: bool, dropped: Counter[str]) -> Iterable[str]:
        text = unicodedata.normalize("NFC", decode(path.read_bytes(), path))
        suffix, column = path.suffix.lower(), None if self.column is None else str(self.column)
        is_records = suffix in RECORDS or re.match(r'\s*\{\s*"[^"\n]*"\s*:', text)
        if is_records or suffix in TABLES or (is_alone and column):
            cells = (record_cells if is_records else table_cells)(text, column, path)
            dropped["rows without text"] += sum(not cell.strip() for cell in cells)
            return (
                found
                for cell in cells
                for found in paragraphs(cell.replace("\0", " "), is_soft=True)
            )
        if suffix not in MARKDOWN:
            return paragraphs(text)
        require(
            len(text) <= MAX_MARKDOWN_BYTES,
            f"{path} is over the limit of {MAX_MARKDOWN_BYTES // 2**20} MiB for one Markdown file",
        )
        return paragraphs(markdown_prose(text, dropped), is_soft=True)

    def written(self, dropped: Counter[str]) -> Iterator[str]:
        require(
            re.fullmatch(r"auto|[a-z]{2,3}", str(self.language)),
            f"data.language is {self.language!r}; give auto, or a code such as de",
        )
        files = self.files()
        for path in files:
            for paragraph in self._paragraphs(path, len(files) == 1, dropped):
                yield from sentences_of(" ".join(paragraph.split()), self.language)
