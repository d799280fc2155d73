"""Grid points that stand for the interval around them, where the noise is finer than the grid.

With J the point and X even on its interval, I(X;Y) = I(J;Y) + I(X;Y | J). The second term is a
bonus for each point, h(Y | its interval) - h(Y | its centre), so a solver needs no finer grid.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn

from semcomm.capacity.constraints import Constraint
from semcomm.channels import Channel
from semcomm.estimators.spacings import entropy
from semcomm.fitting.scaling import dequantised
from semcomm.randomness import Rng

MIN_BONUS = 0.06  # nats of bonus; on Gaussian noise, a spacing of 1.2 deviations
POINTS_PER_LEVEL, MAX_POINTS = 16, 2**19  # of a law that fills the intervals
NEGLIGIBLE = 1e-9  # of probability
MIN_REPEATS = 24  # of each input
MIN_BEYOND = 10  # outputs past the range of three times as many; chance gives 1 in 100,000
ROWS_AT_ONCE = 2**20


@dataclass(frozen=True)
class InputCells:
    centres: Tensor  # (m, d), float32
    widths: Tensor  # (m, 1): zero for a plain point
    bonus: np.ndarray  # (m,), nats
    ceiling: float  # nats past which these are too few
    misses_inputs: bool = False  # whether some between the plain points have outputs of their own

    @classmethod
    def plain(cls, points: Tensor, count: int) -> "InputCells":
        zeros = torch.zeros_like(points[:, :1])
        return cls(points, zeros, np.zeros(len(points)), math.log(count) - 1.5)

    def costs(self, constraint: Constraint) -> np.ndarray:
        """(limits, m): each cell's moments as shares of their limits, by Gauss's two-point rule."""
        ends = (self.centres.double() + side * self.widths.double() / 12**0.5 for side in (-1, 1))
        return np.mean([constraint.costs(x.norm(dim=1).cpu().numpy()) for x in ends], 0)

    def outputs(self, index: Tensor, channel: Channel, rng: Rng) -> Tensor:
        """(n, dy): an output of each of these cells (n,). `rng` has one trial."""
        x = self.centres[index]
        if self.widths.any():
            x = x + self.widths[index] * (rng.uniform(len(x), 1) - 0.5)
        return torch.cat([channel.sample(part[None], rng)[0] for part in x.split(ROWS_AT_ONCE)])

    def repeats(self, index: Tensor, count: int, channel: Channel, rng: Rng) -> Tensor:
        """(len(index), count, dy): outputs of each cell, sent in random order."""
        order = rng.permutation(len(index) * count)[0]
        y = self.outputs(index[order // count], channel, rng)
        return torch.empty_like(y).index_copy_(0, order, y).view(len(index), count, -1)

    def law(self, probability: np.ndarray) -> tuple[Tensor, Tensor]:
        """Points (n, d) and their probabilities, in float64, with each interval evenly filled."""
        wanted = POINTS_PER_LEVEL * np.exp(self.bonus) * (self.widths[:, 0].cpu().numpy() > 0)
        wanted *= probability > NEGLIGIBLE
        device, room = self.centres.device, MAX_POINTS / max(MAX_POINTS, wanted.sum())
        counts = torch.from_numpy(room * wanted).to(device).long().clamp(min=1)
        cell = torch.repeat_interleave(counts)
        place = torch.arange(len(cell), device=device) - (counts.cumsum(0) - counts)[cell]
        offset = ((place.double() + 0.5) / counts[cell] - 0.5)[:, None]
        mass = torch.from_numpy(probability).to(device) / counts
        return self.centres.double()[cell] + offset * self.widths[cell], mass[cell]


def _directions(y: Tensor) -> Tensor:
    """(m, dy, 1): along which outputs (m, n, dy) of neighbouring inputs are best told apart."""
    if y.shape[2] == 1:
        return torch.ones_like(y[:, :1])
    middle = y.median(1, keepdim=True).values
    unit = y.flatten(0, 1).std(0).clamp(min=1e-300)
    noise, change = (y - middle) / unit, torch.gradient(middle / unit, dim=0)[0]
    ridge = 1e-12 * torch.eye(y.shape[2], device=y.device)
    best = torch.linalg.solve(noise.mT @ noise / y.shape[1] + ridge, change.mT)
    return nn.functional.normalize(best, dim=1) / unit[:, None]


def _bonus(spread: Tensor, centred: Tensor, directions: Tensor, rng: Rng) -> np.ndarray:
    """(m,), from outputs (m, n, dy) of whole intervals and of their centres."""
    both = dequantised(torch.cat([spread, centred]).flatten(0, 1), rng)[0]
    wide, narrow = (both.view(2, *spread.shape) @ directions)[..., 0]
    return (entropy(wide) - entropy(narrow)).nan_to_num(0, 0, 0).cpu().numpy()


def _is_unlike_neighbours(spread: Tensor, centred: Tensor) -> np.ndarray:
    """(m,): whether an interval's outputs (m, n, dy) pass all those of the three nearest points."""
    low, high = (
        sign * nn.functional.max_pool1d((sign * centred).amax(1).T, 3, 1, 1).T[:, None]
        for sign in (-1, 1)
    )
    beyond = ((spread < low) | (spread > high)).sum(1).amax(1)
    return (beyond >= MIN_BEYOND).cpu().numpy()


def sampled_cells(
    points: Tensor, channel: Channel, rows: int, rng: Rng
) -> tuple[InputCells, Tensor]:
    """Cells around rising scalar points (m, 1), and outputs (m, n, dy), from up to `rows` rows."""
    plain, every = (
        InputCells.plain(points, len(points)),
        torch.arange(len(points), device=rng.device),
    )
    edges = torch.cat([points[:1], (points[1:] + points[:-1]) / 2, points[-1:]]).double()
    # A little narrower than they could be, so that rounding never leaves the allowed range.
    middles, widths = ((edges[1:] + edges[:-1]) / 2).float(), edges.diff(dim=0).float()
    widths = (widths - 1e-6 * middles.abs()).clamp(min=0) * (1 - 1e-6)
    whole = InputCells(middles, widths, plain.bonus, plain.ceiling)

    few = max(MIN_REPEATS, rows // (12 * len(points)))
    y = plain.repeats(every, few, channel, rng)
    directions = _directions(y.double())
    first = whole.repeats(every, few, channel, rng)
    rough, is_unlike = _bonus(first, y, directions, rng), _is_unlike_neighbours(first, y)
    likely = np.flatnonzero(ndimage.median_filter(rough, 9, mode="nearest") > MIN_BONUS)
    repeats = (rows - few * len(points)) // (len(points) + len(likely))
    if (repeats := repeats // math.ceil(y.shape[2] / 4)) > few:
        y = torch.cat([y, plain.repeats(every, repeats - few, channel, rng)], 1)
    bonus = np.zeros(len(points))
    if len(likely):
        spread = whole.repeats(every[likely], y.shape[1], channel, rng)
        bonus[likely] = _bonus(spread, y[likely], directions[likely], rng)
        least = max(MIN_BONUS, 2 / y.shape[1] ** 0.5)  # or else sampling noise
        bonus *= ndimage.median_filter(bonus, 5, mode="nearest").clip(max=bonus) > least
        y[np.flatnonzero(bonus)] = spread[np.flatnonzero(bonus[likely])]
    is_wide = torch.from_numpy(bonus > 0).to(rng.device)[:, None]
    ceiling = math.log(MAX_POINTS) - 2.5
    centres, misses_inputs = middles.where(is_wide, points), bool(is_unlike[bonus == 0].any())
    return InputCells(centres, widths * is_wide, bonus, ceiling, misses_inputs), y
