"""The interface of a text link, learned or classical."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from semcomm.errors import require
from semcomm.parts import Part
from semcomm.text.corpus import Corpus
from semcomm.text.corpus.normalise import normalise
from semcomm.text.frames import Frames, Reception, map_frames
from semcomm.text.qam import QamQuantiser
from semcomm.text.tables import Tables, pack_counts

RATE_TOLERANCE = 0.02  # on symbols per word


class Delivery(NamedTuple):
    """What a receiver makes of one frame.

    Args:
        sentence: The decoded text.
        confidence: For each word between spaces, the probability that it is right. Optional.

    Examples:
        >>> import semcomm
        >>> semcomm.Delivery("good morning", [0.99, 0.7]).sentence
        'good morning'
    """

    sentence: str
    confidence: list[float] | None = None


class Mode(NamedTuple):
    """A modulation and a code that a link may choose, once it knows the SNR."""

    speed: float  # larger for fewer symbols
    calibration: dict[str, float]


class Link(Part, ABC):
    """The base class of text links: a transmitter and a receiver.

    A link that doesn't learn writes `build`, `encode` and `decode`. The two ends share only what
    was stored before sending: whatever `encode` changes in memory is undone before `decode` runs.
    If the constructor takes `symbols_per_word`, the link must meet that rate.

    Attributes:
        keeps_form: Whether it sends text with its case and punctuation, and not normalised.
        delivers_labels: Whether its receiver returns a label in place of the sentence.
        classes: The labels of the training and validation text, in order. Set before `build`.
        known_snr_db: The mean Es/N0 in dB under `phy.feedback=snr`, and otherwise None.
        device: Where its tensors are. It is set before `build`.

    Examples:
        >>> import semcomm
        >>> sorted(semcomm.Link.__abstractmethods__)
        ['build', 'decode', 'encode']
    """

    device: torch.device
    learns = False
    beam = 1  # candidates kept by a receiver that searches
    keeps_form = False  # whether it takes sentences with their case and punctuation
    known_snr_db: float | None = None
    has_modes = False  # whether it offers `faster_modes`
    sends_own_symbols = False  # which it has learned, and which a layer may round to its QAM
    delivers_labels = False
    classes: Sequence[str] = ()
    stated_rate: float | None = None  # the run's symbols per word, if it states any
    table_bytes = 0  # of its tables, as they are stored
    harq_rounds = 1  # equal parts of a frame, each sent only if the receiver asks for more
    calibration_sentences = 4000  # fewer where each is slow to encode
    takes_erasures = False  # whether it may be punctured, where it can't make room for pilots

    def defaults(self, task: str) -> dict[str, Any]:
        """A link that doesn't learn needs no estimator and no training."""
        return {"estimator": None, "train": None}

    def tabulate(self, corpus: Corpus) -> Tables:
        """What the link needs to know of the training split; by default, its word counts."""
        return pack_counts(word for sentence in corpus.train for word in sentence.split())

    @abstractmethod
    def build(self, tables: Tables, device: torch.device) -> None:
        """Make the vocabulary, the codes and any networks."""

    def count_weights(self, tables: Tables) -> int:
        """How many weights `build` would make for training, found without making them."""
        return 0

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        """Settings that meet `symbols_per_word` on this validation text."""
        return {}

    def calibrate_at(self, sentences: list[str], rate: float | None) -> dict[str, float]:
        """`calibrate`, with `symbols_per_word` at what a layer's overheads leave of it."""
        if rate == self.stated_rate or "symbols_per_word" not in vars(self):
            return self.calibrate(sentences)
        own, vars(self)["symbols_per_word"] = vars(self)["symbols_per_word"], rate
        try:
            return self.calibrate(sentences)
        finally:
            vars(self)["symbols_per_word"] = own

    def hold_to(self, qam: QamQuantiser | None) -> None:
        """Round to the layer's QAM from now on. A link that doesn't learn keeps its modulation."""

    def configure(self, calibration: dict[str, float]) -> None:
        """Apply what `calibrate` found, now or in the run that trained the link."""

    def faster_modes(self, sentences: list[str], calibration: dict[str, float]) -> list[list[Mode]]:
        """What sends less than `calibration`: for each modulation, modes of rising speed."""
        return []

    def source_nats(self, sentences: list[str]) -> float | None:
        """The sentences' information under the link's language model, if it has one."""
        return None

    @abstractmethod
    def encode(self, sentences: list[str]) -> list[Tensor]:
        """Each sentence's complex symbols, which don't depend on the other sentences."""

    @abstractmethod
    def decode(self, reception: Reception) -> list[Delivery]:
        """Sentences from frames of one length: the fields of `reception` are (frames, length)."""

    def sendable(self, corpus: Corpus, sentences: list[str]) -> list[str]:
        return corpus.as_written(sentences) if self.keeps_form else sentences

    def scored_form(self, sentence: str) -> str:
        return normalise(sentence) if self.keeps_form else sentence

    def words_in(self, sentences: list[str]) -> int:
        """Words as they are scored and charged: the whitespace tokens of the normalised text."""
        return sum(len(self.scored_form(sentence).split()) for sentence in sentences)

    def transmit(self, sentences: list[str]) -> Frames:
        frames = [torch.as_tensor(frame) for frame in self.encode(sentences)]
        require(
            len(frames) == len(sentences)
            and all(frame.is_complex() and frame.ndim == 1 and len(frame) for frame in frames),
            "model: each sentence must become a vector of one or more complex symbols",
        )
        symbols = torch.cat(frames).to(self.device, torch.complex64)
        require(
            symbols.isfinite().all() and symbols.any(),
            "model: the symbols sent are all zero, or not finite",
        )
        return Frames(symbols, torch.tensor(list(map(len, frames)), device=self.device))

    def receive(self, reception: Reception, lengths: Tensor) -> list[Delivery]:
        deliveries = map_frames(self.decode, reception, lengths)
        require(
            all(isinstance(delivery, Delivery) for delivery in deliveries)
            and all(c is None or len(c) == len(text.split()) for text, c in deliveries),
            "model: `decode` must return Delivery(sentence), or with a confidence for each word",
        )
        return deliveries
