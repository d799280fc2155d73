"""In an earlier release's folder, a command takes the stored settings as its defaults.

So it resumes although the defaults have changed, unless what the user typed contradicts them.
"""

from dataclasses import replace
from pathlib import Path

from semcomm import parts
from semcomm.jobs.config import literal
from semcomm.resolver.request import GROUPS, PARTS, Request, Settings, Unused
from semcomm.runs.folder import RunFolder
from semcomm.runs.migrations import is_ours
from semcomm.runs.search import is_run_or_sweep
from semcomm.runs.sweep import runs_in

# These say where and how fast a run happens, not what it computes.
INCIDENTAL = {"out", "device", "threads", "sweep", "checkpoint_seconds", "tensorboard"}
CHOICES = (*GROUPS, "case", "run")  # on which other keys' defaults depend


def _as_overrides(stored: Settings, request: Request) -> Settings:
    """But for the keys that the user's own option files set, which count as typed."""
    names = {group: name for group, name in stored["names"].items() if name and group in PARTS}
    found = {top: value for top, value in stored.items() if top not in INCIDENTAL} | names
    if stored["names"]["budget"] in parts.options("budget"):
        found["budget"] = stored["names"]["budget"]
    for top, keys in stored.items():
        if not isinstance(keys, dict):
            continue
        own = {"_target_"} if is_ours(keys) else set()
        if top in names and request.catalogue.is_users(top, names[top]):
            own |= request.catalogue.option(top, names[top]).keys()
        found |= {f"{top}.{key}": value for key, value in keys.items() if key not in own}
    has_no_option = {*PARTS, "names"} - names.keys()
    return {
        key: literal(value)
        for key, value in found.items()
        if key.partition(".")[0] not in has_no_option and ("." in key or type(value) is not dict)
    }


def with_stored(request: Request, stored: Settings) -> Request:
    """Unless the request chooses another option, for which the stored keys were never meant."""
    chosen = stored["names"] | {"task": stored["task"]}
    for group in ("task", "budget", *PARTS):
        if chosen.get(group) and request.overrides.get(group, chosen[group]) != chosen[group]:
            return replace(request, defaults={})
    return replace(request, defaults=_as_overrides(stored, request))


def earlier_runs(out: object) -> list[RunFolder]:
    """The runs in `out`, if other code than today's has made any of them."""
    path = Path(str(out)).expanduser()
    runs = [run for run in runs_in(path) if run.is_claimed] if out and is_run_or_sweep(path) else []
    return runs if any(run.is_of_other_code for run in runs) else []


def in_their_folders(requests: list[Request]) -> list[Request]:
    """A job that is new to a sweep takes the settings of one with the same options."""
    runs = earlier_runs(requests[0].overrides.get("out"))
    stored = [(run.record["swept"], run.stored_config) for run in runs]
    found = []
    for request in requests:
        differing = [
            ({key for key in swept if request.typed.get(key, swept[key]) != swept[key]}, settings)
            for swept, settings in stored
        ]
        alike = [(keys, settings) for keys, settings in differing if keys.isdisjoint(CHOICES)]
        closest = min(alike, key=lambda pair: len(pair[0]), default=None)
        found.append(with_stored(request, closest[1]) if closest else request)
    return found


def agrees_with_stored(fault: Unused, request: Request) -> bool:
    """Whether the folder lets a key pass that today's job doesn't have."""
    if fault.key in request.defaults:
        return request.defaults[fault.key] == request.overrides[fault.key]
    return fault.is_ruled_out and "task" in request.defaults
