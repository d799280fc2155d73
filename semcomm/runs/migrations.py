"""All that is known about folders of earlier releases. They are read through here.

Format 1 was written by releases 0.1 and 0.2, format 2 by 0.3, format 3 by 0.4, and 4 by 0.5.
A key that is added or removed needs no migration, and nor does a changed default.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

import semcomm
from semcomm import parts
from semcomm.arguments import takes
from semcomm.errors import UserError

Settings = dict[str, Any]

RENAMED_AFTER_FORMAT_1 = {
    "model": {"rate": "learning_rate"},
    "train": {
        "rate": "learning_rate",
        "lexicon_rate": "lexicon_learning_rate",
        "mi_rate": "mi_learning_rate",
    },
}
WITH_PRIOR_IN_FORMAT_2 = (".LmJscc", ".LmLdpc")


def upgrade_record(record: Settings) -> Settings:
    """A run.json or sweep.json of format 1."""
    if "jobs" in record:
        return {key: record[key] for key in ("format_version", "keys", "jobs")}
    version = record["versions"]["semcomm"]
    needed = {key: record[key] for key in ("status", "task", "swept", "hashes")}
    computed_by = [{"version": version, "source": None}]
    return record | needed | {"computed_by": computed_by}


def files_of_format_1(folder: Path, record: Settings, settings: Settings) -> list[str]:
    """Its record lists no files. These are the ones that are there, and those that should be."""
    task, trains = record["task"], bool(settings.get("train"))
    names = {"config.yaml"}
    if record["status"] == "finished":
        made = {"text": ["tables.safetensors"], "send": ["received.txt"]}
        trained = {"text": ["link.safetensors"], "capacity": ["input_law.csv"]}
        names |= {"results.csv", *made.get(task, [])}
        names |= {"trace.csv", *trained.get(task, [])} if trains else set()
    for pattern in ("*.safetensors", "resume*.pt", "trace.csv", "results.csv", "*input*.csv"):
        names |= {path.name for path in folder.glob(pattern) if not path.name.startswith(".")}
    names |= {name for name in ("confidence.txt", "examples.txt") if (folder / name).exists()}
    return sorted(names)


def is_ours(group: Settings) -> bool:
    """Whether a section's or group's keys are semcomm's, and not those of a user's class."""
    return str(group.get("_target_", "semcomm.")).startswith("semcomm.")


def with_public_target(keys: Any) -> Any:
    """Our classes by their public names. Up to format 3, an option named the class's module.

    >>> with_public_target({"_target_": "semcomm.capacity.alphabets.Qam", "order": 64})
    {'_target_': 'semcomm.Qam', 'order': 64}
    """
    if not (isinstance(keys, dict) and "_target_" in keys):
        return keys
    keys = {key: with_public_target(value) for key, value in keys.items()}
    name = str(keys["_target_"]).replace(":", ".").rpartition(".")[2]
    is_public = is_ours(keys) and name in dir(semcomm)
    return keys | {"_target_": f"semcomm.{name}"} if is_public else keys


def without_removed_keys(keys: Any) -> Any:
    """A stored group of ours, with only the keys that its class still takes."""
    if not (isinstance(keys, dict) and "_target_" in keys and is_ours(keys)):
        return keys
    try:
        target = parts.locate("_target_", keys["_target_"])
    except UserError:  # only a task that builds it needs the class
        return keys
    kept = (key for key in keys if key == "_target_" or takes(target, key))
    return {key: without_removed_keys(keys[key]) for key in kept}


def upgrade_settings(stored: Settings) -> Settings:
    """A stored config.yaml with today's names.

    >>> upgrade_settings({"train": {"rate": 0.1}, "model": {"_target_": "lab.Coder", "rate": 0.5}})
    {'train': {'learning_rate': 0.1}, 'model': {'_target_': 'lab.Coder', 'rate': 0.5}}
    """
    settings = {group: with_public_target(keys) for group, keys in stored.items()}
    for group, names in RENAMED_AFTER_FORMAT_1.items():
        if settings.get(group) and is_ours(settings[group]):
            settings[group] = {names.get(key, key): value for key, value in settings[group].items()}
    if (settings.get("model") or {}).get("_target_") == "semcomm.LmJscc":
        settings["model"].setdefault("context", 0)  # release 0.1 had no context network
    if "names" in settings and "phy" not in settings:
        return _with_physical_layer(settings)
    return settings


def _with_physical_layer(settings: Settings) -> Settings:
    """Before format 3 all text crossed the ideal layer, in one round and under n-grams."""
    is_text = settings["task"] in ("text", "evaluate", "send")
    has_prior = is_text and settings["model"]["_target_"].endswith(WITH_PRIOR_IN_FORMAT_2)
    names = {"phy": "ideal" if is_text else None, "prior": "ngram" if has_prior else None}
    return settings | {
        "phy": {"_target_": "semcomm.Ideal"} if is_text else None,
        "prior": {} if has_prior else None,
        "names": settings["names"] | names,
    }


def upgrade_tables(tables: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Release 0.1's lm_jscc had no context network, and so stored no width for it."""
    return {"context": np.array([0])} | tables if "bigrams.unigram" in tables else tables


def _weight_name(name: Any) -> Any:
    """Up to format 3, the densities of `Likelihood` held their networks' weights themselves.

    >>> _weight_name("marginal.offsets"), _weight_name("marginal.biases.0")
    ('marginal.network.head.offsets', 'marginal.network.biases.0')
    """
    if not isinstance(name, str):
        return name
    name = re.sub(r"^(conditional|marginal)\.offsets$", r"\1.network.head.offsets", name)
    return re.sub(r"^(conditional|marginal)\.(weights|biases)\.", r"\1.network.\2.", name)


def upgrade_weights(stored: Any) -> Any:
    """Weights, alone or within a training state, under the names of today's modules."""
    if not isinstance(stored, dict):
        return stored
    if stored.keys() == {"scores", "history"}:
        # Release 0.4's task=mi kept five numbers for each candidate, and scored it on other folds.
        is_earlier = any(score and len(score) == 5 for score in stored["scores"].values())
        return stored | {"scores": {}} if is_earlier else stored
    stored = _with_shared_transformer(stored)
    if not {"lexicon.directions", "lexicon.kind", "accuracy"} <= stored.keys():
        return {_weight_name(key): upgrade_weights(value) for key, value in stored.items()}
    # lm_jscc in format 1. Release 0.1 had one curve of confidence for all five bands.
    weights = stored | {"accuracy": stored["accuracy"].expand(5, -1)}
    return {
        (name if name.startswith("lexicon.") else f"receiver.{name}").replace(
            "lexicon.", "codebook."
        ): value
        for name, value in weights.items()
    }


# Weights by which the two DeepSCs of formats 1 to 3 are known, and what their layers were called.
EARLIER_DEEPSC = (
    {"lexicon.vectors", "channel_decoder.1.branch.0.weight"},
    {"lexicon.embedding", "channel_decoder.lift.weight", "channel_decoder.residual.norm.weight"},
)
TRANSFORMER_NAMES = {".residual.": ".", ".branch.0.": ".norm.", ".branch.1.": ".inner."}
TRANSFORMER_NAMES |= {".branch.3.": ".output."}


def _with_shared_transformer(state: dict[str, Any]) -> dict[str, Any]:
    """Each DeepSC once had Transformer blocks of its own, with other names and another order."""

    def renamed(name: str) -> str:
        for old, new in TRANSFORMER_NAMES.items():
            name = name.replace(old, new)
        return name

    def is_earlier(weights: Any) -> bool:
        return isinstance(weights, dict) and any(keys <= weights.keys() for keys in EARLIER_DEEPSC)

    if is_earlier(state):
        return {renamed(name): value for name, value in state.items()}
    if not (is_earlier(state.get("link")) and "embedding" in state["link"]):
        return state
    # Adam numbers deepsc_paper's layers first. In each sublayer, the norm now leads.
    names = [renamed(n) for n in state["link"] if not n.startswith(("embedding", "lexicon."))]
    sublayers, layers = zip(*(name.rsplit(".", 2)[:2] for name in names), strict=True)
    rank = {"norm": -1, "output": 1}
    order = sorted(
        range(len(names)), key=lambda n: (sublayers.index(sublayers[n]), rank.get(layers[n], 0))
    )
    moments = state["optimizer"]["state"]
    return state | {
        "optimizer": {"state": moments | {new: moments[old] for new, old in enumerate(order)}}
    }
