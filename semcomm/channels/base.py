"""What a channel offers: samples always, and its law where that is known."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from semcomm.channels.laws import Bracket, Law, Limits, Solver
from semcomm.errors import require
from semcomm.parts import Part
from semcomm.randomness import Rng

MAX_DIMENSIONS = 16


def checked_memory(memory: bool | str) -> bool | str:
    require(
        memory in ("auto", True, False), f"channel.memory is {memory}; choose auto, true or false"
    )
    return memory if memory == "auto" else bool(memory)


def power_at(snr_db: float | None) -> dict[str, float]:
    return {} if snr_db is None else {"power": 10 ** (snr_db / 10)}


class Channel(Part, ABC):
    """The base class of a channel written in torch. A subclass gives `sample`.

    Estimators and input searches see nothing of a channel but its samples. Set `input_dim` for a
    vector input, and `differentiable = False` if the output has no gradient in the input.

    Examples:
        >>> import semcomm
        >>> class Clipping(semcomm.Channel):
        ...     def sample(self, x, rng):
        ...         return x.clamp(-1, 1) + 0.1 * rng.normal(*x.shape)
        >>> Clipping().input_dim
        1
    """

    uses_gpu = False  # a channel works wherever its input is
    input_dim = 1
    differentiable = True  # whether the output has a gradient in the input
    reports_gain = False  # whether the output's last column is a known factor on the input
    memory = 0  # numbers that `step` carries from one symbol to the next
    stated_memory: bool | str = "auto"  # True or False, where the user spares it the test
    feedback = False
    has_eavesdropper = False  # whether the output's last columns go to one
    fade_length: int | None = None  # in symbols of text; None for a whole frame
    support: Tensor | None = None  # (n, input_dim): the only inputs that it takes, if it has such
    likelihood: Any = None  # a `Mixture` fitted to samples, if the channel is such a model
    description = ""  # one line on what was read from the user's files
    block: int | None = None  # the length of every call, each of which is a stream of its own
    rows_drawn = 0  # in this search, by a channel that counts them
    has_independent_rows = False  # once this search knows that there is no memory

    @abstractmethod
    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        """Outputs (trials, n, dy) for inputs (trials, n, input_dim)."""

    def step(self, x: Tensor, state: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
        """One symbol of each stream, and the next state (trials, streams, memory)."""
        return self.sample(x, rng), state

    @property
    def rows_left(self) -> float:
        """How many more rows a search may draw."""
        return math.inf

    @contextmanager
    def searched(self, record: Path | None = None) -> Iterator[None]:
        """For one search, which has its own budget. A simulator keeps its outputs in `record`."""
        self.rows_drawn, self.has_independent_rows = 0, self.stated_memory is False
        try:
            yield
        finally:
            self.rows_drawn, self.has_independent_rows = 0, False

    @property
    def is_stepped(self) -> bool:
        """Whether its memory lies in `step`. Otherwise `sample` takes its rows in time order."""
        return bool(self.memory) and type(self).step is not Channel.step

    @cached_property
    def carries_text(self) -> bool:
        """Whether it takes any complex symbol."""
        return self.input_dim == 2 and self.support is None

    def sample_symbols(self, x: Tensor, rng: Rng) -> Tensor:
        """Outputs for streams of complex symbols (trials, n, 2), as (re, im) in time order."""
        if self.input_dim == 1:  # a real channel carries each part in turn
            return torch.cat([self._sample_streams(part, rng) for part in x.split(1, 2)], 2)
        return self._sample_streams(x, rng)

    def _sample_streams(self, x: Tensor, rng: Rng) -> Tensor:
        if not self.is_stepped:
            return self.sample(x, rng)
        state, outputs = x.new_zeros(len(x), 1, self.memory), []
        for symbol in x.split(1, 1):
            y, state = self.step(symbol, state, rng)
            outputs.append(y)
        return torch.cat(outputs, 1)

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        """The fields of `Constraint` that the channel sets at this SNR."""
        return {}

    def label(self, constraint: Limits) -> str:
        """What limits the input, as results name it."""
        return str(constraint)

    def defaults(self, task: str) -> dict[str, Any]:
        if task != "capacity":
            return {}
        if self.memory:
            can_learn = self.is_stepped and self.differentiable and self.input_dim == 1
            model = "nit_lstm" if can_learn else "stream"
            return {"model": model, "model.with_estimator": "nit_lstm"}
        if self.support is None and self.input_dim > 1:
            # An estimator or its training, once asked for, needs an input network to work on.
            return {"model": "points", "model.with_estimator": "nit", "model.with_train": "nit"}
        return {"model": "nit" if self.differentiable and self.support is None else "grid"}

    @property
    def files(self) -> list[Path]:
        """The user's files that define it. With other content, a run is another run."""
        return []

    def is_described_by(self, name: str) -> bool:
        """Whether this method comes from a class that samples as this channel does."""
        owner = next(base for base in type(self).__mro__ if name in vars(base))
        theirs = {way: getattr(owner, way, None) for way in ("sample", "step")}
        return theirs["sample"] in (None, Channel.sample) or all(
            method is getattr(type(self), way) for way, method in theirs.items()
        )

    @property
    def law(self) -> Law:
        """What is known in theory. A subclass that samples in its own way inherits no law."""
        if not isinstance(self, Law):
            return Law()
        stated = [name for name in ("log_likelihood", "capacity") if hasattr(self, name)]
        return self if all(map(self.is_described_by, stated or ["reference"])) else Law()


class PowerLimited(Channel, Law):
    """A channel whose capacity is known when power is the only limit. `snr_db` sets that power."""

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {**power_at(snr_db)}

    @abstractmethod
    def capacity(self, power: float) -> float:
        """In nats per use."""

    def is_solvable(self, constraint: Limits) -> bool:
        return constraint.power_alone is not None

    def reference(self, constraint: Limits, solver: Solver) -> Bracket:
        value = self.capacity(constraint.limits["power"])
        return Bracket(value, value)
