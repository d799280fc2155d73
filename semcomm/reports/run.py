"""A run as a report sees it: which system it is, and under which condition it was measured."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from semcomm.errors import require
from semcomm.runs.folder import RunFolder

Flat = dict[str, str]  # dotted key -> value as text; a group's own key has its option's name

# What must agree between runs of different commands, and how a message calls it.
MUST_AGREE = {
    "corpus": "corpora",
    "input": "texts sent",
    "eval.split": "splits",
    "eval.similarity_model": "similarity models",
    "labels": "labels",
    "eval.classifier": "classifiers",
    "unit": "units",
}
CONDITIONS = ("channel", "constraint", "data")


class File(NamedTuple):
    """An input file. It is compared by its checksum, and shown by its name."""

    checksum: str
    name: str


def text_of(value: Any) -> str:
    """
    >>> text_of(8.0), text_of([0, 11.5]), text_of(None)
    ('8', '[0, 11.5]', '')
    """
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(text_of, value))}]"
    return repr(value).removesuffix(".0") if isinstance(value, float) else _plain(value)


def _plain(value: Any) -> str:
    return "" if value is None else " ".join(str(value).split())


def is_condition(key: str) -> bool:
    return key in MUST_AGREE or key.partition(".")[0] in CONDITIONS


def is_of_layer(key: str) -> bool:
    return key.removeprefix("trained.").partition(".")[0] == "phy"


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    kind: str  # capacity, mi, send, or text for both task=text and task=evaluate
    settings: Flat  # all that affects its numbers, except the seed and the SNR
    defaults: Flat  # of semcomm's own classes
    files: Mapping[str, File]
    swept: Flat  # as typed
    source: Path  # the folder of its command: its sweep's, or its own
    link_seed: int | None = None  # for task=evaluate, the seed that trained the link
    sentences: int = 0  # how many were scored
    metrics: tuple[str, ...] = ()  # that the user asked it for

    @property
    def system(self) -> Flat:
        return {key: text for key, text in self.settings.items() if not is_condition(key)}

    @property
    def condition(self) -> Flat:
        return {key: text for key, text in self.settings.items() if is_condition(key)}


def with_files_named(runs: list[Run]) -> list[Run]:
    """Each input becomes a setting. Two contents of one name are told apart by checksum."""
    names: dict[str, str] = {}
    for file in (file for run in runs for file in run.files.values()):
        names.setdefault(file.checksum, file.name)
    taken = list(names.values())
    shown = {
        c: name if taken.count(name) == 1 else f"{name} ({c[-6:]})" for c, name in names.items()
    }
    return [
        replace(run, settings=run.settings | {k: shown[f.checksum] for k, f in run.files.items()})
        for run in runs
    ]


def with_seeds_merged(runs: list[Run]) -> list[Run]:
    """Jobs of a sweep that differ in the seed alone are one system, whatever ${seed} has set."""
    first: dict[tuple, Run] = {}
    alike = []
    for run in runs:
        job = (run.source, *sorted(item for item in run.swept.items() if item[0] != "seed"))
        alike.append(replace(run, settings=first.setdefault(job, run).settings))
    return alike


def require_comparable(runs: list[Run]) -> None:
    """One sweep may vary such a setting, with a panel for each value. Two commands may not."""
    first = runs[0]
    for run in runs:
        require(
            run.kind == first.kind or run.source == first.source,
            f"run: {first.folder.path} is of task={first.kind} and {run.folder.path} of "
            f"task={run.kind}: report each task by itself",
        )
    for key, plural in MUST_AGREE.items():
        found: dict[Path, dict[str, Run]] = {}
        for run in (run for run in runs if key in run.settings):
            found.setdefault(run.source, {}).setdefault(run.settings[key], run)
        widest = max(found.values(), key=len, default={})
        for value, run in (item for values in found.values() for item in values.items()):
            other, there = next(iter(widest.items()))
            require(
                value in widest,
                f"run: the {plural} differ, so these can't be compared: {key} is {other} in "
                f"{there.folder.path} and {value} in {run.folder.path}; report them apart"
                + ", or score them alike with task=evaluate"
                * (run.kind == "text"),
            )
