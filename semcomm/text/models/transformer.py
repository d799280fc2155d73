"""Transformer blocks with a key-value cache, in pre-norm or in the original post-norm form.

Each residual branch starts at zero, which keeps large learning rates stable.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from semcomm.compute.products import Dense
from semcomm.errors import require
from semcomm.text.models.decoding import DecoderState


@dataclass(frozen=True)
class BlockShape:
    width: int
    heads: int
    hidden: int  # units of the feed-forward layer
    dropout: float = 0.0
    post_norm: bool = False

    def __post_init__(self) -> None:
        require(
            self.width % self.heads == 0 and self.width % 2 == 0,
            f"model.width ({self.width}) must be even and a multiple of model.heads ({self.heads})",
        )


def position_angles(start: int, count: int, width: int, base: int, device: torch.device) -> Tensor:
    """(count, width / 2): position / base^(2i / width), for the positions from `start` on."""
    rates = base ** (-torch.arange(0, width, 2, device=device) / width)
    return torch.arange(start, start + count, device=device)[:, None] * rates


def position_codes(start: int, count: int, width: int, device: torch.device) -> Tensor:
    """(count, width): the original Transformer's sines and cosines, in turn."""
    angles = position_angles(start, count, width, 10_000, device)
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)


def dropout(x: Tensor, probability: float) -> Tensor:
    """Each unit draws 16 bits of a random number: four times as fast as torch's, on a CPU."""
    if not probability:
        return x
    numbers = torch.empty(math.ceil(x.numel() / 4), dtype=torch.int64, device=x.device)
    draws = numbers.random_(-(2**63), None).view(torch.int16)[: x.numel()].view(x.shape)
    is_kept = draws.float().sub_(round((probability - 0.5) * 2**16) - 1).clamp_(0, 1)
    return x * is_kept.div_(1 - probability).to(x.dtype)


class Residual(nn.Module):
    """x + dropout(output(branch(norm(x)))), or norm(x + dropout(output(branch(x))))."""

    def __init__(self, shape: BlockShape, branch_width: int, **layers: nn.Linear) -> None:
        super().__init__()
        self.shape, self.norm = shape, nn.LayerNorm(shape.width, 1e-6 if shape.post_norm else 1e-5)
        for name, layer in layers.items():
            self.add_module(name, layer)
        self.output = Dense(branch_width, shape.width)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def branch_input(self, x: Tensor) -> Tensor:
        return x if self.shape.post_norm else self.norm(x)

    def add(self, x: Tensor, branch: Tensor) -> Tensor:
        x = x + dropout(self.output(branch), self.shape.dropout * self.training)
        return self.norm(x) if self.shape.post_norm else x


class FeedForward(Residual):
    inner: nn.Linear

    def __init__(self, shape: BlockShape) -> None:
        super().__init__(shape, shape.hidden, inner=Dense(shape.width, shape.hidden))

    def forward(self, x: Tensor) -> Tensor:
        return self.add(x, self.inner(self.branch_input(x)).relu())


class Attention(Residual):
    """Any `positions` (n, width) enter the queries and keys only, and so leave the values clean."""

    query: nn.Linear
    key: nn.Linear
    value: nn.Linear

    def __init__(self, shape: BlockShape) -> None:
        layers = {name: Dense(shape.width, shape.width) for name in ("query", "key", "value")}
        super().__init__(shape, shape.width, **layers)

    def _by_head(self, layer: nn.Linear, x: Tensor, positions: Tensor | None = None) -> Tensor:
        """(batch, n, width) -> (batch, heads, n, width / heads)."""
        projected = layer(x if positions is None else x + positions)
        return projected.unflatten(2, (self.shape.heads, -1)).transpose(1, 2)

    def keys_and_values(self, source: Tensor, positions: Tensor | None) -> tuple[Tensor, Tensor]:
        return self._by_head(self.key, source, positions), self._by_head(self.value, source)

    def attend(
        self,
        x: Tensor,
        positions: Tensor | None,
        keys: Tensor,
        values: Tensor,
        causal: bool = False,
    ) -> Tensor:
        """softmax(q kᵀ / √size) v in each head, and the heads side by side: (batch, n, width)."""
        queries = self._by_head(self.query, x, positions)
        if queries.shape[2] == 1:  # the fused kernel's set-up would be most of a decoding step
            weights = ((queries * keys).sum(3, keepdim=True) * keys.shape[3] ** -0.5).softmax(2)
            mixed = (weights * values).sum(2, keepdim=True)
        elif self.training:  # at a sentence's length, the fused kernel is the slower one too
            logits = queries * keys.shape[3] ** -0.5 @ keys.mT
            if causal:
                logits = logits + logits.new_full(logits.shape[2:], -math.inf).triu(1)
            mixed = logits.softmax(3) @ values
        else:
            mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=causal)
        return mixed.transpose(1, 2).flatten(2)


class EncoderBlock(nn.Module):
    def __init__(self, shape: BlockShape) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(shape), FeedForward(shape)

    def forward(self, x: Tensor, positions: Tensor | None = None) -> Tensor:
        attention, inputs = self.attention, self.attention.branch_input(x)
        keys, values = attention.keys_and_values(inputs, positions)
        return self.feed_forward(
            attention.add(x, attention.attend(inputs, positions, keys, values))
        )


class DecoderBlock(nn.Module):
    """Caches its keys and values in the state, under names that start with its `number`."""

    def __init__(self, shape: BlockShape, number: int) -> None:
        super().__init__()
        self.own, self.cross = Attention(shape), Attention(shape)
        self.feed_forward, self.number = FeedForward(shape), number

    def cache_memory(self, memory: Tensor, positions: Tensor | None = None) -> DecoderState:
        keys, values = self.cross.keys_and_values(memory, positions)
        return {f"{self.number} memory keys": keys, f"{self.number} memory values": values}

    def forward(
        self, x: Tensor, state: DecoderState, start: int, positions: Tensor | None = None
    ) -> Tensor:
        own, cross, name, inputs = self.own, self.cross, self.number, self.own.branch_input(x)
        keys, values = own.keys_and_values(inputs, positions)
        if start:
            keys = torch.cat([state[f"{name} keys"], keys], 2)
            values = torch.cat([state[f"{name} values"], values], 2)
        state[f"{name} keys"], state[f"{name} values"] = keys, values
        x = own.add(x, own.attend(inputs, positions, keys, values, causal=not start))
        keys, values = state[f"{name} memory keys"], state[f"{name} memory values"]
        x = cross.add(x, cross.attend(cross.branch_input(x), positions, keys, values))
        return self.feed_forward(x)


class DecoderStack(nn.ModuleList):
    def __init__(self, shape: BlockShape, layers: int) -> None:
        super().__init__(DecoderBlock(shape, number) for number in range(layers))

    def first_state(self, memory: Tensor, positions: Tensor | None = None) -> DecoderState:
        caches = (block.cache_memory(memory, positions) for block in self)  # type: ignore[operator]
        return {name: tensor for cache in caches for name, tensor in cache.items()}

    def forward(
        self, x: Tensor, state: DecoderState, start: int, positions: Tensor | None = None
    ) -> Tensor:
        for block in self:
            x = block(x, state, start, positions)
        return x
