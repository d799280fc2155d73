"""All that is known about folders of earlier releases. They are read through here, never rewritten.

Format 1 was written by releases 0.1 and 0.2.
"""

from typing import Any

import numpy as np

Settings = dict[str, Any]

RENAMED_AFTER_FORMAT_1 = {
    "model": {"rate": "learning_rate"},
    "train": {
        "rate": "learning_rate",
        "lexicon_rate": "lexicon_learning_rate",
        "mi_rate": "mi_learning_rate",
    },
}


def _is_ours(group: Settings) -> bool:
    """A user's class keeps the names of its own arguments."""
    return group.get("_target_", "semcomm.").startswith("semcomm.")


def upgrade_settings(stored: Settings) -> Settings:
    """A stored config.yaml with today's names.

    >>> upgrade_settings({"train": {"rate": 0.1}, "model": {"_target_": "lab.Coder", "rate": 0.5}})
    {'train': {'learning_rate': 0.1}, 'model': {'_target_': 'lab.Coder', 'rate': 0.5}}
    """
    settings = dict(stored)
    for group, names in RENAMED_AFTER_FORMAT_1.items():
        if settings.get(group) and _is_ours(settings[group]):
            settings[group] = {names.get(key, key): value for key, value in settings[group].items()}
    return settings


def upgrade_tables(tables: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Release 0.1's lm_jscc had no context network, and so stored no width for it."""
    return {"context": np.array([0])} | tables if "bigrams.unigram" in tables else tables


def upgrade_weights(stored: Any) -> Any:
    """Weights, alone or within a training state, under the names of today's modules."""
    if not isinstance(stored, dict):
        return stored
    if not {"lexicon.directions", "lexicon.kind", "accuracy"} <= stored.keys():
        return {key: upgrade_weights(value) for key, value in stored.items()}
    # lm_jscc in format 1. Release 0.1 had one curve of confidence for all five bands.
    weights = stored | {"accuracy": stored["accuracy"].expand(5, -1)}
    return {
        (name if name.startswith("lexicon.") else f"receiver.{name}").replace(
            "lexicon.", "codebook."
        ): value
        for name, value in weights.items()
    }
