"""An accelerated variant of DeepSC (Xie et al., 2021). deepsc_paper.py has the original."""

from typing import Annotated, Any

import torch
from torch import Tensor, nn

from semcomm.parts import Range, SymbolsPerWord
from semcomm.text.models.decoding import DecoderState
from semcomm.text.models.transformer import (
    BlockShape,
    DecoderStack,
    EncoderBlock,
    FeedForward,
    position_angles,
)
from semcomm.text.models.word_link import WordLink

PREVIOUS_WORD_GAIN = 0.3  # at first, the received symbols say more about a word than its neighbour


def _positions(start: int, like: Tensor) -> Tensor:
    """(n, width): codes for the positions of `like` (batch, n, width), from `start` on."""
    angles = position_angles(start, like.shape[1], like.shape[2], 100, like.device)
    return torch.cat([angles.sin(), angles.cos()], 1).to(like.dtype)


class DeepSC(WordLink):
    """A variant of DeepSC that trains in a few hundred steps. To cite DeepSC, use `DeepSCPaper`.

    It is a pre-norm Transformer whose decoder also gets, at each position, the symbols sent at
    that position. The original must learn that alignment through attention, which takes most of
    its training. The default sizes are the original's.

    Args:
        symbols_per_word: Complex symbols sent for each word, a whole number.
        width: The size of a word's vector.
        layers: Blocks in the encoder, and as many in the decoder.
        heads: Attention heads. They must divide `width`.
        hidden: Units in each feed-forward layer.

    References:
        H. Xie, Z. Qin, G. Y. Li and B.-H. Juang, "Deep learning enabled semantic communication
        systems", IEEE Transactions on Signal Processing 69, 2021.

    Examples:
        >>> import semcomm
        >>> semcomm.DeepSC(symbols_per_word=4, layers=2).symbols_per_word
        4
    """

    replayable = True

    def __init__(
        self,
        symbols_per_word: SymbolsPerWord = 8,
        width: Annotated[int, Range(2, 4096)] = 128,
        layers: Annotated[int, Range(1, 48)] = 4,
        heads: Annotated[int, Range(1, 64)] = 8,
        hidden: Annotated[int, Range(1, 16_384)] = 512,
    ) -> None:
        super().__init__(width, symbols_per_word)
        self.shape, self.layers = BlockShape(width, heads, hidden), layers

    def defaults(self, task: str) -> dict[str, Any]:
        return {"estimator": "classifier"}

    def build_layers(self) -> None:
        width, shape = self.width, self.shape
        self.encoder = nn.ModuleList(EncoderBlock(shape) for _ in range(self.layers))
        self.channel_encoder = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, 2 * self.symbols_per_word),
        )
        self.channel_decoder = nn.Sequential(
            nn.Linear(3 * self.symbols_per_word, width),
            FeedForward(shape),
            nn.LayerNorm(width),
        )
        self.decoder = DecoderStack(shape, self.layers)
        self.final_norm = nn.LayerNorm(width)

    def code(self, vectors: Tensor) -> Tensor:
        positions = _positions(0, vectors)
        for block in self.encoder:
            vectors = block(vectors, positions)
        return self.channel_encoder(vectors)

    def listen(self, evidence: Tensor) -> DecoderState:
        memory = self.channel_decoder(evidence)
        return {"memory": memory} | self.decoder.first_state(memory, _positions(0, memory))

    def predict(self, previous: Tensor, state: DecoderState, start: int) -> Tensor:
        count = previous.shape[1]
        x = state["memory"][:, start : start + count] + PREVIOUS_WORD_GAIN * previous
        return self.final_norm(self.decoder(x, state, start, _positions(start, x)))
