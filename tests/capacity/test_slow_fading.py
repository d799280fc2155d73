"""A state that is drawn once for each call."""

import numpy as np
import pytest
from scipy.signal import lfilter

import semcomm
from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.probe import probed
from semcomm.runs.results import read_results


def rayleigh(x, rng):
    fade, noise = rng.normal(size=2) @ [1, 1j], rng.normal(size=x.shape) @ [1, 1j]
    return (fade * (x @ [1, 1j]) + noise) / np.sqrt(2)


@pytest.mark.parametrize("block", [None, 168])
def test_the_mean_and_the_outage_rate_of_rayleigh_fading(block):
    """Against the very fades that were drawn, so that their own chance cancels."""
    gains = []

    def recorded(x, rng):
        gains.append(rng.exponential())
        return np.sqrt(gains[-1]) * x + rng.normal(size=x.shape) / np.sqrt(2)

    found = semcomm.channel_capacity(recorded, input_dim=2, power=10, outage=0.1, block=block)
    rates = np.log1p(10 * np.array(gains[-int(found["states"]) :]))
    assert found.value == pytest.approx(rates.mean(), abs=0.005)
    assert found.stderr == pytest.approx(rates.std() / np.sqrt(len(rates)), rel=0.05)
    assert found["outage_rate"] == pytest.approx(np.quantile(rates, 0.1), abs=0.02)
    assert (found.kind, found.flag) == ("estimate", "")
    assert found["rows"] <= 10**6


def test_each_state_gets_its_own_rate():
    fades = []

    def selective(x, rng):
        fades.append(rng.normal(size=3) / np.sqrt(3))
        return lfilter(fades[-1], 1, x, axis=0) + rng.normal(size=x.shape)

    found = semcomm.channel_capacity(selective, power=10, max_rows=300_000)
    gains = np.abs(np.fft.fft(fades[-int(found["states"]) :], 64)) ** 2
    assert found.value == pytest.approx(np.log1p(10 * gains).mean() / 2, abs=0.008)


def test_power_goes_to_the_input_that_is_usually_stronger():
    def unequal(x, rng):
        return x * rng.uniform(0.5, 1.5) * [1, 0.1] + rng.normal(size=x.shape)

    found = semcomm.channel_capacity(unequal, input_dim=2, power=4, max_rows=200_000)
    truth = np.log1p(4 * np.linspace(0.5, 1.5, 1001) ** 2).mean() / 2
    assert found.low < truth < found.high < found.low + 0.06


def test_a_constellation_meets_the_built_in_channel():
    given = {"model": semcomm.Qam(16), "power": 10, "outage": 0.2}
    exact = semcomm.channel_capacity("rayleigh", **given)
    found = semcomm.channel_capacity(rayleigh, input_dim=2, **given)
    assert found.low < exact.value < found.high
    assert found.value - found["gmi"] == pytest.approx(exact.value - exact["gmi"], abs=0.003)
    assert found["outage_rate"] == pytest.approx(exact["outage_rate"], abs=0.06)
    faded = semcomm.channel_capacity("awgn_complex", model=given["model"], power=-10 * np.log(0.8))
    assert exact["outage_rate"] == pytest.approx(faded.value, abs=1e-4)
    assert exact["outage_capacity"] == pytest.approx(np.log1p(-10 * np.log(0.8)))


def test_few_states_give_a_wide_interval_and_a_flag():
    found = semcomm.channel_capacity(
        rayleigh, input_dim=2, power=10, block=1008, max_rows=50_000, outage=0.01
    )
    assert found.low < 2.0146 < found.high
    flags = {row.metric: row.flag for row in found.quantities}
    assert (found.flag, flags["outage_rate"]) == ("data_limited", "data_limited")


@pytest.mark.parametrize(
    ("channel", "has_state"),
    [
        (lambda x, rng: x * rng.normal(1, 0.05) + rng.normal(size=x.shape), True),
        (lambda x, rng: x + rng.uniform(0.7, 1.3) * rng.normal(size=x.shape), True),
        (lambda x, rng: (x > 0) ^ (rng.random(x.shape) < rng.uniform(0, 0.3)), True),
        (lambda x, rng: x * (rng.random() > 0.1) + rng.normal(size=x.shape), True),
        (lambda x, rng: x * rng.normal(size=x.shape) + rng.standard_cauchy(x.shape), False),
        (lambda x, rng: (x > 0) ^ (rng.random(x.shape) < 1e-4), False),
        (lambda x, rng: x + lfilter([0.1], [1, -0.995], rng.normal(size=x.shape), axis=0), False),
        (lambda x, rng: lfilter(np.ones(200), 1, x, axis=0) + rng.normal(size=x.shape), False),
    ],
)
def test_a_state_is_told_from_noise_and_from_memory(channel, has_state):
    for seed in range(2):
        problem = Problem(semcomm.FunctionChannel(channel), semcomm.Constraint(power=10), seed=seed)
        assert probed(problem).has_state == has_state


def test_outage_from_the_command_line(semcomm):
    assert semcomm("channel=rayleigh estimator=exact snr_db=10 eval.outage=0.1 out=run")[0] == 0
    values = read_results("run/results.csv").set_index("metric")["value"]
    assert values["outage_rate"] == pytest.approx(np.log1p(-10 * np.log(0.9)))
