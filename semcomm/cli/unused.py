"""A key applies to the jobs that have it. One that no job has is refused."""

from collections.abc import Iterable
from pathlib import Path

from semcomm.cli.catalogue import GROUPS, Experiment
from semcomm.cli.resolve import JobConfig, Request, Unused, resolve
from semcomm.errors import UserError
from semcomm.runs.records import read_record

# Before format 3, a job dropped what it had no use for of these, and its command still holds.
DROPPED_BEFORE_FORMAT_3 = ("model", "estimator", "train", "eval")


def _was_accepted(fault: Unused, request: Request) -> bool:
    out = request.overrides.get("out")
    if not (out and fault.is_idle and fault.key.partition(".")[0] in DROPPED_BEFORE_FORMAT_3):
        return False
    folder = Path(str(out)).expanduser()
    records = [*folder.glob("run.json"), *folder.glob("*/run.json")]
    return any(read_record(path)["format_version"] < 3 for path in records)


def resolve_all(
    requests: Iterable[Request], typed: set[str], experiment: Experiment
) -> list[JobConfig]:
    """`typed` are the keys of the command line."""
    jobs, errors = [], []
    faults: dict[tuple[str, object], list[tuple[Unused | None, Request]]] = {}
    for request in requests:
        unused: dict[str, Unused] = {}
        try:
            jobs.append(resolve(request, unused))
        except UserError as error:
            if not unused:
                raise
            errors.append(error)  # a misspelt key may be its cause, and is named first
        case = request.overrides.get("case")
        for key in request.overrides:
            is_of_case = key not in typed and f" {key}=" in f" {experiment.cases.get(str(case))}"
            faults.setdefault((key, is_of_case and case), []).append((unused.get(key), request))
    # Where a typed choice narrows an experiment, its keys may be meant for the jobs left out.
    is_narrowed = bool(typed & ({*GROUPS, "case", "run"} - {"experiment", "budget"}))
    for (key, _), found in faults.items():
        if all(fault for fault, _ in found) and (key in typed or not is_narrowed):
            for fault, request in found:
                if fault and not (fault.is_harmless or _was_accepted(fault, request)):
                    raise fault
    for first in errors:
        raise first
    return jobs
