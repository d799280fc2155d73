"""A job's frozen config, which is exactly what will run."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from semcomm import parts
from semcomm.arguments import is_plain
from semcomm.errors import UserError, require
from semcomm.resolver.defaults import resolve, task_class
from semcomm.resolver.request import Request, Settings, Unused
from semcomm.runs import user_code
from semcomm.schema import Config

if TYPE_CHECKING:
    from semcomm.tasks.base import Task


def interpolated(settings: Settings | DictConfig) -> Settings:
    """With interpolations such as ${seed} filled in."""
    try:
        return cast(dict, OmegaConf.to_container(OmegaConf.create(settings), resolve=True))
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None


def literal(value: Any) -> Any:
    """A value, such as a path, in which ${ starts no interpolation."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(literal, value))
    return value.replace("${", "\\${") if isinstance(value, str) else value


def _frozen(settings: Settings) -> Config:
    return cast(Config, OmegaConf.create(settings, flags={"readonly": True, "struct": True}))


@dataclass(frozen=True)
class JobConfig:
    config: Config
    request: Request
    task_class: type["Task"]
    unused: frozenset[str] = frozenset()  # keys of the request that this job doesn't have

    @property
    def typed(self) -> dict[str, str]:
        return self.request.typed

    @property
    def swept(self) -> dict[str, str]:
        return {key: self.typed[key] for key in self.config.sweep or []}

    @property
    def settings(self) -> Settings:
        return interpolated(cast(Any, self.config))

    def make_task(self) -> "Task":
        """Check the job and build its objects."""
        return self.task_class(self.config)

    def with_keys(self, **keys: Any) -> "JobConfig":
        """With other values of top-level keys that no default depends on, such as `out`."""
        settings = cast(Settings, OmegaConf.to_container(cast(Any, self.config)))
        request = replace(self.request, overrides=self.request.overrides | keys)
        return JobConfig(_frozen(settings | keys), request, self.task_class, self.unused)

    def shown(self) -> str:
        """The keys that mean something to the task, as YAML."""
        used = {key: value for key, value in self.settings.items() if self.task_class.takes(key)}
        del used["sweep"]
        return OmegaConf.to_yaml(used)


def resolve_job(request: Request, unused: dict[str, Unused] | None = None) -> JobConfig:
    """A key that the job lacks is refused, or else noted in `unused` for the caller to judge."""
    user_code.start_job()
    found = resolve(request, task_class(request), unused)
    for key, value in parts.dotted(found.settings).items():
        require(
            is_plain(value),
            f"{key} is {value!r:.60}, which config.yaml can't hold: use numbers, text and lists, "
            "and define a function or class at the top level of a module",
        )
    interpolated(found.settings)
    task = cast(type["Task"], found.keys)
    return JobConfig(_frozen(found.settings), request, task, frozenset(unused or ()))
