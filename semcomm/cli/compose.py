"""From command-line arguments to the checked config of every job, before any of them runs."""

import argparse
import shlex
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from tqdm import tqdm

from semcomm.cli.catalogue import Catalogue, Experiment, dotted
from semcomm.cli.resolve import JobConfig, Request, resolve
from semcomm.errors import UserError, require

MAX_JOBS = 2000

Overrides = dict[str, Override]  # by key


class Plan(NamedTuple):
    jobs: list[JobConfig]
    keys: list[str] | None  # the swept keys; None for a single run
    launcher: str = "basic"
    launcher_overrides: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()  # the command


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


def quote_path(text: str) -> str:
    """Paths hold accents, brackets and digits that Hydra's grammar would reject or convert."""
    key, _, value = text.partition("=")
    is_path = key in ("out", "run", "input") or key.endswith((".path", "_path"))
    is_plain = value not in ("", "null") and value[0] not in "'\""
    if not (is_path and is_plain) or ("," in value and key != "out" and not Path(value).exists()):
        return text
    escaped = value.replace("'", "\\'").replace("${", "\\${")
    return f"{key}='{escaped}'"


def _parse(text: str) -> Override:
    try:
        override = OverridesParser.create().parse_overrides([text])[0]
    except HydraException:
        raise UserError(
            f"cannot read {text}: write key=value, and quote a value that has unusual characters, "
            "as in \"data.path='my (1).txt'\""
        ) from None
    require(not override.is_delete(), f"{text}: a key can't be removed; write key=value")
    return override


def _by_key(texts: list[str]) -> Overrides:
    return {override.key_or_group: override for override in map(_parse, texts)}


def _values(override: Override) -> list[Override]:
    """One override for each value of a sweep."""
    if not override.is_sweep_override():
        return [override]
    require(override.is_discrete_sweep(), f"{override.input_line}: list the values to sweep")
    values: list[Override] = []
    for value in override.sweep_string_iterator():
        require(len(values) < MAX_JOBS, f"a sweep takes at most {MAX_JOBS} jobs")
        values.append(_parse(f"{override.get_key_element()}={value}"))
    require(values, f"{override.input_line} has no values")
    return values


def _crossed(overrides: Overrides) -> list[Overrides]:
    jobs: list[Overrides] = [{}]
    for key, override in overrides.items():
        values = _values(override)
        require(len(jobs) * len(values) <= MAX_JOBS, f"a sweep takes at most {MAX_JOBS} jobs")
        jobs = [job | {key: value} for job in jobs for value in values]
    return jobs


def _lines(experiment: Experiment, typed: Overrides) -> list[Overrides]:
    """The overrides of each case, which may still sweep. What is typed narrows or replaces them."""
    swept = _by_key(experiment.swept or [])
    if "case" not in swept | typed:
        return [swept | typed]
    lines = []
    for case in _values((swept | typed)["case"]):
        require(
            case.value() in experiment.cases,
            f"{case.input_line} is no line of the experiment; choose from "
            f"{', '.join(experiment.cases) or 'those of an experiment that has cases'}",
        )
        own = _by_key(shlex.split(experiment.cases[str(case.value())], posix=False))
        lines.append(swept | own | typed | {"case": case})
    return lines


def _request(job: Overrides, experiment: Experiment, catalogue: Catalogue) -> Request:
    values: dict[str, Any] = dotted({key: override.value() for key, override in job.items()})
    typed = {key: str(override.value()) for key, override in job.items()}
    added = frozenset(key for key, o in job.items() if o.is_add() or o.is_force_add())
    return Request(experiment.settings | values, typed, catalogue, added)


def plan_jobs(arguments: list[str]) -> Plan:
    given, folder = parse_arguments(arguments), None
    if given.config_dir:
        folder = Path(given.config_dir).resolve()
        require(folder.is_dir(), f"--config-dir: no such folder: {given.config_dir}")
    catalogue = Catalogue(str(folder) if folder else None)
    typed = _by_key([quote_path(text) for text in given.overrides])
    hydra = {key: typed.pop(key) for key in list(typed) if key.startswith(("hydra/", "hydra."))}
    launcher = str(hydra["hydra/launcher"].value()) if "hydra/launcher" in hydra else "basic"
    experiment = Experiment({}, None, {}, {})
    if "experiment" in typed and typed["experiment"].value() is not None:
        require(not typed["experiment"].is_sweep_override(), "run one experiment at a time")
        experiment = catalogue.experiment(str(typed["experiment"].value()))

    lines = _lines(experiment, typed)
    several = [key for line in (typed, *lines) for key in line if line[key].is_sweep_override()]
    keys = list(dict.fromkeys([*_by_key(experiment.swept or []), *several]))
    is_sweep = given.multirun or experiment.swept is not None
    if not is_sweep:
        require(not keys, f"{', '.join(keys)} has several values: add -m to sweep over them")
        require(launcher == "basic", f"hydra/launcher={launcher} runs sweeps: add -m")
    require("out" not in keys, "out can't be swept: it is the sweep's one folder")
    for key in keys:
        require(all(key in line for line in lines), f"some cases sweep {key}: give it in all")
    jobs = [job for line in lines for job in _crossed(line)]
    require(len(jobs) <= MAX_JOBS, f"a sweep takes at most {MAX_JOBS} jobs")
    requests = [_request(job, experiment, catalogue) for job in jobs]
    checked = tqdm(requests, "checking jobs", leave=False, disable=None if is_sweep else True)
    launching = tuple(str(override.input_line) for override in hydra.values())
    resolved = list(map(resolve, checked))
    return Plan(resolved, keys if is_sweep else None, launcher, launching, tuple(arguments))
