"""The order of defaults. Where several sources set one key, the first of these holds:

1. what the user typed, then the experiment's case, then the experiment;
2. the request's own defaults, such as the settings stored in an earlier release's folder;
3. the budget;
4. what the chosen parts prefer (`Part.defaults`), in the order of the task's groups;
5. the option's file;
6. the default in the constructor or the settings class.
"""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from semcomm import parts
from semcomm.arguments import converted, parameters, plain, plain_defaults, takes
from semcomm.errors import UserError, require
from semcomm.resolver.request import GROUPS, PARTS, Incomplete, Request, Settings, Unused
from semcomm.runs.migrations import with_public_target
from semcomm.schema import Config

if TYPE_CHECKING:
    from semcomm.resolver.keys import Keys

TOP_LEVEL = {name: p for name, p in parameters(Config).items() if name != "names"}


def task_class(request: Request) -> type["Keys"]:
    name = (request.defaults | request.overrides).get("task", Config.task)
    target = request.catalogue.option("task", name)["_target_"]
    return cast(type["Keys"], parts.locate("task", target))


def _converted(key: str, value: Any, parameter: Any) -> Any:
    is_pending = isinstance(value, str) and "${" in value
    if is_pending or (value is None and parameter.default is None):
        return value
    return converted(key, value, parameter.annotation)


def _set(name: str, keys: Settings, path: str, value: Any) -> None:
    """`path` may lead into a dict or a list, as `arguments.gain` and `taps.0` do."""
    *parents, leaf = path.split(".")
    node: Any = keys
    try:
        for parent in parents:
            index = int(parent) if isinstance(node, list) else parent
            if isinstance(node, dict) and not isinstance(node.get(index), dict | list):
                node[index] = {}
            node = node[index]
        node[int(leaf) if isinstance(node, list) else leaf] = plain(value)
    except (ValueError, IndexError, TypeError):
        raise UserError(f"unknown key {name}.{path}: the list has no such entry") from None


class Resolution:
    """Construction finds the `settings` of a request, or raises `Unused` for one of its keys."""

    def __init__(self, request: Request, keys: type["Keys"], left_out: Mapping) -> None:
        self.request, self.catalogue = request, request.catalogue
        self.asked = {key: value for key, value in request.overrides.items() if key not in left_out}
        self.given = request.defaults | self.asked
        self.names: Settings = dict.fromkeys(PARTS) | {
            "budget": self.given.get("budget", "standard"),
            "experiment": self.asked.get("experiment"),
            "case": self.asked.get("case"),
        }
        self.task, self.keys = self.given.get("task", Config.task), keys.variant(self.given)
        self.budget = self.catalogue.option("budget", self.names["budget"])
        self.objects = {
            group: value
            for group, value in self.asked.items()
            if group in self.keys.groups and not isinstance(value, str | int | float | None)
        }
        self.preferred: Settings = {}  # by the parts chosen so far
        self.ruled_out_by: dict[str, str] = {}  # group or section -> the part with no use for it
        self.built: dict[str, Any] = {}
        self.built_from: Settings = {}
        self.settings = self._settings()

    def _defaults(self) -> Settings:
        """Sources 2 to 4, for the options chosen so far."""
        found = dict(self.preferred)
        for group, name in ({"task": self.task} | self.names).items():
            found |= parts.dotted(self.budget.get(f"{group}={name}", {}))
        return found | self.request.defaults

    def _refuse_unused_keys(self) -> None:
        known = sorted({*TOP_LEVEL, *GROUPS, "report"} - {"sweep"})
        for key, value in self.asked.items():
            top = key.partition(".")[0]
            if top in (*TOP_LEVEL, *PARTS):
                hint = f"; {self.keys.advice[top]}" if top in self.keys.advice else ""
                if not (self.keys.takes(top) or (key, value) == ("trials", 1)):
                    raise Unused(key, f"{key} means nothing to task={self.task}{hint}")
            elif key not in self.names:
                raise UserError(parts.unknown_key(top, known))
            is_nested = top in self.keys.groups or top in self.keys.sections
            require(is_nested or top == key, f"unknown key {key}; {top} has no keys here")
            require(key not in self.keys.sections, f"{key} has keys of its own: write {key}.KEY=…")
            require(
                top == key or top not in self.objects,
                f"{key} can't be set, since {top} is an object: give it to its constructor",
            )

    def _values(self, name: str, target: Callable | None, given: Mapping) -> Settings:
        """The keys of a group or section, whose file has `given`."""
        arguments = parameters(target) if target else {}
        handed = self.keys.groups[name].handed_over if name in self.keys.groups else ()
        own = plain_defaults(target) if target else {}
        values = {key: value for key, value in own.items() if key not in handed}
        values = plain({"_target_": None} | values | dict(given)) if given else values
        known = [*values, *(key for key in arguments if key not in (*values, *handed))]
        defaults = parts.keys_under(name, self._defaults())
        asked = parts.keys_under(name, self.asked)
        for key, value in ({k: v for k, v in defaults.items() if k in known} | asked).items():
            is_added = f"{name}.{key}" in self.request.added and "_target_" in given
            if key.partition(".")[0] not in known and not is_added:
                raise Unused(f"{name}.{key}", self._unknown(f"{name}.{key}", known))
            _set(name, values, key, value)
        for key in (key for key in arguments if key in values):
            values[key] = _converted(f"{name}.{key}", values[key], arguments[key])
        return with_public_target(values)

    def _unknown(self, key: str, known: list[str]) -> str:
        if key == "data.path":
            return "data.path needs a corpus that is read from files: choose data=files or europarl"
        return parts.unknown_key(key, known)

    def _option(self, group: str, inherited: Settings) -> Settings | None:
        """The keys that the group's option comes with. It notes the option's name."""
        if group in self.objects:
            self.names[group] = parts.name_of(group, self.objects[group])
            return parts.keys_of(self.objects[group])
        if group in inherited and group not in self.asked:
            self.names[group] = name = inherited["names"][group]
            if self.given.get(group, name) == name:
                return inherited[group]
        name = self._defaults().get(group, self.keys.groups[group].default)
        for other in (key.partition(".")[0] for key in self.asked):
            name = self.preferred.get(f"{group}.with_{other}", name)
        self.names[group] = name = self.given.get(group, name)
        if name is None:
            return None
        return with_public_target(self.catalogue.option(group, name))

    def _group(self, group: str, option: Settings) -> Settings:
        if group in self.objects:
            target: Callable | None = type(self.objects[group])
        else:
            target = parts.locate(group, option["_target_"]) if "_target_" in option else None
        require(target or not option, f"{group}={self.names[group]} needs a _target_ in its file")
        self.keys.require_kind(group, self.names[group], target, self.task)
        for key in self.asked.keys() & self.keys.groups[group].handed_over:
            if target and self.asked[key] is not None and not takes(target, key):
                raise Unused(key, f"{group}={self.names[group]} takes no {key}: leave it out")
        if target and group in self.objects:
            return {"_target_": None} | plain_defaults(target) | option
        return self._values(group, target, option)

    def _refuse_ruled_out(self, name: str, kept: Mapping[str, Any]) -> None:
        """What was asked of a group or section that a part has no use for, but for `kept`."""
        section = self.keys.sections.get(name)
        defaults = plain_defaults(section) if section else {}
        for key, value in self.asked.items():
            top, _, leaf = key.partition(".")
            if top != name or leaf in kept:
                continue
            if key in self.objects:
                value, is_nothing = parts.name_of(name, value), False
            else:
                is_nothing = not leaf and not (value and self.catalogue.option(name, value))
            message = f"{self.ruled_out_by[name]} has no use for {key}={value}: leave it out"
            raise Unused(key, message, True, is_nothing or value == defaults.get(leaf, ...))

    def _build(self, group: str, settings: Settings) -> Any:
        if self.built_from.get(group, ...) != settings[group] and group not in self.objects:
            ready = self.catalogue.interpolated(settings) | self.objects
            try:
                self.built[group] = self.keys.build_part(group, ready)
            except UserError as error:
                raise Incomplete(error, settings) from None
            self.built_from[group] = settings[group]
        return self.built.setdefault(group, self.objects.get(group))

    def _top_level(self) -> Settings:
        settings = {key: value for key, value in plain_defaults(Config).items() if key != "names"}
        for key, value in (self._defaults() | self.asked).items():
            if key in TOP_LEVEL and key not in (*PARTS, *self.keys.sections):
                settings[key] = _converted(key, value, TOP_LEVEL[key])
        return settings

    def _settings(self) -> Settings:
        self._refuse_unused_keys()
        settings, chosen = self._top_level(), {}
        inherited = self.keys.inherited(self.catalogue.interpolated(settings))
        for key in inherited.keys() - {"names", *self.keys.groups}:
            settings[key] = inherited[key]
            self.names |= {key: inherited["names"][key]} if key in PARTS else {}
        for group in self.keys.groups:
            if group in self.ruled_out_by:
                self._refuse_ruled_out(group, {})  # before it is built, which may need a download
            if (option := self._option(group, inherited)) is not None:
                chosen[group], settings[group] = option, self._group(group, option)
                preferences = self.keys.preferences(self._build(group, settings), self.task)
                unused = {key: None for key, value in preferences.items() if value is None}
                self.preferred = preferences | self.preferred | unused
                self.ruled_out_by = (
                    dict.fromkeys(unused, f"{group}={self.names[group]}") | self.ruled_out_by
                )
        for group, option in chosen.items():
            settings[group] = self._group(group, option)
        for name, target in self.keys.sections.items():
            settings[name] = self._values(name, target, {})
        # What a part has no use for is left out, so that it can't mislabel the run.
        ruled_out = [
            name for name in (*self.keys.groups, *self.keys.sections) if name in self.ruled_out_by
        ]
        self.names |= {name: None for name in ruled_out if name in PARTS}
        settings = self.keys.completed(settings | dict.fromkeys(ruled_out), self.built, self.given)
        for name in ruled_out:
            self._refuse_ruled_out(name, settings[name] or {})
        if re.fullmatch(r"auto|cuda(:\d+)?", settings["device"]) and not self._uses_gpu(settings):
            settings["device"] = "cpu"
        sweep = settings.pop("sweep")
        return settings | {"names": self.names, "sweep": sweep}

    def _uses_gpu(self, settings: Settings) -> bool:
        """A part that comes from another run isn't built here, so its class is asked."""
        targets = {g: keys["_target_"] for g in PARTS if "_target_" in (keys := settings[g] or {})}
        chosen = (self.built.get(group) or parts.locate(group, targets[group]) for group in targets)
        return any(getattr(part, "uses_gpu", False) for part in chosen)

    def final_parts(self) -> dict[str, Any]:
        """Each group's part. One is built again if a later part's defaults changed its keys."""
        return {
            group: self._build(group, self.settings) if self.settings[group] else None
            for group in self.keys.groups
        }


def resolve(
    request: Request, keys: type["Keys"], unused: dict[str, Unused] | None = None
) -> Resolution:
    """A key that the job lacks is refused, or else noted in `unused` for the caller to judge."""
    left_out = {} if unused is None else unused
    while True:
        try:
            return Resolution(request, keys, left_out)
        except Unused as fault:
            if unused is None and not fault.is_harmless:
                raise
            left_out[fault.key] = fault
