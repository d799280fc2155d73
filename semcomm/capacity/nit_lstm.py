"""A recurrent input network, for channels with memory or feedback."""

import math
from typing import Annotated, Any

import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import InputLaw, InputModel
from semcomm.channels import Channel
from semcomm.compute.batched import BatchedLinear, BatchedLstm
from semcomm.estimators.dine_lstm import STREAMS
from semcomm.parts import POSITIVE, Range
from semcomm.randomness import Rng

LSTM_INPUTS = 3  # a seed, the last input, and with feedback the last output less that input
LAW_POINTS = 16384


class NitLstm(InputModel):
    """X_t = constrain(N_t + linear(LSTM state, N_t, X_(t-1), and with feedback Y_(t-1))).

    The streams go on from call to call. The constraint holds over them at every time step, and so
    for each of them in the mean.

    Args:
        width: Of the LSTM's state.
        learning_rate: Adam's.

    Examples:
        >>> import semcomm
        >>> semcomm.NitLstm(width=8).defaults("capacity")["estimator"]
        'dine_lstm'
    """

    replayable = True
    has_memory = needs_gradient = True
    takes_vectors = False
    state: Tensor  # (trials, STREAMS, ·): hidden, cell, its last inputs, the channel's memory

    def __init__(
        self,
        width: Annotated[int, Range(1, 1024)] = 16,
        learning_rate: Annotated[float, POSITIVE] = 5e-3,
    ) -> None:
        super().__init__()
        self.width, self.learning_rate = width, learning_rate

    def defaults(self, task: str) -> dict[str, Any]:
        """Gradients pass through 16 steps of each stream."""
        return {"estimator": "dine_lstm", "train.batch_size": 16 * STREAMS, "train.steps": 1600}

    def numbers(self, batch_size: int) -> int:
        return 8 * self.width * (self.width + max(batch_size, STREAMS))

    def build(self, channel: Channel, constraint: Constraint, rng: Rng) -> None:
        self.channel, self.constraint = channel, constraint
        self.lstm = BatchedLstm(LSTM_INPUTS, self.width, rng)
        self.output = BatchedLinear(self.width + LSTM_INPUTS, 1, rng, gain=0.0)
        self.sizes = [self.width, self.width, LSTM_INPUTS - 1, channel.memory]
        state = torch.zeros(rng.trials, STREAMS, sum(self.sizes), device=rng.device)
        self.register_buffer("state", state)

    def pairs(self, count: int, rng: Rng) -> tuple[Tensor, Tensor]:
        """The next symbols of each stream, (trials, time, STREAMS, 1), and their outputs."""
        hidden, cell, last, memory = self.state.clone().split(self.sizes, 2)
        constraint, inputs, outputs = self.constraint, [], []
        even = self.state.new_full((rng.trials, STREAMS), 1 / STREAMS)
        for seed in rng.normal(rng.trials, math.ceil(count / STREAMS), STREAMS, 1).unbind(1):
            heard = torch.cat([seed, last], 2)
            hidden, cell = self.lstm(self.lstm.read(heard), hidden, cell)
            shaped = seed + self.output(torch.cat([hidden, heard], 2))
            x = constraint.enforce(constraint.oversized(shaped[..., 0]), even)[..., None]
            y, memory = self.channel.step(x, memory, rng)
            last = torch.cat([x / constraint.scale, (y - x) * self.channel.feedback], 2)
            inputs.append(x)
            outputs.append(y)
        self.state.copy_(torch.cat([hidden, cell, last, memory], 2).detach())
        return torch.stack(inputs, 1), torch.stack(outputs, 1)

    def sample(self, count: int, rng: Rng) -> Tensor:
        return self.pairs(count, rng)[0].flatten(1, 2)

    def frozen(self, rate: float) -> "NitLstm":
        return self

    @torch.no_grad()
    def law(self) -> InputLaw:
        """The law of one symbol, as a sample. It doesn't move the streams."""
        before = self.state.clone()
        x = self.sample(LAW_POINTS, Rng([0] * len(before), before.device, "law"))[..., 0].double()
        self.state.copy_(before)
        even = torch.full_like(x, 1 / x.shape[1])
        return InputLaw(self.constraint.enforce(x, even)[..., None], even)
