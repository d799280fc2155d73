"""One evaluation for every link: the same sentences, the same fades, the same scores."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tqdm import tqdm

from semcomm.randomness import Rng
from semcomm.text.confidence import calibration_error
from semcomm.text.frames import FlatChannel, Frames, Reception, measured_snr_db, propagate
from semcomm.text.link import Link
from semcomm.text.metrics import Score, text_scores


class Point(NamedTuple):
    snr_db: float
    scores: dict[str, Score]
    received: list[str]


def evaluate_link(
    link: Link,
    sentences: list[str],
    channel: FlatChannel,
    snrs_db: Iterable[float],
    seed: int = 0,
    extra_scores: Callable[[list[str]], dict[str, Score]] | None = None,
) -> list[Point]:
    """Send sentences at each Es/N0, with one draw of fades and noise for all.

    They are normalised, or as written for a link that keeps their form; scores are always on the
    normalised text.
    """
    symbols, lengths, _ = link.transmit(sentences)
    # The channel runs on the CPU, so that links on different devices meet the same fades too.
    frames = Frames(symbols.cpu(), lengths.cpu())
    references, words = list(map(link.scored_form, sentences)), link.words_in(sentences)
    points = []
    for snr_db in tqdm(list(snrs_db), "evaluating", leave=False, disable=None):
        reception = propagate(frames, channel, snr_db, Rng(seed, "cpu", "evaluation"))
        started = time.perf_counter()
        deliveries = link.receive(Reception(*(part.to(link.device) for part in reception)), lengths)
        seconds = time.perf_counter() - started
        received = [link.scored_form(delivery.sentence) for delivery in deliveries]
        scores = text_scores(references, received) | {
            "symbols_per_word": Score(len(frames.symbols) / words),
            "measured_snr_db": Score(measured_snr_db(frames, reception)),
            "decode_sentences_per_second": Score(len(sentences) / seconds),
        }
        if deliveries[0].confidence is not None:
            scores["calibration_error"] = Score(calibration_error(sentences, deliveries))
        if extra_scores is not None:
            scores |= extra_scores(received)
        points.append(Point(snr_db, scores, [delivery.sentence for delivery in deliveries]))
    return points
