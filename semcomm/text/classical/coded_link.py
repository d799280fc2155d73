"""Separate coding with a modern channel code: what `huffman_ldpc` and `lm_ldpc` share."""

import math
from abc import abstractmethod

from bitarray import bitarray
from torch import Tensor

from semcomm.errors import require
from semcomm.text.classical.channel_codes import ChannelCode
from semcomm.text.classical.modem import (
    BITS_PER_SYMBOL,
    Modem,
    placed_on,
    sionna,
    to_streams,
    to_tensor,
)
from semcomm.text.frames import Reception, map_equal_groups
from semcomm.text.link import Delivery, Link

BLOCKS = range(40, 3840, 16)  # data bits; few sizes mean few coders to set up
MAX_RATE = 0.8


def filled_size(bits: int) -> int:
    """The next block size, or a whole number of the largest. The filler is sent and charged."""
    if bits > BLOCKS[-1]:
        return BLOCKS[-1] * math.ceil(bits / BLOCKS[-1])
    return BLOCKS[math.ceil(max(0, bits - BLOCKS.start) / BLOCKS.step)]


class CodedLink(Link):
    """One code rate for all sentences, set so that they average `symbols_per_word`.

    A frame grows with its sentence's bits, and its length tells the receiver the block size. The
    modulation is the smallest QAM that keeps the rate at 0.8 or less. After a failed decoding, the
    decoder's best guess is read; with a CRC, its words then have a confidence of 0.
    """

    symbols_per_word: float
    crc_bits = 0

    def __init__(self, symbols_per_word: float = 8, code: str = "ldpc") -> None:
        require(code in ("ldpc", "turbo"), f"model.code is {code!r}; choose ldpc or turbo")
        self.symbols_per_word, self.code = symbols_per_word, code
        self.calibration_bits: dict[str, bitarray] = {}  # kept, since that text is sent next

    @abstractmethod
    def compress(self, sentence: str) -> bitarray:
        """Bits that still expand to the sentence when zeros follow them."""

    @abstractmethod
    def expand(self, bits: bitarray) -> str: ...

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        self.calibration_bits = bits = {sentence: self.compress(sentence) for sentence in sentences}
        filled = sum(filled_size(len(bits[sentence]) + self.crc_bits) for sentence in sentences)
        bits_per_word = filled / self.words_in(sentences)
        fewest = bits_per_word / (max(BITS_PER_SYMBOL.values()) * MAX_RATE)
        require(
            self.symbols_per_word >= fewest,
            f"symbols_per_word is {self.symbols_per_word:g}, but this text's {bits_per_word:.1f} "
            f"bits a word need at least {fewest:.2f}",
        )
        return {"data_bits_per_symbol": bits_per_word / self.symbols_per_word}

    def configure(self, calibration: dict[str, float]) -> None:
        efficiency = calibration["data_bits_per_symbol"]
        qam = next(q for q, size in BITS_PER_SYMBOL.items() if efficiency <= MAX_RATE * size)
        self.modem = Modem(qam, self.device)
        self.length_of_block = {block: round(block / efficiency) for block in BLOCKS}
        self.block_of_length = {length: block for block, length in self.length_of_block.items()}
        self.coders: dict[int, ChannelCode] = {}

    def _coder(self, block: int) -> ChannelCode:
        if block not in self.coders:
            per_symbol = self.modem.bits_per_symbol
            sent = self.length_of_block[block] * per_symbol
            self.coders[block] = ChannelCode(self.code, block, sent, per_symbol, self.device)
        return self.coders[block]

    def _with_crc(self, bits: Tensor) -> Tensor:
        """(frames, n) -> (frames, n + crc_bits)."""
        if not self.crc_bits:
            return bits
        return sionna().fec.crc.CRCEncoder(f"CRC{self.crc_bits}", **placed_on(self.device))(bits)

    def encode(self, sentences: list[str]) -> list[Tensor]:
        streams = [self.calibration_bits.get(s) or self.compress(s) for s in sentences]

        def modulate(size: int, members: list[int]) -> Tensor:
            bits = to_tensor([streams[m] for m in members], size - self.crc_bits, self.device)
            block = min(size, BLOCKS[-1])
            coded = self._coder(block).encode(self._with_crc(bits).view(-1, block))
            return self.modem.modulate(coded.view(len(members), -1))

        return map_equal_groups(modulate, [filled_size(len(s) + self.crc_bits) for s in streams])

    def decode(self, reception: Reception) -> list[Delivery]:
        frames, length = reception.symbols.shape
        coder = self._coder(self.block_of_length.get(length, BLOCKS[-1]))
        bits = coder.decode(self.modem.demodulate(reception).view(-1, coder.n)).reshape(frames, -1)
        data = bits[:, : bits.shape[1] - self.crc_bits]
        intact = (self._with_crc(data) == bits).all(1).float().tolist()
        return [
            Delivery(sentence, [sure] * len(sentence.split()) if self.crc_bits else None)
            for sentence, sure in zip(map(self.expand, to_streams(data)), intact, strict=True)
        ]
