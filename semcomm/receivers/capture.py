"""What a receiver is given: inputs and outputs that pair up, on a standard scale."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from semcomm.receivers.sources import MarkovSource


@dataclass(frozen=True)
class Alphabet:
    """The points that every stream shares, and their probabilities in each context."""

    points: np.ndarray  # (m, d), on the scale of `Capture.x`
    priors: np.ndarray  # (contexts, m); a context is a stream with its last symbols, or a pilot
    is_pilot: np.ndarray  # (contexts,): the receiver knows the symbol, so it carries nothing
    bits: np.ndarray  # (m, k): the labels; k is 0 where there are none
    source: MarkovSource  # of the first stream


@dataclass(frozen=True)
class Capture:
    """Rows of a capture in time order, one for each symbol, as a `Receiver` sees them.

    A complex signal is a pair of real columns. Columns have zero mean and about unit variance.
    `capture[rows]` selects rows.

    Attributes:
        x: What was sent, of shape (n, dx).
        y: What was received, of shape (n, dy). Side information is in its last columns.
        times: Each row's number in the whole capture. It jumps where rows were held out.
        symbols: Each row's place among `points`, of shape (n, streams), where a stream is a
            polarisation or an antenna. None for a continuous input.
        points: The alphabet, of shape (m, dx / streams).
        alphabet: The points with their probabilities and labels, or None.
        contexts: For each symbol, the row of `alphabet.priors` that holds its probabilities.
        outcomes: Each row's place among y's values, if there are few, or None.
        period: The rows after which x repeats, where it is a test pattern.
        subcarriers: Of an OFDM grid, whose symbols follow each other in the rows. Otherwise 0.
        side_columns: How many columns of y are side information.

    Examples:
        >>> import semcomm
        >>> capture = semcomm.Capture(np.zeros((9, 2)), np.zeros((9, 4)), np.arange(9))
        >>> capture[2:5].times.tolist()
        [2, 3, 4]
    """

    x: np.ndarray
    y: np.ndarray
    times: np.ndarray
    symbols: np.ndarray | None = None
    contexts: np.ndarray | None = None
    outcomes: np.ndarray | None = None
    alphabet: Alphabet | None = None
    period: float = math.inf
    subcarriers: int = 0
    side_columns: int = 0

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        names = ("x", "y", "times", "symbols", "contexts", "outcomes")
        series = {name: getattr(self, name) for name in names}
        return replace(self, **{name: s[rows] for name, s in series.items() if s is not None})

    @property
    def points(self) -> np.ndarray:
        assert self.alphabet is not None
        return self.alphabet.points

    @property
    def streams(self) -> int:
        return 1 if self.symbols is None else self.symbols.shape[1]

    @property
    def distinct_rows(self) -> int:
        """A model with as many weights could learn x by heart."""
        return int(min(len(self), self.period))

    @property
    def is_data(self) -> np.ndarray:
        """(n, streams): False at a pilot."""
        if self.alphabet is None:
            return np.ones((len(self), 1), bool)
        return ~self.alphabet.is_pilot[self.contexts]

    def log_priors(self, rows: slice) -> np.ndarray:
        """ln P(point) before y is seen, in a shape that broadcasts to (rows, streams, m)."""
        assert self.alphabet is not None and self.contexts is not None
        table = np.log(self.alphabet.priors).astype(np.float32)
        return table[None] if len(table) == self.streams else table[self.contexts[rows]]

    def inside(self, reach: int) -> np.ndarray:
        """(n,): whether a row has `reach` true neighbours on each side. Most rows always do."""
        reach, found = min(reach, len(self) // 8), np.ones(len(self), bool)
        for edge in (0, *1 + np.flatnonzero(np.diff(self.times) != 1), len(self)):
            found[max(0, edge - reach) : edge + reach] = False
        return found

    def without_outputs(self) -> Self:
        """A receiver of this capture is a model of the input alone."""
        return replace(self, y=self.y[:, :0], outcomes=None, side_columns=0)
