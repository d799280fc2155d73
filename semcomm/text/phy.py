"""The physical layer: the one place where frames cross a channel."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from semcomm.channels import Awgn, Rician
from semcomm.errors import require
from semcomm.parts import Part
from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception, mean_energy


class Crossing(NamedTuple):
    reception: Reception  # for the receiver
    truth: Reception  # with the true fades, for the audit alone

    def measured_snr_db(self, sent: Tensor) -> float:
        """The energy really sent over the noise really added, before fading."""
        noise = self.truth.symbols - self.truth.fades * sent
        return float(10 * (mean_energy(sent) / mean_energy(noise)).log10())


class PhysicalLayer(Part, ABC):
    """Carries frames through Y = hX + N. A subclass decides what the receiver learns of h."""

    def __init__(self, channel: Awgn | Rician) -> None:
        kind = type(channel)
        require(
            getattr(channel, "carries_text", False),
            f"this {kind.__name__} carries no text; choose awgn, rayleigh or rician",
        )
        # Frames get the channel's fades and Gaussian noise, which must be all that it does.
        require(
            (kind.sample, kind.step) in ((Awgn.sample, Awgn.step), (Rician.sample, Rician.step)),
            f"{kind.__name__} has its own `sample` or `step`, which text cannot cross; "
            "choose awgn, rayleigh or rician",
        )
        self.channel = channel
        # A subclass that draws its own fades doesn't have its parent's limits.
        fading = next(base for base in kind.__mro__ if "draw_fades" in vars(base))
        self.has_theory = {"complex_capacity", "gain_exceeds"} <= vars(fading).keys()

    @abstractmethod
    def carry(
        self, frames: Frames, snr_db: Tensor | float, rng: Rng, energy: Tensor | float | None = None
    ) -> Crossing:
        """Fade and add noise at Es/N0 = `snr_db`, one value or one per sentence.

        Es is `energy`, or else the frames' mean energy. The noise follows it, so that a link gains
        nothing by sending louder.
        """

    def channel_uses(self, lengths: Tensor) -> float:
        """What frames of these lengths are charged in all, in complex symbols."""
        return float(lengths.sum())

    def capacity(self, snr_db: float) -> float:
        """The ergodic capacity, in nats per complex symbol."""
        return self.channel.complex_capacity(10 ** (snr_db / 10))

    def deliverable_share(self, nats_per_symbol: float, snr_db: float) -> float:
        """The share of sentences that an ideal code of this rate and of any length delivers.

        With one fade a sentence it is 1 - P(outage) = P(ln(1 + snr |h|²) ≥ rate). Without fading,
        or with a fade for each symbol, it is 1 below the capacity and 0 above.
        """
        if self.channel.per_symbol:
            return float(nats_per_symbol <= self.capacity(snr_db))
        return self.channel.gain_exceeds(math.expm1(nats_per_symbol) / 10 ** (snr_db / 10))


class Ideal(PhysicalLayer):
    """Any complex number may be sent, and the receiver is told the true fade."""

    replayable = True

    def carry(
        self, frames: Frames, snr_db: Tensor | float, rng: Rng, energy: Tensor | float | None = None
    ) -> Crossing:
        count, total = len(frames.lengths), len(frames.symbols)
        sentence = torch.repeat_interleave(frames.lengths, output_size=total)
        # Fades are drawn first and by sentence, so that links with one seed meet the same ones
        # whatever the lengths of their frames.
        if self.channel.per_symbol:
            starts = frames.lengths.cumsum(0) - frames.lengths
            place = torch.arange(total, device=rng.device) - starts[sentence]
            longest = frames.longest or int(frames.lengths.max())
            by_place = [self.channel.draw_fades(count, rng) for _ in range(longest)]
            fades = torch.stack(by_place)[place, sentence]
        else:
            fades = self.channel.draw_fades(count, rng)[sentence]
        level = torch.as_tensor(snr_db, dtype=torch.float32, device=rng.device).expand(count)
        energy = level.new_ones(()) * (mean_energy(frames.symbols) if energy is None else energy)
        share = (10 ** (-level / 10))[sentence]  # N0 / Es
        noise = energy.sqrt() * share.sqrt() * rng.normal(total, dtype=torch.complex64)
        arrived, variance = fades * frames.symbols + noise, energy * share
        no_error = level.new_zeros(()).expand(total)
        truth = Reception(arrived, fades, variance, no_error, energy.expand(total))
        return Crossing(reception=truth, truth=truth)
