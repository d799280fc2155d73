"""Multiple-access channels: two senders, whose inputs stand side by side, and one receiver."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from semcomm.channels.base import MAX_DIMENSIONS, Channel
from semcomm.channels.function import FunctionChannel
from semcomm.channels.gaussian import Awgn
from semcomm.channels.matrix import MatrixChannel
from semcomm.channels.simulator import Simulator
from semcomm.errors import UserError, require
from semcomm.parts import BaseKeys, Range
from semcomm.randomness import Rng

MAX_TABLE_INPUTS, MAX_TABLE_ENTRIES = 256, 2**20


class TwoSenders(Channel):
    """The first half of the input's columns is sender 1's, and the second half sender 2's."""

    input_dim = 2

    def defaults(self, task: str) -> dict[str, Any]:
        require(task == "region", "this channel has two senders: use task=region, or rate_region")
        return {}


class MacAwgn(TwoSenders):
    """Y = X₁ + X₂ + N, with real Gaussian noise of unit variance.

    Under power limits its region is the pentagon of ½ ln(1 + P₁), ½ ln(1 + P₂) and
    ½ ln(1 + P₁ + P₂). `snr_db` sets both powers.

    Args:
        nonnegative: Whether both inputs are intensities of light, X ≥ 0.

    References:
        Mirkarimi and Farsad, "Neural Computation of Capacity Region of Memoryless Multiple Access
        Channels", 2021.

    Examples:
        >>> import semcomm
        >>> round(semcomm.rate_region(semcomm.MacAwgn(), power=(10, 5)).value, 1)  # ½ ln 16
        1.4
    """

    stated_memory = False

    def __init__(self, nonnegative: bool = False) -> None:
        self.channel_of_sum = Awgn(nonnegative=nonnegative)

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        return self.channel_of_sum.sample(x.sum(2, keepdim=True), rng)

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return self.channel_of_sum.limits(snr_db)


class _TwoInputs(Simulator):
    def _call(self, x: np.ndarray, **keys: Any) -> Any:
        return self.function(*map(np.ascontiguousarray, np.split(x, 2, 1)), **keys)


class MacFunction(TwoSenders, FunctionChannel):
    """Your simulator of two senders: y = target(x1, x2, **arguments).

    It is what `channel=function` means in `task=region`. x1 and x2 are float64 arrays
    (n, input_dim), and all else is as for `FunctionChannel`.

    Args:
        target: The function, or its name as `module.function`.
        input_dim: Real dimensions of each sender's input. A complex input has two.
        **calls: `arguments`, `memory`, `max_rows`, `block` and `workers`.

    Examples:
        >>> import semcomm
        >>> def adder(x1, x2, rng):
        ...     return x1 + x2 + rng.normal(size=x1.shape)
        >>> semcomm.MacFunction(adder, max_rows=100_000).rows_left
        100000
    """

    caller = _TwoInputs

    def __init__(
        self,
        target: str | Callable | None,
        input_dim: Annotated[int, Range(1, MAX_DIMENSIONS // 2)] = 1,
        **calls: BaseKeys,
    ) -> None:
        super().__init__(target, 2 * input_dim, **calls)


class MacTable(TwoSenders, MatrixChannel):
    """A discrete channel with two senders, from its probabilities P(y | x₁, x₂).

    Constraints apply to the numbers of the inputs, counted from 0.

    Args:
        path: A file with a row for each pair of inputs, in the order (0, 0), (0, 1), ..., and a
            column for each output.
        first_inputs: How many inputs sender 1 has in that file. By default, as many as sender 2.
        transitions: An array (inputs of sender 1, inputs of sender 2, outputs), in place of a file.

    Examples:
        >>> import semcomm
        >>> adder = semcomm.MacTable(transitions=[[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1]]])
        >>> round(semcomm.rate_region(adder, unit="bits").value, 3)
        1.5
    """

    def __init__(
        self,
        path: str | None = None,
        first_inputs: Annotated[int | None, Range(1, MAX_TABLE_INPUTS)] = None,
        *,
        transitions: ArrayLike | None = None,
    ) -> None:
        if transitions is not None:
            try:
                table = np.asarray(transitions, float)
            except (TypeError, ValueError):
                raise UserError("the table is not an array of numbers") from None
            require(
                table.ndim == 3 and table.size,
                f"the table has shape {table.shape}; P(y | x1, x2) has the axes x1, x2 and y",
            )
            first_inputs, transitions = len(table), table.reshape(-1, table.shape[2])
        super().__init__(path, transitions=transitions)
        pairs, outputs = self.transitions.shape
        first = first_inputs or math.isqrt(pairs)
        require(
            pairs % first == 0 and (first_inputs or first**2 == pairs),
            f"the table has {pairs} rows, one for each pair of inputs: set channel.first_inputs to "
            "the number of sender 1's inputs, which must divide that",
        )
        self.table = self.transitions.reshape(first, -1, outputs)
        require(
            max(self.table.shape[:2]) <= MAX_TABLE_INPUTS and self.table.size <= MAX_TABLE_ENTRIES,
            f"the table has shape {self.table.shape}; a sender may have {MAX_TABLE_INPUTS} inputs, "
            f"and the table {MAX_TABLE_ENTRIES:,} entries",
        )
        require(pairs > 1, "each sender has only one input, so the channel carries nothing")

    def defaults(self, task: str) -> dict[str, Any]:
        return super().defaults(task) | dict.fromkeys(("model", "estimator", "train", "eval"))

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        first, second = x.round().chunk(2, 2)
        return super().sample(first * self.table.shape[1] + second, rng)
