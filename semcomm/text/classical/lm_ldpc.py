"""Separate coding done properly: arithmetic coding under a language model, a CRC and LDPC."""

from typing import Annotated

import torch
from bitarray import bitarray

from semcomm.parts import Range
from semcomm.text.classical import arithmetic
from semcomm.text.classical.coded_link import CodedLink
from semcomm.text.corpus import Corpus
from semcomm.text.language import NgramPrior, Prior
from semcomm.text.tables import Tables


class LmLdpc(CodedLink):
    """Codes under `prior`, or else under n-grams of this `vocabulary` and `order`.

    Both ends compute each probability for one sentence alone, so a batch can't change it.
    """

    crc_bits = 11  # 5G's choice for short blocks

    def __init__(
        self,
        symbols_per_word: float = 8,
        code: str = "ldpc",
        vocabulary: Annotated[int, Range(400, 100_000)] = 16000,
        order: Annotated[int, Range(2, 8)] = 4,
        *,
        prior: Prior | None = None,
    ) -> None:
        super().__init__(symbols_per_word, code)
        self.prior = prior or NgramPrior(vocabulary, order)

    def tabulate(self, corpus: Corpus) -> Tables:
        return self.prior.tabulate(corpus)

    def build(self, tables: Tables, device: torch.device) -> None:
        self.prior.build(tables, device)
        self.keeps_form, self.device = self.prior.keeps_form, device

    def source_nats(self, sentences: list[str]) -> float:
        return self.prior.nats(sentences)

    def compress(self, sentence: str) -> bitarray:
        (tokens,) = self.prior.subwords.encode([sentence])
        return arithmetic.encode(self.prior.model, tokens)

    def expand(self, bits: bitarray) -> str:
        return self.prior.subwords.decode(arithmetic.decode(self.prior.model, bits))
