"""Running a command's job, or its sweep of jobs."""

import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from semcomm.cli.compose import Plan, plan_jobs
from semcomm.cli.launchers import launcher
from semcomm.errors import UserError, explain, require
from semcomm.jobs.config import JobConfig, literal
from semcomm.jobs.reporting import report_in_place, report_on_request, require_readable
from semcomm.jobs.reruns import keys_within, with_overrides
from semcomm.jobs.running import checked_task, claimer, execute, make_task, out_folder, run_alone
from semcomm.jobs.stored import earlier_runs, with_stored
from semcomm.parts import dotted
from semcomm.resolver.request import GROUPS
from semcomm.runs.folder import RunFolder
from semcomm.runs.sweep import job_name, list_jobs, listed_jobs, require_reportable


def run_single(plan: Plan) -> int:
    job, config = plan.jobs[0], plan.jobs[0].config
    if config.task == "report":
        print(report_on_request(plan.sources, plan.report, out_folder(config), bool(config.out)))
        return 0
    require_readable(plan.report)
    task, folder = run_alone(job)
    task.present(folder, report_in_place(folder.path, plan.report))
    return 0


def _by_name(plan: Plan, out: Path) -> dict[str, JobConfig]:
    """A job is named for the swept keys that it has, so it runs once for all values of the others.

    Earlier releases named it for every key, and a folder with such a name is still used.
    """
    keys, jobs = plan.keys or [], dict[str, JobConfig]()
    listed = set(listed_jobs(out, keys))
    for job in plan.jobs:
        is_listed = job_name({key: job.typed[key] for key in keys}) in listed
        own = [key for key in keys if is_listed or key not in job.unused]
        job = job.with_keys(sweep=own, out=literal(str(out)))
        jobs.setdefault(job_name(job.swept), job)
    return jobs


def _jobs_of_stored_runs(
    plan: Plan, folders: list[RunFolder], is_earlier: bool
) -> Iterator[JobConfig]:
    """For runs that a sweep already holds, the command's job with each one's swept values."""
    templates = {job.config.names["case"]: job for job in plan.jobs}
    for folder in folders:
        stored, swept, values = folder.stored_config, folder.record["swept"], {}
        for key, text in swept.items():
            value: Any = stored
            for name in key.split("."):
                value = (value or {}).get(name)
            is_text = key in (*GROUPS, "case") or isinstance(value, str)  # a path stays as typed
            values[key] = stored["names"].get(key, text) if is_text else value
        try:
            case = swept.get("case", plan.jobs[0].config.names["case"])
            if case not in templates:
                templates[case] = plan_jobs([*plan.arguments, f"case={case}"]).jobs[0]
            job = templates[case]
            request = job.request
            replaced = {
                n for k in swept if k not in GROUPS for n in keys_within(k, request.overrides)
            }
            if "run" in swept:  # its value there is a name, and the link may have set the seed
                values["run"] = literal(stored["run"])
                seed = dict.fromkeys(request.defaults.keys() & {"seed"}, stored["seed"])
                request = replace(request, defaults=seed)
            if is_earlier:
                options = {key: value for key, value in values.items() if key in GROUPS}
                request = with_stored(
                    replace(request, overrides=request.overrides | options), stored
                )
            yield with_overrides(replace(job, request=request), dotted(values), replaced)
        except UserError as error:
            raise UserError(
                f"out: {folder.path} holds a different run, which this command can't make "
                f"({error}); choose another folder"
            ) from None


def run_sweep_job(job: JobConfig) -> None:
    """A failure stays in the job's folder, so that the other jobs go on."""
    swept, out = job.swept, out_folder(job.config)
    try:
        execute(job, make_task(job), RunFolder(out / job_name(swept)))
    except (UserError, OSError) as error:
        print(f"semcomm: {job_name(swept)}: {explain(error)}", file=sys.stderr)
    except Exception:
        traceback.print_exc()


def _start_sweep(plan: Plan, out: Path, named: dict[str, JobConfig]) -> list[JobConfig]:
    """Check the jobs and the runs that are there already, then claim a folder for each new job.

    Its folder then records the settings, inputs and code, even while the job waits in a queue.
    """
    keys, names, jobs = plan.keys or [], list(named), list(named.values())
    listed = listed_jobs(out, keys)
    stored = [RunFolder(out / name) for name in listed]
    require_reportable(stored)
    others = [run for run in stored if run.path.name not in names and run.is_claimed]
    folders = [RunFolder(out / name) for name in names]
    claims = [
        claimer(folder, job, checked_task(job, folder))
        for job, folder in zip(jobs, folders, strict=True)
    ]
    for job, run in zip(
        _jobs_of_stored_runs(plan, others, bool(earlier_runs(out))), others, strict=True
    ):
        checked_task(job, run)
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        if listed_jobs(out, keys) == listed:
            list_jobs(out, keys, names)
            for folder, claim in zip(folders, claims, strict=True):
                if not folder.is_claimed:
                    with folder.locked():
                        claim()
            return jobs
    return _start_sweep(plan, out, named)  # another command has added jobs meanwhile


def run_sweep(plan: Plan) -> int:
    """Check every job, launch them, and build the table from their files."""
    out, launch = out_folder(plan.jobs[0].config), launcher(plan)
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
