"""Channel coding for whole frames. The receiver infers the code from the length of a round."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semcomm.errors import require
from semcomm.text.classical.modem import BITS_PER_SYMBOL, Modem

MAX_RATE, BISECTIONS = 0.8, 16
MAX_BITS_PER_SYMBOL = MAX_RATE * max(BITS_PER_SYMBOL.values())


class DecodedFrames(NamedTuple):
    """Payloads, as booleans."""

    passed: list[np.ndarray]  # those that pass the CRC, likeliest first
    guess: np.ndarray  # the likeliest of all


class FrameCode(ABC):
    """A frame is `rounds` equal parts, and has the shortest length whose payload holds its bits."""

    list_sizes: tuple[int, ...] = (1,)  # each is tried where those before it have failed
    untraced_operations = 0  # so far, of decoders that don't run in torch

    def __init__(self, rounds: int, crc_bits: int) -> None:
        self.rounds, self.crc_bits = rounds, crc_bits

    def calibrate(self, sizes: list[int], words: int, symbols_per_word: float) -> float:
        """The bits a symbol, over all rounds, at which streams of these sizes meet the rate."""
        distinct, counts = np.unique(sizes, return_counts=True)

        def symbols(efficiency: float) -> int:
            self._tabulate(efficiency)
            return self.rounds * int(counts @ [self.length(size) for size in distinct.tolist()])

        target, high = words * symbols_per_word, MAX_BITS_PER_SYMBOL
        self._require_room(sum(sizes), symbols(high), words, symbols_per_word)
        low = sum(sizes) / target / 2
        for _ in range(BISECTIONS):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if symbols(middle) > target else (low, middle)
        return min(low, high, key=lambda efficiency: abs(symbols(efficiency) - target))

    def _require_room(self, bits: int, fewest: float, words: int, symbols_per_word: float) -> None:
        rounds = f" in {self.rounds} rounds" * (self.rounds > 1)
        require(
            symbols_per_word >= fewest / words,
            f"symbols_per_word is {symbols_per_word:g}, but this text's {bits / words:.1f} "
            f"bits a word need at least {fewest / words:.2f}{rounds}",
        )

    def configure(self, efficiency: float, device: torch.device, qam: int | None = None) -> None:
        """By default with the smallest QAM on which a quarter of the rounds can be decoded."""
        self._tabulate(efficiency)
        needed = efficiency * self.rounds / math.ceil(self.rounds / 4)
        fitting = (qam for qam, size in BITS_PER_SYMBOL.items() if needed <= MAX_RATE * size)
        self.device, self.modem = device, Modem(qam or next(fitting, max(BITS_PER_SYMBOL)), device)

    @abstractmethod
    def _tabulate(self, efficiency: float) -> None:
        """Set `length` for this many data and CRC bits a symbol."""

    @abstractmethod
    def length(self, bits: int) -> int:
        """The symbols in each round of a frame for this many bits."""

    @abstractmethod
    def payload(self, length: int) -> int:
        """The most bits that a frame of this length holds, besides its CRC."""

    @abstractmethod
    def encode(self, length: int, payloads: np.ndarray) -> Tensor:
        """(frames, payload) booleans -> (frames, code bits), in the order of sending."""

    @abstractmethod
    def decode(
        self, lengths: list[int], ratios: list[np.ndarray], size: int
    ) -> list[DecodedFrames]:
        """From each frame's ln P(1) / P(0), 0 for bits not yet sent, with a list of this size."""


def by_rounds(blocks: Tensor, count: int, rounds: int) -> Tensor:
    """(frames × count, n) -> (frames, count × n), so that each round has a part of each block."""
    parts = blocks.reshape(-1, count, rounds, blocks.shape[1] // rounds)
    return parts.swapaxes(1, 2).reshape(len(parts), -1)


def by_blocks(frames: np.ndarray, count: int, rounds: int) -> np.ndarray:
    """The inverse of `by_rounds`."""
    parts = frames.reshape(len(frames), rounds, count, -1)
    return parts.swapaxes(1, 2).reshape(len(frames) * count, -1)
