"""Training steps as CUDA graphs. Steps this small spend their time launching kernels."""

import gc
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from semcomm.randomness import Rng

Step = Callable[..., tuple[Tensor, ...]]


def can_replay(*parts: Any) -> bool:
    """Whether each part's own class sets `replayable = True`.

    A subclass may wait for the device where its parent doesn't, so it doesn't inherit this.
    """
    return all(
        "replayable" in vars(type(part)) and part.replayable for part in parts if part is not None
    )


class _Recording(NamedTuple):
    graph: "torch.cuda.CUDAGraph"
    arguments: list[Any]
    results: tuple[Tensor, ...]


class Replay:
    """Calls a step; on CUDA, records it the second time that it meets the same shapes.

    A step must change its state in place, draw only from `streams`, never wait for the device,
    and return detached tensors. Arguments that aren't tensors are fixed in the recording.
    """

    def __init__(self, streams: Iterable[Rng], wanted: bool = True) -> None:
        self.generators = [generator for rng in streams for generator in rng.generators]
        self.device = self.generators[0].device
        self.enabled = wanted and self.device.type == "cuda"
        self.recordings: dict[tuple, _Recording | None] = {}
        if self.enabled:
            self.stream, self.pool = torch.cuda.Stream(self.device), torch.cuda.graph_pool_handle()

    def __call__(self, step: Step, *arguments: Any) -> tuple[Tensor, ...]:
        if not self.enabled:
            return step(*arguments)
        key = (step, *(given.shape if isinstance(given, Tensor) else given for given in arguments))
        if key not in self.recordings:
            self.recordings[key] = None
            return self._aside(lambda: step(*arguments))  # libraries set themselves up here
        recording = self.recordings[key] or self._aside(lambda: self._record(step, arguments))
        self.recordings[key] = recording
        for slot, given in zip(recording.arguments, arguments, strict=True):
            if isinstance(given, Tensor):
                slot.copy_(given)
        recording.graph.replay()
        return tuple(result.clone() for result in recording.results)

    def _aside(self, work: Callable[[], Any]) -> Any:
        """The default stream can't be recorded."""
        main = torch.cuda.current_stream(self.device)
        self.stream.wait_stream(main)
        with torch.cuda.stream(self.stream):
            result = work()
        main.wait_stream(self.stream)
        return result

    def _record(self, step: Step, arguments: tuple) -> _Recording:
        graph = torch.cuda.CUDAGraph()
        if torch.__version__ < "2.14.0a0":  # from then on, a graph finds its generators itself
            for generator in self.generators:
                graph.register_generator_state(generator)
        slots = [given.clone() if isinstance(given, Tensor) else given for given in arguments]
        collecting = gc.isenabled()
        gc.disable()  # freeing an earlier job's graph now would break the recording
        graph.capture_begin(self.pool)
        try:
            return _Recording(graph, slots, step(*slots))
        finally:
            graph.capture_end()
            if collecting:
                gc.enable()
