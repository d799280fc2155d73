"""Sweeps over unlike models, and task=evaluate of all their links."""

import shutil
from pathlib import Path

import pytest

from semcomm.cli.compose import plan_jobs
from semcomm.errors import UserError
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import read_results
from semcomm.runs.sweep import runs_in

pytestmark = pytest.mark.usefixtures("no_figures")
FIXTURES = Path(__file__).parents[1] / "fixtures" / "release-0.2"
SCORING = "eval.snr_db=3 eval.sentences=8"


def names(sweep):
    return [run.path.name for run in runs_in(Path(sweep))]


def test_a_mixed_sweep_and_its_evaluation(semcomm, text_file):
    train = (
        f"-m task=text budget=smoke data=files data.path={text_file} {SCORING} seed=4 out=links "
        "model=bilstm_jscc,huffman_rs train.steps=2 channel=awgn"
    )
    assert semcomm(train, "model.width=4,8")[0] == 0
    learned = [f"model=bilstm_jscc,model.width={width}" for width in (4, 8)]
    assert names("links") == [*learned, "model=huffman_rs"]

    evaluate = f"task=evaluate {SCORING} out=scored"
    assert semcomm(evaluate, f"run=[links/{learned[1]},links/*huffman_rs]")[0] == 0
    code, _, err = semcomm(evaluate, "run=links")
    assert (code, err.count("already finished"), err.count("Running in")) == (0, 2, 1)
    assert semcomm(evaluate, f"run=[links/{learned[0]}]")[0] == 0
    own, again = (
        read_results(Path(name, "results.csv")).query("metric == 'wer'")
        for name in ("links", "scored")
    )
    assert set(zip(again["channel"], again["seed"], strict=True)) == {("awgn", 4)}
    assert sorted(again["value"]) == pytest.approx(sorted(own["value"]))
    assert semcomm("task=report run=[links,scored] out=both")[0] == 0
    pooled = read_results(Path("both/results.csv")).query("metric == 'wer'")
    assert list(pooled["system"]) == [
        "BiLSTM JSCC, width 4",
        "BiLSTM JSCC, width 8",
        "Huffman + RS",
    ]


def test_a_folder_of_links_combines_with_cases_and_an_unfinished_one_is_named(semcomm):
    for name in ("huffman_rs", "deepsc-unfinished", "mi"):
        shutil.copytree(FIXTURES / name, Path("links", "old", name))
    shutil.copy(FIXTURES / "minutes.txt", ".")
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/again.yaml").write_text(
        "# @package _global_\ndefaults: [override /task: evaluate]\n"
        "run: ${oc.env:NO_SUCH_NAME,links}\ncases: {own: seed=0, plain: channel=awgn}\n"
    )
    code = semcomm(f"--config-dir conf experiment=again {SCORING} out=scored")[0]
    assert "weren't scored: links/old/deepsc-unfinished" in code
    runs = runs_in(Path("scored"))
    assert [run.config["names"]["channel"] for run in runs] == ["rayleigh", "awgn"]
    assert all(run.is_finished and run.record["swept"]["run"] == "old/huffman_rs" for run in runs)


def test_an_experiments_key_may_be_for_a_case_that_is_left_out(tmp_path):
    (tmp_path / "experiment").mkdir()
    path = tmp_path / "experiment" / "two.yaml"
    text = (
        "# @package _global_\ntrain: {steps: 5}\ncases: {a: estimator=exact, b: estimator=mine}\n"
    )
    command = ["--config-dir", str(tmp_path), "experiment=two"]
    path.write_text(text)
    assert [job.config.train and job.config.train.steps for job in plan_jobs(command).jobs] == [
        None,
        5,
    ]
    assert plan_jobs([*command, "case=a"]).jobs
    with pytest.raises(UserError, match=r"no use for train\.clip"):
        plan_jobs([*command, "case=a", "train.clip=2"])
    path.write_text(text.replace("steps", "stpes"))
    with pytest.raises(UserError, match=r"train\.stpes"):
        plan_jobs(command)


def test_an_earlier_releases_command_keeps_the_keys_that_it_dropped(semcomm):
    shutil.copytree(FIXTURES / "capacity-exact", "run")
    command = "budget=smoke estimator=exact channel=optical_peak snr_db=3 train.steps=5"
    assert "already finished" in semcomm(command, "out=run")[2]
    assert "no use for" in semcomm(command, "out=new")[0]
    assert RunFolder(Path("run")).is_finished
