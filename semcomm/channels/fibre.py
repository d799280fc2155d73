"""A differentiable channel, as a subclass of `Channel`."""

import torch
from torch import Tensor

from semcomm.channels.base import Channel
from semcomm.randomness import Rng


class Fibre(Channel):
    """A fibre without dispersion. Each span turns the field by its power, then adds noise.

    Amplifier noise thus becomes nonlinear phase noise. x and y are (re, im), the noise of all spans
    sums to unit power, and `rotation` is the whole link's turn in radians per unit of power.
    """

    replayable = True
    input_dim = 2

    def __init__(self, rotation: float = 0.05, spans: int = 8) -> None:
        self.rotation, self.spans = rotation, spans

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        for _ in range(self.spans):
            turn = self.rotation / self.spans * x.square().sum(2, keepdim=True)
            turned = x * turn.cos() + torch.stack([-x[..., 1], x[..., 0]], 2) * turn.sin()
            x = turned + rng.normal(*x.shape) / (2 * self.spans) ** 0.5
        return x
