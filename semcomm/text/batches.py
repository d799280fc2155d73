"""Training batches of equally long sentences, in an order fixed by the seed alone."""

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from semcomm.randomness import stream_seed
from semcomm.text.learned import LearnedLink


class Batches:
    """The sentences as token numbers, kept on the device in one matrix for each length."""

    def __init__(self, sentences: list[str], link: LearnedLink, size: int) -> None:
        by_length: dict[int, array[int]] = defaultdict(lambda: array("i"))
        for numbers in link.numbers(sentences):
            by_length[len(numbers)].extend(numbers)
        self.size = size
        self.matrices = [
            torch.tensor(np.asarray(numbers), device=link.device).view(-1, length)
            for length, numbers in sorted(by_length.items())
            if length
        ]
        self.mean_length = sum(matrix.numel() for matrix in self.matrices) / len(sentences)

    def epoch(self, seed: int, number: int) -> Iterator[Tensor]:
        """Every sentence once, in batches (at most `size`, length)."""
        random = np.random.default_rng(stream_seed(seed, f"epoch {number}"))
        batches: list[Tensor] = []
        for matrix in self.matrices:
            rows = torch.from_numpy(random.permutation(len(matrix))).to(matrix.device)
            batches += matrix[rows].tensor_split(math.ceil(len(matrix) / self.size))
        return (batches[index].long() for index in random.permutation(len(batches)))

    def stream(self, seed: int, start: int = 0) -> Iterator[Tensor]:
        """Epoch after epoch, from batch number `start`."""
        per_epoch = sum(math.ceil(len(matrix) / self.size) for matrix in self.matrices)
        first, skipped = divmod(start, per_epoch)
        epochs = (self.epoch(seed, number) for number in itertools.count(first))
        return itertools.islice(itertools.chain.from_iterable(epochs), skipped, None)
