"""Running one job in its folder, and a sweep of them."""

import sys
import time
import traceback
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from semcomm.cli.compose import JobConfig, Plan
from semcomm.cli.launchers import launcher
from semcomm.cli.reporting import report_in_place, report_on_request, require_readable
from semcomm.cli.reruns import as_in_release, jobs_behind, require_same_run
from semcomm.errors import UserError, exit_as_failure, explain, require
from semcomm.files import existing
from semcomm.runs import user_code
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import to_frame, write_results
from semcomm.runs.sweep import job_name, list_jobs, listed_jobs, require_reportable
from semcomm.schema import Config
from semcomm.tasks.base import Task
from semcomm.tasks.report import link_facts

T = TypeVar("T")


def _out(config: Config) -> Path:
    if config.out:
        return Path(config.out).expanduser()
    name = config.names["experiment"] or config.task
    return Path("outputs", f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{uuid.uuid4().hex[:4]}")


def _swept(job: JobConfig) -> dict[str, str]:
    return {key: job.typed[key] for key in job.config.sweep or []}


def _by_name(plan: Plan, out: Path) -> dict[str, JobConfig]:
    """A job is named for the swept keys that it has, so it runs once for all values of the others.

    Earlier releases named it for every key, and such a folder stays the job's.
    """
    keys, jobs = plan.keys or [], dict[str, JobConfig]()
    listed = set(listed_jobs(out, keys))
    for job in plan.jobs:
        is_listed = job_name({key: job.typed[key] for key in keys}) in listed
        own = [key for key in keys if is_listed or key not in job.unused]
        job = job.with_keys(sweep=own, out=str(out).replace("${", "\\${"))
        jobs.setdefault(job_name(_swept(job)), job)
    return jobs


def _claimer(folder: RunFolder, job: JobConfig, task: Task) -> Callable[[], None]:
    """It doesn't hold on to the task, whose data may be large."""
    config = task.config
    facts: dict[str, Any] = {"task": config.task, "seed": config.seed, "device": str(task.device)}
    facts |= {"swept": _swept(job), "hashes": task.hashes}
    if config.run:
        facts |= link_facts(RunFolder(existing(config.run, "run")))
    files = user_code.user_files(task.settings)
    return partial(folder.claim, task.settings, files, **facts)


def _execute(job: JobConfig, task: Task, folder: RunFolder) -> None:
    """Run the task unless the folder has finished it. A failure is recorded, then raised."""
    with folder.locked():
        # Another process may have taken the folder between the first check and the lock.
        require_same_run(folder, job, task.hashes)
        folder.require_whole()
        if folder.is_finished:
            folder.drop_training_state()
            print(f"{folder.path} is already finished", file=sys.stderr)
            return
        _claimer(folder, job, task)()
        print(f"Running in {folder.path}", file=sys.stderr)
        rows = []
        with folder.computing():
            try:
                with exit_as_failure():
                    for row in task.run(folder):
                        rows.append(row)
            except Exception as error:
                if not any(row.flag == "failed" for row in rows):
                    rows.append(task.failure_row(getattr(error, "step", None)))
                write_results(folder / "results.csv", to_frame(rows))
                folder.note(status="failed", error=explain(error))
                raise
            write_results(folder / "results.csv", to_frame(rows))
        folder.finish()


def _make_task(job: JobConfig) -> Task:
    user_code.start_job()
    with exit_as_failure():
        return job.make_task()


def _under_its_defaults(folders: list[RunFolder], check: Callable[[str | None], T]) -> T:
    """Check a command with today's defaults, and failing that, with the folders' own release's."""
    *others, last = dict.fromkeys([None, *(folder.record.get("release") for folder in folders)])
    for release in others:
        with suppress(UserError):
            return check(release)
    return check(last)


def _checked(job: JobConfig, folder: RunFolder, release: str | None) -> tuple[JobConfig, Task]:
    job = as_in_release(job, release)
    require_same_run(folder, job, {})  # before any input is read
    task = _make_task(job)
    require_same_run(folder, job, task.hashes)
    folder.require_whole()
    return job, task


def run_single(plan: Plan) -> int:
    job, config = plan.jobs[0], plan.jobs[0].config
    if config.task == "report":
        print(report_on_request(plan, _out(config), bool(config.out)))
        return 0
    folder = RunFolder(_out(config))
    job, task = _under_its_defaults([folder], partial(_checked, job, folder))
    require_readable(plan.report)
    _execute(job, task, folder)
    task.present(folder, report_in_place(folder.path, plan.report))
    return 0


def run_sweep_job(job: JobConfig) -> None:
    """A failure stays in the job's folder, so that the other jobs go on."""
    swept, out = _swept(job), _out(job.config)
    try:
        _execute(job, _make_task(job), RunFolder(out / job_name(swept)))
    except (UserError, OSError) as error:
        print(f"semcomm: {job_name(swept)}: {explain(error)}", file=sys.stderr)
    except Exception:
        traceback.print_exc()


def _start_sweep(plan: Plan, out: Path, named: dict[str, JobConfig]) -> list[JobConfig]:
    """Check the jobs and the runs that are there already, then claim a folder for each new job.

    A claim binds a job that still waits in a queue to its settings, inputs and code.
    """
    keys, names, jobs = plan.keys or [], list(named), list(named.values())
    listed = listed_jobs(out, keys)
    stored = [RunFolder(out / name) for name in listed]
    require_reportable(stored)
    others = [run for run in stored if run.path.name not in names and run.is_claimed]
    folders = [RunFolder(out / name) for name in names]

    def check(release: str | None) -> list[tuple[JobConfig, Callable[[], None]]]:
        claims = []
        for job, folder in zip(jobs, folders, strict=True):
            job, task = _checked(job, folder, release)
            claims.append((job, _claimer(folder, job, task)))
        for job, folder in zip(jobs_behind(plan, others), others, strict=True):
            _checked(job, folder, release)
        return claims

    claims = _under_its_defaults(stored, check)
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        if listed_jobs(out, keys) == listed:
            list_jobs(out, keys, names)
            for folder, (_, claim) in zip(folders, claims, strict=True):
                if not folder.is_claimed:
                    with folder.locked():
                        claim()
            return [job for job, _ in claims]
    return _start_sweep(plan, out, named)  # another command has added jobs meanwhile


def run_sweep(plan: Plan) -> int:
    """Check every job, launch them, and build the table from their files."""
    out, launch = _out(plan.jobs[0].config), launcher(plan)
    require_readable(plan.report)
    names = _by_name(plan, out)
    jobs = _start_sweep(plan, out, names)
    try:
        launch(run_sweep_job, jobs, out)
    except Exception as error:  # a worker died, or the scheduler refused; finished jobs still count
        print(f"semcomm: the launcher stopped: {explain(error)}", file=sys.stderr)
    print(report_in_place(out, plan.report))
    failed = [name for name in names if not RunFolder(out / name).is_finished]
    require(not failed, f"{len(failed)} of {len(names)} jobs failed: {'; '.join(failed)}")
    left = "; ".join(plan.unfinished)
    require(not left, f"these links aren't finished, and so weren't scored: {left}")
    return 0
