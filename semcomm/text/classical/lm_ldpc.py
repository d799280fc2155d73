"""Separate coding done properly: arithmetic coding under a language model, a CRC and LDPC."""

from typing import Annotated

import torch
from bitarray import bitarray
from bitarray.util import int2ba

from semcomm.parts import Range
from semcomm.text.classical import arithmetic
from semcomm.text.classical.coded_link import CodedLink, filled_size
from semcomm.text.corpus import Corpus
from semcomm.text.language import Language, tabulate_language
from semcomm.text.link import Delivery
from semcomm.text.tables import Tables

CRC_BITS, CRC_POLYNOMIAL = 11, 0b1110_0010_0001  # 5G's CRC11, for short blocks


def crc(bits: bitarray) -> bitarray:
    """The remainder of (bits followed by eleven zeros) on division by the polynomial."""
    remainder = 0
    for bit in bits + bitarray(CRC_BITS):
        remainder = remainder << 1 | bit
        remainder ^= CRC_POLYNOMIAL * (remainder >> CRC_BITS)
    return int2ba(remainder, CRC_BITS)


class LmLdpc(CodedLink):
    """A frame that fails its CRC is still read, with a confidence of 0 in every word.

    Both ends compute each probability for one sentence alone, so a batch can't change it.
    """

    def __init__(
        self,
        symbols_per_word: float = 8,
        code: str = "ldpc",
        vocabulary: Annotated[int, Range(400, 100_000)] = 16000,
        order: Annotated[int, Range(2, 8)] = 4,
    ) -> None:
        super().__init__(symbols_per_word, code)
        self.vocabulary, self.order = vocabulary, order

    def tabulate(self, corpus: Corpus) -> Tables:
        return tabulate_language(corpus, self.vocabulary, ngrams=self.order)

    def build(self, tables: Tables, device: torch.device) -> None:
        self.language, self.device = Language(tables), device
        self.keeps_form = self.language.keeps_form

    def source_nats(self, sentences: list[str]) -> float:
        return self.language.nats(sentences)

    def compress(self, sentence: str) -> bitarray:
        (tokens,) = self.language.subwords.encode([sentence])
        bits = arithmetic.encode(self.language.ngrams, tokens)
        bits += bitarray(filled_size(len(bits) + CRC_BITS) - CRC_BITS - len(bits))
        return bits + crc(bits)

    def expand(self, bits: bitarray) -> Delivery:
        data, check = bits[:-CRC_BITS], bits[-CRC_BITS:]
        sentence = self.language.subwords.decode(arithmetic.decode(self.language.ngrams, data))
        return Delivery(sentence, [float(crc(data) == check)] * len(sentence.split()))
