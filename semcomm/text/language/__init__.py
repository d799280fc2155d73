"""The language model that `lm_jscc` and `lm_ldpc` share: subwords and an n-gram law over them."""

import numpy as np

from semcomm.text.corpus import Corpus
from semcomm.text.language.ngram import NgramModel, count_ngrams, token_stream
from semcomm.text.language.subwords import Subwords, learn_subwords
from semcomm.text.tables import Tables

__all__ = ["Language", "tabulate_language"]


def tabulate_language(corpus: Corpus, vocabulary: int, **orders: int) -> Tables:
    """Subwords and an n-gram model under each name in `orders`, from the training split alone."""
    sentences = corpus.as_written(corpus.train)
    tables = learn_subwords(sentences, vocabulary)
    subwords = Subwords(tables)
    tokens = token_stream(subwords.encode(sentences))
    for name, length in orders.items():
        counted = count_ngrams(tokens, len(subwords), length)
        tables |= {f"{name}.{key}": array for key, array in counted.items()}
    tables["token_counts"] = np.bincount(tokens[1:], minlength=len(subwords))
    return tables | {"keeps_form": np.array([bool(corpus.written)])}


class Language:
    def __init__(self, tables: Tables) -> None:
        self.subwords = Subwords(tables)
        self.ngrams = NgramModel(tables, "ngrams")
        self.keeps_form = bool(tables["keeps_form"][0])

    def nats(self, sentences: list[str]) -> float:
        """-ln P of the sentences, their ends included."""
        return sum(map(self.ngrams.nats, self.subwords.encode(sentences)))
