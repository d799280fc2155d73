"""A prior is a vocabulary of subwords, and a law over their sequences."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from semcomm.parts import Part
from semcomm.text.corpus import Corpus
from semcomm.text.language.lattice import Lattice, Shortlist
from semcomm.text.language.ngram import CausalModel, NgramModel, count_ngrams, token_stream
from semcomm.text.language.subwords import Subwords, learn_subwords
from semcomm.text.tables import Tables


class Prior(Part, ABC):
    """`build` sets the attributes. Tokens are numbered from the commonest, after the boundary."""

    subwords: Subwords
    counts: np.ndarray  # of each token in the training split
    model: CausalModel
    keeps_form: bool  # whether it models case and punctuation

    @abstractmethod
    def tabulate(self, corpus: Corpus, shortlists: bool = False) -> Tables:
        """What it learns from the training split; with `shortlists`, also what those need."""

    @abstractmethod
    def build(self, tables: Tables, device: torch.device) -> None: ...

    @abstractmethod
    def shortlist(self, likelihood: Tensor, count: int) -> Shortlist:
        """`count` candidates for each position, from likelihoods (tokens, size, sentences)."""

    def workspace(self, count: int) -> int:
        """The most numbers that `shortlist` holds for one token of one sentence."""
        return len(self.subwords)

    def nats(self, sentences: list[str]) -> float:
        """-ln P of the sentences, their ends included."""
        return sum(map(self.model.nats, self.subwords.encode(sentences)))


class NgramPrior(Prior):
    """Up to `vocabulary` subwords and a Kneser-Ney model of this `order`, both from the corpus."""

    def __init__(self, vocabulary: int, order: int) -> None:
        self.vocabulary, self.order = vocabulary, order

    def tabulate(self, corpus: Corpus, shortlists: bool = False) -> Tables:
        sentences = corpus.as_written(corpus.train)
        tables = learn_subwords(sentences, self.vocabulary)
        subwords = Subwords(tables)
        tokens = token_stream(subwords.encode(sentences))
        # Kneser-Ney's lower orders are shaped for backing off, so bigrams need their own model.
        for name, order in {"ngrams": self.order, **({"bigrams": 2} if shortlists else {})}.items():
            counted = count_ngrams(tokens, len(subwords), order)
            tables |= {f"{name}.{key}": array for key, array in counted.items()}
        tables["token_counts"] = np.bincount(tokens[1:], minlength=len(subwords))
        return tables | {"keeps_form": np.array([bool(corpus.written)])}

    def build(self, tables: Tables, device: torch.device) -> None:
        self.subwords, self.counts = Subwords(tables), tables["token_counts"]
        self.keeps_form = bool(tables["keeps_form"][0])
        self.model = ngrams = NgramModel(tables, "ngrams")
        if "bigrams.unigram" in tables:
            self.lattice = Lattice(ngrams, NgramModel(tables, "bigrams"), device)

    def shortlist(self, likelihood: Tensor, count: int) -> Shortlist:
        return self.lattice.shortlist(likelihood, count)

    def workspace(self, count: int) -> int:
        return max(len(self.subwords), count ** (self.order - 1))
