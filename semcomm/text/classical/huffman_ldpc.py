"""The baseline that an engineer would build: word Huffman coding, LDPC and soft demapping."""

import math

import numpy as np
import torch
from bitarray import bitarray

from semcomm.text.classical.block_frames import BlockFrames
from semcomm.text.classical.coded_link import HARQ_CRC_BITS, CodedLink
from semcomm.text.classical.huffman import WordCode
from semcomm.text.corpus import Corpus
from semcomm.text.harq import ONE_ROUND, Harq
from semcomm.text.language import Expansion
from semcomm.text.tables import Tables, unpack_counts


class HuffmanLdpc(CodedLink):
    """It has a CRC only where retransmission needs one."""

    def __init__(
        self, symbols_per_word: float = 8, code: str = "ldpc", *, harq: Harq = ONE_ROUND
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

    def expand(self, streams: list[bitarray]) -> list[Expansion]:
        return list(map(self._expansion, streams))

    def _expansion(self, bits: bitarray) -> Expansion:
        sentence = self.source.decode(bits)
        code = self.source.encode(sentence)
        well_formed = bits[: len(code)] == code and not bits[len(code) :].any()
        return Expansion(sentence, len(code) * math.log(2), well_formed)
