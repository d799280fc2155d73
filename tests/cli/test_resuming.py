"""Runs that are stopped, and then given the same command again."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from semcomm.runs.checkpoints import Checkpoint
from semcomm.runs.results import read_results

pytestmark = pytest.mark.usefixtures("no_figures")
SEARCH = "budget=smoke train.warm_up_steps=4 train.steps=10 train.settle_steps=6 eval.samples=1024"
FUNCTION = "channel=function channel.target=semcomm.examples.simulators.amplifier model.steps=10"
TEXT = "task=text budget=smoke data=files train.steps=24 eval.sentences=20 eval.snr_db=6"


def content(folder):
    results = read_results(Path(folder, "results.csv"))
    weights = [path.read_bytes() for path in sorted(Path(folder).rglob("*.safetensors"))]
    return results[~results["unit"].isin(["s", "1/s"])].to_csv(), weights


@pytest.mark.parametrize(
    ("command", "every"),
    [
        (f"{SEARCH} model=atoms trials=2", 3),
        (f"{SEARCH} channel=ma1 channel.feedback=true train.batch_size=128", 6),
        (f"{SEARCH} {FUNCTION} constraint.power=4", 11),
        ("task=mi data.path=pairs.npz estimator=mine train.steps=110 trials=2", 40),
        ("task=mi data.path=pairs.npz train.steps=20 trials=2", 2),
        (TEXT, 2),
        (f"{TEXT} model=lm_jscc", 2),
    ],
)
def test_interrupted_runs_end_as_unbroken_ones(semcomm, monkeypatch, text_file, command, every):
    x = np.random.default_rng(0).normal(size=(2, 500, 2))
    np.savez("pairs.npz", x=x[0], y=x.sum(0))
    corpus = [f"data.path={text_file}"] if command.startswith(TEXT) else []
    assert semcomm(command, *corpus, "out=whole")[0] == 0
    calls = []

    def interrupt(self):
        calls.append(None)
        if len(calls) % every == 0:
            self.save()
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "__call__", interrupt)
    codes = [130]
    while codes[-1] == 130 and len(codes) < 12:
        codes.append(semcomm(command, *corpus, "out=broken")[0])
    assert codes[1] == 130
    assert codes[-1] == 0
    assert content("broken") == content("whole")
    assert not list(Path("broken").glob("resume*"))


def test_a_killed_parallel_sweep_ends_as_a_serial_one(semcomm):
    sweep = "-m budget=smoke snr_db=0,6 threads=1 checkpoint_seconds=0.2"
    command = [sys.executable, "-P", "-m", "semcomm.train", *sweep.split(), "out=broken"]
    command += ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not list(Path("broken").glob("*/resume.pt")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    assert subprocess.run(command, capture_output=True).returncode == 0
    semcomm(sweep, "checkpoint_seconds=20", "out=whole")
    assert content("broken") == content("whole")
    assert not list(Path("broken").rglob(".*scratch*"))
