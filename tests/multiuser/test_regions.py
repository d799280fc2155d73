import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

import semcomm
from semcomm.examples.simulators import uplink
from semcomm.multiuser.region import boundary

ADDER = [[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1]]]
SMALL = {
    "model": semcomm.MovingPoints(rows=40_000, steps=150, count=170),
    "evaluation": {"samples": 40_000},
}


def rates(result):
    return np.array([result["rate_1"], result["rate_2"], result.value])


def informations(table, first, second):
    """From the definitions: I(X1;Y | X2), I(X2;Y | X1) and I(X1,X2;Y)."""
    joint = first[:, None, None] * second[:, None] * table
    references = (
        np.einsum("a,aby->by", first, table),
        np.einsum("b,aby->ay", second, table)[:, None],
        joint.sum((0, 1)),
    )
    weights = first[:, None, None] * second[:, None]
    return [special.rel_entr(joint, weights * reference).sum() for reference in references]


def laws_of(result, number):
    rows = result.inputs[result.inputs["input"] == number]
    return [rows[rows["sender"] == sender] for sender in (1, 2)]


def test_the_boundary_is_the_convex_hull():
    found = boundary(np.array([[2, 0.5, 2.1], [0.5, 2, 2.1], [1, 1, 1.5]]))
    assert np.allclose(found, [[0, 2, 1], [0.1, 2, 1], [2, 0.1, 0], [2, 0, 0]])


def test_the_binary_adder():
    found = semcomm.rate_region(ADDER, unit="bits")
    assert rates(found) == pytest.approx([1, 1, 1.5], abs=1e-4)
    assert (found.low, found.high) == pytest.approx((1.5, math.log2(3)), abs=1e-3)
    assert found.outer["rate_1"].max() == pytest.approx(1, abs=1e-3)


def test_the_collision_channel_needs_time_sharing():
    found = semcomm.rate_region([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], unit="bits")
    assert (found.kind, found.value) == ("exact", pytest.approx(1, abs=1e-3))
    assert rates(found) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_table_against_a_search_over_all_inputs(seed):
    table = np.random.default_rng(seed).dirichlet([0.4] * 3, (2, 2))
    mean = (0.3, None) if seed else None
    found = semcomm.rate_region(table, mean=mean)
    laws = [np.array([1 - p, p]) for p in np.linspace(0, 1, 41)]
    allowed = laws[:13] if mean else laws
    truth = boundary(np.array([informations(table, a, b) for a in allowed for b in laws]))
    directions = np.array([np.cos(angles := np.linspace(0, np.pi / 2, 30)), np.sin(angles)])

    def support(vertices):
        return (vertices[["rate_1", "rate_2"]].to_numpy() @ directions).max(0)

    assert support(found.boundary) == pytest.approx(support(truth), abs=2e-3)
    assert (support(found.outer) >= support(truth) - 1e-9).all()


def test_the_gaussian_pentagon_from_a_function():
    found = semcomm.rate_region(uplink, power=(1e4, 5), evaluation={"samples": 2**17})
    truth = np.log1p([1e4, 5, 1e4 + 5]) / 2
    assert rates(found) == pytest.approx(truth, abs=0.01)
    assert found.low < truth[2] < found.high < found.low + 0.03


def test_the_inputs_of_a_quantised_channel_reach_its_boundary():
    edges = np.array([-np.inf, -2, 0, 2, np.inf])

    def quantised(x1, x2, rng):
        return np.digitize(uplink(x1, 100 * x2, rng), edges)

    found = semcomm.rate_region(quantised, peak=(2, None), power=(None, 2e-4), **SMALL)
    for _, vertex in found.boundary.iterrows():
        first, second = laws_of(found, vertex["input"])
        assert first["x"].abs().max() <= 2
        assert second["probability"] @ second["x"] ** 2 <= 2e-4 * (1 + 1e-9)
        sums = np.add.outer(first["x"].to_numpy(), 100 * second["x"].to_numpy())
        table = np.diff(special.ndtr(edges - sums[..., None]))
        true = informations(table, *(law["probability"].to_numpy() for law in (first, second)))
        reached = [vertex["rate_1"], vertex["rate_2"], vertex["rate_1"] + vertex["rate_2"]]
        assert (np.array(reached) < np.array(true) + 3 * vertex["stderr"]).all()
    assert 0.75 < found.value < found.high <= math.log(4)


def test_peak_limits_within_a_budget_of_rows():
    sent = []

    def counted(x1, x2, rng):
        sent.append(len(x1))
        return uplink(x1, x2, rng)

    found = semcomm.rate_region(counted, peak=(2, 1.5), max_rows=70_000, block=500, **SMALL)
    assert rates(found) == pytest.approx([0.6529, 0.5268, 0.9211], abs=0.015)
    assert found.low < 0.9211 < found.high
    assert (set(sent), sum(sent)) == ({500}, found["rows"])
    assert sum(sent) <= 70_000


def test_a_channel_that_outgrows_the_points_is_a_lower_bound():
    found = semcomm.rate_region(uplink, peak=(300, 1), **SMALL)
    assert (found.kind, found.flag, found.high) == ("lower_bound", "model_limited", math.inf)


@pytest.mark.parametrize("estimator", ["mine", "chi2"])
def test_the_papers_estimators(estimator):
    train = {"steps": 60, "warm_up_steps": 40, "settle_steps": 40}
    found = semcomm.rate_region("mac_awgn", power=(3, 1), estimator=estimator, train=train, **SMALL)
    shortfall = np.log1p([3, 1, 4]) / 2 - rates(found)
    assert found.outer["name"][0] == "true region"
    assert shortfall.max() < (0.05 if estimator == "mine" else 0.5)
    assert 0 < found["rate_1"] <= found.value


@pytest.mark.parametrize(
    ("channel", "keys", "message"),
    [
        (lambda a, b: a + np.roll(b, 1), {"power": 1}, "uses are independent.*memory"),
        (uplink, {}, "no constraint"),
        (uplink, {"power": (1, None)}, "no constraint"),
        (uplink, {"power": (1, 2, 3)}, "one for each of two senders"),
        (uplink, {"power": ("a", 2)}, "must be a number"),
        (uplink, {"power": 1, "train": {"steps": 5}}, "needs an estimator"),
        (uplink, {"mean": 1, "nonnegative": True, "input_dim": 2}, "scalar inputs"),
        ("awgn", {}, "mac_awgn"),
        (ADDER[0], {}, "axes x1, x2 and y"),
        ([[[0.5, 0.1]] * 2] * 2, {}, "sums to 0.6"),
        (ADDER, {"estimator": "mine"}, "no use for"),
    ],
)
def test_refusals(channel, keys, message):
    with pytest.raises(semcomm.UserError, match=message):
        semcomm.rate_region(channel, **keys)


def test_two_senders_are_refused_as_one():
    with pytest.raises(semcomm.UserError, match="task=region"):
        semcomm.channel_capacity("mac_awgn")


def test_the_command_writes_the_boundary_and_its_figure(tmp_path, monkeypatch):
    from semcomm.jobs.running import run_job

    monkeypatch.chdir(tmp_path)
    np.savetxt("adder.csv", np.reshape(ADDER, (4, 3)), delimiter=",")
    table = {"channel": "mac_table", "channel.path": "adder.csv", "unit": "bits", "out": "table"}
    run_job({"task": "region"} | table)
    vertices = pd.read_csv("table/region.csv")[["rate_1", "rate_2"]]
    assert np.allclose(vertices, [[0, 1], [0.5, 1], [1, 0.5], [1, 0]], atol=1e-3)
    assert Path("table/region.png").exists()

    function = {"channel": "function", "channel.target": "semcomm.examples.simulators.uplink"}
    keys = {"constraint.power": [10, 5], "budget": "smoke", "trials": 2, "out": "function"}
    run_job({"task": "region"} | function | keys)
    rows = pd.read_csv("function/results.csv").query("metric == 'estimate'")
    assert rows["value"].tolist() == pytest.approx([math.log(4)] * 2, abs=0.03)
    assert set(pd.read_csv("function/inputs.csv")["seed"]) == {0, 1}
