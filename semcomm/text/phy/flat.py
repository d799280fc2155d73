"""One carrier under flat fading: the receiver is told the fade, or estimates it from pilots."""

import math
from typing import Annotated

import torch
from torch import Tensor

from semcomm.channels import Channel
from semcomm.errors import require
from semcomm.parts import Range
from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception, frame_and_place
from semcomm.text.phy.base import Crossing, Feedback, PhysicalLayer


class Ideal(PhysicalLayer):
    """Perfect channel knowledge: y = hx + n, and the receiver is told h at no cost.

    Args:
        channel: The channel, such as `Rician(k=4)`.
        qam: 4, 16, 64 or 256 rounds a learned link's symbols to that QAM.
        feedback: `snr` tells the transmitter the mean SNR, and never the fade.

    Examples:
        >>> import semcomm
        >>> layer = semcomm.Ideal(semcomm.Rician(k=0))
        >>> round(layer.deliverable_share(nats_per_symbol=0.693, snr_db=10), 3)  # 1 - P(outage)
        0.905
    """

    replayable = tells_fades = True

    def __init__(
        self, channel: Channel, qam: int | None = None, feedback: Feedback = "none"
    ) -> None:
        super().__init__(channel, qam, feedback)
        self.replayable = self.medium.is_linear

    def cross(self, frames: Frames, noise_share: Tensor, energy: Tensor, rng: Rng) -> Crossing:
        arrived, fades, noise = self.medium.cross(frames, noise_share, energy, rng)
        total = len(arrived)
        variance = energy * noise_share.repeat_interleave(frames.lengths, output_size=total)
        no_error = energy.new_zeros(()).expand(total)
        truth = Reception(arrived, fades, variance, no_error, energy.expand(total))
        return Crossing(truth, truth, frames.symbols, noise)


def pilot_symbols(numbers: Tensor) -> Tensor:
    """A fixed, noise-like sequence of QPSK points of unit energy, at these places."""
    quadrant = (4 * math.sqrt(2) * numbers.double().square()).floor() % 4
    return torch.exp(0.5j * math.pi * (quadrant + 0.5)).to(torch.complex64)


class Pilots(PhysicalLayer):
    """Each fade starts with known symbols, from which the receiver estimates it.

    From p pilots s of energy Es, the LMMSE estimate is Σ y s* / (N0 + p Es), and its mean square
    error is N0 / (N0 + p Es). That holds for any fades with E|h|² = 1, since the receiver isn't
    told the phase of a line of sight. Pilots count in `symbols_per_word`.

    Args:
        channel: The channel, such as `Rician(k=4)`.
        qam: 4, 16, 64 or 256 rounds a learned link's symbols to that QAM.
        pilots: Pilots for each fade. By default a fade of n symbols gets ⌊0.8 √n⌋.
        puncture: Whether a link of fixed rate is punctured to make room for the overhead. If not,
            the overhead comes on top of `symbols_per_word`.
        feedback: `snr` tells the transmitter the mean SNR, and never the fade.

    Examples:
        >>> import semcomm
        >>> import torch
        >>> semcomm.Pilots(semcomm.Rician()).channel_uses(torch.tensor([100]))
        108.0
    """

    def __init__(
        self,
        channel: Channel,
        qam: int | None = None,
        pilots: Annotated[int | None, Range(1, 4096)] = None,
        puncture: bool = True,
        feedback: Feedback = "none",
    ) -> None:
        super().__init__(channel, qam, feedback)
        length = channel.fade_length
        require(
            length is None or length > (pilots or 1),
            f"a fade of channel.coherence={length} symbols has no room for data after "
            f"phy.pilots={pilots or 1}; lengthen it, or choose phy=ideal",
        )
        self.pilots, self.puncture = pilots, puncture

    def _layout(self, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each frame: the pilots and the link's symbols in a whole block, and the blocks."""
        length = self.channel.fade_length
        usual = (0.8 * lengths.clamp(max=length or 2**62).sqrt()).long().clamp(min=1)
        pilots = torch.full_like(lengths, self.pilots) if self.pilots else usual
        room = length - pilots if length else lengths
        return pilots, room, (lengths + room - 1) // room

    def with_overheads(self, lengths: Tensor, sent: Tensor | None = None) -> float:
        (pilots, room, _), sent = self._layout(lengths), lengths if sent is None else sent
        return float((sent + pilots * ((sent + room - 1) // room)).sum())

    def cross(self, frames: Frames, noise_share: Tensor, energy: Tensor, rng: Rng) -> Crossing:
        pilots, room, blocks = self._layout(frames.lengths)
        lengths = frames.lengths + pilots * blocks
        frame, place = frame_and_place(lengths)
        period = (pilots + room)[frame]
        block, place = (blocks.cumsum(0) - blocks)[frame] + place // period, place % period
        is_pilot = place < pilots[frame]
        at_pilots, at_data = is_pilot.nonzero()[:, 0], (~is_pilot).nonzero()[:, 0]

        known = pilot_symbols(place[at_pilots])
        sent = known.new_zeros(len(frame)).index_copy(0, at_pilots, energy.sqrt() * known)
        sent = sent.index_copy(0, at_data, frames.symbols)
        arrived, fades, noise = self.medium.cross(Frames(sent, lengths), noise_share, energy, rng)

        matched = arrived[at_pilots] * known.conj() / energy.sqrt()
        sums = matched.new_zeros(int(blocks.sum())).index_add(0, block[at_pilots], matched)
        share, count = noise_share[frame[at_data]], pilots[frame[at_data]]
        estimate, error = sums[block[at_data]] / (share + count), share / (share + count)
        level = energy.expand(len(share))
        reception = Reception(arrived[at_data], estimate, energy * share, error, level)
        truth = reception._replace(fades=fades[at_data], fade_error=torch.zeros_like(error))
        return Crossing(reception, truth, sent, noise)
