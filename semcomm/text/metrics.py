"""Scores of received sentences against the sent ones, with bootstrap standard errors."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import BLEU

from semcomm.estimate import Kind
from semcomm.result import Quantity, Result

ORDERS = 4
RESAMPLES = 400
SHOWN_LINES = 10


class Score(NamedTuple):
    value: float
    stderr: float | None = None
    unit: str = ""
    kind: Kind = "estimate"


@dataclass(frozen=True, repr=False)
class Received(Result):
    """Text as sent and as received, with its scores.

    `value` is sentence BLEU-1, from 0 to 1, and `received["wer"]` is any other metric. `unit`
    applies to the amounts of information among them.

    Args:
        value: Sentence BLEU-1.
        low: The low end of its interval of about 95 %.
        high: The high end.
        stderr: Its standard error, by the bootstrap over sentences.
        kind: Always `estimate`.
        flag: Always empty.
        quantities: Every metric, with its unit and standard error.
        notes: What else a reader should know, a line each.
        unit: `nats` or `bits`.
        sent: The lines that were sent.
        lines: The lines that were received. `text` joins them.
        confidence: For each line, the probability that each word is right, if the link gives it.
        by_sentence: Each sentence's own scores, by metric, where a corpus was scored.
        labels: Each sent line's label, if the corpus has labels.

    Examples:
        >>> import semcomm
        >>> semcomm.Received(1.0, 1.0, 1.0, lines=("Dear Zoë,", "we ship today.")).text
        'Dear Zoë,\\nwe ship today.'
    """

    sent: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    confidence: tuple[list[float], ...] = ()
    by_sentence: dict[str, np.ndarray] = field(default_factory=dict, compare=False)
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, scores: dict[str, Score], **texts: Any) -> "Received":
        value, stderr, *_ = scores.get("sentence_bleu1", Score(math.nan))  # if no word was sent
        low, high = (np.array([-2, 2]) * (stderr or 0) + value).clip(0, 1).tolist()
        quantities = tuple(
            Quantity(name, *score)
            for name, score in scores.items()
            if math.isfinite(score.value)  # a noiseless channel has no SNR to measure
        )
        return cls(value, low, high, stderr or 0.0, quantities=quantities, **texts)

    def in_unit(self, unit: str) -> Self:
        """With its amounts of information in `nats` or `bits`. The headline, BLEU, has no unit."""
        return replace(self, quantities=super().in_unit(unit).quantities, unit=unit)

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


class TextScores:
    """Received sentences against the sent ones, on whitespace tokens.

    Sentence BLEU-n is the brevity penalty times the clipped precision of n-grams of that order
    alone, as the DeepSC literature reports it. A sentence of under n words is its own n-gram.
    """

    def __init__(self, sent: list[str], received: list[str]) -> None:
        bleu = BLEU(tokenize="none", smooth_method="none", effective_order=True, force=True)
        rows = []
        for reference, hypothesis in zip(sent, received, strict=True):
            score = bleu.sentence_score(hypothesis, [reference])
            edits = Levenshtein.distance(reference.split(), hypothesis.split())
            sizes = [score.sys_len, score.ref_len, edits]
            rows.append([*score.counts, *score.totals, *sizes, score.bp])
        table = np.array(rows, dtype=float)
        self.counts, penalty = table[:, :-1], table[:, -1]  # the counts add up over a corpus
        words, edits = self.counts[:, -2:].T
        precision = table[:, :ORDERS] / table[:, ORDERS : 2 * ORDERS].clip(min=1)
        self.by_sentence = {"words": words}
        for order in range(1, ORDERS + 1):
            effective = words.clip(1, order).astype(int) - 1
            scores = penalty * precision[np.arange(len(sent)), effective]
            self.by_sentence[f"sentence_bleu{order}"] = scores
        self.by_sentence |= {"wer": edits / words.clip(min=1), "sentence_error": 1.0 * (edits > 0)}

    def _weighted(self, weights: np.ndarray) -> dict[str, float]:
        sums = (weights @ self.counts).astype(int).tolist()
        matches, totals = sums[:ORDERS], sums[ORDERS : 2 * ORDERS]
        received_words, sent_words, edits = sums[2 * ORDERS :]
        scores = {}
        for order in range(1, ORDERS + 1):
            bleu = BLEU.compute_bleu(
                matches[:order],
                totals[:order],
                received_words,
                sent_words,
                effective_order=True,
                max_ngram_order=order,
            )
            scores[f"bleu{order}"] = min(1.0, bleu.score / 100)
        means = {name: weights @ each / len(each) for name, each in self.by_sentence.items()}
        del means["words"]
        return scores | means | {"wer": edits / sent_words}

    def overall(self) -> dict[str, Score]:
        """Corpus and sentence BLEU-1 to 4, and word and sentence error rates."""
        count, random = len(self.counts), np.random.default_rng(0)
        draws = (random.integers(count, size=count) for _ in range(RESAMPLES))
        resampled = [[*self._weighted(np.bincount(d, minlength=count)).values()] for d in draws]
        spreads, values = np.std(resampled, axis=0, ddof=1), self._weighted(np.ones(count))
        return {
            name: Score(float(value), float(spread) if count > 1 else None)
            for (name, value), spread in zip(values.items(), spreads, strict=True)
        }

    def by_novelty(self, is_near_duplicate: np.ndarray) -> dict[str, Score]:
        """Sentence BLEU-1 and sentence errors, apart for novel sentences and near-duplicates."""
        groups = {"novel": ~is_near_duplicate, "near_duplicate": is_near_duplicate}
        return {
            f"{metric}_{name}": mean_score(self.by_sentence[metric][members])
            for metric in ("sentence_bleu1", "sentence_error")
            for name, members in groups.items()
            if members.any()
        }


def rate_scores(uses: float, sent: list[str], kind: Kind = "exact") -> dict[str, Score]:
    """Channel uses for each word and each character of normalised text. A space is a character."""
    words, characters = sum(len(text.split()) for text in sent), sum(map(len, sent))
    return {
        "symbols_per_word": Score(uses / words, None, "symbols", kind),
        "symbols_per_character": Score(uses / characters, None, "symbols", kind),
    }


def text_scores(sent: list[str], received: list[str]) -> dict[str, Score]:
    return TextScores(sent, received).overall()
