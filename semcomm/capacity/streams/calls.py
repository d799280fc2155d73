"""Sending arrays through a channel: as separate calls, or as one stream that spans several."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from semcomm.channels import Channel, FunctionChannel
from semcomm.randomness import Rng

# The longest call: of a simulator, so that workers can share a stream and a kill loses little; and
# of a channel that goes step by step, whose calls run side by side.
SIMULATOR_CALL, STEPPED_CALL = 2**16, 2**13


@torch.no_grad()
def send_calls(channel: Channel, inputs: np.ndarray, rng: Rng) -> np.ndarray:
    """Outputs (calls, n, dy) for inputs (calls, n, dx). Each call starts the channel anew."""
    x = torch.from_numpy(inputs).to(rng.device)
    if isinstance(channel, FunctionChannel):
        y = channel.sample(x, rng)
    elif channel.is_stepped:
        state, outputs = x.new_zeros(1, len(x), channel.memory).float(), []
        for symbols in x.float().unbind(1):
            output, state = channel.step(symbols[None], state, rng)
            outputs.append(output[0])
        y = torch.stack(outputs, 1)
    else:
        y = torch.cat([channel.sample(call, rng) for call in x.float().split(1)])
    return y.double().cpu().numpy()


@dataclass(frozen=True)
class Framing:
    """How a stream is cut into calls that overlap, so that no output shows where a call began."""

    channel: Channel
    delay: int = 0  # rows by which the outputs come late
    lead_in: int = 0  # rows that fill the channel's memory at the start of each call

    @property
    def overlap(self) -> int:
        """Rows of each call whose outputs aren't used."""
        return self.lead_in + self.lead_in // 4 + abs(self.delay)

    def layout(self, rows: int) -> tuple[int, int]:
        """The number of calls and their length. They have at most `rows`, but for whole blocks."""
        if block := self.channel.block:
            return math.ceil(rows / block), block
        longest = STEPPED_CALL if self.channel.is_stepped else math.inf
        longest = SIMULATOR_CALL if isinstance(self.channel, FunctionChannel) else longest
        calls = max(1, math.ceil(rows / max(longest, 20 * self.overlap)))
        return calls, rows // calls

    def symbols_in(self, rows: int) -> int:
        """The length of the stream that so many rows carry."""
        calls, length = self.layout(rows)
        return calls * (length - self.overlap)

    def send(self, x: np.ndarray, rng: Rng) -> np.ndarray:
        """Outputs (n, dy) for a stream (n, dx), with the delay taken out."""
        calls = self.layout(len(x))[0]
        step = math.ceil(len(x) / calls)
        if block := self.channel.block:
            step = block - self.overlap
            calls = math.ceil(len(x) / step)
        first = self.lead_in + max(0, -self.delay)
        rows = step * np.arange(calls)[:, None] + np.arange(step + self.overlap) - first
        y = send_calls(self.channel, x[rows % len(x)], rng)[:, first + self.delay :][:, :step]
        return y.reshape(-1, y.shape[2])[: len(x)]

    def paired(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of calls (calls, n, ·), the rows that pair up once the delay is taken out."""
        length = x.shape[1] - abs(self.delay)
        return x[:, max(0, -self.delay) :][:, :length], y[:, max(0, self.delay) :][:, :length]


class Undelayed(Channel):
    """A simulator whose only memory is a delay, with that taken out."""

    differentiable = False

    def __init__(self, channel: Channel, delay: int) -> None:
        self.framing, self.input_dim = Framing(channel, delay), channel.input_dim
        self.support = channel.support

    @property
    def rows_left(self) -> float:
        """Each call loses the delay's rows, and a search's calls are rarely under 1,000 long."""
        channel = self.framing.channel
        return channel.rows_left * max(0.1, 0.9 - self.framing.overlap / (channel.block or 1000))

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        streams = zip(x.detach().cpu().double().numpy(), rng.each_trial(), strict=True)
        y = torch.from_numpy(np.stack([self.framing.send(*pair) for pair in streams]))
        self.rows_drawn = self.framing.channel.rows_drawn
        return y.to(x.device)
