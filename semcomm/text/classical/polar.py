"""Frames of CRC-aided polar codes, each constructed for its sentence's length."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semcomm.randomness import stream_seed
from semcomm.text.classical.crc import remainder, with_crc
from semcomm.text.classical.frame_code import DecodedFrames, FrameCode, by_blocks, by_rounds
from semcomm.text.classical.list_decoder import list_decode, operations, polar_transform
from semcomm.text.frames import map_equal_groups

MAX_BLOCK = 1024  # data and CRC bits
STRONG_CRC = 16
MIN_MOTHER_RATE = 1 / 4
FIRST_LIST, LIST_GROWTH = 4, 8
MAX_RATIOS_AT_ONCE = 2**21


class PolarCode(NamedTuple):
    free: np.ndarray  # (mother length,): which inputs carry data; the others are frozen at 0
    sent: np.ndarray  # (n,): the code bit at each place


@lru_cache(1024)
def polar_code(k: int, n: int) -> PolarCode:
    """For k bits in n, with the first code bits punctured, or all repeated, as n demands.

    It is built for the erasure channel whose capacity is its rate, and so needs no SNR. Bits go in
    a fixed random order, so that a QAM's weaker bits, a deep fade and rounds not yet sent all
    look like one memoryless channel. Every round then brings new code bits, until they run out.
    """
    length = 1 << (min(n, round(k / MIN_MOTHER_RATE)) - 1).bit_length()
    kept = np.arange(max(0, length - n), length)
    erasure = np.ones(length)
    erasure[kept] = 1 - k / len(kept)
    for stage in range(length.bit_length() - 1):
        first, second = erasure.reshape(2**stage, 2, -1).swapaxes(0, 1)
        first[:], second[:] = first + second - first * second, first * second
    free = np.zeros(length, bool)
    free[(-erasure).argsort(kind="stable")[-k:]] = True
    random = np.random.default_rng(stream_seed(n, "interleaving"))
    passes = [random.permutation(kept) for _ in range(math.ceil(n / len(kept)))]
    return PolarCode(free, np.concatenate(passes)[:n].astype(np.int16))


class BlockLayout(NamedTuple):
    blocks: int
    k: int  # of each block, with its CRC
    crc_bits: int
    code: PolarCode


class PolarFrames(FrameCode):
    """A frame may have any length, so its padding is less than one symbol's bits in each round.

    A long sentence is cut into equal blocks. Each has a strong CRC, which alone chooses from its
    list.
    """

    def __init__(self, rounds: int, crc_bits: int, list_size: int) -> None:
        super().__init__(rounds, crc_bits)
        sizes = (FIRST_LIST * LIST_GROWTH**step for step in range(list_size.bit_length()))
        self.list_sizes = (*(size for size in sizes if size < list_size), list_size)

    def _tabulate(self, efficiency: float) -> None:
        per_symbol = efficiency * self.rounds  # of one round
        self.longest = int(MAX_BLOCK / per_symbol)
        self.k_of_length = (per_symbol * np.arange(self.longest + 1)).astype(int)

    def length(self, bits: int) -> int:
        if bits + self.crc_bits <= self.k_of_length[-1]:
            return int(self.k_of_length.searchsorted(max(1, bits) + self.crc_bits))
        blocks = max(2, math.ceil(bits / (self.k_of_length[-1] - STRONG_CRC)))
        each = int(self.k_of_length.searchsorted(math.ceil(bits / blocks) + STRONG_CRC))
        # The receiver takes the fewest blocks that the length allows.
        return blocks * max(each, (blocks - 1) * self.longest // blocks + 1)

    def _layout(self, length: int) -> BlockLayout:
        blocks = math.ceil(length / self.longest)
        k, symbols = int(self.k_of_length[length // blocks]), self.rounds * length // blocks
        code = polar_code(k, symbols * self.modem.bits_per_symbol)
        return BlockLayout(blocks, k, STRONG_CRC if blocks > 1 else self.crc_bits, code)

    def payload(self, length: int) -> int:
        layout = self._layout(length)
        return layout.blocks * (layout.k - layout.crc_bits)

    def encode(self, length: int, payloads: np.ndarray) -> Tensor:
        blocks, k, crc_bits, code = self._layout(length)
        inputs = np.zeros((len(code.free), len(payloads) * blocks), bool)
        inputs[code.free] = with_crc(payloads.reshape(-1, k - crc_bits), crc_bits).T
        sent = torch.tensor(polar_transform(inputs)[code.sent].T, device=self.device).float()
        return by_rounds(sent, blocks, self.rounds)

    def decode(
        self, lengths: list[int], ratios: list[np.ndarray], size: int
    ) -> list[DecodedFrames]:
        layouts = list(map(self._layout, lengths))
        blocks = [
            (layout, block)
            for layout, frame in zip(layouts, ratios, strict=True)
            for block in by_blocks(frame[None], layout.blocks, self.rounds)
        ]

        def on_group(length: int, members: list[int]) -> list[DecodedFrames]:
            chosen = [blocks[m] for m in members]
            combined = [-np.bincount(layout.code.sent, block, length) for layout, block in chosen]
            free = np.stack([layout.code.free for layout, _ in chosen])
            self.untraced_operations += len(members) * operations(length, size)
            lists = zip(chosen, *list_decode(np.stack(combined), free, size), strict=True)
            return [_checked(layout, paths[cost < np.inf]) for (layout, _), paths, cost in lists]

        mother_lengths = [len(layout.code.free) for layout, _ in blocks]
        found = iter(map_equal_groups(on_group, mother_lengths, MAX_RATIOS_AT_ONCE // size))
        return [_joined([next(found) for _ in range(layout.blocks)]) for layout in layouts]


def _checked(layout: BlockLayout, paths: np.ndarray) -> DecodedFrames:
    bits = paths[:, layout.code.free]
    payloads = bits[:, : -layout.crc_bits]
    return DecodedFrames(list(payloads[remainder(bits, layout.crc_bits) == 0]), payloads[0].copy())


def _joined(blocks: list[DecodedFrames]) -> DecodedFrames:
    if len(blocks) == 1:
        return blocks[0]
    guess = np.concatenate([(*block.passed, block.guess)[0] for block in blocks])
    return DecodedFrames([guess] if all(block.passed for block in blocks) else [], guess)
