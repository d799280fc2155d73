"""Scores of received sentences against the sent ones, with bootstrap standard errors."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU

from semcomm.result import Quantity, Result

ORDERS = 4
RESAMPLES = 400
SHOWN_LINES = 10
EXACT = {"symbols_per_word"}
UNITS = {
    "symbols_per_word": "symbols",
    "limit_symbols_per_word": "symbols",
    "measured_snr_db": "dB",
    "decode_sentences_per_second": "1/s",
    "source_information_per_word": "nats",
}


class Score(NamedTuple):
    value: float
    stderr: float | None = None


@dataclass(frozen=True, repr=False)
class Received(Result):
    """Lines as sent and as received, and their scores. `value` is sentence BLEU-1."""

    sent: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    confidence: tuple[list[float], ...] = ()  # of each word of each line, if the link gives any

    @classmethod
    def of(cls, scores: dict[str, Score], **texts: Any) -> "Received":
        value, stderr = scores.get("sentence_bleu1", Score(math.nan))  # no word may have been sent
        low, high = (np.array([-2, 2]) * (stderr or 0) + value).clip(0, 1).tolist()
        quantities = tuple(
            Quantity(name, *score, UNITS.get(name, ""), "exact" if name in EXACT else "estimate")
            for name, score in scores.items()
            if math.isfinite(score.value)  # a noiseless channel has no SNR to measure
        )
        return cls(value, low, high, stderr or 0.0, quantities=quantities, **texts)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        more = [f"… of {len(self.lines):,} lines"] if len(self.lines) > SHOWN_LINES else []
        return "\n".join([*self.lines[:SHOWN_LINES], *more, "", super().__repr__()])


def mean_score(values: np.ndarray) -> Score:
    stderr = float(values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else None
    return Score(float(values.mean()), stderr)


def _statistics(sent: list[str], received: list[str]) -> np.ndarray:
    """A row per sentence, of counts that add up over a corpus."""
    bleu = BLEU(tokenize="none", smooth_method="none", effective_order=True, force=True)
    rows = []
    for reference, hypothesis in zip(sent, received, strict=True):
        score = bleu.sentence_score(hypothesis, [reference])
        unigram = score.bp * score.counts[0] / max(1, score.totals[0])
        edits = Levenshtein.distance(reference.split(), hypothesis.split())
        sums = [score.sys_len, score.ref_len, unigram, edits, edits > 0, 1]
        rows.append([*score.counts, *score.totals, *sums])
    return np.array(rows, dtype=float)


def _scores(sums: np.ndarray) -> dict[str, float]:
    matches, totals = sums[:ORDERS].astype(int), sums[ORDERS : 2 * ORDERS].astype(int)
    received_words, sent_words, unigram, edits, wrong, sentences = sums[2 * ORDERS :]
    scores = {}
    for order in range(1, ORDERS + 1):
        bleu = BLEU.compute_bleu(
            matches[:order].tolist(),
            totals[:order].tolist(),
            int(received_words),
            int(sent_words),
            effective_order=True,
            max_ngram_order=order,
        )
        scores[f"bleu{order}"] = min(1.0, bleu.score / 100)
    return scores | {
        "sentence_bleu1": unigram / sentences,
        "wer": edits / sent_words,
        "sentence_error": wrong / sentences,
    }


def text_scores(sent: list[str], received: list[str]) -> dict[str, Score]:
    """BLEU-1 to 4, sentence BLEU-1, and word and sentence error rates, on whitespace tokens."""
    statistics, count = _statistics(sent, received), len(sent)
    random = np.random.default_rng(0)
    draws = (random.integers(count, size=count) for _ in range(RESAMPLES))
    resampled = [[*_scores(np.bincount(d, minlength=count) @ statistics).values()] for d in draws]
    spreads = np.std(resampled, axis=0, ddof=1)
    return {
        name: Score(float(value), float(spread) if count > 1 else None)
        for (name, value), spread in zip(_scores(statistics.sum(0)).items(), spreads, strict=True)
    }
