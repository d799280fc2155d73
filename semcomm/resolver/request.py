"""What a job is asked to do, where its options come from, and the faults that a request has."""

from dataclasses import dataclass, field
from typing import Any

from semcomm import parts
from semcomm.errors import UserError

Settings = dict[str, Any]

PARTS = ("channel", "estimator", "model", "data", "phy", "prior")
GROUPS = ("task", *PARTS, "budget", "experiment")


@dataclass(frozen=True)
class Options:
    """The built-in option files. The command line adds the user's own, and interpolation."""

    def option(self, group: str, name: str) -> Settings:
        """The keys in the file that `group=name` chooses."""
        return parts.option_file(group, name)

    def is_users(self, group: str, name: str) -> bool:
        return False

    def interpolated(self, settings: Settings) -> Settings:
        return settings


@dataclass(frozen=True)
class Request:
    """One job, as the user and the experiment ask for it."""

    overrides: Settings  # dotted key or group -> value
    typed: dict[str, str] = field(default_factory=dict)  # those typed or swept, as text
    catalogue: Options = field(default_factory=Options)
    added: frozenset[str] = frozenset()  # keys typed with a +, which a user's class may take
    defaults: Settings = field(default_factory=dict)  # overrides that are dropped if unknown


class Incomplete(UserError):
    """A part can't be built from its keys. `settings` are those found so far."""

    def __init__(self, error: UserError, settings: Settings) -> None:
        super().__init__(str(error))
        self.settings = settings


class Unused(UserError):
    """A key that this job doesn't have. Another job of its sweep may."""

    def __init__(
        self, key: str, message: str, is_ruled_out: bool = False, is_harmless: bool = False
    ) -> None:
        super().__init__(message)
        self.key = key
        self.is_ruled_out = is_ruled_out  # the task has the key, but a part has no use for it
        self.is_harmless = is_harmless  # it asks for nothing, as estimator=none does
