"""One evaluation for every link: the same sentences, the same fades, the same scores."""

import math
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tqdm import tqdm

from semcomm.randomness import Rng
from semcomm.text.confidence import calibration_error
from semcomm.text.frames import Frames, Reception
from semcomm.text.link import Link
from semcomm.text.metrics import Score, text_scores
from semcomm.text.phy import PhysicalLayer
from semcomm.text.terms import evaluating, scored_energy


class Point(NamedTuple):
    snr_db: float
    scores: dict[str, Score]
    sent: list[str]
    received: list[str]


def evaluate_link(
    link: Link,
    sentences: list[str],
    phy: PhysicalLayer,
    snrs_db: Iterable[float],
    seed: int = 0,
    extra_scores: Callable[[list[str]], dict[str, Score]] | None = None,
) -> list[Point]:
    """Send sentences at each Es/N0, with one draw of fades and noise for all.

    They are normalised, or as written for a link that keeps their form; scores are always on the
    normalised text.
    """
    with evaluating(link, seed):
        symbols, lengths, _ = link.transmit(sentences)
        nats = link.source_nats(sentences)
    # The channel runs on the CPU, so that links on different devices meet the same fades too.
    frames = Frames(symbols.cpu(), lengths.cpu())
    references, words = list(map(link.scored_form, sentences)), link.words_in(sentences)
    energy, points = scored_energy(frames), []
    for snr_db in tqdm(list(snrs_db), "evaluating", leave=False, disable=None):
        crossing = phy.carry(frames, snr_db, Rng(seed, "cpu", "evaluation"), energy)
        measured_snr_db, started = crossing.measured_snr_db(frames.symbols), time.perf_counter()
        with evaluating(link, seed):
            reception = Reception(*(part.to(link.device) for part in crossing.reception))
            deliveries = link.receive(reception, lengths)
        seconds = time.perf_counter() - started
        received = [link.scored_form(delivery.sentence) for delivery in deliveries]
        scores = text_scores(references, received) | {
            "symbols_per_word": Score(len(symbols) / words),
            "measured_snr_db": Score(measured_snr_db),
            "decode_sentences_per_second": Score(len(sentences) / seconds),
        }
        if all(delivery.confidence is not None for delivery in deliveries):
            scores["calibration_error"] = Score(calibration_error(sentences, deliveries))
        if extra_scores is not None:
            scores |= extra_scores(received)
        if nats is not None:
            scores["source_information_per_word"] = Score(nats / words)
        if nats is not None and math.isfinite(snr_db):  # the limits of lossless delivery
            scores["limit_delivered"] = Score(phy.deliverable_share(nats / len(symbols), snr_db))
            scores["limit_symbols_per_word"] = Score(nats / words / phy.capacity(snr_db))
        points.append(Point(snr_db, scores, sentences, [each.sentence for each in deliveries]))
    return points
