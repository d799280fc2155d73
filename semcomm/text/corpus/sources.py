"""Where a corpus's text comes from, and which of its sentences are kept."""

import lzma
import re
import tarfile
import unicodedata
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import ClassVar

import pooch
from tqdm import tqdm

from semcomm.errors import UserError, explain, require
from semcomm.files import decode, existing
from semcomm.parts import Checked
from semcomm.text.cache import cache_folder
from semcomm.text.corpus.normalise import deepsc_tokens, normalise, split_sentences

PREPARATION_VERSION = 1  # raise it whenever the same text would give another corpus
MAX_WORDS = 512
MAX_CHARACTERS = 4096
PARALLEL_MEMBER = re.compile(r"(^|/)europarl-v7\.\w\w-en\.en$")
SOURCE_MEMBER = re.compile(r"(^|/)en/ep-[^/]*\.txt$")


@dataclass(frozen=True)
class Source(Checked, ABC):
    """The base class of corpora: text files, whose distinct sentences are split three ways.

    A subclass writes `files`, and overrides `lines` if those aren't plain UTF-8 text. A hash of
    each sentence puts 90 % in the training split, and 5 % each in validation and test.

    Args:
        min_words: Sentences with fewer words are dropped.
        max_words: Sentences with more words are dropped.

    Examples:
        >>> import semcomm
        >>> isinstance(semcomm.Sotu(), semcomm.Source)
        True
    """

    keeps_form: ClassVar[bool] = True  # case and punctuation, for the links that can carry them
    # Whether its sentences are cut by rules that never change, as published results rest on them.
    is_fixed: ClassVar[bool] = True
    min_words: int = 4
    max_words: int = 30

    def __post_init__(self) -> None:
        require(
            1 <= self.min_words <= self.max_words <= MAX_WORDS,
            f"data.min_words ({self.min_words}) and data.max_words ({self.max_words}) must rise "
            f"from 1 to at most {MAX_WORDS}",
        )

    @abstractmethod
    def files(self) -> list[Path]:
        """The files whose content makes the corpus, in a fixed order."""

    def splits(self) -> dict[str, list[Path]]:
        """The files of each split that is given. The others are drawn from `train`."""
        return {"train": self.files()}

    def lines(self, files: list[Path]) -> Iterator[str]:
        for path in files:
            yield from decode(path.read_bytes(), path).splitlines()

    def recipe(self) -> list[object]:
        """Whatever decides the corpus, besides the content of its files."""
        return [PREPARATION_VERSION, type(self).__name__, self.min_words, self.max_words]

    def remarks(self) -> list[str]:
        """What the summary of the corpus should say of the files, such as which were skipped."""
        return []

    def labels(self) -> dict[str, str]:
        """Each normalised sentence's label, if the text has labels."""
        return {}

    def written(self, files: list[Path], dropped: Counter[str]) -> Iterator[str]:
        """Each sentence as it stands in the text."""
        for line in self.lines(files):
            yield from split_sentences(unicodedata.normalize("NFC", line))

    def candidates(self, files: list[Path], dropped: Counter[str]) -> Iterator[tuple[str, str]]:
        """Each sentence normalised, and as written where the source keeps that."""
        for sentence in self.written(files, dropped):
            yield normalise(sentence), " ".join(sentence.split()) if self.keeps_form else ""

    def sentences(self, files: list[Path], dropped: Counter[str]) -> list[tuple[str, str]]:
        """The candidates that are kept. The others are counted in `dropped`, by reason."""
        kept: dict[str, str] = {}
        candidates = tqdm(
            self.candidates(files, dropped), "corpus", unit=" sentences", leave=False, disable=None
        )
        for sentence, written in candidates:
            if not sentence:
                dropped["without words"] += bool(written)
                continue
            words = sentence.count(" ") + 1
            if words < self.min_words:
                dropped["too short"] += 1
            elif words > self.max_words or len(sentence) > MAX_CHARACTERS:
                dropped["too long"] += 1
            elif sentence in kept:
                dropped["repeated"] += 1
                kept[sentence] = min(written, kept[sentence])  # whatever the files' order
            else:
                kept[sentence] = written
        return list(kept.items())


@dataclass(frozen=True)
class Sotu(Source):
    """State of the Union addresses, from the American Presidency Project.

    They are installed with semcomm, in the `sotu` package, and give about 48,000 sentences.

    Args:
        min_words: Sentences with fewer words are dropped.
        max_words: Sentences with more words are dropped.

    Examples:
        >>> import semcomm
        >>> semcomm.Sotu(max_words=20).files()[0].suffix
        '.txt'
    """

    def files(self) -> list[Path]:
        folder = metadata.distribution("sotu").locate_file("sotu/data/speeches")
        return sorted(Path(str(folder)).glob("*.txt"))


@dataclass(frozen=True)
class Europarl(Source):
    """The English side of Europarl v7, the European Parliament's proceedings.

    Args:
        min_words: Sentences with fewer words are dropped.
        max_words: Sentences with more words are dropped.
        path: The source release or a parallel one, as an archive or a folder.
        url: Where the archive is downloaded from, if there is no `path`.
        sha256: The download's checksum, or None to accept any.

    References:
        P. Koehn, "Europarl: a parallel corpus for statistical machine translation", MT Summit 2005.

    Examples:
        >>> import semcomm
        >>> semcomm.Europarl(path="fr-en.tgz").max_words
        30
    """

    keeps_form: ClassVar[bool] = False
    path: str | None = None
    url: str = "https://www.statmt.org/europarl/v7/fr-en.tgz"
    sha256: str | None = "80f5d52113e23bfe51f890569ed69d2a1348127bca0894d07d1d23e0d0fac1e9"

    def _is_english(self, name: str) -> bool:
        return bool(SOURCE_MEMBER.search(name) or PARALLEL_MEMBER.search(name))

    def _nothing_in(self, path: Path) -> str:
        return f"data.path: {path} holds no txt/en/ep-*.txt and no europarl-v7.fr-en.en"

    def _download(self) -> Path:
        pooch.get_logger().setLevel("WARNING")
        try:
            return Path(
                pooch.retrieve(self.url, self.sha256, path=cache_folder(), progressbar=True)
            )
        except (ValueError, OSError) as error:
            require(
                "does not match the known hash" not in str(error),
                f"what {self.url} gave doesn't match data.sha256, and was discarded",
            )
            raise UserError(
                f"data.url: cannot download {self.url} into {cache_folder()} ({explain(error)}): "
                "fetch it yourself and set data.path"
            ) from None

    def files(self) -> list[Path]:
        root = self._download() if self.path is None else existing(self.path, "data.path")
        if root.is_file():
            return [root]
        found = [p for p in root.absolute().rglob("*") if self._is_english(p.as_posix())]
        require(found, self._nothing_in(root))
        return sorted(found)

    def _documents(self, path: Path) -> Iterator[str]:
        """Archives are read as a stream, so that no member is ever written to disk."""
        if self._is_english(path.absolute().as_posix()):
            yield decode(path.read_bytes(), path)
            return
        found = False
        try:
            with tarfile.open(path, "r:*") as archive:
                for member in archive:
                    if member.isfile() and self._is_english(member.name):
                        found, content = True, archive.extractfile(member)
                        assert content is not None
                        while lines := content.readlines(2**24):
                            yield decode(b"".join(lines), f"{member.name} in {path}")
        except (tarfile.TarError, EOFError, lzma.LZMAError, zlib.error):
            if self.path is None:  # such as a login page, which the next try mustn't find cached
                path.unlink()
                raise UserError(f"data.url: what {self.url} gave is no whole tar archive") from None
            raise UserError(
                f"data.path: {path} is not a whole tar archive; for plain text use data=files"
            ) from None
        require(found, self._nothing_in(path))

    def _lines_and_tags(self, files: list[Path]) -> Iterator[str]:
        for path in files:
            for document in self._documents(path):
                yield from document.split("\n")

    def lines(self, files: list[Path]) -> Iterator[str]:
        return (line for line in self._lines_and_tags(files) if not line.startswith("<"))


@dataclass(frozen=True)
class EuroparlDeepsc(Europarl):
    """The 73,472 lines of Europarl's source release that the DeepSC literature uses.

    They are whole lines and not sentences, reduced to lower-case ASCII letters.

    Args:
        min_words: Lines with fewer tokens are dropped. Each of . ! ? counts as one.
        max_words: Lines with more tokens are dropped.
        path: The source release, as an archive or a folder.
        url: Where the archive is downloaded from, if there is no `path`.
        sha256: The download's checksum, or None to accept any.

    References:
        P. Koehn, "Europarl: a parallel corpus for statistical machine translation", MT Summit 2005.

    Examples:
        >>> import semcomm
        >>> semcomm.EuroparlDeepsc(path="europarl.tgz").max_words
        29
    """

    min_words: int = 5
    max_words: int = 29
    url: str = "https://www.statmt.org/europarl/v7/europarl.tgz"
    sha256: str | None = None  # none is published

    def _is_english(self, name: str) -> bool:
        return bool(SOURCE_MEMBER.search(name))

    def _nothing_in(self, path: Path) -> str:
        return (
            f"data.path: {path} holds no txt/en/ep-*.txt; data=europarl_deepsc needs the source "
            "release, while data=europarl also reads a parallel one"
        )

    def candidates(self, files: list[Path], dropped: Counter[str]) -> Iterator[tuple[str, str]]:
        # One speaker tag is never closed, and the literature's 73,472 lines include it.
        return ((" ".join(deepsc_tokens(line)), "") for line in self._lines_and_tags(files))

    def sentences(self, files: list[Path], dropped: Counter[str]) -> list[tuple[str, str]]:
        """Lines are chosen with their . and ?, and sent without them, so a few repeat."""
        bare = (re.sub(r"[.?]", "", line).split() for line, _ in super().sentences(files, dropped))
        return [(" ".join(words), "") for words in bare if words]
