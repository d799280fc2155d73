"""Sending a stream through a channel, and what every input with memory offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, NamedTuple

import numpy as np
import scipy  # loads scipy.signal, which is slow to import, only when it is used
import torch

from semcomm.capacity.problem import Method, Problem
from semcomm.capacity.result import CapacityResult
from semcomm.captures.api import Densities, information_densities
from semcomm.channels import Channel
from semcomm.constellations.shaping import Limits
from semcomm.errors import require
from semcomm.parts import Range
from semcomm.randomness import Rng, stream_seed
from semcomm.receivers.sources import MarkovSource

STEPPED_LENGTH, LEAD_IN = 8192, 256  # of each stream, for a channel that goes step by step
SPECTRUM_BINS = 128


class Draw(NamedTuple):
    message: np.ndarray  # (n, d): what the receivers decode; the inputs are a function of it
    inputs: np.ndarray  # (n, d)
    symbols: np.ndarray | None = None


@dataclass(frozen=True)
class Process(ABC):
    """A stationary input, at `backoff` times the largest scale that the limits allow."""

    limits: Limits
    backoff: float = field(default=1.0, kw_only=True)

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def alphabet(self) -> tuple[np.ndarray, MarkovSource] | None:
        """Points (symbols, d) and the source that sends them, if the input has such."""
        return None

    @abstractmethod
    def draw(self, count: int, random: np.random.Generator) -> Draw: ...


@dataclass
class Bench:
    """A channel under its constraint, known only by its outputs."""

    channel: Channel
    limits: Limits
    seed: int
    device: torch.device
    has_memory: bool = True
    objective: str = "mi"  # or gmi, for a bit-wise receiver

    def __post_init__(self) -> None:
        self.rng = Rng(self.seed, self.device, "streams")
        self.random = np.random.default_rng(stream_seed(self.seed, "stream inputs"))

    @torch.no_grad()
    def send(self, inputs: np.ndarray) -> np.ndarray:
        """Outputs (n, dy) for one new stream of inputs (n, d)."""
        channel, x = self.channel, torch.from_numpy(inputs).float().to(self.device)
        if not channel.is_stepped:
            return channel.sample(x[None], self.rng)[0].double().cpu().numpy()
        # Pieces run side by side, each after the inputs that come before it.
        starts = torch.arange(0, len(x), STEPPED_LENGTH, device=self.device)
        state, outputs = x.new_zeros(1, len(starts), channel.memory), []
        for time in range(-LEAD_IN, min(len(x), STEPPED_LENGTH)):
            y, state = channel.step(x[(starts + time) % len(x)][None], state, self.rng)
            outputs.append(y[0])
        return torch.stack(outputs[LEAD_IN:], 1).flatten(0, 1)[: len(x)].double().cpu().numpy()

    def measure(self, process: Process, count: int) -> tuple[Draw, Densities]:
        """By the receivers that need no training, which is enough to compare inputs."""
        drawn = process.draw(count, self.random)
        heard = self.send(drawn.inputs)
        return drawn, information_densities(drawn.message, heard, self.seed, networks=False)[0]

    def rate(self, process: Process, count: int) -> float:
        """Every call has the same random numbers, so that chance cancels in a comparison."""
        return float(replace(self, seed=self.seed + 2**32).measure(process, count)[1].best.mean())


class StreamInput(Method, ABC):
    """A family of inputs that are judged by the rate of a whole stream, with no gradient.

    The final stream has `symbols` fresh symbols, and a trial stream at most an eighth.
    """

    MIN_SYMBOLS = 16_000
    description = ""
    seeks_capacity = False  # or only the rate of one alphabet

    def __init__(self, symbols: Annotated[int, Range(MIN_SYMBOLS, 10**7)] = 2**20) -> None:
        self.symbols, self.trial_symbols = symbols, min(symbols // 8, 80_000)

    def defaults(self, task: str) -> dict[str, Any]:
        """The receivers of a capture score it, in place of a critic."""
        return {"estimator": None, "train": None, "eval": None}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        channel = problem.channel
        require(
            channel.support is None or channel.memory,
            "this channel takes only its own inputs; leave out model, or choose model=grid",
        )

    def solve(self, problem: Problem) -> CapacityResult:
        from semcomm.capacity.streams.trials import streamed_result  # which imports this module

        return streamed_result(problem, self, bool(problem.channel.memory), problem.device)

    @abstractmethod
    def search(self, bench: Bench) -> Process:
        """The best member that trial streams find."""


def spectrum(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies from 0 to 1/2 cycle a symbol, and powers whose mean is the variance."""
    centred = inputs - inputs.mean(0)
    frequency, power = scipy.signal.welch(centred, nperseg=2 * SPECTRUM_BINS, detrend=False, axis=0)
    power[[0, -1]] *= 2
    return frequency, power.sum(1) / 2
