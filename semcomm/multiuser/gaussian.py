"""Linear channels with Gaussian noise: their region from samples, and bounds from their law."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import DEFAULT_GAP, NumericalSolver
from semcomm.capacity.inputs import sobol_levels
from semcomm.capacity.points.continuous import STATES, mean_over_rows, passed_misfit
from semcomm.capacity.points.simulation import Simulation
from semcomm.capacity.result import MAX_EXPORTED
from semcomm.channels import Awgn
from semcomm.fitting.linear_gaussian import LinearGaussianFit, Rows
from semcomm.multiuser.region import BEST_OF_SEVERAL, Input, OuterBound, Region
from semcomm.multiuser.senders import JointChannel

MAX_GAP = 0.005  # nats that inputs of another covariance may gain on white ones


def _gaussian_points(constraint: Constraint, dimensions: int) -> Input:
    x = torch.special.ndtri(sobol_levels(MAX_EXPORTED, dimensions, torch.device("cpu")).double())
    x *= constraint.scale / x.square().sum(1).mean().sqrt()
    return Input(x.numpy(), np.full(len(x), 1 / len(x)))


def _duality_gap(gains: Tensor, sender_dim: int) -> float:
    """The most that other covariances gain on white ones, for gains (n, senders' dimensions, k)."""
    covariance = gains.mT @ gains + torch.eye(gains.shape[2], device=gains.device)
    slope = (gains @ torch.linalg.solve(covariance, gains.mT)).mean(0)
    blocks = [
        slope[k : k + sender_dim, k : k + sender_dim] for k in range(0, len(slope), sender_dim)
    ]
    return sum(float(sender_dim * torch.linalg.eigvalsh(b)[-1] - b.trace()) / 2 for b in blocks)


def gaussian_region(
    joint: JointChannel, simulation: Simulation, first: Rows, is_state: Tensor
) -> Region | None:
    """The pentagon of white Gaussian inputs, if the samples show that it is the whole region.

    Each rate is Barber and Agakov's bound on fresh rows, with the fitted model's posterior.
    """
    if not all(each.power_alone for each in joint.constraints):
        return None
    fit, size = LinearGaussianFit(first.x, first.y, is_state), joint.sender_dim
    if (misfit := passed_misfit(fit, first)) is None:
        return None
    sides, gains = (slice(size), slice(size, None), slice(None)), fit.whitened(first.y[:STATES])[0]
    gaps = np.array([_duality_gap(gains[:, side], size) for side in sides])
    if gaps.max() > MAX_GAP:
        return None

    def rate(side: slice) -> tuple[float, float]:
        def densities(x: Tensor, y: Tensor) -> Tensor:
            mean, precision = fit.posterior(y)
            pull, own = (precision @ (x - mean)[..., None])[:, side], precision[:, side, side]
            distance = (pull * torch.linalg.solve(own, pull)).sum((1, 2))
            return (own.logdet() + x[:, side].square().sum(1) - distance) / 2

        return mean_over_rows(densities, x, y)

    x = simulation.rng.normal(simulation.scoring_rows(), 2 * size).double()
    y = simulation.send(x)
    rates, stderrs = np.array([rate(side) for side in sides]).T
    top = rates + BEST_OF_SEVERAL * stderrs + gaps + misfit + fit.sampling_loss
    inputs = tuple(_gaussian_points(each, size) for each in joint.constraints)
    note = "The channel is linear with Gaussian noise, so both inputs are Gaussian."
    outer = OuterBound(top, "outer bound of a fitted model")
    return Region([inputs], rates[None], stderrs[None], outer, (note,))


def _of_sum(constraints: Sequence[Constraint]) -> Constraint | None:
    """Limits that X₁ + X₂ meets, however the two are correlated."""
    first, second = (each.limits for each in constraints)
    limits = {name: first[name] + second[name] for name in first.keys() & second.keys()}
    if "power" in limits:
        limits["power"] += 2 * math.sqrt(first["power"] * second["power"])
    is_nonnegative = all(each.nonnegative for each in constraints)
    return Constraint(**limits, nonnegative=is_nonnegative) if limits else None


def _largest_variance(constraint: Constraint) -> float:
    low, high = constraint.interval
    return min(constraint.power or math.inf, (high - low) ** 2 / 4)


def additive_bound(channel: Awgn, constraints: Sequence[Constraint]) -> OuterBound | None:
    """Of Y = X₁ + X₂ + N. The sum rate is at most that of one sender who stands for both."""

    def capacity(constraint: Constraint | None) -> float:
        found = constraint and channel.reference(
            constraint, NumericalSolver(constraint, DEFAULT_GAP)
        )
        return found.upper if found else math.inf

    alone = [capacity(each) for each in constraints]
    gaussian = math.log1p(sum(map(_largest_variance, constraints))) / 2
    total = min(sum(alone), gaussian, capacity(_of_sum(constraints)))
    is_true = all(each.power_alone for each in constraints)
    pentagon = np.minimum([*alone, total], total)
    return (
        OuterBound(pentagon, "true region" if is_true else "outer bound")
        if total < math.inf
        else None
    )
