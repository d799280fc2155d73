"""Next-token predictions for many sentences at once. A shared prefix is computed once."""

from collections.abc import Callable, Generator, Iterable, Sequence

import numpy as np
import torch
from tqdm import tqdm

from semcomm.text.language import hub
from semcomm.text.language.mixture import (
    DEFAULT_GATE,
    MixtureState,
    Prediction,
    counts_of,
    token_mapping,
)
from semcomm.text.language.ngram import NgramModel
from semcomm.text.language.subwords import BOUNDARY
from semcomm.text.language.tokens import NO_ID, ModelTokens

# Yields each token of a sentence, and is sent the prediction of the one after. It starts with None.
Reader = Generator[int | None, Prediction, None]
# Takes (row, token) pairs, which become the new rows, and returns the prediction after each.
Step = Callable[[Iterable[tuple[int, int]]], list[Prediction]]


class Predictor:
    """The model reads the sentences of `prompt`, a line each, before every sentence."""

    def __init__(
        self,
        snapshot: hub.Snapshot,
        tokens: ModelTokens,
        prompt: list[str],
        ngrams: NgramModel | None,
        device: torch.device,
    ) -> None:
        from semcomm.text.language.incremental import IncrementalModel

        marks = (tokens.tokenizer.bos_token_id, tokens.tokenizer.eos_token_id)
        known = [mark for mark in marks if mark is not None and mark < tokens.size]
        # The model sees its start mark in place of a byte that it lacks.
        self.ids = np.where(tokens.ids == NO_ID, [*known, 0][0], tokens.ids).tolist()
        newline = tokens.number_of_spelling[b"\n"]
        numbers = [BOUNDARY, *(n for line in tokens.encode(prompt) for n in (*line, newline))]
        self.network = IncrementalModel(snapshot, [self.ids[number] for number in numbers], device)
        self.mapping = token_mapping(tokens, len(self.network.first), known[-1:])
        self.ngrams, self.gate = ngrams, list(DEFAULT_GATE)

    def _prediction(self, logits: np.ndarray, state: MixtureState) -> Prediction:
        return Prediction(counts_of(logits, self.mapping), state, self.ngrams, self.gate)

    def start(self) -> tuple[Prediction, Step]:
        """The prediction of a first token, as row 0, and the function that takes a step."""
        self.network.start()
        predictions = [self._prediction(self.network.first, MixtureState())]

        def step(pairs: Iterable[tuple[int, int]]) -> list[Prediction]:
            nonlocal predictions
            parents, tokens = map(list, zip(*pairs, strict=True))
            states = [predictions[p].advance(t)[0] for p, t in zip(parents, tokens, strict=True)]
            logits = self.network.step(parents, [self.ids[token] for token in tokens])
            predictions = list(map(self._prediction, logits, states))
            return predictions

        return predictions[0], step

    def follow(self, readers: Sequence[Reader], sizes: Sequence[int]) -> None:
        """Run each reader to its end. Those of similar `sizes` share a batch."""
        order = np.argsort(sizes, kind="stable")
        batches = np.array_split(order, -(-len(order) // self.network.rows)) if readers else []
        for batch in tqdm(batches, "language model", leave=False, disable=None):
            first, step = self.start()
            predictions, rows = [first], [[readers[member] for member in batch]]
            for reader in rows[0]:
                next(reader)
            while rows:
                children: dict[tuple[int, int], list[Reader]] = {}
                for row, members in enumerate(rows):
                    for reader in members:
                        if token := reader.send(predictions[row]):
                            children.setdefault((row, token), []).append(reader)
                rows = list(children.values())
                predictions = step(children) if children else []
