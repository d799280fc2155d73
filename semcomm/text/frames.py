"""Sentences as frames of complex symbols: as they are sent, and as they arrive."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor
from tqdm import tqdm

Item = TypeVar("Item")

MAX_SYMBOLS_AT_ONCE = 2**16


class Frames(NamedTuple):
    """Frames end to end, so that there is no padding to send."""

    symbols: Tensor  # (total,) complex
    lengths: Tensor  # (sentences,): symbols in each frame
    longest: int | None = None  # where it is known without waiting for the device


class Reception(NamedTuple):
    """All that a receiver knows besides the frames' lengths. The fields have one shape.

    Args:
        symbols: y = hx + n, for x as the link sent it.
        fades: The estimate of h.
        noise_variance: N0.
        fade_error: E|h - estimate|².
        energy: Es, the mean of |x|² that the SNR refers to.

    Examples:
        >>> import semcomm
        >>> import torch
        >>> y, h = torch.tensor([[2j], [1j]])
        >>> semcomm.Reception(y, h, *torch.tensor([[0.5], [0], [1]])).zero_forced()
        (tensor([2.+0.j]), tensor([0.5000]))
    """

    symbols: Tensor
    fades: Tensor
    noise_variance: Tensor
    fade_error: Tensor
    energy: Tensor

    def select(self, index: Tensor) -> "Reception":
        return Reception(*(field[index] for field in self))

    @property
    def disturbance(self) -> Tensor:
        """The variance of y - estimate × x: the noise, and what the estimate's error adds."""
        return self.noise_variance + self.fade_error * self.energy

    def zero_forced(self) -> tuple[Tensor, Tensor]:
        """x + noise, and that noise's variance; both finite for any fade and noise level."""
        gain = self.fades.abs().square().clamp(min=1e-12)
        return self.symbols * self.fades.conj() / gain, (self.disturbance / gain).clamp(min=1e-6)

    def equalised(self) -> tuple[Tensor, Tensor]:
        """The LMMSE estimate of x / √Es, and its mean square error, from 0 to 1."""
        gain = self.fades.abs().square()
        total = (gain + self.disturbance / self.energy).clamp(min=1e-20)
        return self.symbols * self.fades.conj() / (total * self.energy.sqrt()), 1 - gain / total


def mean_energy(symbols: Tensor) -> Tensor:
    return torch.view_as_real(symbols.resolve_conj()).square().mean() * 2


def frame_and_place(lengths: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
    """For each symbol of frames end to end: its frame's number, and its place in that frame."""
    frame = torch.repeat_interleave(lengths, output_size=total)
    starts = lengths.cumsum(0) - lengths
    return frame, torch.arange(len(frame), device=lengths.device) - starts[frame]


def map_frames(
    function: Callable[[Reception], Iterable[Item]], reception: Reception, lengths: Tensor
) -> list[Item]:
    """Call the function on frames of one length at a time; return a result for each, in order."""
    starts = lengths.cumsum(0) - lengths

    def on_group(length: int, members: list[int]) -> Iterable[Item]:
        index = starts[members, None] + torch.arange(length, device=lengths.device)
        return function(reception.select(index))

    return map_equal_groups(on_group, lengths.tolist())


def map_equal_groups(
    function: Callable[[int, list[int]], Iterable[Item]],
    sizes: Sequence[int],
    max_at_once: int = MAX_SYMBOLS_AT_ONCE,
) -> list[Item]:
    """Call function(size, indices) on groups of items of one size; return results in item order."""
    by_size = defaultdict(list)
    for index, size in enumerate(sizes):
        by_size[size].append(index)
    results: dict[int, Item] = {}
    for size, indices in tqdm(by_size.items(), "frames", leave=False, disable=None):
        step = max(1, max_at_once // max(1, size))
        for start in range(0, len(indices), step):
            members = indices[start : start + step]
            results.update(zip(members, function(size, members), strict=True))
    return [results[index] for index in range(len(sizes))]
