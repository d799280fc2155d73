"""The order in which `Auto` fits its candidates, and the estimate from the best of them."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import torch
from tqdm import tqdm

from semcomm.estimate import Estimate
from semcomm.mi.candidates import Candidates, Fitted, shared_candidates
from semcomm.mi.checks import Missed, missed_by
from semcomm.mi.clusters import allowing_for_clusters
from semcomm.mi.features import is_sparse
from semcomm.mi.folds import random_folds
from semcomm.mi.interval import TopEvidence, entropy_ceiling, estimate_of, student_coverage
from semcomm.mi.method import Fit, FitContext, undetectable
from semcomm.mi.scoring import INDEPENDENT, FoldScore, Independent
from semcomm.mi.views import MAX_NARROW_COLUMNS, GivenView
from semcomm.result import Quantity
from semcomm.samples import Side

ROWS_PER_CELL = 50  # with as many, a table of counts needs no other candidate
CLOSED_FORMS = ("table", "copula", "regression 0", "regression 1")
# A joint network that gains g nats over the closed forms may fall short by this times g². The
# second is for many columns that all may matter, among which the checks see little.
JOINT_SHORTFALL, WIDE_JOINT_SHORTFALL = 0.12, 0.6

Step = Callable[[FoldScore], Fitted]  # given the best score so far
Steps = Iterator[tuple[str, Step]]


class ModelSelection(Fit):
    """Fits the candidates, the cheap ones first. A resumed run keeps the scores that it has."""

    def __init__(self, x: Side, y: Side, width: int, trial: FitContext) -> None:
        self.trial, self.view = trial, GivenView(x, y, trial.device)
        self.folds = random_folds(len(x.values), trial.seed, trial.device, trial.groups)
        self.given = Candidates(self.view, self.folds, width, trial)
        self.scores: dict[str, FoldScore | None] = {}
        self.history: dict[int, float] = {}
        self.leader, self.best, self.taken = "", INDEPENDENT, set[str]()
        self.leading_fit: Callable[[], Fitted] = partial(Fitted, INDEPENDENT, Independent())
        self.missed: dict[str, Missed] = {"table": Missed()}  # counts have no form to get wrong

    def _score(self, name: str) -> FoldScore:
        """Of a step that this run has reached, so that a resumed one decides as before."""
        return (self.scores[name] if name in self.taken else None) or INDEPENDENT

    @cached_property
    def shared(self) -> Candidates | None:
        if max(side.width for side in self.view.sides) <= MAX_NARROW_COLUMNS:
            return None
        return shared_candidates(self.view, self.given, self._score("copula").least)

    @property
    def _is_shared_leading(self) -> bool:
        return self.leader.startswith("shared")

    @property
    def _is_joint_leading(self) -> bool:
        """Whether the leader is one network for several columns at once."""
        candidates = (self._is_shared_leading and self.shared) or self.given
        is_narrow = any(side.width == 1 for side in candidates.targets.values())
        return self.leader.endswith("critic") or (self.leader.endswith("mixture") and not is_narrow)

    @property
    def _reads_many_columns(self) -> bool:
        """Whether the leader is a network on a wide side, in which no few columns stand out."""
        return self.leader in ("critic", "mixture") and any(
            side.normal.shape[1] > 2 * MAX_NARROW_COLUMNS and not is_sparse(side, relevant)
            for side, relevant in zip(self.view.sides, self.view.relevant, strict=True)
        )

    def _closed_forms(self, candidates: Candidates) -> Steps:
        if candidates.targets:
            yield f"{candidates.prefix}copula", candidates.copula
        for given in candidates.targets:
            yield f"{candidates.prefix}regression {given}", partial(candidates.regression, given)

    def _mixture(self, candidates: Candidates) -> tuple[str, Step]:
        given, prefix = candidates.mixture_targets[0], candidates.prefix
        base = self.scores[f"{prefix}regression {given}"] or self._score(f"{prefix}copula")
        return f"{prefix}mixture", partial(candidates.mixture, given, base.held_out)

    def _networks(self, candidates: Candidates) -> Steps:
        """Whichever is likelier to win goes first, so that the other can stop early."""
        if any(candidates.targets[given].width <= 2 for given in candidates.mixture_targets):
            yield self._mixture(candidates)
        yield f"{candidates.prefix}critic", candidates.critic
        if candidates.is_sparse:  # irrelevant columns cost rows that finer detail needs
            yield f"{candidates.prefix}narrow critic", partial(candidates.critic, narrow=True)

    def _further_densities(self, candidates: Candidates) -> Steps:
        """For many columns. A joint network can fall short on them without failing a check."""
        for given in candidates.mixture_targets:
            is_wide = candidates.targets[given].width > 1
            if is_wide and (self._is_joint_leading or not self._is_settled()):
                name = f"{candidates.prefix}columnwise {given}"
                yield name, partial(candidates.columnwise, given)
        if candidates.mixture_targets and not self._is_settled():
            yield self._mixture(candidates)

    def _steps(self) -> Steps:
        """Later steps depend on the scores of earlier ones."""
        given, (x, y) = self.given, self.view.sides
        if given.has_table:
            yield "table", given.table
            if given.cells * ROWS_PER_CELL <= len(x.states):
                return
        if not (x.width and y.width):
            return
        yield from self._closed_forms(given)
        if math.isinf(self.best.shortfall):
            return
        if shared := self.shared:
            yield from self._closed_forms(shared)
            yield from self._networks(shared)
        yield from self._networks(given)
        # No density suits columns that lie on a curved surface, where a Gaussian law fails badly.
        if not shared or self._score("copula").least > self._score("shared copula").least / 2:
            yield from self._further_densities(given)
        if shared and self._is_shared_leading:
            yield from self._further_densities(shared)

    def _checked(self) -> Missed:
        if math.isinf(self.best.shortfall) or not all(side.width for side in self.view.sides):
            return Missed()
        if self.leader not in self.missed:
            _, model, given, _ = self.leading_fit()
            if model is None:  # a resumed run, on another device, may not find it again
                return Missed(math.inf)
            own = self.shared.view if self._is_shared_leading and self.shared else None
            probes = [self.view.probes(side, own) for side in (given, 1 - given)]
            self.missed[self.leader] = missed_by(model, self.best, probes, self.folds)
        return self.missed[self.leader]

    def _estimate(self) -> tuple[Estimate, str]:
        rows, groups = len(self.folds.groups), self.folds.group_count
        best = self.best._replace(stderr=max(self.best.stderr, 1 / rows))
        if self._is_joint_leading or self._reads_many_columns:
            names = (prefix + name for prefix in ("", "shared ") for name in CLOSED_FORMS)
            gain = max(0.0, best.value - max(self._score(name).value for name in names))
            weight = WIDE_JOINT_SHORTFALL if self._reads_many_columns else JOINT_SHORTFALL
            best = best._replace(shortfall=best.shortfall + weight * gain**2)
        # Counts and linear laws see many weak effects at once, even where too weak to win.
        broad = [] if self._is_shared_leading else map(self._score, ("table", "copula"))
        most = max([best.most, *(score.most for score in broad if math.isfinite(score.most))])
        is_searched = "critic" in self.taken
        hidden = undetectable(sum(side.width for side in self.view.sides), rows)
        evidence = TopEvidence(
            missed=max(self._checked().dependence, self._checked().shape_loss),
            most=most,
            undetectable=max(hidden, self.view.undetectable) if is_searched else 0.0,
            columns=self.view.columns if is_searched else 0,
            rows=rows,
            ceiling=min(entropy_ceiling(side, groups) for side in self.view.sides),
            coverage=student_coverage(groups),
        )
        return estimate_of(best, evidence)

    def _is_settled(self) -> bool:
        """Whether the leader passes every check, and its interval is narrow."""
        return not any(self._checked()) and not self._estimate()[0].is_wide

    def _take(self, name: str, step: Step, checkpoint: Callable[[], None]) -> None:
        """A resumed run fits a leader again only if it comes to be checked."""
        fit: Callable[[], Fitted] = partial(step, self.best)
        if name not in self.scores:
            fitted, start = fit(), max(self.history, default=0)
            self.scores[name], fit = fitted.score, partial(Fitted, *fitted)
            if fitted.history:
                self.history |= {start + n: value for n, value in fitted.history.scores.items()}
            checkpoint()
        self.taken.add(name)
        if (score := self.scores[name]) and score.least > self.best.least:
            self.leader, self.best, self.leading_fit = name, score, fit

    @torch.no_grad()
    def run(self, checkpoint: Callable[[], None]) -> Estimate:
        for name, step in tqdm(self._steps(), "mi", leave=False, disable=None):
            self._take(name, step, checkpoint)
        found, note = self._estimate()
        if self.trial.groups is None:
            linear, has_failed = self._score("copula"), self._checked().dependence > 0
            found, clusters = allowing_for_clusters(found, self.view, linear, self.best, has_failed)
            note = clusters or note
        if note:
            self.trial.notes.append(note)
        if self._is_shared_leading and self.shared:
            count = Quantity("shared_dimensions", self.shared.dimensions, unit="count")
            self.trial.quantities.append(count)
        return found

    def trace(self) -> dict[int, float]:
        return self.history

    def parts(self) -> dict[str, Any]:
        return {}

    def state_dict(self) -> dict[str, Any]:
        scores = {name: score and tuple(score) for name, score in self.scores.items()}
        return {"scores": scores, "history": self.history}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.scores = {name: score and FoldScore(*score) for name, score in state["scores"].items()}
        self.history = state["history"]
