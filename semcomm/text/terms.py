"""The equal terms that every link is held to, whoever wrote it: mode, seed, energy and rate."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import torch
from torch import nn

from semcomm.errors import require
from semcomm.randomness import seeded_globals
from semcomm.text.corpus import Corpus
from semcomm.text.frames import Frames, mean_energy
from semcomm.text.link import RATE_TOLERANCE, Link
from semcomm.text.tables import Tables, from_arrays, to_arrays

MAX_WEIGHTS = 500_000_000
MAX_CALIBRATION_SENTENCES = 4000
ENERGY_TOLERANCE, MAX_ENERGY_BY_CHANCE = 0.01, 0.06  # 0.04 and 0.25 dB


def loose_networks(link: Link) -> list[nn.Module]:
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
    networks = nn.ModuleList(n for n in (link, *loose_networks(link)) if isinstance(n, nn.Module))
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
    with seeded_globals(seed, "tables"):
        return to_arrays(link.tabulate(replace(corpus, test=[])))


def build(link: Link, tables: Tables, device: torch.device, seed: int = 0) -> None:
    """With the run's seed, so that whatever is drawn and not saved is the same on reopening."""
    tables, link.device = from_arrays(tables), device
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


def configure(link: Link, calibration: dict[str, float]) -> None:
    with evaluating(link):
        link.configure(calibration)


def calibration_text(link: Link, corpus: Corpus) -> list[str]:
    return link.sendable(corpus, corpus.validation[:MAX_CALIBRATION_SENTENCES])


def calibrate(link: Link, corpus: Corpus) -> dict[str, float]:
    """Set the link for this corpus, and refuse it unless it then sends at its stated rate."""
    sentences, stated = calibration_text(link, corpus), link.stated_rate
    with evaluating(link):
        found = link.calibrate(sentences)
    # As run.json will give it back, so that a reopened link is configured alike.
    calibration = json.loads(json.dumps(found, default=lambda array: array.tolist()))
    configure(link, calibration)
    with evaluating(link):
        # A few sentences will do for a link that sends the same for every word.
        few = sentences[:64]
        if stated is None or len(link.transmit(few).symbols) == stated * link.words_in(few):
            return calibration
        symbols, words = len(link.transmit(sentences).symbols), link.words_in(sentences)
    require(
        # Frames hold whole symbols, which may put each one out by a half.
        abs(symbols - stated * words) <= RATE_TOLERANCE * stated * words + len(sentences) / 2,
        f"symbols_per_word is {stated:g}, but the model sends {symbols / words:.2f} on validation "
        "text: meet the rate in its `calibrate`, or state none to have it only measured",
    )
    return calibration


def scored_energy(frames: Frames) -> float:
    """The Es that sets the noise when a link is scored: the mean energy of what it sends.

    Links of unit energy should all meet the very same noise. So a mean counts as 1 if it is within
    the tolerance of 1, or within three standard errors, which is the luck of the sentences.
    """
    excess = torch.segment_reduce(frames.symbols.abs().square() - 1, "sum", lengths=frames.lengths)
    mean = excess.sum() / len(frames.symbols)
    stderr = float((excess - mean * frames.lengths).norm()) / len(frames.symbols)
    allowed = max(ENERGY_TOLERANCE, min(3 * stderr, MAX_ENERGY_BY_CHANCE))
    return 1.0 if abs(mean) <= allowed else float(mean_energy(frames.symbols))
