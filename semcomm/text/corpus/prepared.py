"""A corpus in three splits, cached by its content and settings."""

import hashlib
import io
import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from semcomm.errors import require
from semcomm.files import fingerprint
from semcomm.text.cache import open_cached
from semcomm.text.corpus.sources import Source
from semcomm.text.corpus.splits import SPLITS

# A user's corpus is identified by a hash of its sentences. Its prefix says how they were split.
DRAWN_SPLIT, GIVEN_SPLIT = "sentences-", "split-"
HELD_OUT_CAP = 10_000  # sentences in a split that is drawn from the training text


@dataclass(frozen=True)
class Corpus:
    """Normalised sentences. Each split is in hash order, so any prefix is a random sample."""

    train: list[str]
    validation: list[str]
    test: list[str]
    dropped: dict[str, int] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)  # with case and punctuation, if kept
    hash: str = field(default="", compare=False)  # what a run stores as its corpus_hash
    given: tuple[str, ...] = field(default=(), compare=False)  # splits with files of their own
    remarks: tuple[str, ...] = field(default=(), compare=False)
    labels: dict[str, str] = field(default_factory=dict)  # by sentence, if the text has them

    def as_written(self, sentences: list[str]) -> list[str]:
        return [self.written.get(sentence, sentence) for sentence in sentences]

    def without_test(self) -> "Corpus":
        """All that a link may see: no test sentence, nor its written form or its label."""
        hidden = set(self.test)
        written, labels = (
            {sentence: value for sentence, value in known.items() if sentence not in hidden}
            for known in (self.written, self.labels)
        )
        return replace(self, test=[], written=written, labels=labels)

    def __str__(self) -> str:
        sizes = {name: len(getattr(self, name)) for name in (SPLITS if self.train else self.given)}
        kept = ", ".join(f"{size:,} {name}" for name, size in sizes.items())
        dropped = ", ".join(f"{count:,} {what}" for what, count in sorted(self.dropped.items()))
        summary = f"kept {sum(sizes.values()):,} sentences ({kept}); dropped {dropped or 'none'}"
        return "; ".join([summary, *self.remarks])


def corpus_hash(source: Source) -> str:
    """Changes with the text and with the settings, but not with where the files lie."""
    content = f"{source.recipe()}{fingerprint(source.files())}"
    return hashlib.sha256(content.encode()).hexdigest()[:32]


def _sentence_hash(corpus: Corpus) -> str:
    """A newer splitter makes another run only where it really cuts the text in another way."""
    digest = hashlib.sha256()
    for name in SPLITS:
        for sentence in corpus.as_written(getattr(corpus, name)):
            digest.update(f"{sentence}\n".encode())
    if corpus.given == ("train",):
        return DRAWN_SPLIT + digest.hexdigest()[:32]
    digest.update(f"{len(corpus.validation)} {len(corpus.test)}".encode())
    return GIVEN_SPLIT + digest.hexdigest()[:32]


def _position(sentence: str) -> float:
    """The sentence's place in [0, 1), the same on every machine."""
    digest = hashlib.blake2b(sentence.encode(), digest_size=6).digest()
    return int.from_bytes(digest, "big") / 2**48


def _read(source: Source, files: list[Path], dropped: Counter[str]) -> list[tuple[str, str]]:
    """The sentences of one split's files, normalised and as written."""
    counts: Counter[str] = Counter()
    sentences = source.sentences(files, counts)
    name = files[0] if len(files) == 1 else os.path.commonpath([path.absolute() for path in files])
    lengths = counts["too short"] + counts["too long"]
    others = "".join(f", only {count:,} {what}" for what, count in (+counts).items())
    require(sentences or lengths, f"{name} holds no text{others}")
    require(
        sentences,
        f"all {lengths:,} sentences of {name} were filtered out: none has "
        f"data.min_words={source.min_words} to data.max_words={source.max_words} words",
    )
    dropped += counts
    return sentences


def _prepare(source: Source) -> Corpus:
    """Test text is read first, so that a sentence in several splits stays in the most held-out."""
    given, dropped = source.splits(), Counter[str]()
    splits: dict[str, list[str]] = {name: [] for name in SPLITS}
    written: dict[str, str] = {}
    for name in reversed(given):
        sentences = _read(source, given[name], dropped)
        missing = [split for split in SPLITS if name == "train" and not splits[split]]
        for position, sentence in sorted((_position(text), text) for text, _ in sentences):
            drawn = "train" if position < 0.9 else "validation" if position < 0.95 else "test"
            split = drawn if drawn in missing else name
            if sentence in written:
                dropped[f"from {name} that are also held out"] += 1
            elif split != name and len(splits[split]) >= HELD_OUT_CAP:
                dropped["held out beyond the cap"] += 1
            else:
                splits[split].append(sentence)
        written = dict(sentences) | written
    empty = " and ".join(name for name in SPLITS if not splits[name])
    require(
        not empty or ("train" not in given and splits["test"]),
        f"{getattr(source, 'path', None) or 'data'} has {len(written)} distinct sentences, too few "
        f"to fill the splits ({empty} would be empty): give it 100 or more"
        if "train" in given
        else "data.validation needs data.train or data.test beside it",
    )
    kept = written if source.keeps_form else {}
    train, validation, test = splits.values()
    return Corpus(train, validation, test, dict(dropped), kept, given=tuple(given))


def _cached_lines(source: Source, key: str) -> Iterator[bytes]:
    """A line of JSON with the counts, a line for each sentence, and then their written forms."""
    corpus = _prepare(source)
    splits = [getattr(corpus, name) for name in SPLITS]
    header = {"sizes": list(map(len, splits)), "dropped": corpus.dropped, "given": corpus.given}
    header["hash"] = key if source.is_fixed else _sentence_hash(corpus)
    forms = map(corpus.as_written, splits if corpus.written else [])
    for lines in ([json.dumps(header)], *splits, *forms):
        yield from (f"{line}\n".encode() for line in lines)


def load_corpus(source: Source) -> Corpus:
    """Prepare the corpus, unless the cache has it."""
    key = corpus_hash(source)
    cached = open_cached(f"corpus-{key}-checked.txt", lambda: _cached_lines(source, key))
    with io.TextIOWrapper(cached, "utf-8", newline="\n") as file:
        header = json.loads(file.readline())
        train, validation, test = ([next(file)[:-1] for _ in range(n)] for n in header["sizes"])
        forms = [line[:-1] for line in file]
    written = dict(zip(train + validation + test, forms, strict=True)) if forms else {}
    given = tuple(header.get("given", ["train"]))  # release 0.4's caches don't say
    corpus = Corpus(train, validation, test, header["dropped"], written, header["hash"], given)
    return replace(corpus, remarks=tuple(source.remarks()), labels=source.labels())
