"""Corpora: where text comes from, how it is normalised, and how it is split and cached."""

from semcomm.text.corpus.own import Files
from semcomm.text.corpus.prepared import Corpus, load_corpus
from semcomm.text.corpus.sources import Europarl, EuroparlDeepsc, Sotu, Source

__all__ = ["Corpus", "Europarl", "EuroparlDeepsc", "Files", "Sotu", "Source", "load_corpus"]
