"""The plain baseline for a task: classify at the transmitter, and send only the label."""

import math
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from semcomm.errors import require
from semcomm.parts import Range
from semcomm.text.classifiers import (
    NaiveBayes,
    classified,
    count_words_by_label,
    label_key,
    open_classifier,
)
from semcomm.text.corpus import Corpus
from semcomm.text.frames import Reception
from semcomm.text.link import Delivery, Link
from semcomm.text.tables import Tables

KEY, CODES_TRIED = "model.classifier", 256


def psk_code(count: int, length: int) -> np.ndarray:
    """(count, length): word k is exp(2πj k u / count), for the tried u of largest distance."""
    steps = np.random.default_rng(0).integers(1, max(2, count), size=(CODES_TRIED, length))
    steps[0] = 1 + np.arange(length) % max(1, count - 1)  # a simplex, if count - 1 divides length
    codes = (np.exp(2j * math.pi * np.arange(count)[:, None] * u / count) for u in steps)
    return min(codes, key=lambda code: code[1:].real.sum(1).max(initial=-length))


class ClassifyFirst(Link):
    """Classifies each sentence before sending, and sends the label in a few PSK symbols.

    The receiver picks the likeliest label. Its rate in symbols per word is only measured.

    Args:
        symbols: Complex symbols for each sentence.
        classifier: As for `eval.classifier`, which is the default. Without either, it is naive
            Bayes on the training split.

    Examples:
        >>> import semcomm
        >>> semcomm.ClassifyFirst(symbols=2).delivers_labels
        True
    """

    delivers_labels = True

    def __init__(
        self, symbols: Annotated[int, Range(1, 1024)] = 8, classifier: str | None = None
    ) -> None:
        self.length, self.name = symbols, classifier

    def tabulate(self, corpus: Corpus) -> Tables:
        return {} if self.name else count_words_by_label(corpus)

    def build(self, tables: Tables, device: torch.device) -> None:
        self.classifier = (
            open_classifier(KEY, self.name, self.classes, device)
            if self.name
            else NaiveBayes(tables)
        )
        code = psk_code(len(self.classes), self.length)
        self.code = torch.tensor(code, dtype=torch.complex64, device=device)

    def encode(self, sentences: list[str]) -> list[Tensor]:
        numbers = {label_key(label): number for number, label in enumerate(self.classes)}
        found = classified(KEY, self.classifier, sentences)
        for label in set(found) - numbers.keys():
            require(False, f"{KEY} returns {label}, which is no label of the training text")
        return [self.code[numbers[label]] for label in found]

    def decode(self, reception: Reception) -> list[Delivery]:
        arrived, variance = reception.zero_forced()
        likeliest = ((arrived / variance) @ self.code.mH).real.argmax(1)
        return [Delivery(self.classes[number]) for number in likeliest.tolist()]
