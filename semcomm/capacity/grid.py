"""An input search that needs no gradient: fit the channel on a grid, and solve the fit exactly."""

import math
from typing import Annotated, NamedTuple

import numpy as np
import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import InputLaw, InputModel, sobol_levels
from semcomm.capacity.interior_point import Solution, maximise_information
from semcomm.channels import Channel
from semcomm.errors import require
from semcomm.fitted.base import BATCH
from semcomm.fitted.mixture import Mixture
from semcomm.parts import Range
from semcomm.randomness import Rng

REACH = {1: 64.0, 2: 12.0}  # in units of the allowed mean or deviation; flashes go far
SAMPLED_OUTPUTS = 8192  # stand in for all cells where the output is a vector
MAX_CANDIDATES = 2**16
GAP = 1e-4
ROUNDING = 1e-3


class GridSolution(NamedTuple):
    points: Tensor  # (m, d) float32, each allowed by itself
    costs: np.ndarray  # (limits, m): each point's moments as shares of their limits
    mixture: Mixture
    solution: Solution  # the best law on the points, if the mixture were the channel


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


def _allowed_pilots(inputs: Tensor, constraint: Constraint, reach: float) -> Tensor:
    """A constellation that meets a limit but for rounding is shrunk to just inside it."""
    lengths = inputs.double().norm(dim=1)
    kept = (lengths <= reach * (1 + ROUNDING)) & (inputs.amin(1) >= constraint.interval[0])
    inputs, lengths = inputs[kept], lengths[kept]
    shortest = float(lengths.min()) if len(inputs) else math.inf
    typical = min((limit ** (1 / k) for k, limit in constraint.moments.items()), default=math.inf)
    require(
        inputs.diff(dim=0).any() and shortest <= typical * (1 + ROUNDING),
        f"the pilots leave no choice of input within {constraint}: raise the limit",
    )
    shrink = min(1.0, (1 - ROUNDING) * typical / max(shortest, 1e-300))
    return inputs * ((1 - 2e-7) * reach / lengths).clamp(max=shrink).float()[:, None]


def grid_points(
    channel: Channel, constraint: Constraint, count: int, device: torch.device
) -> Tensor:
    """(m, d): inputs that meet the peak limit and reach far past the moments' typical size."""
    high = constraint.interval[1]
    reach = min([high, *(REACH[k] * limit ** (1 / k) for k, limit in constraint.moments.items())])
    if channel.support is not None:
        return _spread_out(_allowed_pilots(channel.support.to(device), constraint, reach), count)
    if channel.input_dim > 1:
        seeds = torch.special.ndtri(sobol_levels(count, channel.input_dim, device))
        seeds[0] = 0  # so that some law meets any limit
        points = (seeds.abs() if constraint.nonnegative else seeds) * constraint.scale
        return points * (reach * (1 - 1e-6) / points.norm(dim=1, keepdim=True)).clamp(max=1)
    even = torch.linspace(0 if constraint.nonnegative else -1, 1, count, device=device).double()
    if constraint.moments:
        points = constraint.scale * (even * math.asinh(reach / constraint.scale)).sinh()
    else:  # closer together at the ends, where the best input puts mass
        half_turn = (math.pi / 2 * even).sin()
        points = reach * (half_turn.square() if constraint.nonnegative else half_turn)
    return (points * (1 - 2e-7)).float()[:, None]  # rounding must not pass the peak


def _transitions(mixture: Mixture, points: Tensor, rng: Rng) -> np.ndarray:
    drawn = mixture.draw_cells(points[rng.indices(len(points), SAMPLED_OUTPUTS)[0]], rng)
    likelihoods = mixture.likelihoods(points, mixture.cells.distinct(drawn)[0]) + 1e-250
    if drawn.shape[1] > 1:  # each sampled output stands for the mass that it was drawn with
        likelihoods /= likelihoods.mean(0)
    return (likelihoods / likelihoods.sum(1, keepdim=True)).cpu().numpy()


class Grid(InputModel):
    """`count` fixed inputs, twice as many for vectors, with the best probabilities for a model.

    The model is a mixture density, fitted for `steps` steps to the channel's outputs at those
    inputs. Only the law comes from it: the estimator then scores that law on the channel itself.
    """

    replayable = True
    needs_score, keeps_to_support = False, True
    known: tuple = ()  # the last channel and constraint that were solved, and their solution
    points: Tensor
    probability: Tensor

    def __init__(
        self,
        count: Annotated[int, Range(9, 2049)] = 257,
        steps: Annotated[int, Range(1, 50_000)] = 2000,
    ) -> None:
        super().__init__()
        self.count, self.steps = count, steps

    def solve(self, channel: Channel, constraint: Constraint, rng: Rng) -> GridSolution:
        """For one trial. A channel that is itself a mixture has one solution for all trials."""
        if channel.likelihood is not None and self.known[:2] == (channel, constraint):
            return self.known[2]
        count = self.count * min(2, channel.input_dim)
        points = grid_points(channel, constraint, count, rng.device)
        costs = constraint.costs(points.double().norm(dim=1).cpu().numpy())
        if channel.likelihood is not None:
            mixture = channel.likelihood
        else:
            x = points[rng.indices(len(points), max(4, self.steps // 4) * BATCH)]
            with torch.no_grad():
                x, y = x[0], channel.sample(x, rng)[0]
            mixture = Mixture(x, y, rng)
            mixture.fit(x, y, self.steps, rng)
        with torch.no_grad():
            transitions = _transitions(mixture, points, rng)
        solved = GridSolution(points, costs, mixture, maximise_information(transitions, costs, GAP))
        self.known = channel, constraint, solved
        return solved

    def build(self, channel: Channel, constraint: Constraint, rng: Rng) -> None:
        self.channel = channel
        self.solutions = [self.solve(channel, constraint, own) for own in rng.each_trial()]
        found = np.stack([solved.solution.probability for solved in self.solutions])
        self.register_buffer("points", torch.stack([s.points for s in self.solutions]).double())
        self.register_buffer("probability", torch.from_numpy(found).to(rng.device))

    def expected_rate(self, trial: int) -> float:
        return self.solutions[trial].solution.lower

    def ceiling(self) -> float:
        return math.log(self.count) - 1.5

    def sample(self, count: int, rng: Rng) -> Tensor:
        return self.law().sample(count, rng)

    def law(self) -> InputLaw:
        return InputLaw(self.points, self.probability)
