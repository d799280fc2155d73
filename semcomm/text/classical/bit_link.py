"""A learned source code, whose bits cross the channel under one of the channel codes."""

from abc import abstractmethod

import torch
from bitarray import bitarray
from torch import Tensor, nn

from semcomm.errors import require
from semcomm.parts import SymbolsPerWord
from semcomm.text.classical.coded_link import CodedLink, CodeName
from semcomm.text.classical.modem import to_streams, to_tensor
from semcomm.text.frames import Reception, map_equal_groups
from semcomm.text.harq import ONE_ROUND, Harq
from semcomm.text.language import Decompressed
from semcomm.text.learned import MAX_TOKENS_AT_ONCE, LearnedLink
from semcomm.text.qam import QamQuantiser


class BitLink(CodedLink, LearnedLink):
    """The base class of learned links that hand over bits, and leave the channel to our codes.

    A subclass writes `build`, `numbers`, `bits`, `loss` and `from_bits`. It trains without a
    channel: `loss` gets the bits as ±1 in place of a reception, and their gradient passes straight
    through the sign. One further bit, which is charged, marks the end of each sentence's bits.

    Args:
        symbols_per_word: Complex symbols for each word on average, over all rounds.
        code: `polar`, `ldpc` or `turbo`.
        harq: The number of retransmission rounds.

    Attributes:
        block_bits: The receiver is given a multiple of so many bits, even from a damaged frame.

    Examples:
        >>> import semcomm
        >>> sorted(semcomm.BitLink.__abstractmethods__)
        ['bits', 'build', 'from_bits', 'loss', 'numbers']
    """

    block_bits = 1
    sends_own_symbols = takes_erasures = False

    def __init__(
        self,
        symbols_per_word: SymbolsPerWord = 8,
        code: CodeName = "polar",
        *,
        harq: Harq = ONE_ROUND,
    ) -> None:
        nn.Module.__init__(self)
        super().__init__(symbols_per_word, code, harq=harq)

    @abstractmethod
    def bits(self, tokens: Tensor) -> Tensor:
        """Token numbers (batch, tokens) -> real numbers (batch, bits), whose signs are sent."""

    @abstractmethod
    def from_bits(self, bits: Tensor) -> list[str]:
        """Bits as ±1, (batch, bits) -> a sentence for each row, or a label if it delivers those."""

    def hold_to(self, qam: QamQuantiser | None) -> None:
        """Its channel code has a modulation of its own."""

    def symbols(self, tokens: Tensor) -> Tensor:
        soft = self.bits(tokens).float()
        require(
            soft.ndim == 2 and soft.shape[1] % self.block_bits == 0,
            f"model: `bits` must return (batch, a multiple of block_bits={self.block_bits})",
        )
        return torch.where(soft > 0, 1.0, -1.0) + (soft - soft.detach()) + 0j

    def loss_input(self, symbols: Tensor, reception: Reception) -> Tensor:
        return symbols.real

    def compress(self, sentences: list[str]) -> list[bitarray]:
        signs = LearnedLink.encode(self, sentences)
        return [stream + bitarray("1") for stream in to_streams(row.real > 0 for row in signs)]

    @torch.no_grad()
    def decompress(self, streams: list[bitarray]) -> list[Decompressed]:
        block, ends = self.block_bits, [stream.find(1, right=True) for stream in streams]

        def read(length: int, members: list[int]) -> list[str]:
            rows = to_tensor([streams[m][:length] for m in members], length, self.device)
            return self.from_bits(2 * rows - 1)

        lengths = [max(1, end // block) * block for end in ends]
        found = zip(map_equal_groups(read, lengths, MAX_TOKENS_AT_ONCE), lengths, ends, strict=True)
        return [Decompressed(text, 0.0, length == end) for text, length, end in found]
