"""What every physical layer does: it carries frames, and counts their channel uses."""

import math
from abc import ABC, abstractmethod
from functools import partial
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from semcomm.channels import Awgn, Channel, Rician
from semcomm.errors import require
from semcomm.parts import Part
from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception, mean_energy
from semcomm.text.phy import puncturing
from semcomm.text.phy.fading import FlatFading
from semcomm.text.phy.sampled import SampledChannel
from semcomm.text.qam import QamQuantiser

Feedback = Literal["none", "snr"]


def medium_of(channel: Channel) -> FlatFading | SampledChannel:
    """The channel as the layers use it: flat fades with known statistics, or samples alone."""
    kind = type(channel)
    require(
        getattr(channel, "carries_text", False),
        f"this {kind.__name__} carries no text; choose awgn, rayleigh, rician, function, or a "
        "channel on complex symbols, such as a ComplexChannel",
    )
    if (kind.sample, kind.step) in ((Awgn.sample, Awgn.step), (Rician.sample, Rician.step)):
        return FlatFading(channel)
    require(
        getattr(kind, "draw_fades", None) in (None, Awgn.draw_fades, Rician.draw_fades),
        f"{kind.__name__} has its own `sample` and its own `draw_fades`, which would go unused; "
        "apply the fades in `sample`",
    )
    return SampledChannel(channel)


class Crossing(NamedTuple):
    reception: Reception  # for the receiver
    truth: Reception  # with the true fades; this and the rest are for scoring alone
    sent: Tensor  # the symbols that went on the air, with any pilots
    noise: Tensor  # what was added to them

    def measured_snr_db(self) -> float:
        """The energy really sent over the noise really added, before fading."""
        return float(10 * (mean_energy(self.sent) / mean_energy(self.noise)).log10())


class PhysicalLayer(Part, ABC):
    """The base class of physical layers: the one place where a link's symbols meet a channel.

    A subclass writes `cross`, which decides what the receiver learns of the fade. If it adds
    pilots or a prefix, it counts them in `with_overheads`.

    Args:
        channel: The channel, such as `Rician(k=4)`.
        qam: 4, 16, 64 or 256 rounds a learned link's symbols to that QAM.
        feedback: `snr` tells the transmitter the mean SNR, and never the fade.

    Examples:
        >>> import semcomm
        >>> round(semcomm.Ideal(semcomm.Awgn()).capacity(snr_db=0), 3)  # nats a complex symbol
        0.693
    """

    uses_gpu = False  # a layer works wherever its link does
    tells_fades = False  # whether the receiver gets the true fade
    puncture = False  # whether room for overheads is cut from a link that can't make it
    kept_share = 1.0  # of a link's symbols; `terms.calibrate` sets it

    def __init__(
        self, channel: Channel, qam: int | None = None, feedback: Feedback = "none"
    ) -> None:
        self.tells_snr = feedback == "snr"
        self.channel, self.medium = channel, medium_of(channel)
        self.qam = None if qam is None else QamQuantiser(qam)

    def carry(
        self, frames: Frames, snr_db: Tensor | float, rng: Rng, energy: Tensor | float | None = None
    ) -> Crossing:
        """Fade and add noise at Es/N0 = `snr_db`, one value or one per sentence.

        Es is `energy`, or else the frames' mean energy. The noise follows it, so that a link gains
        nothing by sending louder.
        """
        level = torch.as_tensor(snr_db, dtype=torch.float32, device=rng.device)
        share = 10 ** (-level.expand(len(frames.lengths)) / 10)
        energy = level.new_ones(()) * (mean_energy(frames.symbols) if energy is None else energy)
        if self.kept_share == 1:
            return self.cross(frames, share, energy, rng)
        lengths = puncturing.kept_lengths(frames.lengths, self.kept_share)
        kept, total = puncturing.kept_places(frames.lengths, lengths), len(frames.symbols)
        crossing = self.cross(Frames(frames.symbols[kept], lengths), share, energy, rng)
        return crossing._replace(
            reception=puncturing.with_erasures(crossing.reception, kept, total),
            truth=puncturing.with_erasures(crossing.truth, kept, total),
        )

    @abstractmethod
    def cross(self, frames: Frames, noise_share: Tensor, energy: Tensor, rng: Rng) -> Crossing:
        """Every symbol of these frames, at Es = `energy` and N0 / Es = `noise_share` (frames,)."""

    def bursts(self, rounds: int) -> int:
        """How many separate transmissions a frame's retransmission rounds are.

        A fade that lasts for a number of symbols runs on from round to round, so they are one.
        Otherwise each round is sent on its own, with a new fade.
        """
        return 1 if (self.channel.fade_length or 1) > 1 else rounds

    def with_overheads(self, lengths: Tensor, sent: Tensor | None = None) -> float:
        """The channel uses of bursts of these lengths, or of only their first `sent` symbols."""
        return float((lengths if sent is None else sent).sum())

    def channel_uses(self, lengths: Tensor, rounds: int = 1, used: Tensor | int = 1) -> float:
        """What frames of these lengths are charged, if `used` of their `rounds` are sent."""
        kept = partial(puncturing.kept_lengths, share=self.kept_share)
        if self.bursts(rounds) == 1:
            return self.with_overheads(kept(lengths), kept(lengths // rounds * used))
        return self.with_overheads(kept(lengths // rounds).repeat_interleave(used))

    @property
    def has_likelihood(self) -> bool:
        """Whether y = hx + n holds for the h that the receiver is told, with Gaussian n."""
        return self.tells_fades and self.medium.is_linear

    @property
    def has_theory(self) -> bool:
        """Whether `capacity` and `deliverable_share` are this layer's limits."""
        return self.has_likelihood and self.medium.has_theory and self.qam is None

    def capacity(self, snr_db: float) -> float:
        """The ergodic capacity, in nats per complex symbol."""
        return self.channel.complex_capacity(10 ** (snr_db / 10))  # type: ignore[attr-defined]

    def deliverable_share(self, nats_per_symbol: float, snr_db: float) -> float:
        """The share of sentences that an ideal code of this rate and of any length delivers.

        With one fade a sentence it is 1 - P(outage) = P(ln(1 + snr |h|²) ≥ rate). Without fading,
        or with a fade for each symbol, it is 1 below the capacity and 0 above.
        """
        if self.channel.fade_length == 1:
            return float(nats_per_symbol <= self.capacity(snr_db))
        needed = math.expm1(nats_per_symbol) / 10 ** (snr_db / 10)
        return self.channel.gain_exceeds(needed)  # type: ignore[attr-defined]
