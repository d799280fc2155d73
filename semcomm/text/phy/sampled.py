"""The user's own channel, or any other that is known only by its samples."""

import torch
from torch import Tensor

from semcomm.channels import Channel
from semcomm.errors import require
from semcomm.randomness import Rng, seeded_globals
from semcomm.text.frames import Frames
from semcomm.text.phy.fading import Arrival, gaussian_noise

PROBE_SHAPE, PROBE_AMPLITUDE = (32, 2048), 1e-6
MIN_NOISE = 1e-10  # of a channel's own; the probe itself has 1e-12
UNIT_NOISE_TOLERANCE = 0.02  # five standard errors of the probe


class SampledChannel:
    """Any channel on complex symbols. Each frame is a stream of its own, with its own seed.

    A channel without noise gets symbols of unit mean energy, and the noise is added after it. One
    with noise is driven Es/N0 above that noise, as `snr_db` drives it in a capacity task.
    A frame's true fade is its least-squares gain, without the noise.
    """

    is_linear = has_theory = has_known_fades = False

    def __init__(self, channel: Channel) -> None:
        self.channel, self.name = channel, getattr(channel, "name", type(channel).__name__)
        self.own_variance: float | None = None  # measured at the first crossing

    def require_gradient(self, has_one: bool = True) -> None:
        require(
            has_one and self.channel.differentiable,
            f"{self.name} has no gradient, so no link can be trained through it: train on another "
            "channel and use task=evaluate, or write it in torch as a ComplexChannel",
        )

    def _sample(self, x: Tensor, seeds: list[int]) -> tuple[Tensor, Tensor | float]:
        """Complex (streams, n) -> the same, and any gain that the channel reports."""
        with seeded_globals(seeds[0], "channel", x.device):
            y = self.channel.sample_symbols(torch.view_as_real(x).clone(), Rng(seeds, x.device))
        wanted = (*x.shape, 2 + self.channel.reports_gain)
        require(
            torch.is_tensor(y) and y.shape == wanted and not y.is_complex(),
            f"{self.name} must return one complex symbol, or its (re, im), for each that it gets",
        )
        # A link whose training has failed sends NaN, which is no fault of the channel's.
        is_sound = y.isfinite().all() or not x.isfinite().all()
        require(is_sound, f"{self.name} returned symbols that aren't finite")
        if x.requires_grad and torch.is_grad_enabled():
            self.require_gradient(y.requires_grad)
        y = y.float()
        return torch.complex(y[..., 0], y[..., 1]), y[..., 2] if self.channel.reports_gain else 1.0

    @torch.no_grad()
    def _own_noise(self, x: Tensor, y: Tensor, seeds: list[int]) -> Tensor:
        """The part of y that stays when x changes its sign and the random draws don't."""
        return (y + self._sample(-x, seeds)[0]) / 2

    @torch.no_grad()
    def _measure_noise(self, device: torch.device) -> float:
        """The variance of the channel's own noise, under an input that is nearly zero."""
        x = PROBE_AMPLITUDE * Rng(0, device, "probe").normal(*PROBE_SHAPE, dtype=torch.complex64)
        seeds = list(range(len(x)))
        y = self._sample(x, seeds)[0]
        require(
            torch.allclose(y, self._sample(x, seeds)[0], atol=MIN_NOISE),
            f"{self.name} gives other outputs for the same seed: draw from its argument `rng`, "
            "and keep no state between calls",
        )
        noise = self._own_noise(x, y, seeds)
        real, imaginary = torch.view_as_real(noise).flatten(0, 1).var(0).tolist()
        require(
            real < MIN_NOISE or imaginary > MIN_NOISE * real,
            f"{self.name} adds noise to the real part alone, but text sends complex symbols; "
            "for a function on (re, im), set channel.input_dim=2",
        )
        variance = real + imaginary
        if abs(variance - 1) < UNIT_NOISE_TOLERANCE:
            return 1.0
        return variance if variance > MIN_NOISE else 0.0

    def cross(self, frames: Frames, noise_share: Tensor, energy: Tensor, rng: Rng) -> Arrival:
        if self.own_variance is None:
            self.own_variance = self._measure_noise(rng.device)
        own, lengths = self.own_variance, frames.lengths
        require(
            not own or noise_share.all(),
            f"{self.name} has noise of its own, so snr_db must be finite",
        )
        drive = (own / noise_share if own else torch.ones_like(noise_share)).sqrt() / energy.sqrt()
        seeds, starts = rng.indices(2**31, len(lengths))[0], lengths.cumsum(0) - lengths
        places, parts = [], []
        for length in lengths.unique().tolist():
            members = (lengths == length).nonzero()[:, 0]
            index = starts[members, None] + torch.arange(length, device=rng.device)
            scale, own_seeds = drive[members, None], seeds[members].tolist()
            x = frames.symbols[index] * scale
            y, reported = self._sample(x, own_seeds)
            noise = self._own_noise(x, y, own_seeds) if own else torch.zeros_like(y)
            faded = (reported * x).detach()
            power = faded.abs().square().sum(1, keepdim=True).clamp(min=1e-30)
            gain = reported * ((y - noise) * faded.conj()).sum(1, keepdim=True).detach() / power
            places.append(index.flatten())
            parts.append(torch.stack([y / scale, gain.expand_as(y), noise / scale]).flatten(1))
        y, fades, noise = torch.cat(parts, 1)[:, torch.cat(places).argsort()]
        if own:
            return Arrival(y, fades, noise)
        noise = gaussian_noise(noise_share.repeat_interleave(lengths), energy, rng)
        return Arrival(y + noise, fades, noise)
