"""The literature's baseline: character Huffman coding, Reed-Solomon and Gray QAM."""

import itertools
from typing import Annotated

import numpy as np
import torch
from bitarray import bitarray
from reedsolo import ReedSolomonError, RSCodec
from torch import Tensor

from semcomm.errors import require
from semcomm.parts import Range
from semcomm.text.classical.huffman import CharacterCode
from semcomm.text.classical.modem import BITS_PER_SYMBOL, Modem, to_streams, to_tensor
from semcomm.text.corpus import Corpus
from semcomm.text.frames import Reception, map_equal_groups
from semcomm.text.link import RATE_TOLERANCE, Delivery, Link
from semcomm.text.tables import Tables, pack_counts, unpack_counts


class HuffmanRs(Link):
    """RS(n, k) over bytes, with a shortened last block. A block that fails is passed on as it came.

    The frame's length gives the number of bytes, and so the blocks. With `symbols_per_word`, n is
    replaced by the length that meets it.
    """

    def __init__(
        self,
        n: Annotated[int, Range(2, 255)] = 42,
        k: Annotated[int, Range(1, 254)] = 30,
        qam: int = 64,
        symbols_per_word: float | None = None,
    ) -> None:
        require(
            1 <= k < n <= 255, f"model.k ({k}) and model.n ({n}) must satisfy 1 <= k < n <= 255"
        )
        require(qam in BITS_PER_SYMBOL, f"model.qam is {qam}; choose 4, 16, 64 or 256")
        self.n, self.k, self.qam, self.symbols_per_word = n, k, qam, symbols_per_word

    def tabulate(self, corpus: Corpus) -> Tables:
        """Characters, with a line break for each sentence's end."""
        return pack_counts(itertools.chain.from_iterable(f"{s}\n" for s in corpus.train))

    def build(self, tables: Tables, device: torch.device) -> None:
        characters = unpack_counts(tables)
        self.source = CharacterCode(characters, ends=characters.pop("\n"))
        self.device, self.modem = device, Modem(self.qam, device)

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        if self.symbols_per_word is None:
            return {"n": self.n}
        sizes = np.array([self.source.encode(sentence).nbytes for sentence in sentences])
        lengths = np.arange(self.k + 1, 256)
        coded = sizes + np.ceil(sizes / self.k) * (lengths[:, None] - self.k)
        rates = np.ceil(8 * coded / self.modem.bits_per_symbol).sum(1) / self.words_in(sentences)
        best = np.abs(rates - self.symbols_per_word).argmin()
        require(
            abs(rates[best] / self.symbols_per_word - 1) <= RATE_TOLERANCE,
            f"symbols_per_word is {self.symbols_per_word:g}, but the nearest that model.k={self.k} "
            f"and model.qam={self.qam} allow is {rates[best]:.2f}",
        )
        return {"n": int(lengths[best])}

    def configure(self, calibration: dict[str, float]) -> None:
        self.n = int(calibration["n"])
        self.codec = RSCodec(self.n - self.k, self.n)

    def encode(self, sentences: list[str]) -> list[Tensor]:
        streams = [
            bitarray(bytes(self.codec.encode(self.source.encode(sentence).tobytes())))
            for sentence in sentences
        ]

        def modulate(length: int, members: list[int]) -> Tensor:
            size = length * self.modem.bits_per_symbol
            return self.modem.modulate(to_tensor([streams[m] for m in members], size, self.device))

        return map_equal_groups(modulate, [self.modem.symbols_for(len(s)) for s in streams])

    def _correct(self, block: bytes) -> bytes:
        try:
            return bytes(self.codec.decode(block)[0])
        except ReedSolomonError:
            return block[: self.k - self.n]

    def decode(self, reception: Reception) -> list[Delivery]:
        sentences = []
        for stream in to_streams(self.modem.demodulate(reception) > 0):
            coded = stream.tobytes()[: len(stream) // 8]
            blocks = (coded[start : start + self.n] for start in range(0, len(coded), self.n))
            sentences.append(self.source.decode(bitarray(b"".join(map(self._correct, blocks)))))
        return list(map(Delivery, sentences))
