"""What the learned word-level links share: symbols per word, energy, and free-running decoding."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from semcomm.errors import require
from semcomm.randomness import Rng
from semcomm.text.frames import Reception
from semcomm.text.link import Delivery
from semcomm.text.models.decoding import State, beam_search
from semcomm.text.models.learned import LearnedLink, ParameterGroups
from semcomm.text.models.lexicon import Lexicon
from semcomm.text.models.softmax import cross_entropy
from semcomm.text.tables import Tables, unpack_counts

if TYPE_CHECKING:
    from semcomm.text.training import TrainingSettings

MAX_HYPOTHESES = 256  # decoded at once; their logits should stay in cache
MAX_SYMBOLS_PER_WORD = 128


class WordLink(LearnedLink):
    """Sends `symbols_per_word` complex symbols for each word, with unit mean energy per sentence.

    The frame's length gives the number of words, so no marker is sent.
    """

    symbols_per_word: int

    def __init__(self, width: int, symbols_per_word: float) -> None:
        super().__init__()
        require(
            1 <= symbols_per_word <= MAX_SYMBOLS_PER_WORD and symbols_per_word % 1 == 0,
            f"symbols_per_word is {symbols_per_word:g}; this model needs a whole number "
            f"from 1 to {MAX_SYMBOLS_PER_WORD}",
        )
        self.width, self.symbols_per_word = width, int(symbols_per_word)

    def build(self, tables: Tables, device: torch.device) -> None:
        self.lexicon = Lexicon(unpack_counts(tables), self.width, 2 * self.symbols_per_word)
        self.build_layers()
        self.device = device
        self.to(device)

    def parameter_groups(self, settings: "TrainingSettings") -> ParameterGroups:
        return [(self.lexicon.parameters(), settings.lexicon_learning_rate)]

    def calibrate_at(self, sentences: list[str], rate: float | None) -> dict[str, float]:
        """Its networks fix its rate, so a layer with overheads punctures it."""
        return self.calibrate(sentences)

    def embed(self, words: Tensor) -> Tensor:
        """Word numbers (batch, words) -> the vectors that `code` gets."""
        return self.lexicon(words)

    @abstractmethod
    def build_layers(self) -> None: ...

    @abstractmethod
    def code(self, vectors: Tensor) -> Tensor:
        """Word vectors (batch, words, width) -> (batch, words, 2 symbols_per_word)."""

    @abstractmethod
    def listen(self, evidence: Tensor) -> State:
        """The decoder's first state, from evidence (batch, words, 3 symbols_per_word)."""

    @abstractmethod
    def predict(self, previous: Tensor, state: State, start: int) -> Tensor:
        """Vectors (batch, n, width) of the words before positions start.. -> vectors to score.

        Either all positions at once, or one at a time in order, updating `state` in place.
        """

    def symbols(self, words: Tensor) -> Tensor:
        """Word numbers (batch, words) -> complex symbols (batch, words × symbols_per_word)."""
        pairs = self.code(self.embed(words)).float().reshape(len(words), -1, 2).contiguous()
        energy = pairs.square().sum(2, keepdim=True).mean(1, keepdim=True)
        return torch.view_as_complex(pairs * energy.clamp(min=1e-20).rsqrt())

    def first_state(self, reception: Reception) -> State:
        """Equalise by least mean square error, and tell the decoder how reliable that is."""
        equalised, error = reception.equalised()
        evidence = torch.stack([equalised.real, equalised.imag, error], 2)
        evidence = 2 * evidence.view(len(error), -1, 3 * self.symbols_per_word)
        return self.listen(evidence.to(self.lexicon.vectors.dtype))

    def numbers(self, sentences: list[str]) -> Iterable[list[int]]:
        return map(self.lexicon.numbers, sentences)

    def loss(self, words: Tensor, reception: Reception, sampled: int | None, rng: Rng) -> Tensor:
        """Each word is predicted from what arrived and from the true words before it."""
        previous = nn.functional.pad(self.lexicon(words[:, :-1]), (0, 0, 1, 0))
        hidden = self.predict(previous, self.first_state(reception), 0).flatten(0, 1)
        lexicon = self.lexicon
        return cross_entropy(
            hidden, lexicon.vectors, lexicon.bias, words.flatten(), sampled, rng
        ).sum()

    @torch.no_grad()
    def decode(self, reception: Reception) -> list[Delivery]:
        frames, length = reception.symbols.shape
        sentences = []
        for rows in torch.arange(frames, device=self.device).split(
            max(1, MAX_HYPOTHESES // self.beam)
        ):
            state = self.first_state(reception.select(rows))
            words = length // self.symbols_per_word
            sentences += beam_search(self.lexicon, self.predict, state, words, self.beam).tolist()
        return [Delivery(self.lexicon.sentence(numbers)) for numbers in sentences]
