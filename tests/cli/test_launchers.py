import joblib
import pytest
import torch

from semcomm.cli import launchers
from semcomm.cli.compose import plan_jobs
from semcomm.runs.results import read_results


def overrides(command):
    return launchers.launcher_overrides(plan_jobs(command.split()))


@pytest.mark.parametrize(
    ("command", "gpus", "expected"),
    [
        ("snr_db=range(20)", 0, ["n_jobs=8", "threads=1"]),
        ("snr_db=1,2", 0, ["n_jobs=2", "threads=4"]),
        ("snr_db=range(20) threads=3", 0, ["n_jobs=2"]),
        ("snr_db=range(20) hydra.launcher.n_jobs=4", 0, ["n_jobs=4", "threads=2"]),
        ("snr_db=range(20)", 2, ["n_jobs=2", "threads=4"]),
    ],
)
def test_joblib_shares_eight_cores(monkeypatch, command, gpus, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    found = overrides(f"-m hydra/launcher=joblib {command}")
    assert [text.removeprefix("hydra.launcher.") for text in found] == expected


def test_the_slurm_preset_composes_and_yields_to_typed_keys(monkeypatch):
    monkeypatch.setattr(launchers.shutil, "which", lambda name: name)
    command = "-m hydra/launcher=submitit_slurm hydra.launcher.mem_gb=3"
    preset = overrides(command)
    assert "hydra.launcher.max_num_timeout=100" in preset
    assert not any("mem_gb" in text for text in preset)
    assert plan_jobs([*command.split(), *preset]).jobs[0].config.threads == 2


def test_submitit_gives_the_serial_table(semcomm):
    sweep = "-m budget=smoke train.steps=5 snr_db=3 threads=1"
    assert semcomm(sweep, "hydra/launcher=submitit_local", "out=queued")[0] == 0
    semcomm(sweep, "out=serial")
    queued, serial = (read_results(f"{name}/results.csv") for name in ("queued", "serial"))
    assert queued.query("unit != 's'").equals(serial.query("unit != 's'"))
