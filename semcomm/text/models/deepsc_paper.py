"""DeepSC (Xie et al., 2021) with the architecture of its reference code."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from semcomm.compute.products import Dense
from semcomm.parts import Range, SymbolsPerWord
from semcomm.text.learned import ParameterGroups
from semcomm.text.models.aligned_start import align
from semcomm.text.models.decoding import DecoderState
from semcomm.text.models.lexicon import MarkedLexicon
from semcomm.text.models.transformer import (
    BlockShape,
    DecoderStack,
    EncoderBlock,
    Residual,
    dropout,
    position_codes,
)
from semcomm.text.models.word_link import WordLink
from semcomm.text.settings import TrainingSettings
from semcomm.text.tables import Tables, unpack_counts


class ChannelDecoder(Residual):
    """LayerNorm(u + dense(relu(dense(relu(u))))), for u = dense(a position's symbols)."""

    lift: nn.Linear
    inner: nn.Linear

    def __init__(self, inputs: int, shape: BlockShape) -> None:
        lift, inner = nn.Linear(inputs, shape.width), Dense(shape.width, shape.hidden)
        super().__init__(replace(shape, dropout=0), shape.hidden, lift=lift, inner=inner)

    def forward(self, symbols: Tensor) -> Tensor:
        lifted = self.lift(symbols)
        return self.add(lifted, self.inner(lifted.relu()).relu())


def _start_at_random(link: "DeepSCPaper") -> None:
    """As in the reference: Xavier's uniform law for each matrix, and torch's defaults otherwise."""
    for layer in link.modules():
        if isinstance(layer, nn.Linear | nn.LayerNorm):
            layer.reset_parameters()
    nn.init.uniform_(link.lexicon.bias, -(link.width**-0.5), link.width**-0.5)
    for weights in link.parameters():
        if weights.ndim > 1:
            nn.init.xavier_uniform_(weights)


class DeepSCPaper(WordLink):
    """DeepSC, with the architecture of its reference code.

    A post-norm Transformer encodes the sentence, and dense layers map each position to symbols.
    The decoder reaches them only through attention, so word order must cross the channel too. The
    encoder reads a start and an end marker. Their own two positions aren't sent, so the rate is
    exactly `symbols_per_word`.

    Args:
        symbols_per_word: Complex symbols sent for each word, a whole number.
        width: The size of a word's vector.
        layers: Blocks in the encoder, and as many in the decoder.
        heads: Attention heads. They must divide `width`.
        hidden: Units in each feed-forward layer.
        dropout: The probability of dropping a unit in training.
        start: The initial weights. `aligned` ones already carry each word and its position to the
            decoder. `random` ones are the reference's, and need far more steps.

    References:
        H. Xie, Z. Qin, G. Y. Li and B.-H. Juang, "Deep learning enabled semantic communication
        systems", IEEE Transactions on Signal Processing 69, 2021.

    Examples:
        >>> import semcomm
        >>> semcomm.DeepSCPaper(dropout=0.2).symbols_per_word
        8
    """

    replayable = True
    lexicon: MarkedLexicon

    def __init__(
        self,
        symbols_per_word: SymbolsPerWord = 8,
        width: Annotated[int, Range(2, 4096)] = 128,
        layers: Annotated[int, Range(1, 48)] = 4,
        heads: Annotated[int, Range(1, 64)] = 8,
        hidden: Annotated[int, Range(1, 16_384)] = 512,
        dropout: Annotated[float, Range(0, 0.9)] = 0.1,
        start: Literal["aligned", "random"] = "aligned",
    ) -> None:
        super().__init__(width, symbols_per_word)
        self.shape = BlockShape(width, heads, hidden, dropout, post_norm=True)
        self.layers, self.start = layers, start

    def defaults(self, task: str) -> dict[str, Any]:
        """Five passes over 66,000 sentences, at 20 times the reference's learning rate."""
        return {
            "estimator": "classifier",
            "train.steps": 7000,
            "train.batch_size": 48,
            "train.learning_rate": 2e-3,
            "train.lexicon_learning_rate": 1e-3,
            "train.snr_db": [4, 14],
            "train.sampled_words": 1024,
        }

    def build(self, tables: Tables, device: torch.device) -> None:
        self.lexicon = MarkedLexicon(unpack_counts(tables), self.width)
        self.embedding = nn.Parameter(torch.empty_like(self.lexicon.vectors))
        self.build_layers()
        if not self.embedding.is_meta:
            {"aligned": align, "random": _start_at_random}[self.start](self)
        self.device = device
        self.to(device)

    def build_layers(self) -> None:
        width, outputs = self.width, 2 * self.symbols_per_word
        self.encoder = nn.Sequential(*(EncoderBlock(self.shape) for _ in range(self.layers)))
        self.channel_encoder = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, outputs)
        )
        self.channel_decoder = ChannelDecoder(outputs, self.shape)
        self.decoder = DecoderStack(self.shape, self.layers)

    def parameter_groups(self, settings: TrainingSettings) -> ParameterGroups:
        return [([self.embedding, *self.lexicon.parameters()], settings.lexicon_learning_rate)]

    def _with_positions(self, vectors: Tensor, start: int) -> Tensor:
        codes = position_codes(start, vectors.shape[1], self.width, vectors.device)
        return dropout(vectors + codes, self.shape.dropout * self.training)

    def embed(self, words: Tensor) -> Tensor:
        return functional.embedding(self.lexicon.marked(words), self.embedding) * self.width**0.5

    def code(self, vectors: Tensor) -> Tensor:
        return self.channel_encoder(self.encoder(self._with_positions(vectors, 0))[:, 1:-1])

    def listen(self, evidence: Tensor) -> DecoderState:
        """The reference's channel decoder gets equalised symbols, and nothing on their quality."""
        symbols = evidence.unflatten(2, (-1, 3))[..., :2].flatten(2)
        memory = self.channel_decoder(functional.pad(symbols, (0, 0, 1, 1)))
        return self.decoder.first_state(memory)

    def predict(self, previous: Tensor, state: DecoderState, start: int) -> Tensor:
        return self.decoder(self._with_positions(previous, start), state, start)
