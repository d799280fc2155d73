"""Whether a folder holds the run that a job asks for: the same settings, inputs and user's code."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from semcomm import parts
from semcomm.arguments import plain_defaults
from semcomm.errors import UserError, require
from semcomm.jobs.config import JobConfig, resolve_job
from semcomm.jobs.stored import INCIDENTAL
from semcomm.resolver.request import PARTS, Settings
from semcomm.runs.folder import RunFolder, require_unused
from semcomm.runs.migrations import is_ours

# The keys that these set are compared, and the content of `run` and `input` is hashed.
NOT_COMPARED = INCIDENTAL | {"names.budget", "names.experiment", "names.case", "run", "input"}


def _identifying(settings: Settings) -> Settings:
    """Keys such as `seed` and `channel.k`. What lies deeper, as in `arguments`, is one value."""
    flat: Settings = {}
    for top, value in settings.items():
        if not isinstance(value, dict):
            flat |= {} if value is None else {top: value}
            continue
        for key in value:
            is_hashed = is_ours(value) and parts.is_path(f"{top}.{key}")
            flat |= {} if is_hashed else {f"{top}.{key}": value[key]}
    return {key: value for key, value in flat.items() if key not in NOT_COMPARED}


def keys_within(key: str, overrides: Settings) -> set[str]:
    return {name for name in overrides if f"{name}.".startswith(f"{key}.")}


def with_overrides(job: JobConfig, values: Settings, without: set[str]) -> JobConfig:
    kept = {k: v for k, v in job.request.overrides.items() if k not in without}
    return resolve_job(replace(job.request, overrides=kept | values), {})


def _is_default(job: JobConfig, key: str, value: Any) -> bool:
    group, _, name = key.partition(".")
    option = job.config.names[group] if group in PARTS else None
    if option and job.request.catalogue.is_users(group, option):
        # The user's own option file may have gained the key, so only the class knows its default.
        keys = job.settings[group]
        defaults = plain_defaults(parts.locate(group, keys["_target_"]))
        return value == defaults.get(name, None if is_ours(keys) else ...)
    if not (chosen := keys_within(key.removeprefix("names."), job.request.overrides)):
        return True
    try:
        return value == _identifying(with_overrides(job, {}, chosen).settings).get(key)
    except UserError:
        return False


def _differences(folder: RunFolder, job: JobConfig, hashes: Mapping[str, str]) -> Iterator[str]:
    record, is_older = folder.record, folder.is_of_other_code
    old, new = _identifying(folder.stored_config), _identifying(job.settings)
    for key in sorted(old | new, key=lambda key: not key.startswith(("task", "names."))):
        there, here = old.get(key), new.get(key)
        is_added_or_removed = is_older and None in (there, here)
        if there != here and not (is_added_or_removed and _is_default(job, key, here)):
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


def announce_kept_settings(folder: RunFolder, job: JobConfig) -> None:
    """Say where an earlier release's folder differs from what the same command means today."""
    if "task" not in job.request.defaults:
        return
    with suppress(UserError):
        today = _identifying(resolve_job(replace(job.request, defaults={}), {}).settings)
        kept = [
            f"{key.removeprefix('names.')}={value}"
            for key, value in _identifying(job.settings).items()
            if today.get(key, value) != value and not key.endswith("_target_")
        ]
        if kept:
            print(f"{folder.path} keeps its stored settings: {' '.join(kept)}", file=sys.stderr)
