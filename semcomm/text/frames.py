"""Sentences as frames of complex symbols, and the one path that every link's frames take."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from semcomm.channels.gaussian import add_noise
from semcomm.randomness import Rng


class FlatChannel(Protocol):
    """Y = hX + N on complex symbols."""

    per_symbol: bool  # a fade for each symbol, and not for each sentence

    def draw_fades(self, count: int, rng: Rng) -> Tensor: ...

    def complex_capacity(self, snr: float) -> float: ...

    def gain_exceeds(self, level: float) -> float: ...


class Frames(NamedTuple):
    """Frames end to end, so that there is no padding to send."""

    symbols: Tensor  # (total,) complex, of unit mean energy
    lengths: Tensor  # (sentences,): symbols in each frame
    longest: int | None = None  # where it is known without waiting for the device


class Reception(NamedTuple):
    """All that a receiver knows besides the frames' lengths. The fields have one shape."""

    symbols: Tensor  # complex
    fades: Tensor  # complex
    noise_variance: Tensor  # N0, for Es = 1

    def select(self, index: Tensor) -> "Reception":
        return Reception(*(field[index] for field in self))

    def zero_forced(self) -> tuple[Tensor, Tensor]:
        """x + noise, and that noise's variance; both finite for any fade and noise level."""
        gain = self.fades.abs().square().clamp(min=1e-12)
        return self.symbols * self.fades.conj() / gain, (self.noise_variance / gain).clamp(min=1e-6)


def positions(lengths: Tensor, members: Tensor, length: int) -> Tensor:
    """(members, length): where the symbols of these equally long frames lie in the stream."""
    starts = lengths.cumsum(0) - lengths
    return starts[members, None] + torch.arange(length, device=lengths.device)


def propagate(frames: Frames, channel: FlatChannel, snr_db: Tensor | float, rng: Rng) -> Reception:
    """Fade and add noise at Es/N0 = `snr_db`, one value or one per sentence.

    Fades are drawn first and by sentence, so links with one seed see the same fades whatever the
    lengths of their frames.
    """
    count, total = len(frames.lengths), len(frames.symbols)
    sentence = torch.repeat_interleave(frames.lengths, output_size=total)
    if channel.per_symbol:
        starts = frames.lengths.cumsum(0) - frames.lengths
        place = torch.arange(total, device=rng.device) - starts[sentence]
        longest = frames.longest or int(frames.lengths.max())
        by_place = [channel.draw_fades(count, rng) for _ in range(longest)]
        fades = torch.stack(by_place)[place, sentence]
    else:
        fades = channel.draw_fades(count, rng)[sentence]
    level = torch.as_tensor(snr_db, dtype=torch.float32, device=rng.device).expand(count)
    variance = (10 ** (-level / 10))[sentence]
    return Reception(add_noise(fades * frames.symbols, rng, variance), fades, variance)


def measured_snr_db(frames: Frames, reception: Reception) -> float:
    """The energy really sent over the noise really added, before fading."""
    noise = reception.symbols - reception.fades * frames.symbols
    return float(10 * (frames.symbols.abs().square().sum() / noise.abs().square().sum()).log10())
