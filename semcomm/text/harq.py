"""Retransmission by incremental redundancy: its settings, and what a link must offer for it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import torch
from torch import Tensor

from semcomm.parts import Checked, Range
from semcomm.text.frames import Reception
from semcomm.text.link import Delivery, Link


@dataclass(frozen=True)
class Harq(Checked):
    """Retransmission with incremental redundancy, for `LmPolar`, `LmLdpc` and `HuffmanLdpc`.

    A frame is cut into equal rounds, and the next is sent only if the receiver asks for it.
    Feedback is free of errors and delay.

    Args:
        rounds: The most rounds. The link's `symbols_per_word` is for all of them together.

    Examples:
        >>> import semcomm
        >>> semcomm.LmPolar(symbols_per_word=16, harq=semcomm.Harq(rounds=8)).harq_rounds
        8
    """

    rounds: Annotated[int, Range(1, 32)] = 1


ONE_ROUND = Harq()


class Attempt(NamedTuple):
    delivery: Delivery  # it counts if it is accepted, or after the last round
    accepted: bool  # the receiver's feedback: send no more


class HarqLink(Link):
    """Each frame is `harq_rounds` equal parts. The next goes only if the receiver asks."""

    @abstractmethod
    def attempt(self, reception: Reception, lengths: Tensor, rounds: int) -> list[Attempt]:
        """From the first `rounds` parts of each frame, end to end, which have these `lengths`."""

    def receive(self, reception: Reception, lengths: Tensor) -> list[Delivery]:
        return [attempt.delivery for attempt in self.attempt(reception, lengths, self.harq_rounds)]

    def decode(self, reception: Reception) -> list[Delivery]:
        frames, length = reception.symbols.shape
        lengths = torch.full((frames,), length, device=self.device)
        return self.receive(Reception(*(field.flatten() for field in reception)), lengths)
