"""A user's channel on complex symbols, written in torch."""

from abc import abstractmethod

import torch
from torch import Tensor

from semcomm.channels.base import Channel
from semcomm.errors import require
from semcomm.randomness import Rng


class ComplexChannel(Channel):
    """Write `transform`, and it serves text links and capacity tasks alike."""

    input_dim = 2

    @abstractmethod
    def transform(self, x: Tensor, rng: Rng) -> Tensor:
        """Complex (streams, n) -> the same shape. Each row is one stream, in time order."""

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        y = self.transform(torch.complex(x[..., 0], x[..., 1]), rng)
        require(
            torch.is_tensor(y) and y.is_complex() and y.shape == x.shape[:2],
            f"{type(self).__name__}.transform must return a complex tensor of its input's shape",
        )
        return torch.view_as_real(y.resolve_conj())
