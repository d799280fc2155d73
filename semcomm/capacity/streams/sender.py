"""One trial's access to a channel: its random numbers, and its budget of rows."""

import copy
import math
from typing import NamedTuple

import numpy as np

from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.calls import Framing, send_calls
from semcomm.capacity.streams.probe import Probe
from semcomm.capacity.streams.processes import Draw, Process
from semcomm.randomness import Rng, stream_seed
from semcomm.result import Trial

LEAD_IN = 256
MIN_ROWS, SEARCH_STREAMS = 1000, 40  # a stream that compares inputs has this part of the rows
FINAL_SHARE = 1 / 3  # of the rows, at least, go to the stream that gives the result
MAX_VALUES = 2**25  # inputs and outputs of one stream


class Scored(NamedTuple):
    """An input, and what it carries."""

    process: Process
    trial: Trial
    notes: tuple[str, ...] = ()
    densities: np.ndarray | None = None  # of the objective, on independent uses of a black box


class Sender:
    """It aims at `rows` in all, and never passes its share of the channel's own budget."""

    def __init__(self, problem: Problem, probe: Probe, seed: int, rows: int) -> None:
        self.problem, self.probe, self.seed = problem, probe, seed
        self.channel = channel = problem.channel
        self.constraint, self.objective = problem.constraint, problem.objective
        has_memory, delay = bool(channel.memory or probe.memory.in_channel), probe.memory.delay
        self.has_memory = has_memory and not probe.is_only_delayed
        self.limit = channel.rows_left / (problem.seeds.stop - seed)
        self.target = int(min(rows, self.limit))
        self.search_rows = max(MIN_ROWS + 4 * abs(delay), self.target // SEARCH_STREAMS)
        lead_in = min(LEAD_IN, self.search_rows // 8, (channel.block or 8 * LEAD_IN) // 8)
        self.framing = Framing(channel, delay, lead_in * self.has_memory)
        self._sent: list[int] = []  # shared with the copies
        self._seed(seed, "streams")

    def _seed(self, seed: int, purpose: str) -> None:
        self.rng = Rng(seed, self.problem.device, purpose)
        self.random = np.random.default_rng(stream_seed(seed, f"inputs of {purpose}"))

    def for_comparison(self) -> "Sender":
        """Each such copy has the same random numbers, so that chance cancels between two inputs."""
        other = copy.copy(self)
        other._seed(self.seed, "comparisons")
        return other

    @property
    def rows_sent(self) -> int:
        return sum(self._sent)

    def can_search(self, rows: int) -> bool:
        """Whether so many more rows leave enough of the budget for the result."""
        return self.rows_sent + rows + (self.channel.block or 0) <= (1 - FINAL_SHARE) * self.limit

    @property
    def final_rows(self) -> int:
        """What is left for the stream that gives the result, in whole blocks."""
        rows = max(self.target - self.rows_sent, FINAL_SHARE * self.target)
        width = sum(side.shape[2] for side in self.probe.calls or ()) or self.channel.input_dim
        rows = min(rows, self.limit - self.rows_sent, MAX_VALUES / width)
        block = self.channel.block or 1
        return block * max(1, math.floor(rows / block))

    def send(self, x: np.ndarray) -> np.ndarray:
        """Outputs (n, dy) for a stream (n, dx) whose length comes from `framing.symbols_in`."""
        before, y = self.channel.rows_drawn, self.framing.send(x, self.rng)
        self._sent.append(max(len(x), self.channel.rows_drawn - before))
        return y

    def stream(self, process: Process, rows: int) -> tuple[Draw, np.ndarray]:
        """A new stream of the process, and its outputs."""
        drawn = process.draw(self.framing.symbols_in(rows), self.random)
        return drawn, self.send(drawn.inputs)

    def calls(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For inputs (calls, n, dx), the inputs and outputs that pair up within each call."""
        self._sent.append(x[..., 0].size)
        return self.framing.paired(x, send_calls(self.channel, x, self.rng))
