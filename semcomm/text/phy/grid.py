"""One OFDM slot in Sionna's blocks: its grid, its multipath, and the estimate of its fades."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from semcomm.errors import require
from semcomm.randomness import Rng
from semcomm.text.phy.flat import pilot_symbols
from semcomm.text.sionna_blocks import placed_on, sionna

SLOT = 14  # OFDM symbols
SPEED_OF_LIGHT = 299_792_458.0
MIN_NOISE = 1e-6  # N0 / Es that the estimator assumes, since float32 resolves no less
LEAKAGE = (1e-5, 0.05)  # of the power: neglected below the first, and refused above the second


class Numerology(NamedTuple):
    is_pilot: Tensor  # (SLOT, subcarriers)
    spacing: float  # of the subcarriers, in hertz
    prefix: int  # in samples


class Multipath(NamedTuple):
    profile: str
    delay_spread: float
    speed: float
    carrier_frequency: float


class OfdmSlot:
    """Slots are flat, (slots, [antennas,] elements), and symbols have unit mean energy."""

    def __init__(
        self, numerology: Numerology, multipath: Multipath, antennas: int, device: torch.device
    ) -> None:
        self.sionna, place = sionna(), placed_on(device)
        ofdm, channel = self.sionna.ofdm, self.sionna.channel
        is_pilot, spacing, prefix = numerology.is_pilot.to(device), *numerology[1:]
        self.size = size = is_pilot.shape[1]
        self.pilots, self.data = (m.flatten().nonzero()[:, 0] for m in (is_pilot, ~is_pilot))
        self.known = pilot_symbols(torch.arange(len(self.pilots), device=device))
        pattern = ofdm.PilotPattern(is_pilot[None, None], self.known[None, None], **place)
        self.resources = ofdm.ResourceGrid(
            SLOT, size, spacing, cyclic_prefix_length=prefix, pilot_pattern=pattern, **place
        )
        self.mapper = ofdm.ResourceGridMapper(self.resources, **place)
        self.modulator = ofdm.OFDMModulator(prefix, **place)
        self.demodulator = ofdm.OFDMDemodulator(size, 0, prefix, **place)
        self.frequencies = channel.subcarrier_frequencies(size, spacing, **place)

        class Tdl(channel.tr38901.TDL):  # type: ignore[name-defined]
            torch_rng: Any = None  # in place of Sionna's global generator

        profile, delay_spread, speed, carrier = multipath
        # Sionna gives all antennas of a receiver one line of sight, with one phase. To be
        # independent, each antenna must then be drawn as a receiver of its own.
        self.draws = antennas if profile in ("D", "E") else 1
        together = antennas // self.draws
        self.tdl = Tdl(
            profile, delay_spread, carrier, min_speed=speed, num_rx_ant=together, **place
        )
        self.leakage = self._leakage(speed * carrier / SPEED_OF_LIGHT, spacing, prefix)

        covariance = self._covariance(multipath, spacing, place["device"])
        powers, modes = torch.linalg.eigh(covariance[self.pilots])
        strong = powers > MIN_NOISE / 100
        self.powers, modes = powers[strong].float(), modes[:, strong]
        self.to_modes = modes.conj().to(torch.complex64)
        self.from_modes = (covariance @ modes).T.contiguous().to(torch.complex64)

    def _leakage(self, doppler: float, spacing: float, prefix: int) -> float:
        """The share of the power that reaches other subcarriers and symbols.

        Motion spreads (π doppler / spacing)² / 6 of it. A tap that passes the prefix by a share e
        of the symbol loses 1 - (1 - e)².
        """
        late = (self.tdl.delays * spacing - prefix / self.size).clamp(0, 1)
        share = float(self.tdl.mean_powers @ (1 - (1 - late) ** 2))
        share += (math.pi * doppler / spacing) ** 2 / 6
        require(
            share <= LEAKAGE[1],
            f"{min(share, 1):.0%} of the power would leak between OFDM symbols and subcarriers, "
            f"and the limit is {LEAKAGE[1]:.0%}: lower phy.delay_spread or phy.speed, or raise "
            "phy.cyclic_prefix",
        )
        return share if share >= LEAKAGE[0] else 0.0

    def _covariance(self, multipath: Multipath, spacing: float, device: str) -> Tensor:
        """E[h h*] between every element and each pilot, (elements, pilots).

        It is a product of time and frequency for the scattered taps, and another for a line of
        sight, which has no delay.
        """
        (profile, delay_spread, speed, carrier), ofdm = multipath, self.sionna.ofdm
        exact = {"precision": "double", "device": device}
        motion = (speed, carrier, self.resources.ofdm_symbol_duration, SLOT)
        scattered, whole = (ofdm.tdl_time_cov_mat(p, *motion, **exact) for p in ("A", profile))
        frequency = ofdm.tdl_freq_cov_mat(profile, spacing, self.size, delay_spread, **exact)
        direct = float(self.tdl.mean_power_los) if self.tdl.los else 0.0
        symbol, subcarrier = self.pilots // self.size, self.pilots % self.size
        of_taps = scattered[:, None, symbol] * (frequency[:, subcarrier] - direct)
        return (of_taps + (whole - (1 - direct) * scattered)[:, None, symbol]).flatten(0, 1)

    def map(self, data: Tensor) -> Tensor:
        """(slots, data elements) -> whole slots, with their pilots."""
        return self.mapper(data[:, None, None]).flatten(1)

    def modulate(self, slots: Tensor) -> Tensor:
        return self.modulator(slots.unflatten(-1, (SLOT, self.size)))

    def demodulate(self, samples: Tensor) -> Tensor:
        return self.demodulator(samples).flatten(-2)

    def draw_fades(self, count: int, rng: Rng) -> Tensor:
        """The frequency response (count, antennas, elements), of mean power 1."""
        self.tdl.torch_rng = rng.generators[0]
        taps, delays = self.tdl(count * self.draws, SLOT, 1 / self.resources.ofdm_symbol_duration)
        # All slots have the same delays, whose phases are then worked out once.
        response = self.sionna.channel.cir_to_ofdm_channel(self.frequencies, taps, delays[:1])
        return response.reshape(count, -1, SLOT * self.size)

    def estimate(self, arrived: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The LMMSE estimate from all of a slot's pilots, and its error (slots, elements).

        With C the covariance, it is C_hp (C_pp + N0)⁻¹ y_p / s. Sionna's estimator filters time and
        frequency in turn, and solves anew for each slot; one eigenbasis of C_pp serves every N0.
        """
        weights = 1 / (self.powers + noise[:, None].clamp(min=MIN_NOISE))
        modes = (arrived[..., self.pilots] * self.known.conj()) @ self.to_modes
        error = 1 - weights @ self.from_modes.abs().square()
        return (modes * weights[:, None]) @ self.from_modes, error.clamp(min=0)
