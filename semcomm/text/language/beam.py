"""Each token's posterior under a pretrained model, which can afford few readings of a sentence.

A beam goes from left to right, as wide as the channel leaves doubt, while bigrams stand in for the
tokens still to come. Its forecasts and the bigrams' pick each position's candidates from the whole
vocabulary. The n-gram lattice then sums over all paths through the candidates. A path that ends in
the same two tokens as a reading takes the model's forecast from it, and the rest have n-grams.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from semcomm.text.language.forecaster import Forecaster
from semcomm.text.language.lattice import TINY, Lattice, Opinion, Shortlist
from semcomm.text.language.mixture import Forecast
from semcomm.text.language.subwords import BOUNDARY

MAX_LIKELIHOODS = 2**25  # held at once
MIN_SHARE = 0.16  # of the posterior, over the beam's width, for a reading to be followed
SURE = 0.999  # the model stops REACH tokens after the last one that is less sure than this
REACH = 2
BIGRAM_SHARE = 0.25  # in choosing the readings, so that a beam that has strayed finds back


class _Search:
    """One sentence, from its likelihoods and `Lattice.sides`, all (tokens, size)."""

    def __init__(self, likelihood: np.ndarray, behind: np.ndarray, ahead: np.ndarray) -> None:
        self.likelihood, self.behind, self.ahead = likelihood, behind, ahead
        rough = likelihood * behind * ahead
        doubtful = np.flatnonzero(rough.max(1) < SURE * rough.sum(1))
        self.last = doubtful[-1] + REACH if len(doubtful) else -1
        # Each reading's probability, and the places of its last two tokens among the candidates.
        self.mass, self.ends = np.ones(1, np.float32), np.zeros((1, 2), int)
        self.tokens: list[np.ndarray] = []
        self.kept: list[np.ndarray] = []
        self.opinions: list[tuple[np.ndarray, np.ndarray]] = []

    def __len__(self) -> int:
        return len(self.likelihood)

    def _record(self, forecasts: list[Forecast], by_model: np.ndarray, count: int) -> None:
        """The `Opinion` on this position, from each reading's λ P_model (readings, candidates)."""
        histories = count ** min(2, len(self.opinions))
        probability = np.zeros((histories, by_model.shape[1]), np.float32)
        rest, own = np.ones(histories, np.float32), self.ends[: len(forecasts)] @ [count, 1]
        probability[own], rest[own] = by_model, [1 - forecast.weight for forecast in forecasts]
        self.opinions.append((probability, rest))

    def finish(self, forecasts: list[Forecast], count: int) -> None:
        ending = [forecast.by_model(BOUNDARY + 1) for forecast in forecasts]
        self._record(forecasts, np.reshape(ending, (-1, 1)), count)

    def advance(
        self, forecasts: list[Forecast], unigram: np.ndarray, count: int, width: int
    ) -> list[tuple[int, int]]:
        """Choose the next position's candidates. Returns the (reading, token) pairs to follow."""
        position, size = len(self.tokens), len(unigram)
        likelihood, behind, ahead = (
            a[position] for a in (self.likelihood, self.behind, self.ahead)
        )
        laws = np.array([forecast.head(size) for forecast in forecasts], np.float32)
        views = [behind, self.mass @ laws] if forecasts else [behind]
        joints = np.array(views) * (likelihood * ahead)
        posterior = (joints / joints.sum(1, keepdims=True).clip(TINY)).sum(0)
        posterior[BOUNDARY] = -1
        tokens = torch.from_numpy(posterior).topk(count - 1).indices.numpy()
        # As in `Lattice.shortlist`, a token never seen stands for all the others.
        others = likelihood.copy()
        others[tokens] = 0
        stand_in = max(unigram @ others, TINY) / unigram[-1]
        self.tokens.append(np.r_[tokens, size - 1])
        self.kept.append(np.r_[likelihood[tokens], stand_in].astype(np.float32))
        others = others.astype(float) / stand_in
        rows = [np.r_[law[tokens], law @ others] for law in map(Forecast.by_model, forecasts)]
        self._record(forecasts, np.reshape(rows, (-1, count)), count)
        if position >= self.last:
            return []
        hedged = (1 - BIGRAM_SHARE) * laws[:, tokens].astype(float) + BIGRAM_SHARE * behind[tokens]
        paths = self.mass[:, None] * hedged * likelihood[tokens] + TINY**2
        readings, places = self._prune(paths, ahead[tokens], width)
        return list(zip(readings.tolist(), tokens[places].tolist(), strict=True))

    def _prune(self, paths: np.ndarray, ahead: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
        """Of paths (readings, candidates) with the same last two tokens, the best takes all."""
        newer, merged = self.ends[:, 1], np.zeros_like(paths)
        for place in set(newer):
            alike = np.flatnonzero(newer == place)
            merged[alike[paths[alike].argmax(0)], range(paths.shape[1])] = paths[alike].sum(0)
        shares = (merged * ahead).ravel() / (merged * ahead).sum()
        best = np.argsort(-shares, kind="stable")[:width]
        best = best[shares[best] >= min(MIN_SHARE / width, shares.max())]
        readings, places = np.divmod(best, paths.shape[1])
        mass = merged[readings, places]
        self.mass = (mass / mass.sum()).astype(np.float32)
        self.ends = np.c_[newer[readings], places]
        return readings, places


class Beam:
    """Follows at most `width` readings of each sentence, with `count` candidates a position."""

    def __init__(self, forecaster: Forecaster, lattice: Lattice, width: int, count: int) -> None:
        self.forecaster, self.lattice = forecaster, lattice
        self.width, self.count = min(width, forecaster.network.rows), count

    def _batches(self, likelihoods: Iterable[Tensor]) -> Iterator[list[_Search]]:
        batch = []
        for part in likelihoods:
            arrays = (array.permute(2, 0, 1) for array in (part, *self.lattice.sides(part)))
            for own in zip(*arrays, strict=True):
                batch.append(_Search(*(array.contiguous().cpu().numpy() for array in own)))
                is_full = (len(batch) + 1) * self.width > self.forecaster.network.rows
                if is_full or sum(map(len, batch)) * self.lattice.size > MAX_LIKELIHOODS:
                    yield batch
                    batch = []
        yield from [batch] if batch else []

    def _search(self, batch: list[_Search]) -> None:
        unigram, (first, step) = self.lattice.unigram.cpu().numpy(), self.forecaster.start()
        forecasts, rows = [first], [[0] for _ in batch]
        for position in range(max(map(len, batch)) + 1):
            pairs: dict[tuple[int, int], int] = {}  # each to its new row
            for number, (search, own) in enumerate(zip(batch, rows, strict=True)):
                known, chosen = [forecasts[row] for row in own], []
                if position < len(search):
                    chosen = search.advance(known, unigram, self.count, self.width)
                elif position == len(search):
                    search.finish(known, self.count)
                rows[number] = [pairs.setdefault((own[r], t), len(pairs)) for r, t in chosen]
            forecasts = step(pairs) if pairs else []

    def shortlists(self, likelihoods: Iterable[Tensor]) -> Iterator[Shortlist]:
        """From likelihoods (tokens, size, sentences) of any lengths; in the sentences' order."""

        def stacked(arrays: Iterable) -> Tensor:
            return torch.from_numpy(np.array(list(arrays))).to(self.lattice.base.device)

        for batch in self._batches(likelihoods):
            self._search(batch)
            for group in (list(group) for _, group in groupby(batch, len)):
                tokens, kept = stacked(s.tokens for s in group), stacked(s.kept for s in group)
                by_position = zip(*(search.opinions for search in group), strict=True)
                opinions = [Opinion(*map(stacked, zip(*o, strict=True))) for o in by_position]
                yield Shortlist(tokens, kept, self.lattice.posterior(tokens, kept, opinions))
            batch.clear()  # before the next is made
