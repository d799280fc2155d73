"""Users' files as releases 0.1 and 0.2 read them, for the runs that those made.

Read in today's way, such a run's test set could hold sentences whose pieces it was trained on.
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
from semcomm.text.corpus.prepared import BY_SENTENCES, corpus_hash
from semcomm.text.corpus.sources import Source


@dataclass(frozen=True)
class FilesByLine(Files):
    """Plain lines, cut by the built-in corpora's rules."""

    is_fixed: ClassVar[bool] = True

    def _suffixes(self) -> tuple[str, ...]:
        return (".txt", ".md")

    def recipe(self) -> list[object]:
        return [1, "Files", self.min_words, self.max_words]

    def written(self, dropped: Counter[str]) -> Iterator[str]:
        return Source.written(self, dropped)


def _was_read_for(source: FilesByLine, run: RunFolder) -> bool:
    """The text may have moved since, or grown under the same name."""
    with suppress(UserError, OSError, KeyError):  # no run yet, or damage that is reported later
        stored = run.record["hashes"]["corpus_hash"]
        if not stored.startswith(BY_SENTENCES):
            names = {Path(str(path)).name for path in (source.path, run.config["data"]["path"])}
            return len(names) == 1 or stored == corpus_hash(source)
    return False


@cache  # once, however many jobs a sweep has
def _announce(path: str | None) -> None:
    print(f"{path} is read line by line, as an earlier release did.", file=sys.stderr)


def as_read_before(source: Source, runs: list[Path]) -> Source:
    """The source itself, unless one of these run folders had it read line by line."""
    if not isinstance(source, Files):
        return source
    by_line = FilesByLine(source.min_words, source.max_words, source.path)
    if not any(_was_read_for(by_line, RunFolder(run)) for run in runs):
        return source
    require(
        (source.column, source.language) == (None, "auto"),
        f"an earlier release read {source.path} as plain lines for this run, so data.column and "
        "data.language don't apply: train again in another folder",
    )
    _announce(source.path)
    return by_line
