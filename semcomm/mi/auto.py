"""The default method: several fitted models compete on held-out rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from semcomm.fitting.loop import MIN_GAIN
from semcomm.mi import regression, table
from semcomm.mi.columns import prepared
from semcomm.mi.features import is_sparse, network_inputs, network_labels, relevant_columns
from semcomm.mi.folds import FOLDS, random_folds
from semcomm.mi.method import Fit, Information, Method, Trial, unseen
from semcomm.mi.networks import Critic, Inputs, Mixture, Network
from semcomm.mi.regression import Regression
from semcomm.mi.scoring import Score, scored
from semcomm.mi.training import train
from semcomm.parts import Range
from semcomm.randomness import Rng, stream_seed
from semcomm.samples import Side

MAX_ROWS, MAX_NUMBERS = 100_000, 2**22  # of a larger set, a random part is used
ROWS_PER_CELL = 50  # with as many, a table of counts needs no rival
MAX_MIXTURE_COLUMNS, MIN_MIXTURE_STATES = 8, 16
MAX_CONTRAST = 5.0  # nats; past it, a batch holds no rivals for a critic to learn from
SURPLUS = 0.003  # the share of the value that the fit of y's own law may have added
INDEPENDENT = Score(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Auto(Method):
    """Counts, regressions, mixture densities and a critic: the best on held-out rows wins."""

    width: Annotated[int, Range(1, 1024)] = 32  # of the networks' hidden layers

    def defaults(self, task: str) -> dict[str, Any]:
        return {"train.batch_size": 128, "train.learning_rate": 0.015}

    def estimate(self, x: Side, y: Side, trial: Trial) -> Information:
        rows = len(x.values)
        most = min(MAX_ROWS, MAX_NUMBERS * rows // (x.values.size + y.values.size))
        if rows > most:
            random = np.random.default_rng(stream_seed(trial.seed, "rows"))
            chosen = random.permutation(rows)[:most]
            x, y = (Side(side.values[chosen], side.is_label) for side in (x, y))
        return trial.run(Contest(x, y, self.width, trial))


class Contest(Fit):
    """Candidates take turns, the cheap ones first. A resumed run repeats only the one it was at."""

    def __init__(self, x: Side, y: Side, width: int, trial: Trial) -> None:
        self.sides, self.width, self.trial = prepared(x, y), width, trial
        self.rows = len(x.values)
        self.folds = random_folds(self.rows, trial.seed, trial.device, trial.block)
        self.relevant = [relevant_columns(*self.sides), relevant_columns(*self.sides[::-1])]
        self.is_sparse = list(map(is_sparse, self.sides, self.relevant))
        self.scores: dict[str, Score | None] = {}  # None for a candidate that stood aside
        self.history: dict[int, float] = {}
        self.design = cache(self._design)

    @property
    def best(self) -> Score:
        found = [score for score in self.scores.values() if score]
        return max([INDEPENDENT, *found], key=lambda score: score.assured)

    def _tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        return [torch.from_numpy(array).to(self.trial.device) for array in arrays]

    def _inputs(self, side: int, narrow: bool = False) -> Inputs:
        columns = self.sides[side]
        inputs = network_inputs(columns, self.relevant[side], narrow and self.is_sparse[side])
        numbers, labels = self._tensors(inputs, network_labels(columns))
        return numbers, labels

    def _designs(self, given: int) -> Iterator[regression.Design]:
        random = np.random.default_rng(stream_seed(self.trial.seed, "ties"))
        x, y = self.sides[given], self.sides[1 - given]
        return regression.designs(x, y, self.relevant[given], random)

    def _design(self, given: int) -> tuple[regression.Design, int, float]:
        return regression.most_promising(self._designs(given), self.folds)

    def _regressed(self, design: regression.Design, given: int) -> Score:
        model, x = Regression(design, self.folds), self.sides[given]
        score = scored(model, self.folds, x)._replace(trust=model.trust)
        is_exact = model.is_noiseless or (score.held_out > MAX_CONTRAST and model.is_unresolved(x))
        return score._replace(doubt=math.inf) if is_exact and not x.is_discrete else score

    def _copula(self, given: int) -> Score:
        return self._regressed(next(self._designs(given)), given)

    def _regression(self, given: int) -> Score | None:
        design, place, _ = self.design(given)
        return self._regressed(design, given) if place else None

    def _trained(self, given: int, build: Callable[[Rng], Network], least: float) -> Score | None:
        seeds = range(FOLDS * self.trial.seed, FOLDS * (self.trial.seed + 1))
        rng = Rng(seeds, self.trial.device, "networks")
        network, start = build(rng), max(self.history, default=0)
        history = train(network, self.folds, self.trial.settings, rng, self.best.assured)
        self.history |= {start + step: value for step, value in history.scores.items()}
        if history.best < least:
            return None
        score = scored(network, self.folds, self.sides[given])
        return score._replace(doubt=score.doubt + history.rise(1 / 4))

    def _mixture(self, given: int) -> Score | None:
        if math.isinf(self.best.doubt):
            return None
        base = Regression(self.design(given)[0], self.folds)
        start = (self.scores[f"regression {given}"] or self.scores["copula"] or self.best).held_out
        build = partial(Mixture, self._inputs(given), base, start, self.width)
        return self._trained(given, build, self.best.held_out + MIN_GAIN)

    def _critic(self, narrow: bool = False) -> Score | None:
        if self.best.held_out > MAX_CONTRAST:
            return None
        inputs, normal = [self._inputs(s, narrow) for s in (0, 1)], [s.normal for s in self.sides]
        build = partial(Critic, inputs, self._tensors(*normal), self.folds, self.width)
        return self._trained(0, build, self.best.held_out - 0.1)

    def _candidates(self) -> Iterator[tuple[str, Callable[[], Score | None]]]:
        x, y = self.sides
        cells = (int(x.states.max()) + 1) * (int(y.states.max()) + 1)
        if x.is_discrete and y.is_discrete and cells <= table.MAX_CELLS:
            yield "table", partial(table.table_score, x.states, y.states, self.folds)
            if cells * ROWS_PER_CELL <= self.rows:
                return
        if not (x.width and y.width):
            return
        # A density is for a side of numbers alone, given the other side.
        targets = {given: side for given, side in enumerate((y, x)) if not side.labels.size}
        if targets:
            yield "copula", partial(self._copula, min(targets, key=lambda g: targets[g].width))
        for given in targets:
            yield f"regression {given}", partial(self._regression, given)
        sizes = {g: s.width for g, s in targets.items() if s.states.max() >= MIN_MIXTURE_STATES}
        if sizes and (narrowest := min(sizes.values())) <= MAX_MIXTURE_COLUMNS:
            # Whichever network is likelier to win goes first, so that the other can give up early.
            if narrowest > 2:
                yield "critic", self._critic
            given = max(sizes, key=lambda given: (-sizes[given], self.design(given)[2]))
            yield "mixture", partial(self._mixture, given)
        yield "critic", self._critic
        if any(self.is_sparse):  # irrelevant columns cost rows that finer detail needs
            yield "narrow critic", partial(self._critic, narrow=True)

    @torch.no_grad()
    def run(self, checkpoint: Callable[[], None]) -> Information:
        for name, candidate in tqdm(self._candidates(), "mi", leave=False, disable=None):
            if name not in self.scores:
                self.scores[name] = candidate()
                checkpoint()
        best = self.best
        # Counts and linear laws see many weak effects at once, even where too weak to win.
        broad = [score for name in ("table", "copula") if (score := self.scores.get(name))]
        rivals = [score.most for score in broad if math.isfinite(score.doubt)]
        above = max(best.most, *rivals, best.value) - best.value
        if "critic" in self.scores:
            above += unseen(sum(side.width for side in self.sides), self.rows)
        below = best.value - best.assured + SURPLUS * best.value
        stderr = max(best.stderr, 1 / self.rows)
        return Information(
            best.value, stderr, below, above, "saturated" if above == math.inf else ""
        )

    def trace(self) -> dict[int, float]:
        return self.history

    def parts(self) -> dict[str, Any]:
        return {}

    def state_dict(self) -> dict[str, Any]:
        scores = {name: score and tuple(score) for name, score in self.scores.items()}
        return {"scores": scores, "history": self.history}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.scores = {name: score and Score(*score) for name, score in state["scores"].items()}
        self.history = state["history"]
