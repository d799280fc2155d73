"""Arithmetic coding under a language model, followed by an LDPC or polar code."""

from typing import Annotated

import torch
from bitarray import bitarray

from semcomm.parts import Range, SymbolsPerWord
from semcomm.text.classical.block_frames import BlockCode, BlockFrames
from semcomm.text.classical.coded_link import CRC_BITS, HARQ_CRC_BITS, CodedLink
from semcomm.text.classical.frame_code import FrameCode
from semcomm.text.classical.polar import PolarFrames
from semcomm.text.corpus import Corpus
from semcomm.text.harq import ONE_ROUND, Harq
from semcomm.text.language import Decompressed, NgramPrior, Prior
from semcomm.text.language.prior import ORDER, VOCABULARY, Order, VocabularySize
from semcomm.text.tables import Tables


class LmCoded(CodedLink):
    def __init__(self, symbols_per_word: float, code: FrameCode, prior: Prior) -> None:
        super().__init__(symbols_per_word, code)
        self.prior = prior
        self.calibration_sentences = prior.calibration_sentences

    @property
    def cached_seconds(self) -> float:
        return self.prior.cached_seconds

    def tabulate(self, corpus: Corpus) -> Tables:
        return self.prior.tabulate(corpus)

    def build(self, tables: Tables, device: torch.device) -> None:
        self.prior.build(tables, device)
        self.keeps_form, self.device = self.prior.keeps_form, device

    def source_nats(self, sentences: list[str]) -> float:
        return self.prior.nats(sentences)

    def compress(self, sentences: list[str]) -> list[bitarray]:
        return self.prior.compress(sentences)

    def decompress(self, streams: list[bitarray]) -> list[Decompressed]:
        return self.prior.decompress(streams)


class LmLdpc(LmCoded):
    """Arithmetic coding under a language model, a CRC, and 5G's LDPC code with soft demapping.

    A sentence takes about -log2 P(sentence) bits. One code rate, set on validation text, serves
    all sentences. It needs no training.

    Args:
        symbols_per_word: Complex symbols for each word on average, over all rounds.
        code: `ldpc`, or `turbo` for LTE's turbo code.
        vocabulary: The most subwords of the default n-gram prior.
        order: That prior's order.
        prior: A language model in place of the default, such as a `PretrainedPrior`.
        harq: The number of retransmission rounds.

    References:
        3GPP TS 38.212 (LDPC) and TS 36.212 (turbo).

    Examples:
        >>> import semcomm
        >>> semcomm.LmLdpc(symbols_per_word=12, harq=semcomm.Harq(rounds=4)).harq_rounds
        4
    """

    def __init__(
        self,
        symbols_per_word: SymbolsPerWord = 8,
        code: BlockCode = "ldpc",
        vocabulary: VocabularySize = VOCABULARY,
        order: Order = ORDER,
        *,
        prior: Prior | None = None,
        harq: Harq = ONE_ROUND,
    ) -> None:
        crc_bits = HARQ_CRC_BITS if harq.rounds > 1 else CRC_BITS
        frames = BlockFrames(code, harq.rounds, crc_bits)
        super().__init__(symbols_per_word, frames, prior or NgramPrior(vocabulary, order))


class LmPolar(LmCoded):
    """Arithmetic coding under a language model, a CRC, and polar codes with list decoding.

    The receiver takes the likeliest path that passes the CRC and is exactly some sentence's
    arithmetic code. Only about one wrong path in 100 is, so the CRC can be short. It needs no
    training.

    Args:
        symbols_per_word: Complex symbols for each word on average, over all rounds.
        list_size: The most paths that the decoder keeps.
        vocabulary: The most subwords of the default n-gram prior.
        order: That prior's order.
        prior: A language model in place of the default, such as a `PretrainedPrior`.
        harq: The number of retransmission rounds.

    References:
        I. Tal and A. Vardy, "List decoding of polar codes", IEEE Transactions on Information
        Theory 61, 2015.

    Examples:
        >>> import semcomm
        >>> semcomm.LmPolar(list_size=32).code.list_sizes
        (4, 32)
    """

    def __init__(
        self,
        symbols_per_word: SymbolsPerWord = 8,
        list_size: Annotated[int, Range(1, 1024)] = 256,
        vocabulary: VocabularySize = VOCABULARY,
        order: Order = ORDER,
        *,
        prior: Prior | None = None,
        harq: Harq = ONE_ROUND,
    ) -> None:
        frames = PolarFrames(harq.rounds, HARQ_CRC_BITS if harq.rounds > 1 else 8, list_size)
        super().__init__(symbols_per_word, frames, prior or NgramPrior(vocabulary, order))
