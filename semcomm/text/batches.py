"""Training batches of equally long sentences, in an order fixed by the seed alone."""

import inspect
import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor

from semcomm.errors import require
from semcomm.randomness import stream_seed
from semcomm.text.learned import LearnedLink


class Batches:
    """The sentences as token numbers, kept on the device in one matrix for each length.

    If the link's loss takes `labels`, a last column holds the number of each sentence's class.
    """

    def __init__(
        self,
        sentences: list[str],
        link: LearnedLink,
        size: int,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        self.has_labels = "labels" in inspect.signature(link.loss).parameters
        require(labels or not self.has_labels, "model: its loss takes labels, so set data.label")
        classes = {label: number for number, label in enumerate(link.classes)}
        by_length: dict[int, array[int]] = defaultdict(lambda: array("i"))
        for sentence, numbers in zip(sentences, link.numbers(sentences), strict=True):
            by_length[len(numbers)].extend(numbers)
            if labels and self.has_labels:
                by_length[len(numbers)].append(classes[labels[sentence]])
        self.size = size
        self.matrices = [
            torch.tensor(np.asarray(numbers), device=link.device).view(-1, length + self.has_labels)
            for length, numbers in sorted(by_length.items())
            if length
        ]
        self.mean_length = sum(self.tokens(rows).numel() for rows in self.matrices) / len(sentences)

    def tokens(self, batch: Tensor) -> Tensor:
        """All that a transmitter gets of a batch. It is a copy, from which no label can be read."""
        return batch[:, :-1].clone() if self.has_labels else batch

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
