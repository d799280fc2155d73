"""Learned subword signals, decoded by Bayes' rule under a language model."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Annotated, Any

import torch
from torch import Tensor

from semcomm.errors import require
from semcomm.parts import Range, SymbolsPerWord
from semcomm.randomness import Rng
from semcomm.text.corpus import Corpus
from semcomm.text.frames import Reception
from semcomm.text.isolation import isolated
from semcomm.text.language import NgramPrior, Prior
from semcomm.text.language.prior import ORDER, VOCABULARY, Order, VocabularySize
from semcomm.text.learned import LearnedLink, ParameterGroups
from semcomm.text.link import Delivery
from semcomm.text.models.codebook import Codebook
from semcomm.text.models.receiver import SubwordReceiver, map_by_length
from semcomm.text.phy import PhysicalLayer
from semcomm.text.qam import QamQuantiser
from semcomm.text.settings import TrainingSettings
from semcomm.text.tables import Tables

MAX_PATHS = 2**17  # through one position of the lattice
CONFIDENCE_SNR_DB = (-6.0, 12.0)


class LmJscc(LearnedLink):
    """A learned signal for each subword, decoded by Bayes' rule under a language model.

    At each position t the receiver picks the subword w that maximises P(w_t = w | y), where
    P(w_1, …, w_T | y) ∝ P_prior(w_1, …, w_T) Π p(y_t | w_t). The likelihoods are exact, so it needs
    no retraining for another channel or SNR. Mean energy is 1 over a corpus, not in each sentence.

    Args:
        symbols_per_word: Complex symbols for each word on average. It may be fractional.
        vocabulary: The most subwords of the default n-gram prior.
        order: That prior's order.
        candidates: Subwords kept at each position for the search at full order.
        context: The width of a network that refines the posterior from both sides; 0 for none.
        prior: A language model in place of the default, such as a `PretrainedPrior`.
        codebook: A transmitter in place of the default.
        receiver: A receiver in place of the one made from `candidates` and `context`.

    Examples:
        >>> import semcomm
        >>> semcomm.LmJscc(symbols_per_word=3.5, order=3).prior.order
        3
    """

    replayable = True
    symbols_per_word: float

    def __init__(
        self,
        symbols_per_word: SymbolsPerWord = 8,
        vocabulary: VocabularySize = VOCABULARY,
        order: Order = ORDER,
        candidates: Annotated[int, Range(2, 256)] = 20,
        context: Annotated[int, Range(0, 1024)] = 64,
        *,
        prior: Prior | None = None,
        codebook: Codebook | None = None,
        receiver: SubwordReceiver | None = None,
    ) -> None:
        super().__init__()
        self.symbols_per_word = symbols_per_word
        self.prior = prior or NgramPrior(vocabulary, order)
        require(
            candidates ** (self.prior.order - 1) <= MAX_PATHS,
            f"model.candidates ** (model.order - 1) must be at most {MAX_PATHS:,}",
        )
        context *= self.prior.wants_context_network
        self.codebook = codebook or Codebook(math.ceil(2 * symbols_per_word))
        self.receiver = receiver or SubwordReceiver(candidates, context)

    def defaults(self, task: str) -> dict[str, Any]:
        """The signals converge in 1,200 steps, and the context network needs the rest."""
        return super().defaults(task) | {
            "train.steps": 3000,
            "train.learning_rate": 4e-3,
            "train.lexicon_learning_rate": 3e-2,
            "train.snr_db": [0, 11],
            "train.sampled_words": 1024,
            "train.mi_weight": 0.001,
            "train.validations": 5,
            "train.validation_sentences": 300,
        }

    def tabulate(self, corpus: Corpus) -> Tables:
        return self.prior.tabulate(corpus, shortlists=True) | self.receiver.tabulate()

    def build(self, tables: Tables, device: torch.device) -> None:
        self.prior.build(tables, device)
        self.keeps_form, self.device = self.prior.keeps_form, device
        self.codebook.build(self.prior.counts)
        self.receiver.build(tables, self.prior)
        self.to(device)

    def count_weights(self, tables: Tables) -> int:
        """Those that grow with the vocabulary, which are nearly all."""
        return len(tables["token_counts"]) * (self.codebook.dimensions + self.receiver.context)

    def parameter_groups(self, settings: TrainingSettings) -> ParameterGroups:
        return [(self.codebook.parameters(), settings.lexicon_learning_rate)]

    def numbers(self, sentences: list[str]) -> Iterable[list[int]]:
        return self.prior.subwords.encode(sentences)

    def source_nats(self, sentences: list[str]) -> float:
        return self.prior.nats(sentences)

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        tokens, words = sum(map(len, self.numbers(sentences))), self.words_in(sentences)
        # Rounding a frame down loses half a symbol on average.
        wanted = self.symbols_per_word * words + len(sentences) / 2
        per_token = min(wanted / tokens, self.codebook.dimensions / 2)
        require(
            per_token >= 1,  # or two sentence lengths could share a frame length
            f"symbols_per_word is {self.symbols_per_word:g}, but this text needs at least "
            f"{tokens / words:.2f}",
        )
        self.configure({"symbols_per_token": per_token, "gain": 1.0})
        with isolated(self):
            energy = float(self.transmit(sentences).symbols.abs().square().mean())
        return {"symbols_per_token": per_token, "gain": energy**-0.5}

    def hold_to(self, qam: QamQuantiser | None) -> None:
        """The codebook does the rounding, so that the likelihoods are those of what is sent."""
        self.codebook.qam = qam

    def configure(self, calibration: dict[str, float]) -> None:
        self.codebook.symbols_per_token = calibration["symbols_per_token"]
        self.codebook.gain = calibration["gain"]

    def symbols(self, tokens: Tensor) -> Tensor:
        return self.codebook(tokens)

    def training_energy(self, symbols: Tensor) -> Tensor:
        """The codebook holds its energy over the whole corpus, which a batch only samples."""
        return torch.ones((), device=symbols.device)

    def loss(self, tokens: Tensor, reception: Reception, sampled: int | None, rng: Rng) -> Tensor:
        loss = self.codebook.loss(tokens, reception, sampled, rng)
        return loss + self.receiver.loss(self.codebook, tokens, sampled, rng)

    @torch.no_grad()
    def decode(self, reception: Reception) -> list[Delivery]:
        return self.receiver.decode(self.codebook, [reception])

    @torch.no_grad()
    def receive(self, reception: Reception, lengths: Tensor) -> list[Delivery]:
        """All lengths in one call, since a pretrained prior is slow on few sentences."""
        return map_by_length(partial(self.receiver.decode, self.codebook), reception, lengths)

    @torch.no_grad()
    def finish(self, validation: list[str], phy: PhysicalLayer, rng: Rng) -> None:
        """Fit the receiver, over SNRs at which words go both right and wrong."""
        sentences, (low, high) = validation[: self.prior.confidence_sentences], CONFIDENCE_SNR_DB
        with isolated(self):
            frames = self.transmit(sentences)
        snr_db = low + (high - low) * rng.uniform(len(sentences))
        reception = phy.carry(frames, snr_db, rng, energy=1).reception
        self.receiver.fit(self.codebook, sentences, reception, frames.lengths)
