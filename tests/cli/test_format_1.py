"""Run folders as release 0.1 wrote them. They must open in every later release."""

import shutil
from pathlib import Path

import pytest

from semcomm.runs.results import read_results

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
TEXT = "task=text budget=smoke data=files data.path=minutes.txt eval.snr_db=[3] eval.sentences=20"
TINY = "model.width=8 model.hidden=8 estimator.critic=mlp estimator.width=4 train.steps=20"


@pytest.fixture(autouse=True)
def _copies(semcomm):
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)


def score(folder):
    results = read_results(Path(folder, "results.csv"))
    return results.loc[results["metric"].isin(["sentence_bleu1", "wer"]), "value"].tolist()


@pytest.mark.parametrize("name", ["deepsc", "lm_jscc", "lm_ldpc"])
def test_a_link_scores_as_it_did(semcomm, name):
    assert semcomm(f"task=evaluate run={name} eval.snr_db=3 eval.sentences=20 out=again")[0] == 0
    assert score("again") == pytest.approx(score(name))
    assert semcomm(f"task=send run={name} input=minutes.txt")[0] == 0


def test_unfinished_training_resumes(semcomm):
    before = read_results(Path("unfinished/trace.csv"))
    assert semcomm(f"{TEXT} {TINY} out=unfinished")[0] == 0
    after = read_results(Path("unfinished/trace.csv"))
    assert after[: len(before)].equals(before)
    assert score("unfinished") == pytest.approx(score("deepsc"), abs=0.05)


def test_a_sweep_is_reported_skipped_and_extended(semcomm):
    table = Path("sweep/table.md").read_text()
    assert semcomm("task=report run=sweep")[0] == 0
    assert Path("sweep/table.md").read_text() == table
    code, _, err = semcomm("-m budget=smoke model=atoms estimator.width=4 snr_db=0,5 out=sweep")
    assert (code, err.count("already finished")) == (0, 1)
