"""Max-log turbo decoding for Sionna's encoder, as its own decoder does it but in fewer steps.

Branch metrics are found for all times at once, and the forward and backward recursions share one
loop. Sums keep Sionna's order, so that ties fall as they do there, and stored links score as they
did. The many small steps are quickest in NumPy, on any device.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

TAIL = 12  # three steps of (data, parity) end each of the two encoders
ITERATIONS, LIMITS = 6, (-20, 20)
# What a log ratio adds to the branches whose output, 2 × the data bit + the parity bit, is 0 to 3.
DATA_SIGNS, PARITY_SIGNS = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1]], np.float32)[..., None] / 2


class TurboDecoder:
    def __init__(self, encoder: Any, k: int) -> None:
        trellis, self.k = encoder.trellis, k
        places = torch.arange(k, device=encoder.device)[None].float()
        self.order = encoder.internal_interleaver(places)[0].long().cpu().numpy()
        # Each is (2 branches, states).
        tables = (
            trellis.from_nodes,
            trellis.op_by_tonode,
            trellis.to_nodes,
            trellis.op_by_fromnode,
        )
        earlier, self.arriving, self.later, self.leaving = (t.cpu().numpy().T for t in tables)
        self.states = earlier.shape[1]
        # For one frame: each branch is added and compared twice, and then weighed for its bit.
        self.operations = 2 * ITERATIONS * (k + TAIL // 4) * 6 * earlier.size
        self.neighbours = np.c_[earlier, self.states + self.later]

    def _posterior(self, channel: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """BCJR, from branch metrics (k + 3, 4, frames) and a `prior` to log ratios (k, frames)."""
        metrics = channel.copy()
        metrics[: self.k] += prior[:, None] * DATA_SIGNS
        leaving, states = metrics[:, self.leaving], self.states
        branches = np.concatenate([metrics[:, self.arriving], leaving[::-1]], 2)
        paths = np.full((len(metrics), 2 * states, prior.shape[1]), -np.inf, np.float32)
        paths[0, ::states] = 0
        for here, branch, following in zip(paths, branches, paths[1:], strict=False):
            branch += here.take(self.neighbours, 0)
            np.maximum(branch[0], branch[1], out=following)
        forward, backward = paths[:, :states], paths[::-1, states:]
        best = (forward[:, None] + leaving + backward[:, self.later]).max(2)
        return (best[:, 1] - best[:, 0])[: self.k]

    def __call__(self, ratios: Tensor) -> Tensor:
        """(frames, 3 k + TAIL) log ratios -> (frames, k) bits."""
        received, k, order = ratios.cpu().numpy().T, self.k, self.order
        data, *parities = (received[i : 3 * k : 3] for i in range(3))
        tails = received[3 * k :].reshape(2, -1, 2, len(ratios))
        first, second = (
            np.r_[bits, tail[:, 0]][:, None] * DATA_SIGNS
            + np.r_[parity, tail[:, 1]][:, None] * PARITY_SIGNS
            for bits, parity, tail in zip((data, data[order]), parities, tails, strict=True)
        )
        prior = np.zeros_like(data)
        for _ in range(ITERATIONS):
            passed = (self._posterior(first, prior) - data - prior)[order].clip(*LIMITS)
            posterior = self._posterior(second, passed)
            prior[order] = (posterior - passed - data[order]).clip(*LIMITS)
        return torch.tensor(posterior[order.argsort()].T > 0).to(ratios)
