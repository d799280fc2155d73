"""The posterior of each token in a sentence, given its likelihoods and an n-gram prior.

Two forward-backward passes. The first is over the whole vocabulary with bigrams, and picks a few
candidates for each position. The second is over those, at the model's full order.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from semcomm.text.language.ngram import UNSEEN, NgramModel
from semcomm.text.language.subwords import BOUNDARY
from semcomm.text.top_rows import top_rows

TINY = 1e-30


class Shortlist(NamedTuple):
    """A few candidates for each position, all (sentences, tokens, k).

    The last stands for all the others, as a token that training never saw. Without it, an
    uncertain position would force one of its few candidates on its neighbours.
    """

    tokens: Tensor
    likelihood: Tensor
    posterior: Tensor

    def likeliest(self) -> tuple[Tensor, Tensor]:
        """Each position's best token and its posterior, both (sentences, tokens)."""
        probability, best = self.posterior[..., :-1].max(2)
        return self.tokens.gather(2, best[..., None])[..., 0], probability


class _Transition(NamedTuple):
    """P(token | oldest, recent) = backoff[oldest, recent] × lower[recent, token] + a sparse term.

    Kept apart, they cost k times less than the table of all longest n-grams would.
    """

    lower: Tensor  # (sentences, recent histories, k)
    backoff: Tensor  # (sentences, oldest tokens, recent histories)
    share: Tensor  # (seen,)
    source: Tensor  # (seen,): each share's place in `backoff`, flattened
    target: Tensor  # (seen,): and in `lower`

    def forward(self, belief: Tensor) -> Tensor:
        """Shaped as `backoff` -> shaped as `lower`."""
        paths = (belief.view_as(self.backoff) * self.backoff).sum(1)[..., None] * self.lower
        paths.view(-1).index_add_(0, self.target, belief.view(-1)[self.source] * self.share)
        return paths

    def backward(self, evidence: Tensor) -> Tensor:
        """Shaped as `lower` -> shaped as `backoff`."""
        paths = self.backoff * (evidence * self.lower).sum(2)[:, None]
        paths.view(-1).index_add_(0, self.source, evidence.view(-1)[self.target] * self.share)
        return paths


class ModelPrediction(NamedTuple):
    """Another model's prediction for one position, after each pair of candidates before it."""

    probability: Tensor  # (sentences, recent histories, k), times that model's weight
    rest: Tensor  # (sentences, recent histories): the weight that it leaves to the n-grams


class _Mixed(NamedTuple):
    """An n-gram transition mixed with a `ModelPrediction`."""

    ngrams: _Transition
    predicted: ModelPrediction

    @property
    def lower(self) -> Tensor:
        return self.ngrams.lower

    def forward(self, belief: Tensor) -> Tensor:
        recent = belief.view_as(self.ngrams.backoff).sum(1)[..., None]
        probability, rest = self.predicted
        return self.ngrams.forward(belief) * rest[..., None] + recent * probability

    def backward(self, evidence: Tensor) -> Tensor:
        probability, rest = self.predicted
        by_model = (evidence * probability).sum(2)[:, None]
        return self.ngrams.backward(evidence * rest[..., None]) + by_model


def _normalised(mass: Tensor, dim: int) -> Tensor:
    return mass.div_(mass.sum(dim, keepdim=True).clamp(min=TINY))


class Lattice:
    def __init__(self, model: NgramModel, bigrams: NgramModel, device: torch.device) -> None:
        self.size, self.unigram = model.size, torch.tensor(model.unigram, device=device)
        self.levels = [
            [torch.tensor(part, device=device) for part in level] for level in model.levels
        ]
        keys, share, self.backoff = (
            torch.tensor(part, device=device) for part in bigrams.levels[0]
        )
        self.base = torch.tensor(bigrams.unigram, device=device)
        pairs = torch.stack([keys // self.size, keys % self.size])
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR layout a beta
            shares = torch.sparse_coo_tensor(pairs, share, (self.size, self.size))
            self.to_earlier, self.to_later = shares.to_sparse_csr(), shares.t().to_sparse_csr()

    def _later(self, belief: Tensor) -> Tensor:
        """Σ_v belief[v] P(w | v), both (size, sentences)."""
        return torch.outer(self.base, self.backoff @ belief).addmm_(self.to_later, belief)

    def _earlier(self, evidence: Tensor) -> Tensor:
        """Σ_w P(w | v) evidence[w], both (size, sentences)."""
        return torch.outer(self.backoff, self.base @ evidence).addmm_(self.to_earlier, evidence)

    def _backwards(self, likelihood: Tensor) -> Iterator[Tensor]:
        """From the last position to the first: P(later evidence | token), (size, sentences)."""
        evidence = torch.zeros_like(likelihood[0])
        evidence[BOUNDARY] = 1
        for here in reversed(likelihood.unbind()):
            ahead = self._earlier(evidence)
            yield ahead
            evidence = _normalised(ahead * here, 0)

    def _forwards(self, likelihood: Tensor) -> Iterator[Tensor]:
        """From the first position to the last: P(token | earlier evidence), (size, sentences)."""
        belief = torch.zeros_like(likelihood[0])
        belief[BOUNDARY] = 1
        for here in likelihood:
            expected = self._later(belief)
            yield expected
            belief = _normalised(expected * here, 0)

    def sides(self, likelihood: Tensor) -> tuple[Tensor, Tensor]:
        """The bigrams' forward and backward messages for each token; shaped as the input."""
        ahead = [each / each.amax(0) for each in self._backwards(likelihood)]
        return torch.stack(list(self._forwards(likelihood))), torch.stack(ahead[::-1])

    def candidates(self, likelihood: Tensor, count: int) -> Tensor:
        """Likelihoods (tokens, size, sentences) -> bigrams' best (sentences, tokens, count)."""
        forwards = zip(self._forwards(likelihood), likelihood, strict=True)
        beliefs = [_normalised(expected * here, 0) for expected, here in forwards]
        pairs = zip(reversed(beliefs), self._backwards(likelihood), strict=True)
        best = [top_rows(belief.mul_(ahead), count) for belief, ahead in pairs]
        return torch.stack(best[::-1], 1)

    def shortlist(self, likelihood: Tensor, count: int) -> Shortlist:
        """`count` candidates for each position, from likelihoods (tokens, size, sentences)."""
        tokens = self.candidates(likelihood, count - 1)
        kept = likelihood.permute(2, 0, 1).gather(2, tokens)
        others = (self.unigram @ likelihood).T - (self.unigram[tokens] * kept).sum(2)
        # Tokens are in falling order of frequency, and some bytes never occur in UTF-8.
        unseen = self.size - 1
        tokens = torch.nn.functional.pad(tokens, (0, 1), value=unseen)
        kept = torch.cat([kept, others.clamp(min=0)[..., None] / self.unigram[unseen]], 2)
        return Shortlist(tokens, kept, self.posterior(tokens, kept))

    def _transition(
        self, contexts: list[Tensor], tokens: Tensor
    ) -> tuple[_Transition, list[Tensor]]:
        """The step to `tokens` (sentences, k), and the contexts that follow it.

        contexts[n] is (sentences, histories of n + 1 tokens), the newest token varying fastest.
        """
        probability, following = self.unigram[tokens][:, None], [tokens]
        possible, count = torch.ones_like(probability, dtype=torch.bool), tokens.shape[1]
        for context, (keys, share, backoff) in zip(contexts, self.levels, strict=False):
            recent, known = probability.shape[1], context != UNSEEN
            weight = torch.where(known, backoff[context], 1).view(len(tokens), -1, recent)
            # An n-gram can be known only where both of its shorter parts are: few are looked up.
            row, history = known.nonzero().T
            chosen, column = possible[row, history % recent].nonzero().T
            row, history = row[chosen], history[chosen]
            key = context[row, history] * self.size + tokens[row, column]
            place = torch.searchsorted(keys, key).clamp(max=len(keys) - 1)
            found = keys[place] == key
            if len(following) == len(self.levels):
                source = row * context.shape[1] + history
                target = (row * recent + history % recent) * count + column
                step = _Transition(probability, weight, share[place] * found, source, target)
                return step, following
            probability = (probability[:, None] * weight[..., None]).flatten(1, 2)
            probability[row, history, column] += share[place] * found
            numbers = torch.full_like(probability, UNSEEN, dtype=torch.long)
            numbers[row, history, column] = torch.where(found, place, UNSEEN)
            possible = numbers != UNSEEN
            following.append(numbers.flatten(1))
        # Near a sentence's start, no token leaves the history yet.
        nothing, whole = tokens.new_empty(0), torch.ones_like(probability[:, None, :, 0])
        return _Transition(probability, whole, nothing.float(), nothing, nothing), following

    def posterior(
        self, tokens: Tensor, likelihood: Tensor, predicted: Sequence[ModelPrediction] = ()
    ) -> Tensor:
        """Each candidate's probability among those at its position; all (sentences, tokens, k).

        `predicted`, if given, has an entry for each position and then for the end mark.
        """
        boundary = torch.full_like(tokens[:, 0, :1], BOUNDARY)
        steps = [*zip(tokens.unbind(1), likelihood.unbind(1), strict=True)]
        steps.append((boundary, torch.ones_like(likelihood[:, 0, :1])))
        contexts, belief, history = [boundary], torch.ones_like(likelihood[:, 0, :1]), []
        for position, (candidates, here) in enumerate(steps):
            ngrams, contexts = self._transition(contexts, candidates)
            transition = _Mixed(ngrams, predicted[position]) if predicted else ngrams
            history.append((belief, transition, here[:, None]))
            belief = _normalised((transition.forward(belief) * here[:, None]).flatten(1), 1)

        ahead, posteriors = torch.ones_like(belief), []
        for belief, transition, here in reversed(history[1:]):
            evidence = ahead.view_as(transition.lower) * here
            ahead = _normalised(transition.backward(evidence).flatten(1), 1)
            posteriors.append((belief * ahead).view(len(tokens), -1, tokens.shape[2]).sum(1))
        return _normalised(torch.stack(posteriors[::-1], 1), 2)
