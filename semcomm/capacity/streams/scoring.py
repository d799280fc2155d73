"""What an input carries on a black box, by the receivers of a capture."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from semcomm.capacity.streams.processes import Draw, GaussianProcess, Process, SymbolProcess
from semcomm.capacity.streams.sender import LEAD_IN, Scored, Sender
from semcomm.capacity.streams.states import States
from semcomm.channels.with_memory import KnownMemory
from semcomm.receivers.rate import ReceiverOutput, receive
from semcomm.receivers.series import mean_in_time
from semcomm.result import Quantity, Trial

SYMBOLS_PER_POINT = 25  # that a receiver needs, at the least
MAX_SCORES = 2**29  # symbols × points
MIN_GAIN = 0.005  # nats, for a search to go on in the same direction
BACKOFF, MAX_BACKOFFS = 0.7, 8

Input = TypeVar("Input", bound=Process)


def _achieved(sender: Sender, process: Process, drawn: Draw, y: np.ndarray) -> list[Quantity]:
    """The true rate of a constellation on this very stream, where the channel's law gives it."""
    channel = sender.channel
    if not (isinstance(channel, KnownMemory) and isinstance(process, SymbolProcess)):
        return []
    if drawn.symbols is None or not channel.is_described_by("true_densities"):
        return []
    given = process.constellation.points, process.source, drawn.symbols
    densities = channel.true_densities(*given, np.roll(y, sender.framing.delay, 0))
    return [] if densities is None else [Quantity("achieved", *mean_in_time(densities[LEAD_IN:]))]


class Scorer:
    """Quick rates that compare inputs, and the full one of the input that is chosen."""

    def __init__(self, sender: Sender) -> None:
        self.sender = sender

    @cached_property
    def states(self) -> States | None:
        """Where the channel draws a state for each call."""
        return States(self.sender) if self.sender.probe.has_state else None

    def received(
        self, process: Process, rows: int, sender: Sender, quick: bool
    ) -> tuple[Draw, np.ndarray, ReceiverOutput]:
        """A new stream, its outputs, and what the receivers make of them."""
        drawn, y = sender.stream(process, rows)
        known: dict[str, Any] = {"has_memory": sender.has_memory}
        if isinstance(process, SymbolProcess):
            known |= {"constellation": process.constellation, "source": process.source}
        elif isinstance(process, GaussianProcess) and len(process.taps) > 1:
            known["has_memory"] = True
        known |= {"quick": quick, "device": sender.problem.device}
        return drawn, y, receive(drawn.message, y, sender.seed, **known)

    def _densities(self, found: ReceiverOutput) -> np.ndarray:
        if self.sender.objective == "gmi" and found.bit_densities is not None:
            return found.bit_densities
        return found.densities

    def rate(self, process: Process, streams: int = 1, quick: bool = True) -> float:
        """The objective, on a stream of `streams` times the usual length; -∞ past the budget."""
        size = len(process.shape) if isinstance(process, SymbolProcess) else 0
        rows = max(streams * self.sender.search_rows, SYMBOLS_PER_POINT * size)
        states, sender = self.states, self.sender.for_comparison()
        if not sender.can_search(rows):
            return -math.inf
        if states is None:
            return float(self._densities(self.received(process, rows, sender, quick)[2]).mean())
        halves = states.rates(process, rows, sender).halves
        return float(halves.get(sender.objective, halves["estimate"]).mean())

    def backed_off(self, process: Input, rate: float) -> tuple[Input, float]:
        """On a nonlinear channel, less power may carry more."""
        for _ in range(MAX_BACKOFFS):
            lower = replace(process, backoff=BACKOFF * process.backoff)
            if not (found := self.rate(lower)) > rate + MIN_GAIN:
                break
            process, rate = lower, found
        return process, rate

    def scored(self, process: Process) -> Scored:
        """On the rows that are left. The interval is that of this input's rate."""
        if self.states is not None:
            return self.states.scored(process)
        sender, rows = self.sender, self.sender.final_rows
        if isinstance(process, SymbolProcess):
            rows = min(rows, MAX_SCORES // len(process.shape))
        drawn, y, found = self.received(process, rows, sender, quick=False)
        quantities = [*_achieved(sender, process, drawn, y), *found.trial.quantities]
        if not sender.has_memory:
            quantities.append(Quantity("dispersion", float(found.densities.var()), unit="nats²"))
        is_plain = isinstance(process, SymbolProcess) and not process.source.order
        notes = found.notes if is_plain else (f"The input is {process}.", *found.notes)
        densities = None if sender.has_memory else self._densities(found)
        estimate = found.trial.estimate
        if sender.has_memory and (block := sender.channel.block):
            # The receivers take the calls for one stream, and may lose a little at each start.
            is_settled = np.arange(len(y)) % (block - sender.framing.overlap) >= block // 8
            loss = max(0.0, float(found.densities[is_settled].mean() - found.densities.mean()))
            estimate = replace(estimate, above=estimate.above + 2 * loss)
        if estimate.flag == "unaligned":  # a simulator's rows do pair up
            estimate = replace(estimate, flag="model_limited")
        return Scored(process, Trial(sender.seed, estimate, quantities), notes, densities)
