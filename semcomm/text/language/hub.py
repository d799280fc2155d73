"""A pretrained model's files, by name or folder. Only JSON, text and safetensors are read."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file

from semcomm import errors
from semcomm.errors import UserError, explain, require
from semcomm.files import fingerprint
from semcomm.text.language.tokens import ModelTokens

WEIGHTS = "model*.safetensors"
FILES = [WEIGHTS, "config.json", "*token*.json", "vocab.*", "merges.txt", "*.model"]
MAX_WEIGHTS = 4_000_000_000
PRIOR = "prior.name"  # the key that a refusal names, unless another is given
CAUSAL, CLASSIFIER = "causal model", "sequence classifier"
MAPPINGS = {
    CAUSAL: "MODEL_FOR_CAUSAL_LM_MAPPING",
    CLASSIFIER: "MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING",
}


class Snapshot(NamedTuple):
    folder: Path
    revision: str  # the hub's commit, or a fingerprint of a folder's files


def require_extra(key: str = PRIOR) -> None:
    errors.require_extra("pretrained", "transformers", "prior=pretrained" if key == PRIOR else key)


@contextmanager
def refusing(problem: str) -> Iterator[None]:
    """One line for any failure, in place of the libraries' warnings and progress bars."""
    from huggingface_hub.utils import logging as hub_logging
    from transformers.utils import logging

    levels = {library: library.get_verbosity() for library in (logging, hub_logging)}
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    for library in levels:
        library.set_verbosity(library.CRITICAL)
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{problem}: {explain(error).splitlines()[0]}") from None
    finally:
        for library, level in levels.items():
            library.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def find(name: str, revision: str | None = None, key: str = PRIOR) -> Snapshot:
    """A folder as it is, or a hub's model at `revision`, which is fetched unless it is cached."""
    require_extra(key)
    folder = Path(name).expanduser()
    if folder.is_dir():
        found = fingerprint(sorted({path for pattern in FILES for path in folder.glob(pattern)}))
        require(
            revision in (None, found),
            f"{key}: the files in {name} are not those of revision {revision}",
        )
    else:
        from huggingface_hub import snapshot_download

        require(not name.startswith(("/", ".", "~")), f"{key}: there is no folder {name}")
        with refusing(f"{key}: {name} is no folder, and can't be fetched from the model hub"):
            folder = Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=FILES, ignore_patterns="*/*"
                )
            )
        found = folder.name
    require(
        (folder / "config.json").is_file() and any(folder.glob(WEIGHTS)),
        f"{key}: {name} needs config.json and model.safetensors; pickles are never read",
    )
    return Snapshot(folder, found)


def _architectures(use: str) -> Any:
    import transformers

    return getattr(transformers, MAPPINGS[use])


def _load_config(folder: Path, key: str = PRIOR, use: str = CAUSAL) -> Any:
    from transformers import CONFIG_MAPPING

    settings = json.loads((folder / "config.json").read_bytes())
    kind = settings.get("model_type")
    require(
        kind in CONFIG_MAPPING and CONFIG_MAPPING[kind] in _architectures(use),
        f"{key}: {kind} is no {use} that transformers knows, and a model's own code is never run",
    )
    require(not settings.get("quantization_config"), f"{key}: quantised models aren't read")
    return CONFIG_MAPPING[kind].from_dict(settings)


def load_tokenizer(folder: Path, key: str = PRIOR, use: str = CAUSAL) -> Any:
    from transformers import AutoTokenizer

    with refusing(f"{key}: cannot read the config and tokenizer in {folder}"):
        config = _load_config(folder, key, use)
        return AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)


def load_tokens(folder: Path, keeps_form: bool, order: np.ndarray | None = None) -> ModelTokens:
    with refusing(f"{PRIOR}: cannot read the config and tokenizer in {folder}"):
        config, tokenizer = _load_config(folder), load_tokenizer(folder)
        tokens = ModelTokens(tokenizer, config.get_text_config().vocab_size, keeps_form, order)
    require(tokens.ids.max() > 1, f"{PRIOR}: {folder} has no tokenizer")
    return tokens


def _count_weights(path: Path) -> int:
    with safe_open(path, "pt") as file:
        return sum(math.prod(file.get_slice(key).get_shape()) for key in file.keys())  # noqa: SIM118


def load_model(folder: Path, key: str = PRIOR, use: str = CAUSAL) -> Any:
    """The library is handed the weights, since a config could point it to a pickle or a kernel."""
    with refusing(f"{key}: cannot load the model in {folder}"):
        config, files = _load_config(folder, key, use), sorted(folder.glob(WEIGHTS))
        count = sum(map(_count_weights, files))
        require(
            count <= MAX_WEIGHTS,
            f"{key}: the model has {count:,} weights, and the limit is {MAX_WEIGHTS:,}",
        )
        architecture: Any = _architectures(use)[type(config)]
        model, report = architecture.from_pretrained(
            None,
            config=config,
            state_dict={name: value for file in files for name, value in load_file(file).items()},
            dtype=torch.float32,
            attn_implementation="sdpa" if architecture._supports_sdpa else "eager",
            experts_implementation="eager",
            output_loading_info=True,
        )
    missing = sorted(report["missing_keys"])
    require(not missing, f"{key}: the model in {folder} lacks weights, such as {missing[:1]}")
    return model
