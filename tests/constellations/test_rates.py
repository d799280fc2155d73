from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

import semcomm as library
from semcomm.channels import ComplexAwgn
from semcomm.channels.constellation_rates import exact_rates
from semcomm.constellations.modulations import Pam, Qam
from semcomm.errors import UserError
from semcomm.examples.simulators import complex_gaussian
from semcomm.runs.results import read_results


@pytest.mark.parametrize(
    ("order", "snr_db", "shaping", "rate", "gmi"),
    [  # by Gauss-Hermite quadrature
        (4, 0, "none", 0.67366, 0.67366),
        (16, 5, "none", 1.36770, 1.33886),
        (1024, 26, "none", 5.67528, 5.66533),
        (64, 14, "maxwell_boltzmann", 3.20459, 3.20442),
    ],
)
def test_qam_by_quadrature(order, snr_db, shaping, rate, gmi):
    found = library.channel_capacity(
        "awgn_complex", model=Qam(order, shaping=shaping, steps=150), snr_db=snr_db
    )
    assert (found.value, found["gmi"]) == pytest.approx((rate, gmi), abs=1e-4)
    assert found.kind == "exact"
    assert found["gap_to_shannon"] == pytest.approx(
        snr_db - 10 * np.log10(np.expm1(rate)), abs=2e-3
    )


def test_any_points_in_four_dimensions_agree_with_plain_sampling():
    rng = np.random.default_rng(0)
    points, probability = rng.normal(size=(8, 4)), rng.dirichlet(np.full(8, 5))
    sent = rng.choice(8, 200_000, p=probability)
    y = points[sent] + rng.normal(size=(len(sent), 4)) / np.sqrt(2)
    posterior = special.softmax(np.log(probability) - np.square(y[:, None] - points).sum(2), 1)
    density = np.log(posterior[np.arange(len(sent)), sent] / probability[sent])
    agreeing = [(np.arange(8) ^ sent[:, None]) >> bit & 1 == 0 for bit in range(3)]
    gmi = special.entr(probability).sum() + sum(
        np.log((posterior * a).sum(1)).mean() for a in agreeing
    )
    found = exact_rates(ComplexAwgn(2), points, probability)
    expected = (density.mean(), gmi, np.square(density).mean())
    assert tuple(map(float, found)) == pytest.approx(expected, abs=0.008)


def test_fading_and_scalar_laws_have_exact_rates():
    assert library.channel_capacity("awgn", model="pam", snr_db=0).value == pytest.approx(
        0.3368, abs=1e-4
    )
    gains = np.random.default_rng(0).exponential(size=400_000) * 10
    llr = 2 * gains + 2 * np.sqrt(gains) * np.random.default_rng(1).normal(size=len(gains))
    rate = 2 * (np.log(2) - np.logaddexp(0, -llr).mean())
    assert library.channel_capacity("rayleigh", model=Qam(4), snr_db=10).value == pytest.approx(
        rate, abs=0.003
    )


def test_a_black_box_gets_the_same_rates():
    found = library.channel_capacity(
        complex_gaussian, input_dim=2, model=Qam(symbols=200_000), power=10**0.5
    )
    assert (found.value, found["gmi"]) == pytest.approx((1.3677, 1.3389), abs=0.005)
    assert found["ngmi"] == pytest.approx(found["gmi"] / np.log(16))
    assert found.kind == "estimate"


def test_the_learned_receiver_undoes_what_misleads_the_gaussian_one():
    def twisted(x, rng):
        signal = x @ [1, 1j]
        return signal * np.exp(0.08j * np.abs(signal) ** 2) + complex_gaussian(0 * x, rng) @ [1, 1j]

    found = library.channel_capacity(twisted, input_dim=2, model=Qam(symbols=30_000), power=10)
    points = found.input_law[["x1", "x2"]].to_numpy() @ [1, 1j]
    moved = points * np.exp(0.08j * np.abs(points) ** 2)
    truth = exact_rates(ComplexAwgn(), np.c_[moved.real, moved.imag], np.full(16, 1 / 16))
    assert found["gmi"] == pytest.approx(float(truth.gmi), abs=0.03)
    assert found["gmi_gaussian"] < found["gmi"] - 0.2


def test_shaped_points_reach_the_record_and_can_be_sent_again(semcomm):
    setting = "channel=awgn_complex objective=gmi snr_db=10.117"
    assert (
        semcomm(f"{setting} model=qam model.shaping=geometric model.steps=200 out=shaped")[0] == 0
    )
    assert (
        semcomm(f"{setting} model=constellation model.path=shaped/input_law.csv out=again")[0] == 0
    )
    shaped, again = (
        read_results(f"{run}/results.csv").set_index("metric")["value"]
        for run in ("shaped", "again")
    )
    assert shaped["ngmi"] > 0.8
    assert again["ngmi"] == pytest.approx(shaped["ngmi"], abs=1e-6)
    assert pd.read_csv("shaped/input_law.csv")["label"].tolist() == list(range(16))


@pytest.mark.parametrize(
    ("channel", "limit", "capacity"),
    [("awgn_peak", {"snr_db": 10}, 0.9129), ("optical_mean", {"snr_db": 5}, 0.8601)],
)
def test_joint_shaping_nears_capacity_under_other_limits(channel, limit, capacity):
    model = Pam(8, shaping="joint", steps=300, symbols=80_000)
    assert library.channel_capacity(channel, model=model, **limit).value == pytest.approx(
        capacity, abs=0.02
    )


def test_shaping_backs_off_where_power_hurts():
    def folding(x, rng):
        return 4 * np.sin(x / 4 * np.pi / 2) + rng.normal(size=x.shape)

    model = Pam(2, shaping="maxwell_boltzmann", steps=100, symbols=40_000)
    found = library.channel_capacity(folding, model=model, power=60)
    assert found.value > 0.68
    assert found["input_power"] < 36


def test_points_from_python_serve_as_a_model():
    natural = library.Constellation([-3, -1, 1, 3], labels=range(4))
    own, gray, bare = (
        library.channel_capacity("awgn", model=model, snr_db=5)
        for model in (natural, Pam(4), np.array([3, -3, 1, -1]))
    )
    assert own.value == pytest.approx(gray.value)
    assert own["gmi"] < gray["gmi"] - 0.05
    assert bare["gmi"] == pytest.approx(gray["gmi"])
    assert "Gray labels" in bare.notes[0]


def test_a_sweep_over_any_number_draws_curves(semcomm):
    command = "-m channel=awgn_complex model=qam model.order=4,16 constraint.power=1,4,16 out=qam"
    assert semcomm(command, "eval.blocklength=200")[0] == 0
    assert (read_results("qam/results.csv")["metric"] == "normal_approximation").sum() == 6
    assert Path("qam/capacity.png").exists()


def test_a_capture_of_qam_gets_its_bitwise_rate(semcomm):
    rng = np.random.default_rng(0)
    x = rng.choice([-3, -1, 1, 3], (20_000, 2)) * 10**-0.25
    np.savez("qam.npz", x=x @ [1, 1j], y=1j * complex_gaussian(x, rng) @ [1, 1j])
    assert semcomm("task=mi estimator=ksg data.path=qam.npz out=run")[0] == 0
    values = read_results("run/results.csv").set_index("metric")["value"]
    assert values["gmi"] == pytest.approx(1.3389, abs=0.02)


def test_gmi_needs_labels():
    for model in ("nit", Pam(3)):
        with pytest.raises(UserError, match="objective=gmi needs"):
            library.channel_capacity("awgn", model=model, objective="gmi")
