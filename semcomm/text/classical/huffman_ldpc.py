"""The baseline that an engineer would build: word Huffman coding, LDPC and soft demapping."""

import numpy as np
import torch
from bitarray import bitarray

from semcomm.text.classical.coded_link import CodedLink
from semcomm.text.classical.huffman import WordCode
from semcomm.text.corpus import Corpus
from semcomm.text.tables import Tables, unpack_counts


class HuffmanLdpc(CodedLink):
    def tabulate(self, corpus: Corpus) -> Tables:
        return super().tabulate(corpus) | {"sentences": np.array([len(corpus.train)])}

    def build(self, tables: Tables, device: torch.device) -> None:
        self.source = WordCode(unpack_counts(tables), ends=int(tables["sentences"][0]))
        self.device = device

    def compress(self, sentence: str) -> bitarray:
        return self.source.encode(sentence)

    def expand(self, bits: bitarray) -> str:
        return self.source.decode(bits)
