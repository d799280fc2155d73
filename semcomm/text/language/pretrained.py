"""A pretrained causal language model as the prior, mixed with the corpus's n-grams."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from bitarray import bitarray, frozenbitarray
from torch import Tensor

from semcomm.files import fingerprint_bytes
from semcomm.parts import Range
from semcomm.text.corpus import Corpus
from semcomm.text.language import arithmetic, hub
from semcomm.text.language.beam import Beam
from semcomm.text.language.lattice import Lattice, Shortlist
from semcomm.text.language.mixture import Prediction, fit_gate
from semcomm.text.language.ngram import NgramModel, token_stream
from semcomm.text.language.predictor import Predictor, Reader
from semcomm.text.language.prior import Decompressed, Prior, count_tables
from semcomm.text.language.subwords import BOUNDARY
from semcomm.text.language.tokens import ModelTokens
from semcomm.text.tables import Tables, to_arrays

# Model-written, for when the corpus offers none. Short ones would make every end seem near.
PROMPT = [
    "The results were better than we had expected, although several questions remain open.",
    "If you have time tomorrow, could you send me the latest version of the report?",
    "In 1998 the city built a second bridge, which now carries most of its traffic.",
]
PROMPT_TOKENS = range(14, 25)  # of a corpus's sentence that may stand in the prompt
GATE_TOKENS = 2000
MAX_CACHED = 2**15  # sentences at the transmitter, and streams at the receiver


@lru_cache(4)
def _compression_cache(tables: bytes, device: torch.device) -> dict[str, tuple[bitarray, float]]:
    """Each sentence's bits and nats. A sweep's jobs code the same text under the same tables."""
    return {}


class PretrainedPrior(Prior):
    """A pretrained causal language model, mixed with 4-grams of the training text.

    P = λ P_model + (1 - λ) P_ngrams, where λ rises when the model has lately predicted better.
    The model runs in integer arithmetic, so that both ends compute exactly the same
    probabilities. It needs the `pretrained` extra, and is fetched when a link is first built.

    Args:
        name: A model on the Hugging Face hub, or a folder with its safetensors files.
        revision: A commit, branch or tag. By default, the newest.
        beam: The most hypotheses that `LmJscc` keeps for a sentence.

    Examples:
        >>> import semcomm
        >>> semcomm.PretrainedPrior("gpt2", beam=4).beam
        4
    """

    subwords: ModelTokens
    order = 4
    needs_corpus = False
    wants_context_network = False
    calibration_sentences, confidence_sentences = 300, 120

    def __init__(
        self,
        name: str = "HuggingFaceTB/SmolLM2-135M",
        revision: str | None = None,
        beam: Annotated[int, Range(1, 64)] = 8,
    ) -> None:
        hub.require_extra()
        self.name, self.revision, self.beam = name, revision, beam

    def tabulate(self, corpus: Corpus | None, shortlists: bool = False) -> Tables:
        snapshot, folder = hub.find(self.name, self.revision), Path(self.name).expanduser()
        name = str(folder.absolute()) if folder.is_dir() else self.name
        tables: Tables = {"provenance": {"prior": name, "prior_revision": snapshot.revision}}
        if corpus is None:
            return tables | {"prompt": PROMPT, "keeps_form": np.array([True])}
        tokens = hub.load_tokens(snapshot.folder, bool(corpus.written))
        sentences = corpus.as_written(corpus.train)
        stream = token_stream(tokens.encode(sentences))
        counts = np.bincount(stream, minlength=len(tokens))
        counts[BOUNDARY] = len(stream)
        tables["pieces"] = pieces = np.argsort(-counts, kind="stable")
        tables |= count_tables(
            corpus, pieces.argsort()[stream], len(tokens), self.order, shortlists
        )
        sized = zip(sentences, tokens.encode(sentences), strict=True)
        suited = (sentence for sentence, numbers in sized if len(numbers) in PROMPT_TOKENS)
        tables["prompt"] = list(islice(suited, len(PROMPT))) or PROMPT
        self.build(tables, torch.device("cpu"))
        return tables | {"gate": self._fit_gate(corpus.as_written(corpus.validation))}

    def _fit_gate(self, validation: list[str]) -> list[float]:
        sentences, room = [], GATE_TOKENS
        for numbers in self.subwords.encode(validation):
            sentences.append(numbers[:room])
            if (room := room - len(numbers)) <= 0:
                break
        seen = self._score(sentences, lambda f, token: (*f.features, f.advance(token)[1]))
        table = np.concatenate(seen)
        return fit_gate(table[:, :-1], table[:, -1])

    def build(self, tables: Tables, device: torch.device) -> None:
        snapshot = hub.find(tables["provenance"]["prior"], tables["provenance"]["prior_revision"])
        self.keeps_form = bool(tables["keeps_form"][0])
        self.subwords = hub.load_tokens(snapshot.folder, self.keeps_form, tables.get("pieces"))
        self.counts = tables.get("token_counts", np.zeros(len(self.subwords), int))
        ngrams = NgramModel(tables, "ngrams") if "ngrams.unigram" in tables else None
        self.predictor = Predictor(snapshot, self.subwords, tables["prompt"], ngrams, device)
        self.predictor.gate = tables.get("gate", self.predictor.gate)
        self.weight_bytes = self.predictor.network.weight_bytes
        if ngrams and "bigrams.unigram" in tables:
            self.lattice = Lattice(ngrams, NgramModel(tables, "bigrams"), device)
        # Each end caches its own work, and neither reads the other's.
        arrays = to_arrays(
            {k: v for k, v in tables.items() if not k.startswith(("bigrams", "context"))}
        )
        parts = b"".join(
            fingerprint_bytes(arrays[key].tobytes()).encode() for key in sorted(arrays)
        )
        self._compressed = _compression_cache(parts, device)
        self._decompressed: dict[frozenbitarray, tuple[Decompressed, float]] = {}

    @contextmanager
    def uncached(self) -> Iterator[None]:
        kept, self._compressed, self._decompressed = (self._compressed, self._decompressed), {}, {}
        try:
            yield
        finally:
            self._compressed, self._decompressed = kept

    def _score(
        self, sentences: list[list[int]], of: Callable[[Prediction, int], tuple]
    ) -> list[list]:
        """`of(prediction, token)` for each token of each sentence, and for its end mark."""
        scores: list[list] = [[] for _ in sentences]

        def reader(tokens: list[int], found: list) -> Reader:
            prediction = yield None
            for token in (*tokens, BOUNDARY):
                found.append(of(prediction, token))
                prediction = yield token

        self.predictor.follow(list(map(reader, sentences, scores)), list(map(len, sentences)))
        return scores

    def _coded(self, sentences: list[str]) -> list[tuple[bitarray, float]]:
        if len(self._compressed) > MAX_CACHED:
            self._compressed.clear()
        new = [
            sentence for sentence in dict.fromkeys(sentences) if sentence not in self._compressed
        ]
        found = self._score(
            list(self.subwords.encode(new)), lambda f, token: arithmetic.interval(f.head, token)
        )
        for sentence, intervals in zip(new, found, strict=True):
            self._compressed[sentence] = arithmetic.encode(intervals), arithmetic.nats(intervals)
        return [self._compressed[sentence] for sentence in sentences]

    def nats(self, sentences: list[str]) -> float:
        return sum(nats for _, nats in self._coded(sentences))

    def compress(self, sentences: list[str]) -> list[bitarray]:
        return [bits.copy() for bits, _ in self._coded(sentences)]

    def decompress(self, streams: list[bitarray]) -> list[Decompressed]:
        """A stream that was read before isn't read again, and adds to `cached_seconds`."""
        if len(self._decompressed) > MAX_CACHED:
            self._decompressed.clear()
        keys, known = list(map(frozenbitarray, streams)), self._decompressed
        self.cached_seconds += sum(known[key][1] for key in set(keys) if key in known)
        new, started = [key for key in dict.fromkeys(keys) if key not in known], time.perf_counter()
        found = super().decompress(list(new))
        seconds = (time.perf_counter() - started) / max(1, len(new))
        known.update((key, (each, seconds)) for key, each in zip(new, found, strict=True))
        return [known[key][0] for key in keys]

    def _read(self, decoders: list[arithmetic.Decoder]) -> None:
        def reader(decoder: arithmetic.Decoder) -> Reader:
            prediction = yield None
            while True:
                decoder.read(prediction.head, len(self.subwords))
                prediction = yield None if decoder.done else decoder.tokens[-1]

        waiting = [decoder for decoder in decoders if not decoder.done]
        sizes = [len(decoder.bits) for decoder in waiting]
        self.predictor.follow(list(map(reader, waiting)), sizes)

    def shortlist(self, likelihood: Tensor, count: int) -> Shortlist:
        parts = zip(*self.shortlists([likelihood], count), strict=True)
        return Shortlist(*map(torch.cat, parts))

    def shortlists(self, likelihoods: Iterable[Tensor], count: int) -> Iterator[Shortlist]:
        return Beam(self.predictor, self.lattice, self.beam, count).shortlists(likelihoods)
