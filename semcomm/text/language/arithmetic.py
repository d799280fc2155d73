"""Arithmetic coding of one sentence, in exact integers.

Range coders round up to whole machine words, which is a fifth of a typical sentence. Python's
integers hold the exact interval instead, and the code is within two bits of -log2 P.
"""

import math
from collections.abc import Iterable

import numpy as np
from bitarray import bitarray
from bitarray.util import ba2int, int2ba

from semcomm.text.language.subwords import BOUNDARY

PRECISION = 48
# The slack leaves room for rounding, and for one count that keeps every token possible.
SCALE = 2**PRECISION * (1 - 1e-5)
MAX_TOKENS_PER_BIT = 4  # of a damaged stream, whose tokens may cost almost nothing


def upper_edges(probability: np.ndarray) -> np.ndarray:
    """Cumulative integer frequencies, below 2 ** PRECISION."""
    return ((probability * SCALE).astype(np.int64) + 1).cumsum()


def interval(edges: np.ndarray, token: int) -> tuple[int, int]:
    """A token's start and size."""
    start = int(edges[token - 1]) if token else 0
    return start, int(edges[token]) - start


def encode(intervals: Iterable[tuple[int, int]]) -> bitarray:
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
        self.intervals: list[tuple[int, int]] = []
        self.done = not bits

    @property
    def level(self) -> int:
        """Where the stream lies among the next token's edges."""
        return (self.offset << PRECISION) // self.width

    def read(self, edges: np.ndarray) -> None:
        token = int(edges.searchsorted(self.level, "right"))
        if token == len(edges):  # in the slack, where only a damaged stream can point
            self.done = True
            return
        start, size = interval(edges, token)
        self.intervals.append((start, size))
        self.offset, self.width = (self.offset << PRECISION) - self.width * start, self.width * size
        if token != BOUNDARY:
            self.tokens.append(token)
        count = len(self.tokens)
        spent = count >= MAX_TOKENS_PER_BIT * len(self.bits) or self.width < 1 << PRECISION * count
        self.done = token == BOUNDARY or spent

    @property
    def nats(self) -> float:
        return sum(math.log(2**PRECISION / size) for _, size in self.intervals)

    @property
    def well_formed(self) -> bool:
        """Whether the bits are just what `encode` makes of these tokens, and then zeros."""
        if len(self.intervals) == len(self.tokens):  # no end mark
            return False
        code = encode(self.intervals)
        return self.bits[: len(code)] == code and not self.bits[len(code) :].any()
