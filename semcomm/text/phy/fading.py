"""Flat fades and Gaussian noise."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from semcomm.randomness import Rng
from semcomm.text.frames import Frames, frame_and_place


class Arrival(NamedTuple):
    """Each field is (total,), as the frames' symbols are."""

    symbols: Tensor
    fades: Tensor
    noise: Tensor


def gaussian_noise(share: Tensor, energy: Tensor, rng: Rng) -> Tensor:
    """Of variance Es × `share`, in the shape of `share`."""
    return energy.sqrt() * share.sqrt() * rng.normal(*share.shape, dtype=torch.complex64)


class FlatFading:
    """Y = hX + N, with h from the channel's `draw_fades`."""

    is_linear = True

    def __init__(self, channel: Any) -> None:
        self.channel = channel
        # A subclass that draws its own fades doesn't have its parent's limits. Nor has a frame
        # that meets a few fades either the outage limit or the ergodic one.
        fading = next(base for base in type(channel).__mro__ if "draw_fades" in vars(base))
        self.has_known_fades = {"complex_capacity", "gain_exceeds"} <= vars(fading).keys()
        self.has_theory = self.has_known_fades and channel.fade_length in (None, 1)

    def require_gradient(self) -> None:
        """Fading and noise are always differentiable."""

    def cross(self, frames: Frames, noise_share: Tensor, energy: Tensor, rng: Rng) -> Arrival:
        count, length = len(frames.lengths), self.channel.fade_length
        frame, place = frame_and_place(frames.lengths, len(frames.symbols))
        # Fades are drawn first and by sentence, so that links with one seed meet the same ones
        # whatever the lengths of their frames.
        if length:
            blocks = math.ceil((frames.longest or int(frames.lengths.max())) / length)
            by_block = [self.channel.draw_fades(count, rng) for _ in range(blocks)]
            fades = torch.stack(by_block)[place // length, frame]
        else:
            fades = self.channel.draw_fades(count, rng)[frame]
        noise = gaussian_noise(noise_share[frame], energy, rng)
        return Arrival(fades * frames.symbols + noise, fades, noise)
