"""Recognising a folder's training, validation and test files by their names."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

SPLITS = ("train", "validation", "test")
SPLIT_WORDS = {
    "train": "train training trn",
    "validation": "validation valid validate val dev devel development",
    "test": "test testing tst devtest heldout holdout",
    "eval": "eval evaluation",  # the validation split beside a test file, and else the test split
}
SPLIT_OF = {word: split for split, words in SPLIT_WORDS.items() for word in words.split()}
FILLER_WORDS = {"data", "set", "split", "of", "part", "text", "sentences", "corpus"}
AFFIXES = re.compile(r"^news|(set|data)$")  # as in newstest2014 and trainset
NOTICES = {"readme", "license", "licence", "copying", "changelog"}
# As in wiki.train.tokens and train.en. A folder's files of these types count only in a split.
SPLIT_SUFFIXES = {"", ".tokens", ".raw", ".en", *(f".{word}" for word in SPLIT_OF)}


class _Name(NamedTuple):
    split: str
    other_words: frozenset[str]


def _read_name(name: str) -> _Name | None:
    """
    >>> _read_name("wiki.valid")
    _Name(split='validation', other_words=frozenset({'wiki'}))
    >>> _read_name("TestSet-01").split, _read_name("contest")
    ('test', None)
    """
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    split_of = {word: SPLIT_OF.get(AFFIXES.sub("", word)) for word in words}
    splits = {split for split in split_of.values() if split}
    others = frozenset(word for word in words if not split_of[word]) - FILLER_WORDS
    return _Name(splits.pop(), others) if len(splits) == 1 else None


def _read_path(path: Path) -> _Name | None:
    """A folder called just `train` outranks a word in a file's name."""
    stem = path.name if path.suffix[1:].lower() in SPLIT_OF else path.stem
    names = [name for name in map(_read_name, (*path.parent.parts, stem)) if name]
    plain = [name for name in names if not name.other_words]
    return plain[-1] if plain else names[-1] if names else None


def named_splits(root: Path, texts: list[Path], others: Iterable[Path]) -> dict[str, list[Path]]:
    """The files of each split, or nothing if the folder isn't split.

    `texts` are the files that are read in any case. Those with no split in their name are the
    training text, unless other files are named as that.
    """
    candidates = sorted([*texts, *(p for p in others if p.suffix.lower() in SPLIT_SUFFIXES)])
    names = {path: name for path in candidates if (name := _read_path(path.relative_to(root)))}
    unnamed = [path for path in texts if path not in names and path.stem.lower() not in NOTICES]
    splits = {
        split: paths
        for split in SPLIT_WORDS
        if (paths := [path for path, name in names.items() if name.split == split])
    }
    # One "blood-test.md" among a hundred notes is no test split.
    trained = {frozenset(), *(names[path].other_words for path in splits.get("train", []))}
    held_out = {name.other_words for name in names.values() if name.split != "train"}
    if not (held_out & trained or (held_out and len(names) >= len(unnamed))):
        return {}
    if evaluation := splits.pop("eval", []):
        splits.setdefault("validation" if "test" in splits else "test", []).extend(evaluation)
    if unnamed:
        splits.setdefault("train", unnamed)
    return splits if len(splits) > 1 else {}
