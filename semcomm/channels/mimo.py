"""Several real inputs and outputs, coupled by a known matrix."""

import reprlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from semcomm.channels.base import MAX_DIMENSIONS
from semcomm.channels.gaussian import add_noise
from semcomm.channels.linear import LinearGaussian
from semcomm.channels.water_filling import water_filling
from semcomm.errors import UserError, require
from semcomm.files import existing
from semcomm.randomness import Rng
from semcomm.samples.matrix import read_numbers

MAX_SIDE = 1024  # of the matrix


class Mimo(LinearGaussian):
    """Y = HX + N, with real vectors and unit noise at each output.

    Under a power limit, its capacity is Σ ½ ln(1 + p σ²) over the singular values σ of H, with
    the powers p found by water-filling. `snr_db` sets their sum.

    Args:
        matrix: H, with a row for each output. The exact solver takes up to 1,024 rows and
            columns, and a search 16.
        path: A table or an array file that holds H, in place of `matrix`.

    References:
        Telatar, "Capacity of multi-antenna Gaussian channels", 1999.

    Examples:
        >>> import semcomm
        >>> channel = semcomm.Mimo([[1, 0], [0, 1]])
        >>> round(semcomm.channel_capacity(channel, power=6, estimator="exact").value, 3)
        1.386
    """

    replayable = True
    carries_text = False

    def __init__(self, matrix: ArrayLike | None = None, path: str | None = None) -> None:
        self._files = [existing(path, "channel.path")] if path else []
        matrix = read_numbers(*self._files)[0] if path else matrix
        advice = "give rows of real numbers, as in 'channel.matrix=[[1,0.5],[0,1]]'"
        try:
            self.matrix = np.asarray(matrix).astype(float, casting="same_kind")
        except (TypeError, ValueError):
            raise UserError(f"channel.matrix is {reprlib.repr(matrix)}; {advice}") from None
        require(
            self.matrix.ndim == 2 and self.matrix.any() and np.isfinite(self.matrix).all(),
            f"channel.matrix is {reprlib.repr(matrix)}; {advice}",
        )
        require(
            max(self.matrix.shape) <= MAX_SIDE,
            f"channel.matrix may have at most {MAX_SIDE:,} rows and columns",
        )
        self.input_dim = self.matrix.shape[1]
        self._transposed = torch.tensor(self.matrix.T, dtype=torch.float32, device="cpu")

    @property
    def files(self) -> list[Path]:
        return self._files

    def defaults(self, task: str) -> dict[str, Any]:
        is_large = task == "capacity" and max(self.matrix.shape) > MAX_DIMENSIONS
        return super().defaults(task) | ({"model": None, "estimator": "exact"} if is_large else {})

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        require(
            len(self.matrix) <= MAX_DIMENSIONS,
            f"a search takes at most {MAX_DIMENSIONS} rows of the matrix; choose estimator=exact",
        )
        self._transposed = self._transposed.to(x.device)
        return add_noise(x @ self._transposed, rng)

    def gains(self, count: int) -> np.ndarray:
        return np.broadcast_to(self.matrix, (count, *self.matrix.shape))

    def capacity(self, power: float) -> float:
        return water_filling(np.linalg.svd(self.matrix, compute_uv=False) ** 2, power)
