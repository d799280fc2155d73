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
from semcomm.receivers.forward import log_evidence, phase_steps
from semcomm.receivers.series import as_complex
from semcomm.receivers.sources import MarkovSource, patterns

FREQUENCIES = 2**16
MAX_STATES = 1024  # of a recursion for the true rate
PHASE_LEVELS = 128


class KnownMemory(Channel):
    """`sample` takes one stream for each trial, along the second axis."""

    memory = 1

    @abstractmethod
    def true_densities(
        self, points: np.ndarray, source: MarkovSource, symbols: np.ndarray, y: np.ndarray
    ) -> np.ndarray | None:
        """ln p(y_t | x, earlier y) - ln p(y_t | earlier y), for a stream of `points[symbols]`.

        None where the recursion would have too many states.
        """


class Isi(KnownMemory, PowerLimited):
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

    def true_densities(
        self, points: np.ndarray, source: MarkovSource, symbols: np.ndarray, y: np.ndarray
    ) -> np.ndarray | None:
        size, length = len(points), max(len(self.taps), source.order + 1)
        if size**length > MAX_STATES:
            return None
        digits = np.arange(size**length)[:, None] // size ** np.arange(len(self.taps)) % size
        means = points[digits, 0] @ self.taps

        def likelihoods(rows: np.ndarray) -> np.ndarray:
            return np.exp(-np.square(y[rows] - means) / 2) + 1e-30

        known = np.exp(-np.square(y[:, 0] - means[patterns(symbols, size, range(length))]) / 2)
        return np.log(known + 1e-30) - log_evidence(likelihoods, len(y), source.transitions(length))


class GilbertElliott(KnownMemory):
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

    def true_densities(
        self, points: np.ndarray, source: MarkovSource, symbols: np.ndarray, y: np.ndarray
    ) -> np.ndarray | None:
        if source.order:
            return None
        flips = self.flips.clip(1e-12, 1 - 1e-12)
        bits, heard = points[:, 0] > 0.5, y > 0.5
        known = np.where(heard != bits[symbols, None], flips, 1 - flips)
        ones = source.marginal @ np.where(bits[:, None], 1 - flips, flips)
        transitions = np.eye(2) + self.changes[:, None] * np.array([[-1, 1], [1, -1]])
        with_x, without = (
            log_evidence(each.__getitem__, len(y), transitions)
            for each in (known, np.where(heard, ones, 1 - ones))
        )
        return with_x - without


class PhaseNoise(KnownMemory):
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

    def true_densities(
        self, points: np.ndarray, source: MarkovSource, symbols: np.ndarray, y: np.ndarray
    ) -> np.ndarray | None:
        spacing, sent = 2 * math.pi / PHASE_LEVELS, as_complex(points)[:, 0]
        is_resolved = spacing < self.sigma and spacing * np.abs(sent).max() < 0.7
        if source.order or not is_resolved or len(points) > 64:
            return None
        turned = sent[:, None] * np.exp(1j * spacing * np.arange(PHASE_LEVELS))
        real, imaginary, heard = (part.astype(np.float32) for part in (turned.real, turned.imag, y))

        def given(rows: np.ndarray, symbol: np.ndarray | int) -> np.ndarray:
            energy = np.square(heard[rows, :1] - real[symbol])
            energy += np.square(heard[rows, 1:] - imaginary[symbol])
            return np.exp(-energy.clip(max=40))

        def mixed(rows: np.ndarray) -> np.ndarray:
            return sum(given(rows, k) * float(p) for k, p in enumerate(source.marginal))  # type: ignore[return-value]

        transitions = phase_steps(PHASE_LEVELS, self.sigma)
        with_x = log_evidence(lambda rows: given(rows, symbols[rows]), len(y), transitions)
        return with_x - log_evidence(mixed, len(y), transitions)
