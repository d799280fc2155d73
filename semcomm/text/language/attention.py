"""Attention for rows that all follow one prompt, whose keys and values are held only once.

The library's own cache would hold them for each row, and copy everything twice for each token.
Importing this module imports transformers.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers.cache_utils import DynamicLayer

from semcomm.text.language.exact import InFloat64


class OwnTokens(DynamicLayer):
    """A layer's cache, in place. Only `AfterPrompt` knows that what it returns lacks the prompt."""

    def __init__(self, prompt: Any, rows: int, window: int) -> None:
        super().__init__()
        self.__dict__.update(vars(prompt))
        self.prompt, self.length = (prompt.keys[0], prompt.values[0]), 0
        self.stores = [p.new_empty(rows, len(p), window, p.shape[2]) for p in self.prompt]

    def get_seq_length(self) -> int:
        return self.prompt[0].shape[1] + self.length

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        self.length += 1
        keys, values = (store[: len(key_states), :, : self.length] for store in self.stores)
        keys[:, :, -1:], values[:, :, -1:] = key_states, value_states
        vars(keys)["prompt"] = self.prompt
        return keys, values

    def reorder_cache(self, beam_idx: Tensor) -> None:
        moved = (beam_idx != torch.arange(len(beam_idx), device=beam_idx.device)).nonzero()[:, 0]
        for store in self.stores if len(moved) else ():
            store[moved, :, : self.length] = store[beam_idx[moved], :, : self.length]


def _attend(query: Tensor, keys: Tensor, values: Tensor, scale: float | None) -> Tensor:
    """Queries (rows, heads, 1, d), on own keys (rows, groups, length, d) and the prompt's."""
    prompt_keys, prompt_values = vars(keys)["prompt"]
    grouped = query.reshape(*keys.shape[:2], -1, query.shape[3]) * (scale or query.shape[3] ** -0.5)
    scores = [torch.einsum("rghd,gpd->rghp", grouped, prompt_keys), grouped @ keys.mT]
    on_prompt, on_own = torch.cat(scores, 3).softmax(3).tensor_split([prompt_keys.shape[1]], 3)
    mixed = (on_own @ values).add_(torch.einsum("rghp,gpd->rghd", on_prompt, prompt_values))
    return mixed.view(*query.shape[:3], -1)


class AfterPrompt(InFloat64):
    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is scaled_dot_product_attention and "prompt" in vars(args[1]):
            return _attend(args[0], args[1], args[2], (kwargs or {}).get("scale"))
        return super().__torch_function__(func, types, args, kwargs)
