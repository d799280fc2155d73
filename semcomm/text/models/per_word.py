"""The control without context: what a link achieves when it sends each word on its own."""

from typing import Annotated

from torch import Tensor, nn

from semcomm.parts import Range
from semcomm.text.models.decoding import State
from semcomm.text.models.word_link import WordLink


class PerWord(WordLink):
    """One linear layer on each side of the channel. Neither sees a word's neighbours."""

    replayable = True

    def __init__(
        self, symbols_per_word: float = 8, width: Annotated[int, Range(2, 4096)] = 64
    ) -> None:
        super().__init__(width, symbols_per_word)

    def build_layers(self) -> None:
        self.send = nn.Linear(self.width, 2 * self.symbols_per_word)
        self.hear = nn.Linear(3 * self.symbols_per_word, self.width)

    def code(self, vectors: Tensor) -> Tensor:
        return self.send(vectors)

    def listen(self, evidence: Tensor) -> State:
        return {"heard": self.hear(evidence)}

    def predict(self, previous: Tensor, state: State, start: int) -> Tensor:
        return state["heard"][:, start : start + previous.shape[1]]
