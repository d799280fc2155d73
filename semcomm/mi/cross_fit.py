"""A paper's critic on a finite data set: every row is scored by a critic that never saw it."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from semcomm.compute.batched import BatchedAdam
from semcomm.compute.replay import Replay, can_replay
from semcomm.errors import TrainingFailed, require
from semcomm.estimate import Estimate
from semcomm.estimators import Estimator
from semcomm.estimators.features import View
from semcomm.estimators.fitting import critic_step
from semcomm.mi.auto import Auto
from semcomm.mi.columns import prepared
from semcomm.mi.folds import FOLDS, random_folds
from semcomm.mi.interval import student_coverage
from semcomm.mi.method import Fit, FitContext, FitSettings, Method, undetectable
from semcomm.mi.scaling import scaled
from semcomm.parts import keys_under
from semcomm.randomness import Rng
from semcomm.samples import Side

CHECK_EVERY, CHECKING_STEPS = 25, 150
QUADRATIC_STEPS, QUADRATIC_RATE = 50, 0.05
AVERAGING = 0.03  # the newest weights' share in the running average
MAX_MOMENT_ROWS, MAX_VALIDATION_ROWS, MAX_BLOCK_ROWS = 32_768, 4096, 2048
VALIDATION_NEGATIVES, MAX_NEGATIVES, SCORED_PAIRS = 12, 128, 2**21
MAX_FEATURES = 2**25  # held at once while scoring
ROWS_PER_COLUMN = 50  # with fewer, a critic can miss most of the information
MAX_LEVELS = 64
MAX_STDERR = 0.1  # nats; past it, the rows don't pin the value down
GAPS = 2.0  # what a critic may have missed, in units of its lead on training rows


@dataclass(frozen=True)
class PaperCritic(Method):
    """Any `Estimator` as a method. It sees a label as one column of 0 or 1 for each level."""

    estimator: Estimator

    def defaults(self, task: str) -> dict[str, Any]:
        return self.estimator.defaults(task)

    def __post_init__(self) -> None:
        require(
            not self.estimator.reads_sequences,
            "estimator=dine_lstm is for sequences, and these rows are independent; choose dine",
        )
        require(
            not self.estimator.needs_channel,
            "this estimator sends inputs again, so it needs a channel; for a data set choose auto",
        )

    def estimate(self, x: Side, y: Side, trial: FitContext) -> Estimate:
        columns = prepared(x, y)
        levels = max(int((side.labels.max(0) + 1).sum()) for side in columns)
        require(
            levels <= MAX_LEVELS,
            f"a side has {levels} labels, and this estimator takes {MAX_LEVELS}; choose auto",
        )
        sides = []
        for numbers, side in zip(scaled(columns), columns, strict=True):
            levels_of = [codes[:, None] == np.arange(1, codes.max() + 1) for codes in side.labels.T]
            sides.append(np.hstack([numbers, *levels_of], dtype=np.float32))
        found = trial.run(CrossFit(sides, copy.deepcopy(self.estimator), trial))
        return _with_checked_top(found, x, y, trial) if math.isfinite(found.above) else found


def _with_checked_top(found: Estimate, x: Side, y: Side, trial: FitContext) -> Estimate:
    """A critic's score is a lower bound. A brief run of `Auto` is the evidence for its top."""
    brief = FitSettings(CHECKING_STEPS, **keys_under("train", Auto().defaults("mi")))
    context = FitContext(
        trial.seed, trial.device, brief, lambda fit: fit.run(lambda: None), trial.groups
    )
    other = Auto().estimate(x, y, context)
    if math.isfinite(other.above) and other.low < found.high:
        return replace(found, above=found.above + max(0.0, other.high - found.high))
    trial.notes.append(
        "The critic's score is only a lower bound here; estimator=auto may find more."
    )
    return replace(found, above=math.inf)


class CrossFit(Fit):
    """Five critics, trained as one batch. Each has 70 % of the rows to learn from, 10 % to choose
    its weights by, and its own 20 % to be scored on.
    """

    def __init__(self, sides: list[np.ndarray], estimator: Estimator, trial: FitContext) -> None:
        seed, device, settings = trial.seed, trial.device, trial.settings
        self.estimator, self.seed, self.settings = estimator, seed, settings
        self.folds = random_folds(len(sides[0]), seed, device, trial.groups)
        self.rng, self.tenth = self._streams(device, "critic"), self.folds.held_out.shape[1] // 2
        order = self.folds.held_out.flatten()[: 2 * FOLDS * self.tenth]
        self.x, self.y = (torch.from_numpy(side).to(device)[order] for side in sides)
        self.training_rows = len(order) - 3 * self.tenth
        self.batch_size = min(settings.batch_size, self.training_rows)
        moments = self._span(3 * self.tenth, min(self.training_rows, MAX_MOMENT_ROWS))
        estimator.build(*moments, self.rng, View(second_order=True))
        terms = [] if estimator.quadratic is None else [estimator.quadratic.weights]
        clip = settings.clip or estimator.clip
        self.first_optimizer = BatchedAdam(terms, QUADRATIC_RATE, clip)
        self.optimizer = BatchedAdam(estimator.parameters(), settings.learning_rate, clip)
        self.averaged, self.best = (copy.deepcopy(estimator).eval() for _ in range(2))
        self.averaged.negatives = max(estimator.negatives, VALIDATION_NEGATIVES)
        self.replay = Replay([self.rng], can_replay(estimator))
        self.step = 0
        self.history: list[Tensor] = []  # each check's validation values, (FOLDS,)
        self.epoch: tuple[int, Tensor] | None = None

    def _streams(self, device: torch.device, purpose: str) -> Rng:
        return Rng([FOLDS * self.seed + fold for fold in range(FOLDS)], device, purpose)

    def _rows(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """Each fold counts from its own test rows; then come validation and training rows."""
        starts = 2 * self.tenth * torch.arange(FOLDS, device=places.device)
        index = (starts[:, None] + places) % len(self.x)
        return self.x[index], self.y[index]

    def _span(self, start: int, count: int) -> tuple[Tensor, Tensor]:
        return self._rows(torch.arange(start, start + count, device=self.x.device))

    def _batch(self) -> Tensor:
        """Without replacement, since a repeated row would be its own negative."""
        number, batch = divmod(self.step, self.training_rows // self.batch_size)
        if self.epoch is None or self.epoch[0] != number:
            shuffle = Rng(self.seed, self.x.device, f"epoch {number}")
            self.epoch = number, 3 * self.tenth + shuffle.permutation(self.training_rows)[0]
        return self.epoch[1][batch * self.batch_size : (batch + 1) * self.batch_size]

    def _descend(self, places: Tensor, is_first: bool, warm_up: bool) -> tuple[Tensor, ...]:
        optimizer = self.first_optimizer if is_first else self.optimizer
        critic_step(self.estimator, optimizer, *self._rows(places), self.rng, warm_up)
        with torch.no_grad():
            for mean, now in zip(
                self.averaged.parameters(), self.optimizer.parameters, strict=True
            ):
                mean.lerp_(now, 1.0 if is_first else AVERAGING)
        return ()

    @torch.no_grad()
    def _check(self) -> None:
        """Keep each fold's weights if their bound on its validation rows is the best so far."""
        rows = self._span(2 * self.tenth, min(self.tenth, MAX_VALIDATION_ROWS))
        value = self.averaged.input_objective(*rows, self._streams(self.x.device, "validation"))
        if not self.history and not value.isfinite().all():
            raise TrainingFailed(self.step)
        self.history.append(value.float().nan_to_num(-math.inf, -math.inf, -math.inf))
        better = torch.stack(self.history).argmax(0) == len(self.history) - 1
        for kept, now in zip(self.best.parameters(), self.averaged.parameters(), strict=True):
            kept.copy_(now.where(better.view(-1, *[1] * (now.ndim - 1)), kept))

    def _gain_over(self, checks: int) -> Tensor:
        """(FOLDS,): how far the best validation value has risen in the last checks."""
        best = torch.stack(self.history).cummax(0).values
        return best[-1] - best[-1 - checks] if len(best) > checks else best[-1] + math.inf

    def _is_done(self) -> bool:
        if self.step == self.settings.steps or self.step % CHECK_EVERY or not self.history:
            return self.step == self.settings.steps
        return bool(self._gain_over(math.ceil(self.settings.patience / CHECK_EVERY)).max() < 1e-3)

    def advance(self) -> None:
        """The quadratic terms learn first, alone: they need few rows, and the network overfits."""
        settings, step = self.settings, self.step
        first_steps = QUADRATIC_STEPS if self.first_optimizer.parameters else 0
        self.first_optimizer.scale_learning_rates(1 - step / QUADRATIC_STEPS)
        self.optimizer.scale_learning_rates(1 - 0.8 * step / settings.steps)
        warm_up = step < first_steps + settings.warm_up_steps
        self.replay(self._descend, self._batch(), step < first_steps, warm_up)
        self.step += 1
        if self.step % CHECK_EVERY == 0 or self.step == settings.steps:
            self._check()

    @torch.no_grad()
    def _score(self) -> Estimate:
        critic, rows = self.best, 2 * self.tenth
        blocks = max(min(4, rows // 100), math.ceil(rows / MAX_BLOCK_ROWS))
        size, rng = rows // blocks, self._streams(self.x.device, "scoring")
        in_memory = MAX_FEATURES // (FOLDS * size * critic.features.size)
        affordable = min(MAX_NEGATIVES, SCORED_PAIRS // len(self.x), in_memory)
        critic.negatives = max(critic.negatives, affordable)

        def values(start: int) -> Tensor:
            spans = (self._span(start + block * size, size) for block in range(blocks))
            return torch.cat([critic.assess(*span, rng).value for span in spans]).double()

        held_out, seen = values(0), values(3 * self.tenth)
        if not held_out.isfinite().all():
            raise TrainingFailed(self.step)
        value, stderr = float(held_out.mean()), float(held_out.std()) / len(held_out) ** 0.5
        columns, ceiling = (
            self.x.shape[1] + self.y.shape[1],
            critic.ceiling(min(self.batch_size, size)),
        )
        if value > ceiling - critic.headroom or stderr > MAX_STDERR:
            return Estimate(min(value, ceiling), stderr, math.inf, math.inf, "saturated")
        rise = float(self._gain_over(max(1, len(self.history) // 4)).mean())
        gap = max(0.0, float(seen.mean()) - value)
        above = GAPS * gap + rise + undetectable(columns, len(self.x))
        found = Estimate(value, stderr, above=above, coverage=student_coverage(len(held_out)))
        if len(self.x) < ROWS_PER_COLUMN * columns:
            return replace(found, above=math.inf, flag="data_limited")
        return replace(found, above=math.inf, flag="unconverged") if rise > 0.02 else found

    def run(self, checkpoint: Callable[[], None]) -> Estimate:
        with tqdm(
            total=self.settings.steps, initial=self.step, desc="mi", leave=False, disable=None
        ) as bar:
            while not self._is_done():
                self.advance()
                bar.update()
                checkpoint()
        return self._score()

    def trace(self) -> dict[int, float]:
        steps = (min(self.step, CHECK_EVERY * (i + 1)) for i in range(len(self.history)))
        return {step: float(value.mean()) for step, value in zip(steps, self.history, strict=True)}

    def parts(self) -> dict[str, Any]:
        names = ("estimator", "averaged", "best", "first_optimizer", "optimizer", "rng")
        return {name: getattr(self, name) for name in names}

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"progress": (self.step, self.history)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.step, history = state["progress"]
        self.history = [value.to(self.x.device) for value in history]
