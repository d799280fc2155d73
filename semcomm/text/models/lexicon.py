"""A vocabulary with one vector per word, shared by the input and the output layer."""

import torch
from torch import Tensor, nn

UNKNOWN = "<UNK>"  # normalised text is lower case, so this never matches a word that was sent
END, START = 1, 2  # the numbers of the markers, in a lexicon that has them


class Lexicon(nn.Module):
    """Every training word, and one entry for all others."""

    def __init__(self, counts: dict[str, int], width: int, code_size: int) -> None:
        super().__init__()
        self.words = [UNKNOWN, *counts]
        self.index = {word: number for number, word in enumerate(self.words)}
        self.vectors = nn.Parameter(torch.empty(len(self.words), width))
        self.bias = nn.Parameter(torch.empty(len(self.words)))
        if self.vectors.is_meta:  # weights are being counted, and arithmetic there is slow to load
            return
        # Vectors start in a subspace no larger than a word's symbols. The coder then learns one
        # map that carries all of them, also the words that training sees once.
        rank = min(code_size, width)
        basis = nn.init.orthogonal_(torch.empty(rank, width))
        directions = nn.functional.normalize(torch.randn(len(self.words), rank), dim=1)
        frequency = torch.tensor([1.0, *counts.values()])
        self.vectors.data, self.bias.data = directions @ basis, (frequency / frequency.sum()).log()

    def numbers(self, sentence: str) -> list[int]:
        return [self.index.get(word, 0) for word in sentence.split()]

    def sentence(self, numbers: list[int]) -> str:
        return " ".join(self.words[number] for number in numbers)

    def forward(self, numbers: Tensor) -> Tensor:
        """(...,) -> (..., width), with entries of about unit size."""
        return nn.functional.embedding(numbers, self.vectors) * self.vectors.shape[1] ** 0.5

    def teacher_forcing(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """For words (batch, n): the decoder's input vectors, and its target tokens."""
        return nn.functional.pad(self(words[:, :-1]), (0, 0, 1, 0)), words

    def first_input(self, count: int) -> Tensor:
        """(count, 1, width): what a decoder reads before its first word."""
        return self.vectors.new_zeros(count, 1, self.vectors.shape[1])

    def logits(self, hidden: Tensor) -> Tensor:
        """(n, width) -> (words, n). Adding the bias apart is twice as fast as a fused addmm."""
        return (self.vectors @ hidden.T).add_(self.bias[:, None])


class MarkedLexicon(Lexicon):
    """With start and end markers, and an input embedding apart from the output layer."""

    def __init__(self, counts: dict[str, int], width: int) -> None:
        super().__init__({"<END>": max(counts.values()), "<START>": 1} | counts, width, width)
        self.embedding = nn.Parameter(torch.zeros_like(self.vectors))

    def sentence(self, numbers: list[int]) -> str:
        return super().sentence(numbers[: [*numbers, END].index(END)])

    def forward(self, numbers: Tensor) -> Tensor:
        return nn.functional.embedding(numbers, self.embedding) * self.embedding.shape[1] ** 0.5

    def marked(self, words: Tensor) -> Tensor:
        return nn.functional.pad(nn.functional.pad(words, (1, 0), value=START), (0, 1), value=END)

    def teacher_forcing(self, words: Tensor) -> tuple[Tensor, Tensor]:
        marked = self.marked(words)
        return self(marked[:, :-1]), marked[:, 1:]

    def first_input(self, count: int) -> Tensor:
        return self(torch.full((count, 1), START, device=self.embedding.device))
