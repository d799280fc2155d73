"""What the text tasks share: making a link and its channel, and opening a trained one."""

from typing import ClassVar

from semcomm.errors import require
from semcomm.files import existing, fingerprint
from semcomm.runs.checkpoints import load_arrays, load_weights
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.tasks.base import Task, build
from semcomm.text import terms
from semcomm.text.link import Link
from semcomm.text.phy import Ideal

TABLES, WEIGHTS = "tables.safetensors", "link.safetensors"
MODELS = "deepsc, bilstm_jscc, lm_jscc, huffman_rs, huffman_ldpc or lm_ldpc"


class LinkTask(Task):
    main_metric: ClassVar = "sentence_bleu1"

    def make_link(self) -> None:
        config = self.config
        is_input_model = str(config.model.get("_target_")).startswith("semcomm.capacity.")
        self.require_fit("model", not is_input_model, MODELS)
        given = config.symbols_per_word
        self.link = build(config.model, "model", **({"symbols_per_word": given} if given else {}))
        self.require_fit("model", isinstance(self.link, Link), MODELS)

    def make_channel(self) -> None:
        """Also fixes the labels, since the channel is the last group to be settled."""
        self.phy = Ideal(build(self.config.channel, "channel"))
        self.labels = Row(
            self.config.task,
            data=self.name("data"),
            channel=self.name("channel"),
            model=self.name("model"),
            estimator=self.name("estimator"),
            seed=self.config.seed,
        )

    def adopt_run(self, *groups: str) -> None:
        """Take the link from `run=`, and these groups too unless the user has chosen others."""
        config = self.config
        self.source = RunFolder(existing(config.run, "run"))
        record = self.source.record
        require(
            (record.get("task"), record.get("status")) == ("text", "finished"),
            f"run: {config.run} is no finished task=text run; in a sweep, name one job's folder",
        )
        stored = self.source.config
        config.symbols_per_word = stored["symbols_per_word"]
        for group in ("model", "estimator", *groups):
            if getattr(config, group) is None:
                setattr(config, group, stored[group])
                config.names[group] = stored["names"][group]
        files = [self.source / name for name in (TABLES, WEIGHTS)]
        self.hashes["link_hash"] = fingerprint(path for path in files if path.exists())
        self.make_link()

    def load_link(self) -> None:
        tables = load_arrays(self.source / TABLES)
        terms.build(self.link, tables, self.device, self.source.config["seed"])
        if self.link.learns:
            load_weights(self.source / WEIGHTS, self.link)
        self.link.configure(self.source.record["calibration"])
