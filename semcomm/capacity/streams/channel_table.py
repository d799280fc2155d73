"""A fitted table P(y_t | a few inputs, y_(t-1)), its best Markov source, and its dual bound.

The bound is that of Huleihel, Sabag, Permuter, Kashyap and Shamai, "Computable upper bounds on the
capacity of finite-state channels" (2021).
"""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import optimize, special
from torch import Tensor

from semcomm.capacity.streams.residuals import dependence
from semcomm.receivers.forward import log_evidence
from semcomm.receivers.sources import MarkovSource, patterns

LAGS = range(-3, 6)  # at which an input may show in the output
MAX_CONTEXTS = 64  # of the source
MAX_OUTPUT_WORDS, MAX_DUAL_ENTRIES = 2**11, 2**22
PRIOR_COUNT = 0.05


class ChannelTable(NamedTuple):
    """P(y_t | y_(t-1), the inputs at t - lag), for consecutive `lags`."""

    table: np.ndarray  # (outputs, size ** len(lags), outputs)
    size: int
    lags: range
    uses_output: bool

    def _entries(self, symbols: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.roll(outcome, 1), patterns(symbols, self.size, self.lags)

    def fitted(self, symbols: np.ndarray, outcome: np.ndarray) -> tuple[Self, float]:
        """The same structure with these samples' frequencies, and its description length."""
        outputs = len(self.table)
        shape = (outputs, self.size ** len(self.lags), outputs)
        flat = np.ravel_multi_index((*self._entries(symbols, outcome), outcome), shape)
        counts = np.bincount(flat, minlength=math.prod(shape)).reshape(shape)
        counts = counts if self.uses_output else counts.sum(0, keepdims=True)
        table = (counts + PRIOR_COUNT) / (counts + PRIOR_COUNT).sum(2, keepdims=True)
        length = table[..., 1:].size * math.log(len(outcome)) / 2 - (counts * np.log(table)).sum()
        return self._replace(table=np.broadcast_to(table, shape).copy()), float(length)

    @classmethod
    def chosen(cls, symbols: np.ndarray, outcome: np.ndarray, size: int, outputs: int) -> Self:
        """The structure of the shortest description."""
        spans = [range(first, last + 1) for first in LAGS for last in LAGS if first <= last]
        structures = [
            cls(np.empty(outputs), size, lags, uses_output)
            for lags in spans
            if size ** len(lags) <= MAX_CONTEXTS and lags.start <= 0 < lags.stop
            for uses_output in (False, True)
        ]
        return min((each.fitted(symbols, outcome) for each in structures), key=lambda p: p[1])[0]

    def misfit(self, symbols: np.ndarray, outcome: np.ndarray) -> float:
        """Nats that other inputs and outputs would add to the prediction of an output."""
        law = self.table[self._entries(symbols, outcome)]
        happened, sent = np.eye(len(self.table))[outcome], np.eye(self.size)[symbols]
        # The second kind of residual shows bursts of unlikely outputs.
        residuals = np.c_[(happened - law)[:, 1:], ((happened - law) * np.log(law)).sum(1)]
        return dependence(residuals, sent[:, 1:])

    def densities(
        self, source: MarkovSource, symbols: np.ndarray, outcome: np.ndarray
    ) -> np.ndarray:
        """ln P(y_t | x, earlier y) - ln P(y_t | earlier y), by the forward recursion."""
        known = np.log(self.table[*self._entries(symbols, outcome), outcome])
        length = max(source.order + 1, len(self.lags))
        by_branch = self.table[:, np.arange(self.size**length) % self.table.shape[1]].mT.astype(
            np.float32
        )

        def likelihoods(rows: np.ndarray) -> np.ndarray:
            return by_branch[outcome[rows - 1], outcome[rows]]

        return known - log_evidence(likelihoods, len(outcome), source.transitions(length))


def _output_law(table: Tensor, source: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """The stationary law of `length` outputs, with the last on the last axis; and H(Y | X)."""
    (contexts, size), outputs = source.shape, len(table)
    branches = torch.arange(contexts * size).view(contexts, size)
    emitted = table[:, branches % table.shape[1]] * source[..., None]  # (y, context, x, next y)
    following = torch.eye(contexts, dtype=source.dtype)[branches % contexts]
    step = torch.einsum("acxy,cxd->acyd", emitted, following)
    square = step.reshape(outputs * contexts, -1)
    lazy = (square + torch.eye(len(square))) / 2  # never periodic
    law = torch.linalg.matrix_power(lazy, 2**10).mean(0).view(1, outputs, contexts)
    noise = -(law[0, ..., None, None] * emitted * table[:, branches % table.shape[1]].log()).sum()
    for _ in range(length - 1):
        law = torch.einsum("hac,acyd->hayd", law, step).flatten(0, 1)
    return law.sum(2), noise


def best_source(channel: ChannelTable) -> MarkovSource:
    """By L-BFGS on H(Y_n | the outputs before it) - H(Y | X), for n past the source's order."""
    size, table = channel.size, torch.from_numpy(channel.table)
    length = int(math.log(MAX_OUTPUT_WORDS, len(table)) + 1e-9)
    order = min(int(math.log(MAX_CONTEXTS, size) + 1e-9), max(1, length - 3))
    order = max(order, len(channel.lags) - 1)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = torch.tensor(flat, requires_grad=True)
        words, noise = _output_law(table, logits.view(-1, size).softmax(1), length)
        rate = -(words * (words / words.sum(1, keepdim=True)).log()).sum() - noise
        return -rate.item(), -torch.autograd.grad(rate, logits)[0].numpy()

    start, limits = np.zeros(size ** (order + 1)), optimize.Bounds(-4, 4)
    best = optimize.minimize(
        loss, start, jac=True, bounds=limits, method="L-BFGS-B", options={"maxiter": 150}
    )
    return MarkovSource(special.softmax(best.x.reshape(-1, size), 1), order)


def dual_bound(channel: ChannelTable, source: MarkovSource) -> float:
    """The largest long-run mean of ln P(y | x) - ln q(y | earlier y) over all input sequences.

    That bounds the capacity for any law q, which here is that of the source's outputs. The mean
    depends on a window of inputs, and value iteration bounds its largest over their sequences.
    """
    size, (outputs, patterns_seen, _) = channel.size, channel.table.shape
    length = max(
        2, int(math.log(MAX_DUAL_ENTRIES * size / patterns_seen / outputs, size * outputs))
    )
    words = _output_law(torch.from_numpy(channel.table), torch.from_numpy(source.table), length)[0]
    log_test = (words / words.sum(1, keepdim=True)).log().numpy()
    # P(outputs | the output before them, inputs), of shape (that output, inputs, earlier, last).
    law = np.eye(outputs)[:, None, None].repeat(patterns_seen // size, 1)
    for _ in range(length):
        emitted = channel.table[:, np.arange(law.shape[1] * size) % patterns_seen].swapaxes(0, 1)
        joint = law.repeat(size, 1)[..., None] * emitted[:, None]
        law = joint.reshape(*joint.shape[:2], -1, outputs)
    own = (joint.sum(2) * np.log(emitted)).sum((2, 3))
    # Whatever the first output was, its worst case holds.
    rewards = (own - law.reshape(*law.shape[:2], -1) @ np.tile(log_test.ravel(), outputs)).max(0)
    values = np.zeros(len(rewards) // size)
    for _ in range(300):
        gains = (rewards + np.tile(values, size)).reshape(-1, size).max(1) - values
        values += gains / 2
    return float(gains.max())
