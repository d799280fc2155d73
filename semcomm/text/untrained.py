"""Any text through a link that needs no training and no run folder.

The link's tables and its rate come from the installed `sotu` corpus, so that neither end knows
anything of the text that is sent.
"""

import json
import sys
import zlib
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from semcomm import parts
from semcomm.errors import UserError, require
from semcomm.files import fingerprint_bytes, remove_scratch
from semcomm.runs.checkpoints import load_arrays, save_arrays
from semcomm.runs.device import fast_arithmetic, select_device
from semcomm.runs.migrations import is_ours
from semcomm.schema import Config
from semcomm.text import terms
from semcomm.text.corpus import Corpus, load_corpus
from semcomm.text.corpus.sources import Sotu, cache_folder
from semcomm.text.language import Prior
from semcomm.text.link import Link
from semcomm.text.metrics import Received
from semcomm.text.opened import (
    DEFAULT_SNR_DB,
    AnyChannel,
    Layer,
    make_layer,
    make_link,
    unused_parts,
)
from semcomm.text.phy import PhysicalLayer
from semcomm.text.sending import require_sendable, send_text
from semcomm.text.tables import Tables, from_arrays, to_arrays

MODEL = "lm_polar"
# Where the link can retransmit, these deliver text whole on Rayleigh fading at the default SNR.
ROUNDS, SYMBOLS_PER_WORD = 8, 16.0
CALIBRATION_SHARE = 1 / 8  # other text meets the rate only roughly in any case
TABLE_KEYS = ("vocabulary", "order")


def require_untrained(link: Link, name: str) -> None:
    require(
        not link.learns,
        f"model={name} must be trained first: make it with task=text, and name its folder as `run`",
    )


def _checksum(tables: Tables) -> np.ndarray:
    return np.array([zlib.crc32(tables[name]) for name in sorted(tables)])


def _tables(link: Link, corpus: Corpus, settings: dict[str, Any]) -> Tables:
    """Counting n-grams takes many seconds, so the link's own are kept in the cache."""
    prior, model = getattr(link, "prior", None), settings["model"]
    if isinstance(prior, Prior) and not prior.needs_corpus:
        return to_arrays(prior.tabulate(None))  # type: ignore[arg-type]
    if prior is None or settings["prior"] or "prior" in model or not is_ours(model):
        return terms.tabulate(link, corpus)
    key = [metadata.version("semcomm"), corpus.hash, *(getattr(prior, key) for key in TABLE_KEYS)]
    path = cache_folder() / f"ngrams-{fingerprint_bytes(json.dumps(key).encode())[:32]}.safetensors"
    with FileLock(path.with_suffix(".lock")):
        with suppress(OSError, UserError):
            tables = load_arrays(path)
            if list(tables.pop("checksum", [])) == list(_checksum(tables)):
                return tables
        print(f"Counting n-grams once, into {path}", file=sys.stderr)
        remove_scratch(path.parent, path.name)
        tables = terms.tabulate(link, corpus)
        save_arrays(path, tables | {"checksum": _checksum(tables)})
    return tables


def prepare(
    link: Link, settings: dict[str, Any], phy: PhysicalLayer, device: torch.device
) -> dict[str, Any]:
    """Build and calibrate the link that `make_link` made of these settings, for text as written.

    Returns what a run should record of it.
    """
    corpus = load_corpus(Sotu())
    corpus = replace(corpus, train=corpus.as_written(corpus.train))
    tables = _tables(link, corpus, settings)
    terms.build(link, tables, device)
    link.keeps_form = True
    link.calibration_sentences = max(1, round(link.calibration_sentences * CALIBRATION_SHARE))
    calibration = terms.calibrate(link, corpus, phy)
    return {"calibration": calibration, **from_arrays(tables).get("provenance", {})}


@fast_arithmetic()
def send(
    text: str,
    snr_db: float = DEFAULT_SNR_DB,
    channel: AnyChannel = None,
    seed: int = 0,
    phy: Layer = None,
    *,
    model: str = MODEL,
    prior: Prior | str = "ngram",
    rounds: int | None = None,
    symbols_per_word: float | None = None,
    device: str = "auto",
) -> Received:
    """What `semcomm task=send` does without a `run`; by default on Rayleigh fading.

    `rounds` is `harq.rounds`, and `symbols_per_word` is the most that all rounds may send.
    """
    require_sendable(text, snr_db)
    limits = parts.parameters(Config)["symbols_per_word"].annotation
    parts.check_range("symbols_per_word", symbols_per_word, limits)
    given = parts.make("prior", prior) if isinstance(prior, str) else prior
    require(isinstance(given, Prior | None), "prior must be a name, or a Prior")
    settings: dict[str, Any] = {
        "model": parts.option_file("model", model),
        "channel": parts.option_file("channel", "rayleigh"),
        "phy": parts.option_file("phy", "ideal"),
        "prior": None,
        "symbols_per_word": symbols_per_word,
    }
    require(
        model in parts.options_of_kind("model", Link),
        f"model={model} is no text link; choose {MODEL}, or another that needs no training",
    )
    plain = make_link(settings)
    require_untrained(plain, model)
    unused = unused_parts(plain)
    require(given is None or "prior" not in unused, f"model={model} takes no prior")
    require(rounds in (None, 1) or "harq" not in unused, f"model={model} sends in one round")
    settings["model"] |= {"prior": given} if given else {}
    if "harq" not in unused:
        settings["harq"] = {"rounds": ROUNDS if rounds is None else rounds}
        settings["symbols_per_word"] = symbols_per_word or SYMBOLS_PER_WORD
    link, layer = make_link(settings), make_layer(settings, phy, channel)
    prepare(link, settings, layer, select_device(device))
    return send_text(link, text, layer, snr_db, int(seed))
