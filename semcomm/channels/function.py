"""The user's simulator: a plain function on NumPy arrays, with no gradient and no likelihood."""

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor
from tqdm import tqdm

from semcomm.channels.base import Channel, checked_memory
from semcomm.channels.call_record import CallRecord, call_record
from semcomm.channels.simulator import Simulator
from semcomm.errors import UserError, require
from semcomm.parts import Range
from semcomm.randomness import Rng

MIN_BUDGET, MIN_BLOCKS = 10_000, 10
# Independent rows are sent in calls of at most so many, which workers can share.
INDEPENDENT_CALL_ROWS = 8192

Call = tuple[np.ndarray, int]  # inputs, and the seed


def _numbered(simulator: Simulator, number: int, call: Call) -> tuple[int, np.ndarray]:
    return number, simulator(*call)


class FunctionChannel(Channel):
    """A channel that is known only by calling your simulator: y = target(x, **arguments).

    x is a float64 array (n, input_dim) in time order, and each call is a new stream. y has n rows,
    real, complex or discrete. A text link sends complex symbols (n,), or with `input_dim=2` their
    real and imaginary parts. The global generators of NumPy, torch and Python are seeded for each
    call, and a function with a parameter `rng` gets a seeded `numpy.random.Generator` there.

    Args:
        target: The function, or its name as `module.function`.
        input_dim: Real dimensions of one input. A complex input has two.
        arguments: Further keyword arguments of the function.
        memory: Whether an output depends on earlier rows. `auto` tests for that.
        max_rows: The most rows that one search may send, over all of its calls and trials.
        block: The only number of rows that the function accepts, such as a slot's symbols.
        workers: Processes that call the function in parallel. The numbers don't depend on it.

    Examples:
        >>> import numpy as np
        >>> import semcomm
        >>> def amplifier(x, rng):
        ...     return 3 * np.tanh(x / 3) + rng.normal(size=x.shape)
        >>> semcomm.FunctionChannel(amplifier, max_rows=100_000, block=1008).rows_left
        99792
    """

    differentiable = False
    caller = Simulator

    def __init__(
        self,
        target: str | Callable | None,
        input_dim: Annotated[int, Range(1, 16)] = 1,
        arguments: dict[str, Any] | None = None,
        memory: bool | str = "auto",
        max_rows: Annotated[int | None, Range(MIN_BUDGET, 10**12)] = None,
        block: Annotated[int | None, Range(1, 2**22)] = None,
        workers: Annotated[int, Range(1, 1024)] = 1,
    ) -> None:
        self.stated_memory = checked_memory(memory)
        self.memory = int(self.stated_memory is True)
        if not target:
            raise UserError("channel.target is not set: add channel.target=my_module.my_channel")
        require(
            not (max_rows and block) or max_rows >= MIN_BLOCKS * block,
            f"channel.max_rows is {max_rows}; it must be at least {MIN_BLOCKS} times channel.block",
        )
        self.simulator = self.caller(target, arguments or {}, may_bisect=not (max_rows or block))
        self.name = self.simulator.name
        self.input_dim, self.carries_text = input_dim, input_dim <= 2
        self.max_rows, self.block, self.workers = max_rows, block, workers
        self.output_dim: int | None = None
        self.record: CallRecord | None = None
        self.progress: tqdm | None = None

    @property
    def files(self) -> list[Path]:
        source = getattr(inspect.getmodule(self.simulator.function), "__file__", None)
        return [Path(source)] if source else []

    @property
    def rows_left(self) -> float:
        if self.max_rows is None:
            return math.inf
        left = self.max_rows - self.rows_drawn
        return left - left % (self.block or 1)

    @contextmanager
    def searched(self, record: Path | None = None) -> Iterator[None]:
        with super().searched(), ExitStack() as stack:
            self.record = stack.enter_context(call_record(record)) if record else None
            self.progress = stack.enter_context(
                tqdm(None, "simulator", self.max_rows, False, unit=" rows", delay=5, disable=None)
            )
            try:
                yield
            finally:
                self.record = self.progress = None

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        """In float64, which keeps small noise on a large offset."""
        # A trial that has failed sends NaN, which is no fault of the function's.
        return self._streams(x.detach().nan_to_num(0, 0, 0).double(), rng)

    def sample_symbols(self, x: Tensor, rng: Rng) -> Tensor:
        x = x.detach().double()
        return self._streams(torch.view_as_complex(x) if self.input_dim == 1 else x, rng)

    def _call_inputs(self, stream: np.ndarray) -> list[np.ndarray]:
        """With `block`, the last call is filled up with the stream's own first rows."""
        if self.block:
            calls = math.ceil(len(stream) / self.block)
            return np.split(np.resize(stream, (calls * self.block, *stream.shape[1:])), calls)
        if self.has_independent_rows:
            return np.array_split(stream, math.ceil(len(stream) / INDEPENDENT_CALL_ROWS))
        return [stream]

    def _streams(self, x: Tensor, rng: Rng) -> Tensor:
        streams = [self._call_inputs(stream) for stream in x.cpu().numpy()]
        seeds = rng.indices(2**32, sum(map(len, streams)) // rng.trials).view(len(x), -1).tolist()
        calls = [c for pair in zip(streams, seeds, strict=True) for c in zip(*pair, strict=True)]
        y = np.concatenate(self._outputs(calls)).reshape(len(x), -1, self.output_dim or 1)
        return torch.from_numpy(y[:, : x.shape[1]]).to(x.device)

    def _outputs(self, calls: list[Call]) -> list[np.ndarray]:
        rows = sum(len(x) for x, _ in calls)
        require(
            rows <= self.rows_left,
            f"this method needs more than channel.max_rows={self.max_rows}: raise that, or leave "
            "out model and estimator, whose defaults keep to it",
        )
        outputs: dict[int, np.ndarray] = {}
        for number, y in self._finished(calls):
            self.output_dim = self.output_dim or y.shape[1]
            if y.shape[1] != self.output_dim:
                raise self.simulator.wrong_shape(y.shape, calls[number][0])
            outputs[number] = y
            self.rows_drawn += len(y)
            if self.progress is not None:
                self.progress.update(len(y))
        return [outputs[number] for number in range(len(calls))]

    def _finished(self, calls: list[Call]) -> Iterator[tuple[int, np.ndarray]]:
        """Each call's number and outputs: the recorded ones first, then the rest as they finish."""
        waiting = []
        for number, call in enumerate(calls):
            if self.record and (y := self.record.outputs(*call)) is not None:
                yield number, y
            else:
                waiting.append(delayed(_numbered)(self.simulator, number, call))
        workers = self.workers if len(waiting) > 1 else 1
        for number, y in Parallel(workers, "loky", "generator_unordered", batch_size=1)(waiting):
            if self.record:
                x, seed = calls[number]
                self.record.add(x, seed, y)
            yield number, y
