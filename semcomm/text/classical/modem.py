"""Gray-mapped QAM from Sionna, between bits and complex symbols of unit mean energy."""

import math

import numpy as np
import torch
from bitarray import bitarray
from torch import Tensor

from semcomm.randomness import stream_seed
from semcomm.text.frames import Reception

BITS_PER_SYMBOL = {4: 2, 16: 4, 64: 6, 256: 8}


def to_tensor(streams: list[bitarray], length: int, device: torch.device) -> Tensor:
    """(streams, length) bits as floats, each stream filled up with zeros."""
    rows = b"".join(stream.unpack().ljust(length, b"\0") for stream in streams)
    return torch.frombuffer(bytearray(rows), dtype=torch.uint8).view(-1, length).to(device).float()


def to_streams(bits: Tensor) -> list[bitarray]:
    streams = [bitarray() for _ in bits]
    for stream, row in zip(streams, bits.bool().cpu().numpy(), strict=True):
        stream.pack(row.tobytes())
    return streams


class Modem:
    """Bits are scrambled by a fixed sequence, so that the constellation is used evenly."""

    def __init__(self, qam: int, device: torch.device) -> None:
        from sionna.phy.mapping import Demapper, Mapper  # takes seconds, so not at start-up

        self.bits_per_symbol, self.device = BITS_PER_SYMBOL[qam], device
        self.place = "cpu" if device.type == "cpu" else f"cuda:{device.index or 0}"
        self.mapper = Mapper("qam", self.bits_per_symbol, device=self.place)
        self.demapper = Demapper("maxlog", "qam", self.bits_per_symbol, device=self.place)

    def symbols_for(self, bits: int) -> int:
        return math.ceil(bits / self.bits_per_symbol)

    def _scrambling(self, length: int) -> Tensor:
        sequence = np.random.default_rng(stream_seed(length, "scrambling")).integers(2, size=length)
        return torch.tensor(sequence, device=self.device).float()

    def modulate(self, bits: Tensor) -> Tensor:
        """(frames, n) bits -> (frames, n / bits_per_symbol) symbols."""
        return self.mapper((bits + self._scrambling(bits.shape[1])) % 2)

    def demodulate(self, reception: Reception) -> Tensor:
        """Max-log ratios ln P(1) / P(0), (frames, n); their signs give the nearest symbol."""
        ratios = self.demapper(*reception.zero_forced())
        return ratios * (1 - 2 * self._scrambling(ratios.shape[1]))
