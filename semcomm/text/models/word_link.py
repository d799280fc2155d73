"""What the learned word-level links share: their rate, energy and autoregressive decoding."""

from abc import abstractmethod
from collections.abc import Iterable

import torch
from torch import Tensor

from semcomm.errors import require
from semcomm.randomness import Rng
from semcomm.text.frames import Reception
from semcomm.text.learned import LearnedLink, ParameterGroups
from semcomm.text.link import Delivery
from semcomm.text.models.decoding import DecoderState, beam_search
from semcomm.text.models.lexicon import Lexicon
from semcomm.text.models.softmax import cross_entropy
from semcomm.text.settings import TrainingSettings
from semcomm.text.tables import Tables, unpack_counts

MAX_HYPOTHESES = 256  # decoded at once; their logits should stay in cache
MAX_SYMBOLS_PER_WORD = 128


class WordLink(LearnedLink):
    """The base class of learned links that send a fixed number of symbols for each word.

    It supplies the vocabulary, unit mean energy in each sentence, an LMMSE equaliser, the
    cross-entropy loss and beam search. The frame's length gives the number of words. A subclass
    writes `build_layers`, the encoder `code`, and the decoder's `listen` and `predict`.

    Args:
        width: The size of a word's vector.
        symbols_per_word: Complex symbols sent for each word, a whole number from 1 to 128.

    Examples:
        >>> import semcomm
        >>> sorted(semcomm.WordLink.__abstractmethods__)
        ['build_layers', 'code', 'listen', 'predict']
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

    def parameter_groups(self, settings: TrainingSettings) -> ParameterGroups:
        return [(self.lexicon.parameters(), settings.lexicon_learning_rate)]

    def calibrate_at(self, sentences: list[str], rate: float | None) -> dict[str, float]:
        """Its networks fix its rate, so a layer with overheads punctures it."""
        return self.calibrate(sentences)

    def embed(self, words: Tensor) -> Tensor:
        """Word numbers (batch, words) -> the vectors that `code` gets."""
        return self.lexicon(words)

    @abstractmethod
    def build_layers(self) -> None:
        """Make the networks, as attributes of the link."""

    @abstractmethod
    def code(self, vectors: Tensor) -> Tensor:
        """Word vectors (batch, words, width) -> (batch, words, 2 symbols_per_word)."""

    @abstractmethod
    def listen(self, evidence: Tensor) -> DecoderState:
        """The decoder's first state, from the equalised symbols (batch, words, 3 symbols_per_word).

        Each symbol has its real part, its imaginary part and its mean square error.
        """

    @abstractmethod
    def predict(self, previous: Tensor, state: DecoderState, start: int) -> Tensor:
        """Vectors (batch, n, width) of the words before positions start.. -> vectors to score.

        Either all positions at once, or one at a time in order, updating `state` in place.
        """

    def symbols(self, words: Tensor) -> Tensor:
        """Word numbers (batch, words) -> complex symbols (batch, words × symbols_per_word)."""
        pairs = self.code(self.embed(words)).float().reshape(len(words), -1, 2).contiguous()
        energy = pairs.square().sum(2, keepdim=True).mean(1, keepdim=True)
        return torch.view_as_complex(pairs * energy.clamp(min=1e-20).rsqrt())

    def first_state(self, reception: Reception) -> DecoderState:
        """Equalise by least mean square error, and tell the decoder how reliable that is."""
        equalised, error = reception.equalised()
        evidence = torch.stack([equalised.real, equalised.imag, error], 2)
        evidence = 2 * evidence.view(len(error), -1, 3 * self.symbols_per_word)
        return self.listen(evidence.to(self.lexicon.vectors.dtype))

    def numbers(self, sentences: list[str]) -> Iterable[list[int]]:
        return map(self.lexicon.numbers, sentences)

    def loss(self, words: Tensor, reception: Reception, sampled: int | None, rng: Rng) -> Tensor:
        """Each word is predicted from the received symbols and from the true words before it."""
        lexicon = self.lexicon
        previous, targets = lexicon.teacher_forcing(words)
        hidden = self.predict(previous, self.first_state(reception), 0).flatten(0, 1)
        return cross_entropy(
            hidden, lexicon.vectors, lexicon.bias, targets.flatten(), sampled, rng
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
