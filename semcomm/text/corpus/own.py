"""The user's own text: which files make it, and how each is read."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import ClassVar, NamedTuple

from semcomm.errors import require
from semcomm.files import decode, existing
from semcomm.text.cache import cache_folder
from semcomm.text.corpus.documents import markdown_prose, record_cells, table_cells
from semcomm.text.corpus.normalise import normalise
from semcomm.text.corpus.sentences import sentences_of
from semcomm.text.corpus.sources import Source
from semcomm.text.corpus.splits import SPLITS, named_splits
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


def _read(path: Path) -> str:
    return unicodedata.normalize("NFC", decode(path.read_bytes(), path))


def _is_records(path: Path, text: str) -> bool:
    return path.suffix.lower() in RECORDS or bool(re.match(r'\s*\{\s*"[^"\n]*"\s*:', text))


class _Listing(NamedTuple):
    splits: dict[str, list[Path]]
    skipped: Counter[str]  # files and folders, by the reason


@dataclass(frozen=True)
class Files(Source):
    """Your own text: UTF-8 files of plain text, Markdown, CSV or JSON Lines.

    A split that you give is kept, and a sentence that is also in a held-out split is removed from
    the training text. A split that you don't give is 5 % of the training text, chosen by a hash
    of each sentence.

    Args:
        min_words: Sentences with fewer words are dropped.
        max_words: Sentences with more words are dropped.
        path: A file or a folder. In a folder, names such as `train.txt`, `wiki.valid.tokens`,
            `dev.csv` and `test/` give the split.
        column: The column or field that holds the text, in tables and records: a name, or a
            number from 1.
        language: `auto`, or a code such as `de`, for the rules that end a sentence.
        train: The training file or folder, in place of `path`.
        validation: The validation file or folder.
        test: The test file or folder.
        label: The column or field that holds each row's class. A row is then one message, and
            isn't cut into sentences.

    Examples:
        >>> import semcomm
        >>> semcomm.Files(train="a.csv", validation="b.csv", test="c.csv", column="text").test
        'c.csv'
    """

    is_fixed: ClassVar[bool] = False
    min_words: int = 1
    max_words: int = 128
    path: str | None = None
    column: str | int | None = None
    language: str = "auto"
    train: str | None = None
    validation: str | None = None
    test: str | None = None
    label: str | int | None = None

    def _suffixes(self) -> tuple[str, ...]:
        return PROSE if self.column is None else PROSE + TABLES

    def _named_splits(self, root: Path, texts: list[Path], others: list[Path]) -> dict:
        return named_splits(root, texts, others)

    def _list(self, key: str, skipped: Counter[str]) -> dict[str, list[Path]]:
        """The files under one key, by split."""
        root, split = existing(getattr(self, key), f"data.{key}"), key.replace("path", "train")
        if not root.is_dir():
            return {split: [root]}
        is_run = any((root / name).is_file() for name in ("run.json", "sweep.json"))
        require(not is_run, f"data.{key}: {root} is a run's folder; name your text")
        found: list[Path] = []
        for folder, folders, names in os.walk(root):
            shown = [name for name in folders if not name.startswith(".")]
            folders[:] = [name for name in shown if not _is_generated(Path(folder, name))]
            skipped["folders of runs or programs"] += len(shown) - len(folders)
            found += (Path(folder, name) for name in names if not name.startswith("."))
        found = sorted(filter(Path.is_file, found))
        texts = [path for path in found if path.suffix.lower() in self._suffixes()]
        others = [path for path in found if path.suffix.lower() not in self._suffixes()]
        splits = (key == "path" and self._named_splits(root, texts, others)) or {split: texts}
        for path in set(found).difference(*splits.values()):
            suffix = path.suffix.lower()
            why = " (set data.column to read them)" * (suffix in TABLES)
            is_text = suffix in self._suffixes()
            skipped["files of no split" if is_text else f"{suffix or 'other'} files{why}"] += 1
        only = "".join(f", only {count} {what}" for what, count in (+skipped).most_common(3))
        require(any(splits.values()), f"data.{key}: {root} holds no .txt or .md file{only}")
        return splits

    def _listing(self) -> _Listing:
        require(not (self.path and self.train), "give data.path or data.train, and not both")
        listing = _Listing({}, Counter())
        for key in [key for key in ("path", *SPLITS) if getattr(self, key)] or ["path"]:
            listing.splits.update(self._list(key, listing.skipped))
        return listing

    def splits(self) -> dict[str, list[Path]]:
        splits = self._listing().splits
        require(
            sum(path.stat().st_size for files in splits.values() for path in files) <= MAX_BYTES,
            f"data: {self.path or self.train or self.test} is over the limit of "
            f"{MAX_BYTES // 2**20} MiB of text",
        )
        return {name: splits[name] for name in SPLITS if name in splits}

    def files(self) -> list[Path]:
        return [path for files in self.splits().values() for path in files]

    def remarks(self) -> list[str]:
        splits, skipped = self._listing()
        counts = ", ".join(f"{count:,} {what}" for what, count in sorted((+skipped).items()))
        given = [
            f"{name} from {files[0].name}" + f" and {len(files) - 1:,} more" * (len(files) > 1)
            for name in SPLITS
            if (files := splits.get(name))
        ]
        return [", ".join(given)] * (set(splits) != {"train"}) + [f"skipped {counts}"] * bool(
            counts
        )

    def recipe(self) -> list[object]:
        readers = [metadata.version(name) for name in ("sentencex", "markdown-it-py")]
        kinds = {name: [p.suffix.lower() for p in files] for name, files in self.splits().items()}
        labelled = [] if self.label is None else [self.label]
        own = [READING_VERSION, self.column, self.language, readers, kinds, *labelled]
        return super().recipe() + own

    def _labelled_rows(self, path: Path) -> Iterator[tuple[str, str]]:
        require(
            self.column is not None and path.suffix.lower() not in MARKDOWN,
            f"data.label needs a table or records, and data.column for the text of {path}",
        )
        text = _read(path)
        cells = record_cells if _is_records(path, text) else table_cells
        texts = cells(text, str(self.column), path)
        labels = cells(text, str(self.label), path, "label")
        require(len(texts) == len(labels), f"{path} must have one text and one label in each row")
        for row, label in zip(texts, labels, strict=True):
            yield " ".join(row.replace("\0", " ").split()), label.strip()

    def labels(self) -> dict[str, str]:
        """A repeated sentence has its commonest label, in the most held-out split that has it."""
        found: dict[str, str] = {}
        for files in self.splits().values() if self.label is not None else ():
            rows = (row for path in files for row in self._labelled_rows(path))
            counts = Counter((normalise(text), label) for text, label in rows if label)
            found |= dict(sorted(counts, key=lambda row: (counts[row], row)))
        return found

    def _paragraphs(self, path: Path, is_alone: bool, dropped: Counter[str]) -> Iterable[str]:
        text = _read(path)
        suffix, column = path.suffix.lower(), None if self.column is None else str(self.column)
        is_records = _is_records(path, text)
        if is_records or suffix in TABLES or (column and (is_alone or suffix not in PROSE)):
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

    def written(self, files: list[Path], dropped: Counter[str]) -> Iterator[str]:
        require(
            re.fullmatch(r"auto|[a-z]{2,3}", str(self.language)),
            f"data.language is {self.language!r}; give auto, or a code such as de",
        )
        is_alone = len(self.files()) == 1
        for path in files:
            if self.label is not None:
                rows = list(self._labelled_rows(path))
                dropped["rows without a label"] += sum(not label for _, label in rows)
                yield from (text for text, label in rows if label)
                continue
            for paragraph in self._paragraphs(path, is_alone, dropped):
                yield from sentences_of(" ".join(paragraph.split()), self.language)
