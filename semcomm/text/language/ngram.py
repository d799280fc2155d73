"""An interpolated, modified Kneser-Ney n-gram model (Chen and Goodman, 1998).

The n-grams of each order are sorted keys: (number of the n-gram without its last token) × size +
last token. An n-gram's number is its place among those keys, and a unigram's is its token. Then

    P(w | context) = share[context, w] + backoff[context] × P(w | context without its first token).
"""

import math
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from semcomm.text.language.subwords import BOUNDARY
from semcomm.text.tables import Tables

UNSEEN = -1


def _discounts(counts: np.ndarray) -> np.ndarray:
    """Each count's discount, from the numbers of n-grams seen once to four times."""
    seen = np.bincount(counts.clip(max=5), minlength=6) + 1.0
    ratio = seen[1] / (seen[1] + 2 * seen[2])
    times = np.arange(1, 4)
    amounts = (times - (times + 1) * ratio * seen[2:5] / seen[1:4]).clip(0.1, 0.95 * times)
    return np.r_[0, amounts][counts.clip(max=3)]


def token_stream(sentences: Iterable[list[int]]) -> np.ndarray:
    """The sentences end to end, with a boundary before, between and after them."""
    stream = array("i", [BOUNDARY])
    for sentence in sentences:
        stream.extend([*sentence, BOUNDARY])
    return np.asarray(stream).astype(np.int64)


def count_ngrams(tokens: np.ndarray, size: int, order: int) -> Tables:
    """The model's tables, for a `token_stream` of numbers below `size`."""
    # ending[k][i] is the number of the (k + 1)-gram that ends at i, within one sentence.
    ending, keys = [tokens], [np.arange(size)]
    for k in range(1, order):
        extends = (ending[-1][:-1] != UNSEEN) & ((tokens[:-1] != BOUNDARY) | (k == 1))
        distinct, numbers = np.unique(
            ending[-1][:-1][extends] * size + tokens[1:][extends], return_inverse=True
        )
        ending.append(np.full(len(tokens), UNSEEN, np.int64))
        ending[-1][1:][extends] = numbers
        keys.append(distinct)

    tables = {}
    for k in range(order):
        # Below the top order an n-gram counts once for each distinct token before it.
        longer = ending[k + 1] if k + 1 < order else np.full(len(tokens), UNSEEN)
        counted = longer == UNSEEN
        somewhere = np.zeros(longer.max() + 1, np.int64)
        somewhere[longer[~counted]] = np.flatnonzero(~counted)
        counted[somewhere] = True
        counts = np.bincount(ending[k][counted & (ending[k] != UNSEEN)], minlength=len(keys[k]))
        context, contexts = keys[k] // size, len(keys[k - 1]) if k else 1
        discount = _discounts(counts)
        totals = np.bincount(context, counts, contexts)
        share = (counts - discount) / totals[context]
        backoff = np.where(totals > 0, np.bincount(context, discount, contexts) / totals.clip(1), 1)
        if k == 0:
            tables["unigram"] = (share + backoff / size).astype(np.float32)
        else:
            tables[f"keys{k + 1}"] = keys[k]
            tables[f"share{k + 1}"] = share.astype(np.float32)
            tables[f"backoff{k + 1}"] = backoff.astype(np.float32)
    return tables


class CausalModel(ABC):
    """P(token | the tokens before it), one context at a time."""

    start: Any  # the context of a sentence's first token

    @abstractmethod
    def distribution(self, context: Any) -> np.ndarray:
        """P(· | context), (size,). Both ends of a link must get the same bits."""

    def head(self, context: Any, count: int) -> np.ndarray:
        """The first `count` of `distribution`, to the bit."""
        return self.distribution(context)[:count]

    @abstractmethod
    def advance(self, context: Any, token: int) -> tuple[Any, float]:
        """The context after `token`, and P(token | context)."""

    def nats(self, tokens: list[int]) -> float:
        context, total = self.start, 0.0
        for token in (*tokens, BOUNDARY):
            context, probability = self.advance(context, token)
            total -= math.log(probability)
        return total


class NgramModel(CausalModel):
    """A context is the numbers of its last 1, 2, ... tokens' n-grams."""

    start = (BOUNDARY,)

    def __init__(self, tables: Tables, name: str) -> None:
        tables = {k.partition(".")[2]: v for k, v in tables.items() if k.startswith(f"{name}.")}
        self.unigram, self.size = tables["unigram"], len(tables["unigram"])
        self.levels = [
            (tables[f"keys{n}"], tables[f"share{n}"], tables[f"backoff{n}"])
            for n in range(2, 2 + sum(key.startswith("keys") for key in tables))
        ]

    def distribution(self, context: tuple[int, ...]) -> np.ndarray:
        return self.head(context, self.size)

    def head(self, context: tuple[int, ...], count: int) -> np.ndarray:
        """Only single IEEE products and sums, in a fixed order."""
        probability = self.unigram[:count].astype(np.float64)
        for number, (keys, share, backoff) in zip(context, self.levels, strict=False):
            base = number * self.size
            first, last = keys.searchsorted(base), keys.searchsorted(base + len(probability))
            probability *= float(backoff[number])
            if first < last:
                probability[keys[first:last] - base] += share[first:last]
        return probability

    def log_backoff(self, context: tuple[int, ...]) -> float:
        """ln of the share that the context leaves to the unigrams."""
        pairs = zip(context, self.levels, strict=False)
        return math.log(math.prod(float(backoff[number]) for number, (*_, backoff) in pairs))

    def advance(self, context: tuple[int, ...], token: int) -> tuple[tuple[int, ...], float]:
        following, probability = [token], float(self.unigram[token])
        for number, (keys, share, backoff) in zip(context, self.levels, strict=False):
            key = number * self.size + token
            place = int(keys.searchsorted(key))
            probability *= float(backoff[number])
            if place < len(keys) and keys[place] == key:
                probability += float(share[place])
                following.append(place)
        return tuple(following[: len(self.levels)]), probability
