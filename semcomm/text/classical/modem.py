"""5G's Gray-mapped QAM, between bits and complex symbols of unit mean energy."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from bitarray import bitarray
from torch import Tensor
from torch.nn.functional import pad

from semcomm.randomness import stream_seed
from semcomm.text.frames import Reception
from semcomm.text.qam import qam_constellation

BITS_PER_SYMBOL = {4: 2, 16: 4, 64: 6, 256: 8}


def to_tensor(streams: list[bitarray], length: int, device: torch.device) -> Tensor:
    """(streams, length) bits as floats, each stream filled up with zeros."""
    rows = b"".join(stream.unpack().ljust(length, b"\0") for stream in streams)
    return torch.frombuffer(bytearray(rows), dtype=torch.uint8).view(-1, length).to(device).float()


def to_streams(rows: Iterable[Tensor]) -> list[bitarray]:
    streams = []
    for row in rows:
        streams.append(bitarray())
        streams[-1].pack(row.bool().cpu().numpy().tobytes())
    return streams


class Modem:
    """Bits are scrambled by a fixed sequence, so that the constellation is used evenly.

    It matches Sionna's mapper and demapper exactly, without the seconds that their import takes.
    """

    def __init__(self, qam: int, device: torch.device) -> None:
        self.bits_per_symbol, self.device = BITS_PER_SYMBOL[qam], device
        constellation = qam_constellation(qam)
        weights, labels = 2 ** np.arange(self.bits_per_symbol)[::-1], constellation.bits
        # Scaled in float32, as Sionna does it.
        amplitude = np.sqrt(np.float32(constellation.power))
        points = constellation.complex_points.astype(np.complex64) / amplitude
        self.points = torch.tensor(points, device=device)
        self.weights = torch.tensor(weights, device=device).float()
        # (bits, 2, points / 2): the points at which each bit is 0, and 1.
        self.halves = torch.tensor(labels.T.argsort(1), device=device).unflatten(1, (2, -1))

    def symbols_for(self, bits: int) -> int:
        return math.ceil(bits / self.bits_per_symbol)

    def _scrambling(self, length: int) -> Tensor:
        """Sionna's scrambler has another sequence, which would change stored links' scores."""
        sequence = np.random.default_rng(stream_seed(length, "scrambling")).integers(2, size=length)
        return torch.tensor(sequence, device=self.device).float()

    def modulate(self, bits: Tensor) -> Tensor:
        """(frames, n) bits -> (frames, n / bits_per_symbol) symbols."""
        labels = ((bits + self._scrambling(bits.shape[1])) % 2).unflatten(1, (-1, len(self.halves)))
        return self.points[(labels * self.weights).sum(2).long()]

    def demodulate(self, reception: Reception, symbols: int | None = None) -> Tensor:
        """Max-log ratios ln P(1) / P(0), (frames, n); their signs give the nearest symbol.

        If these are only the first of a frame's `symbols`, the others' bits get ratios of 0.
        """
        arrived, variance = (part[..., None] for part in reception.zero_forced())
        nearest = (arrived - self.points).abs().square()[..., self.halves].amin(-1)
        costs = nearest / variance[..., None]
        ratios = (costs[..., 0] - costs[..., 1]).flatten(1)
        if symbols is not None:
            ratios = pad(ratios, (0, symbols * self.bits_per_symbol - ratios.shape[1]))
        return ratios * (1 - 2 * self._scrambling(ratios.shape[1]))
