import os
from pathlib import Path

import joblib
import pytest
import torch

from semcomm.cli import launchers
from semcomm.cli.compose import plan_jobs
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import read_results

pytestmark = pytest.mark.usefixtures("no_figures")
SWEEP = "-m budget=smoke estimator=mine train.steps=5 threads=1"
SIMULATOR = """
import os, signal, time

def link(x, rng, fate):
    if fate == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.01)
    return x + rng.normal(size=x.shape)
"""


@pytest.mark.parametrize(
    ("jobs", "workers", "threads", "gpus", "expected"),
    [
        (20, -1, None, 0, (8, 1)),
        (2, -1, None, 0, (2, 4)),
        (20, -1, 3, 0, (2, 3)),
        (20, 4, None, 0, (4, 2)),
        (20, -1, None, 2, (2, 4)),
    ],
)
def test_joblib_shares_eight_cores(monkeypatch, jobs, workers, threads, gpus, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(launchers, "usable_gpus", lambda: gpus)
    assert launchers.share_cores(jobs, workers, threads, "auto") == expected


def test_work_that_stays_on_the_cpu_gets_every_core_and_says_so(semcomm, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    pools = []

    def pool(workers, *_, **keys):
        return lambda calls: pools.append((workers, [call[1][1].config.device for call in calls]))

    monkeypatch.setattr(joblib, "Parallel", pool)
    semcomm("-m estimator=exact,mine snr_db=range(9) hydra/launcher=joblib out=sweep")
    assert pools == [(8, ["cpu"] * 9), (1, ["auto"] * 9)]
    for name, device in (("exact", "cpu"), ("mine", "cuda")):
        assert RunFolder(Path(f"sweep/estimator={name},snr_db=0")).record["device"] == device


@pytest.mark.parametrize(
    ("command", "device"),
    [
        ("estimator=exact device=cuda", "cpu"),
        ("task=mi estimator=ksg data.path=pairs.csv", "cpu"),
        ("task=text model=huffman_rs", "cpu"),
        ("task=evaluate run=huffman_rs", "cpu"),
        ("task=evaluate run=deepsc", "auto"),
        ("estimator=exact channel=measured channel.path=pairs.csv", "auto"),
    ],
)
def test_a_job_takes_a_gpu_only_if_one_of_its_parts_uses_it(monkeypatch, command, device):
    monkeypatch.chdir(Path(__file__).parents[1] / "fixtures" / "release-0.2")
    assert plan_jobs(command.split()).jobs[0].config.device == device


def test_joblib_leaves_a_gpu_that_the_driver_cannot_use(monkeypatch, tmp_path):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert launchers.share_cores(20, -1, None, "auto") == (8, 1)
    with launchers.worker_device("auto", tmp_path) as device:
        assert device == "auto"


@pytest.mark.parametrize(
    ("typed", "memory"),
    [
        ("", "--mem=8GB"),
        ("hydra.launcher.mem_gb=3", "--mem=3GB"),
        ("hydra.launcher.mem_per_cpu=2G", "--mem-per-cpu=2G"),
        ("hydra.launcher.mem_per_gpu=9G", "--mem-per-gpu=9G"),
    ],
)
def test_slurm_gets_the_preset_and_one_memory_limit(semcomm, monkeypatch, tmp_path, typed, memory):
    import submitit

    for name in ("sbatch", "srun"):
        Path(name).write_text('#!/bin/sh\ncp "$1" submitted.sh\necho "Submitted batch job 7"\n')
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(submitit.Job, "wait", lambda job: None)
    semcomm(f"-m estimator=exact snr_db=1,2 hydra/launcher=submitit_slurm {typed} out=queued")
    lines = Path("submitted.sh").read_text().splitlines()
    flags = [line.removeprefix("#SBATCH ") for line in lines if line.startswith("#SBATCH")]
    assert [flag for flag in flags if flag.startswith("--mem")] == [memory]
    assert {"--requeue", "--cpus-per-task=2", "--time=240", "--job-name=semcomm"} <= set(flags)


def test_submitit_waits_for_the_others_when_a_job_is_killed(semcomm):
    Path("fated.py").write_text(SIMULATOR)
    command = (
        f"{SWEEP} channel=function channel.target=fated.link constraint.peak=2 "
        "train.settle_steps=5 train.warm_up_steps=5 eval.upper_estimate=false"
    )
    fates = "+channel.arguments.fate=killed,spared"
    message = semcomm(command, fates, "hydra/launcher=submitit_local", "out=queued")[0]
    assert "1 of 2 jobs failed" in message
    semcomm(command, "+channel.arguments.fate=spared", "out=serial")
    queued, serial = (read_results(f"{name}/results.csv") for name in ("queued", "serial"))
    queued, serial = (
        rows.query("metric == 'estimate'").dropna(subset="value") for rows in (queued, serial)
    )
    assert queued["value"].tolist() == serial["value"].tolist() != []
