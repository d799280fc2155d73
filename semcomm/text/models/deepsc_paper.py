"""DeepSC (Xie et al., 2021) with the architecture of its reference code."""

from typing import TYPE_CHECKING, Annotated, Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from semcomm.parts import Range
from semcomm.randomness import Rng
from semcomm.text.frames import Reception
from semcomm.text.models.aligned_start import align
from semcomm.text.models.decoding import State
from semcomm.text.models.learned import ParameterGroups
from semcomm.text.models.lexicon import END, START, MarkedLexicon
from semcomm.text.models.post_norm import DecoderBlock, EncoderBlock, Residual, position_codes
from semcomm.text.models.softmax import cross_entropy
from semcomm.text.models.transformer import require_heads_fit
from semcomm.text.models.word_link import WordLink
from semcomm.text.tables import Tables, unpack_counts

if TYPE_CHECKING:
    from semcomm.text.training import TrainingSettings


class ChannelDecoder(nn.Module):
    """LayerNorm(u + dense(relu(dense(relu(u))))), for u = dense(a position's symbols)."""

    def __init__(self, inputs: int, width: int, hidden: int) -> None:
        super().__init__()
        self.lift, self.inner = nn.Linear(inputs, width), nn.Linear(width, hidden)
        self.residual = Residual(hidden, width, dropout=0)

    def forward(self, symbols: Tensor) -> Tensor:
        lifted = self.lift(symbols)
        return self.residual(lifted, self.inner(lifted.relu()).relu())


class DeepSCPaper(WordLink):
    """Attention is the decoder's only way to the symbols, so the words' order crosses the channel.

    The encoder reads a start and an end marker, and the decoder writes from one to the other.
    The markers' own two positions aren't sent, so the rate is exactly `symbols_per_word`.
    """

    replayable = True
    lexicon: MarkedLexicon

    def __init__(
        self,
        symbols_per_word: float = 8,
        width: Annotated[int, Range(2, 4096)] = 128,
        layers: Annotated[int, Range(1, 48)] = 4,
        heads: Annotated[int, Range(1, 64)] = 8,
        hidden: Annotated[int, Range(1, 16_384)] = 512,
        dropout: Annotated[float, Range(0, 0.9)] = 0.1,
    ) -> None:
        super().__init__(width, symbols_per_word)
        require_heads_fit(width, heads)
        self.layers, self.heads, self.hidden = layers, heads, hidden
        self.dropout = nn.Dropout(dropout)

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
            align(self)
        self.device = device
        self.to(device)

    def build_layers(self) -> None:
        width, outputs = self.width, 2 * self.symbols_per_word
        shape = (width, self.heads, self.hidden, self.dropout.p)
        self.encoder = nn.Sequential(*(EncoderBlock(*shape) for _ in range(self.layers)))
        self.channel_encoder = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, outputs)
        )
        self.channel_decoder = ChannelDecoder(outputs, width, self.hidden)
        self.decoder = nn.ModuleList(DecoderBlock(*shape, str(i)) for i in range(self.layers))

    def parameter_groups(self, settings: "TrainingSettings") -> ParameterGroups:
        return [([self.embedding, *self.lexicon.parameters()], settings.lexicon_learning_rate)]

    def _placed(self, vectors: Tensor, start: int) -> Tensor:
        codes = position_codes(start, vectors.shape[1], self.width, vectors.device)
        return self.dropout(vectors + codes)

    def embed(self, words: Tensor) -> Tensor:
        return functional.embedding(_marked(words), self.embedding) * self.width**0.5

    def code(self, vectors: Tensor) -> Tensor:
        return self.channel_encoder(self.encoder(self._placed(vectors, 0))[:, 1:-1])

    def listen(self, evidence: Tensor) -> State:
        """The reference's channel decoder gets equalised symbols, and nothing on their quality."""
        symbols = evidence.unflatten(2, (-1, 3))[..., :2].flatten(2)
        memory = self.channel_decoder(functional.pad(symbols, (0, 0, 1, 1)))
        state: State = {}
        for block in self.decoder:
            assert isinstance(block, DecoderBlock)
            block.remember(memory, state)
        return state

    def predict(self, previous: Tensor, state: State, start: int) -> Tensor:
        x = self._placed(previous, start)
        for block in self.decoder:
            x = block(x, state, start)
        return x

    def loss(self, words: Tensor, reception: Reception, sampled: int | None, rng: Rng) -> Tensor:
        """Each word, and then the end marker, is predicted from the true tokens before it."""
        marked, lexicon = _marked(words), self.lexicon
        hidden = self.predict(lexicon(marked[:, :-1]), self.first_state(reception), 0)
        targets = marked[:, 1:].flatten()
        return cross_entropy(
            hidden.flatten(0, 1), lexicon.vectors, lexicon.bias, targets, sampled, rng
        ).sum()


def _marked(words: Tensor) -> Tensor:
    return functional.pad(functional.pad(words, (1, 0), value=START), (0, 1), value=END)
