"""An accelerated variant of DeepSC (Xie et al., 2021). deepsc_paper.py has the original."""

from typing import Annotated, Any

from torch import Tensor, nn

from semcomm.parts import Range
from semcomm.text.models.decoding import State
from semcomm.text.models.transformer import (
    DecoderBlock,
    EncoderBlock,
    FeedForward,
    require_heads_fit,
    sinusoids,
)
from semcomm.text.models.word_link import WordLink

PREVIOUS_WORD_GAIN = 0.3  # at first, the received symbols say more about a word than its neighbour


class DeepSC(WordLink):
    """`layers` encoder and decoder blocks. The defaults are the reference's size.

    Each decoder position is also handed the symbols sent at that position. The reference must
    discover that alignment through attention, which takes it most of its training.
    """

    replayable = True

    def __init__(
        self,
        symbols_per_word: float = 8,
        width: Annotated[int, Range(2, 4096)] = 128,
        layers: Annotated[int, Range(1, 48)] = 4,
        heads: Annotated[int, Range(1, 64)] = 8,
        hidden: Annotated[int, Range(1, 16_384)] = 512,
    ) -> None:
        super().__init__(width, symbols_per_word)
        require_heads_fit(width, heads)
        self.layers, self.heads, self.hidden = layers, heads, hidden

    def defaults(self, task: str) -> dict[str, Any]:
        return {"estimator": "classifier"}

    def build_layers(self) -> None:
        width, shape = self.width, (self.width, self.heads, self.hidden)
        self.encoder = nn.ModuleList(EncoderBlock(*shape) for _ in range(self.layers))
        self.channel_encoder = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, 2 * self.symbols_per_word),
        )
        self.channel_decoder = nn.Sequential(
            nn.Linear(3 * self.symbols_per_word, width),
            FeedForward(width, self.hidden),
            nn.LayerNorm(width),
        )
        self.decoder = nn.ModuleList(DecoderBlock(*shape, str(i)) for i in range(self.layers))
        self.final_norm = nn.LayerNorm(width)

    def code(self, vectors: Tensor) -> Tensor:
        places = sinusoids(0, vectors.shape[1], vectors)
        for block in self.encoder:
            vectors = block(vectors, places)
        return self.channel_encoder(vectors)

    def listen(self, evidence: Tensor) -> State:
        memory = self.channel_decoder(evidence)
        state, places = {"memory": memory}, sinusoids(0, memory.shape[1], memory)
        for block in self.decoder:
            assert isinstance(block, DecoderBlock)
            block.remember(memory, places, state)
        return state

    def predict(self, previous: Tensor, state: State, start: int) -> Tensor:
        count = previous.shape[1]
        x = state["memory"][:, start : start + count] + PREVIOUS_WORD_GAIN * previous
        places = sinusoids(start, count, x)
        for block in self.decoder:
            x = block(x, places, state, start)
        return self.final_norm(x)
