from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

import semcomm as library
from semcomm.capacity.streams.calls import Framing
from semcomm.capacity.streams.search import BestStream
from semcomm.channels import Channel
from semcomm.channels.with_memory import GilbertElliott, Isi, PhaseNoise
from semcomm.constellations.modulations import Pam, Qam
from semcomm.errors import UserError
from semcomm.examples.simulators import coloured_noise
from semcomm.randomness import Rng
from semcomm.receivers.sources import MarkovSource
from semcomm.runs.results import read_results


class Echo(Channel):
    """Two inputs, each with its own dicode channel."""

    input_dim = memory = 2

    def sample(self, x, rng):
        raise AssertionError("its memory lies in step")

    def step(self, x, state, rng):
        return (x - state) / 2**0.5 + rng.normal(*x.shape), x


@pytest.mark.parametrize(
    ("taps", "snr_db", "capacity"), [([1, -1], 20, 2.04403), ([1, 1, -1, -1], 0, 0.37857)]
)
def test_water_filling(taps, snr_db, capacity):
    found = library.channel_capacity(Isi(taps), snr_db=snr_db, estimator="exact")
    assert found.value == pytest.approx(capacity, abs=2e-5)


@pytest.mark.parametrize(
    ("channel", "model", "snr_db", "rate"),
    [
        (Isi([1, -1]), Pam(symbols=30_000), 5, 0.5622),
        (GilbertElliott(), Pam(symbols=30_000), None, 0.3120),
        (PhaseNoise(), Qam(4, symbols=16_000), 6, 1.2021),
    ],
)
def test_a_built_in_channel_has_its_true_rate_beside_the_estimate(channel, model, snr_db, rate):
    found = library.channel_capacity(channel, model=model, snr_db=snr_db)
    assert found["achieved"] == pytest.approx(rate, abs=0.015)
    assert found.value == pytest.approx(found["achieved"], abs=0.008)


def test_a_markov_source_beats_uniform_bits():
    model = Pam(shaping="probabilistic", symbols=200_000)
    found = library.channel_capacity(Isi([1, -1]), model=model, snr_db=0)
    assert found["achieved"] > 0.3078 + 0.012


def test_a_source_draws_by_its_table():
    source = MarkovSource(np.array([[0.9, 0.1], [0.3, 0.7]]), 1)
    symbols = source.draw(50_000, np.random.default_rng(0))
    assert source.marginal == pytest.approx([0.75, 0.25])
    assert symbols[1:][symbols[:-1] == 1].mean() == pytest.approx(0.7, abs=0.015)


def test_a_function_with_memory_is_noticed_and_water_filled(semcomm):
    target = "channel.target=semcomm.examples.simulators.coloured_noise"
    code, _, err = semcomm(f"budget=smoke channel=function {target} constraint.power=10 out=run")
    results = read_results("run/results.csv").set_index("metric")
    assert (code, results["model"].iloc[0]) == (0, "stream")
    assert "has memory" in err
    assert results["value"]["estimate"] == pytest.approx(2.028, abs=0.02)
    assert results["value"]["interval_low"] < 2.028 < results["value"]["interval_high"] < 2.09
    assert Path("run/spectrum.png").exists()


def test_a_class_with_memory_may_have_a_vector_input():
    found = library.channel_capacity(Echo(), power=2, model=BestStream(48_000))
    assert found.value == pytest.approx(2 * 0.3736, abs=0.025)
    assert found["input_power"] <= 2 + 1e-9
    low, high = found.spectrum["power"].iloc[[2, -3]]
    assert low < high / 20
    assert len(found.plot().axes) == 2


def test_pilots_with_memory_give_the_rate_at_their_own_input():
    rng = np.random.default_rng(0)
    x = np.sqrt(10) * rng.normal(size=(8000, 1))
    found = library.channel_capacity((x, coloured_noise(x, rng)), power=10)
    assert found.value == pytest.approx(2.02, abs=0.05)
    assert "own input" in found.labels["constraint"]
    assert (found.kind, found.flag, found.high) == ("lower_bound", "model_limited", np.inf)


def test_what_does_not_fit_is_refused():
    for model, cause in (("nit_lstm", "without `step`"), ("nit", "memory"), ("qam", "dimensions")):
        with pytest.raises(UserError, match=cause):
            library.channel_capacity("isi", model=model)
    with pytest.raises(UserError, match="square"):
        library.channel_capacity("phase_noise", model=Qam(20))


def test_the_filter_of_isi_is_causal_and_of_unit_energy():
    x = 1e4 * np.random.default_rng(0).normal(size=(50, 1))
    y = Framing(Isi([3, 4])).send(x, Rng(0))
    assert y == pytest.approx(lfilter([0.6, 0.8], 1, x, axis=0), abs=5)
