import json
import math
from pathlib import Path

import pandas as pd
import pytest

from semcomm.channels import Awgn
from semcomm.estimators import Mine
from semcomm.parts import options
from semcomm.reports import writing
from semcomm.reports.writing import FIGURES
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import COLUMNS, read_results

pytestmark = pytest.mark.usefixtures("no_figures")
TINY = "budget=smoke train.steps=6 train.warm_up_steps=5 train.settle_steps=2 eval.samples=512"


def metric(name, folder="run"):
    results = read_results(Path(folder, "results.csv"))
    return results[results["metric"] == name]


def test_a_run_folder_is_complete(semcomm, monkeypatch):
    monkeypatch.setattr(writing, "FIGURES", FIGURES)
    code, out, _ = semcomm("task=capacity budget=smoke snr_db=2 trials=2 unit=bits seed=5 out=run")
    assert code == 0
    assert ["bits", "exact"] in [line.split()[-2:] for line in out.splitlines()]
    assert list(pd.read_csv("run/results.csv")) == list(pd.read_csv("run/trace.csv")) == COLUMNS
    capacity = math.log2(1 + 10**0.2) / 2
    assert metric("lower")["value"].item() == pytest.approx(capacity)
    assert metric("estimate")["value"].tolist() == pytest.approx([capacity] * 2, abs=0.04)
    assert metric("estimate")["seed"].tolist() == [5, 6]
    law = pd.read_csv("run/input_law.csv").query("seed == 5")
    assert law["probability"] @ law["x"] ** 2 <= 10**0.2 * (1 + 1e-9)
    record = json.loads(Path("run/run.json").read_text())
    assert (record["format_version"], record["status"], record["seed"]) == (4, "finished", 5)
    assert all(
        Path("run", name).stat().st_size for name in ("inputs.png", "inputs.pdf", "table.tex")
    )


@pytest.mark.parametrize("model", ["nit", "atoms"])
@pytest.mark.parametrize(
    "estimator", sorted(set(options("estimator")) - {"none", "exact", "ksg", "auto"})
)
def test_every_estimator_drives_every_input(semcomm, estimator, model):
    limits = "channel=optical_mean snr_db=5 constraint.peak=6 constraint.power=5"
    assert semcomm(f"{TINY} {limits} estimator={estimator} model={model} out=run")[0] == 0
    assert 0 < metric("achieved")["value"].item() <= metric("upper")["value"].item()
    assert metric("input_power")["value"].item() <= 5 + 1e-8


def test_a_constraint_key_replaces_the_snr_or_combines_with_it(semcomm):
    semcomm("estimator=exact snr_db=20 constraint.power=3 out=replaced")
    semcomm("estimator=exact snr_db=20 constraint.peak=1 out=combined")
    replaced, combined = (metric("lower", name).iloc[0] for name in ("replaced", "combined"))
    assert replaced["value"] == pytest.approx(math.log(2))
    assert math.isnan(replaced["snr_db"])
    assert combined["value"] == pytest.approx(0.3368, abs=1e-4)
    assert (combined["constraint"], combined["kind"]) == ("power<=100 peak<=1", "lower_bound")


def test_a_users_matrix(semcomm):
    Path("z.csv").write_text("1,0\n0.5,0.5\n")
    assert semcomm("channel=matrix channel.path=z.csv out=run")[0] == 0
    assert metric("upper")["value"].item() == pytest.approx(math.log(1.25), abs=1e-4)
    Path("z.csv").write_text("1,0\n0,1\n")
    assert "different run" in semcomm("channel=matrix channel.path=z.csv out=run")[0]


@pytest.mark.parametrize(
    ("settings", "flag"),
    [
        ("snr_db=-20", ""),
        ("snr_db=60 estimator=mine", "saturated"),
        ("snr_db=40 estimator=infonce", "saturated"),
    ],
)
def test_extreme_snrs_are_right_or_flagged(semcomm, settings, flag):
    semcomm(f"budget=smoke {settings} out=run")
    row = metric("estimate").iloc[0]
    assert math.isfinite(row["value"])
    assert row["flag"] == flag
    assert flag or row["value"] == pytest.approx(metric("lower")["value"].item(), abs=0.01)


def test_an_estimate_above_the_bound_is_flagged_in_the_table(semcomm, monkeypatch):
    monkeypatch.setattr(Mine, "value", lambda self, scores: scores.joint.mean(1) * 0 + 2)
    assert "[above_bound]" in semcomm(f"{TINY} estimator=mine snr_db=0")[1]


def test_one_failed_job_leaves_a_marked_hole(semcomm, monkeypatch):
    clean = Awgn.sample
    monkeypatch.setattr(Awgn, "sample", lambda s, x, rng: clean(s, x, rng) / (x.abs().max() < 50))
    code, out, _ = semcomm(f"-m {TINY} snr_db=0,40,3 out=sweep")
    assert "1 of 3 jobs failed: snr_db=40" in code
    assert "[failed at step 1]" in out
    assert metric("estimate", "sweep")["value"].isna().tolist() == [False, True, False]


def test_a_sweep_gathers_its_jobs_and_skips_them_next_time(semcomm, monkeypatch):
    sweep = f"-m {TINY} model.width=8,16 out=sweep"
    assert semcomm(sweep, "snr_db=0,5")[0] == 0
    assert metric("estimate", "sweep")["model.width"].tolist() == ["8", "8", "16", "16"]
    assert semcomm(sweep, "snr_db=0,5,9")[2].count("already finished") == 4
    table = Path("sweep/table.md").read_text()
    Path("sweep/table.md").unlink()
    monkeypatch.setattr(writing, "FIGURES", FIGURES)
    assert semcomm("task=report run=sweep")[0] == 0
    assert Path("sweep/table.md").read_text() == table
    assert Path("sweep/capacity.png").exists()


def test_a_folder_that_holds_something_else_is_refused_untouched(semcomm):
    semcomm("estimator=exact snr_db=3 out=run")
    Path("mine").mkdir()
    Path("mine/results.csv").write_text("precious")
    before = {path: path.read_bytes() for path in Path().glob("*/*")}
    assert "snr_db is 3.0 there, 4.0 here" in semcomm("estimator=exact snr_db=4 out=run")[0]
    assert "already holds" in semcomm("-m estimator=exact snr_db=3,4 out=run")[0]
    assert "already holds" in semcomm("estimator=exact out=mine")[0]
    with RunFolder(Path("run")).locked():
        assert "another process" in semcomm("estimator=exact snr_db=3 out=run")[0]
    assert {path: path.read_bytes() for path in Path().glob("*/*")} == before
