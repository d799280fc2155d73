"""Scores beyond words: the metrics of `eval.metrics`, and a classifier's accuracy."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sacrebleu.metrics import CHRF

from semcomm import parts
from semcomm.errors import require
from semcomm.text.classifiers import (
    Classifier,
    NaiveBayes,
    classified,
    count_words_by_label,
    label_key,
    open_classifier,
)
from semcomm.text.corpus import Corpus
from semcomm.text.settings import ScoringSettings

KEY = "eval.classifier"
# Names that results.csv or sentences.csv already use.
TAKEN = re.compile(
    r"(sentence_)?bleu\d.*|wer|sentence(_error.*)?|words|snr_db|throughput|rounds|accuracy(_sent)?"
    r"|estimate|achieved|lower|upper|rate|calibration_error|(limit|loss|mode|symbols_per|validation)_.*"
)


def chrf(sent: list[str], received: list[str]) -> list[float]:
    """Each sentence's chrF from 0 to 1: the F2 score of character 1- to 6-grams (Popović, 2015)."""
    metric = CHRF()
    return [metric.sentence_score(r, [s]).score / 100 for s, r in zip(sent, received, strict=True)]


def _by_name(settings: ScoringSettings) -> dict[str, Callable]:
    found: dict[str, Callable] = {}
    for given in settings.metrics:
        if isinstance(given, str):
            require(
                given == "chrf" or re.search(r"[.:]", given),
                f"eval.metrics has {given}; give chrf, or your function as module.name",
            )
            name = re.split(r"[.:]", given)[-1]
            function = chrf if given == "chrf" else parts.locate("eval.metrics", given)
        else:
            name, function = getattr(given, "__name__", ""), given
        require(
            callable(function) and name.isidentifier(),
            f"eval.metrics has {given!r:.80}, which is no function with a name",
        )
        is_taken = TAKEN.fullmatch(name) or (name == "similarity" and settings.similarity)
        require(
            name not in found and not is_taken,
            f"eval.metrics: another metric is called {name}, so rename your function",
        )
        found[name] = function
    return found


def _numbers(name: str, returned: Any, count: int) -> np.ndarray:
    try:
        values = np.array([float(value) for value in returned])
    except (TypeError, ValueError):
        values = np.empty(0)
    require(
        len(values) == count and np.isfinite(values).all(),
        f"eval.metrics: {name} must return one finite number for each pair of sentences",
    )
    return values


class MeaningScores:
    """Compares any received text with `sent`. Both are normalised, so all links are judged alike.

    Without `eval.classifier`, a labelled `corpus` with training text gives a naive Bayes one.
    """

    def __init__(
        self,
        settings: ScoringSettings,
        sent: list[str],
        labels: list[str],
        device: torch.device,
        corpus: Corpus | None = None,
    ) -> None:
        self.sent, self.labels, self.metrics = sent, labels, _by_name(settings)
        self.classifier: Classifier | None = None
        if settings.classifier:
            require(labels, "eval.classifier needs labelled text: set data.label")
            self.classifier = open_classifier(KEY, settings.classifier, labels, device)
        elif labels and corpus and corpus.train:
            self.classifier = NaiveBayes(count_words_by_label(corpus))
        self.classes: dict[str, str] = {}  # many sentences arrive unchanged
        self.on_sent = self._accuracy("accuracy_sent", sent)
        found, known = set(self.classes.values()), set(map(label_key, labels))
        known |= set(map(label_key, corpus.labels.values())) if corpus else set()
        require(
            not found or found & known,
            f"{KEY} returns {', '.join(sorted(found)):.100}, but data.label holds "
            f"{', '.join(sorted(known)):.100}",
        )

    def _right(self, classes: list[str]) -> np.ndarray:
        pairs = zip(classes, self.labels, strict=True)
        return np.array([label_key(found) == label_key(label) for found, label in pairs], float)

    def _accuracy(self, name: str, sentences: list[str]) -> dict[str, np.ndarray]:
        if self.classifier is None:
            return {}
        if new := [text for text in dict.fromkeys(sentences) if text not in self.classes]:
            self.classes.update(zip(new, classified(KEY, self.classifier, new), strict=True))
        return {name: self._right([self.classes[text] for text in sentences])}

    def of(self, received: list[str], are_labels: bool = False) -> dict[str, np.ndarray]:
        """Each sentence's scores. Delivered labels go only to the metrics that take `labels`."""
        found = {}
        for name, metric in self.metrics.items():
            keys = {}
            if labels := inspect.signature(metric).parameters.get("labels"):
                is_optional = labels.default is not labels.empty
                require(self.labels or is_optional, f"eval.metrics: {name} needs data.label")
                keys = {"labels": list(self.labels)} if self.labels else {}
            if keys or not are_labels:
                returned = metric(list(self.sent), list(received), **keys)
                found[name] = _numbers(name, returned, len(received))
        if are_labels:
            require(self.labels, "model delivers labels, so the scored text needs data.label")
            return found | {"accuracy": self._right(received)} | self.on_sent
        return found | self._accuracy("accuracy", received) | self.on_sent
