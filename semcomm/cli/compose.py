"""From command-line arguments to the checked config of every job, before any of them runs."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from tqdm import tqdm

from semcomm.cli import links
from semcomm.cli.catalogue import Catalogue, Experiment
from semcomm.cli.overrides import MAX_JOBS, Overrides, by_key, crossed, quote_path, swept_values
from semcomm.cli.unused import resolve_all
from semcomm.errors import UserError, require
from semcomm.jobs.config import JobConfig, literal
from semcomm.jobs.stored import in_their_folders
from semcomm.parts import dotted
from semcomm.reports.settings import ReportSettings
from semcomm.resolver.request import Request

LABELS = "report.labels."


class Plan(NamedTuple):
    jobs: list[JobConfig]
    keys: list[str] | None  # the swept keys; None for a single run
    launcher: str = "basic"
    launcher_overrides: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()  # the command
    report: ReportSettings = ReportSettings()
    sources: tuple[str, ...] = ()  # what task=report reads
    unfinished: tuple[str, ...] = ()  # links that task=evaluate can't score yet


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see semcomm --help")


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("--resolve", action="store_true")  # --cfg always does
    return parser.parse_intermixed_args(arguments)


def _cases(experiment: Experiment, typed: Overrides) -> list[Overrides]:
    """The overrides of each case, which may still sweep. What is typed narrows or replaces them."""
    swept = by_key(experiment.swept or [])
    if "case" not in swept | typed:
        return [swept | typed]
    cases = []
    for case in swept_values((swept | typed)["case"]):
        require(
            case.value() in experiment.cases,
            f"{case.input_line} is no case of the experiment; choose from "
            f"{', '.join(experiment.cases) or 'those of an experiment that has cases'}",
        )
        own = by_key(shlex.split(experiment.cases[str(case.value())], posix=False))
        cases.append(swept | own | typed | {"case": case})
    return cases


def _request(job: Overrides, experiment: Experiment, catalogue: Catalogue) -> Request:
    values: dict[str, Any] = dotted({key: override.value() for key, override in job.items()})
    typed = {key: str(override.value()) for key, override in job.items()}
    added = frozenset(key for key, o in job.items() if o.is_add() or o.is_force_add())
    return Request(experiment.settings | values, typed, catalogue, added)


def _is_of_report(key: str) -> bool:
    return key.partition(".")[0] == "report"


def _report_settings(texts: list[str], experiment: Experiment) -> ReportSettings:
    """A label and its key may be any text, so Hydra's grammar doesn't parse them."""
    labels = {}
    for text in (text for text in texts if text.startswith(LABELS)):
        key, _, label = text.partition("=")
        is_quoted = len(label) > 1 and label[0] == label[-1] and label[0] in "'\""
        labels[key] = label[1:-1] if is_quoted else label
    others = by_key([quote_path(text) for text in texts if not text.startswith(LABELS)])
    for key, override in others.items():
        require(not override.is_sweep_override(), f"{key} can't be swept; a list is '{key}=[a,b]'")
    typed = dotted({key: override.value() for key, override in others.items()})
    return ReportSettings.of(experiment.settings | typed | labels)


def plan_jobs(arguments: list[str]) -> Plan:
    given, folder = parse_arguments(arguments), None
    if given.config_dir:
        folder = Path(given.config_dir).resolve()
        require(folder.is_dir(), f"--config-dir: no such folder: {given.config_dir}")
    catalogue = Catalogue(str(folder) if folder else None)
    of_report = [t for t in given.overrides if _is_of_report(t.lstrip("+").partition("=")[0])]
    typed = by_key([quote_path(text) for text in given.overrides if text not in of_report])
    hydra = {key: typed.pop(key) for key in list(typed) if key.startswith(("hydra/", "hydra."))}
    launcher = str(hydra["hydra/launcher"].value()) if "hydra/launcher" in hydra else "basic"
    experiment = Experiment({}, None, {}, {})
    if "experiment" in typed and typed["experiment"].value() is not None:
        require(not typed["experiment"].is_sweep_override(), "run one experiment at a time")
        experiment = catalogue.experiment(str(typed["experiment"].value()))
    report = _report_settings([text.lstrip("+") for text in of_report], experiment)
    kept = {key: value for key, value in experiment.settings.items() if not _is_of_report(key)}
    experiment = experiment._replace(settings=kept)

    cases = _cases(experiment, typed)
    several = [key for case in (typed, *cases) for key in case if case[key].is_sweep_override()]
    keys = list(dict.fromkeys([*by_key(experiment.swept or []), *several]))
    is_sweep = given.multirun or experiment.swept is not None
    require(
        is_sweep or not keys, f"{', '.join(keys)} has several values: add -m to sweep over them"
    )
    require("out" not in keys, "out can't be swept: it is the sweep's one folder")
    for key in keys:
        require(all(key in case for case in cases), f"some cases sweep {key}: give it in all")
    jobs = [job for case in cases for job in crossed(case)]
    require(len(jobs) <= MAX_JOBS, f"a sweep takes at most {MAX_JOBS} jobs")
    requests = [_request(job, experiment, catalogue) for job in jobs]
    sources, unfinished = [], list[str]()
    if any(request.overrides.get("task") == "report" for request in requests):
        require(not is_sweep, "task=report is no sweep: leave out -m, and write 'run=[A,B]'")
        sources = links.listed(requests[0])
        shown = literal(", ".join(sources))
        requests = [replace(requests[0], overrides=requests[0].overrides | {"run": shown})]
    elif any(map(links.names_several, requests)):
        requests, unfinished = links.each_link(requests)
        require(len(requests) <= MAX_JOBS, f"a sweep takes at most {MAX_JOBS} jobs")
        keys, is_sweep = list(dict.fromkeys([*keys, "run"])), True
    require(is_sweep or launcher == "basic", f"hydra/launcher={launcher} runs sweeps: add -m")
    requests = requests if sources else in_their_folders(requests)
    checked = tqdm(requests, "checking jobs", leave=False, disable=None if is_sweep else True)
    return Plan(
        resolve_all(checked, set(typed), experiment),
        keys if is_sweep else None,
        launcher,
        tuple(str(override.input_line) for override in hydra.values()),
        tuple(arguments),
        report,
        tuple(sources),
        tuple(unfinished),
    )
