"""The files of the config groups, ours and those under --config-dir, as Hydra composes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, cast

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from semcomm.errors import UserError, explain
from semcomm.jobs.config import interpolated
from semcomm.parts import dotted, options
from semcomm.resolver.request import GROUPS, Options, Settings

# Hydra looks first beside the root config. So ours isn't in conf/, and a user's option wins over a
# built-in one of the same name, even one that a later release adds.
ROOT = "semcomm-root"
ConfigStore.instance().store(
    ROOT, OmegaConf.create((resources.files("semcomm.conf") / "config.yaml").read_text())
)


def _plain(config: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config))


class Experiment(NamedTuple):
    settings: dict[str, Any]  # as overrides, such as {"task": "text", "train.steps": 300}
    swept: list[str] | None  # overrides with several values; None for a single run
    cases: dict[str, str]  # each case's own overrides, as they would be typed
    publish: dict[str, str]  # file in the sweep's folder -> its name in docs/results


@dataclass(frozen=True)
class Catalogue(Options):
    config_dir: str | None = None

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        """With Hydra's own settings under `hydra`."""
        theirs = f"'file://{self.config_dir}'," if self.config_dir else ""
        search = f"hydra.searchpath=[{theirs}'pkg://semcomm.conf']"
        try:
            with initialize(config_path=None, version_base="1.3"):
                return compose(ROOT, [*overrides, search], return_hydra_config=True)
        except MissingConfigException as error:
            group, _, name = (error.missing_cfg_file or "").rpartition("/")
            choices = ", ".join(error.options or [])
            raise UserError(f"{group}={name} is no option; choose from {choices}") from None
        except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
            raise UserError(f"{' '.join(overrides)}: {explain(error)}") from None

    def option(self, group: str, name: str) -> dict[str, Any]:
        is_built_in = name in options(group) and not self.is_users(group, name)
        if is_built_in and group != "experiment":  # composing is slow, and these need none
            return super().option(group, name)
        return dict(_option(self, group, name))

    def is_users(self, group: str, name: str) -> bool:
        return bool(self.config_dir) and Path(f"{self.config_dir}/{group}/{name}.yaml").is_file()

    def interpolated(self, settings: Settings) -> Settings:
        return interpolated(settings)

    def experiment(self, name: str) -> Experiment:
        config = self.compose([f"experiment='{name}'"])
        hydra, settings = config.hydra, _plain(config)
        del settings["hydra"]
        cases, publish = settings.pop("cases", {}), settings.pop("publish", {})
        chosen = {g: hydra.runtime.choices[g] for g in GROUPS if hydra.runtime.choices[g]}
        # Hydra has merged the chosen options' files in, and those are no settings of the preset.
        merged = dotted({group: self.option(group, chosen[group]) for group in chosen})
        own = {k: v for k, v in dotted(settings).items() if k not in merged or v != merged[k]}
        swept = [f"{key}={values}" for key, values in (hydra.sweeper.params or {}).items()]
        if cases and "case" not in (hydra.sweeper.params or {}):
            swept.append(f"case={','.join(cases)}")
        is_sweep = swept or str(hydra.mode).endswith("MULTIRUN")
        return Experiment(own | chosen, swept if is_sweep else None, cases, publish)


@cache
def _option(catalogue: Catalogue, group: str, name: str) -> dict[str, Any]:
    if group == "experiment":
        return {}
    return _plain(catalogue.compose([f"{group}='{name}'"]).get(group, DictConfig({})))
