"""`lm_jscc`'s receiver: Bayes' rule on a codebook's likelihoods, under a prior."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from semcomm.randomness import Rng
from semcomm.text.confidence import KNOTS, fit_accuracy
from semcomm.text.frames import Item, Reception, map_frames
from semcomm.text.language import Prior
from semcomm.text.language.lattice import Shortlist
from semcomm.text.language.subwords import BOUNDARY
from semcomm.text.link import Delivery
from semcomm.text.models.codebook import Codebook
from semcomm.text.models.context_network import MIXING_WEIGHTS, ContextNetwork
from semcomm.text.models.fade_estimation import refined
from semcomm.text.tables import Tables

MAX_LIKELIHOODS = 2**24  # held at once while decoding
BAND_EDGES = (2.5, 4.0, 5.5, 7.5)  # nats a token; raw confidence errs differently in each band


def map_by_length(
    function: Callable[[list[Reception]], Iterable[Item]], reception: Reception, lengths: Tensor
) -> list[Item]:
    """As `map_frames`, but the function gets all the groups of frames at once, shortest first."""
    groups: list[Reception] = []

    def collect(group: Reception) -> list[tuple[int, int, int]]:
        groups.append(group)
        return [(group.symbols.shape[1], len(groups), row) for row in range(len(group.symbols))]

    places = map_frames(collect, reception, lengths)
    results = function(sorted(groups, key=lambda group: group.symbols.shape[1]))
    by_place = dict(zip(sorted(places), results, strict=True))
    return [by_place[place] for place in places]


class SubwordReceiver(nn.Module):
    """Keeps each position's likeliest token, of the prior's best `candidates`.

    A network of width `context` (0 for none) refines the prior's posterior first.
    """

    accuracy: Tensor  # (bands, knots): the share of right words at each raw confidence

    def __init__(self, candidates: int, context: int) -> None:
        super().__init__()
        self.candidates, self.context = candidates, context

    def tabulate(self) -> Tables:
        return {"context": np.array([self.context])}

    def build(self, tables: Tables, prior: Prior) -> None:
        self.prior, width = prior, int(tables["context"][0])
        self.cloze = ContextNetwork(len(prior.subwords), width) if width else None
        self.register_buffer("accuracy", torch.tensor(KNOTS).repeat(len(BAND_EDGES) + 1, 1))

    def loss(
        self, codebook: Codebook, tokens: Tensor, sampled: int | None, rng: Rng
    ) -> Tensor | float:
        return (
            self.cloze.loss(tokens, codebook.frequency.log(), sampled, rng) if self.cloze else 0.0
        )

    def _likelihoods(self, codebook: Codebook, reception: Reception) -> Iterator[Tensor]:
        """(tokens, size, sentences) for frames of one length, as many as memory allows."""
        evidence, signatures = codebook.evidence(reception)
        per_frame = evidence.shape[1] * self.prior.workspace(self.candidates)
        for part in evidence.split(max(1, MAX_LIKELIHOODS // per_frame)):
            logits = signatures @ part.permute(1, 2, 0)
            logits[:, BOUNDARY] = -torch.inf
            likelihood = logits.sub_(logits.amax(1, keepdim=True)).clamp_(min=-40).exp_()
            likelihood[:, BOUNDARY] = 0
            yield likelihood

    def _shortlists(self, codebook: Codebook, groups: list[Reception]) -> Iterator[Shortlist]:
        def of(receptions: list[Reception]) -> Iterator[Shortlist]:
            likelihoods = (part for r in receptions for part in self._likelihoods(codebook, r))
            return self.prior.shortlists(likelihoods, self.candidates)

        def whole(reception: Reception) -> Shortlist:
            return Shortlist(*map(torch.cat, zip(*of([reception]), strict=True)))

        return of([refined(codebook, group, whole) for group in groups])

    def _bands(self, codebook: Codebook, groups: list[Reception]) -> list[int]:
        capacities = [nats for group in groups for nats in codebook.capacity(group).tolist()]
        return np.digitize(capacities, BAND_EDGES).tolist()

    def decode(self, codebook: Codebook, groups: list[Reception]) -> list[Delivery]:
        """Each group holds frames of one length.

        A word's raw confidence is the lowest posterior among its tokens.
        """
        subwords, accuracy, deliveries = self.prior.subwords, self.accuracy.cpu().numpy(), []
        curves = iter(accuracy[self._bands(codebook, groups)])
        for shortlist in self._shortlists(codebook, groups):
            if self.cloze:
                shortlist = self.cloze.refine(shortlist, codebook.frequency.log(), self.cloze.trust)
            best, posteriors = shortlist.likeliest()
            for tokens, posterior in zip(best.tolist(), posteriors.tolist(), strict=True):
                raw = subwords.least_by_word(tokens, posterior)
                confidence = np.interp(raw, KNOTS, next(curves)).tolist()
                deliveries.append(Delivery(subwords.decode(tokens), confidence))
        return deliveries

    def _fit_trust(
        self,
        cloze: ContextNetwork,
        codebook: Codebook,
        sent: list[str],
        reception: Reception,
        lengths: Tensor,
    ) -> None:
        """Give the context network the weight at which most tokens arrive right."""

        def guess(frames: Reception) -> Iterator[Tensor]:
            for shortlist in self._shortlists(codebook, [frames]):
                trials = (
                    cloze.refine(shortlist, codebook.frequency.log(), t) for t in MIXING_WEIGHTS
                )
                yield from torch.stack([each.likeliest()[0] for each in trials], 1).cpu()

        guesses, numbers = map_frames(guess, reception, lengths), self.prior.subwords.encode(sent)
        right = sum((g.numpy() == n).sum(1) for g, n in zip(guesses, numbers, strict=True))
        cloze.trust.fill_(MIXING_WEIGHTS[np.argmax(right)])

    def fit(
        self, codebook: Codebook, sent: list[str], reception: Reception, lengths: Tensor
    ) -> None:
        """Fit the context network's weight and the confidences on these held-out sentences."""
        if self.cloze:
            some = len(sent) // 3 + 1
            self._fit_trust(self.cloze, codebook, sent[:some], reception, lengths[:some])
        self.accuracy.copy_(torch.tensor(KNOTS))
        deliveries = map_by_length(partial(self.decode, codebook), reception, lengths)
        bands = np.array(map_by_length(partial(self._bands, codebook), reception, lengths))
        for band, curve in enumerate(self.accuracy):
            chosen = np.flatnonzero(bands == band)
            fitted = fit_accuracy([sent[i] for i in chosen], [deliveries[i] for i in chosen])
            curve.copy_(torch.tensor(fitted))
