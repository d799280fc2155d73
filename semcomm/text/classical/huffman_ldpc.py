"""Huffman coding of words, followed by an LDPC code with soft demapping."""

import math

import numpy as np
import torch
from bitarray import bitarray

from semcomm.parts import SymbolsPerWord
from semcomm.text.classical.block_frames import BlockCode, BlockFrames
from semcomm.text.classical.coded_link import HARQ_CRC_BITS, CodedLink
from semcomm.text.classical.huffman import WordCode
from semcomm.text.corpus import Corpus
from semcomm.text.harq import ONE_ROUND, Harq
from semcomm.text.language import Decompressed
from semcomm.text.tables import Tables, unpack_counts


class HuffmanLdpc(CodedLink):
    """Huffman coding of words, and 5G's LDPC code with soft demapping.

    A word that the training text lacks is spelled out. There is a CRC only where retransmission
    needs one.

    Args:
        symbols_per_word: Complex symbols for each word on average, over all rounds.
        code: `ldpc`, or `turbo` for LTE's turbo code.
        harq: The number of retransmission rounds.

    References:
        3GPP TS 38.212 (LDPC) and TS 36.212 (turbo).

    Examples:
        >>> import semcomm
        >>> semcomm.HuffmanLdpc(code="turbo").harq_rounds
        1
    """

    def __init__(
        self,
        symbols_per_word: SymbolsPerWord = 8,
        code: BlockCode = "ldpc",
        *,
        harq: Harq = ONE_ROUND,
    ) -> None:
        crc_bits = HARQ_CRC_BITS if harq.rounds > 1 else 0
        super().__init__(symbols_per_word, BlockFrames(code, harq.rounds, crc_bits))

    def tabulate(self, corpus: Corpus) -> Tables:
        return super().tabulate(corpus) | {"sentences": np.array([len(corpus.train)])}

    def build(self, tables: Tables, device: torch.device) -> None:
        self.source = WordCode(unpack_counts(tables), ends=int(tables["sentences"][0]))
        self.device = device

    def compress(self, sentences: list[str]) -> list[bitarray]:
        return list(map(self.source.encode, sentences))

    def decompress(self, streams: list[bitarray]) -> list[Decompressed]:
        return list(map(self._decompressed, streams))

    def _decompressed(self, bits: bitarray) -> Decompressed:
        sentence = self.source.decode(bits)
        code = self.source.encode(sentence)
        well_formed = bits[: len(code)] == code and not bits[len(code) :].any()
        return Decompressed(sentence, len(code) * math.log(2), well_formed)
