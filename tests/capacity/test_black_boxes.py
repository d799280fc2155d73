"""Searches on channels that offer only samples, or have vectors or memory."""

import math

import numpy as np
import pytest
import torch

from semcomm.capacity.candidates import grid_points
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.dual import upper_estimate
from semcomm.capacity.grid import Grid
from semcomm.capacity.nit import Nit
from semcomm.capacity.nit_lstm import NitLstm
from semcomm.capacity.search import CapacitySearch, SearchSettings
from semcomm.channels import Awgn, FunctionChannel, Mimo, MovingAverage, Poisson
from semcomm.channels.measured import Measured
from semcomm.estimators import DineLstm, Mine
from semcomm.estimators.negatives import vector_partners
from semcomm.examples import simulators
from semcomm.fitting.cells import Cells
from semcomm.randomness import Rng

BRIEF = SearchSettings(steps=300, warm_up_steps=60, settle_steps=100)


@pytest.mark.parametrize(
    ("function", "law", "constraint", "nats"),
    [
        (simulators.gaussian, Awgn(), Constraint(peak=10**0.4), 0.7778),
        (simulators.gaussian, Awgn(), Constraint(mean=10**0.25, nonnegative=True), 0.8601),
        (simulators.photon_counter, Poisson(), Constraint(peak=3, nonnegative=True), 0.5944),
    ],
)
def test_a_function_is_bracketed_from_both_sides(function, law, constraint, nats):
    channel, grid = FunctionChannel(function), Grid(count=129, steps=400)
    grid.build(channel, constraint, Rng(0))
    points, probability = grid.law().of_trial(0)
    constraint.audit(points, probability)
    assert nats - 0.01 < law.rate(points, probability)[0] <= nats + 2e-4
    upper = upper_estimate(grid.solutions[0], channel, 2**19, Rng(1))
    assert nats - 0.01 < upper.value < nats + 0.04


def test_the_upper_estimate_rises_for_a_poor_reference():
    channel, constraint = FunctionChannel(simulators.gaussian), Constraint(peak=2)
    solved = Grid(count=33, steps=100).solve(channel, constraint, Rng(0))
    centre = np.where(np.arange(33) == 16, 1.0, 0.0)
    poor = solved._replace(solution=solved.solution._replace(probability=centre))
    # Against the output for x = 0, the peak's divergence is 2² / 2.
    assert upper_estimate(poor, channel, 2**20, Rng(1)).value.item() == pytest.approx(2, abs=0.06)


@pytest.mark.parametrize("is_black_box", [False, True])
def test_a_vector_input_finds_water_filling(is_black_box):
    """Equal power is 0.22 nats short here."""
    law = Mimo([[2, 0], [0, 0.3]])
    box = FunctionChannel(lambda x, rng: x @ law.matrix.T + rng.normal(size=x.shape), 2)
    search = CapacitySearch(
        box if is_black_box else law, Constraint(power=2), Nit(), Mine(), Rng(0), BRIEF, 65536
    )
    assert search.run().estimate.value.item() == pytest.approx(law.capacity(2), abs=0.025)


def test_feedback_carries_more_than_any_input_without_it():
    channel, settings = (
        MovingAverage(0.5, feedback=True),
        SearchSettings(steps=400, warm_up_steps=40, settle_steps=60),
    )
    search = CapacitySearch(
        channel, Constraint(power=1), NitLstm(), DineLstm(), Rng(0), settings, 65536
    )
    assert 0.4055 + 0.08 < search.run().estimate.value.item() < 0.5462 + 0.015
    assert search.model.sample(4096, Rng(1)).square().mean() <= 1 + 1e-5


def test_without_feedback_the_input_never_hears_the_output():
    inputs = []
    for alpha in (0.0, 1.0):
        model, rng = NitLstm(), Rng(0)
        model.build(MovingAverage(alpha), Constraint(power=1), rng)
        model.output.weight.data.fill_(0.2)
        inputs.append(model.sample(640, rng))
    assert torch.equal(*inputs)


def test_near_partners_are_unbiased_and_never_the_row_itself():
    rng = Rng(0)
    places = 5 * rng.normal(1, 300, 2)
    index, weight = vector_partners(places, 256, rng)
    closeness = (-torch.cdist(places, places).square() / 4).exp()
    assert (index != torch.arange(300)[:, None]).all()
    expected = (closeness.sum() - 300) / (300 * 299)
    assert (weight * closeness.gather(2, index)).mean().item() == pytest.approx(
        expected.item(), rel=0.01
    )


def test_cells_keep_counts_apart_and_a_clipped_level_to_itself():
    rng = Rng(0)
    y = torch.stack(
        [rng.poisson(torch.full((1, 50_000), 3.0))[0], rng.normal(50_000).clamp(max=1)], 1
    ).double()
    cells = Cells(y)
    back = cells.value(cells.of(y))
    assert torch.equal(back[:, 0], y[:, 0])
    assert torch.equal(back[:, 1] == 1, y[:, 1] == 1)
    assert (back[:, 1] - y[:, 1]).abs().median() < 0.002


def pilots(tmp_path, x, y, **settings):
    np.savez(tmp_path / "pilots.npz", x=x, y=y)
    return Measured(str(tmp_path / "pilots.npz"), **settings)


def test_pilots_give_the_capacity_and_a_close_fit(tmp_path):
    random = np.random.default_rng(0)
    x = random.uniform(-(10**0.4), 10**0.4, 50_000)
    channel = pilots(tmp_path, x, simulators.gaussian(x, random), steps=400)
    fitted, scores = channel.fit(Rng(0))
    assert abs(scores["held_out_divergence"].value) < 0.005
    solved = Grid().solve(fitted, Constraint(peak=100), Rng(0))
    assert solved.solution.lower == pytest.approx(0.7778, abs=0.02)
    assert solved.cells.centres.abs().max() <= 10**0.4


@pytest.mark.parametrize(("model", "steps", "is_poor"), [("mixture", 2, True), ("gan", 300, False)])
def test_the_held_out_fit_tells_a_poor_model(tmp_path, model, steps, is_poor):
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, 20_000)
    channel = pilots(tmp_path, x, x**2 + random.normal(size=len(x)), model=model, steps=steps)
    assert (channel.fit(Rng(0))[1]["held_out_divergence"].value > 0.05) == is_poor


def test_a_constellation_is_not_interpolated(tmp_path):
    x = np.tile([-3.0, -1.0, 1.0, 3.0], 100)
    points = grid_points(
        pilots(tmp_path, x, np.sin(x)), Constraint(peak=2), 257, torch.device("cpu")
    )
    assert points.flatten().tolist() == [-1, 1]


@pytest.mark.parametrize("seed", range(5))
def test_any_raw_vector_is_made_to_meet_its_limits(seed):
    rng = Rng(seed)
    constraint = Constraint(power=math.exp(seed - 2), peak=1.5, nonnegative=seed % 2 == 0)
    probability = rng.normal(1, 30).double().softmax(1)
    points = constraint.enforce(10 * rng.normal(1, 30, 3).double(), probability)
    used = constraint.audit(points[0].numpy(), probability[0].numpy())
    assert max(used[name] / limit for name, limit in constraint.limits.items()) > 0.9


@pytest.mark.parametrize("constraint", [Constraint(peak=1), Constraint(power=1)])
def test_a_constellation_at_the_limit_but_for_rounding_is_kept(tmp_path, constraint):
    x = 0.7072 * np.tile([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j], 50)
    points = grid_points(pilots(tmp_path, x, x), constraint, 257, torch.device("cpu")).double()
    assert len(points) == 4
    assert min(constraint.audit(points.numpy(), np.full(4, 0.25))["power"], 1) > 0.99
