"""Arithmetic coding of one sentence, in exact integers.

Range coders round up to whole machine words, which is a fifth of a typical sentence. Python's
integers hold the exact interval instead, and the code is within two bits of -log2 P.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np
from bitarray import bitarray
from bitarray.util import ba2int, int2ba

from semcomm.text.language.subwords import BOUNDARY

PRECISION = 48
# The slack leaves room for rounding, and for one count that keeps every token possible.
SCALE = 2**PRECISION * (1 - 1e-5)
MAX_TOKENS_PER_BIT = 64  # of a damaged stream, whose tokens may cost almost nothing
HEADS = (512, 4096)  # tokens are numbered from the commonest, so most searches end early

Head = Callable[[int], np.ndarray]  # the probabilities of the first so many tokens
Interval = tuple[int, int]  # start and size, out of 2 ** PRECISION


def _sizes(probability: np.ndarray) -> np.ndarray:
    return (probability * SCALE).astype(np.int64) + 1


def interval(head: Head, token: int) -> Interval:
    sizes = _sizes(head(token + 1))
    return int(sizes[:token].sum()), int(sizes[token])


def nats(intervals: Iterable[Interval]) -> float:
    return sum(math.log(2**PRECISION / size) for _, size in intervals)


def encode(intervals: Iterable[Interval]) -> bitarray:
    """Bits that lie in each nested interval when followed by zeros."""
    low, width, scale = 0, 1, 0
    for start, size in intervals:
        low, width, scale = (low << PRECISION) + width * start, width * size, scale + PRECISION
    dropped = width.bit_length() - 1
    return int2ba(-(-low >> dropped), scale - dropped)


class Decoder:
    """Reads tokens up to the end mark, or until they hold more information than the bits could."""

    def __init__(self, bits: bitarray) -> None:
        self.bits, self.offset, self.width = bits, ba2int(bits) if bits else 0, 1 << len(bits)
        self.tokens: list[int] = []
        self.intervals: list[Interval] = []
        self.done = not bits

    def read(self, head: Head, vocabulary: int) -> None:
        level = (self.offset << PRECISION) // self.width
        for count in (*HEADS, vocabulary):
            sizes = _sizes(head(count))
            edges = sizes.cumsum()
            if level < int(edges[-1]):
                break
        else:  # in the slack, where only a damaged stream can point
            self.done = True
            return
        token = int(edges.searchsorted(level, "right"))
        size = int(sizes[token])
        start = int(edges[token]) - size
        self.intervals.append((start, size))
        self.offset, self.width = (self.offset << PRECISION) - self.width * start, self.width * size
        if token != BOUNDARY:
            self.tokens.append(token)
        count = len(self.tokens)
        spent = count >= MAX_TOKENS_PER_BIT * len(self.bits) or self.width < 1 << PRECISION * count
        self.done = token == BOUNDARY or spent

    @property
    def well_formed(self) -> bool:
        """Whether the bits are just what `encode` makes of these tokens, and then zeros."""
        if len(self.intervals) == len(self.tokens):  # no end mark
            return False
        code = encode(self.intervals)
        return self.bits[: len(code)] == code and not self.bits[len(code) :].any()
