"""The original Transformer's blocks, x -> LayerNorm(x + dropout(branch(x))), with a cache."""

import torch
from torch import Tensor, nn

from semcomm.text.models.decoding import State
from semcomm.text.models.transformer import attend, extend_cache, split_heads, zeroed

EPSILON = 1e-6


def position_codes(start: int, count: int, width: int, device: torch.device) -> Tensor:
    """(count, width): sin and cos of position / 10000^(2i / width), in turn."""
    rates = 10_000 ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(start, start + count, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)


class Residual(nn.Module):
    """The end of a branch. Its last layer starts at zero, which keeps large steps stable."""

    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.output = zeroed(nn.Linear(inputs, width))
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(width, EPSILON)

    def forward(self, x: Tensor, branch: Tensor) -> Tensor:
        return self.norm(x + self.dropout(self.output(branch)))


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.residual = heads, Residual(width, width, dropout)
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))

    def keys_and_values(self, source: Tensor) -> tuple[Tensor, Tensor]:
        keys, values = self.key(source), self.value(source)
        return split_heads(keys, self.heads), split_heads(values, self.heads)

    def forward(self, x: Tensor, keys: Tensor, values: Tensor, causal: bool = False) -> Tensor:
        queries = split_heads(self.query(x), self.heads)
        return self.residual(x, attend(queries, keys, values, causal))


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.inner, self.residual = nn.Linear(width, hidden), Residual(hidden, width, dropout)

    def forward(self, x: Tensor) -> Tensor:
        return self.residual(x, self.inner(x).relu())


class EncoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads, dropout)
        self.feed_forward = FeedForward(width, hidden, dropout)

    def forward(self, x: Tensor) -> Tensor:
        return self.feed_forward(self.attention(x, *self.attention.keys_and_values(x)))


class DecoderBlock(nn.Module):
    """Keeps its keys and values in the state, under names that start with `name`."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float, name: str) -> None:
        super().__init__()
        self.own, self.cross = Attention(width, heads, dropout), Attention(width, heads, dropout)
        self.feed_forward, self.name = FeedForward(width, hidden, dropout), name

    def remember(self, memory: Tensor, state: State) -> None:
        extend_cache(state, f"{self.name} memory", *self.cross.keys_and_values(memory), start=0)

    def forward(self, x: Tensor, state: State, start: int) -> Tensor:
        keys, values = extend_cache(state, self.name, *self.own.keys_and_values(x), start)
        x = self.own(x, keys, values, causal=not start)
        x = self.cross(x, state[f"{self.name} memory keys"], state[f"{self.name} memory values"])
        return self.feed_forward(x)
