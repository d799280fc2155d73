"""A corpus split by sentence hash, and cached by its content and settings."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from semcomm.errors import require
from semcomm.files import fingerprint, remove_scratch, replacing
from semcomm.text.corpus.sources import Source, cache_folder

PREPARATION_VERSION = 1  # raise it whenever the same text would give another corpus
HELD_OUT_CAP = 10_000
SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Corpus:
    """Normalised sentences. Each split is in hash order, so any prefix is a random sample."""

    train: list[str]
    validation: list[str]
    test: list[str]
    dropped: dict[str, int] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)  # with case and punctuation, if kept

    def as_written(self, sentences: list[str]) -> list[str]:
        return [self.written.get(sentence, sentence) for sentence in sentences]

    def __str__(self) -> str:
        sizes = {name: len(getattr(self, name)) for name in SPLITS}
        kept = ", ".join(f"{size:,} {name}" for name, size in sizes.items())
        dropped = ", ".join(f"{count:,} {why}" for why, count in sorted(self.dropped.items()))
        return f"kept {sum(sizes.values()):,} sentences ({kept}); dropped {dropped or 'none'}"


def corpus_hash(source: Source) -> str:
    """Changes with the text and with the settings, but not with where the files lie."""
    recipe = [PREPARATION_VERSION, type(source).__name__, source.min_words, source.max_words]
    return hashlib.sha256(f"{recipe}{fingerprint(source.files())}".encode()).hexdigest()[:32]


def _position(sentence: str) -> float:
    """The sentence's place in [0, 1), the same on every machine."""
    digest = hashlib.blake2b(sentence.encode(), digest_size=6).digest()
    return int.from_bytes(digest, "big") / 2**48


def _prepare(source: Source) -> Corpus:
    dropped: Counter[str] = Counter()
    name = getattr(source, "path", None) or type(source).__name__
    sentences = source.sentences(dropped)
    require(sentences or dropped, f"{name} holds no text")
    require(
        sentences,
        f"all {dropped.total():,} sentences of {name} were filtered out: none has "
        f"data.min_words={source.min_words} to data.max_words={source.max_words} words",
    )
    train: list[str] = []
    validation: list[str] = []
    test: list[str] = []
    for position, sentence in sorted((_position(sentence), sentence) for sentence, _ in sentences):
        split = train if position < 0.9 else validation if position < 0.95 else test
        if split is train or len(split) < HELD_OUT_CAP:
            split.append(sentence)
        else:
            dropped["held out beyond the cap"] += 1
    require(
        train and validation and test,
        f"{name} has {len(sentences)} distinct sentences, too few to hold 5 % out for validation "
        "and 5 % for testing: give it 100 or more",
    )
    return Corpus(
        train, validation, test, dict(dropped), dict(sentences) if source.keeps_form else {}
    )


def _save(corpus: Corpus, path: Path) -> None:
    """A line of JSON with the counts, then one sentence a line, then their written forms."""
    header = {"sizes": [len(getattr(corpus, name)) for name in SPLITS], "dropped": corpus.dropped}
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.write(json.dumps(header) + "\n")
        for name in SPLITS:
            file.writelines(f"{sentence}\n" for sentence in getattr(corpus, name))
        for name in SPLITS if corpus.written else ():
            file.writelines(f"{form}\n" for form in corpus.as_written(getattr(corpus, name)))


def _open(path: Path) -> Corpus:
    with path.open(encoding="utf-8", newline="\n") as file:
        header = json.loads(file.readline())
        train, validation, test = ([next(file)[:-1] for _ in range(n)] for n in header["sizes"])
        forms = [line[:-1] for line in file]
    written = dict(zip(train + validation + test, forms, strict=True)) if forms else {}
    return Corpus(train, validation, test, header["dropped"], written)


def load_corpus(source: Source) -> Corpus:
    """Prepare the corpus, unless the cache has it. Of two processes, one waits for the other."""
    path = cache_folder() / f"corpus-{corpus_hash(source)}.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            remove_scratch(path.parent, path.name)
            _save(_prepare(source), path)
    return _open(path)
