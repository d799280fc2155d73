"""The control without context: what a link achieves when it sends each word on its own."""

from typing import Annotated

from torch import Tensor, nn

from semcomm.parts import Range, SymbolsPerWord
from semcomm.text.models.decoding import DecoderState
from semcomm.text.models.word_link import WordLink


class PerWord(WordLink):
    """A control that uses no context: one linear layer on each side of the channel.

    What another link gains over it is what that link gains from the words around each word.

    Args:
        symbols_per_word: Complex symbols sent for each word, a whole number.
        width: The size of a word's vector.

    Examples:
        >>> import semcomm
        >>> semcomm.PerWord(symbols_per_word=2).width
        64
    """

    replayable = True

    def __init__(
        self, symbols_per_word: SymbolsPerWord = 8, width: Annotated[int, Range(2, 4096)] = 64
    ) -> None:
        super().__init__(width, symbols_per_word)

    def build_layers(self) -> None:
        self.send = nn.Linear(self.width, 2 * self.symbols_per_word)
        self.hear = nn.Linear(3 * self.symbols_per_word, self.width)

    def code(self, vectors: Tensor) -> Tensor:
        return self.send(vectors)

    def listen(self, evidence: Tensor) -> DecoderState:
        return {"received": self.hear(evidence)}

    def predict(self, previous: Tensor, state: DecoderState, start: int) -> Tensor:
        return state["received"][:, start : start + previous.shape[1]]
