"""Running one job in its folder, and a sweep of them."""

import sys
import time
import traceback
import uuid
from pathlib import Path

from semcomm.cli.compose import JobConfig, Plan
from semcomm.cli.launchers import launcher
from semcomm.errors import UserError, explain, require
from semcomm.files import existing
from semcomm.runs.folder import RunFolder, require_unused
from semcomm.runs.results import to_frame, write_results
from semcomm.runs.sweep import job_name, listed_jobs, runs_in, start_sweep
from semcomm.schema import Config
from semcomm.tasks.base import Task


def _out(config: Config) -> Path:
    if config.out:
        return Path(config.out).expanduser()
    name = config.names["experiment"] or config.task
    return Path("outputs", f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{uuid.uuid4().hex[:4]}")


def _swept(job: JobConfig, keys: list[str]) -> dict[str, str]:
    return {key: job.typed[key] for key in keys}


def _execute(task: Task, folder: RunFolder, swept: dict[str, str]) -> None:
    """Run the task unless the folder has finished it. A failure is recorded, then raised."""
    settings = task.settings
    folder.require_same_run(settings, task.hashes)
    with folder.locked():
        # Another process may have taken the folder between the check and the lock.
        folder.require_same_run(settings, task.hashes)
        if folder.record.get("status") == "finished":
            folder.drop_training_state()
            print(f"{folder.path} is already finished", file=sys.stderr)
            return
        facts = {"task": task.config.task, "seed": task.config.seed, "device": str(task.device)}
        folder.start(settings, **facts, swept=swept, hashes=task.hashes)
        print(f"Running in {folder.path}", file=sys.stderr)
        rows = []
        try:
            for row in task.run(folder):
                rows.append(row)
        except Exception as error:
            if not any(row.flag == "failed" for row in rows):
                rows.append(task.failure_row(getattr(error, "step", None)))
            write_results(folder / "results.csv", to_frame(rows))
            folder.note(status="failed", error=explain(error))
            raise
        write_results(folder / "results.csv", to_frame(rows))
        folder.note(status="finished")
        folder.drop_training_state()


def _report(source: Path, target: Path) -> str:
    from semcomm.reports import write_report  # matplotlib would delay the start of every run

    return f"{write_report(source, target)}\nResults are in {target}"


def run_single(job: JobConfig) -> int:
    config = job.config
    if config.task == "report":
        source = existing(config.run, "run")
        target = _out(config) if config.out else source
        if target.resolve() != source.resolve():
            require_unused(target)
        print(_report(source, source if target.resolve() == source.resolve() else target))
        return 0
    task, folder = job.make_task(), RunFolder(_out(config))
    _execute(task, folder, {})
    task.present(folder, _report(folder.path, folder.path))
    return 0


def run_sweep_job(job: JobConfig) -> None:
    """A failure stays in the job's folder, so that the other jobs go on."""
    swept, out = _swept(job, list(job.config.sweep or [])), _out(job.config)
    try:
        _execute(job.make_task(), RunFolder(out / job_name(swept)), swept)
    except (UserError, OSError) as error:
        print(f"semcomm: {job_name(swept)}: {explain(error)}", file=sys.stderr)
    except Exception:
        traceback.print_exc()


def run_sweep(plan: Plan) -> int:
    """Check every job, launch them, and build the table from their files."""
    keys, out = plan.keys or [], _out(plan.jobs[0].config)
    listed_jobs(out, keys)
    names = [job_name(_swept(job, keys)) for job in plan.jobs]
    jobs = [job.with_keys(sweep=keys, out=str(out).replace("${", "\\${")) for job in plan.jobs]
    for job, name in zip(jobs, names, strict=True):
        require(job.config.task != "report", "task=report reads one folder: leave out -m")
        task = job.make_task()
        RunFolder(out / name).require_same_run(task.settings, task.hashes)

    launch = launcher(plan)
    start_sweep(out, keys, names)
    try:
        launch(run_sweep_job, jobs, out)
    except Exception as error:  # a worker died, or the scheduler refused; finished jobs still count
        print(f"semcomm: the launcher stopped: {explain(error)}", file=sys.stderr)
    print(_report(out, out))
    failed = [run.path.name for run in runs_in(out) if run.record.get("status") != "finished"]
    failed = [name for name in failed if name in names]
    require(not failed, f"{len(failed)} of {len(names)} jobs failed: {'; '.join(failed)}")
    return 0
