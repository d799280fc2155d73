"""One evaluation for every link: the same sentences, the same fades, the same scores."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from tqdm import tqdm

from semcomm.errors import require
from semcomm.estimate import Kind
from semcomm.randomness import seeded_globals
from semcomm.text.adaptation import adapt
from semcomm.text.confidence import calibration_error
from semcomm.text.corpus import Corpus
from semcomm.text.costs import link_costs, papr_db
from semcomm.text.isolation import isolated
from semcomm.text.limits import limits
from semcomm.text.link import Link
from semcomm.text.meaning import MeaningScores
from semcomm.text.metrics import Received, Score, TextScores, mean_score, rate_scores
from semcomm.text.novelty import near_duplicates
from semcomm.text.phy import PhysicalLayer
from semcomm.text.settings import ScoringSettings
from semcomm.text.similarity import Similarity
from semcomm.text.terms import evaluating
from semcomm.text.transfer import Transfer

DRAWN_SENTENCES = 3000  # scored by default, of a split that was drawn from a corpus
SAME_AT_EVERY_SNR = {"source_information_per_word", "near_duplicate_share", "papr_db"}
SAME_AT_EVERY_SNR |= {"weight_bytes", "table_bytes", "operations_per_word"}


def meaning_scores(
    corpus: Corpus, settings: ScoringSettings, device: torch.device
) -> MeaningScores:
    """For the first sentences of a held-out split, which are those to be sent."""
    count = settings.sentences or (None if settings.split in corpus.given else DRAWN_SENTENCES)
    sent = getattr(corpus, settings.split)[:count]
    require(sent, f"eval.split is {settings.split}, but this text has no such split")
    labels = [corpus.labels[sentence] for sentence in sent] if corpus.labels else []
    return MeaningScores(settings, sent, labels, device, corpus)


def score_link(
    link: Link,
    corpus: Corpus,
    phy: PhysicalLayer,
    settings: ScoringSettings,
    seed: int = 0,
    trained_on: list[str] | None = None,
) -> dict[float, Received]:
    """A calibrated link on the first sentences of a held-out split, and what it costs.

    With the link's training text, `trained_on`, its near-duplicates are also scored apart.
    """
    meaning = meaning_scores(corpus, settings, link.device)
    normalised, similarity = meaning.sent, None
    if settings.similarity:
        compared = normalised[: settings.similarity_sentences]
        similarity = Similarity(settings.similarity_model, compared, link.device)
    is_near = near_duplicates(normalised, trained_on) if trained_on else None
    sentences, beam, link.beam = link.sendable(corpus, normalised), link.beam, settings.beam
    try:
        middle = sorted(settings.snr_db)[len(settings.snr_db) // 2]
        # A transmitter that is told the SNR sends anew at each. Its energy there sets the noise.
        grids = [[snr_db] for snr_db in sorted({*settings.snr_db}, key=lambda snr: snr != middle)]
        costs, points = dict[str, Score](), dict[float, Received]()
        for grid in grids if phy.tells_snr else [settings.snr_db]:
            mode = adapt(link, corpus, phy, float(grid[0])) if phy.tells_snr else {}
            costs = costs or link_costs(link, sentences, phy, middle, seed)
            known = costs | {f"mode_{key}": Score(mode[key], kind="exact") for key in mode}
            points |= evaluate_link(
                link, sentences, phy, grid, seed, similarity, is_near, known, meaning
            )
        points = {snr_db: points[snr_db] for snr_db in map(float, settings.snr_db)}
    finally:
        link.beam = beam
    may_overlap = "test" in corpus.given or trained_on is not None
    notes = _overlap_notes(normalised, trained_on) if may_overlap else ()
    return {snr_db: replace(point, notes=point.notes + notes) for snr_db, point in points.items()}


def _overlap_notes(sentences: list[str], trained_on: list[str] | None) -> tuple[str, ...]:
    if trained_on is None:
        return ("The link's training text isn't at hand, so it may include some of this text",)
    seen = len(set(sentences).intersection(trained_on))
    warning = (
        f"Warning: the link was trained on {seen:,} of these {len(sentences):,} sentences. "
        "The metrics that end in _novel leave them out"
    )
    return (warning,) if seen else ()


def _compared(
    sent: list[str], received: list[str], similarity: Similarity | None, is_near: np.ndarray | None
) -> tuple[dict[str, Score], dict[str, np.ndarray]]:
    """The built-in scores of text, over all sentences and for each."""
    compared = TextScores(sent, received)
    scores, by_sentence = compared.overall(), compared.by_sentence
    if is_near is not None:
        scores |= compared.by_novelty(is_near)
    if similarity is not None:
        by_sentence["similarity"] = cosines = similarity.of(received)
        scores |= {"similarity": mean_score(cosines), "similarity_floor": similarity.floor()}
    return scores, by_sentence


def evaluate_link(
    link: Link,
    sentences: list[str],
    phy: PhysicalLayer,
    snrs_db: Iterable[float],
    seed: int = 0,
    similarity: Similarity | None = None,
    is_near_duplicate: np.ndarray | None = None,
    costs: dict[str, Score] | None = None,
    meaning: MeaningScores | None = None,
) -> dict[float, Received]:
    """Send sentences at each Es/N0, with one draw of fades and noise for all.

    They are normalised, or as written for a link that keeps their form; scores are always on the
    normalised text.
    """
    transfer = Transfer(link, sentences, phy, seed)
    with evaluating(link, seed), isolated(link):
        nats = link.source_nats(sentences)
    references, words = list(map(link.scored_form, sentences)), link.words_in(sentences)
    fixed = (costs or {}) | {"papr_db": Score(papr_db(transfer.frames.symbols), unit="dB")}
    if nats is not None:
        fixed["source_information_per_word"] = Score(nats / words, unit="nats")
    if is_near_duplicate is not None:
        fixed["near_duplicate_share"] = mean_score(is_near_duplicate)
    points = {}
    for snr_db in tqdm(dict.fromkeys(map(float, snrs_db)), "evaluating", leave=False, disable=None):
        deliveries, uses, measured, seconds, notes = transfer.at(snr_db)
        lines, confidence = zip(*((text, each or []) for text, each in deliveries), strict=True)
        received, scores, by_sentence = list(lines), dict[str, Score](), dict[str, np.ndarray]()
        if not link.delivers_labels:
            received = list(map(link.scored_form, lines))
            scores, by_sentence = _compared(references, received, similarity, is_near_duplicate)
        if meaning is not None:
            with seeded_globals(seed, "metrics", link.device):
                by_sentence |= (further := meaning.of(received, link.delivers_labels))
            scores |= {name: mean_score(values) for name, values in further.items()}
        kind: Kind = "exact" if link.harq_rounds == 1 else "estimate"
        scores |= rate_scores(uses, references, kind) | measured
        scores["decode_sentences_per_second"] = Score(len(sentences) / seconds, unit="1/s")
        if not link.delivers_labels and all(each.confidence is not None for each in deliveries):
            scores["calibration_error"] = Score(calibration_error(sentences, deliveries))
        if nats is not None and not link.delivers_labels:
            most = len(transfer.frames.symbols)
            scores |= limits(phy, snr_db, nats, by_sentence["words"], most, link.harq_rounds)
        points[snr_db] = Received.of(
            scores | fixed,
            sent=tuple(sentences),
            lines=lines,
            confidence=confidence,
            by_sentence=by_sentence,
            labels=tuple(meaning.labels if meaning else ()),
            notes=notes,
        )
    return points
