"""The interface of a text link, learned or classical."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor
from tqdm import tqdm

from semcomm.parts import Part
from semcomm.text.corpus import Corpus
from semcomm.text.corpus.normalise import normalise
from semcomm.text.frames import Frames, Reception, positions
from semcomm.text.tables import Tables, pack_counts

Result = TypeVar("Result")

MAX_SYMBOLS_AT_ONCE = 2**16
RATE_TOLERANCE = 0.02  # on symbols per word


class Delivery(NamedTuple):
    sentence: str
    confidence: list[float] | None = None  # that each whitespace-separated word is right


class Link(Part, ABC):
    """A transmitter and a receiver. All that they share is their tables, and any weights."""

    device: torch.device
    beam = 1  # candidates kept by a receiver that searches
    keeps_form = False  # whether it takes sentences with their case and punctuation

    def tabulate(self, corpus: Corpus) -> Tables:
        """What the link needs to know of the training split; by default, its word counts."""
        return pack_counts(word for sentence in corpus.train for word in sentence.split())

    @abstractmethod
    def build(self, tables: Tables, device: torch.device) -> None:
        """Make the vocabulary, the codes and any networks."""

    def sendable(self, corpus: Corpus, sentences: list[str]) -> list[str]:
        return corpus.as_written(sentences) if self.keeps_form else sentences

    def calibrate(self, sentences: list[str]) -> dict[str, float]:
        """Settings that meet `symbols_per_word` and unit energy on this validation text."""
        return {}

    def configure(self, calibration: dict[str, float]) -> None:
        """Take on what `calibrate` found, now or in the run that trained the link."""

    def source_nats(self, sentences: list[str]) -> float | None:
        """The sentences' information under the link's language model, if it has one."""
        return None

    @abstractmethod
    def encode(self, sentences: list[str]) -> list[Tensor]:
        """Each sentence's complex symbols, which don't depend on the other sentences."""

    @abstractmethod
    def decode(self, reception: Reception) -> list[Delivery]:
        """Sentences from frames of one length: the fields of `reception` are (frames, length)."""

    def words_in(self, sentences: list[str]) -> int:
        """Words as they are scored and charged: the whitespace tokens of the normalised text."""
        return sum(len(self.scored_form(sentence).split()) for sentence in sentences)

    def scored_form(self, sentence: str) -> str:
        return normalise(sentence) if self.keeps_form else sentence

    def transmit(self, sentences: list[str]) -> Frames:
        frames = self.encode(sentences)
        lengths = torch.tensor([len(frame) for frame in frames], device=self.device)
        return Frames(torch.cat(frames), lengths)

    def receive(self, reception: Reception, lengths: Tensor) -> list[Delivery]:
        return map_frames(self.decode, reception, lengths)


def map_frames(
    function: Callable[[Reception], Iterable[Result]], reception: Reception, lengths: Tensor
) -> list[Result]:
    """Call the function on frames of one length at a time; return a result for each, in order."""

    def on_group(length: int, members: list[int]) -> Iterable[Result]:
        index = positions(lengths, torch.tensor(members, device=lengths.device), length)
        return function(reception.select(index))

    return map_equal_groups(on_group, lengths.tolist())


def map_equal_groups(
    function: Callable[[int, list[int]], Iterable[Result]],
    sizes: Sequence[int],
    most_at_once: int = MAX_SYMBOLS_AT_ONCE,
) -> list[Result]:
    """Call function(size, indices) on groups of items of one size; return results in item order."""
    by_size = defaultdict(list)
    for index, size in enumerate(sizes):
        by_size[size].append(index)
    results: dict[int, Result] = {}
    for size, indices in tqdm(by_size.items(), "frames", leave=False, disable=None):
        step = max(1, most_at_once // size)
        for start in range(0, len(indices), step):
            members = indices[start : start + step]
            results.update(zip(members, function(size, members), strict=True))
    return [results[index] for index in range(len(sizes))]
