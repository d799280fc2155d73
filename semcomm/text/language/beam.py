"""Each token's posterior under a pretrained model, by a beam search that keeps few hypotheses.

The beam runs from left to right, and widens only where the channel leaves the tokens uncertain.
Bigrams account for the tokens still to come. The model's and the bigrams' predictions pick each
position's candidates from the whole vocabulary. The n-gram lattice then sums over all paths through
the candidates. A path that ends in the same two tokens as a hypothesis uses the model's prediction
for that hypothesis, and the other paths use n-grams.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from semcomm.text.language.lattice import TINY, Lattice, ModelPrediction, Shortlist
from semcomm.text.language.mixture import Prediction
from semcomm.text.language.predictor import Predictor
from semcomm.text.language.subwords import BOUNDARY

MAX_LIKELIHOODS = 2**25  # held at once
MIN_SHARE = 0.16  # of the posterior, over the beam's width, for a hypothesis to be kept
CERTAIN = 0.999  # the model stops LOOK_AHEAD tokens after the last posterior below this
LOOK_AHEAD = 2
BIGRAM_SHARE = 0.25  # in ranking the hypotheses, so that the beam can recover from an error


class _SentenceBeam:
    """One sentence, from its likelihoods and `Lattice.sides`, all (tokens, size)."""

    def __init__(self, likelihood: np.ndarray, behind: np.ndarray, ahead: np.ndarray) -> None:
        self.likelihood, self.behind, self.ahead = likelihood, behind, ahead
        rough = likelihood * behind * ahead
        uncertain = np.flatnonzero(rough.max(1) < CERTAIN * rough.sum(1))
        self.last = uncertain[-1] + LOOK_AHEAD if len(uncertain) else -1
        # Each hypothesis's probability, and the places of its last two tokens among the candidates.
        self.mass, self.ends = np.ones(1, np.float32), np.zeros((1, 2), int)
        self.tokens: list[np.ndarray] = []
        self.kept: list[np.ndarray] = []
        self.predicted: list[tuple[np.ndarray, np.ndarray]] = []

    def __len__(self) -> int:
        return len(self.likelihood)

    def _record(self, predictions: list[Prediction], by_model: np.ndarray, count: int) -> None:
        """This position's `ModelPrediction`, from λ P_model (hypotheses, candidates)."""
        histories = count ** min(2, len(self.predicted))
        probability = np.zeros((histories, by_model.shape[1]), np.float32)
        rest, own = np.ones(histories, np.float32), self.ends[: len(predictions)] @ [count, 1]
        probability[own], rest[own] = (
            by_model,
            [1 - prediction.weight for prediction in predictions],
        )
        self.predicted.append((probability, rest))

    def finish(self, predictions: list[Prediction], count: int) -> None:
        ending = [prediction.by_model(BOUNDARY + 1) for prediction in predictions]
        self._record(predictions, np.reshape(ending, (-1, 1)), count)

    def advance(
        self, predictions: list[Prediction], unigram: np.ndarray, count: int, width: int
    ) -> list[tuple[int, int]]:
        """Choose the next position's candidates. Returns the (hypothesis, token) pairs to keep."""
        position, size = len(self.tokens), len(unigram)
        likelihood, behind, ahead = (
            a[position] for a in (self.likelihood, self.behind, self.ahead)
        )
        distributions = np.array([prediction.head(size) for prediction in predictions], np.float32)
        priors = [behind, self.mass @ distributions] if predictions else [behind]
        joints = np.array(priors) * (likelihood * ahead)
        posterior = (joints / joints.sum(1, keepdims=True).clip(TINY)).sum(0)
        posterior[BOUNDARY] = -1
        tokens = torch.from_numpy(posterior).topk(count - 1).indices.numpy()
        # As in `Lattice.shortlist`, a token never seen stands for all the others.
        others = likelihood.copy()
        others[tokens] = 0
        other_likelihood = max(unigram @ others, TINY) / unigram[-1]
        self.tokens.append(np.r_[tokens, size - 1])
        self.kept.append(np.r_[likelihood[tokens], other_likelihood].astype(np.float32))
        others = others.astype(float) / other_likelihood
        rows = [np.r_[row[tokens], row @ others] for row in map(Prediction.by_model, predictions)]
        self._record(predictions, np.reshape(rows, (-1, count)), count)
        if position >= self.last:
            return []
        mixed = (1 - BIGRAM_SHARE) * distributions[:, tokens].astype(float) + BIGRAM_SHARE * behind[
            tokens
        ]
        paths = self.mass[:, None] * mixed * likelihood[tokens] + TINY**2
        hypotheses, places = self._prune(paths, ahead[tokens], width)
        return list(zip(hypotheses.tolist(), tokens[places].tolist(), strict=True))

    def _prune(self, paths: np.ndarray, ahead: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
        """Paths (hypotheses, candidates) with the same last two tokens merge into their best."""
        newer, merged = self.ends[:, 1], np.zeros_like(paths)
        for place in set(newer):
            alike = np.flatnonzero(newer == place)
            merged[alike[paths[alike].argmax(0)], range(paths.shape[1])] = paths[alike].sum(0)
        shares = (merged * ahead).ravel() / (merged * ahead).sum()
        best = np.argsort(-shares, kind="stable")[:width]
        best = best[shares[best] >= min(MIN_SHARE / width, shares.max())]
        hypotheses, places = np.divmod(best, paths.shape[1])
        mass = merged[hypotheses, places]
        self.mass = (mass / mass.sum()).astype(np.float32)
        self.ends = np.c_[newer[hypotheses], places]
        return hypotheses, places


class Beam:
    """Keeps at most `width` hypotheses of each sentence, with `count` candidates a position."""

    def __init__(self, predictor: Predictor, lattice: Lattice, width: int, count: int) -> None:
        self.predictor, self.lattice = predictor, lattice
        self.width, self.count = min(width, predictor.network.rows), count

    def _batches(self, likelihoods: Iterable[Tensor]) -> Iterator[list[_SentenceBeam]]:
        batch = []
        for part in likelihoods:
            arrays = (array.permute(2, 0, 1) for array in (part, *self.lattice.sides(part)))
            for own in zip(*arrays, strict=True):
                batch.append(_SentenceBeam(*(array.contiguous().cpu().numpy() for array in own)))
                is_full = (len(batch) + 1) * self.width > self.predictor.network.rows
                if is_full or sum(map(len, batch)) * self.lattice.size > MAX_LIKELIHOODS:
                    yield batch
                    batch = []
        yield from [batch] if batch else []

    def _search(self, batch: list[_SentenceBeam]) -> None:
        unigram, (first, step) = self.lattice.unigram.cpu().numpy(), self.predictor.start()
        predictions, rows = [first], [[0] for _ in batch]
        for position in range(max(map(len, batch)) + 1):
            pairs: dict[tuple[int, int], int] = {}  # each to its new row
            for number, (search, own) in enumerate(zip(batch, rows, strict=True)):
                known, chosen = [predictions[row] for row in own], []
                if position < len(search):
                    chosen = search.advance(known, unigram, self.count, self.width)
                elif position == len(search):
                    search.finish(known, self.count)
                rows[number] = [pairs.setdefault((own[r], t), len(pairs)) for r, t in chosen]
            predictions = step(pairs) if pairs else []

    def shortlists(self, likelihoods: Iterable[Tensor]) -> Iterator[Shortlist]:
        """From likelihoods (tokens, size, sentences) of any lengths; in the sentences' order."""

        def stacked(arrays: Iterable) -> Tensor:
            return torch.from_numpy(np.array(list(arrays))).to(self.lattice.base.device)

        for batch in self._batches(likelihoods):
            # NumPy's idle threads would spin on the cores that the model's threads need.
            with threadpool_limits(1, "blas"):
                self._search(batch)
            for group in (list(group) for _, group in groupby(batch, len)):
                tokens, kept = stacked(s.tokens for s in group), stacked(s.kept for s in group)
                by_position = zip(*(search.predicted for search in group), strict=True)
                predicted = [
                    ModelPrediction(*map(stacked, zip(*o, strict=True))) for o in by_position
                ]
                yield Shortlist(tokens, kept, self.lattice.posterior(tokens, kept, predicted))
            batch.clear()  # before the next is made
