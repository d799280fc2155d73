"""A pretrained model's prediction of the next token, mixed with the corpus's n-grams.

    P = λ P_model + (1 - λ) P_ngrams,    λ = σ(gate · [1, gain, log_backoff])

`gain` is how much better the model has predicted the sentence's recent tokens, in nats, and
`log_backoff` is the log of the weight that the n-grams leave to unigrams. So one gate suits both
the corpus's own kind of text and any other. Each step is a single IEEE operation or a sum of
integers, or is rounded, so that both ends of a link get the same bits.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from semcomm.text.corpus.normalise import normalise
from semcomm.text.language.ngram import NgramModel
from semcomm.text.language.subwords import BOUNDARY
from semcomm.text.language.tokens import NO_ID, ModelTokens

LEVELS_PER_NAT = 128
WEIGHTS = np.array([round(2**30 * math.exp(-n / LEVELS_PER_NAT)) for n in range(2800)], float)
MOVED = 15  # parts in 16 of a token's probability that go to what it stands for
MAX_PROBABILITY = 15 / 16  # so that a few damaged bits can't stand for endless text
GAIN_DECAY, MAX_GAIN_STEP = 0.8, 4.0
DEFAULT_GATE = (2.0, 0.25, 1.0)
GATE_STEPS = 256


def token_mapping(tokens: ModelTokens, size: int, ends: list[int]) -> sparse.csr_array:
    """(tokens, the model's `size` ids): where the probability of each id goes, in sixteenths.

    A new line, or one of `ends`, is the end mark. In text without case and punctuation so is a full
    stop, a capital stands for its small letter, and other marks stand for nothing.
    """
    keeps_form = tokens.keeps_form
    entries = [(BOUNDARY, model_id, MOVED + 1) for model_id in ends]
    for number, model_id in enumerate(tokens.ids.tolist()):
        if model_id == NO_ID:
            continue
        spelling = tokens.spellings[number]
        text, target, share = spelling.decode(errors="replace"), number, MOVED
        if text.startswith("\n" if keeps_form else ("\n", ".", "?", "!")):
            target = BOUNDARY
        elif not keeps_form and text.lower() != text:
            target = tokens.number_of_spelling.get(text.lower().encode(), number)
        elif not keeps_form and text.strip(" '-/") and not normalise(text):
            share = 0
        entries += [(number, model_id, 1), (target, model_id, share)]
    rows, columns, shares = np.array(entries).T
    return sparse.csr_array((shares.astype(float), (rows, columns)), (len(tokens), size))


class MixtureState(NamedTuple):
    context: tuple[int, ...] = NgramModel.start
    gain: float = 0.0


class Prediction:
    """P(next token) after one history. Without `ngrams`, the model has all the weight."""

    def __init__(
        self, counts: np.ndarray, state: MixtureState, ngrams: NgramModel | None, gate: list[float]
    ) -> None:
        self.counts, self.state, self.ngrams = counts, state, ngrams
        self.total, self.weight = float(counts.sum()), 1.0
        if ngrams:
            self.features = (1.0, state.gain, ngrams.log_backoff(state.context))
            odds = math.fsum(a * b for a, b in zip(gate, self.features, strict=True))
            steps = round(GATE_STEPS * special.expit(odds))
            self.weight = min(max(steps, 1), GATE_STEPS - 1) / GATE_STEPS

    def by_model(self, count: int | None = None) -> np.ndarray:
        """λ P_model of the first `count` tokens."""
        return self.counts[:count] * (self.weight / self.total)

    def head(self, count: int) -> np.ndarray:
        """P of the first `count` tokens."""
        probability = self.by_model(count)
        if self.ngrams:
            probability += (1 - self.weight) * self.ngrams.head(self.state.context, count)
        return np.minimum(probability, MAX_PROBABILITY, out=probability)

    def advance(self, token: int) -> tuple[MixtureState, float]:
        """The state after `token`, and ln P_model - ln P_ngrams of it."""
        if not self.ngrams:
            return self.state, 0.0
        context, probability = self.ngrams.advance(self.state.context, token)
        gain = math.log(self.counts[token] / self.total / probability)
        recent = GAIN_DECAY * self.state.gain + min(max(gain, -MAX_GAIN_STEP), MAX_GAIN_STEP)
        return MixtureState(context, recent), gain


def counts_of(logits: np.ndarray, mapping: sparse.csr_array) -> np.ndarray:
    """Whole numbers, at least 1, in proportion to the model's probability of each token."""
    levels = np.subtract(logits.max(), logits)
    levels *= LEVELS_PER_NAT
    np.minimum(levels, len(WEIGHTS) - 1, out=levels)
    counts = mapping @ WEIGHTS.take(levels.astype(np.intp), mode="clip")
    counts += 1
    return counts


def fit_gate(features: np.ndarray, gains: np.ndarray) -> list[float]:
    """The likeliest gate for these tokens, under a unit normal prior around the default."""

    def nats(gate: np.ndarray) -> float:
        odds = features @ gate
        mixed = np.logaddexp(odds + gains, 0) - np.logaddexp(odds, 0)
        return np.square(gate - DEFAULT_GATE).sum() / 2 - mixed.sum()

    return optimize.minimize(nats, np.array(DEFAULT_GATE)).x.round(3).tolist()
