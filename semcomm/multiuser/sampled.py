"""The region of a channel that is known only by its samples.

A critic of both inputs gives a table on each sender's candidate points, and the table is solved.
New rows are drawn at its solutions, and both steps are repeated. Fresh rows score the rates.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import sobol_levels
from semcomm.capacity.points.blahut_arimoto import RANGE
from semcomm.capacity.points.discrete import EXPLORED, GAINS_LEFT, MAX_MISFIT
from semcomm.capacity.points.model_channel import MIN_LOG_SHARE, PAIRS_AT_ONCE, ModelChannel
from semcomm.capacity.points.scoring import posterior_misfit
from semcomm.capacity.points.simulation import Simulation
from semcomm.fitting.features import ChannelFeatures
from semcomm.fitting.linear_gaussian import Rows, state_columns
from semcomm.fitting.separable_critic import SeparableCritic
from semcomm.multiuser.gaussian import gaussian_region
from semcomm.multiuser.joint import JointChannel
from semcomm.multiuser.region import BEST_OF_SEVERAL, Input, OuterBound, Region
from semcomm.multiuser.table import BETWEEN, SUM_AND_ENDS, Pair, TransitionTable

# Each fit's share of the rows that are left, its share of the steps, and its learning rate.
FITS = (0.15, 0.4, 8e-3), (0.35, 0.4, 6e-3), (0.6, 0.2, 3e-3)
FIRST_POINTS, MIN_POINTS = 33, 17  # of a scalar sender
# Hellinger angles between the outputs of neighbouring points: the one aimed at, and the largest at
# which nothing much can lie between them. In Gaussian noise, an angle is half of the distance.
ANGLE, MAX_ANGLE = 0.2, 0.65
CELLS, POOL_PAIRS = 256, 2**27  # outputs of the table; pairs of inputs and outputs that fill it
NEAR, MAX_ADDED = 0.75, 0.02  # a share of the range, and the nats that the rest of it may add
ROWS_PER_LEVEL = 1000  # on average, from which the outputs that were seen count as all there are


def _reach(constraint: Constraint) -> float:
    far = [RANGE[order] * limit ** (1 / order) for order, limit in constraint.moments.items()]
    return min([constraint.interval[1], *far])


def _first_points(constraint: Constraint, dimensions: int, most: int) -> np.ndarray:
    """(m, d): a grid for a scalar. A vector's are Gaussian, and most are at a tight peak limit."""
    reach = _reach(constraint)
    if dimensions == 1:
        levels = np.linspace(0 if constraint.nonnegative else -1, 1, min(FIRST_POINTS, most) | 1)
        return reach * levels[:, None] ** (2 if constraint.mean else 1)
    x = torch.special.ndtri(sobol_levels(most, dimensions, torch.device("cpu"))).double().numpy()
    x = (np.abs(x) if constraint.nonnegative else x) * 1.3 * constraint.scale / dimensions**0.5
    x[0] = 0
    return x * reach / np.linalg.norm(x, axis=1, keepdims=True).clip(min=reach)


def _angles(table: TransitionTable) -> np.ndarray:
    """(m₁ - 1,): between sender 1's neighbouring points, where sender 2 makes them largest."""
    overlap = np.sqrt(table.transitions[1:] * table.transitions[:-1]).sum(2)
    return np.arccos(overlap.min(1).clip(max=1))


def _refined(points: np.ndarray, table: TransitionTable, most: int) -> np.ndarray:
    """Sender 1's grid, with its points moved so that the output changes at an even pace."""
    path = np.r_[0, (_angles(table) + ANGLE / 4).cumsum()]
    count = min(max(MIN_POINTS, int(path[-1] / ANGLE)), most - 1)
    return np.union1d(np.interp(np.linspace(0, path[-1], count), path, points[:, 0]), 0)[:, None]


def _cells(model: ModelChannel, sent: Tensor, pairs: Tensor) -> np.ndarray:
    """(pairs, CELLS): the model with its outputs merged. They are the outputs of the pairs `sent`.

    The first outputs stand for the cells. Each other joins the one whose posterior is nearest.
    """
    phi, sent_phi = model.critic.inputs(pairs), model.critic.inputs(sent)
    centres, table = model.psi[:CELLS], phi.new_zeros(CELLS, len(phi), dtype=torch.float64)
    for psi in model.psi.split(max(1, PAIRS_AT_ONCE // len(phi))):
        scores = torch.addmm(model.design.log(), psi, sent_phi.T).clamp_(min=MIN_LOG_SHARE)
        cell = (scores.exp_() @ sent_phi @ centres.T).argmax(1)
        shares = (psi @ phi.T).clamp_(MIN_LOG_SHARE, -MIN_LOG_SHARE).exp_()
        table.index_add_(0, cell, shares.double())
    table = table[table.sum(1) > 0]
    return (table / table.sum(0)).T.cpu().numpy()


def _scored(critic: SeparableCritic, rows: Rows, laws: list[Pair]) -> tuple[np.ndarray, np.ndarray]:
    """Pentagons (k, 3) and their standard errors. They are lower bounds, whatever the critic.

    Each rate is E[f(x₁, x₂, y) - ln E exp f], with the inner mean over the inputs to be decoded.
    """
    phi = critic.inputs(rows.points)
    first, second = (torch.from_numpy(np.array(side)).to(phi) for side in zip(*laws, strict=True))
    both, size, terms = (first[:, :, None] * second[:, None]).flatten(1), second.shape[1], []
    chunk = max(1, PAIRS_AT_ONCE // len(phi))
    for sent, psi in zip(rows.sent.split(chunk), critic.outputs(rows.y).split(chunk), strict=True):
        row, scores = torch.arange(len(sent), device=sent.device), psi @ phi.T
        ratios = scores.sub_(scores[row, sent, None]).clamp_(MIN_LOG_SHARE, 80).exp_()
        grid = ratios.unflatten(1, (-1, size))
        means = grid[row, :, sent % size] @ first.T, grid[row, sent // size] @ second.T
        terms.append(-torch.stack([*means, ratios @ both.T], 2).log())
    densities = torch.cat(terms)
    # The rows were drawn for all laws together, so each law weighs them in its own way.
    weights = (both / rows.sent.bincount(minlength=len(phi)).clamp(min=1)).T[rows.sent, :, None]
    weights /= weights.sum(0)
    rates = (weights * densities).sum(0)
    stderrs = (weights * (densities - rates)).norm(dim=0)
    return rates.double().cpu().numpy(), stderrs.double().cpu().numpy()


class SampledSearch:
    """One trial, with at most `count` pairs of points and `steps` steps of the critic."""

    def __init__(self, joint: JointChannel, simulation: Simulation, count: int, steps: int) -> None:
        self.joint, self.simulation, self.rng = joint, simulation, simulation.rng
        self.most, self.steps = math.isqrt(count), steps
        self.points = [_first_points(c, joint.sender_dim, self.most) for c in joint.constraints]
        self.random = np.random.default_rng(int(self.rng.indices(2**32, 1)))

    @property
    def costs(self) -> Pair:
        first, second = (
            constraint.costs(np.linalg.norm(points, axis=1))
            for constraint, points in zip(self.joint.constraints, self.points, strict=True)
        )
        return first, second

    @property
    def pairs(self) -> Tensor:
        return self.joint.pairs(self.points, self.rng.device)

    def _draw(self, laws: Sequence[Pair], rows: float, explored: float = EXPLORED) -> Rows:
        design = torch.from_numpy(np.mean([np.outer(*pair).ravel() for pair in laws], 0))
        design = (1 - explored) * design / design.sum() + explored / len(design)
        return self.simulation.draw(self.pairs, design.to(self.rng.device), rows)

    def _table(self, model: ModelChannel, rows: Rows) -> TransitionTable:
        cells = _cells(model, rows.points, self.pairs)
        return TransitionTable.of(cells.reshape(*map(len, self.points), -1), self.costs)

    def run(self) -> Region:
        simulation = self.simulation
        laws = [(np.exp(-self.costs[0].sum(0) / 2), np.exp(-self.costs[1].sum(0) / 2))]
        drawn = [self._draw(laws, FITS[0][0] * simulation.rows_left)]
        is_state = state_columns(drawn[0])
        if found := gaussian_region(self.joint, simulation, drawn[0], is_state):
            return found
        critic = SeparableCritic(
            ChannelFeatures(drawn[0], is_state), simulation.dimensions, self.rng
        )
        for number, (share, steps, learning_rate) in enumerate(FITS):
            if number:  # the newest rows come first, since the first ones validate
                drawn.insert(0, self._draw(laws, share * simulation.rows_left))
            x, y = torch.cat([rows.x for rows in drawn]), torch.cat([rows.y for rows in drawn])
            gain = critic.fit(x, y, math.ceil(steps * self.steps), learning_rate, self.rng)
            is_last = number == len(FITS) - 1
            pool = POOL_PAIRS // len(drawn[0].points) // (1 if is_last else 4)
            model = ModelChannel(critic, drawn[0], pool)
            table = self._table(model, drawn[0])
            if self.joint.sender_dim == 1 and not is_last:
                sides = zip(self.points, (table, table.swapped()), strict=True)
                self.points = [_refined(points, side, self.most) for points, side in sides]
                table = self._table(model, drawn[0])
            weights = SUM_AND_ENDS | BETWEEN if is_last else dict.fromkeys(SUM_AND_ENDS, 1)
            laws = table.boundary_inputs(weights, self.random)

        rates, stderrs = _scored(critic, self._draw(laws, simulation.scoring_rows(), 0), laws)
        inputs = [tuple(map(Input, self.points, pair)) for pair in laws]
        misfit = posterior_misfit(model, drawn[0], self.rng).low
        bound, doubt = self._table_bound(table, misfit)
        # Merging the outputs loses information, which shows beside the rates on fresh rows.
        lost = np.abs(rates - list(map(table.pentagon, laws))) + BEST_OF_SEVERAL * stderrs
        bound += lost.max(0) + max(GAINS_LEFT * gain, misfit)
        top = bound.clip(max=math.log(_output_levels(y)))
        outer = OuterBound(top, "outer bound of a fitted model") if top[2] < math.inf else None
        return Region(inputs, rates, stderrs, outer, (doubt,) if doubt else ())

    def _table_bound(self, table: TransitionTable, misfit: float) -> tuple[np.ndarray, str]:
        """The table's outer bound, or else infinity and why it may not hold for the channel."""
        none = np.full(3, math.inf)
        if self.joint.sender_dim > 1:
            return none, "A vector input has only a few fixed points, so others may carry more."
        if misfit > MAX_MISFIT:
            return none, "The critic misses part of what the outputs say, so more may get through."
        if max(_angles(table).max(), _angles(table.swapped()).max()) > MAX_ANGLE:
            return none, "The outputs tell neighbouring points apart, so more may carry more."
        is_near = [
            (np.abs(points[:, 0]) <= NEAR * _reach(each)) | (_reach(each) == each.peak)
            for points, each in zip(self.points, self.joint.constraints, strict=True)
        ]
        bound = table.outer_bound()
        if all(map(np.all, is_near)):
            return bound, ""
        # Points beyond the range may add as much again as its outer part does.
        added = np.abs(bound - table.within(*is_near).outer_bound())
        if added.max() > MAX_ADDED:
            return none, "The largest inputs that were tried are of use, so larger ones may be too."
        return bound + added, ""


def _output_levels(y: Tensor) -> float:
    """The number of distinct outputs where there are few, and otherwise infinity."""
    levels = len(pd.DataFrame(y.cpu().numpy()).drop_duplicates())
    return levels if levels * ROWS_PER_LEVEL <= len(y) else math.inf
