"""Rate matching: some of a link's symbols make room for pilots, and arrive as erasures."""

import torch
from torch import Tensor

from semcomm.text.frames import Reception, frame_and_place

GOLDEN_RATIO = (5**0.5 - 1) / 2


def kept_lengths(lengths: Tensor, share: float) -> Tensor:
    return (lengths.double() * share).round().long().clamp(min=1)


def kept_places(lengths: Tensor, kept: Tensor) -> Tensor:
    """Where the symbols that are sent lie in the frames end to end, evenly spread in each.

    The pattern shifts from frame to frame, so a link can't learn to save energy on the others.
    """
    frame, number = frame_and_place(kept)
    shift = ((frame.double() * GOLDEN_RATIO) % 1 * lengths[frame]).long()
    return (lengths.cumsum(0) - lengths)[frame] + (number * lengths[frame] + shift) // kept[frame]


def with_erasures(reception: Reception, kept: Tensor, total: int) -> Reception:
    """A symbol that wasn't sent has a fade of 0, under noise even on a noiseless channel."""
    energy = reception.energy[0].expand(total)
    nothing = torch.zeros(total, dtype=torch.complex64, device=kept.device)
    erased = Reception(nothing, nothing, energy, nothing.real, energy)
    pairs = zip(erased, reception, strict=True)
    return Reception(*(blank.index_copy(0, kept, field) for blank, field in pairs))
