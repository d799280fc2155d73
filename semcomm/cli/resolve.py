"""From a job's overrides to its frozen config, which is exactly what will run.

Where several sources set one key, the first of these holds:

1. what the user typed, then the experiment's case, then the experiment;
2. the budget;
3. what the chosen parts prefer (`Part.defaults`), in the order of the task's groups;
4. the option's file;
5. the default in the constructor or the settings class.
"""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, cast

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from semcomm import parts
from semcomm.cli.arguments import converted, plain_defaults, takes
from semcomm.cli.catalogue import GROUPS, PARTS, Catalogue, dotted
from semcomm.errors import UserError, require
from semcomm.runs import user_code
from semcomm.schema import Config

if TYPE_CHECKING:
    from semcomm.tasks.base import Task

TOP_LEVEL = {name: p for name, p in parts.parameters(Config).items() if name != "names"}


@dataclass(frozen=True)
class Request:
    """One job, as the user and the experiment ask for it."""

    overrides: dict[str, Any]  # dotted key or group -> value
    typed: dict[str, str]  # those that were typed or swept, as text
    catalogue: Catalogue = field(default_factory=Catalogue)
    added: frozenset[str] = frozenset()  # keys typed with a +, which a user's class may take
    defaults: dict[str, Any] = field(default_factory=dict)  # in place of the parts' own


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
    def settings(self) -> dict[str, Any]:
        return interpolated(cast(Any, self.config))

    def make_task(self) -> "Task":
        """Check the job and build its objects."""
        return self.task_class(self.config, self.typed)

    def with_defaults(self, defaults: dict[str, Any]) -> "JobConfig":
        """The same request, with these overrides below the budget and all that the user chose."""
        return resolve(replace(self.request, defaults=self.request.defaults | defaults))

    def with_keys(self, **keys: Any) -> "JobConfig":
        """With other values of top-level keys that no default depends on, such as `out`."""
        settings = cast(dict[str, Any], OmegaConf.to_container(cast(Any, self.config)))
        request = replace(self.request, overrides=self.request.overrides | keys)
        return JobConfig(_frozen(settings | keys), request, self.task_class, self.unused)

    def shown(self) -> str:
        """The keys that mean something to the task, as YAML."""
        used = {key: value for key, value in self.settings.items() if self.task_class.takes(key)}
        del used["sweep"]
        return OmegaConf.to_yaml(used)


class Incomplete(UserError):
    """A part can't be built from its keys. `settings` are those found so far."""

    def __init__(self, error: UserError, settings: dict[str, Any]) -> None:
        super().__init__(str(error))
        self.settings = settings


class Unused(UserError):
    """A key that this job doesn't have. Another job of its sweep may."""

    def __init__(
        self, key: str, message: str, is_idle: bool = False, is_harmless: bool = False
    ) -> None:
        super().__init__(message)
        self.key = key
        self.is_idle = is_idle  # the task has the key, but a chosen part has no use for it
        self.is_harmless = is_harmless  # it asks for nothing, as estimator=none does


def _frozen(settings: dict[str, Any]) -> Config:
    return cast(Config, OmegaConf.create(settings, flags={"readonly": True, "struct": True}))


def interpolated(settings: dict[str, Any] | DictConfig) -> dict[str, Any]:
    """With interpolations such as ${seed} filled in."""
    try:
        return cast(dict, OmegaConf.to_container(OmegaConf.create(settings), resolve=True))
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None


class _Resolver:
    def __init__(self, request: Request, unused: Mapping[str, Unused]) -> None:
        self.request = request
        self.asked = {key: value for key, value in request.overrides.items() if key not in unused}
        self.names: dict[str, Any] = dict.fromkeys(PARTS) | {
            "budget": self.asked.get("budget", "standard"),
            "experiment": self.asked.get("experiment"),
            "case": self.asked.get("case"),
        }
        self.task_name = self.asked.get("task", Config.task)
        self.budget = request.catalogue.option("budget", self.names["budget"])
        self.preferred: dict[str, Any] = {}  # by the parts chosen so far
        self.idled_by: dict[str, str] = {}  # a group or section -> the part that has no use for it
        target = request.catalogue.option("task", self.task_name)["_target_"]
        self.task = cast(type["Task"], parts.locate("task", target)).variant(self.asked)

    def _defaults(self) -> dict[str, Any]:
        """Sources 2 and 3, for the options chosen so far."""
        found = self.preferred | self.request.defaults
        for group, name in ({"task": self.task_name} | self.names).items():
            found |= dotted(self.budget.get(f"{group}={name}", {}))
        return found

    def _refuse_unused_keys(self) -> None:
        known = sorted({*TOP_LEVEL, *GROUPS, "report"} - {"sweep"})
        for key, value in self.asked.items():
            top = key.partition(".")[0]
            if top in (*TOP_LEVEL, *PARTS):
                hint = f"; {self.task.advice[top]}" if top in self.task.advice else ""
                is_harmless = (key, value) == ("trials", 1) or key == "task"
                if not (self.task.takes(top) or is_harmless):
                    raise Unused(key, f"{key} means nothing to task={self.task_name}{hint}")
            elif key not in self.names:
                raise UserError(parts.unknown_key(top, known))
            is_nested = top in self.task.groups or top in self.task.sections
            require(is_nested or top == key, f"unknown key {key}; {top} has no keys here")
            require(key not in self.task.sections, f"{key} has keys of its own: write {key}.KEY=…")

    def _values(self, name: str, target: Callable | None, given: Mapping) -> dict[str, Any]:
        """The keys of a group or section, whose file has `given`."""
        arguments = parts.parameters(target) if target else {}
        handed = self.task.groups[name].handed_over if name in self.task.groups else ()
        values = {k: v for k, v in plain_defaults(arguments).items() if k not in handed}
        values = {"_target_": None} | values | dict(given) if given else values
        node = OmegaConf.create(copy.deepcopy(values))
        known = [*values, *(key for key in arguments if key not in (*values, *handed))]
        defaults = parts.keys_under(name, self._defaults())
        asked = parts.keys_under(name, self.asked)
        for key, value in ({k: v for k, v in defaults.items() if k in known} | asked).items():
            is_added = f"{name}.{key}" in self.request.added and "_target_" in given
            if key.partition(".")[0] not in known and not is_added:
                raise Unused(f"{name}.{key}", self._unknown(f"{name}.{key}", known))
            OmegaConf.update(node, key, value, merge=False, force_add=True)
        found = cast(dict[str, Any], OmegaConf.to_container(node))
        for key in found.keys() & arguments.keys():
            found[key] = converted(f"{name}.{key}", found[key], arguments[key].annotation)
        return found

    def _unknown(self, key: str, known: list[str]) -> str:
        if key == "data.path":
            return "data.path needs a corpus that is read from files: choose data=files or europarl"
        return parts.unknown_key(key, known)

    def _option(self, group: str, inherited: Mapping[str, Any]) -> dict[str, Any] | None:
        """The keys that the group's option comes with. It notes the option's name."""
        if group in inherited and group not in self.asked:
            self.names[group] = inherited["names"][group]
            return inherited[group]
        name = ({group: self.task.groups[group].default} | self._defaults() | self.asked)[group]
        self.names[group] = name
        return None if name is None else self.request.catalogue.option(group, name)

    def _group(self, group: str, option: Mapping[str, Any]) -> dict[str, Any]:
        target = parts.locate(group, option["_target_"]) if "_target_" in option else None
        require(target or not option, f"{group}={self.names[group]} needs a _target_ in its file")
        self.task.require_kind(group, self.names[group], target, self.task_name)
        for key in self.asked.keys() & self.task.groups[group].handed_over:
            if target and self.asked[key] is not None and not takes(target, key):
                raise Unused(key, f"{group}={self.names[group]} takes no {key}: leave it out")
        return self._values(group, target, option)

    def _refuse_idle(self, name: str, kept: Mapping[str, Any]) -> None:
        """What was asked of a group or section that a part has no use for, but for `kept`."""
        section = self.task.sections.get(name)
        defaults = plain_defaults(parts.parameters(section)) if section else {}
        for key, value in self.asked.items():
            top, _, leaf = key.partition(".")
            if top != name or leaf in kept:
                continue
            is_nothing = not leaf and not (value and self.request.catalogue.option(name, value))
            message = f"{self.idled_by[name]} has no use for {key}={value}: leave it out"
            raise Unused(key, message, True, is_nothing or value == defaults.get(leaf, ...))

    def settings(self) -> dict[str, Any]:
        self._refuse_unused_keys()
        settings: dict[str, Any] = plain_defaults(TOP_LEVEL)
        nested = {*PARTS, *self.task.sections}
        for key, value in (self._defaults() | self.asked).items():
            if key in TOP_LEVEL and key not in nested:
                settings[key] = converted(key, value, TOP_LEVEL[key].annotation)
        inherited = self.task.inherited(interpolated(settings))
        for key in inherited.keys() - {"names", *self.task.groups}:
            settings[key] = inherited[key]
            self.names |= {key: inherited["names"][key]} if key in PARTS else {}

        chosen, built = {}, {}
        for group in self.task.groups:
            if group in self.idled_by:
                self._refuse_idle(group, {})  # before it is built, which may need a download
            if (option := self._option(group, inherited)) is not None:
                chosen[group], settings[group] = option, self._group(group, option)
                try:
                    built[group] = self.task.build_part(group, interpolated(settings))
                except UserError as error:
                    raise Incomplete(error, settings) from None
                wishes = self.task.preferences(built[group], self.task_name)
                unused = {key: None for key, value in wishes.items() if value is None}
                self.preferred = wishes | self.preferred | unused
                self.idled_by = (
                    dict.fromkeys(unused, f"{group}={self.names[group]}") | self.idled_by
                )
        for group, option in chosen.items():
            settings[group] = self._group(group, option)
        for name, target in self.task.sections.items():
            settings[name] = self._values(name, target, {})
        # What a part has no use for is left out, so that it can't mislabel the run.
        idle = [name for name in (*self.task.groups, *self.task.sections) if name in self.idled_by]
        self.names |= {name: None for name in idle if name in PARTS}
        settings = self.task.completed(settings | dict.fromkeys(idle), built, self.asked)
        for name in idle:
            self._refuse_idle(name, settings[name] or {})
        sweep = settings.pop("sweep")
        return settings | {"names": self.names, "sweep": sweep}


def resolve(request: Request, unused: dict[str, Unused] | None = None) -> JobConfig:
    """Keys that the job lacks are left out, and noted in `unused` for the caller to judge."""
    unused = {} if unused is None else unused
    user_code.start_job()
    while True:
        resolver = _Resolver(request, unused)
        try:
            settings = resolver.settings()
        except Unused as fault:
            unused[fault.key] = fault
            continue
        interpolated(settings)
        return JobConfig(_frozen(settings), request, resolver.task, frozenset(unused))
