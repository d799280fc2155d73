"""The settings of training and of scoring."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from semcomm.errors import require, require_extra
from semcomm.parts import POSITIVE, Checked, Range


def _listed(snr_db: Any) -> list[float]:
    return [] if snr_db is None else np.ravel(snr_db).tolist()


@dataclass(frozen=True)
class TrainingSettings(Checked):
    """How a text link is trained: the keys of `train`. A link may prefer other defaults.

    Args:
        steps: Optimiser steps.
        batch_size: The most sentences in a step.
        learning_rate: Adam's, for the layers.
        lexicon_learning_rate: Adam's, for the word vectors, most of which are seldom seen.
        decay: Whether the rates have a short warm-up, and then fall linearly to zero.
        snr_db: Es/N0 in dB: one value, or the range from which each sentence's is drawn.
        sampled_words: Words in the softmax's denominator; None for all.
        mi_weight: λ, the weight of the mutual information in the loss.
        mi_symbols: Pairs of symbols that the estimator sees in a step.
        mi_learning_rate: Adam's, for the estimator.
        validations: How many times the link is validated. The best weights are kept.
        validate_early: Whether to validate also after steps 1, 2, 4, 8, …, until the first of
            those validations. It shows how an estimate of information converges.
        validation_sentences: Sentences in each validation.
        init: The folder of a finished run, whose weights this one starts from.

    Examples:
        >>> import semcomm
        >>> semcomm.TrainingSettings(steps=2000, snr_db=6).snr_db
        (6.0, 6.0)
    """

    steps: Annotated[int, Range(1, 10**8)] = 600
    batch_size: Annotated[int, Range(1, 8192)] = 128
    learning_rate: Annotated[float, POSITIVE] = 3e-3
    lexicon_learning_rate: Annotated[float, POSITIVE] = 1e-2
    decay: bool = True
    snr_db: Annotated[tuple[float, float], Range(-40, 100)] = (0.0, 15.0)
    sampled_words: Annotated[int | None, Range(2, 10**7)] = 2048
    mi_weight: Annotated[float, Range(0, 1e6)] = 0.001
    mi_symbols: Annotated[int, Range(2, 65_536)] = 1024
    mi_learning_rate: Annotated[float, POSITIVE] = 1e-2
    validations: Annotated[int, Range(1, 10_000)] = 8
    validation_sentences: Annotated[int, Range(1, 10_000)] = 500
    init: str | None = None
    validate_early: bool = False

    def __post_init__(self) -> None:
        snrs = _listed(self.snr_db)
        require(
            len(snrs) in (1, 2) and snrs[0] <= snrs[-1],
            f"train.snr_db is {self.snr_db}; give one value, or [low,high]",
        )
        object.__setattr__(self, "snr_db", (float(snrs[0]), float(snrs[-1])))


@dataclass(frozen=True)
class ScoringSettings(Checked):
    """How a text link is scored: the keys of `eval`.

    Args:
        snr_db: Es/N0 in dB, one value or a list. Infinity is a noiseless channel.
        sentences: How many are scored. By default, all of a test file that you gave, and at most
            3,000 of a split that was drawn from a corpus.
        split: `test`, or `validation` for tuning.
        beam: The beam's width, for the links that decode word by word. 1 is greedy.
        examples: Sentences that `examples.txt` shows at each SNR.
        similarity: Whether to compare sentence embeddings too. It needs the `similarity` extra.
        similarity_model: The model that gives those embeddings.
        similarity_sentences: How many sentences it compares; None for all.
        metrics: Further metrics: `chrf`, and your functions or their import paths. A function
            `f(sent, received)` returns a number for each pair, and may also take `labels`.
        classifier: For labelled text: a function from sentences to labels, its import path, or a
            pretrained model's name or folder. By default, naive Bayes on the training split.

    Examples:
        >>> import semcomm
        >>> semcomm.ScoringSettings(snr_db=range(0, 12, 4), sentences=500).snr_db
        [0, 4, 8]
    """

    snr_db: Annotated[Any, Range(-40)] = (0, 3, 6, 9, 12, 15, 18)
    sentences: Annotated[int | None, Range(1, 10**6)] = None
    split: Literal["test", "validation"] = "test"
    beam: Annotated[int, Range(1, 64)] = 1
    examples: Annotated[int, Range(0, 10**6)] = 3
    similarity: bool = False
    similarity_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    similarity_sentences: Annotated[int | None, Range(1, 10**6)] = None
    metrics: Any = ()
    classifier: Any = None

    def __post_init__(self) -> None:
        several = isinstance(self.metrics, list | tuple)
        object.__setattr__(self, "metrics", list(self.metrics if several else [self.metrics]))
        require(
            self.classifier is None
            or isinstance(self.classifier, str)
            or callable(self.classifier),
            f"eval.classifier is {self.classifier}; name one function or one pretrained model",
        )
        object.__setattr__(self, "snr_db", _listed(self.snr_db))
        require(self.snr_db, "eval.snr_db is empty")
        if self.similarity:
            require_extra("similarity", "sentence_transformers", "eval.similarity")
