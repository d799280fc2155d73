"""A user's channel on complex symbols, written in torch."""

from abc import abstractmethod

import torch
from torch import Tensor

from semcomm.channels.base import Channel
from semcomm.errors import require
from semcomm.randomness import Rng


class ComplexChannel(Channel):
    """The base class of a channel on complex symbols, for text links and capacity alike.

    A subclass gives `transform`, in torch, so that a link can be trained through it.

    Examples:
        >>> import semcomm
        >>> class Limiter(semcomm.ComplexChannel):
        ...     def transform(self, x, rng):
        ...         return x / x.abs().clamp(min=1)
        >>> Limiter().input_dim
        2
    """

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
