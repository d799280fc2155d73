"""Explicit random streams. Nothing in the package draws from torch's global generator."""

import copy
import random
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

_globals_lock = threading.RLock()


def stream_seed(seed: int, stream: str) -> int:
    """A seed for one named purpose, independent of every other (seed, purpose)."""
    return int(np.random.SeedSequence([seed, zlib.crc32(stream.encode())]).generate_state(1)[0])


@contextmanager
def kept_globals(device: torch.device | None = None) -> Iterator[list[torch.Generator]]:
    """Put the global generators of Python, NumPy and torch back afterwards. It yields torch's."""
    generators = [torch.default_generator]
    if device is not None and device.type == "cuda":
        torch.cuda.init()
        generators.append(torch.cuda.default_generators[device.index or 0])
    states = [generator.get_state() for generator in generators]
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield generators
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state)


@contextmanager
def seeded_globals(
    seed: int, stream: str | None = None, device: torch.device | None = None
) -> Iterator[None]:
    """Seed the global generators for others' code, such as a simulator, and then put them back.

    All threads share those generators, so one thread at a time gets them. Without a `stream`,
    the seed is used as it is.
    """
    number = seed if stream is None else stream_seed(seed, stream)
    with _globals_lock, kept_globals(device) as generators:
        random.seed(number)
        np.random.seed(number)
        for generator in generators:
            generator.manual_seed(number)
        yield


class Rng:
    """One generator per trial, on one device.

    With several seeds, the first axis of every draw is the trial, so a trial's samples don't
    depend on the trials beside it. With one seed, any shape will do.
    """

    def __init__(
        self, seeds: int | Sequence[int], device: torch.device | str = "cpu", stream: str = ""
    ) -> None:
        self.device = torch.device(device)
        self.generators = [
            torch.Generator(self.device).manual_seed(stream_seed(seed, stream))
            for seed in ([seeds] if isinstance(seeds, int) else seeds)
        ]

    @property
    def trials(self) -> int:
        return len(self.generators)

    def each_trial(self) -> list["Rng"]:
        """One `Rng` for each trial, which draws from that trial's own generator."""
        parts = [copy.copy(self) for _ in self.generators]
        for part, generator in zip(parts, self.generators, strict=True):
            part.generators = [generator]
        return parts

    def normal(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """Zero mean and E|z|² = 1, also for a complex dtype."""
        draw = torch.empty(shape, dtype=dtype, device=self.device)
        for part, generator in zip(draw.chunk(self.trials), self.generators, strict=True):
            part.normal_(generator=generator)
        return draw

    def uniform(self, *shape: int) -> Tensor:
        """Uniform on [0, 1)."""
        draw = torch.empty(shape, device=self.device)
        for part, generator in zip(draw.chunk(self.trials), self.generators, strict=True):
            part.uniform_(generator=generator)
        return draw

    def poisson(self, mean: Tensor) -> Tensor:
        parts = zip(mean.chunk(self.trials), self.generators, strict=True)
        return torch.cat([torch.poisson(part, generator) for part, generator in parts])

    def indices(self, size: int, count: int) -> Tensor:
        """Independent draws (trials, count) from 0 to size - 1."""
        return torch.stack(
            [
                torch.randint(size, (count,), generator=g, device=self.device)
                for g in self.generators
            ]
        )

    def permutation(self, size: int) -> Tensor:
        """(trials, size)."""
        return torch.stack(
            [torch.randperm(size, generator=g, device=self.device) for g in self.generators]
        )

    def state_dict(self) -> list[Tensor]:
        return [generator.get_state() for generator in self.generators]

    def load_state_dict(self, states: list[Tensor]) -> None:
        for generator, state in zip(self.generators, states, strict=True):
            if state.shape == generator.get_state().shape:
                generator.set_state(state.cpu())
            else:  # from another kind of device, whose stream can't be continued here
                generator.manual_seed(zlib.crc32(state.cpu().numpy().tobytes()))


def draw_indices(probability: Tensor, count: int, rng: Rng) -> Tensor:
    """Independent draws (trials, count). Unlike `multinomial`, it survives a trial gone NaN."""
    cumulative = probability.detach().cumsum(1)
    level = rng.uniform(rng.trials, count).to(cumulative) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, level, right=True).clamp(max=probability.shape[1] - 1)
