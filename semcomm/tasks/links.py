"""What the text tasks share: their channel and rows, and the link that `run=` names."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar

from semcomm import parts
from semcomm.channels import Channel
from semcomm.errors import UserError, require
from semcomm.files import fingerprint, fingerprint_bytes
from semcomm.result import Quantity
from semcomm.runs.results import Row
from semcomm.tasks.base import Group, Settings, Task
from semcomm.text.opened import OpenedLink
from semcomm.text.phy import PhysicalLayer, medium_of

CHANNEL = Group(Channel, "rayleigh")
PHY = Group(PhysicalLayer, "ideal")


class LinkTask(Task):
    main_metric: ClassVar = "sentence_bleu1"

    @classmethod
    def build_part(cls, group: str, settings: Settings) -> Any:
        if group != "phy":
            return super().build_part(group, settings)
        require("channel" not in settings[group], "phy.channel is no key: write channel=NAME")
        channel = cls.build_part("channel", settings)
        if not channel.carries_text:
            return None  # `make_channel` refuses it, by its name
        return parts.build(group, settings[group] | {"channel": channel})

    def checked(self, group: str, accept: Callable[[Any], Any]) -> Any:
        """Hand the group's part to the library. A refusal names the option."""
        part = self.build(group)
        try:
            return accept(part)
        except UserError as error:
            raise UserError(f"{group}={self.name(group)}: {error}") from None

    def make_channel(self) -> None:
        self.checked("channel", medium_of)
        self.phy = self.build("phy")
        if files := self.phy.channel.files:
            self.hashes["channel_hash"] = fingerprint(files)
        names: Any = {name: self.name(name) for name in ("data", "channel", "model", "estimator")}
        self.labels = Row(self.config.task, seed=self.config.seed, **names)

    def rows_at(self, snr_db: float | None, quantities: Iterable[Quantity]) -> Iterator[Row]:
        return (replace(row, snr_db=snr_db) for row in self.rows(quantities))


class StoredLinkTask(LinkTask):
    """The link comes from `run=`, and so does each group for which the user chooses nothing."""

    @classmethod
    def inherited(cls, settings: Settings) -> Settings:
        stored = OpenedLink(settings["run"], "cpu").settings
        keys = ("model", "estimator", "prior", "harq", "symbols_per_word", "names", *cls.groups)
        return {key: stored.get(key) for key in keys}

    def open_link(self) -> None:
        self.opened = OpenedLink(self.settings["run"], str(self.device))
        self.hashes["link_hash"] = fingerprint(self.opened.files)
        setting = repr((self.opened.settings["seed"], self.opened.calibration))
        self.hashes["link_calibration_hash"] = fingerprint_bytes(setting.encode())
