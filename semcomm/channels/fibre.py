"""Nonlinear phase noise in an optical fibre."""

from typing import Annotated

import torch
from torch import Tensor

from semcomm.channels.base import Channel
from semcomm.parts import Range
from semcomm.randomness import Rng


class Fibre(Channel):
    """A fibre without dispersion. Each span sends x to x exp(jγ|x|² / spans), and then adds noise.

    Amplifier noise thus becomes nonlinear phase noise. x and y are (re, im), and the noise of all
    spans sums to unit power. No capacity is known.

    Args:
        rotation: γ, the whole link's phase shift in radians for each unit of power.
        spans: The number of amplified spans.

    References:
        Gordon and Mollenauer, "Phase Noise in Photonic Communications Systems Using Linear
        Amplifiers", 1990.

    Examples:
        >>> import semcomm
        >>> channel, qpsk = semcomm.Fibre(rotation=0.01), semcomm.Qam(4, symbols=16_000)
        >>> round(semcomm.channel_capacity(channel, power=30, model=qpsk, unit="bits").value, 1)
        2.0
    """

    replayable = True
    input_dim = 2

    def __init__(
        self,
        rotation: Annotated[float, Range(-1e6, 1e6)] = 0.05,
        spans: Annotated[int, Range(1, 10_000)] = 8,
    ) -> None:
        self.rotation, self.spans = rotation, spans

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        for _ in range(self.spans):
            turn = self.rotation / self.spans * x.square().sum(2, keepdim=True)
            turned = x * turn.cos() + torch.stack([-x[..., 1], x[..., 0]], 2) * turn.sin()
            x = turned + rng.normal(*x.shape) / (2 * self.spans) ** 0.5
        return x
