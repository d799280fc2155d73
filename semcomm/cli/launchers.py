"""What Hydra's launchers need beside their own settings: a share of the cores, a GPU, a parent."""

import multiprocessing
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from semcomm.cli.compose import Plan
from semcomm.errors import require

WORKERS = "hydra.launcher.n_jobs"
# A job that is pre-empted or runs out of time is queued again, and resumes from its folder.
SLURM = {
    "threads": 2,
    "hydra.launcher.name": "semcomm",
    "hydra.launcher.cpus_per_task": "${threads}",
    "hydra.launcher.mem_gb": 8,
    "hydra.launcher.timeout_min": 240,
    "hydra.launcher.max_num_timeout": 100,
    "+hydra.launcher.additional_parameters.requeue": True,
}


def launcher_overrides(plan: Plan) -> list[str]:
    """Slurm's preset; or for joblib, a worker for each GPU or each `threads` cores."""
    config, typed = plan.jobs[0]
    if plan.launcher == "submitit_slurm":
        require(shutil.which("sbatch"), "hydra/launcher=submitit_slurm: sbatch isn't on the PATH")
        return [f"{key}={value}" for key, value in SLURM.items() if key.lstrip("+") not in typed]
    if plan.launcher != "joblib":
        return []
    from joblib import cpu_count  # it heeds affinity and containers, but is slow to import

    cores = cpu_count()
    gpus = torch.cuda.device_count() if config.device == "auto" else int(config.device != "cpu")
    asked = int(typed.get(WORKERS, -1))
    workers = min(len(plan.jobs), asked if asked > 0 else gpus or cores // (config.threads or 1))
    workers = max(1, workers)
    share = [] if config.threads else [f"threads={max(1, cores // workers)}"]
    return [f"{WORKERS}={workers}", *share]


def _end_with_parent() -> None:
    """A worker that outlived a killed sweep would keep its job's folder locked against a rerun."""
    name, parent = "end with parent", os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    is_worker = multiprocessing.current_process().name != "MainProcess"
    if is_worker and name not in (thread.name for thread in threading.enumerate()):
        threading.Thread(target=watch, name=name, daemon=True).start()


@contextmanager
def worker_device(launcher: str, device: str, sweep: Path) -> Iterator[str]:
    """The device for one job. Under joblib, `auto` is a GPU that no other job holds."""
    if launcher == "joblib":
        _end_with_parent()
    gpus = torch.cuda.device_count() if (launcher, device) == ("joblib", "auto") else 0
    for number in range(gpus):
        lock = FileLock(sweep / f".gpu-{number}.lock", timeout=0)
        try:
            held = lock.acquire()
        except Timeout:
            continue
        with held:
            yield f"cuda:{number}"
        return
    yield f"cuda:{os.getpid() % gpus}" if gpus else device
