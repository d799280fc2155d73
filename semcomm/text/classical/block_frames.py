"""Frames of LDPC or turbo blocks, in a few sizes, with one code rate and one QAM for all."""

import math
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from semcomm.text.classical.channel_codes import ChannelCode
from semcomm.text.classical.crc import remainder, with_crc
from semcomm.text.classical.frame_code import (
    MAX_BITS_PER_SYMBOL,
    DecodedFrames,
    FrameCode,
    by_blocks,
    by_rounds,
)
from semcomm.text.frames import MAX_SYMBOLS_AT_ONCE, map_equal_groups

BlockCode = Literal["ldpc", "turbo"]
BLOCKS = range(40, 3840, 16)  # data bits; few sizes mean few coders to set up


def _blocks(bits: int) -> tuple[int, int]:
    """One of the next size, or several of the largest. The padding is sent and charged."""
    if bits > BLOCKS[-1]:
        return math.ceil(bits / BLOCKS[-1]), BLOCKS[-1]
    return 1, BLOCKS[math.ceil(max(0, bits - BLOCKS.start) / BLOCKS.step)]


class BlockFrames(FrameCode):
    """One CRC covers all of a frame's blocks."""

    def __init__(self, code: BlockCode, rounds: int, crc_bits: int) -> None:
        super().__init__(rounds, crc_bits)
        self.code = code

    def calibrate(self, sizes: list[int], words: int, symbols_per_word: float) -> float:
        if self.rounds > 1:  # rounding each up to whole symbols then matters
            return super().calibrate(sizes, words, symbols_per_word)
        filled = sum(math.prod(_blocks(size + self.crc_bits)) for size in sizes)
        self._require_room(filled, filled / MAX_BITS_PER_SYMBOL, words, symbols_per_word)
        return filled / words / symbols_per_word

    def _tabulate(self, efficiency: float) -> None:
        self.length_of_block = {b: math.ceil(round(b / efficiency) / self.rounds) for b in BLOCKS}
        # Where short rounds give several sizes one length, it stands for the largest.
        self.block_of_length = {length: block for block, length in self.length_of_block.items()}
        self.coders: dict[int, ChannelCode] = {}

    def length(self, bits: int) -> int:
        count, block = _blocks(bits + self.crc_bits)
        return count * self.length_of_block[block]

    def _layout(self, length: int) -> tuple[int, ChannelCode]:
        block = self.block_of_length.get(length, BLOCKS[-1])
        if block not in self.coders:
            per_symbol = self.modem.bits_per_symbol
            sent = self.rounds * self.length_of_block[block] * per_symbol
            coder = ChannelCode(self.code, block, sent, per_symbol, self.device, self.rounds)
            self.coders[block] = coder
        return length // self.length_of_block[block], self.coders[block]

    def payload(self, length: int) -> int:
        count, coder = self._layout(length)
        return count * coder.k - self.crc_bits

    def encode(self, length: int, payloads: np.ndarray) -> Tensor:
        count, coder = self._layout(length)
        bits = torch.tensor(with_crc(payloads, self.crc_bits), device=self.device).float()
        return by_rounds(coder.encode(bits.view(-1, coder.k)), count, self.rounds)

    def decode(
        self, lengths: list[int], ratios: list[np.ndarray], size: int
    ) -> list[DecodedFrames]:
        def on_group(length: int, members: list[int]) -> list[DecodedFrames]:
            count, coder = self._layout(length)
            blocks = by_blocks(np.stack([ratios[m] for m in members]), count, self.rounds)
            found = coder.decode(torch.tensor(blocks, device=self.device))
            self.untraced_operations += len(blocks) * getattr(coder.decoder, "operations", 0)
            bits = found.reshape(len(members), -1).bool().cpu().numpy()
            rows = zip(bits[:, : self.payload(length)], remainder(bits, self.crc_bits), strict=True)
            return [DecodedFrames([] if left_over else [row], row) for row, left_over in rows]

        return map_equal_groups(on_group, lengths, MAX_SYMBOLS_AT_ONCE // self.rounds)
