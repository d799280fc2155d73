"""Linear channels with Gaussian noise: their rates from samples, and bounds from their law."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import DEFAULT_GAP, NumericalSolver
from semcomm.capacity.inputs import sobol_levels
from semcomm.capacity.points.continuous import STATES, mean_over_rows, passed_misfit
from semcomm.capacity.points.simulation import Found, Simulation
from semcomm.capacity.result import MAX_EXPORTED
from semcomm.channels import Awgn
from semcomm.estimate import Estimate
from semcomm.fitting.linear_gaussian import LinearGaussianFit, Rows
from semcomm.multiuser.joint import JointChannel, both_ends, rates_at_ends
from semcomm.multiuser.region import BEST_OF_SEVERAL, Input, OuterBound, Region

MAX_GAP = 0.005  # nats that inputs of another covariance may gain on white ones
MAX_SECRECY_GAP = 0.06  # the same for a secrecy rate, whose bound the fit's errors raise


def _gaussian_points(constraint: Constraint, dimensions: int) -> Input:
    x = torch.special.ndtri(sobol_levels(MAX_EXPORTED, dimensions, torch.device("cpu")).double())
    x *= constraint.scale / x.square().sum(1).mean().sqrt()
    return Input(x.numpy(), np.full(len(x), 1 / len(x)))


def _rate(
    fit: LinearGaussianFit, x: Tensor, y: Tensor, side: slice = slice(None)
) -> tuple[float, float]:
    """The information on these columns of a white Gaussian x, given the rest, and its error.

    It is Barber and Agakov's lower bound, with the fitted model's posterior.
    """

    def densities(x: Tensor, y: Tensor) -> Tensor:
        mean, precision = fit.posterior(y)
        pull, own = (precision @ (x - mean)[..., None])[:, side], precision[:, side, side]
        distance = (pull * torch.linalg.solve(own, pull)).sum((1, 2))
        return (own.logdet() + x[:, side].square().sum(1) - distance) / 2

    return mean_over_rows(densities, x, y)


def _duality_gap(gains: Tensor, sender_dim: int) -> float:
    """The most that other covariances gain on white ones, for gains (n, senders' dimensions, k)."""
    covariance = gains.mT @ gains + torch.eye(gains.shape[2], device=gains.device)
    slope = (gains @ torch.linalg.solve(covariance, gains.mT)).mean(0)
    blocks = [rows.split(sender_dim, 1)[k] for k, rows in enumerate(slope.split(sender_dim))]
    return sum(float(sender_dim * torch.linalg.eigvalsh(b)[-1] - b.trace()) / 2 for b in blocks)


def gaussian_region(
    joint: JointChannel, simulation: Simulation, first: Rows, is_state: Tensor
) -> Region | None:
    """The pentagon of white Gaussian inputs, if the samples show that it is the whole region."""
    if not all(each.power_alone for each in joint.constraints):
        return None
    fit, size = LinearGaussianFit(first.x, first.y, is_state), joint.sender_dim
    if (misfit := passed_misfit(fit, first)) is None:
        return None
    sides, gains = (slice(size), slice(size, None), slice(None)), fit.whitened(first.y[:STATES])[0]
    gaps = np.array([_duality_gap(gains[:, side], size) for side in sides])
    if gaps.max() > MAX_GAP:
        return None

    x = simulation.rng.normal(simulation.scoring_rows(), 2 * size).double()
    y = simulation.send(x)
    rates, stderrs = np.array([_rate(fit, x, y, side) for side in sides]).T
    top = rates + BEST_OF_SEVERAL * stderrs + gaps + misfit + fit.sampling_loss
    inputs = tuple(_gaussian_points(each, size) for each in joint.constraints)
    note = "The channel is linear with Gaussian noise, so both inputs are Gaussian."
    outer = OuterBound(top, "outer bound of a fitted model")
    return Region([inputs], rates[None], stderrs[None], outer, (note,))


def _white_secrecy(fits: list[LinearGaussianFit], sides: Sequence[Rows]) -> tuple[float, float]:
    """A white input's secrecy rate on the models, or zero, and a bound on their secrecy capacity.

    The bound gives every axis the receiver's best gain and the eavesdropper's worst.
    """
    gains = (fit.whitened(side.y[:1])[0][0] for fit, side in zip(fits, sides, strict=True))
    heard, overheard = (torch.linalg.eigvalsh(gain @ gain.T).log1p() / 2 for gain in gains)
    white, bound = (heard - overheard).sum(), len(heard) * (heard.max() - overheard.min())
    return max(0.0, float(white)), max(0.0, float(bound))


def gaussian_secrecy(simulation: Simulation, first: Rows) -> Found | None:
    """The secrecy rate of a white Gaussian input, if the samples show that no input does better."""

    def fitted(rows: Rows) -> tuple[list[LinearGaussianFit], list[float], float] | None:
        """Each side's model and the most that it misses, and what another input may gain."""
        sides = both_ends(simulation, rows)
        no_state = [torch.zeros_like(side.y[0], dtype=torch.bool) for side in sides]
        fits = list(map(LinearGaussianFit, (rows.x, rows.x), (side.y for side in sides), no_state))
        misfits = [found for found in map(passed_misfit, fits, sides) if found is not None]
        white, bound = _white_secrecy(fits, sides)
        is_passed = len(misfits) == 2 and bound - white < MAX_SECRECY_GAP
        return (fits, misfits, bound - white) if is_passed else None

    if simulation.constraint.power_alone is None or not fitted(first):
        return None
    even = torch.ones_like(first.points[:, 0])
    if not (passed := fitted(simulation.draw(first.points, even, simulation.rows_left / 2))):
        return None
    fits, misfits, gap = passed
    x = simulation.rng.normal(simulation.scoring_rows(), simulation.dimensions).double()
    fresh = Rows(x, torch.arange(len(x), device=x.device), simulation.send(x))
    heard, overheard = (
        Estimate(*_rate(fit, x, side.y), above=misfit + fit.sampling_loss)
        for fit, misfit, side in zip(fits, misfits, both_ends(simulation, fresh), strict=True)
    )
    found = heard.minus(overheard)
    found = replace(found, value=max(0.0, found.value), above=found.above + gap)
    law = _gaussian_points(simulation.constraint, simulation.dimensions)
    points, probability = (torch.from_numpy(part).to(x.device) for part in law)
    note = "Both channels are linear and Gaussian, so the interval is for the secrecy capacity."
    return Found(found, points, probability, note, quantities=rates_at_ends(heard, overheard))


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
        if constraint is None:
            return math.inf
        found = channel.reference(constraint, NumericalSolver(constraint, DEFAULT_GAP))
        return found.upper if found else math.inf

    alone = [capacity(each) for each in constraints]
    gaussian = math.log1p(sum(map(_largest_variance, constraints))) / 2
    total = min(sum(alone), gaussian, capacity(_of_sum(constraints)))
    is_true = all(each.power_alone for each in constraints)
    pentagon = np.minimum([*alone, total], total)
    if math.isinf(total):
        return None
    return OuterBound(pentagon, "true region" if is_true else "outer bound")
