"""Separate coding done properly: arithmetic coding under a language model, and LDPC or polar."""

from typing import Annotated

import torch
from bitarray import bitarray

from semcomm.parts import Range
from semcomm.text.classical.block_frames import BlockFrames
from semcomm.text.classical.coded_link import HARQ_CRC_BITS, CodedLink
from semcomm.text.classical.frame_code import FrameCode
from semcomm.text.classical.polar import PolarFrames
from semcomm.text.corpus import Corpus
from semcomm.text.harq import ONE_ROUND, Harq
from semcomm.text.language import Expansion, NgramPrior, Prior
from semcomm.text.tables import Tables

Vocabulary = Annotated[int, Range(400, 100_000)]
Order = Annotated[int, Range(2, 8)]
VOCABULARY, ORDER = 16000, 4


class LmCoded(CodedLink):
    def __init__(self, symbols_per_word: float, code: FrameCode, prior: Prior) -> None:
        super().__init__(symbols_per_word, code)
        self.prior = prior
        self.calibration_sentences = prior.calibration_sentences

    @property
    def remembered_seconds(self) -> float:
        return self.prior.remembered_seconds

    def tabulate(self, corpus: Corpus) -> Tables:
        return self.prior.tabulate(corpus)

    def build(self, tables: Tables, device: torch.device) -> None:
        self.prior.build(tables, device)
        self.keeps_form, self.device = self.prior.keeps_form, device

    def source_nats(self, sentences: list[str]) -> float:
        return self.prior.nats(sentences)

    def compress(self, sentences: list[str]) -> list[bitarray]:
        return self.prior.compress(sentences)

    def expand(self, streams: list[bitarray]) -> list[Expansion]:
        return self.prior.expand(streams)


class LmLdpc(LmCoded):
    """Codes under `prior`, or else under n-grams of this `vocabulary` and `order`."""

    def __init__(
        self,
        symbols_per_word: float = 8,
        code: str = "ldpc",
        vocabulary: Vocabulary = VOCABULARY,
        order: Order = ORDER,
        *,
        prior: Prior | None = None,
        harq: Harq = ONE_ROUND,
    ) -> None:
        crc_bits = HARQ_CRC_BITS if harq.rounds > 1 else 11  # 5G's choice for short blocks
        frames = BlockFrames(code, harq.rounds, crc_bits)
        super().__init__(symbols_per_word, frames, prior or NgramPrior(vocabulary, order))


class LmPolar(LmCoded):
    """As `LmLdpc`, with polar codes and a list of up to `list_size` paths.

    The CRC can be short, since only about one wrong stream in 100 is exactly some sentence's code.
    """

    def __init__(
        self,
        symbols_per_word: float = 8,
        list_size: Annotated[int, Range(1, 1024)] = 256,
        vocabulary: Vocabulary = VOCABULARY,
        order: Order = ORDER,
        *,
        prior: Prior | None = None,
        harq: Harq = ONE_ROUND,
    ) -> None:
        frames = PolarFrames(harq.rounds, HARQ_CRC_BITS if harq.rounds > 1 else 8, list_size)
        super().__init__(symbols_per_word, frames, prior or NgramPrior(vocabulary, order))
