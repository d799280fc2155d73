"""A recurrent joint source-channel coder, after Farsad, Rao and Goldsmith (2018)."""

from typing import Annotated

import torch
from torch import Tensor, nn

from semcomm.parts import Range, SymbolsPerWord
from semcomm.text.models.decoding import DecoderState
from semcomm.text.models.word_link import WordLink


class BiLstmJscc(WordLink):
    """A joint source-channel code with a bidirectional LSTM encoder and an LSTM decoder.

    The original packs a sentence into a fixed number of bits for an erasure channel. To be
    comparable with the other links, this one sends complex symbols from every position.

    Args:
        symbols_per_word: Complex symbols sent for each word, a whole number.
        width: The size of a word's vector, and of the encoder's state in each direction.
        layers: LSTM layers at each end.

    References:
        N. Farsad, M. Rao and A. Goldsmith, "Deep learning for joint source-channel coding of
        text", ICASSP 2018.

    Examples:
        >>> import semcomm
        >>> semcomm.BiLstmJscc(width=64).layers
        2
    """

    replayable = True

    def __init__(
        self,
        symbols_per_word: SymbolsPerWord = 8,
        width: Annotated[int, Range(2, 4096)] = 128,
        layers: Annotated[int, Range(1, 48)] = 2,
    ) -> None:
        super().__init__(width, symbols_per_word)
        self.layers = layers

    def build_layers(self) -> None:
        width = self.width
        self.encoder = nn.LSTM(width, width, self.layers, batch_first=True, bidirectional=True)
        self.to_symbols = nn.Linear(3 * width, 2 * self.symbols_per_word)
        self.from_symbols = nn.Linear(3 * self.symbols_per_word, width)
        self.decoder = nn.LSTM(2 * width, 2 * width, self.layers, batch_first=True)
        self.to_words = nn.Sequential(nn.Linear(3 * width, width), nn.LayerNorm(width))

    def code(self, vectors: Tensor) -> Tensor:
        return self.to_symbols(torch.cat([vectors, self.encoder(vectors)[0]], 2))

    def listen(self, evidence: Tensor) -> DecoderState:
        blank = evidence.new_zeros(len(evidence), self.layers, 2 * self.width)
        return {"received": self.from_symbols(evidence), "hidden": blank, "cell": blank}

    def predict(self, previous: Tensor, state: DecoderState, start: int) -> Tensor:
        received = state["received"][:, start : start + previous.shape[1]]
        recurrent = tuple(state[name].transpose(0, 1).contiguous() for name in ("hidden", "cell"))
        outputs, recurrent = self.decoder(torch.cat([received, previous], 2), recurrent)
        state["hidden"], state["cell"] = (part.transpose(0, 1) for part in recurrent)
        return self.to_words(torch.cat([received, outputs], 2))
