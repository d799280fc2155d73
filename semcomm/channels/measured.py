"""A channel known only by its pilots."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import torch
from torch import Tensor

from semcomm.channels.base import MAX_DIMENSIONS, Channel, checked_memory
from semcomm.channels.laws import Limits
from semcomm.channels.pilot_scores import held_out_scores
from semcomm.errors import UserError, require
from semcomm.estimators.base import SampleMean
from semcomm.fitting.channel_mixture import Mixture
from semcomm.fitting.conditional import ConditionalModel
from semcomm.fitting.gan import Gan
from semcomm.parts import Range
from semcomm.randomness import Rng
from semcomm.samples import Names, PilotFile, Samples

MODELS = {"mixture": Mixture, "gan": Gan}
HELD_OUT = 0.1
MAX_HELD_OUT = 100_000
TRIMMED = 1e-4  # of the pilots at each end: too few to say what the channel does there


class FittedChannel(Channel):
    """A model that stands for a measured channel, on the inputs that its pilots cover."""

    differentiable, replayable = False, True

    def __init__(self, model: ConditionalModel, support: Tensor) -> None:
        self.model, self.support, self.input_dim = model, support, support.shape[1]
        self.likelihood = model if model.has_likelihood else None

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        parts = zip(x, rng.each_trial(), strict=True)
        return torch.stack([self.model.draw(inputs, own) for inputs, own in parts])


class MeasuredPairs(Channel):
    """What was sent and what was received. Only the channel that `fit` returns can be sampled."""

    uses_gpu = True  # to fit its model
    differentiable = False
    support: Tensor

    def __init__(
        self,
        samples: Samples,
        model: str = "mixture",
        steps: Annotated[int, Range(1, 10**7)] = 2000,
        memory: bool | str = "auto",
    ) -> None:
        self.samples, self.stated_memory = samples, checked_memory(memory)
        require(model in MODELS, f"channel.model is {model!r}; choose {' or '.join(MODELS)}")
        self.family, self.steps = MODELS[model], steps
        self.x, self.y = torch.tensor(samples.x.values).float(), torch.tensor(samples.y.values)
        require(
            max(self.x.shape[1], self.y.shape[1]) <= MAX_DIMENSIONS,
            f"pilots may have at most {MAX_DIMENSIONS} real inputs and as many outputs",
        )
        self.input_dim, trimmed = self.x.shape[1], int(TRIMMED * len(self.x))
        rising = self.x.sort(0).values
        self.low, self.high = rising[trimmed], rising[-1 - trimmed]
        self.support = self.x[((self.x >= self.low) & (self.x <= self.high)).all(1)]

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        raise UserError("pilots can't be sent anew: search the channel that their `fit` returns")

    def narrower(self, constraint: Limits) -> str:
        """The range that the pilots cover, if that is tighter than the constraint."""
        low, high = self.low.tolist(), self.high.tolist()
        slack, (least, most) = 0.01 * (max(high) - min(low)), constraint.interval
        if max(low) - slack <= least and min(high) + slack >= most:
            return ""
        return "pilots " + " ".join(f"{a:.4g}..{b:.4g}" for a, b in zip(low, high, strict=True))

    def label(self, constraint: Limits) -> str:
        return f"{constraint} {self.narrower(constraint)}".strip()

    def fit(self, rng: Rng, family: Any = None) -> tuple[FittedChannel, dict[str, SampleMean]]:
        """A new channel, and its scores in nats on pilots that it hasn't seen."""
        order = rng.permutation(len(self.x))[0]
        x, y = self.x.to(rng.device)[order], self.y.to(rng.device)[order]
        held = min(MAX_HELD_OUT, int(HELD_OUT * len(x)))
        model = (family or self.family)(x[held:], y[held:], rng)
        model.fit(x[held:], y[held:], self.steps, rng)
        scores = held_out_scores(model, x, y, held, self.steps, rng)
        return FittedChannel(model, self.support), scores

    def parts(self, count: int, rng: Rng) -> Iterator[FittedChannel]:
        """Mixtures of disjoint parts of the pilots. Each sees its rows as often as `fit` does."""
        for rows in rng.permutation(len(self.x))[0].tensor_split(count):
            x, y = self.x.to(rng.device)[rows], self.y.to(rng.device)[rows]
            model = Mixture(x, y, rng)
            model.fit(x, y, max(1, self.steps // count), rng)
            yield FittedChannel(model, self.support)


class Measured(MeasuredPairs):
    """A channel that is known by pilots in one file, or in a file for each side.

    A model of p(y | x) is fitted to them, and its capacity is found among the pilots' own inputs.

    Args:
        path: A table or an array file with both sides.
        x: The names of the sent columns, unless the file makes them plain.
        y: The names of the received columns.
        x_path: A file with the sent side alone.
        y_path: A file with the received side alone.
        model: `mixture`, a mixture density network, or `gan`, a conditional GAN.
        steps: Training steps of the model.
        memory: Whether an output depends on earlier rows. `auto` tests for that.

    Examples:
        >>> import semcomm
        >>> import tempfile
        >>> import numpy as np
        >>> x = np.linspace(-1, 1, 1000)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     np.savez(f"{folder}/pilots.npz", x=x, y=np.tanh(x))
        ...     semcomm.Measured(f"{folder}/pilots.npz").input_dim
        1
    """

    def __init__(
        self,
        path: str | None = None,
        x: Names = None,
        y: Names = None,
        x_path: str | None = None,
        y_path: str | None = None,
        model: str = "mixture",
        steps: Annotated[int, Range(1, 10**7)] = 2000,
        memory: bool | str = "auto",
    ) -> None:
        self.source = PilotFile(path, x, y, x_path=x_path, y_path=y_path)
        super().__init__(self.source.read(), model, steps, memory)
        self.description = self.source.description

    @property
    def files(self) -> list[Path]:
        return self.source.files
