import errno
import io
import os
import sys
from pathlib import Path

import pytest

from semcomm.estimators import Classifier
from semcomm.runs.results import read_results

MODELS = ["deepsc", "deepsc_paper", "per_word", "bilstm_jscc", "lm_jscc"]
MODELS += ["huffman_rs_best", "huffman_rs", "huffman_ldpc", "lm_ldpc"]


def scores(folder):
    results = read_results(Path(folder, "results.csv"))
    results = results[~results["metric"].str.contains("second")]
    return results.set_index(["metric", "snr_db"])["value"]


@pytest.fixture
def text(semcomm, text_file):
    def run(command):
        return semcomm(f"task=text budget=smoke data=files data.path={text_file} {command}")

    return run


@pytest.mark.parametrize("model", MODELS)
def test_every_link_runs_reloads_and_sends(semcomm, text, model):
    code, out, err = text(f"model={model} channel=rician out=link")
    assert code == 0
    assert "sentence_bleu1" in out
    assert "kept 1,200 sentences" in err
    assert Path("link/examples.txt").read_text().count("received:") == 9
    assert Path("link/bleu.png").exists()

    assert semcomm("task=evaluate budget=smoke run=link out=again")[0] == 0
    assert scores("again")["bleu4"].equals(scores("link")["bleu4"])
    assert (
        semcomm("task=evaluate run=link channel=awgn eval.snr_db=inf eval.beam=2 out=clean")[0] == 0
    )
    assert scores("clean")["bleu1"].item() > 0.8

    Path("letter.txt").write_bytes("\ufeffZoë signs the report.\r\n\r\nThis house debates".encode())
    code, out, err = semcomm("task=send run=link input=letter.txt channel=awgn snr_db=40")
    assert code == 0
    assert [bool(line) for line in out.split("\n")] == [True, False, True, False]
    assert "sentence_bleu1" in err
    if model.startswith("lm_"):
        assert out == "Zoë signs the report.\n\nThis house debates\n"


def test_send_reads_standard_input_and_highlights_on_a_terminal(semcomm, text, monkeypatch):
    text("model=lm_jscc train.steps=2 out=link")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Zoe signs it all.\n" * 5)))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    code, out, err = semcomm("task=send run=link snr_db=-15 out=sent")
    assert (code, out.count("\n")) == (0, 5)
    assert "\033[1;4;31m" in err
    assert "\033" not in out
    confidence = Path("sent/confidence.txt").read_text().splitlines()
    assert [len(line.split()) for line in confidence] == [len(s.split()) for s in out.splitlines()]


def test_a_full_disk_is_one_line_and_the_rerun_ends_the_same(text, monkeypatch):
    text("out=unbroken")
    write, saves = Path.write_bytes, []

    def fill_up(path, content):
        saves.extend([path] * path.name.endswith("resume.pt"))
        if len(saves) == 2:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert "No space left" in text("out=broken checkpoint_seconds=0")[0]
    assert Path("broken/resume.pt").stat().st_size > 100
    assert text("out=broken")[0] == 0
    assert scores("broken").equals(scores("unbroken"))


def test_an_ablation_gets_paired_intervals(text):
    code, out, _ = text("-m estimator=none,mine seed=0,1 train.steps=4 train.snr_db=8 out=sweep")
    assert code == 0
    assert "paired by seed" in out
    assert Path("sweep/information.png").exists()


def test_a_symbol_estimate_above_capacity_is_flagged(text, monkeypatch):
    monkeypatch.setattr(Classifier, "value", lambda self, scores: scores.joint.mean(1) * 0 + 1.8)
    assert "[above_bound]" in text("train.steps=2 train.snr_db=8")[1]


def test_a_bandwidth_sweep_is_drawn_with_its_limits(text):
    sweep = "-m model=lm_ldpc channel=awgn,rayleigh symbols_per_word=4,8 eval.snr_db=6 out=sweep"
    assert text(sweep)[0] == 0
    assert Path("sweep/bandwidth.png").exists()
    assert (scores("sweep")["limit_symbols_per_word"] > 0).all()


def test_the_default_corpus_needs_no_network(semcomm):
    code, _, err = semcomm("task=text budget=smoke out=run")
    assert code == 0
    assert "sotu: kept 48,0" in err
    assert scores("run")["bleu1"].is_monotonic_increasing
