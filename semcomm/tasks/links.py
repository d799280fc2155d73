"""What the text tasks share: making a link and its channel, and opening a trained one."""

from typing import Any, ClassVar

from semcomm import parts
from semcomm.channels import Channel
from semcomm.errors import require
from semcomm.files import existing, fingerprint
from semcomm.runs.checkpoints import load_arrays, load_weights
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.tasks.base import Group, Settings, Task
from semcomm.text import terms
from semcomm.text.link import Link
from semcomm.text.phy import Ideal

TABLES, WEIGHTS = "tables.safetensors", "link.safetensors"
LINK = Group(Link, "deepsc", handed_over=("symbols_per_word",))
CHANNEL = Group(Channel, "rayleigh")


class LinkTask(Task):
    main_metric: ClassVar = "sentence_bleu1"
    link: Any

    def make_channel(self) -> None:
        self.phy = Ideal(self.build("channel"))
        self.labels = Row(
            self.config.task,
            data=self.name("data"),
            channel=self.name("channel"),
            model=self.name("model"),
            estimator=self.name("estimator"),
            seed=self.config.seed,
        )


class StoredLinkTask(LinkTask):
    """The link comes from `run=`, and so does each group for which the user chooses nothing."""

    @classmethod
    def inherited(cls, settings: Settings) -> Settings:
        source = RunFolder(existing(settings["run"], "run"))
        require(
            (source.record.get("task"), source.record.get("status")) == ("text", "finished"),
            f"run: {settings['run']} is no finished task=text run; "
            "in a sweep, name one job's folder",
        )
        stored = source.config
        return {
            key: stored[key]
            for key in ("model", "estimator", "symbols_per_word", "names", *cls.groups)
        }

    def open_link(self) -> None:
        self.source = RunFolder(existing(self.config.run, "run"))
        files = [self.source / name for name in (TABLES, WEIGHTS)]
        self.hashes["link_hash"] = fingerprint(path for path in files if path.exists())
        rate = self.settings["symbols_per_word"]
        self.link = parts.build(
            "model", self.settings["model"] | ({"symbols_per_word": rate} if rate else {})
        )

    def load_link(self) -> None:
        tables = load_arrays(self.source / TABLES)
        terms.build(self.link, tables, self.device, self.source.config["seed"])
        if self.link.learns:
            load_weights(self.source / WEIGHTS, self.link)
        self.link.configure(self.source.record["calibration"])
