"""A pretrained model, stepped through a tree of token sequences that all follow one prompt.

Importing this module imports transformers.
"""

import copy
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import DynamicLayer

from semcomm.errors import require
from semcomm.text.language import hub
from semcomm.text.language.attention import AfterPrompt, OwnTokens
from semcomm.text.language.exact import make_exact, weight_bytes

WINDOW = 64  # tokens after the prompt; then the model starts again, with the last eighth of them
MAX_ROWS, MAX_BYTES = 256, 0.95e9  # of the rows' keys, values and logits


@lru_cache(1)  # a sweep's jobs share it
def _exact_model(snapshot: hub.Snapshot, device: torch.device) -> Any:
    with torch.random.fork_rng([]):
        return make_exact(hub.load_model(snapshot.folder), device)


class IncrementalModel:
    """Rows of tokens after the `prompt`. A row's logits depend on its tokens alone, to the bit."""

    def __init__(self, snapshot: hub.Snapshot, prompt: list[int], device: torch.device) -> None:
        self.model, self.device = _exact_model(snapshot, device), device
        config = self.model.config.get_text_config()
        positions = max(getattr(config, "max_position_embeddings", None) or 0, 0) or 2**20
        prompt = prompt[-(positions // 2) :]
        self.weight_bytes = weight_bytes(self.model)
        self.window = min(WINDOW, positions - len(prompt))
        self.cache: Any = None
        with hub.refusing("prior.name: the model can't be run one token at a time"):
            logits, self.after_prompt = self._forward([prompt])
            self.first = logits[0]
            self._lay_out(len(prompt), shares_prompt=False)
            self.start()
            alone = self.step([0], [1])[0]
            # Attention of another kind, such as with a bias, needs the library's own cache.
            self._lay_out(len(prompt), shares_prompt=True)
            with suppress(RuntimeError):
                if self._agrees_in_a_batch(alone):
                    return
            self._lay_out(len(prompt), shares_prompt=False)
            require(
                self._agrees_in_a_batch(alone),
                "prior.name: the model's outputs are not finite, or depend on its batch",
            )

    def _lay_out(self, prompt: int, shares_prompt: bool) -> None:
        """Set how many `rows` fit in memory, and the layers of our own that hold them."""
        layers = self.after_prompt.layers
        chosen = [shares_prompt and type(layer) is DynamicLayer for layer in layers]
        row = 3.0 * self.first.nbytes
        for layer, is_ours in zip(layers, chosen, strict=True):
            held = sum(part.nbytes for part in vars(layer).values() if torch.is_tensor(part))
            row += held * (self.window / prompt + (not is_ours))
        self.rows = int(np.clip(MAX_BYTES // row, 2, MAX_ROWS))
        self.own_layers = {
            number: OwnTokens(layers[number], self.rows, self.window)
            for number in np.flatnonzero(chosen).tolist()
        }

    def _agrees_in_a_batch(self, alone: np.ndarray) -> bool:
        self.start()
        return np.array_equal(self.step([0, 0], [0, 1])[1], alone)

    def _forward(self, ids: Any) -> tuple[np.ndarray, Any]:
        """More tokens (rows, count) -> the last one's logits (rows, all ids), and the cache."""
        tokens = torch.tensor(ids, device=self.device)
        with torch.no_grad(), AfterPrompt():
            output = self.model(tokens, cache=self.cache, use_cache=True, return_dict=True)
        return output.logits[:, -1].contiguous().cpu().numpy(), output.cache

    def start(self) -> None:
        """Back to one row, the prompt, whose logits are `first`."""
        self.slots, self.history = [0], np.empty((1, 0), int)  # history is by slot

    def _rewind(self, rows: int) -> None:
        self.cache = copy.deepcopy(self.after_prompt)
        for number, layer in self.own_layers.items():
            self.cache.layers[number], layer.length = layer, 0
        self.cache.reorder_cache(torch.zeros(rows, dtype=torch.long, device=self.device))

    def _place(self, parents: list[int]) -> list[int]:
        """Each new row's slot. One child keeps its parent's, so that little is copied."""
        inheriting = {slot: row for row, slot in enumerate(parents) if slot < len(parents)}
        free = (slot for slot in range(len(parents)) if slot not in inheriting)
        return [
            slot if inheriting.get(slot) == row else next(free) for row, slot in enumerate(parents)
        ]

    def step(self, parents: list[int], ids: list[int]) -> list[np.ndarray]:
        """Up to `rows` new rows, each an old one and a token. Returns the logits of each."""
        sources = [self.slots[parent] for parent in parents]
        self.slots = self._place(sources)
        rows = np.argsort(self.slots)
        index = np.array(sources)[rows]
        history = self.history[index]
        if history.shape[1] in (0, self.window):
            history = history[:, history.shape[1] - self.window // 8 :]
            self._rewind(len(rows))
            for column in history.T:
                self._forward(column[:, None])
        else:
            self.cache.reorder_cache(torch.tensor(index, device=self.device))
        self.history = np.c_[history, np.array(ids)[rows]]
        logits, _ = self._forward(self.history[:, -1:])
        return [logits[slot] for slot in self.slots]
