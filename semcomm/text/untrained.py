"""Any text through a link that needs no training and no run folder.

The link's tables and its rate come from the installed `sotu` corpus, so that neither end knows
anything of the text that is sent.
"""

import json
import sys
from dataclasses import replace
from importlib import metadata
from typing import Any, ClassVar

import safetensors.numpy
import torch

from semcomm import parts
from semcomm.errors import require
from semcomm.files import fingerprint_bytes
from semcomm.resolver import Settings
from semcomm.result import require_unit
from semcomm.runs.device import library_call, select_device
from semcomm.runs.migrations import is_ours
from semcomm.text import terms
from semcomm.text.adaptation import adapt
from semcomm.text.assembly import AnyChannel, AnyLayer, LinkKeys, link_groups, make_layer, make_link
from semcomm.text.cache import cache_folder, open_cached
from semcomm.text.corpus import Corpus, load_corpus
from semcomm.text.corpus.sources import Sotu
from semcomm.text.harq import Harq
from semcomm.text.language import Prior
from semcomm.text.link import Link
from semcomm.text.metrics import Received
from semcomm.text.phy import PhysicalLayer
from semcomm.text.sending import DEFAULT_SNR_DB, require_sendable, send_text
from semcomm.text.tables import Tables, to_arrays

# Where the link can retransmit, these deliver text whole on Rayleigh fading at the default SNR.
ROUNDS, SYMBOLS_PER_WORD = 8, 16.0
CALIBRATION_SHARE = 1 / 8  # other text meets the rate only roughly in any case
TABLE_KEYS = ("vocabulary", "order")


class UntrainedKeys(LinkKeys):
    task: ClassVar = "send"
    groups: ClassVar = LinkKeys.groups | link_groups("lm_polar")
    sections: ClassVar = {"harq": Harq}
    uses: ClassVar = {"run", "input", "snr_db", "symbols_per_word"}

    @classmethod
    def preferences(cls, part: object, task: str) -> Settings:
        rounds = {"harq.rounds": ROUNDS} if isinstance(part, Link) else {}
        return rounds | super().preferences(part, task)

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        require(
            not built["model"].learns,
            f"model={parts.name_of('model', built['model'])} must be trained first: make it with "
            "task=text or train_link, and send through its folder",
        )
        has_rate = settings["symbols_per_word"] or "symbols_per_word" in settings["model"]
        rate = {"symbols_per_word": SYMBOLS_PER_WORD} if settings["harq"] and not has_rate else {}
        return super().completed(settings | rate, built, asked)


def _tables(link: Link, corpus: Corpus, settings: Settings) -> Tables:
    """Counting n-grams takes many seconds, so the link's own are kept in the cache."""
    prior, model = getattr(link, "prior", None), settings["model"]
    if isinstance(prior, Prior) and not prior.needs_corpus:
        return to_arrays(prior.tabulate(None))  # type: ignore[arg-type]
    if prior is None or settings["prior"] or "prior" in model or not is_ours(model):
        return terms.tabulate(link, corpus)
    key = [metadata.version("semcomm"), corpus.hash, *(getattr(prior, key) for key in TABLE_KEYS)]
    name = f"ngrams-{fingerprint_bytes(json.dumps(key).encode())[:32]}.bin"

    def count() -> list[bytes]:
        print(f"Counting n-grams once, into {cache_folder() / name}", file=sys.stderr)
        return [safetensors.numpy.save(terms.tabulate(link, corpus))]

    with open_cached(name, count) as file:
        return safetensors.numpy.load(file.read())


def prepare(
    link: Link, settings: Settings, phy: PhysicalLayer, device: torch.device, snr_db: float
) -> dict[str, Any]:
    """Build and calibrate the link that `make_link` made of these settings, for text as written.

    Returns what a run should record of it.
    """
    corpus = load_corpus(Sotu())
    corpus = replace(corpus, train=corpus.as_written(corpus.train))
    provenance = terms.build(link, _tables(link, corpus, settings), device)
    link.keeps_form = True
    link.calibration_sentences = max(1, round(link.calibration_sentences * CALIBRATION_SHARE))
    if phy.tells_snr:
        return provenance | {"mode": adapt(link, corpus, phy, snr_db)}
    return provenance | {"calibration": terms.calibrate(link, corpus, phy)}


@library_call()
@parts.checked
def send(
    text: str,
    snr_db: float = DEFAULT_SNR_DB,
    channel: AnyChannel = None,
    seed: parts.Seed = 0,
    phy: AnyLayer = None,
    *,
    model: Link | str | None = None,
    prior: Prior | str | None = None,
    rounds: int | None = None,
    symbols_per_word: float | None = None,
    device: str = "auto",
    unit: str = "nats",
) -> Received:
    """Send any text through a link that needs no training, as `semcomm task=send` does.

    Both ends know only the installed `sotu` corpus. The first call counts its n-grams, which takes
    some seconds, and caches them.

    Args:
        text: One string. Each of its lines gives one received line.
        snr_db: Es/N0 in dB.
        channel: A name, a `Channel` or a function. By default, Rayleigh fading.
        seed: For the fades and the noise.
        phy: A physical layer's name, or a layer with its channel. By default, `ideal`.
        model: A link that doesn't learn, or its name. By default, `lm_polar`.
        prior: Its language model, or that model's name. By default, `ngram`.
        rounds: The most retransmission rounds. By default 8, if the link can retransmit.
        symbols_per_word: The most complex symbols for each word, over all rounds. By default 16,
            if the link can retransmit.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        unit: `nats` or `bits`, for the amounts of information among the scores.

    Returns:
        The received text, with its scores and any confidences.

    Examples:
        >>> import semcomm
        >>> print(semcomm.send("We ship 12 units on Friday.", snr_db=6))  # doctest: +SKIP
        We ship 12 units on Friday.
    """
    require_sendable(text, snr_db)
    require_unit(unit)
    harq = None if rounds is None else {"rounds": rounds}
    chosen = UntrainedKeys.choose(
        model=model, prior=prior, harq=harq, symbols_per_word=symbols_per_word
    )
    link, layer = (
        make_link(chosen.settings, chosen["prior"]),
        make_layer(chosen.settings, phy, channel),
    )
    prepare(link, chosen.settings, layer, select_device(device), snr_db)
    return send_text(link, text, layer, snr_db, seed).in_unit(unit)
