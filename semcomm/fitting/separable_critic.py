"""A critic f(x, y) = φ(x) · ψ(y), so that all pairs of inputs and outputs cost one matrix product.

Fitted by InfoNCE (van den Oord, Li and Vinyals, 2018), f is ln p(y | x) plus a function of y. It
models no density of y, so the output may be discrete, mixed, or carry the channel's state.
"""

import math

import torch
from torch import Tensor, nn

from semcomm.compute.batched import BatchedLinear, batched_mlp
from semcomm.fitting.features import ChannelFeatures
from semcomm.fitting.loop import Schedule, fit_rows, validation_count
from semcomm.randomness import Rng

BATCH = 512
EMBEDDING = 16
INPUT_WIDTHS, OUTPUT_WIDTHS = (64, 64), (96, 96)
WEIGHT_DECAY = 0.02
MAX_PASSES = 10  # over the rows, in one fit
ROWS_AT_ONCE = 4096


class _Encoder(nn.Module):
    """A perceptron beside a linear map, whose outputs start near zero."""

    def __init__(self, widths: list[int], rng: Rng) -> None:
        super().__init__()
        self.network = batched_mlp(widths, nn.SiLU, rng)
        self.direct = BatchedLinear(widths[0], widths[-1], rng, gain=0.05)

    def forward(self, features: Tensor) -> Tensor:
        return (self.network(features[None]) + self.direct(features[None]))[0]


class SeparableCritic(nn.Module):
    """The linear model's log-likelihood with learned corrections, less a learned distance.

    The corrections move x and its posterior mean, and scale the precision along each axis. The
    distance is Σ g(y) (u(x) - v(y))² / 2, over the dimensions of an embedding.
    """

    def __init__(self, features: ChannelFeatures, dimensions: int, rng: Rng) -> None:
        super().__init__()
        self.features, self.dimensions = features, dimensions
        heads = dimensions + EMBEDDING
        self.input_encoder = _Encoder([features.input_size, *INPUT_WIDTHS, heads + 1], rng)
        self.output_encoder = _Encoder([features.output_size, *OUTPUT_WIDTHS, 2 * heads], rng)

    def inputs(self, x: Tensor) -> Tensor:
        """φ (n, rank). Its last column is 1."""
        aligned = self.features.aligned(x)
        heads = self.input_encoder(self.features.of_inputs(aligned))
        shift, place, bias = heads.split([self.dimensions, EMBEDDING, 1], 1)
        moved = aligned + shift / 4
        products = (moved[:, :, None] * moved[:, None]).flatten(1)
        return torch.cat([moved, products, place, place.square(), bias, torch.ones_like(bias)], 1)

    def _outputs(self, y: Tensor) -> Tensor:
        features, mean, precision = self.features.of_outputs(y)
        sizes = [self.dimensions, self.dimensions, EMBEDDING, EMBEDDING]
        shift, gate, place, weight = self.output_encoder(features).split(sizes, 1)
        gate, weight = (gate / 2).clamp(-8, 4).exp(), weight.clamp(-12, 6).exp()
        scaling, precision = gate[:, :, None] * gate[:, None], precision.float()
        linear = (scaling * precision * (mean.float() + shift / 4)[:, None]).sum(2)
        quadratic = scaling * (torch.eye(self.dimensions, device=y.device) - precision) / 2
        one = torch.ones_like(gate[:, :1])
        distance = [weight * place, -weight / 2]
        return torch.cat([linear, quadratic.flatten(1), *distance, one, 0 * one], 1)

    def outputs(self, y: Tensor) -> Tensor:
        """ψ (n, rank). Its last column is 0, and is free for any function of y."""
        return torch.cat([self._outputs(part) for part in y.split(ROWS_AT_ONCE)])

    def contrast(self, x: Tensor, y: Tensor) -> Tensor:
        """(n,): each row's InfoNCE term in nats, against the inputs of its own batch."""
        pairs = zip(self.inputs(x).split(BATCH), self.outputs(y).split(BATCH), strict=True)
        scores = (psi @ phi.T for phi, psi in pairs)
        return torch.cat([s.log_softmax(1).diagonal() + math.log(len(s)) for s in scores])

    def fit(self, x: Tensor, y: Tensor, steps: int, learning_rate: float, rng: Rng) -> float:
        """Go on from the present weights. Returns the nats gained on the first rows, held out."""
        held_out = validation_count(len(x))
        with torch.no_grad():
            before = float(self.contrast(x[:held_out], y[:held_out]).mean())
        steps = min(steps, MAX_PASSES * len(x) // BATCH + 1)
        schedule = Schedule(steps, learning_rate, max(50, steps // 3), weight_decay=WEIGHT_DECAY)
        history = fit_rows(self, self.contrast, (x, y), BATCH, schedule, rng, label="critic")
        return history.best - before
