"""The inputs among which a grid search chooses."""

import math

import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import sobol_levels
from semcomm.channels import Channel
from semcomm.errors import require

GRID_RANGE = {1: 64.0, 2: 12.0}  # in units of the allowed mean or deviation; rare pulses go far
MAX_CANDIDATES = 2**16
ROUNDING = 1e-3


def _spread_out(candidates: Tensor, count: int) -> Tensor:
    """Up to `count` distinct rows. After the shortest, each is the farthest from those before."""
    ends = [
        pick(values)
        for values in (candidates.norm(dim=1), *candidates.T)
        for pick in (torch.argmin, torch.argmax)
    ]
    stride = max(1, len(candidates) // MAX_CANDIDATES)
    rows = torch.cat([candidates[torch.stack(ends)], candidates[::stride]])
    chosen, distance = [0], (rows - rows[0]).norm(dim=1)
    while len(chosen) < count and distance.max() > 0:
        chosen.append(int(distance.argmax()))
        distance = distance.minimum((rows - rows[chosen[-1]]).norm(dim=1))
    picked = rows[chosen]
    return picked[picked[:, 0].argsort()]


def _allowed_pilots(inputs: Tensor, constraint: Constraint, radius: float) -> Tensor:
    """A constellation that meets a limit but for rounding is shrunk to just inside it."""
    lengths = inputs.double().norm(dim=1)
    kept = (lengths <= radius * (1 + ROUNDING)) & (inputs.amin(1) >= constraint.interval[0])
    inputs, lengths = inputs[kept], lengths[kept]
    shortest = float(lengths.min()) if len(inputs) else math.inf
    typical = min((limit ** (1 / k) for k, limit in constraint.moments.items()), default=math.inf)
    require(
        inputs.diff(dim=0).any() and shortest <= typical * (1 + ROUNDING),
        f"the pilots leave no choice of input within {constraint}: raise the limit",
    )
    shrink = min(1.0, (1 - ROUNDING) * typical / max(shortest, 1e-300))
    return inputs * ((1 - 2e-7) * radius / lengths).clamp(max=shrink).float()[:, None]


def input_range(constraint: Constraint, stretch: float) -> float:
    """How far a grid goes: to the peak, or far past the moments' typical size."""
    radii = [stretch * GRID_RANGE[k] * limit ** (1 / k) for k, limit in constraint.moments.items()]
    return min([constraint.interval[1], *radii])


def grid_points(
    channel: Channel, constraint: Constraint, count: int, device: torch.device, stretch: float = 1
) -> Tensor:
    """(m, d): inputs that meet the peak limit. Scalars come in rising order."""
    radius = input_range(constraint, stretch)
    if channel.support is not None:
        allowed = _allowed_pilots(channel.support.to(device), constraint, radius)
        return _spread_out(allowed / constraint.unit, count) * constraint.unit
    if channel.input_dim > 1:
        seeds = torch.special.ndtri(sobol_levels(count, channel.input_dim, device))
        seeds[0] = 0  # so that some law meets any limit
        points = (seeds.abs() if constraint.nonnegative else seeds) * constraint.scale
        return (
            points
            * (radius * (1 - 1e-6) / points.double().norm(dim=1, keepdim=True)).clamp(max=1).float()
        )
    even = torch.linspace(0 if constraint.nonnegative else -1, 1, count, device=device).double()
    if constraint.moments:
        points = constraint.scale * (even * math.asinh(radius / constraint.scale)).sinh()
    else:  # closer together at the ends, where the best input puts mass
        half_turn = (math.pi / 2 * even).sin()
        points = radius * (half_turn.square() if constraint.nonnegative else half_turn)
    return (points * (1 - 2e-7)).float()[:, None]  # rounding must not pass the peak
