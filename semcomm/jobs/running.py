"""Running one job in its folder."""

import sys
import time
import uuid
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from semcomm.errors import exit_as_failure, explain
from semcomm.files import existing
from semcomm.jobs.config import JobConfig, literal, resolve_job
from semcomm.jobs.reporting import report_in_place
from semcomm.jobs.reruns import announce_kept_settings, require_same_run
from semcomm.jobs.stored import in_their_folders
from semcomm.reports.settings import ReportSettings
from semcomm.resolver.defaults import task_class
from semcomm.resolver.request import Request
from semcomm.runs import user_code
from semcomm.runs.device import library_call
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import to_frame, write_results
from semcomm.schema import Config
from semcomm.tasks.base import Task
from semcomm.tasks.report import link_facts


def out_folder(config: Config) -> Path:
    if config.out:
        return Path(config.out).expanduser()
    name = config.names["experiment"] or config.task
    return Path("outputs", f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{uuid.uuid4().hex[:4]}")


def make_task(job: JobConfig) -> Task:
    user_code.start_job()
    with exit_as_failure():
        return job.make_task()


def checked_task(job: JobConfig, folder: RunFolder) -> Task:
    """The job's task, unless the folder holds another run or is damaged."""
    require_same_run(folder, job, {})  # before any input is read
    task = make_task(job)
    require_same_run(folder, job, task.hashes)
    folder.require_whole()
    return task


def claimer(folder: RunFolder, job: JobConfig, task: Task) -> Callable[[], None]:
    """What writes the job's settings to the folder. It doesn't keep the task's data in memory."""
    config = task.config
    facts: dict[str, Any] = {"task": config.task, "seed": config.seed, "device": str(task.device)}
    facts |= {"swept": job.swept, "hashes": task.hashes}
    if config.run:
        facts |= link_facts(RunFolder(existing(config.run, "run")))
    files = user_code.user_files(task.settings)
    return partial(folder.claim, task.settings, files, **facts)


def execute(job: JobConfig, task: Task, folder: RunFolder) -> None:
    """Run the task unless the folder has finished it. A failure is recorded, then raised."""
    with folder.locked():
        # Another process may have taken the folder between the first check and the lock.
        require_same_run(folder, job, task.hashes)
        folder.require_whole()
        if folder.is_finished:
            folder.drop_training_state()
            print(f"{folder.path} is already finished", file=sys.stderr)
            return
        claimer(folder, job, task)()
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


def run_alone(job: JobConfig) -> tuple[Task, RunFolder]:
    """A job that is no part of a sweep."""
    folder = RunFolder(out_folder(job.config))
    task = checked_task(job, folder)
    announce_kept_settings(folder, job)
    execute(job, task, folder)
    return task, folder


@library_call()
def run_job(choices: Mapping[str, Any]) -> RunFolder:
    """What the command does with these keys, such as {"task": "text", "train": {"steps": 50}}.

    The values are as for `Keys.choose`. An object is built again from its arguments, since the
    folder must be able to do so.
    """
    overrides = task_class(Request(dict(choices))).overrides(choices)
    (request,) = in_their_folders([Request(literal(overrides))])
    _, folder = run_alone(resolve_job(request))
    report_in_place(folder.path, ReportSettings())
    return folder
