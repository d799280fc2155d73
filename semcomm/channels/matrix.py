"""A discrete memoryless channel, from the user's transition matrix."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import special
from torch import Tensor

from semcomm.channels.base import Channel
from semcomm.channels.laws import Bracket, Law, Limits, Solver
from semcomm.files import existing
from semcomm.randomness import Rng
from semcomm.samples.matrix import checked_matrix, read_matrix


class MatrixChannel(Channel, Law):
    """A discrete memoryless channel. Row i of its matrix is P(y | x = i).

    Constraints apply to i, counted from 0. By default the capacity is solved exactly.

    Args:
        path: A file that holds the matrix.
        transitions: The matrix itself, of shape (inputs, outputs), in place of a file.

    Examples:
        >>> import semcomm
        >>> erasures = semcomm.MatrixChannel(transitions=[[0.75, 0.25, 0], [0, 0.25, 0.75]])
        >>> round(semcomm.channel_capacity(erasures, unit="bits").value, 3)
        0.75
    """

    differentiable = False

    def __init__(self, path: str | None = None, *, transitions: ArrayLike | None = None) -> None:
        self._files = [existing(path, "channel.path")] if transitions is None else []
        self.transitions = read_matrix(*self._files) if self._files else checked_matrix(transitions)
        inputs, outputs = self.transitions.shape
        self.support = torch.arange(inputs, dtype=torch.float32, device="cpu")[:, None]
        if self._files:
            self.description = f"Read {path}: {inputs} inputs (rows) by {outputs} outputs."

    @property
    def files(self) -> list[Path]:
        return self._files

    def defaults(self, task: str) -> dict[str, Any]:
        is_known = self.law is self
        return super().defaults(task) | ({"estimator": "exact"} if is_known else {})

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {"nonnegative": True}

    def label(self, constraint: Limits) -> str:
        return "" if constraint.limits == {"peak": len(self.transitions) - 1} else str(constraint)

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        # Laid end to end, row i's cumulative sums run from i to i + 1.
        ends = torch.from_numpy(self.transitions.cumsum()).to(x.device)
        level = x.double().round() + rng.uniform(*x.shape).clamp(1e-7, 1 - 1e-7)
        return (torch.searchsorted(ends, level) % self.transitions.shape[1]).double()

    def is_solvable(self, constraint: Limits) -> bool:
        return True

    def reference(self, constraint: Limits, solver: Solver) -> Bracket:
        return solver.matrix(self.transitions)

    def rate(self, points: np.ndarray, probability: np.ndarray, rng: Rng) -> tuple[float, None]:
        rows = self.transitions[points.round().astype(int)]
        noise = probability @ special.entr(rows).sum(1)
        return max(0.0, float(special.entr(probability @ rows).sum() - noise)), None
