"""Where a sweep's jobs run: in this process, on joblib's workers, or through submitit.

`hydra/launcher` chooses, and `hydra.launcher.*` are the settings of Hydra's launcher plugins.
"""

import multiprocessing
import os
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout
from omegaconf import OmegaConf

from semcomm.cli.catalogue import Catalogue
from semcomm.cli.compose import Plan
from semcomm.errors import require
from semcomm.jobs.config import JobConfig
from semcomm.runs.device import usable_gpus

Work = Callable[[JobConfig], None]
Launch = Callable[[Work, list[JobConfig], Path], None]  # the path is the sweep's folder

SLURM_THREADS, SLURM_MEMORY_GB = 2, 8
# A job that is pre-empted or runs out of time is queued again, and resumes from its folder.
SLURM = {"name": "semcomm", "timeout_min": 240, "max_num_timeout": 100}
# submitit takes these settings as they are, and the others with the cluster's name in front.
ANY_CLUSTER = {"name", "timeout_min", "mem_gb", "nodes", "stderr_to_stdout"}
ANY_CLUSTER |= {"cpus_per_task", "gpus_per_node", "tasks_per_node"}


@dataclass
class _Remote:
    """A job as another process runs it."""

    work: Work
    job: JobConfig

    def __call__(self) -> None:
        self.work(self.job)

    def checkpoint(self) -> Any:
        """submitit calls this to queue the job again."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _serial(work: Work, jobs: list[JobConfig], out: Path) -> None:
    for job in jobs:
        work(job)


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
def worker_device(device: str, sweep: Path) -> Iterator[str]:
    """The device for one of joblib's jobs: `auto` is a GPU that no other job holds."""
    gpus = usable_gpus() if device == "auto" else 0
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


def _on_worker(work: Work, job: JobConfig, out: Path) -> None:
    _end_with_parent()
    with worker_device(job.config.device, out) as device:
        _Remote(work, job.with_keys(device=device))()


def share_cores(jobs: int, workers: int, threads: int | None, device: str) -> tuple[int, int]:
    """Workers, and threads for each. Unless `workers` > 0, one for each GPU or `threads` cores."""
    from joblib import cpu_count  # it respects CPU affinity and containers, but is slow to import

    cores, gpus = cpu_count(), usable_gpus() if device == "auto" else int(device != "cpu")
    workers = max(1, min(jobs, workers if workers > 0 else gpus or cores // (threads or 1)))
    return workers, threads or max(1, cores // workers)


def _joblib(settings: dict[str, Any], work: Work, jobs: list[JobConfig], out: Path) -> None:
    from joblib import Parallel, delayed

    # Jobs that stay on the CPU get a worker for each core, and the others one for each GPU.
    by_device = defaultdict(list)
    for job in jobs:
        by_device[job.config.device if usable_gpus() else "cpu"].append(job)
    for device, own in by_device.items():
        workers, threads = share_cores(len(own), settings["n_jobs"], own[0].config.threads, device)
        shared = [job.with_keys(threads=job.config.threads or threads) for job in own]
        run = Parallel(workers, "loky", verbose=settings["verbose"], timeout=settings["timeout"])
        run(delayed(_on_worker)(work, job, out) for job in shared)


def _submitit(
    cluster: str, settings: dict[str, Any], work: Work, jobs: list[JobConfig], out: Path
) -> None:
    import submitit

    folder = settings.pop("submitit_folder", out / ".submitit" / "%j")
    retries = {"max_num_timeout": settings.pop("max_num_timeout")} if cluster == "slurm" else {}
    executor = submitit.AutoExecutor(
        folder, cluster, **{f"{cluster}_{key}": value for key, value in retries.items()}
    )
    named = {k if k in ANY_CLUSTER else f"{cluster}_{k}": v for k, v in settings.items()}
    executor.update_parameters(**named)
    if cluster == "slurm":
        threads = settings["cpus_per_task"]
        jobs = [job.with_keys(threads=job.config.threads or threads) for job in jobs]
    for submitted in executor.submit_array([_Remote(work, job) for job in jobs]):
        submitted.wait()  # a job that was killed says so in its folder, and the others go on


def _slurm_settings(settings: dict[str, Any], typed: set[str], threads: int | None) -> dict:
    preset = SLURM | {"cpus_per_task": threads or SLURM_THREADS}
    if not typed & {"mem_per_cpu", "mem_per_gpu"}:  # sbatch takes only one of the three
        preset["mem_gb"] = SLURM_MEMORY_GB
    further = {"requeue": True} | settings["additional_parameters"]
    untyped = {key: value for key, value in preset.items() if key not in typed}
    return settings | untyped | {"additional_parameters": further}


def launcher(plan: Plan) -> Launch:
    """Checks the launcher's settings before any job starts."""
    if not plan.launcher_overrides:
        return _serial
    first = plan.jobs[0]
    node = cast(Catalogue, first.request.catalogue).compose(plan.launcher_overrides).hydra.launcher
    settings = cast(dict[str, Any], OmegaConf.to_container(node))
    keys = (text.lstrip("+").partition("=")[0] for text in plan.launcher_overrides)
    typed = {key.removeprefix("hydra.launcher.") for key in keys}
    if plan.launcher in ("basic", "joblib"):
        return _serial if plan.launcher == "basic" else partial(_joblib, settings)
    require(
        plan.launcher in ("submitit_local", "submitit_slurm"),
        f"hydra/launcher={plan.launcher} isn't supported; choose joblib or submitit_slurm",
    )
    # The plugin's own defaults for these refer to Hydra's state, which semcomm doesn't use.
    for key in {"_target_", "name", "submitit_folder"} - typed:
        del settings[key]
    if plan.launcher == "submitit_local":
        return partial(_submitit, "local", settings)
    require(shutil.which("sbatch"), "hydra/launcher=submitit_slurm: sbatch isn't on the PATH")
    return partial(_submitit, "slurm", _slurm_settings(settings, typed, first.config.threads))
