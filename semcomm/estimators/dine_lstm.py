"""DINE with memory (Tsur, Aharoni, Goldfeld and Permuter): the rate of directed information."""

from typing import Annotated

import torch
from torch import Tensor, nn

from semcomm.compute.batched import BatchedLstm
from semcomm.errors import require
from semcomm.estimators import bounds
from semcomm.estimators.base import Assessment
from semcomm.estimators.dine import Dine
from semcomm.estimators.features import View
from semcomm.parts import BaseKeys, Range
from semcomm.randomness import Rng

STREAMS = 64  # sequences that run side by side
CONTEXT = 4  # numbers that a critic is told about the past


class DineLstm(Dine):
    """DINE with memory: the rate of directed information, in nats for each symbol.

    I(X^t; Y_t | Y^(t-1)) = D(P(y_t | x^t, y^(t-1))‖Q) - D(P(y_t | y^(t-1))‖Q). One LSTM reads past
    inputs and outputs, and the other past outputs alone. Both read only true samples, never
    references. Each batch continues the streams of the one before, so there is no start-up
    transient for an input to exploit. Sequences have the shape (trials, time, streams, d).

    Args:
        memory: The size of each LSTM's state.
        **critic: The critic's size and form, as for `Estimator`.

    References:
        Tsur, Aharoni, Goldfeld and Permuter, "Neural Estimation and Optimization of Directed
        Information over Continuous Spaces", 2023.

    Examples:
        >>> import semcomm
        >>> estimator = semcomm.DineLstm(memory=32)  # for channel_capacity("ma1", estimator=...)
        >>> estimator.reads_sequences
        True
    """

    replayable = True
    reads_sequences, min_batch_size = True, STREAMS
    state: Tensor  # (2, trials × 2, STREAMS, memory): hidden and cell
    typical: Tensor  # (trials, 2, 1, CONTEXT): the mean context of the last batch
    visible: Tensor  # (2, 1, size): the features that each LSTM reads

    def __init__(self, memory: Annotated[int, Range(1, 1024)] = 16, **critic: BaseKeys) -> None:
        super().__init__(**critic)
        self.memory = memory

    def new_critic(self, size: int, rng: Rng) -> nn.Module:
        return super().new_critic(size + CONTEXT, rng)

    def build(self, x: Tensor, y: Tensor, rng: Rng, view: View = View()) -> None:
        super().build(x, y, rng, View(view.lift))
        trials, features = rng.trials, self.features
        self.lstm = BatchedLstm(features.size, self.memory, rng, copies=2)
        self.summary = nn.Parameter(rng.normal(trials, 2, self.memory, CONTEXT) / 2)
        visible = self.summary.new_ones(2, 1, features.size)
        visible[1, :, : features.x_dim] = visible[1, :, features.x_dim + features.y_dim :] = 0
        self.register_buffer("visible", visible)
        self.register_buffer("state", visible.new_zeros(2, 2 * trials, STREAMS, self.memory))
        self.register_buffer("typical", visible.new_zeros(trials, 2, 1, CONTEXT))

    def _contexts(self, x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        """What each LSTM knew just before each symbol, both (trials, time × STREAMS, CONTEXT)."""
        features = self.features(x.flatten(1, 2), y.flatten(1, 2))
        read = self.lstm.read((features[:, None] * self.visible).flatten(0, 1))
        (hidden, cell), before = self.state.clone(), []
        for now in read.unflatten(1, x.shape[1:3]).unbind(1):
            before.append(hidden)
            hidden, cell = self.lstm(now, hidden, cell)
        contexts = torch.cat(before, 1).unflatten(0, (-1, 2)) @ self.summary
        self.state.copy_(torch.stack([hidden, cell]).detach())
        self.typical.copy_(contexts.detach().mean(2, keepdim=True))
        return contexts.unbind(1)

    def score(self, x: Tensor, y: Tensor) -> Tensor:
        """Here x ends with its context."""
        features = self.features(x[..., :-CONTEXT], y)
        return self.critic(torch.cat([features, x[..., -CONTEXT:]], 2))[..., 0]

    def _both(self, x: Tensor, y: Tensor, rng: Rng) -> tuple[bounds.Scores, bounds.Scores]:
        if x.ndim == 3:  # independent rows make sequences in any order
            time = x.shape[1] // STREAMS
            require(time, f"estimator=dine_lstm needs batches of at least {STREAMS} samples")
            x, y = (rows[:, : time * STREAMS].unflatten(1, (time, STREAMS)) for rows in (x, y))
        joint, output = self._contexts(x, y)
        x, y = x.flatten(1, 2), y.flatten(1, 2)
        return self.scores(torch.cat([x, joint], 2), y, rng), self.output_scores(y, rng, output)

    def assess(self, x: Tensor, y: Tensor, rng: Rng, warm_up: bool = False) -> Assessment:
        joint, output = self._both(x, y, rng)
        first, second = self.value(joint), self.value(output)
        gain = bounds.jensen_shannon(joint) if warm_up else first
        return Assessment(-gain - second, (first - second).detach())

    def input_objective(self, x: Tensor, y: Tensor, rng: Rng, mass: Tensor | None = None) -> Tensor:
        """For sequences, the value on the streams' next symbols."""
        if x.ndim == 3:
            return super().input_objective(x, y, rng, mass)
        joint, output = self._both(x, y, rng)
        return self.value(joint) - self.value(output)

    def log_ratio(self, x: Tensor, y: Tensor) -> Tensor:
        """For independent rows, whose past says nothing."""
        joint, output = self.typical.expand(-1, -1, x.shape[1], -1).unbind(1)
        return self.score(torch.cat([x, joint], 2), y) - self.output_score(y, output)
