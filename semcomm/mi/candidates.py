"""The models that `Auto` compares. Each method fits one for every fold, and scores it."""

import math
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from typing import NamedTuple

import torch

from semcomm.fitting.loop import MIN_GAIN, History
from semcomm.mi import regression, table
from semcomm.mi.bases import Components, kernel_components, principal_components
from semcomm.mi.columnwise import Columnwise
from semcomm.mi.features import is_sparse, network_inputs, network_labels
from semcomm.mi.folds import FOLDS, Folds
from semcomm.mi.method import FitContext
from semcomm.mi.networks import Critic, Inputs, JointMixture, Network
from semcomm.mi.regression import Regression
from semcomm.mi.scoring import INDEPENDENT, FoldScore, Model
from semcomm.mi.shared import MAX_COMPARED, shared_dimensions
from semcomm.mi.training import train
from semcomm.mi.unmixing import unmixed
from semcomm.mi.views import GivenView, PairView
from semcomm.randomness import Rng

MAX_CONTRAST = 5.0  # nats; past it, a batch has no negatives that a critic can learn from
MIN_MIXTURE_STATES = 16  # distinct values of y
MIN_SHARED_GAIN = 0.03  # nats
PROJECTION_TRUST = 0.5

Builder = Callable[[Rng], Network]


class Fitted(NamedTuple):
    score: FoldScore | None  # None for a candidate that doesn't apply, or clearly lost
    model: Model | None = None  # a table has none, since it has no form to check
    given: int = 0  # the side that the model takes as its x
    history: History | None = None


class Candidates:
    """On one view of the data. `leader` is the best score so far, which lets a loser stop early."""

    def __init__(self, view: PairView, folds: Folds, width: int, trial: FitContext) -> None:
        self.view, self.sides, self.folds, self.width = view, view.sides, folds, width
        self.trial, self.design = trial, cache(self._design)
        self.prefix = ""  # of the candidates' names
        self.dimensions, self.projection_gap = 0, 0.0  # where the view is a fitted projection
        x, y = self.sides
        self.cells = (int(x.states.max()) + 1) * (int(y.states.max()) + 1)
        self.has_table = x.is_discrete and y.is_discrete and self.cells <= table.MAX_CELLS
        # A density is for a side of numbers alone, given the other side.
        self.targets = {given: side for given, side in enumerate((y, x)) if not side.labels.size}

    def _rng(self, purpose: str) -> Rng:
        return Rng(self.trial.seed, "cpu", purpose)

    def _inputs(self, side: int, narrow: bool = False) -> Inputs:
        columns, relevant = self.sides[side], self.view.relevant[side]
        inputs = network_inputs(columns, relevant, narrow and is_sparse(columns, relevant))
        numbers, labels = map(torch.from_numpy, (inputs, network_labels(columns)))
        return numbers.to(self.trial.device), labels.to(self.trial.device)

    def _designs(self, given: int) -> regression.Designs:
        x, y = self.sides[given], self.sides[1 - given]
        return regression.designs(x, y, self.view.relevant[given], self._rng("ties"))

    def _design(self, given: int) -> tuple[regression.Design, int, float]:
        return regression.most_promising(self._designs(given), self.folds)

    def _regressed(self, design: regression.Design, given: int) -> Fitted:
        model, x = Regression(design, self.folds), self.sides[given]
        score = model.score(self.folds, x)._replace(trust=model.trust)
        is_exact = model.is_noiseless or (score.held_out > MAX_CONTRAST and model.is_unresolved(x))
        if is_exact and not x.is_discrete:
            score = score._replace(shortfall=math.inf)
        return Fitted(self._with_projection(score), model, given)

    def _with_projection(self, score: FoldScore) -> FoldScore:
        if not self.projection_gap:
            return score
        gap = score.gap + self.projection_gap
        trusted = score.trust * score.gap + PROJECTION_TRUST * self.projection_gap
        return score._replace(gap=gap, trust=trusted / gap)

    def _trained(self, given: int, build: Builder, leader: FoldScore, margin: float) -> Fitted:
        """A network is scored if its validation value passes the leader's by `margin`."""
        seeds = range(FOLDS * self.trial.seed, FOLDS * (self.trial.seed + 1))
        rng = Rng(seeds, self.trial.device, "networks")
        network, credit = build(rng), PROJECTION_TRUST * self.projection_gap / 2
        history = train(network, self.folds, self.trial.settings, rng, leader.least - credit)
        if history.best < min(leader.held_out, leader.least - credit) + margin:
            return Fitted(None, history=history)
        score = network.score(self.folds, self.sides[given])
        score = score._replace(shortfall=score.shortfall + history.rise(1 / 4))
        return Fitted(self._with_projection(score), network, given, history)

    @cached_property
    def mixture_targets(self) -> list[int]:
        """The sides to condition on, with the narrowest target or the best regression first."""
        many = [g for g, side in self.targets.items() if side.states.max() >= MIN_MIXTURE_STATES]
        return sorted(many, key=lambda given: (self.targets[given].width, -self.design(given)[2]))

    @property
    def is_sparse(self) -> bool:
        return any(map(is_sparse, self.sides, self.view.relevant))

    def table(self, leader: FoldScore) -> Fitted:
        x, y = self.sides
        return Fitted(table.table_score(x.states, y.states, self.folds))

    def copula(self, leader: FoldScore) -> Fitted:
        given = min(self.targets, key=lambda given: self.targets[given].width)
        return self._regressed(next(self._designs(given)), given)

    def regression(self, given: int, leader: FoldScore) -> Fitted:
        design, place, _ = self.design(given)
        return self._regressed(design, given) if place else Fitted(None)

    def mixture(self, given: int, start: float, leader: FoldScore) -> Fitted:
        """`start` is the score of the regression that it builds on."""
        base = Regression(self.design(given)[0], self.folds)
        build = partial(JointMixture, self._inputs(given), base, start, self.width)
        return self._trained(given, build, leader, MIN_GAIN)

    def columnwise(self, given: int, leader: FoldScore) -> Fitted:
        x, y = self.sides[given], self.sides[1 - given]
        if not (columns := unmixed(x, y, self.folds, self._rng("ties"), leader.least)):
            return Fitted(None)
        build = partial(Columnwise, columns, self.folds, self.width)
        return self._trained(given, build, leader, -0.03)

    def critic(self, leader: FoldScore, narrow: bool = False) -> Fitted:
        if leader.least > MAX_CONTRAST:
            return Fitted(None)
        inputs = [self._inputs(side, narrow) for side in (0, 1)]
        normal = [torch.from_numpy(side.normal).to(self.trial.device) for side in self.sides]
        build = partial(Critic, inputs, normal, self.folds, self.width)
        return self._trained(0, build, leader, -0.1)


def shared_candidates(view: GivenView, given: Candidates, linear: float) -> Candidates | None:
    """On the few dimensions that both sides share, if those beat the `linear` score of all columns.

    A second round, on smooth functions of the first one's coordinates, straightens them.
    """
    visible = 0.9 * math.log(min(MAX_COMPARED, given.folds.held_out.shape[1]))
    rival = min(max(0.0, linear), visible) + MIN_SHARED_GAIN
    bases: Iterable[list[Components]] = view.bases()
    found, gap = None, 0.0
    for _ in range(2):
        if not (shared := shared_dimensions(bases, given.folds, rival)):
            break
        found, seen = (
            Candidates(view.reduced(coordinates), given.folds, given.width, given.trial)
            for coordinates in (shared.held_out, shared.seen)
        )
        low, high = (each.copula(INDEPENDENT).score or INDEPENDENT for each in (found, seen))
        gap += shared.pairs.weight * max(0.0, high.held_out - low.held_out)
        found.prefix, found.dimensions, found.projection_gap = (
            "shared ",
            len(shared.pairs.kept),
            gap,
        )
        if shared.pairs.weight < 1:
            break
        bases = [[kernel_components(principal_components(side)) for side in shared.held_out]]
        rival = shared.pairs.score + MIN_SHARED_GAIN / 3
    return found
