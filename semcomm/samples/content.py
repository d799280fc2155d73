"""What every opened file offers: named columns or arrays, which are read one at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Stored(NamedTuple):
    """An array whose size is known before it is loaded."""

    shape: tuple[int, ...]
    load: Callable[[], np.ndarray]
    item_bytes: int = 8
    note: str = ""  # for the line that says what was read
    files: tuple[Path, ...] = ()  # others that it comes from, beside the one that was named


class Content(ABC):
    """A place is an index into `names`."""

    source: str  # the file, as messages call it
    names: list[str]  # empty strings where the file gives none
    notes: list[str]  # what was changed or left out
    noun = "column"
    disagreement = ""  # why the line above a table's rows isn't their header
    has_index = False  # whether the first column names the rows
    files: tuple[Path, ...] = ()

    @property
    def filled(self) -> list[int]:
        """The places that may hold samples."""
        return list(range(len(self.names)))

    def label(self, place: int) -> str:
        return f"{self.noun} {self.names[place] or place + 1}"

    @abstractmethod
    def read(self, place: int) -> Any:
        """The values, with a row for each sample."""
