from pathlib import Path

import numpy as np
import pytest

from semcomm.runs.results import read_results

pytestmark = pytest.mark.usefixtures("no_figures")


def rows(folder="run"):
    return read_results(Path(folder, "results.csv")).set_index("metric")


@pytest.fixture
def pilots(semcomm):
    x, noise = np.random.default_rng(0).normal(size=(2, 6000))
    x = x.clip(-1, 1)
    np.savetxt("pilots.csv", np.c_[x, x + noise], delimiter=",", header="tx,rx", comments="")
    return "pilots.csv"


def test_a_module_in_the_working_folder(semcomm):
    source = "def flip(x, rng, chance):\n    return (x > 0) ^ (rng.random(x.shape) < chance)\n"
    Path("flipping.py").write_text(source)
    command = "budget=smoke channel=function channel.target=flipping.flip constraint.peak=1 out=run"
    assert semcomm(command, "+channel.arguments.chance=0.11")[0] == 0
    found = rows()["value"]
    assert [found["estimate"], found["upper_estimate"]] == pytest.approx([0.3466] * 2, abs=0.06)
    Path("flipping.py").write_text(source + "# edited\n")
    assert "different run" in semcomm(command, "+channel.arguments.chance=0.11")[0]


def test_a_vector_function_gets_the_search_on_points(semcomm):
    target = "channel.target=semcomm.examples.simulators.gaussian channel.input_dim=2"
    assert semcomm(f"budget=smoke channel=function {target} constraint.power=2 out=run")[0] == 0
    assert rows().loc["estimate", "model"] == "points"
    assert rows().loc["estimate", "value"] == pytest.approx(np.log(2), abs=0.05)


def test_pilots_narrower_than_the_constraint_say_so(semcomm, pilots):
    command = f"budget=smoke channel=measured channel.path={pilots} channel.x=tx channel.y=rx"
    code, _, err = semcomm(command, "constraint.peak=5", "estimator=exact", "out=run")
    assert code == 0
    assert "tighter than the constraint" in err
    lower = rows().loc["lower"]
    assert (lower["constraint"], lower["kind"]) == ("peak<=5 pilots -1..1", "estimate")
    assert lower["value"] == pytest.approx(0.3368, abs=0.04)
    assert "held_out_divergence" in rows().index
    assert "tighter" not in semcomm(command, "constraint.peak=0.5", "estimator=exact")[2]


def test_the_information_of_a_table(semcomm, pilots):
    command = f"task=mi budget=smoke data.path={pilots} data.x=[tx] data.y=[rx] unit=bits out=run"
    code, out, _ = semcomm(command)
    assert code == 0
    assert "not a capacity" in out
    found = rows()["value"]
    assert found["interval_low"] < found["estimate"] < found["interval_high"]
    assert found["estimate"] == pytest.approx(0.297, abs=0.04)


def test_cases_with_the_same_labels_stay_apart(semcomm):
    code, out, _ = semcomm(
        "experiment=channels seed=0 estimator=exact case=ma1-0,ma1-feedback-0 out=run"
    )
    assert code == 0
    assert all(text in out for text in ("ma1-feedback-0", "0.4055", "0.5462"))
