"""The interface of a link that is trained."""

import copy
import itertools
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semcomm.errors import UserError, require
from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception, map_equal_groups, mean_energy
from semcomm.text.link import Link
from semcomm.text.phy import PhysicalLayer
from semcomm.text.qam import QamQuantiser
from semcomm.text.settings import TrainingSettings
from semcomm.text.tables import Tables

ParameterGroups = Sequence[tuple[Iterable[Tensor], float]]
Loss = Tensor | dict[str, Tensor]

MAX_TOKENS_AT_ONCE = 4096
MAX_TENSORS = 10_000


class LearnedLink(Link, nn.Module):
    """The base class of links that are trained, with tokens and a loss of their own.

    A subclass writes `build`, `numbers`, `symbols`, `loss` and `decode`. A batch holds sentences of
    one length, so there is no padding to mask or to send. The noise follows the energy that the
    link sends, so it needs no power normalisation.

    Examples:
        >>> import semcomm
        >>> sorted(semcomm.LearnedLink.__abstractmethods__)
        ['build', 'decode', 'loss', 'numbers', 'symbols']
    """

    learns = takes_erasures = sends_own_symbols = True
    held_qam: QamQuantiser | None = None  # to which its symbols are rounded

    def defaults(self, task: str) -> dict[str, Any]:
        return {"estimator": "none"}

    @abstractmethod
    def numbers(self, sentences: list[str]) -> Iterable[list[int]]:
        """Each sentence's token numbers."""

    @abstractmethod
    def symbols(self, tokens: Tensor) -> Tensor:
        """Token numbers (batch, tokens) -> complex symbols (batch, length), of any energy."""

    @abstractmethod
    def loss(self, tokens: Tensor, reception: Reception, sampled: int | None, rng: Rng) -> Loss:
        """Cross-entropy in nats, summed over tokens, with `sampled` negatives or None for all.

        Or named terms, such as {"cross_entropy": …, "commitment": …}, whose sum is minimised.
        With a further argument `labels`, it also gets each sentence's place in `self.classes`.
        """

    def loss_input(self, symbols: Tensor, reception: Reception) -> Any:
        """What `loss` gets of a batch's symbols: what has arrived of them."""
        return reception

    def parameter_groups(self, settings: TrainingSettings) -> ParameterGroups:
        """(parameters, learning rate), for those that shouldn't get `settings.learning_rate`."""
        return []

    def training_energy(self, symbols: Tensor) -> Tensor:
        """The Es that sets a batch's noise. Through its gradient, more power gains nothing."""
        energy = mean_energy(symbols)
        return energy.masked_fill((energy - 1).abs() < 1e-5, 1)  # 1, but for rounding

    def hold_to(self, qam: QamQuantiser | None) -> None:
        """Override this to round the symbols yourself, so that your receiver can know them."""
        self.held_qam = qam

    def modulated(self, symbols: Tensor) -> Tensor:
        """What goes on the air: the symbols, or the nearest points of the layer's constellation."""
        if self.held_qam is None:
            return symbols
        return self.held_qam.round_symbols(symbols, LearnedLink.training_energy(self, symbols))

    def transmit(self, sentences: list[str]) -> Frames:
        frames = super().transmit(sentences)
        return frames._replace(symbols=self.modulated(frames.symbols))

    def finish(self, validation: list[str], phy: PhysicalLayer, rng: Rng) -> None:
        """Fit whatever needs the trained weights and held-out text, and keep it in buffers."""

    def count_weights(self, tables: Tables) -> int:
        """A copy is built on the meta device, whose tensors have shapes but take no memory.

        The build stops where it first needs real numbers, which is usually a closing `.to(device)`.
        Handing it the meta device itself would wipe any network that it shares with the script.
        """
        made, shapes_only = itertools.count(1), self

        def limit_depth(*_: object) -> None:
            require(next(made) <= MAX_TENSORS, f"model has over {MAX_TENSORS:,} tensors of weights")

        try:
            shapes_only = copy.deepcopy(self)
            hook = nn.modules.module.register_module_parameter_registration_hook(limit_depth)
            with hook, torch.device("meta"):
                shapes_only.build(tables, self.device)
        except UserError:
            raise
        except Exception:  # any true fault shows again in the real build
            pass
        return sum(p.numel() for p in shapes_only.parameters() if not nn.parameter.is_lazy(p))

    def encode(self, sentences: list[str]) -> list[Tensor]:
        numbers = list(self.numbers(sentences))

        @torch.no_grad()
        def symbols(_: int, members: list[int]) -> Tensor:
            tokens = np.array([numbers[member] for member in members], np.int64)
            return self.symbols(torch.from_numpy(tokens).to(self.device))

        return map_equal_groups(symbols, list(map(len, numbers)), MAX_TOKENS_AT_ONCE)
