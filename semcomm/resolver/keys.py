"""The keys of a task, and a library call's parts and settings chosen by them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from semcomm import parts
from semcomm.arguments import arguments_of, plain
from semcomm.errors import UserError, require
from semcomm.resolver.defaults import resolve
from semcomm.resolver.request import Request, Settings

EVERY_TASK = {"task", "seed", "device", "threads", "out", "unit", "names", "sweep"}
EVERY_TASK |= {"checkpoint_seconds", "tensorboard"}


class Group(NamedTuple):
    """A config group as one task uses it."""

    kind: type | tuple[type, ...]  # what an option's class must be
    default: str | None = None  # unless a part chosen before it prefers another
    handed_over: tuple[str, ...] = ()  # top-level keys that its constructor gets, if they are set


@dataclass(frozen=True)
class Chosen:
    """`chosen[name]` is a group's part, a section's settings object, or a top-level value.

    A group or section that a part has no use for is None.
    """

    settings: Settings  # as in config.yaml
    objects: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return (self.settings | self.objects)[name]


class Keys:
    """What a task's config holds. A library call and its task share one subclass."""

    task: ClassVar[str]  # the name under which parts give their defaults
    groups: ClassVar[dict[str, Group]] = {}  # in the order in which they are chosen
    sections: ClassVar[dict[str, type]] = {}  # such as `train`, each with its dataclass
    uses: ClassVar[set[str]] = set()  # further top-level keys that mean something to this task
    advice: ClassVar[dict[str, str]] = {}  # what to use in place of the others

    @classmethod
    def variant(cls, asked: Settings) -> type["Keys"]:
        """The class that does the job, for a task whose groups depend on what is asked."""
        return cls

    @classmethod
    def takes(cls, key: str) -> bool:
        return key in {*EVERY_TASK, *cls.uses, *cls.groups, *cls.sections}

    @classmethod
    def inherited(cls, settings: Settings) -> Settings:
        """Groups, their `names` and top-level keys that this job takes over from another run."""
        return {}

    @classmethod
    def preferences(cls, part: object, task: str) -> Settings:
        """What a chosen part prefers, as `Part.defaults` gives it."""
        return part.defaults(task) if isinstance(part, parts.Part) else {}

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        """With the keys filled in that follow from others. `built` holds each group's part."""
        return settings

    @classmethod
    def require_kind(cls, group: str, name: str, target: Callable | None, task: str) -> None:
        kind, found = cls.groups[group].kind, target or type(None)
        if isinstance(found, type) and not issubclass(found, kind):
            base = kind[0] if isinstance(kind, tuple) else kind
            raise UserError(
                f"{group}={name} doesn't fit task={task}; choose "
                f"{', '.join(parts.options_of_kind(group, kind))}, or your own {base.__name__}"
            )

    @classmethod
    def build_part(cls, group: str, settings: Settings) -> Any:
        """Where the caller gave an object, that is `settings[group]`, and it is used as it is."""
        if not isinstance(settings[group], dict | None):
            return settings[group]
        handed = {key: settings[key] for key in cls.groups[group].handed_over if settings[key]}
        return parts.build(group, (settings[group] or {}) | handed)

    @classmethod
    def overrides(cls, given: Mapping[str, Any]) -> Settings:
        """A call's arguments by dotted key. A section is a mapping or a settings object."""
        found: Settings = {}
        for name, value in given.items():
            if value is not None and name in cls.sections:
                kind = cls.sections[name]
                require(
                    isinstance(value, Mapping | kind),
                    f"{name} is {value!r}; it must be a dict of keys, or a {kind.__name__}",
                )
                keys = value if isinstance(value, Mapping) else arguments_of(value)
                found |= {f"{name}.{key}": plain(item) for key, item in keys.items()}
            elif value is not None:
                found[name] = plain(value)
        return found

    @classmethod
    def choose(cls, **given: Any) -> Chosen:
        """The parts and settings that the same choices give on the command line.

        A group is an option's name or an object, and None leaves a choice open. Other keys are
        as on the command line, such as `seed` or `**{"model.width": 8}`.
        """
        found = resolve(Request({"task": cls.task} | cls.overrides(given)), cls)
        settings, keys = found.settings, found.keys
        sections = {
            name: settings[name] and kind(**settings[name]) for name, kind in keys.sections.items()
        }
        return Chosen(settings, found.final_parts() | sections)
