"""Algorithm 1 of the capacity paper: a critic and an input trained in turn, for all trials."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any

import torch
from torch import Tensor
from tqdm import tqdm

from semcomm.capacity.compatibility import require_fit, require_size
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.inputs import InputLaw, InputModel, PairSource
from semcomm.capacity.objectives import Objective, information
from semcomm.capacity.problem import Evaluation
from semcomm.channels import Channel
from semcomm.compute.batched import BatchedAdam, take_rows
from semcomm.compute.replay import Replay, can_replay
from semcomm.compute.resumable import Resumable
from semcomm.estimators import Estimator
from semcomm.estimators.base import InputAndChannel
from semcomm.estimators.corrections import MAX_ROWS, ROWS_PER_SAMPLE
from semcomm.estimators.features import View, faded, unchanged, with_compressed_tails
from semcomm.estimators.fitting import (
    ADAPT_EVERY,
    EVALUATION_BATCH,
    SampleMean,
    critic_step,
    evaluate,
)
from semcomm.parts import POSITIVE, Checked, Range
from semcomm.randomness import Rng

WINDOW = 50  # steps between trace points, convergence checks and tidying


@dataclass(frozen=True)
class SearchSettings(Checked):
    steps: Annotated[int, Range(1, 10**8)] = 1100  # the limit on alternating steps
    batch_size: Annotated[int, Range(2, 65_536)] = 512
    critic_steps: Annotated[int, Range(1, 100)] = 2  # for each step of the input
    learning_rate: Annotated[float, POSITIVE] = 1e-2  # the critic's; the input model brings its own
    # The limit on gradients' norms. By default, 1 for the input and the estimator's own.
    clip: Annotated[float | None, POSITIVE] = None
    warm_up_steps: Annotated[int, Range(0, 10**7)] = 150
    settle_steps: Annotated[int, Range(0, 10**7)] = 400  # the critic alone, on the frozen input
    # The share of `steps` over which the input's rate falls to zero.
    anneal: Annotated[float, Range(0, 0.9)] = 0.4
    # Nats gained between thirds of the search that count as no gain.
    tolerance: Annotated[float, Range(0, 1)] = 0.002


@dataclass(frozen=True)
class SearchResult:
    estimate: SampleMean
    law: InputLaw
    trace: dict[int, Tensor]  # step -> (trials,): mean training value over the last window
    unconverged: Tensor  # (trials,): still clearly improving at the step limit
    failed_at: Tensor  # (trials,): the first step with a loss that wasn't finite, or -1
    steps: int


def recent_gain(values: list[Tensor]) -> tuple[Tensor, Tensor]:
    """How far the last third of the values lies above the third before, and its standard error."""
    third = len(values) // 3
    if third < 2:
        return torch.full_like(values[-1], torch.inf), torch.zeros_like(values[-1])
    earlier, later = torch.stack(values[-2 * third :]).chunk(2)
    variance = (earlier.var(0) + later.var(0)) / third
    return later.mean(0) - earlier.mean(0), variance.sqrt()


def _view(channel: Channel, y: Tensor) -> View:
    plain = unchanged if channel.differentiable else with_compressed_tails(y)
    lift = faded if channel.reports_gain else plain
    return View(lift, channel.input_dim > 1, channel.reports_gain)


class CapacitySearch(Resumable):
    """Warm up the critic, alternate until the value levels off, cool down, then evaluate."""

    def __init__(
        self,
        channel: Channel,
        constraint: Constraint,
        model: InputModel,
        estimator: Estimator,
        rng: Rng,
        settings: SearchSettings = SearchSettings(),
        samples: int = Evaluation.samples,
        objective: Objective = information,
        first_rows: int = EVALUATION_BATCH,
    ) -> None:
        require_fit(channel, model, estimator)
        require_size(channel, model, estimator, rng.trials, settings.batch_size, samples)
        self.channel, self.objective = channel, objective
        self.model, self.estimator, self.rng, self.settings = model, estimator, rng, settings
        self.samples = samples
        self.pool: tuple[Tensor, Tensor] | None = None
        model.build(channel, constraint, rng)
        self.source: PairSource = model
        x, y = (part.flatten(1, -2) for part in self._draw(first_rows))
        estimator.build(x, y, rng, _view(channel, y))
        self.critic_optimizer = BatchedAdam(
            estimator.parameters(), settings.learning_rate, settings.clip or estimator.clip
        )
        self.input_optimizer = BatchedAdam(
            model.parameters(), model.learning_rate, settings.clip or 1.0
        )
        self.replay = Replay([rng], can_replay(channel, model, estimator))
        if not self.input_optimizer.parameters and not estimator.needs_long_training():
            self.settings = settings = replace(settings, steps=1)
            self.pool = x, y  # such an estimator corrects its own fit, so a few rows train it
        self.cooling = round(settings.anneal * settings.steps)
        self.values: list[Tensor] = []  # one for each step of the critic so far
        self.searched: int | None = None  # alternating steps at full rate, once they are over
        self.failed_at = torch.full((rng.trials,), -1, device=rng.device)

    @torch.no_grad()
    def _draw(self, count: int) -> tuple[Tensor, Tensor]:
        if self.pool is None:
            return self.source.pairs(count, self.rng)
        rows = self.rng.indices(self.pool[0].shape[1], count)
        return take_rows(self.pool[0], rows), take_rows(self.pool[1], rows)

    def _note_failures(self, loss: Tensor) -> None:
        self.failed_at.masked_fill_(~loss.isfinite() & (self.failed_at < 0), len(self.values))

    def _critic_step(self, phase: str) -> tuple[Tensor, ...]:
        x, y = self._draw(self.settings.batch_size)
        warm_up = phase == "warming"
        return x, y, *critic_step(self.estimator, self.critic_optimizer, x, y, self.rng, warm_up)

    def _train_critic(self, phase: str, rate_factor: float) -> None:
        self.critic_optimizer.scale_learning_rates(rate_factor)
        x, y, loss, value = self.replay(self._critic_step, phase)
        if len(self.values) % ADAPT_EVERY == 0:
            self.estimator.adapt(x.flatten(1, -2), y.flatten(1, -2))
        self.values.append(value.float())
        self._note_failures(loss)

    def _input_step(self) -> tuple[Tensor]:
        batch = self.model.batch(self.settings.batch_size, self.rng)
        objective = self.objective(batch, self.channel, self.estimator, self.rng)
        self.input_optimizer.descend(-objective)
        return (objective.detach(),)

    def _alternate(self, critic_factor: float, input_factor: float) -> None:
        self._train_critic("alternating", critic_factor)
        if self.input_optimizer.parameters and len(self.values) % self.settings.critic_steps == 0:
            self.input_optimizer.scale_learning_rates(input_factor)
            self._note_failures(*self.replay(self._input_step))

    def _has_converged(self, steps: int) -> bool:
        """Whether the trials still running have, on average, stopped gaining."""
        gain, error = (part[self.failed_at < 0] for part in recent_gain(self.values[-steps:]))
        return not gain.mean() + error.norm() / len(error) > self.settings.tolerance

    def _search(self, step: int) -> None:
        limit = max(1, self.settings.steps - self.cooling)
        self._alternate(0.5, min(1.0, step / WINDOW))
        is_check = step % WINDOW == 0 and step >= limit / 2
        if is_check:
            self.model.tidy(self.estimator, 0.3 * step / limit, self.rng)
        if step == limit or (is_check and self._has_converged(step)):
            self.searched = step

    def _cool(self, step: int) -> None:
        left = 1 - step / self.cooling
        self._alternate(0.15 + 0.35 * left, left)
        if step % WINDOW == 0:
            self.model.tidy(self.estimator, min(1, 1.3 - left), self.rng)

    def _recent_rate(self) -> float:
        """The best trial's training value as the input stopped moving, in nats."""
        end = self.settings.warm_up_steps + (self.searched or 0) + self.cooling
        return float(torch.stack(self.values[:end][-WINDOW:]).mean(0).nan_to_num(0, 0, 0).max())

    def advance(self) -> bool:
        """Take the next step, or return False if none is left."""
        step, settling = len(self.values) - self.settings.warm_up_steps, self.settings.settle_steps
        if step < 0:
            self._train_critic("warming", 1.0)
        elif self.searched is None:
            self._search(step + 1)
        elif (step := step - self.searched) < self.cooling:
            self._cool(step)
        else:
            if self.source is self.model:
                self.source = self.model.frozen(self._recent_rate())
            if step - self.cooling == settling:
                return False
            self._train_critic("settling", 0.15 * (1 - (step - self.cooling) / settling))
        return True

    def trace(self) -> dict[int, Tensor]:
        """step -> (trials,): the mean training value over the window that ends there."""
        return {
            end: torch.stack(self.values[end - WINDOW : end]).mean(0).cpu()
            for end in range(WINDOW, len(self.values) + 1, WINDOW)
        }

    def run(self, checkpoint: Callable[[], None] = lambda: None) -> SearchResult:
        """`checkpoint` is called wherever `state_dict` can resume."""
        settings = self.settings
        total = settings.warm_up_steps + settings.steps + settings.settle_steps
        with tqdm(
            total=total, initial=len(self.values), desc="capacity", leave=False, disable=None
        ) as bar:
            while self.advance():
                bar.update()
                checkpoint()
        law = self.model.law()
        experiment = InputAndChannel(law.points, law.probability, self.channel.sample)
        # A likelihood that has passed its test scores with less noise than a corrected one.
        rows = min(ROWS_PER_SAMPLE * self.samples, MAX_ROWS)
        estimate = (
            (self.model.measure(rows, self.rng) if self.estimator.needs_channel else None)
            or self.estimator.measure(experiment, self.samples, self.rng)
            or evaluate(self.estimator, self._draw, self.samples, self.rng)
        )
        self._note_failures(estimate.value + law.points.sum((1, 2)))
        is_searching = bool(self.input_optimizer.parameters) or self.estimator.needs_long_training()
        gain, error = recent_gain(self.values[settings.warm_up_steps :][: self.searched])
        unconverged = (gain > 5 * settings.tolerance + 3 * error) & is_searching
        return SearchResult(
            estimate, law, self.trace(), unconverged, self.failed_at, len(self.values)
        )

    def parts(self) -> dict[str, Any]:
        names = ("model", "estimator", "critic_optimizer", "input_optimizer", "rng")
        return {name: getattr(self, name) for name in names}

    def state_dict(self) -> dict[str, Any]:
        progress = torch.stack(self.values), self.searched, self.failed_at
        return super().state_dict() | {"progress": progress, "rows": self.channel.rows_drawn}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        values, self.searched, failed_at = state["progress"]
        self.values = list(values.to(self.rng.device))
        self.failed_at.copy_(failed_at)
        self.channel.rows_drawn = state.get("rows", self.channel.rows_drawn)
