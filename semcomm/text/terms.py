"""What makes links comparable, whoever wrote them: the same mode, seed, energy and rate."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice

import torch
from scipy import optimize
from torch import nn

from semcomm.errors import UserError, require
from semcomm.randomness import seeded_globals
from semcomm.text.corpus import Corpus
from semcomm.text.frames import Frames, mean_energy
from semcomm.text.isolation import isolated
from semcomm.text.link import RATE_TOLERANCE, Link
from semcomm.text.phy import PhysicalLayer
from semcomm.text.phy.puncturing import kept_lengths
from semcomm.text.qam import QamQuantiser
from semcomm.text.tables import Tables, from_arrays, to_arrays

MAX_WEIGHTS = 500_000_000
NOMINAL_SNR_DB = 10.0  # what a link with feedback is told while nothing is sent
FEW = 64  # sentences
CLASSES = "label_classes"  # among the tables
KEPT_SHARE = "kept_share"  # in a calibration, beside the link's own keys
ENERGY_TOLERANCE, MAX_ENERGY_BY_CHANCE = 0.01, 0.06  # 0.04 and 0.25 dB


def unregistered_networks(link: Link) -> list[nn.Module]:
    """Networks that torch doesn't know as the link's: those in plain attributes, lists or dicts."""
    found = []
    for owner in link.modules() if isinstance(link, nn.Module) else [link]:
        for value in (value for name, value in vars(owner).items() if name != "_modules"):
            items = value if isinstance(value, list | tuple) else [value]
            first = islice(value.values() if isinstance(value, dict) else items, 256)
            found += [item for item in first if isinstance(item, nn.Module)]
    return found


@contextmanager
def evaluating(link: Link, seed: int = 0) -> Iterator[None]:
    """No dropout, no batch statistics and no gradients. Any random draws follow the seed."""
    networks = nn.ModuleList(
        n for n in (link, *unregistered_networks(link)) if isinstance(n, nn.Module)
    )
    modes = {module: module.training for module in networks.modules()}
    networks.eval()
    try:
        with torch.no_grad(), seeded_globals(seed, "link", link.device):
            yield
    finally:
        for network in networks:  # through `train`, which a link may have extended
            network.train(modes[network])
        for module, mode in modes.items():
            module.training = mode


def tabulate(link: Link, corpus: Corpus, seed: int = 0) -> Tables:
    """The link's tables as they are stored. It isn't shown the test split."""
    corpus = corpus.without_test()
    require(corpus.labels or not link.delivers_labels, "model delivers labels: set data.label")
    classes = {corpus.labels[s] for s in corpus.train + corpus.validation} if corpus.labels else ()
    with seeded_globals(seed, "tables"):
        return to_arrays(link.tabulate(corpus) | ({CLASSES: sorted(classes)} if classes else {}))


def build(link: Link, tables: Tables, device: torch.device, seed: int = 0) -> dict[str, str]:
    """With the run's seed, so that whatever is drawn and not saved is the same on reopening.

    Returns what a run should record of the tables' origin, such as a pretrained model's revision.
    """
    link.table_bytes = sum(array.nbytes for array in tables.values())
    tables, link.device = from_arrays(tables), device
    if CLASSES in tables:
        link.classes = tables[CLASSES]
    with seeded_globals(seed, "weights"):
        weights = link.count_weights(tables)
    require(
        weights <= MAX_WEIGHTS,
        f"model would have {weights:,} weights, and the limit is {MAX_WEIGHTS:,}: "
        "choose a smaller width or fewer layers",
    )
    with seeded_globals(seed, "weights", device):
        link.build(tables, device)
    if isinstance(link, nn.Module):
        link.to(device)
    return tables.get("provenance", {})


def configure(link: Link, calibration: dict[str, float], phy: PhysicalLayer | None = None) -> None:
    """Set the link, and the layer that it will cross, as `calibrate` found."""
    with evaluating(link):
        if phy is not None:
            link.hold_to(phy.qam)
            phy.kept_share = calibration.get(KEPT_SHARE, 1.0)
        link.configure({key: value for key, value in calibration.items() if key != KEPT_SHARE})


def calibration_text(link: Link, corpus: Corpus) -> list[str]:
    """Validation text. A file that is scored whole has none, and the rate is met on the file."""
    return link.sendable(corpus, (corpus.validation or corpus.test)[: link.calibration_sentences])


def payload_share(link: Link, sentences: list[str], phy: PhysicalLayer | None) -> float:
    """The share of the stated rate that the layer's overheads leave for the link's own symbols."""
    if phy is None or link.stated_rate is None:
        return 1.0
    words = torch.tensor([link.words_in([sentence]) for sentence in sentences])
    lengths = words.double() * link.stated_rate / phy.bursts(link.harq_rounds)

    def overhead(share: float) -> float:
        sent = kept_lengths(lengths, share)
        return phy.with_overheads(sent) - float(sent.sum())

    def excess(share: float) -> float:
        return phy.with_overheads(kept_lengths(lengths, share)) - float(lengths.sum())

    if not overhead(1) or excess(1) <= 0:
        return 1.0
    require(
        excess(0) < 0,
        f"symbols_per_word is {link.stated_rate:g}, and the physical layer's pilots alone need "
        "as many: raise it, or send fewer pilots",
    )
    return optimize.bisect(excess, 0, 1, xtol=1e-4)


def calibrate(
    link: Link, corpus: Corpus, phy: PhysicalLayer | None = None, snr_db: float = NOMINAL_SNR_DB
) -> dict[str, float]:
    """Set the link for this corpus and layer, so that both together send at the stated rate.

    A link whose own rate is fixed is punctured, if it takes erasures. Otherwise the overheads come
    on top, and are measured. A link that misses its rate is refused. If the layer tells it
    `snr_db`, it may send less, but never more.
    """
    link.known_snr_db = snr_db if phy is not None and phy.tells_snr else None
    sentences, stated = calibration_text(link, corpus), link.stated_rate
    share = payload_share(link, sentences, phy)
    with evaluating(link):
        if phy is not None:
            link.hold_to(phy.qam)
        try:
            with nullcontext() if corpus.validation else isolated(link):
                found = link.calibrate_at(sentences, stated and stated * share)
        except UserError as error:
            cause = f"the physical layer's overheads take {1 - share:.0%} of the rate, so "
            raise UserError(cause * (share < 1) + str(error)) from None
    # As run.json will give it back, so that a reopened link is configured alike.
    calibration = json.loads(json.dumps(found, default=lambda array: array.tolist()))
    configure(link, calibration, phy)
    if phy is not None and phy.qam and link.sends_own_symbols:
        _require_constellation(link, sentences[:FEW], phy.qam)
    if stated is None:
        return calibration
    sent = _sent_share(link, sentences, stated, share)
    if phy is not None and phy.puncture and link.takes_erasures and sent > share:
        calibration[KEPT_SHARE] = phy.kept_share = share / sent
    return calibration


def _sent_share(link: Link, sentences: list[str], stated: float, share: float) -> float:
    """Of the stated rate: `share` if the link has made room for the overheads, or else about 1."""
    with evaluating(link), isolated(link):
        # A few sentences will do for a link that sends the same for every word.
        if len(link.transmit(sentences[:FEW]).symbols) == stated * link.words_in(sentences[:FEW]):
            return 1.0
        symbols, words = len(link.transmit(sentences).symbols), link.words_in(sentences)

    def meets(rate: float) -> bool:
        """Frames hold whole symbols, which may put each one out by a half."""
        return abs(symbols - rate * words) <= RATE_TOLERANCE * rate * words + len(sentences) / 2

    told = "" if link.known_snr_db is None else f" at {link.known_snr_db:g} dB"
    require(
        meets(stated * share) or meets(stated) or (told and symbols < stated * words),
        f"symbols_per_word is {stated:g}, but the model sends {symbols / words:.2f} on validation "
        f"text{told}: meet the rate in its `calibrate`, or state none to have it only measured",
    )
    return share if meets(stated * share) else symbols / words / stated


def _require_constellation(link: Link, sentences: list[str], qam: QamQuantiser) -> None:
    """A link may round its own symbols, but then to odd multiples of one level."""
    with evaluating(link), isolated(link):
        parts = torch.view_as_real(link.transmit(sentences).symbols).abs().unique()
    require(
        any(
            ((parts / parts[-1] * outermost) % 2 - 1).abs().max() < 1e-3
            for outermost in range(1, qam.levels, 2)
        ),
        f"model sends symbols off the {qam.order}-QAM of phy.qam: round them in its `symbols`, "
        "or leave `hold_to` as it is",
    )


def scored_energy(frames: Frames) -> float:
    """The Es that sets the noise when a link is scored: the mean energy of what it sends.

    Links of unit energy should all meet exactly the same noise. So a mean counts as 1 if it is
    within the tolerance of 1, or within three standard errors of the sentences' mean.
    """
    excess = torch.segment_reduce(frames.symbols.abs().square() - 1, "sum", lengths=frames.lengths)
    mean = excess.sum() / len(frames.symbols)
    stderr = float((excess - mean * frames.lengths).norm()) / len(frames.symbols)
    allowed = max(ENERGY_TOLERANCE, min(3 * stderr, MAX_ENERGY_BY_CHANCE))
    return 1.0 if abs(mean) <= allowed else float(mean_energy(frames.symbols))
