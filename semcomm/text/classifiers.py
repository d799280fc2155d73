"""Classifiers of sentences: naive Bayes on the training split, a pretrained one, or the user's."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from semcomm import parts
from semcomm.errors import require
from semcomm.text.corpus import Corpus
from semcomm.text.frames import map_equal_groups
from semcomm.text.language import hub
from semcomm.text.tables import Tables

Classifier = Callable[[list[str]], Sequence[Any]]
TOKENS_AT_ONCE = 2048


def label_key(label: Any) -> str:
    """What labels are compared by, since a file holds them as text.

    >>> [label_key(label) for label in ("Sport ", 1.0, True, "1")]
    ['sport', '1', '1', '1']
    """
    text = str(label.item() if hasattr(label, "item") else label).strip().casefold()
    return {"true": "1", "false": "0"}.get(text, text.removesuffix(".0"))


def count_words_by_label(corpus: Corpus) -> Tables:
    labels = corpus.labels
    words: dict[str, Counter[str]] = {}
    for sentence in corpus.train:
        words.setdefault(labels[sentence], Counter()).update(sentence.split())
    return {"words_by_label": words, "label_counts": Counter(map(labels.get, corpus.train))}


class NaiveBayes:
    """argmax of ln P(label) + Σ ln P(word | label), with add-one smoothing, on known words."""

    def __init__(self, tables: Tables) -> None:
        words, self.classes = tables["words_by_label"], sorted(tables["words_by_label"])
        known = sorted(set().union(*words.values()))
        self.index = {word: number for number, word in enumerate(known)}
        counts = 1.0 + np.array([[words[c].get(word, 0) for c in self.classes] for word in known])
        self.log_likelihood = np.log(counts / counts.sum(0))
        self.log_prior = np.log([tables["label_counts"][c] for c in self.classes])

    def __call__(self, sentences: list[str]) -> list[str]:
        rows = ([self.index[w] for w in text.split() if w in self.index] for text in sentences)
        scores = (self.log_prior + self.log_likelihood[row].sum(0) for row in rows)
        return [self.classes[score.argmax()] for score in scores]


class PretrainedClassifier(nn.Module):
    """A model for sequence classification. The data name its classes, or number them from 0."""

    def __init__(self, key: str, name: str, labels: Iterable[str], device: torch.device) -> None:
        super().__init__()
        folder = hub.find(name, key=key).folder
        self.model = hub.load_model(folder, key, hub.CLASSIFIER).to(device).eval()
        self.tokenizer = hub.load_tokenizer(folder, key, hub.CLASSIFIER)
        config, wanted = self.model.config, set(map(label_key, labels))
        names = [config.id2label[number] for number in range(config.num_labels)]
        numbers = list(map(str, range(config.num_labels)))
        self.classes = names if wanted <= set(map(label_key, names)) else numbers
        require(
            wanted <= set(map(label_key, self.classes)),
            f"{key}: {name} has the classes {', '.join(names):.200}, but data.label holds "
            f"{', '.join(sorted(wanted)):.200}; use its names, or their numbers from 0",
        )
        self.longest = min(
            self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512)
        )

    @torch.no_grad()
    def forward(self, sentences: list[str]) -> list[str]:
        # An empty sentence may have no tokens at all.
        texts = [sentence or "." for sentence in sentences]
        tokens = self.tokenizer(texts, truncation=True, max_length=self.longest)["input_ids"]

        def classify(_: int, members: list[int]) -> list[str]:
            batch = torch.tensor([tokens[member] for member in members], device=self.model.device)
            return [self.classes[number] for number in self.model(batch).logits.argmax(1).tolist()]

        return map_equal_groups(classify, list(map(len, tokens)), TOKENS_AT_ONCE)


def open_classifier(
    key: str, name: str | Classifier, labels: Iterable[str], device: torch.device
) -> Classifier:
    """A function, its import path, or a pretrained model's folder or name, such as owner/model."""
    if callable(name):
        return name
    if "/" in name or Path(name).is_dir():
        return PretrainedClassifier(key, name, labels, device)
    return parts.locate(key, name)


def classified(key: str, classifier: Classifier, sentences: list[str]) -> list[str]:
    """Each sentence's class, as `label_key` gives it."""
    found = classifier(list(sentences))
    require(
        np.shape(found) == (len(sentences),),
        f"{key} must take a list of sentences, and return one label for each",
    )
    return list(map(label_key, found))
