"""The literature's baseline: character Huffman coding, Reed-Solomon and Gray QAM."""

import itertools
from typing import Annotated

import numpy as np
import torch
from bitarray import bitarray
from reedsolo import ReedSolomonError, RSCodec
from scipy.special import bdtr, ndtr
from torch import Tensor

from semcomm.errors import require
from semcomm.parts import SYMBOLS_PER_WORD, Range, SymbolsPerWord
from semcomm.text.classical.huffman import CharacterCode
from semcomm.text.classical.modem import BITS_PER_SYMBOL, Modem, to_streams, to_tensor
from semcomm.text.corpus import Corpus
from semcomm.text.frames import Reception, map_equal_groups
from semcomm.text.link import RATE_TOLERANCE, Delivery, Link, Mode
from semcomm.text.tables import Tables, pack_counts, unpack_counts


def _nearest_length(
    sizes: np.ndarray, words: int, k: int, qam: int, symbols_per_word: float
) -> tuple[int, float]:
    """The n that comes nearest to the rate for sentences of `sizes` bytes, and its own rate."""
    lengths, (distinct, counts) = np.arange(k + 1, 256), np.unique(sizes, return_counts=True)
    coded = distinct + np.ceil(distinct / k) * (lengths[:, None] - k)
    rates = np.ceil(8 * coded / BITS_PER_SYMBOL[qam]) @ counts / words
    best = np.abs(rates - symbols_per_word).argmin()
    return int(lengths[best]), float(rates[best])


def _mean_delivery(sizes: np.ndarray, n: int, k: int, qam: int) -> float:
    """The share of sentences that arrive whole on AWGN, averaged over 0 to 30 dB.

    A block is corrected if at most (n - k) / 2 of its bytes are wrong. Bits are taken to err
    independently, at the rate of Gray QAM's nearest neighbours.
    """
    snr = 10 ** (np.arange(0, 30.5, 0.5)[:, None] / 10)
    neighbours = 4 * (1 - qam**-0.5) / BITS_PER_SYMBOL[qam]
    byte_error = 1 - (1 - neighbours * ndtr(-np.sqrt(3 * snr / (qam - 1)))) ** 8
    distinct, counts = np.unique(sizes, return_counts=True)
    whole, rest = np.divmod(distinct - 1, k)
    full, last = (bdtr((n - k) // 2, size, byte_error) for size in (n, rest + 1 + n - k))
    return float(np.average(full**whole * last, 1, counts).mean())


class HuffmanRs(Link):
    """The literature's baseline: Huffman coding of characters, Reed-Solomon and Gray QAM.

    RS(n, k) works on bytes, with hard decisions, and corrects ⌊(n - k) / 2⌋ of them in a block. The
    last block is shortened, and a block that fails is passed on uncorrected.

    Args:
        n: Bytes in a coded block.
        k: Data bytes in a block.
        qam: The constellation's size: 4, 16, 64 or 256.
        symbols_per_word: If given, `n` is replaced by the length that meets this rate.

    References:
        H. Xie, Z. Qin, G. Y. Li and B.-H. Juang, "Deep learning enabled semantic communication
        systems", IEEE Transactions on Signal Processing 69, 2021.

    Examples:
        >>> import semcomm
        >>> semcomm.HuffmanRs(n=60, k=30, qam=16).qam
        16
    """

    uses_gpu = False

    def __init__(
        self,
        n: Annotated[int, Range(2, 255)] = 42,
        k: Annotated[int, Range(1, 254)] = 30,
        qam: int = 64,
        symbols_per_word: Annotated[float | None, SYMBOLS_PER_WORD] = None,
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

    def _sizes(self, sentences: list[str]) -> np.ndarray:
        return np.array([self.source.encode(sentence).nbytes for sentence in sentences])

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        if self.symbols_per_word is None:
            return {"n": self.n}
        sizes, words = self._sizes(sentences), self.words_in(sentences)
        n, rate = _nearest_length(sizes, words, self.k, self.qam, self.symbols_per_word)
        require(
            abs(rate / self.symbols_per_word - 1) <= RATE_TOLERANCE,
            f"symbols_per_word is {self.symbols_per_word:g}, but the nearest that model.k={self.k} "
            f"and model.qam={self.qam} allow is {rate:.2f}",
        )
        return {"n": n}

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


class BestHuffmanRs(HuffmanRs):
    """`HuffmanRs` with the code and the QAM that suit its rate best.

    Of all that meet the rate on validation text, it takes those that deliver most sentences on
    AWGN, averaged over 0 to 30 dB.

    Args:
        symbols_per_word: Complex symbols for each word on average.

    Examples:
        >>> import semcomm
        >>> semcomm.BestHuffmanRs(symbols_per_word=10).symbols_per_word
        10.0
    """

    symbols_per_word: float
    has_modes = True

    def __init__(self, symbols_per_word: SymbolsPerWord = 8) -> None:
        super().__init__(symbols_per_word=symbols_per_word)

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        sizes, words = self._sizes(sentences), self.words_in(sentences)
        codes = []
        for qam, k in itertools.product(BITS_PER_SYMBOL, range(1, min(255, sizes.max() + 1))):
            n, rate = _nearest_length(sizes, words, k, qam, self.symbols_per_word)
            if abs(rate / self.symbols_per_word - 1) <= RATE_TOLERANCE:
                codes.append({"n": n, "k": k, "qam": qam})
        require(
            codes,
            f"symbols_per_word is {self.symbols_per_word:g}, which no Reed-Solomon code meets for "
            f"this text's {8 * sizes.sum() / words:.1f} bits a word",
        )
        return dict(max(codes, key=lambda code: _mean_delivery(sizes, **code)))

    def faster_modes(self, sentences: list[str], calibration: dict[str, float]) -> list[list[Mode]]:
        """Blocks that hold a whole sentence, if they can, with ever less parity."""
        sizes = self._sizes(sentences)
        k = int(min(sizes.max(), 127))

        def mode(**code: float) -> Mode:
            coded = sizes + np.ceil(sizes / code["k"]) * (code["n"] - code["k"])
            return Mode(1 / np.ceil(8 * coded / BITS_PER_SYMBOL[int(code["qam"])]).sum(), code)

        slowest = mode(**calibration).speed
        by_qam = (
            (mode(n=n, k=k, qam=q) for n in range(k + 64, k, -2)) for q in reversed(BITS_PER_SYMBOL)
        )
        return [[each for each in modes if each.speed > slowest] for modes in by_qam]

    def configure(self, calibration: dict[str, float]) -> None:
        self.k, self.qam = int(calibration["k"]), int(calibration["qam"])
        self.modem = Modem(self.qam, self.device)
        super().configure(calibration)
