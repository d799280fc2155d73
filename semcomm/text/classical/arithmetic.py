"""Arithmetic coding of one sentence under a language model, in exact integers.

Range coders round up to whole machine words, which is a fifth of a typical sentence. Python's
integers hold the exact interval instead, and the code is within two bits of -log2 P.
"""

import numpy as np
from bitarray import bitarray
from bitarray.util import ba2int, int2ba

from semcomm.text.language.ngram import CausalModel
from semcomm.text.language.subwords import BOUNDARY

PRECISION = 48


class _Edges:
    """Cumulative integer frequencies for one context, summed only as far as they are needed.

    Tokens are numbered from the commonest, so most sums end early.
    """

    def __init__(self, model: CausalModel, context: object) -> None:
        # The slack leaves room for rounding, and for one count that keeps every token possible.
        self.scaled = model.distribution(context) * (2**PRECISION * (1 - 1e-5))

    def through(self, token: int) -> np.ndarray:
        """The upper edges of tokens 0 to `token`."""
        return (self.scaled[: token + 1].astype(np.int64) + 1).cumsum()

    def locate(self, level: int) -> int:
        for last in (255, len(self.scaled) - 1):
            edges = self.through(last)
            if level < edges[-1]:
                return int(edges.searchsorted(level, "right"))
        return BOUNDARY  # in the slack, where only a damaged stream can point

    def interval(self, token: int) -> tuple[int, int]:
        width = int(self.scaled[token]) + 1
        return int(self.through(token)[-1]) - width, width


def encode(model: CausalModel, tokens: list[int]) -> bitarray:
    """Bits that decode to these tokens when followed by zeros."""
    context = model.start
    low, width, scale = 0, 1, 0
    for token in (*tokens, BOUNDARY):
        start, size = _Edges(model, context).interval(token)
        low, width, scale = (low << PRECISION) + width * start, width * size, scale + PRECISION
        context, _ = model.advance(context, token)
    dropped = width.bit_length() - 1
    return int2ba(-(-low >> dropped), scale - dropped)


def decode(model: CausalModel, bits: bitarray) -> list[int]:
    """Tokens up to the end mark, or until they hold more information than the bits could."""
    context = model.start
    offset, width = ba2int(bits), 1 << len(bits)
    tokens: list[int] = []
    while len(tokens) < 4 * len(bits) and width >= 1 << PRECISION * len(tokens):
        edges = _Edges(model, context)
        token = edges.locate((offset << PRECISION) // width)
        if token == BOUNDARY:
            break
        start, size = edges.interval(token)
        offset, width = (offset << PRECISION) - width * start, width * size
        context, _ = model.advance(context, token)
        tokens.append(token)
    return tokens
