"""The mutual information I(X;Y|H) of one complex symbol, pooled over all symbols sent."""

import math
from typing import Any

import torch
from torch import Tensor

from semcomm.compute.batched import BatchedAdam
from semcomm.errors import require
from semcomm.estimate import CONTRADICTION_NATS, CONTRADICTION_STDERRS, Flag
from semcomm.estimators import Estimator
from semcomm.estimators.base import SampleMean
from semcomm.estimators.features import View, coherent
from semcomm.estimators.fitting import Sampler, critic_step, evaluate
from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception
from semcomm.text.phy import PhysicalLayer

MEASURED_SYMBOLS = 32_768
SYMBOLS_OF_A_FRAME = 16
WARM_UP_STEPS = 60
MIXTURE_SIZE = 1024
MIN_NOISE = 1e-6


def critic_view(sent: Tensor, reception: Reception) -> tuple[Tensor, Tensor]:
    """x (1, n, 2) and y (1, n, 3): the output without the fade's phase, and |h|, in noise units.

    The fade is part of y, and shuffling moves only x. A negative therefore has the same fade as a
    joint pair, and a fade shared within a sentence gives the critic nothing.
    """
    deviation = reception.disturbance.clamp(min=MIN_NOISE).sqrt()
    aligned = reception.symbols * reception.fades.conj().sgn() / deviation
    y = torch.stack([aligned.real, aligned.imag, reception.fades.abs() / deviation], -1)
    return torch.view_as_real(sent)[None], y[None]


def true_information(x: Tensor, y: Tensor) -> SampleMean:
    """I(X;Y|H) from the Gaussian likelihood, for independent samples as `critic_view` gives them.

    Each y is scored against the mixture of the inputs in its block. The mixture holds its own x,
    so this is slightly low as the value nears ln(MIXTURE_SIZE).
    """
    inputs, outputs = (part[0].split(MIXTURE_SIZE) for part in (x, y))
    values = []
    for block, output in zip(inputs, outputs, strict=True):
        gain = output[:, 2:]
        log_likelihood = 2 * gain * (output[:, :2] @ block.T) - gain**2 * block.square().sum(1)
        values.append(log_likelihood.log_softmax(1).diagonal() + math.log(len(block)))
    density = torch.cat(values).double()[None]
    return SampleMean(density.mean(1), density.std(1) / density.numel() ** 0.5)


def estimate_flag(value: float, stderr: float, capacity: float) -> Flag:
    """Information lies between 0 and the capacity. A diverged critic's `stderr` is huge too."""
    if not math.isfinite(value) or value < -CONTRADICTION_NATS:
        return "unconverged"
    return "above_bound" if value - CONTRADICTION_STDERRS * stderr > capacity else ""


def for_text(estimator: Any) -> Any:
    """The estimator or None, unchanged. One that can't condition on fades is refused."""
    require(
        estimator is None or getattr(estimator, "takes_fades", False),
        f"{type(estimator).__name__} takes no fades, which text needs; choose classifier, mine, "
        "smile, nwj, tuba, js, infonce or none",
    )
    return estimator


class InformationTerm:
    """Phase 1 of the text paper's Algorithm 1, and the term L_mi that phase 2 adds to the loss.

    It has its own random stream, so the link sees the same data and noise with or without it.
    """

    def __init__(self, estimator: Estimator, symbols: int, learning_rate: float, rng: Rng) -> None:
        self.estimator, self.symbols = for_text(estimator), symbols
        self.learning_rate, self.rng = learning_rate, rng

    def build(self, sent: Tensor, reception: Reception) -> None:
        self.estimator.build(*critic_view(sent, reception), self.rng, View(coherent))
        self.optimizer = BatchedAdam(
            self.estimator.parameters(), self.learning_rate, self.estimator.clip
        )

    def _pairs(self, sent: Tensor, reception: Reception) -> tuple[Tensor, Tensor]:
        chosen = self.rng.uniform(len(sent)).argsort()[: self.symbols]
        return critic_view(sent[chosen], reception.select(chosen))

    def scale_learning_rate(self, step: int, factor: float) -> None:
        """The symbols' distribution soon stops changing, so the critic's rate can fall early."""
        self.optimizer.scale_learning_rates(factor * min(1.0, WARM_UP_STEPS / (step + 1)))

    def train_critic(self, sent: Tensor, reception: Reception, warm_up: bool) -> tuple[Tensor, ...]:
        """The encoder is frozen here, so the symbols of phase 2 will do. Returns the pairs used."""
        x, y = (part.detach() for part in self._pairs(sent, reception))
        critic_step(self.estimator, self.optimizer, x, y, self.rng, warm_up)
        return x, y

    def loss(self, sent: Tensor, reception: Reception) -> Tensor:
        """The frozen critic's own loss, which the encoder lowers (equation 13)."""
        self.estimator.eval()
        return self.estimator.assess(*self._pairs(sent, reception), self.rng).loss.sum().float()


def _symbols_kept(phy: PhysicalLayer, frame_length: int) -> int:
    return 1 if phy.has_likelihood else min(frame_length, SYMBOLS_OF_A_FRAME)


def pair_sampler(
    sent: Tensor,
    phy: PhysicalLayer,
    snr_range: tuple[float, float],
    rng: Rng,
    energy: Tensor | float = 1,
    frame_length: int = 128,
) -> Sampler:
    """Pairs as `critic_view` gives them, of symbols drawn from `sent` with fresh fades.

    Where the receiver estimates the fades, symbols cross in frames of `frame_length`, which sets
    the pilots, and a few of each are kept.
    """
    length = 1 if phy.has_likelihood else frame_length
    taken = _symbols_kept(phy, frame_length)

    def sample(count: int) -> tuple[Tensor, Tensor]:
        number = math.ceil(count / taken)
        drawn = sent[(rng.uniform(number * length) * len(sent)).long().clamp(max=len(sent) - 1)]
        frames = Frames(drawn, torch.full((number,), length, device=rng.device))
        low, high = snr_range
        snr_db = low + (high - low) * rng.uniform(number)
        reception = phy.carry(frames, snr_db, rng, energy).reception
        kept = torch.arange(count, device=rng.device) * length // taken
        return critic_view(drawn[kept], reception.select(kept))

    return sample


@torch.no_grad()
def measure(
    estimator: Estimator | None,
    sent: Tensor,
    phy: PhysicalLayer,
    snr_range: tuple[float, float],
    rng: Rng,
    energy: Tensor | float = 1,
    frame_length: int = 128,
) -> dict[str, SampleMean]:
    """`achieved`, and any estimator's `estimate`, on the pairs of `pair_sampler`.

    `achieved` needs the likelihood of what the receiver sees, and is left out without it.
    """
    sample = pair_sampler(sent, phy, snr_range, rng, energy, frame_length)
    measured = {}
    if phy.has_likelihood:
        measured["achieved"] = true_information(*sample(MEASURED_SYMBOLS))
    if estimator is not None:
        value, stderr = evaluate(estimator, sample, MEASURED_SYMBOLS, rng)
        # At worst, the symbols that share a frame's fade count as one.
        measured["estimate"] = SampleMean(value, stderr * _symbols_kept(phy, frame_length) ** 0.5)
    return measured
