"""Häger and Agrell's estimate of the dual upper bound, from samples of the channel alone.

For any output law q and multipliers λ ≥ 0, C ≤ max_x [D(p(· | x)‖q) - Σ λ (cost(x) - 1)]. In their
method, q is the true channel's output for a learned input, x runs over a grid, and each divergence
is a Donsker-Varadhan value on true samples. Here the critic is the fitted channel's log ratio.
"""

import torch
from torch import Tensor

from semcomm.capacity.grid import GridSolution
from semcomm.channels import Channel
from semcomm.estimators.base import SampleMean
from semcomm.randomness import Rng

FINALISTS = 8
MAX_SAMPLES = 2**24
MAX_AT_ONCE = 2**15  # vector outputs, whose likelihoods are found one by one


def best_multipliers(divergence: Tensor, excess: Tensor, start: Tensor) -> Tensor:
    """The λ ≥ 0, near `start`, that make max(divergence - λ @ excess) least."""
    multipliers = start.clone()
    steps = torch.linspace(-1, 1, 201, device=start.device) ** 3
    for limit in range(len(start)):
        tried = multipliers.repeat(len(steps), 1)
        tried[:, limit] = (tried[:, limit] + steps * (start[limit] + 0.01)).clamp(min=0)
        multipliers = tried[(divergence - tried @ excess).amax(1).argmin()]
    return multipliers


def _divergences(grid: GridSolution, channel: Channel, counts: Tensor, rng: Rng) -> SampleMean:
    """D(p(· | x)‖q) at each point (m,), from `counts` fresh outputs of each."""
    cells, _, fit, solution, _ = grid
    points = cells.centres
    probability = torch.from_numpy(solution.probability).to(rng.device)
    sender = torch.repeat_interleave(counts)
    y = cells.outputs(sender, channel, rng)
    total, square, partition = probability.new_zeros(3, len(points))
    size = len(y) if y.shape[1] == 1 else MAX_AT_ONCE
    for own, part in zip(sender.split(size), y.split(size), strict=True):
        ratio, place = fit.table(points, part)
        ratio /= probability @ ratio
        score = ratio[own, place].log()
        total.index_add_(0, own, score)
        square.index_add_(0, own, score.square())
        # Weighted by their senders' probabilities, the same outputs are a sample of q.
        partition += ratio @ place.bincount((probability / counts)[own], ratio.shape[1])
    mean = total / counts
    bonus = torch.from_numpy(cells.bonus + fit.entropy_bias).to(mean)
    variance = (square / counts - mean.square()).clamp(min=0) / counts
    return SampleMean(mean - partition.log() + bonus, variance.sqrt())


def _senders(grid: GridSolution, probability: Tensor, leaders: Tensor) -> Tensor:
    """(m,): the law of the input, given the leaders' outputs. There q is needed most precisely."""
    if grid.fit.outputs > 1:
        return probability
    table = grid.fit.table(grid.cells.centres, probability[:1, None])[0]
    posterior = probability * (table @ (table[leaders].mean(0) / (probability @ table)))
    return posterior / posterior.sum()


@torch.no_grad()
def upper_estimate(grid: GridSolution, channel: Channel, samples: int, rng: Rng) -> SampleMean:
    """In nats, from about twice `samples` outputs. `rng` has one trial.

    The largest of many noisy values is too large, so the leaders are scored again on more samples.
    """
    size, samples = len(grid.cells.centres), min(samples, MAX_SAMPLES)
    if grid.fit.outputs > 1:
        samples //= 8
    even = torch.full((size,), max(8, samples // size), device=rng.device)
    probability = torch.from_numpy(grid.solution.probability).to(rng.device)
    first = _divergences(grid, channel, even, rng).value
    excess = torch.from_numpy(grid.costs - 1).to(first)
    start = torch.from_numpy(grid.solution.multipliers).to(first)
    # Any λ gives a bound. The solver's is the steadier, but it can undercharge rare, costly inputs.
    charges = torch.stack([start, best_multipliers(first, excess, start)]) @ excess
    ranks = (charges - first).argsort(1).argsort(1).amin(0)
    ranks[probability.argmax()] = -1  # in case all leaders are so by chance
    leaders = ranks.topk(min(FINALISTS, size), largest=False).indices
    counts = even // 8 + (_senders(grid, probability, leaders) * samples * 3 / 8).long()
    counts[leaders] += samples // (2 * len(leaders))
    value, stderr = (part[leaders] for part in _divergences(grid, channel, counts, rng))
    bounds, leader = (value - charges[:, leaders]).max(1)
    return SampleMean(bounds.min(), stderr[leader[bounds.argmin()]])
