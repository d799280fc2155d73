"""The size at which an input starts. Under a nonlinearity, full power may be a poor start."""

import math

import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.channels import Channel
from semcomm.randomness import Rng

SIZES = 24  # tried, 3 dB apart
ROWS = 4096
CLEAR = 0.3  # nats by which a smaller input must do better


def _linear_rate(x: Tensor, y: Tensor) -> Tensor:
    """(trials,): the information that correlations show, on normal scores, which bound outliers."""
    pair = torch.cat([x.double(), y.double()], 2)
    scores = torch.special.ndtri((pair.argsort(1).argsort(1).double() + 0.5) / pair.shape[1])
    size, d = pair.shape[2], x.shape[2]
    moments = scores.mT @ scores / ROWS + 1e-6 * torch.eye(size, device=x.device)
    return (moments[:, :d, :d].logdet() + moments[:, d:, d:].logdet() - moments.logdet()) / 2


@torch.no_grad()
def starting_size(channel: Channel, constraint: Constraint, rng: Rng) -> Tensor:
    """(trials, 1, 1): mostly `constraint.largest`, and less where that does clearly better.

    The sizes tried are the same under any limit. A higher limit thus starts where a lower one did,
    and can only let the input grow further. The random stream is left as it was.
    """
    state, top = rng.state_dict(), math.floor(2 * math.log2(constraint.largest))
    sizes = [constraint.largest, *(2 ** ((top - step) / 2) for step in range(1, SIZES))]
    rates: list[Tensor] = []
    even = torch.full((rng.trials, ROWS), 1 / ROWS, device=rng.device)
    for size in sizes:
        seed = rng.normal(rng.trials, ROWS, channel.input_dim)
        x = constraint.enforce(constraint.oversized(seed, size).squeeze(2), even).view_as(seed)
        y = channel.sample(x, rng)
        # A channel that fails on allowed inputs must not go unnoticed behind a small start.
        lead = torch.where(y.isfinite().all(2).all(1), CLEAR, torch.inf)
        rates.append(_linear_rate(x, y).nan_to_num(0) + (0 if rates else lead))
        rng.load_state_dict(state)
    return torch.tensor(sizes, device=rng.device)[torch.stack(rates).argmax(0)].view(-1, 1, 1)
