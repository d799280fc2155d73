"""From command-line arguments to the checked config of every job, before any of them runs."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, cast

from hydra import compose, initialize_config_module
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, ListConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from tqdm import tqdm

from semcomm.cli.help import GROUPS
from semcomm.cli.messages import reword, unknown_key
from semcomm.errors import UserError, require
from semcomm.schema import Config, register

INFORMATION_FLAGS = {"--cfg", "-c", "--info", "-i", "--hydra-help", "--shell-completion", "-sc"}
DEFAULT_SNR_DB = 10.0
MAX_JOBS = 2000

register()


class JobConfig(NamedTuple):
    config: Config
    typed: dict[str, str]  # the overrides that made it, as key -> value


class Plan(NamedTuple):
    jobs: list[JobConfig]
    keys: list[str] | None  # the swept keys; None for a single run
    hydra_arguments: list[str]
    launcher: str = "basic"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see semcomm --help")


def _parse(text: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([text])[0]
    except HydraException:
        raise UserError(
            f"cannot read {text}: write key=value, and quote a value that has unusual characters, "
            "as in \"data.path='my (1).txt'\""
        ) from None


def quote_path(text: str) -> str:
    """Paths hold accents, brackets and digits that Hydra's grammar would reject or convert."""
    key, _, value = text.partition("=")
    is_path = key in ("out", "run", "input") or key.endswith(".path")
    is_plain = value not in ("", "null") and value[0] not in "'\""
    if not (is_path and is_plain) or ("," in value and key != "out" and not Path(value).exists()):
        return text
    escaped = value.replace("'", "\\'").replace("${", "\\${")
    return f"{key}='{escaped}'"


def _check_values(node: DictConfig, prefix: str = "") -> None:
    """Refuse keys that a + has added, and numbers outside their schema's range."""
    schema = OmegaConf.get_type(node)
    fields = (
        {f.name: f for f in dataclasses.fields(schema)} if dataclasses.is_dataclass(schema) else {}
    )
    for key, value in node.items():
        name = f"{prefix}{key!s}"
        if fields and key not in fields:
            raise UserError(unknown_key(name, fields))
        if fields and "range" in fields[str(key)].metadata and value is not None:
            low, high = fields[str(key)].metadata["range"]
            span = f"from {low:g} to {high:g}".replace("from 1e-12 to", "above 0, at most")
            for number in value if isinstance(value, ListConfig) else [value]:
                require(
                    type(number) in (int, float) and low <= number <= high,
                    f"{name} is {number}; it must be a number {span}",
                )
        elif isinstance(value, DictConfig):
            _check_values(value, f"{name}.")


def settle(config: DictConfig, choices: dict[str, Any], overrides: list[str]) -> JobConfig:
    """Resolve a composed config, record the chosen options in it, and check its values."""
    config.names = {group: choices.get(group) for group in (*GROUPS[1:], "case")}
    if OmegaConf.is_missing(config, "snr_db"):
        limited = any(config.constraint[name] is not None for name in ("power", "mean", "peak"))
        follows_snr = config.task in ("capacity", "send")
        config.snr_db = DEFAULT_SNR_DB if follows_snr and not limited else None
    _check_values(config)
    typed = {o.key_or_group: str(o.value()) for o in map(_parse, overrides)}
    return JobConfig(cast(Config, config), typed)


def _expand(overrides: list[Override]) -> list[list[str]]:
    jobs: list[list[str]] = [[]]
    for override in overrides:
        values = [override.input_line or ""]
        if override.is_sweep_override():
            require(
                override.is_discrete_sweep(), f"{override.input_line}: list the values to sweep"
            )
            values = [f"{override.get_key_element()}={v}" for v in override.sweep_string_iterator()]
        require(values, f"{override.input_line} has no values")
        require(len(jobs) * len(values) <= MAX_JOBS, f"a sweep takes at most {MAX_JOBS} jobs")
        jobs = [[*job, value] for job in jobs for value in values]
    return jobs


def _compose(overrides: list[str]) -> tuple[JobConfig, DictConfig]:
    """A job's config, and Hydra's own settings for it."""
    try:
        config = compose("config", overrides, return_hydra_config=True)
        state = config.hydra
        with open_dict(config):
            del config["hydra"]
        return settle(config, dict(state.runtime.choices), overrides), state
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        raise UserError(reword(error, overrides)) from None


def plan_jobs(arguments: list[str]) -> Plan:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir")
    given = parser.parse_intermixed_args(arguments)
    texts = [quote_path(text) for text in given.overrides]
    if given.config_dir:
        require(
            Path(given.config_dir).is_dir(), f"--config-dir: no such folder: {given.config_dir}"
        )
        texts.append(f"hydra.searchpath=['file://{Path(given.config_dir).resolve()}']")
    overrides = [_parse(text) for text in texts]

    with initialize_config_module("semcomm.conf", version_base="1.3"):
        first, state = _compose(_expand(overrides)[0])
        swept = [o.key_or_group for o in overrides if o.is_sweep_override()]
        launcher = state.runtime.choices["hydra/launcher"]
        if not (given.multirun or state.mode == RunMode.MULTIRUN):
            require(not swept, f"{', '.join(swept)} has several values: add -m to sweep over them")
            require(launcher == "basic", f"hydra/launcher={launcher} runs sweeps: add -m")
            return Plan([first], None, [])
        preset = {
            key: _parse(f"{key}={values}") for key, values in (state.sweeper.params or {}).items()
        }
        merged = preset | {o.get_key_element(): o for o in overrides}
        expanded = tqdm(_expand(list(merged.values())), "checking jobs", leave=False, disable=None)
        jobs = [_compose(job)[0] for job in expanded]
    keys = list(dict.fromkeys([o.key_or_group for o in preset.values()] + swept))
    require("out" not in keys, "out can't be swept: it is the sweep's one folder")
    unchanged = [text for text in texts if not text.startswith("out=")]
    return Plan(jobs, keys, ["--multirun", *unchanged], launcher)
