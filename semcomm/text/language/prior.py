"""A prior is a vocabulary of subwords, and a distribution over their sequences."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
import torch
from bitarray import bitarray
from torch import Tensor

from semcomm.parts import Part, Range
from semcomm.text.corpus import Corpus
from semcomm.text.language import arithmetic
from semcomm.text.language.lattice import Lattice, Shortlist
from semcomm.text.language.ngram import CausalModel, NgramModel, count_ngrams, token_stream
from semcomm.text.language.subwords import BOUNDARY, Subwords, Vocabulary, learn_subwords
from semcomm.text.tables import Tables

VocabularySize = Annotated[int, Range(400, 100_000)]
Order = Annotated[int, Range(2, 8)]
VOCABULARY, ORDER = 16000, 4


class Decompressed(NamedTuple):
    sentence: str
    nats: float  # of the tokens read, the end mark included
    well_formed: bool  # whether the stream is what `compress` makes of the sentence, and zeros


class Prior(Part, ABC):
    """The base class of language models: a vocabulary of subwords, and P(token | earlier tokens).

    `LmPolar` and `LmLdpc` compress with it, and `LmJscc` decodes with it. A subclass writes
    `tabulate`, `build` and `shortlist`. `build` sets `subwords`, `counts`, `model` and
    `keeps_form`. Token 0 is the sentence boundary, and the others are numbered from the commonest.

    Examples:
        >>> import semcomm
        >>> isinstance(semcomm.LmPolar().prior, semcomm.Prior)
        True
    """

    subwords: Vocabulary
    counts: np.ndarray  # of each token in the training split
    model: CausalModel
    keeps_form: bool  # whether it models case and punctuation
    order = 2  # of the lattice behind `shortlist`
    needs_corpus = True  # or else `tabulate` also takes None
    wants_context_network = True  # whether `lm_jscc`'s context network can improve on it
    # Validation sentences used to set a code rate, and to fit confidences.
    calibration_sentences, confidence_sentences = 4000, 1200
    weight_bytes = 0  # of a network that it holds, beside its tables
    cached_seconds = 0.0  # saved so far by the cache of `decompress`; timings add them back

    @abstractmethod
    def tabulate(self, corpus: Corpus, shortlists: bool = False) -> Tables:
        """What it learns from the training split; with `shortlists`, also what those need."""

    @abstractmethod
    def build(self, tables: Tables, device: torch.device) -> None:
        """Set the attributes from the tables."""

    @abstractmethod
    def shortlist(self, likelihood: Tensor, count: int) -> Shortlist:
        """`count` candidates for each position, from likelihoods (tokens, size, sentences)."""

    def shortlists(self, likelihoods: Iterable[Tensor], count: int) -> Iterator[Shortlist]:
        """For sentences of several lengths. They keep their order, but may be grouped anew."""
        return (self.shortlist(likelihood, count) for likelihood in likelihoods)

    def workspace(self, count: int) -> int:
        """The most numbers that `shortlist` holds for one token of one sentence."""
        return max(len(self.subwords), count ** (self.order - 1))

    def nats(self, sentences: list[str]) -> float:
        """-ln P of the sentences, their ends included."""
        return sum(map(self.model.nats, self.subwords.encode(sentences)))

    def compress(self, sentences: list[str]) -> list[bitarray]:
        """For each sentence, bits that still decompress to it when zeros follow them."""
        return [arithmetic.encode(self._intervals(t)) for t in self.subwords.encode(sentences)]

    def decompress(self, streams: list[bitarray]) -> list[Decompressed]:
        """Any bits give some sentence, whatever the other streams are."""
        decoders = [arithmetic.Decoder(bits) for bits in streams]
        self._read(decoders)
        sentences = [self.subwords.decode(decoder.tokens) for decoder in decoders]
        spelled = zip(sentences, self.subwords.encode(sentences), decoders, strict=True)
        return [
            Decompressed(
                text, arithmetic.nats(read.intervals), tokens == read.tokens and read.well_formed
            )
            for text, tokens, read in spelled
        ]

    def uncached(self) -> AbstractContextManager:
        """A context in which calls neither read nor fill any cache."""
        return nullcontext()

    def _intervals(self, tokens: list[int]) -> Iterator[arithmetic.Interval]:
        context = self.model.start
        for token in (*tokens, BOUNDARY):
            yield arithmetic.interval(partial(self.model.head, context), token)
            context, _ = self.model.advance(context, token)

    def _read(self, decoders: list[arithmetic.Decoder]) -> None:
        for decoder in decoders:
            context = self.model.start
            while not decoder.done:
                decoder.read(partial(self.model.head, context), len(self.subwords))
                if not decoder.done:
                    context, _ = self.model.advance(context, decoder.tokens[-1])


def count_tables(
    corpus: Corpus, tokens: np.ndarray, size: int, order: int, shortlists: bool
) -> Tables:
    """The n-gram and token counts of the training split's `token_stream`."""
    tables: Tables = {}
    # Kneser-Ney's lower orders are shaped for backing off, so bigrams need their own model.
    for name, each in {"ngrams": order, **({"bigrams": 2} if shortlists else {})}.items():
        counted = count_ngrams(tokens, size, each)
        tables |= {f"{name}.{key}": array for key, array in counted.items()}
    tables["token_counts"] = np.bincount(tokens[1:], minlength=size)
    return tables | {"keeps_form": np.array([bool(corpus.written)])}


class NgramPrior(Prior):
    """An interpolated, modified Kneser-Ney n-gram model of the training text's subwords.

    P(w | context) = discounted count + backoff(context) × P(w | shorter context). The subwords
    come from byte-pair encoding, with single bytes for whatever they don't cover.

    Args:
        vocabulary: The most subwords.
        order: The length n of the n-grams, in subwords.

    References:
        S. F. Chen and J. Goodman, "An empirical study of smoothing techniques for language
        modeling", Harvard University, TR-10-98, 1998.

    Examples:
        >>> import semcomm
        >>> semcomm.LmPolar(prior=semcomm.NgramPrior(order=3)).prior.order
        3
    """

    def __init__(self, vocabulary: VocabularySize = VOCABULARY, order: Order = ORDER) -> None:
        self.vocabulary, self.order = vocabulary, order

    def tabulate(self, corpus: Corpus, shortlists: bool = False) -> Tables:
        sentences = corpus.as_written(corpus.train)
        tables = learn_subwords(sentences, self.vocabulary)
        subwords = Subwords(tables)
        tokens = token_stream(subwords.encode(sentences))
        return tables | count_tables(corpus, tokens, len(subwords), self.order, shortlists)

    def build(self, tables: Tables, device: torch.device) -> None:
        self.subwords, self.counts = Subwords(tables), tables["token_counts"]
        self.keeps_form = bool(tables["keeps_form"][0])
        self.model = ngrams = NgramModel(tables, "ngrams")
        if "bigrams.unigram" in tables:
            self.lattice = Lattice(ngrams, NgramModel(tables, "bigrams"), device)

    def shortlist(self, likelihood: Tensor, count: int) -> Shortlist:
        return self.lattice.shortlist(likelihood, count)
