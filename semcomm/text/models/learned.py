"""What the trainer needs of a link."""

from abc import abstractmethod
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from semcomm.randomness import Rng
from semcomm.text.frames import FlatChannel, Reception
from semcomm.text.link import Link, map_equal_groups

MAX_TOKENS_AT_ONCE = 4096


class LearnedLink(Link, nn.Module):
    """A link over numbered tokens. Parameters under `lexicon` get the higher learning rate.

    Batches hold sentences of one length, so there is no padding to mask, to send or to compute on.
    """

    @abstractmethod
    def numbers(self, sentences: list[str]) -> Iterable[list[int]]:
        """Each sentence's token numbers."""

    @abstractmethod
    def symbols(self, tokens: Tensor) -> Tensor:
        """Token numbers (batch, tokens) -> complex symbols (batch, length)."""

    @abstractmethod
    def loss(self, tokens: Tensor, reception: Reception, sampled: int | None, rng: Rng) -> Tensor:
        """Cross-entropy in nats, summed over tokens, with `sampled` rivals or None for all."""

    def finish(self, validation: list[str], channel: FlatChannel, rng: Rng) -> None:
        """Fit whatever needs the trained weights and held-out text."""

    @torch.no_grad()
    def encode(self, sentences: list[str]) -> list[Tensor]:
        numbers = list(self.numbers(sentences))

        def symbols(_: int, members: list[int]) -> Tensor:
            return self.symbols(torch.tensor([numbers[m] for m in members], device=self.device))

        return map_equal_groups(symbols, list(map(len, numbers)), MAX_TOKENS_AT_ONCE)
