"""Channels with memory whose laws are known. Only the `achieved` rate uses those."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor

from semcomm.channels.base import Channel, PowerLimited, power_at
from semcomm.channels.water_filling import water_filling
from semcomm.errors import require
from semcomm.parts import Range
from semcomm.randomness import Rng
from semcomm.receivers.blocks import Blocks
from semcomm.receivers.forward import forward, hidden_state_posterior, phase_steps
from semcomm.receivers.series import as_complex
from semcomm.receivers.sources import MarkovSource, patterns

FREQUENCIES = 2**16
MAX_STATES = 1024  # of a recursion for the true rate
PHASE_LEVELS = 128


class FiniteState(Channel):
    """`sample` takes one stream for each trial, along the second axis."""

    memory = 1

    @abstractmethod
    def true_posterior(
        self, blocks: Blocks, points: np.ndarray, source: MarkovSource
    ) -> np.ndarray | None:
        """As `Receiver.log_posterior`, by the true law, for blocks in the channel's own units."""


class Isi(FiniteState, PowerLimited):
    """Intersymbol interference on a real input: Y_t = Σ h_k X_(t-k) + N_t, with unit noise.

    Its capacity under a power limit is by water-filling over |H(f)|².

    Args:
        taps: The real taps h. They are scaled to unit energy.

    References:
        W. Hirt and J. L. Massey, "Capacity of the discrete-time Gaussian channel with intersymbol
        interference", IEEE Transactions on Information Theory 34(3), 1988.

    Examples:
        >>> import semcomm
        >>> round(semcomm.Isi([1, -1]).capacity(power=1.0), 4)
        0.3736
    """

    def __init__(self, taps: Sequence[float] = (1.0, -1.0)) -> None:
        given = np.asarray(taps)
        require(
            given.ndim == 1 and given.dtype.kind in "iuf" and 0 < np.abs(given).sum() < math.inf,
            f"channel.taps is {taps}; give real numbers, as in 'channel.taps=[1,-1]'",
        )
        self.taps = given / np.linalg.norm(given)

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        earlier = torch.nn.functional.pad(x.mT, (len(self.taps) - 1, 0))
        filtered = torch.conv1d(earlier, x.new_tensor(self.taps[::-1].copy())[None, None]).mT
        return filtered + rng.normal(*x.shape)

    def gains(self, count: int) -> np.ndarray:
        """|H|² at `count` frequencies from 0 to half the symbol rate."""
        return np.abs(np.fft.rfft(self.taps, 4 * count)[1::2]) ** 2

    def capacity(self, power: float) -> float:
        return water_filling(self.gains(FREQUENCIES), power * FREQUENCIES) / FREQUENCIES

    def true_posterior(
        self, blocks: Blocks, points: np.ndarray, source: MarkovSource
    ) -> np.ndarray | None:
        assert blocks.symbols is not None
        size, length = len(points), max(len(self.taps), source.order + 1)
        if size**length > MAX_STATES:
            return None
        digits = np.arange(size**length)[:, None] // size ** np.arange(len(self.taps)) % size
        logs = -np.square(blocks.y - points[digits, 0] @ self.taps) / 2
        logs -= logs.max(2, keepdims=True)
        sent = patterns(blocks.symbols, size, range(length))[..., None]
        unknown = forward(np.exp(logs) + 1e-30, source.transitions(length))[0]
        known = np.take_along_axis(logs, sent, 2)[..., 0]
        return known - unknown + source.log_probability(blocks.symbols)


class GilbertElliott(FiniteState):
    """Errors in bursts: the bit x > 0.5 is flipped with a probability that a hidden state sets.

    The state is good or bad, and is a Markov chain. Uniform bits reach the capacity, which is ln 2
    less the entropy rate of the errors.

    Args:
        to_bad: The probability that the good state ends after a symbol.
        to_good: The same for the bad state.
        flips: The probability of an error in the good state, and in the bad one.

    References:
        M. Mushkin and I. Bar-David, "Capacity and coding for the Gilbert-Elliott channels", IEEE
        Transactions on Information Theory 35(6), 1989.

    Examples:
        >>> import semcomm
        >>> channel = semcomm.GilbertElliott(to_bad=0.01, to_good=0.05, flips=(0.001, 0.4))
        >>> channel.defaults("capacity")
        {'model': 'pam'}
    """

    differentiable = False
    support = torch.tensor([[0.0], [1.0]], device="cpu")

    def __init__(
        self,
        to_bad: Annotated[float, Range(1e-6, 1)] = 0.1,
        to_good: Annotated[float, Range(1e-6, 1)] = 0.3,
        flips: Annotated[Sequence[float], Range(0, 1)] = (0.02, 0.5),
    ) -> None:
        require(np.shape(flips) == (2,), "channel.flips is two probabilities: good, then bad")
        self.changes, self.flips = np.array([to_bad, to_good]), np.array(flips)

    def defaults(self, task: str) -> dict[str, Any]:
        return {"model": "pam"}

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {"nonnegative": True}

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        trials, count, _ = x.shape
        first = (rng.uniform(trials, 1) < self.changes[0] / self.changes.sum()).long()
        states = (first + torch.arange(count, device=x.device)) % 2
        staying = x.new_tensor(np.log((1 - self.changes).clip(min=1e-30)))[states]
        ends = (1 + ((-rng.uniform(trials, count)).log1p() / staying).long()).cumsum(1)
        times = torch.arange(count, device=x.device).repeat(trials, 1)
        state = states.gather(1, torch.searchsorted(ends, times, right=True))
        is_flipped = rng.uniform(trials, count) < x.new_tensor(self.flips)[state]
        return ((x > 0.5) ^ is_flipped[..., None]).to(x.dtype)

    def true_posterior(
        self, blocks: Blocks, points: np.ndarray, source: MarkovSource
    ) -> np.ndarray | None:
        if source.order:
            return None
        is_flipped = (blocks.y[..., None] > 0.5) != (points[:, 0] > 0.5)
        flips = self.flips[:, None].clip(1e-12, 1 - 1e-12)
        likelihoods = np.where(is_flipped, flips, 1 - flips)
        transitions = np.eye(2) + self.changes[:, None] * np.array([[-1, 1], [1, -1]])
        return hidden_state_posterior(blocks, likelihoods.__getitem__, transitions, source.marginal)


class PhaseNoise(FiniteState):
    """Wiener phase noise on complex symbols: Y_t = X_t e^(jθ_t) + N_t, with unit noise.

    θ starts at a uniform angle, and takes a Gaussian step at each symbol.

    Args:
        sigma: The deviation of a step, in radians.

    References:
        J. Dauwels and H.-A. Loeliger, "Computation of information rates by particle methods", IEEE
        Transactions on Information Theory 54(1), 2008.

    Examples:
        >>> import semcomm
        >>> semcomm.PhaseNoise(sigma=0.05).limits(snr_db=10)
        {'power': 10.0}
    """

    input_dim = 2

    def __init__(self, sigma: Annotated[float, Range(0, math.pi)] = 0.125) -> None:
        self.sigma = sigma

    def defaults(self, task: str) -> dict[str, Any]:
        return {"model": "qam"}

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {**power_at(snr_db)}

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        steps = self.sigma * rng.normal(*x.shape[:2], dtype=torch.float64)
        phase = 2 * math.pi * rng.uniform(len(x), 1) + steps.cumsum(1)
        turned = torch.view_as_complex(x.double().contiguous()) * (1j * phase).exp()
        return torch.view_as_real(turned).to(x.dtype) + rng.normal(*x.shape) / math.sqrt(2)

    def true_posterior(
        self, blocks: Blocks, points: np.ndarray, source: MarkovSource
    ) -> np.ndarray | None:
        spacing, sent = 2 * math.pi / PHASE_LEVELS, as_complex(points)[:, 0]
        is_resolved = spacing < self.sigma and spacing * np.abs(sent).max() < 0.7
        if source.order or not is_resolved or len(points) > 64:
            return None
        means = (np.exp(1j * spacing * np.arange(PHASE_LEVELS))[:, None] * sent).astype(
            np.complex64
        )
        y = as_complex(blocks.y).astype(np.complex64)[..., None]

        def likelihoods(group: slice) -> np.ndarray:
            distance = y[group] - means
            return np.exp(-np.minimum(distance.real**2 + distance.imag**2, 40))

        transitions = phase_steps(PHASE_LEVELS, self.sigma)
        return hidden_state_posterior(blocks, likelihoods, transitions, source.marginal)
