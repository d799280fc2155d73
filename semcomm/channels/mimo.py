"""Several real inputs and outputs, coupled by a known matrix."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from semcomm.channels.base import MAX_DIMENSIONS
from semcomm.channels.gaussian import add_noise
from semcomm.channels.linear import LinearGaussian
from semcomm.channels.water_filling import water_filling
from semcomm.errors import UserError, require
from semcomm.randomness import Rng


class Mimo(LinearGaussian):
    """Y = HX + N, with unit noise at each output. H has a row for each output."""

    replayable = True
    carries_text = False

    def __init__(self, matrix: ArrayLike) -> None:
        advice = "give rows of real numbers, as in 'channel.matrix=[[1,0.5],[0,1]]'"
        try:
            self.matrix = np.asarray(matrix).astype(float, casting="same_kind")
        except (TypeError, ValueError):
            raise UserError(f"channel.matrix is {matrix!r}; {advice}") from None
        require(
            self.matrix.ndim == 2 and self.matrix.any() and np.isfinite(self.matrix).all(),
            f"channel.matrix is {matrix!r}; {advice}",
        )
        require(
            max(self.matrix.shape) <= MAX_DIMENSIONS,
            f"channel.matrix may have at most {MAX_DIMENSIONS} rows and columns",
        )
        self.input_dim = self.matrix.shape[1]
        self._transposed = torch.tensor(self.matrix.T, dtype=torch.float32, device="cpu")

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        self._transposed = self._transposed.to(x.device)
        return add_noise(x @ self._transposed, rng)

    def gains(self, count: int) -> np.ndarray:
        return np.broadcast_to(self.matrix, (count, *self.matrix.shape))

    def capacity(self, power: float) -> float:
        return water_filling(np.linalg.svd(self.matrix, compute_uv=False) ** 2, power)
