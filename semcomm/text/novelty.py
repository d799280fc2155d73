"""Which held-out sentences are near-duplicates of training text, and so easy for a learned link."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

Words = tuple[str, ...]
WILDCARD = ("",)  # stands for any one word


def _halves(words: Words, length: int) -> tuple[int, int]:
    """One edit leaves either the first or the last half of a sentence of `length` words."""
    half = length // 2
    return hash((length, 0, words[:half])), hash((length, 1, words[len(words) - half :]))


def _with_one_replaced(words: Words, by: Words) -> Iterator[int]:
    return (hash(words[:place] + by + words[place + 1 :]) for place in range(len(words)))


def near_duplicates(sentences: list[str], training: Iterable[str]) -> np.ndarray:
    """For each sentence, whether changing, adding or dropping one word gives a training sentence.

    >>> near_duplicates(["the vote is open", "we vote at noon"], ["the vote is closed"]).tolist()
    [True, False]
    """
    halves, patterns = set[int](), defaultdict(list)
    for number, sentence in enumerate(sentences):
        words = tuple(sentence.split())
        halves.update(*(_halves(words, len(words) + change) for change in (-1, 0, 1)))
        added = (hash(words[:place] + WILDCARD + words[place:]) for place in range(len(words) + 1))
        changed, dropped = _with_one_replaced(words, WILDCARD), _with_one_replaced(words, ())
        for pattern in (*changed, *dropped, *added):
            patterns[pattern].append(number)
    found = np.zeros(len(sentences), bool)
    for sentence in training:
        words = tuple(sentence.split())
        if not halves.isdisjoint(_halves(words, len(words))):
            for pattern in patterns.keys() & {hash(words), *_with_one_replaced(words, WILDCARD)}:
                found[patterns.pop(pattern)] = True
    return found
