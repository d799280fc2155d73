"""task=evaluate of a sweep, a folder or a list: a job for each of its links."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from semcomm.errors import require
from semcomm.jobs.config import interpolated
from semcomm.resolver.defaults import TOP_LEVEL
from semcomm.resolver.request import Request
from semcomm.runs.folder import RunFolder
from semcomm.runs.search import find_runs, short_names


def listed(request: Request) -> list[str]:
    """What `run` names, as a list of paths or patterns."""
    top = {key: value for key, value in request.overrides.items() if key in TOP_LEVEL}
    given = interpolated({"seed": 0} | top).get("run")
    texts = given if isinstance(given, list) else [given]
    require(given not in (None, "", []), "run is not set: add run=PATH")
    require(
        not any(text is None or isinstance(text, list | dict) for text in texts),
        f"run={given}: write run=FOLDER, or 'run=[FOLDER,FOLDER]'",
    )
    return list(map(str, texts))


def names_several(request: Request) -> bool:
    if request.overrides.get("task") != "evaluate":
        return False
    first = Path(listed(request)[0]).expanduser()
    is_one = (first / "run.json").exists() or (first / "config.yaml").exists()
    return isinstance(request.overrides["run"], list) or not is_one


def for_link(request: Request, path: str, name: str, seed: int) -> Request:
    """Unless a seed is given, a link is scored with its own, as its own run scored it."""
    return replace(
        request,
        overrides=request.overrides | {"run": path.replace("${", "\\${")},
        typed=request.typed | {"run": name},
        defaults=request.defaults | {"seed": seed},
    )


class Links(NamedTuple):
    requests: list[Request]
    unfinished: list[str]  # the paths of links that can't be scored yet


def _links(texts: list[str]) -> Iterator[RunFolder]:
    # A sweep's job that was never claimed has no record.
    return (run for run in find_runs(texts) if run.record.get("task", "text") == "text")


def each_link(requests: list[Request]) -> Links:
    texts = [tuple(listed(request)) for request in requests]
    found = {given: list(_links(list(given))) for given in dict.fromkeys(texts)}
    paths = list(dict.fromkeys(run.path for runs in found.values() for run in runs))
    names = dict(zip(paths, short_names(paths), strict=True))
    ready = {given: [run for run in runs if run.is_finished] for given, runs in found.items()}
    for given, runs in ready.items():
        require(runs, f"run: {', '.join(given)} holds no finished task=text run")
    return Links(
        [
            for_link(request, str(run.path), names[run.path], run.record["seed"])
            for request, given in zip(requests, texts, strict=True)
            for run in ready[given]
        ],
        [str(path) for path in paths if not RunFolder(path).is_finished],
    )
