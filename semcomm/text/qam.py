"""Rounding to a square QAM, for links that would otherwise send any complex number."""

import math

import torch
from torch import Tensor

from semcomm.constellations.constellation import Constellation
from semcomm.constellations.shapes import nr_qam
from semcomm.errors import require


def qam_constellation(order: int) -> Constellation:
    """5G's Gray-labelled square QAM, on the odd integers."""
    return Constellation.in_order(nr_qam(order))


class QamQuantiser:
    """Rounds to the QAM whose mean energy is 1 when all points are used evenly.

    >>> (QamQuantiser(16).round(torch.tensor([0.1, -0.7, 5.0])) * 10**0.5).round()
    tensor([ 1., -3.,  3.])
    """

    def __init__(self, order: int) -> None:
        require(order in (4, 16, 64, 256), f"phy.qam is {order}; choose 4, 16, 64, 256 or null")
        self.order, self.levels = order, math.isqrt(order)
        self.step = 2 / math.sqrt(qam_constellation(order).power)

    def round(self, parts: Tensor) -> Tensor:
        """Real or imaginary parts, each at its nearest level.

        The gradient passes straight through, up to half a step beyond the outermost levels.
        """
        half = self.levels // 2
        inside = parts.clamp(-half * self.step, half * self.step)
        nearest = ((parts.detach() / self.step).floor().clamp(-half, half - 1) + 0.5) * self.step
        return nearest + (inside - inside.detach())

    def round_symbols(self, symbols: Tensor, energy: Tensor) -> Tensor:
        """Complex symbols at the nearest points of the constellation scaled to this energy."""
        scale = energy.sqrt()
        parts = torch.view_as_real(symbols.resolve_conj())
        return torch.view_as_complex(self.round(parts / scale) * scale)
