"""A key applies to the jobs that have it. One that no job has is refused."""

from collections.abc import Iterable

from semcomm.cli.catalogue import Experiment
from semcomm.errors import UserError
from semcomm.jobs.config import JobConfig, resolve_job
from semcomm.jobs.stored import agrees_with_stored
from semcomm.resolver.request import GROUPS, Request, Unused


def resolve_all(
    requests: Iterable[Request], typed: set[str], experiment: Experiment
) -> list[JobConfig]:
    """`typed` are the keys of the command line."""
    jobs, errors = [], []
    faults: dict[tuple[str, object], list[tuple[Unused | None, Request]]] = {}
    for request in requests:
        unused: dict[str, Unused] = {}
        try:
            jobs.append(resolve_job(request, unused))
        except UserError as error:
            if not unused:
                raise
            errors.append(error)  # a misspelt key may be its cause, and is named first
        case = request.overrides.get("case")
        for key in request.overrides:
            is_of_case = key not in typed and f" {key}=" in f" {experiment.cases.get(str(case))}"
            faults.setdefault((key, is_of_case and case), []).append((unused.get(key), request))
    # Where the user picks some of an experiment's jobs, its keys may be meant for the others.
    is_subset = bool(typed & ({*GROUPS, "case", "run"} - {"experiment", "budget"}))
    for (key, _), found in faults.items():
        if all(fault for fault, _ in found) and (key in typed or not is_subset):
            for fault, request in found:
                if fault and not (fault.is_harmless or agrees_with_stored(fault, request)):
                    raise fault
    for first in errors:
        raise first
    return jobs
