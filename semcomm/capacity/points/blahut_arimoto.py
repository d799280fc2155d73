"""Blahut-Arimoto with costs, on batches of outputs and on points that move, merge and split."""

import math

import torch
from torch import Tensor

from semcomm.capacity.points.model_channel import (
    ModelChannel,
    divergences,
    divergences_and_slopes,
    transitions,
)
from semcomm.capacity.points.simulation import Simulation

RANGE = {1: 12.0, 2: 4.0}  # of the inputs at first, in units of the allowed mean or deviation
EDGE, AT_EDGE = 0.9, 0.05  # where the range's edge starts; the share of a limit allowed there
FLOOR = 2e-3  # the probability that all points share evenly, so that any can grow again
OUTPUTS_PER_LEVEL, BATCH_LIMITS = 100, (3072, 8192)  # e^rate levels can be told apart
MAX_PAIRS, STEP_LIMITS = 7e8, (60, 120)  # of inputs and outputs in one solve
STRIDE = 0.15  # of a point's first steps, as a share of the resolution
SETTLING_STEPS, SETTLING_PAIRS = 32, 2**23
SAME_OUTPUTS = 0.01  # the squared Hellinger distance under which points merge, at a nat or more
NEW_SHARE = 0.3  # of the points in each round, which are drawn anew over the whole range


class WeightedPoints:
    """An input law, with further points of little weight that climb the dual objective.

    That objective is D(W(· | x)‖output law) - Σ λ cost(x). Each step multiplies a point's
    probability by its exponential, moves the point up its gradient, and adjusts λ to the costs.
    """

    def __init__(self, simulation: Simulation, count: int) -> None:
        self.simulation, self.rng, self.stretch = simulation, simulation.rng, 1.0
        self.points = self.random_points(count)
        self.probability = torch.full_like(self.points[:, 0], 1 / count)
        self.multipliers = self.points.new_zeros(len(simulation.constraint.moments))
        self.rate = 0.0  # nats, on the model

    @property
    def radius(self) -> float:
        """Of the range in which points lie."""
        constraint = self.simulation.constraint
        far = [
            self.stretch * RANGE[k] * limit ** (1 / k) for k, limit in constraint.moments.items()
        ]
        return min([constraint.interval[1], *far])

    @property
    def leans_on_edge(self) -> bool:
        """Whether the law would use inputs beyond the range, which the peak limit allows."""
        if self.radius == self.simulation.constraint.interval[1]:
            return False
        at_edge = self.probability * (self.points.norm(dim=1) > EDGE * self.radius)
        spent = self.simulation.costs(self.points) @ at_edge
        return bool(spent.max() > AT_EDGE + 2 * FLOOR * NEW_SHARE * (self.stretch * RANGE[2]) ** 2)

    @property
    def resolution(self) -> float:
        """About how far apart two points must be to be told apart."""
        return math.exp(-self.rate / self.simulation.dimensions)

    def _in_range(self, x: Tensor) -> Tensor:
        x = x.clamp(min=0) if self.simulation.constraint.nonnegative else x
        return x * (self.radius / x.norm(dim=1, keepdim=True).clamp(min=self.radius))

    def random_points(self, count: int) -> Tensor:
        """Mostly Gaussian and wider than the limits, with corners of cubes and all other sizes."""
        constraint, size = self.simulation.constraint, self.simulation.dimensions
        x = self.rng.normal(count, size) * (1.3 if constraint.moments else 1.0)
        tenth, levels = count // 10, self.rng.uniform(count, 1)
        directions = x / x.norm(dim=1, keepdim=True)
        x[:tenth] = x[:tenth].sign()
        x[tenth : 2 * tenth] *= 50 ** -levels[:tenth]
        x[2 * tenth : 4 * tenth] = (directions * self.radius * levels ** (1 / min(2, size)))[
            2 * tenth : 4 * tenth
        ]
        return self._in_range(x.abs() if constraint.nonnegative else x)

    def start(self, model: ModelChannel) -> None:
        """Weights that fall with the cost until they meet the limits, and their rate."""
        costs = self.simulation.costs(self.points)
        for slope in [0.0, *(0.02 * 1.2**k for k in range(45))]:
            self.probability = (-slope * costs.sum(0)).softmax(0)
            if (costs @ self.probability <= 1).all():
                break
        phi, psi = model.critic.inputs(self.points), model.batch(BATCH_LIMITS[1])
        self.rate = max(0.0, float(self.probability @ divergences(phi, self.probability, psi)))
        self.multipliers += self.simulation.dimensions * (1 - self.resolution**2) / 2 * (slope > 0)

    @property
    def _batch_size(self) -> int:
        wanted = OUTPUTS_PER_LEVEL * math.exp(self.rate)
        return int(min(max(wanted, BATCH_LIMITS[0]), BATCH_LIMITS[1]))

    def bonus(self, x: Tensor, outputs: int) -> Tensor:
        """(m,): nats that each point gains besides its divergence, with their gradient in x.

        A subclass with further terms in its objective finds them from so many outputs.
        """
        return x.new_zeros(len(x))

    def _direction(self, x: Tensor, gradient: Tensor) -> Tensor:
        """The gradient, less the part that points out of the range at its boundary."""
        if self.simulation.constraint.nonnegative:
            gradient = gradient.where((x > 0) | (gradient > 0), 0)
        outward = (gradient * x).sum(1, keepdim=True).clamp(min=0) / self.radius**2
        return gradient - outward * x * (x.norm(dim=1, keepdim=True) > 0.999 * self.radius)

    def _reweigh(self, divergence: Tensor, pace: float) -> Tensor:
        """One step of the probabilities, of a length up to 1. Returns each cost's price.

        By the method of multipliers, that is λ plus a term for the cost's present excess.
        """
        p, costs = self.probability, self.simulation.costs(self.points)
        # Where the outputs of all inputs are alike, the probabilities can take longer steps.
        curvature, spent = max(1e-3, -math.expm1(-2 * self.rate)), costs @ p
        variance = (costs.square() @ p - spent.square()).clamp(min=0.5)
        excess = curvature * (spent - 1).clamp(-1, 1) / variance
        self.multipliers = (self.multipliers + 0.25 * pace * excess).clamp(min=0)
        prices = (self.multipliers + excess).clamp(min=0)
        profit = divergence - prices @ costs
        change = (pace / curvature * (profit - p @ profit)).clamp(-1, 1)
        self.probability = (p.log() + change).softmax(0).clamp(min=FLOOR / len(p))
        self.probability /= self.probability.sum()
        return prices

    def solve(self, model: ModelChannel, length: float = 1.0) -> None:
        """Move the points and weigh them, in steps that shrink. `length` scales their number."""
        size, stride = self._batch_size, STRIDE * self.resolution
        steps = min(max(MAX_PAIRS / (size * len(self.points)), STEP_LIMITS[0]), STEP_LIMITS[1])
        momentum, power, rates = torch.zeros_like(self.points), 0 * self.points[:, :1], []
        for step in range(steps := int(length * steps)):
            left, x = 1 - step / steps, self.points.detach().requires_grad_()
            with torch.enable_grad():
                phi, bonus = model.critic.inputs(x), self.bonus(x, size)
            divergence, slope = divergences_and_slopes(phi, self.probability, model.batch(size))
            rates.append(self.probability @ divergence)
            prices = self._reweigh(divergence + bonus, 0.7 * left)
            with torch.enable_grad():
                objective = (phi * slope).sum() + (bonus - prices @ self.simulation.costs(x)).sum()
            gradient = self._direction(self.points, torch.autograd.grad(objective, x)[0])
            momentum.lerp_(gradient, max(0.4, 1 / (step + 1)))
            power.lerp_(gradient.square().mean(1, keepdim=True), max(0.05, 1 / (step + 1)))
            move = stride * left * momentum / (power.sqrt() + 1e-9)
            self.points = self._in_range(self.points + move)
        self.rate = max(0.0, float(torch.stack(rates[steps // 2 :]).mean()))

    def settle(self, model: ModelChannel) -> None:
        """Weigh the points where they are, on larger batches, which have less bias and noise."""
        phi, size = model.critic.inputs(self.points), SETTLING_PAIRS // len(self.points)
        for step in range(SETTLING_STEPS):
            divergence = divergences(phi, self.probability, model.batch(size))
            self._reweigh(divergence + self.bonus(self.points, size), 4 / (step + 5))

    def merge(self, model: ModelChannel) -> None:
        """Each point takes the probability of less likely ones that have about its outputs."""
        phi = model.critic.inputs(self.points)
        roots = transitions(phi, model.batch(self._batch_size))[0].sqrt_()
        is_same = (roots @ roots.T > 1 - SAME_OUTPUTS * min(1.0, self.rate)).cpu().numpy()
        least = FLOOR / len(phi)
        mass = (self.probability - least).clamp(min=0).cpu().numpy()
        merged = 0 * mass
        for point in (-mass).argsort(kind="stable"):
            if mass[point] > 0:
                is_same[point, point] = True
                merged[point], mass[is_same[point]] = mass[is_same[point]].sum(), 0
        self.probability = torch.from_numpy(merged).to(phi.device) + least
        self.probability /= self.probability.sum()

    @property
    def is_used(self) -> Tensor:
        """(m,): the points of the law, as opposed to those that only search."""
        return self.probability > 4 * FLOOR / len(self.points)

    def renew(self, count: int) -> None:
        """Keep the likeliest points, split those into copies nearby, and add random ones."""
        self.stretch *= 2 if self.leans_on_edge else 1
        new = int(NEW_SHARE * count)
        kept = self.probability.topk(min(int(self.is_used.sum()), count - new)).indices
        points, mass = self.points[kept], self.probability[kept]
        levels = self.rng.uniform(count - new - len(kept))
        cumulative = (mass.sqrt() / mass.sqrt().sum()).cumsum(0)
        parents = torch.searchsorted(cumulative, levels).clamp(max=len(kept) - 1)
        offsets = self.rng.normal(len(parents), points.shape[1])
        copies = points[parents] + 0.5 * self.resolution * offsets
        children = parents.bincount(minlength=len(kept))
        shares = mass / (1 + children / 4).clamp(max=1.5)
        copied = ((mass - shares) / children.clamp(min=1))[parents]
        self.points = torch.cat([points, self._in_range(copies), self.random_points(new)])
        self.probability = torch.cat([shares, copied, mass.new_full((new,), FLOOR / count)])
        self.probability /= self.probability.sum()
