"""OFDM: slots of a resource grid with pilots, over 3GPP's tapped delay lines."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import torch
from torch import Tensor

from semcomm.channels import Channel
from semcomm.errors import require
from semcomm.parts import Range
from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception
from semcomm.text.phy.base import Crossing, Feedback, PhysicalLayer
from semcomm.text.phy.fading import Arrival, gaussian_noise
from semcomm.text.phy.flat import pilot_symbols
from semcomm.text.phy.grid import SLOT, Multipath, Numerology, OfdmSlot

NORMAL_PREFIX = 144 / 2048  # 5G's, as a share of the symbol
MAX_PILOTS = 1024  # in a slot
MAX_ELEMENTS_AT_ONCE = 2**17
DEFAULT_MULTIPATH = Multipath(profile="A", delay_spread=100e-9, speed=3.0, carrier_frequency=3.5e9)


class Ofdm(PhysicalLayer):
    """OFDM with pilots and LMMSE channel estimation, over 3GPP's tapped delay lines.

    A frame shares a slot of 14 OFDM symbols with other traffic. Each of its symbols is charged
    14 (subcarriers + cyclic_prefix) / (data elements in a slot) channel uses, in time and in
    energy. It fills subcarriers first, from a random element on, and a long frame takes several
    slots. Slots fade independently.

    Args:
        channel: `Rician(k=0)` for the tapped delay line. Any other channel takes its place, and
            acts on the time samples.
        qam: 4, 16, 64 or 256 rounds a learned link's symbols to that QAM.
        profile: The delay profile, `A` to `E`. `D` and `E` have a line of sight.
        delay_spread: The RMS delay spread, in seconds.
        speed: The receiver's speed, in m/s.
        antennas: Receive antennas. They fade independently, each at the stated SNR, and are
            combined by maximum ratio.
        carrier_frequency: In hertz.
        subcarriers: Subcarriers in a slot.
        subcarrier_spacing: In hertz.
        cyclic_prefix: In samples. By default 7 % of the subcarriers, as in 5G.
        pilot_symbols: Which of a slot's OFDM symbols, from 0 to 13, hold pilots.
        pilot_spacing: Subcarriers from one pilot to the next.
        puncture: Whether a link of fixed rate is punctured to make room for the overhead. If not,
            the overhead comes on top of `symbols_per_word`.
        feedback: `snr` tells the transmitter the mean SNR, and never the fade.

    References:
        3GPP TR 38.901, section 7.7.2, as Sionna implements it.

    Examples:
        >>> import semcomm
        >>> import torch
        >>> layer = semcomm.Ofdm(semcomm.Rician(), profile="C", antennas=2)
        >>> round(layer.channel_uses(torch.tensor([1000])))
        1152
    """

    def __init__(
        self,
        channel: Channel,
        qam: int | None = None,
        profile: Literal["A", "B", "C", "D", "E"] = "A",
        delay_spread: Annotated[float, Range(0, 1e-4)] = DEFAULT_MULTIPATH.delay_spread,
        speed: Annotated[float, Range(0, 1000)] = DEFAULT_MULTIPATH.speed,
        antennas: Annotated[int, Range(1, 16)] = 1,
        carrier_frequency: Annotated[float, Range(1e6, 1e12)] = DEFAULT_MULTIPATH.carrier_frequency,
        subcarriers: Annotated[int, Range(12, 512)] = 72,
        subcarrier_spacing: Annotated[float, Range(1e3, 1e7)] = 30e3,
        cyclic_prefix: Annotated[int | None, Range(0, 512)] = None,
        pilot_symbols: Annotated[Sequence[int], Range(0, SLOT - 1)] = (2, 11),
        pilot_spacing: Annotated[int, Range(1, 12)] = 2,
        puncture: bool = True,
        feedback: Feedback = "none",
    ) -> None:
        super().__init__(channel, qam, feedback)
        prefix = round(NORMAL_PREFIX * subcarriers) if cyclic_prefix is None else cyclic_prefix
        require(prefix <= subcarriers, "phy.cyclic_prefix must be at most phy.subcarriers")
        rows = torch.tensor(pilot_symbols).flatten()
        require(
            len(rows) and not rows.is_floating_point(),
            f"phy.pilot_symbols is {pilot_symbols}; number some of a slot's symbols, as in [2,11]",
        )
        is_pilot = torch.zeros(SLOT, subcarriers, dtype=torch.bool)
        is_pilot[rows, ::pilot_spacing] = True
        require(
            is_pilot.sum() <= MAX_PILOTS and not is_pilot.all(),
            f"a slot may hold up to {MAX_PILOTS:,} pilots, and needs room for data: "
            "raise phy.pilot_spacing, or list fewer phy.pilot_symbols",
        )
        self.numerology = Numerology(is_pilot, subcarrier_spacing, prefix)
        self.multipath = Multipath(profile, delay_spread, speed, carrier_frequency)
        self.antennas, self.puncture = antennas, puncture
        self.room = int((~is_pilot).sum())  # data elements in a slot
        self.has_taps = self._has_taps()
        self._grids: dict[torch.device, OfdmSlot] = {}

    def _has_taps(self) -> bool:
        """Refuses keys of the channel or of the layer that the other would leave without effect."""
        if not self.medium.has_known_fades:
            return False
        k = getattr(self.channel, "k", None)
        require(
            k is not None or self.multipath == DEFAULT_MULTIPATH,
            "channel=awgn has no multipath for these phy keys to shape; choose channel=rayleigh",
        )
        require(
            not k and self.channel.fade_length is None,
            "phy=ofdm fades by phy.profile and phy.speed, not by channel.k or channel.coherence; "
            "choose channel=rayleigh, with phy.profile=D or E for a line of sight",
        )
        return k is not None

    def grid(self, device: torch.device) -> OfdmSlot:
        """Made when it is first needed, since Sionna takes seconds to import."""
        if device not in self._grids:
            self._grids[device] = OfdmSlot(self.numerology, self.multipath, self.antennas, device)
        return self._grids[device]

    def with_overheads(self, lengths: Tensor, sent: Tensor | None = None) -> float:
        samples = self.numerology.is_pilot.numel() + SLOT * self.numerology.prefix
        return super().with_overheads(lengths, sent) * samples / self.room

    def _slots(self, lengths: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """A batch of slots at a time: each one's frame, its first symbol, and how many it holds.

        All first slots come first, so that their fades don't depend on the lengths.
        """
        starts = lengths.cumsum(0) - lengths
        at_once = max(1, MAX_ELEMENTS_AT_ONCE // (self.room * self.antennas))
        for done in range(0, int(lengths.max()), self.room):
            for frame in (lengths > done).nonzero()[:, 0].split(at_once):
                yield frame, starts[frame] + done, (lengths[frame] - done).clamp(max=self.room)

    def _through_taps(self, grid: OfdmSlot, sent: Tensor, share: Tensor, rng: Rng) -> Arrival:
        fades = grid.draw_fades(len(sent), rng)
        unit = share.new_ones(())
        noise = gaussian_noise(share[:, None, None].expand(fades.shape), unit, rng)
        arrived = fades * sent[:, None] + noise
        if grid.leakage:
            arrived = arrived + grid.leakage**0.5 * rng.normal(*fades.shape, dtype=fades.dtype)
        return Arrival(arrived, fades, noise)

    def _through_medium(self, grid: OfdmSlot, sent: Tensor, share: Tensor, rng: Rng) -> Arrival:
        samples = grid.modulate(sent).repeat_interleave(self.antennas, 0)
        frames = Frames(samples.flatten(), share.new_full((len(samples),), samples.shape[1]).long())
        each = share.repeat_interleave(self.antennas)
        arrival = self.medium.cross(frames, each, share.new_ones(()), rng)
        arrived, fades, noise = (part.view(len(sent), self.antennas, -1) for part in arrival)
        by_symbol = fades.unflatten(2, (SLOT, -1)).mean(3)
        fades = by_symbol.repeat_interleave(sent.shape[1] // SLOT, 2)
        return Arrival(grid.demodulate(arrived), fades, grid.demodulate(noise))

    def cross(self, frames: Frames, noise_share: Tensor, energy: Tensor, rng: Rng) -> Crossing:
        grid, amplitude = self.grid(rng.device), energy.sqrt()
        through = self._through_taps if self.has_taps else self._through_medium
        leakage = grid.leakage if self.has_taps else 0.0
        numbers = torch.arange(self.room, device=rng.device)
        traffic, symbols = pilot_symbols(numbers + MAX_PILOTS), frames.symbols / amplitude
        places, parts = [], []
        for frame, first, count in self._slots(frames.lengths):
            slot, number = (numbers < count[:, None]).nonzero().T
            start = rng.indices(self.room, len(frame))[0]
            element, place = (start[slot] + number) % self.room, first[slot] + number
            data = traffic.expand(len(frame), -1).index_put((slot, element), symbols[place])
            share = noise_share[frame]
            arrived, fades, noise = through(grid, grid.map(data), share, rng)
            estimate, error = grid.estimate(arrived, share + leakage)

            at = grid.data[element]
            y, h, guess = (part[slot, :, at] for part in (arrived, fades, estimate))
            gain = torch.linalg.vector_norm(guess, dim=1, keepdim=True).clamp(min=1e-20)
            weights = guess.conj() / gain
            combined = [(weights * part).sum(1) for part in (y, h, noise[slot, :, at])]
            places.append(place)
            parts.append(torch.stack([*combined, gain[:, 0], error[slot, at], share[slot]]))
        y, fades, noise, gain, error, share = torch.cat(parts, 1)[:, torch.cat(places).argsort()]
        variance, level = energy * (share.real + leakage), energy.expand(len(y))
        reception = Reception(amplitude * y, gain, variance, error.real.contiguous(), level)
        truth = reception._replace(fades=fades, fade_error=torch.zeros_like(variance))
        return Crossing(reception, truth, frames.symbols, amplitude * noise)
