"""Pre-norm Transformer blocks with a key-value cache. Branches start at zero: the identity."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from semcomm.errors import require
from semcomm.text.models.decoding import State


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def sinusoids(start: int, count: int, like: Tensor) -> Tensor:
    """(count, width): codes for the positions start, start + 1, ..."""
    half = like.shape[-1] // 2
    rates = 100 ** (-torch.arange(half, device=like.device) / half)
    angles = torch.arange(start, start + count, device=like.device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], 1).to(like.dtype)


def split_heads(x: Tensor, heads: int) -> Tensor:
    """(batch, n, width) -> (batch, heads, n, width / heads)."""
    return x.unflatten(2, (heads, -1)).transpose(1, 2)


def attend(queries: Tensor, keys: Tensor, values: Tensor, causal: bool = False) -> Tensor:
    """softmax(q kᵀ / √size) v in each head, and the heads side by side: (batch, n, width)."""
    if queries.shape[2] == 1:  # the fused kernel's set-up would be most of a decoding step
        weights = ((queries * keys).sum(3, keepdim=True) * keys.shape[3] ** -0.5).softmax(2)
        mixed = (weights * values).sum(2, keepdim=True)
    else:
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=causal)
    return mixed.transpose(1, 2).flatten(2)


def extend_cache(
    state: State, name: str, keys: Tensor, values: Tensor, start: int
) -> tuple[Tensor, Tensor]:
    """The keys and values of all positions so far, given those from `start` on."""
    if start:
        keys = torch.cat([state[f"{name} keys"], keys], 2)
        values = torch.cat([state[f"{name} values"], values], 2)
    state[f"{name} keys"], state[f"{name} values"] = keys, values
    return keys, values


def require_heads_fit(width: int, heads: int) -> None:
    require(
        width % heads == 0 and width % 2 == 0,
        f"model.width ({width}) must be even, and a multiple of model.heads ({heads})",
    )


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, hidden),
            nn.ReLU(),
            zeroed(nn.Linear(hidden, width)),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class Attention(nn.Module):
    """Positions enter queries and keys only, so they never blur the words that are sent."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.output = zeroed(nn.Linear(width, width))

    def keys_and_values(self, source: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, n, width) -> two of (batch, heads, n, width / heads)."""
        keys, values = self.key(source + places), self.value(source)
        return split_heads(keys, self.heads), split_heads(values, self.heads)

    def read(
        self, normed: Tensor, places: Tensor, keys: Tensor, values: Tensor, causal: bool
    ) -> Tensor:
        queries = split_heads(self.query(normed + places), self.heads)
        return self.output(attend(queries, keys, values, causal))


class EncoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(width, heads), FeedForward(width, hidden)

    def forward(self, x: Tensor, places: Tensor) -> Tensor:
        normed = self.attention.norm(x)
        keys, values = self.attention.keys_and_values(normed, places)
        return self.feed_forward(x + self.attention.read(normed, places, keys, values, False))


class DecoderBlock(nn.Module):
    """Keeps its keys and values in the state, under names that start with `name`."""

    def __init__(self, width: int, heads: int, hidden: int, name: str) -> None:
        super().__init__()
        self.own, self.cross = Attention(width, heads), Attention(width, heads)
        self.feed_forward, self.name = FeedForward(width, hidden), name

    def remember(self, memory: Tensor, places: Tensor, state: State) -> None:
        keys, values = self.cross.keys_and_values(memory, places)
        state[f"{self.name} memory keys"], state[f"{self.name} memory values"] = keys, values

    def forward(self, x: Tensor, places: Tensor, state: State, start: int) -> Tensor:
        normed = self.own.norm(x)
        keys, values = self.own.keys_and_values(normed, places)
        keys, values = extend_cache(state, self.name, keys, values, start)
        x = x + self.own.read(normed, places, keys, values, causal=not start)
        keys, values = state[f"{self.name} memory keys"], state[f"{self.name} memory values"]
        return self.feed_forward(
            x + self.cross.read(self.cross.norm(x), places, keys, values, False)
        )
