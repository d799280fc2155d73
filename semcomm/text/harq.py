"""Retransmission by incremental redundancy."""

from dataclasses import dataclass
from typing import Annotated

from semcomm.parts import Range


@dataclass(frozen=True)
class Harq:
    rounds: Annotated[int, Range(1, 1)] = 1
