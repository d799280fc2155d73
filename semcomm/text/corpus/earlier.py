"""Reading users' text as an earlier run read it.

Read in another way, its test split could hold sentences that the run's link was trained on.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar

from semcomm.errors import UserError, require
from semcomm.runs.folder import RunFolder
from semcomm.text.corpus.own import Files
from semcomm.text.corpus.prepared import DRAWN_SPLIT, GIVEN_SPLIT, corpus_hash, load_corpus
from semcomm.text.corpus.sources import Source


@dataclass(frozen=True)
class PooledFiles(Files):
    """All of a folder's files as one text, whatever their names, as up to release 0.4."""

    def _named_splits(self, root: Path, texts: list[Path], others: list[Path]) -> dict:
        return {}


@dataclass(frozen=True)
class FilesByLine(PooledFiles):
    """Plain lines, cut by the built-in corpora's rules, as in releases 0.1 and 0.2."""

    is_fixed: ClassVar[bool] = True

    def _suffixes(self) -> tuple[str, ...]:
        return (".txt", ".md")

    def recipe(self) -> list[object]:
        return [1, "Files", self.min_words, self.max_words]

    def written(self, files: list[Path], dropped: Counter[str]) -> Iterator[str]:
        return Source.written(self, files, dropped)


def _reading(source: Files, run: RunFolder) -> Files | None:
    """How the run read this text, if it drew its own split. The text may have moved, or grown."""
    with suppress(UserError, OSError, KeyError):  # no run yet, or damage that is reported later
        stored, here = run.record["hashes"]["corpus_hash"], Path(str(source.path))
        there = Path(run.config["data"].get("path") or "")
        if stored.startswith(DRAWN_SPLIT):
            pooled = PooledFiles(**vars(source)) if len(source.splits()) > 1 else source
            if here.resolve() == there.resolve() or stored == load_corpus(pooled).hash:
                return pooled
        elif not stored.startswith(GIVEN_SPLIT):
            by_line = FilesByLine(**vars(source))
            if here.name == there.name or stored == corpus_hash(by_line):
                return by_line
    return None


@cache  # once, however many jobs a sweep has
def _announce(message: str) -> None:
    print(message, file=sys.stderr)


def as_read_before(source: Source, runs: list[Path]) -> Source | None:
    """The source as one of these run folders read it, or None if none drew a split from it."""
    if not isinstance(source, Files) or source.train or source.validation or source.test:
        return None
    found = next(filter(None, (_reading(source, RunFolder(run)) for run in runs)), None)
    if isinstance(found, FilesByLine):
        require(
            (source.column, source.language) == (None, "auto"),
            f"an earlier release read {source.path} as plain lines for this run, so data.column "
            "and data.language don't apply: train again in another folder",
        )
        _announce(f"{source.path} is read line by line, as an earlier release did.")
    elif isinstance(found, PooledFiles):
        _announce(
            f"This run drew its own split from all files of {source.path}, and keeps it. To use "
            "the split that their names give, train again in another folder."
        )
    return found
