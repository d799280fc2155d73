"""Whether a folder holds the run that a job asks for: the same settings, inputs and user's code."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from semcomm import parts
from semcomm.cli.catalogue import GROUPS, PARTS, dotted
from semcomm.cli.compose import Plan, plan_jobs
from semcomm.cli.resolve import JobConfig, resolve
from semcomm.errors import UserError, require
from semcomm.runs.folder import RunFolder, require_unused
from semcomm.runs.migrations import RETIRED_KEYS, Settings, earlier_defaults, is_ours
from semcomm.runs.records import is_other_code

# These say where and how fast a run happens, not what it computes.
INCIDENTAL = {"out", "device", "threads", "sweep", "checkpoint_seconds", "tensorboard"}
INCIDENTAL |= {"names.budget", "names.experiment", "names.case"}
INCIDENTAL |= {"run", "input"}  # paths, whose content is hashed


def _identifying(settings: Settings) -> Settings:
    """Keys such as `seed` and `channel.k`. What lies deeper, as in `arguments`, is one value."""
    flat: Settings = {}
    for top, value in settings.items():
        if not isinstance(value, dict):
            flat |= {} if value is None else {top: value}
            continue
        for key in value:
            is_hashed = is_ours(value) and key.rpartition("_")[2] == "path"
            flat |= {} if is_hashed else {f"{top}.{key}": value[key]}
    return {key: value for key, value in flat.items() if key not in INCIDENTAL}


def _under(key: str, overrides: Settings) -> set[str]:
    return {name for name in overrides if f"{name}.".startswith(f"{key}.")}


def _with(job: JobConfig, values: Settings, without: set[str]) -> JobConfig:
    kept = {k: v for k, v in job.request.overrides.items() if k not in without}
    return resolve(replace(job.request, overrides=kept | values))


def _is_default(job: JobConfig, key: str, value: Any) -> bool:
    group, _, name = key.partition(".")
    if group in PARTS and job.config.names[group] not in parts.options(group):
        # The user's own option file may have gained the key, so only the class knows its default.
        target = parts.locate(group, job.settings[group]["_target_"])
        default = getattr(parts.parameters(target).get(name), "default", ...)
        return value == (list(default) if isinstance(default, tuple) else default)
    if not (chosen := _under(key.removeprefix("names."), job.request.overrides)):
        return True
    try:
        return value == _identifying(_with(job, {}, chosen).settings).get(key, ...)
    except UserError:
        return False


def _differences(folder: RunFolder, job: JobConfig, hashes: Mapping[str, str]) -> Iterator[str]:
    record = folder.record
    stored = folder.config
    old, new = _identifying(stored), _identifying(job.settings)
    is_older = is_other_code(record["computed_by"])
    for key in sorted(old | new, key=lambda key: not key.startswith(("task", "names."))):
        there, here = old.get(key), new.get(key, RETIRED_KEYS.get(key))
        is_new_key = is_older and key not in old and key not in stored
        if there != here and not (is_new_key and _is_default(job, key, here)):
            there, here = (side.get(key, "not set") for side in (old, new))
            yield f"{key.removeprefix('names.')} is {there} there, {here} here"
    if changed := folder.changed_user_file():
        yield f"{changed} has changed since"
    for name, there in record["hashes"].items():
        if there != (here := hashes.get(name, there)):
            yield f"an input has changed: {name} is {there[:8]} there, {here[:8]} here"


def require_same_run(folder: RunFolder, job: JobConfig, hashes: Mapping[str, str]) -> None:
    """Refuse a folder that holds anything but this very run. `hashes` are its task's."""
    if not folder.record:
        require_unused(folder.path)
    elif folder.is_claimed:
        found = next(_differences(folder, job, hashes), None)
        require(
            not found, f"out: {folder.path} holds a different run ({found}); choose another folder"
        )


def as_in_release(job: JobConfig, release: str | None) -> JobConfig:
    """The job that the same command meant in an earlier release."""
    defaults = earlier_defaults(release, job.settings) if release else {}
    return job.with_defaults(defaults) if defaults else job


def jobs_behind(plan: Plan, folders: list[RunFolder]) -> Iterator[JobConfig]:
    """For runs that a sweep already holds, the command's job with each one's swept values."""
    templates = {job.config.names["case"]: job for job in plan.jobs}
    for folder in folders:
        stored, swept, values = folder.config, folder.record["swept"], {}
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
            replaced = {
                n for k in swept if k not in GROUPS for n in _under(k, job.request.overrides)
            }
            if "run" in swept:  # its value there is a name, and the link may have set the seed
                values["run"] = stored["run"].replace("${", "\\${")
                seed = dict.fromkeys(job.request.defaults.keys() & {"seed"}, stored["seed"])
                job = replace(job, request=replace(job.request, defaults=seed))
            yield _with(job, dotted(values), replaced)
        except UserError as error:
            raise UserError(
                f"out: {folder.path} holds a different run, which this command can't make "
                f"({error}); choose another folder"
            ) from None
