"""Each token's posterior under a pretrained model, which can afford few readings of a sentence.

A beam goes from left to right, as wide as the channel leaves doubt. Its forecasts pick each
position's candidates from the whole vocabulary, while bigrams stand in for the tokens still to
come. The n-gram lattice then sums over all paths through the candidates. A path borrows the
model's forecast from the readings that end as it does.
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
MIN_SHARE = 0.02  # of the posterior, for a reading to be followed
SURE = 0.999  # the model stops REACH tokens after the last one that is less sure than this
REACH = 2
STRANGERS_TRUST = 0.6  # in the model, for a path whose last token no reading has


class _Search:
    """One sentence, from its likelihoods and the bigrams' look ahead, both (tokens, size)."""

    def __init__(self, likelihood: np.ndarray, ahead: np.ndarray, unigram: np.ndarray) -> None:
        self.likelihood, self.ahead, self.unigram = likelihood, ahead, unigram
        rough = likelihood * ahead * unigram
        doubtful = np.flatnonzero(rough.max(1) < SURE * rough.sum(1))
        self.last = doubtful[-1] + REACH if len(doubtful) else -1
        # Each reading's probability, and the places of its last two tokens among the candidates.
        self.mass, self.ends = np.ones(1), np.zeros((1, 2), int)
        self.tokens: list[np.ndarray] = []
        self.kept: list[np.ndarray] = []
        self.opinions: list[tuple[np.ndarray, np.ndarray]] = []

    def __len__(self) -> int:
        return len(self.likelihood)

    def _record(self, forecasts: list[Forecast], by_model: np.ndarray, count: int) -> None:
        """The `Opinion` for this position, from each reading's λ P_model (readings, candidates)."""
        shape = [count if len(self.opinions) >= back else 1 for back in (2, 1)]
        table = np.zeros((*shape, by_model.shape[1] + 1), np.float32)
        if forecasts:
            rows = np.c_[by_model, [forecast.weight for forecast in forecasts]]
            older, newer = self.ends.T
            table[:] = STRANGERS_TRUST * np.average(rows, 0, self.mass)
            for place in set(newer):
                table[:, place] = np.average(rows, 0, self.mass * (newer == place))
            table[older, newer] = rows
        table = table.reshape(-1, table.shape[2])
        self.opinions.append((table[:, :-1], 1 - table[:, -1]))

    def finish(self, forecasts: list[Forecast], count: int) -> None:
        ending = [forecast.by_model(BOUNDARY + 1) for forecast in forecasts]
        self._record(forecasts, np.reshape(ending, (-1, 1)), count)

    def advance(self, forecasts: list[Forecast], count: int, width: int) -> list[tuple[int, int]]:
        """Choose the next position's candidates. Returns the (reading, token) pairs to follow."""
        position, size = len(self.tokens), len(self.unigram)
        likelihood, ahead = self.likelihood[position], self.ahead[position]
        laws = np.array([forecast.head(size) for forecast in forecasts], np.float32)
        # Unigrams speak for the readings that were dropped.
        expected = self.unigram.copy()
        if forecasts:
            expected *= max(1 - self.mass.sum(), 0.01)
            expected += self.mass.astype(np.float32) @ laws
        posterior = expected * likelihood * ahead
        posterior[BOUNDARY] = -1
        tokens = torch.from_numpy(posterior).topk(count - 1).indices.numpy()
        # As in `Lattice.shortlist`, a token never seen stands for all the others.
        others = likelihood.copy()
        others[tokens] = 0
        stand_in = max(self.unigram @ others, TINY) / self.unigram[-1]
        self.tokens.append(np.r_[tokens, size - 1])
        self.kept.append(np.r_[likelihood[tokens], stand_in].astype(np.float32))
        by_model = (forecast.by_model() for forecast in forecasts)
        rows = [np.r_[law[tokens], law @ others / stand_in] for law in by_model]
        self._record(forecasts, np.reshape(rows, (-1, count)), count)
        if position >= self.last:
            return []
        paths = self.mass[:, None] * laws[:, tokens] * likelihood[tokens] + TINY**2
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
        best = best[shares[best] >= min(MIN_SHARE, shares.max())]
        readings, places = np.divmod(best, paths.shape[1])
        mass = merged[readings, places]
        self.mass = mass * (shares[best].sum() / mass.sum())
        self.ends = np.c_[newer[readings], places]
        return readings, places


class Beam:
    """Follows at most `width` readings of each sentence, with `count` candidates a position."""

    def __init__(self, forecaster: Forecaster, lattice: Lattice, width: int, count: int) -> None:
        self.forecaster, self.lattice = forecaster, lattice
        self.width, self.count = min(width, forecaster.network.rows), count

    def _batches(self, likelihoods: Iterable[Tensor]) -> Iterator[list[_Search]]:
        unigram, batch = self.lattice.base.cpu().numpy(), []
        for part in likelihoods:
            for pair in zip(part.unbind(2), self.lattice.ahead(part).unbind(2), strict=True):
                likelihood, ahead = (each.contiguous().cpu().numpy() for each in pair)
                batch.append(_Search(likelihood, ahead, unigram))
                is_full = (len(batch) + 1) * self.width > self.forecaster.network.rows
                if is_full or sum(map(len, batch)) * len(unigram) > MAX_LIKELIHOODS:
                    yield batch
                    batch = []
        yield from [batch] if batch else []

    def _search(self, batch: list[_Search]) -> None:
        longest = max(map(len, batch))
        first, step = self.forecaster.start()
        forecasts, rows = [first], [[0] for _ in batch]
        for position in range(longest + 1):
            pairs: dict[tuple[int, int], int] = {}  # each to its new row
            for number, (search, own) in enumerate(zip(batch, rows, strict=True)):
                known = [forecasts[row] for row in own]
                if position == len(search):
                    search.finish(known, self.count)
                chosen = (
                    search.advance(known, self.count, self.width) if position < len(search) else []
                )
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
