"""Sionna's 5G LDPC and LTE turbo codes, at any number of data bits k and sent bits n."""

import math

import torch
from torch import Tensor

from semcomm.text.classical.turbo import TAIL, TurboDecoder
from semcomm.text.sionna_blocks import placed_on, sionna

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class ChannelCode:
    """(frames, k) bits <-> (frames, n). Below the mother code's rate, coded bits are repeated.

    With several `rounds`, each goes on in a circular buffer from where the last one stopped.
    """

    def __init__(
        self, code: str, k: int, n: int, bits_per_symbol: int, device: torch.device, rounds: int = 1
    ) -> None:
        self.k, self.n, fec, place = k, n, sionna().fec, placed_on(device)
        if code == "ldpc":
            self.mother_size = size = min(n, 5 * k // bits_per_symbol * bits_per_symbol)
            # Past 3,824 bits 5G would take base graph 1 from rate 1/4, but it stops at 1/3.
            graph = "bg2" if 3 * k < size else None
            interleaving = bits_per_symbol if rounds == 1 else None
            self.encoder = fec.ldpc.LDPC5GEncoder(k, size, interleaving, graph, **place)
            self.decoder = fec.ldpc.LDPC5GDecoder(self.encoder, **place)
            sent = torch.arange(n) % size
        else:
            self.mother_size = 3 * k + TAIL
            self.encoder = fec.turbo.TurboEncoder(constraint_length=4, terminate=True, **place)
            self.decoder = TurboDecoder(self.encoder, k)
            sent = _turbo_puncturing(k, n) if rounds == 1 else _turbo_buffer(k, n)
        if rounds > 1:  # 5G's interleaver in each round: its first bits get the reliable positions
            sent = sent.view(rounds, bits_per_symbol, -1).mT.flatten()
        self.sent = sent.to(device)

    def encode(self, bits: Tensor) -> Tensor:
        return self.encoder(bits)[:, self.sent]

    def decode(self, ratios: Tensor) -> Tensor:
        """From log ratios ln P(1) / P(0). Repeated bits add up, and punctured ones stay at 0."""
        combined = ratios.new_zeros(len(ratios), self.mother_size).index_add_(1, self.sent, ratios)
        return self.decoder(combined.clamp(-20, 20))


def _turbo_puncturing(k: int, n: int) -> Tensor:
    """Which bits of (data, parity 1, parity 2) × k + tail are sent: data first, parity evenly."""
    everything = torch.arange(3 * k + TAIL)
    if n >= len(everything):
        return torch.arange(n) % len(everything)
    tail = everything[3 * k :][: (n - k) // 4]
    room = n - k - len(tail)
    counts = (min(k, math.ceil(room / 2)), min(k, room // 2))
    parity = [3 * (torch.arange(count) * k // count) + i for i, count in enumerate(counts, 1)]
    return torch.cat([everything[: 3 * k : 3], *parity, tail]).sort().values


def _turbo_buffer(k: int, n: int) -> Tensor:
    """The data, then both parities and the tail, in an order that spreads any stretch evenly."""
    steps = (torch.arange(k + TAIL // 3, dtype=torch.float64) * GOLDEN_RATIO % 1).argsort()
    buffer = torch.cat([3 * steps, (3 * steps[:, None] + torch.tensor([1, 2])).flatten()])
    return buffer[torch.arange(n) % len(buffer)]
