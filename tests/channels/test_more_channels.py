"""Photon counting, fading, several antennas and memory, against published and textbook values."""

import math

import numpy as np
import pytest
import torch
from scipy import special

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import bracket
from semcomm.channels import Awgn, Mimo, MovingAverage, NoncoherentRayleigh, Poisson, Rician
from semcomm.randomness import Rng


@pytest.mark.parametrize(
    ("law", "limits", "nats"),
    [
        (Poisson(), {"peak": 3}, 0.5944),
        (Poisson(dark=1), {"peak": 30}, 1.1563),
        (NoncoherentRayleigh(), {"power": 1}, 0.1956),
        (NoncoherentRayleigh(), {"power": 10}, 0.4992),
    ],
)
def test_brackets_hold_the_reference_capacities(law, limits, nats):
    found = bracket(law, Constraint(**limits, nonnegative=True))
    assert found.lower - 2e-4 <= nats <= found.upper + 2e-4
    assert found.upper - found.lower <= 1e-4


def test_dim_poisson_is_a_z_channel():
    miss = math.exp(-1)
    expected = math.log1p((1 - miss) * miss ** (miss / (1 - miss)))
    assert bracket(Poisson(), Constraint(peak=1, nonnegative=True)).lower == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(
    ("channel", "power", "nats"),
    [
        (Rician(), 10, math.exp(0.1) * special.exp1(0.1)),
        (MovingAverage(0.5), 1, 0.4055),
        (MovingAverage(-0.5), 10, 1.2102),
        (MovingAverage(0.5, feedback=True), 1, 0.5462),
        (MovingAverage(0.5, feedback=True), 10, 1.3295),
        (MovingAverage(0, feedback=True), 3, math.log(2)),
        (Mimo([[1, 0], [0, 1]]), 6, math.log(4)),
        (Mimo([[1, 1]]), 1.5, math.log(2)),  # beamforming
        (Mimo([[2, 0], [0, 1]]), 2, math.log(6.5 * 1.625) / 2),  # the water stands at 1.625
    ],
)
def test_closed_forms(channel, power, nats):
    assert channel.capacity(power) == pytest.approx(nats, abs=1e-4)


@pytest.mark.parametrize("law", [Poisson(dark=0.5), NoncoherentRayleigh()])
def test_samples_follow_the_law(law):
    y = law.sample(torch.full((1, 200_000, 1), 2.0), Rng(0)).double().numpy()
    outputs = law.output_grid(*law.output_window(np.array(2.0)))
    mass = law.transitions(np.array([2.0]), outputs).toarray()[0]
    assert [y.mean(), np.square(y).mean()] == pytest.approx(
        [mass @ outputs, mass @ outputs**2], rel=0.01
    )


def test_fading_has_unit_gain_and_unit_noise_per_complex_symbol():
    channel = Rician(k=3)
    y = channel.sample(torch.zeros(1, 200_000, 2), Rng(0))[0]
    assert y[:, :2].square().sum(1).mean().item() == pytest.approx(1, abs=0.01)
    assert y[:, 2].square().mean().item() == pytest.approx(1, abs=0.01)
    assert (y[:, 2] ** 2 > 0.5).float().mean().item() == pytest.approx(
        channel.gain_exceeds(0.5), abs=0.005
    )


def test_moving_average_noise_is_the_same_by_step_and_by_sequence():
    channel, rng, zero = MovingAverage(0.5), Rng(0), torch.zeros(1, 100_000, 1)
    _, state = channel.step(zero, zero, rng)
    first, state = channel.step(zero, state, rng)
    second, _ = channel.step(zero, state, rng)
    whole = channel.sample(zero, rng)
    for a, b in ((first, second), (whole[:, :-1], whole[:, 1:])):
        assert [(a * a).mean().item(), (a * b).mean().item()] == pytest.approx(
            [1.25, 0.5], abs=0.02
        )


def test_the_rate_of_a_vector_input_agrees_with_quadrature():
    corners = 2.0 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    value, stderr = Mimo(np.eye(2)).rate(corners, np.full(4, 0.25), Rng(0))
    expected = 2 * Awgn().rate(np.array([-2.0, 2.0]), np.full(2, 0.5))[0]
    assert abs(value - expected) < 3 * stderr < 0.15
