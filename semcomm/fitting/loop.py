"""The training loop of every fitted network: Adam, stopped and chosen by held-out rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector
from tqdm import tqdm

from semcomm.compute.batched import BatchedAdam
from semcomm.compute.products import float32_products
from semcomm.compute.replay import Replay
from semcomm.randomness import Rng

MIN_GAIN = 1e-3  # nats; a smaller rise of the validation score is no progress
MAX_VALIDATION_ROWS = 10_000


@dataclass
class History:
    """The validation scores so far, in nats."""

    scores: dict[int, float] = field(default_factory=dict)  # by step
    records: list[float] = field(default_factory=list)  # the best score up to each check
    stalls: int = 0  # checks that brought no progress

    @property
    def best(self) -> float:
        return self.records[-1] if self.records else -math.inf

    def add(self, step: int, score: float) -> None:
        self.scores[step] = score
        self.stalls += score < self.best + MIN_GAIN
        self.records.append(max(self.best, score))

    def rise(self, share: float) -> float:
        """Of the best score, over the last `share` of the checks."""
        checks = math.ceil(share * len(self.records))
        return self.best - self.records[max(0, len(self.records) - 1 - checks)]


@dataclass(frozen=True)
class Schedule:
    """A learning rate that warms up, and then falls linearly to zero at `steps`.

    Training gives up if its score is still below `rival` after `min_steps`.
    """

    steps: int
    learning_rate: float
    check_every: int = 100
    clip: float = 1.0  # on the gradient's norm
    weight_decay: float = 0.0  # of the weight matrices, as in AdamW
    rival: float = -math.inf  # the score of the model that this one must beat
    min_steps: int = 200

    WARM_UP_STEPS: ClassVar = 30
    # The last weights are the least noisy, so earlier ones must beat them by so many nats.
    LAST_WEIGHTS_MARGIN: ClassVar = 0.003

    def factor(self, step: int, history: History) -> float:
        """The multiple of `learning_rate` at this step."""
        return min(step / self.WARM_UP_STEPS, 1 - (step - 1) / self.steps)

    def averaging(self, step: int) -> float:
        """The newest weights' share in those that are validated and kept."""
        return 1.0

    def is_done(self, step: int, history: History) -> bool:
        return step >= self.min_steps and history.best < self.rival


@dataclass(frozen=True)
class UntilPlateau(Schedule):
    """Goes on while the score rises, on averaged weights. Each stall lowers the learning rate."""

    patience: int = 250  # steps without progress
    half_life: float = 97.0  # steps without progress that halve the learning rate

    LAST_WEIGHTS_MARGIN: ClassVar = 0.0
    AVERAGING: ClassVar = 0.04

    def factor(self, step: int, history: History) -> float:
        return 0.5 ** (history.stalls * self.check_every / self.half_life)

    def averaging(self, step: int) -> float:
        return max(self.AVERAGING, 3 / (step + 2))

    def is_done(self, step: int, history: History) -> bool:
        """Whether the score has stopped rising, or rises too slowly to catch the rival."""
        checks, records = math.ceil(self.patience / self.check_every), history.records
        if len(records) > checks and history.best < records[-1 - checks] + 2 * MIN_GAIN:
            return True
        return step >= self.min_steps and history.best + 3 * history.rise(1 / 2) < self.rival


@torch.no_grad()
def _set_weights(parameters: list[Tensor], vector: Tensor) -> None:
    """In place, since a CUDA graph holds their addresses."""
    for parameter, part in zip(
        parameters, vector.split([p.numel() for p in parameters]), strict=True
    ):
        parameter.copy_(part.view_as(parameter))


@torch.enable_grad()
def fit(
    network: nn.Module,
    objective: Callable[[], Tensor],
    validate: Callable[[], float],
    schedule: Schedule,
    rng: Rng,
    *,
    after_step: Callable[[int, float], None] | None = None,
    replayable: bool = False,
    label: str = "fitting",
) -> History:
    """Raise `objective`, and leave the network with the weights that `validate` scored best.

    `objective` draws a batch, and returns (trials,). All trials stop at one step, so the
    validation rows choose a single number. `after_step` gets the step and its learning rate.
    A `replayable` objective meets the terms of `Replay`, and runs as a graph on a GPU.
    """
    optimizer = BatchedAdam(network.parameters(), schedule.learning_rate, schedule.clip)
    parameters, replay, history = optimizer.parameters, Replay([rng], replayable), History()
    matrices = [p for name, p in network.named_parameters() if "weight" in name]
    best = parameters_to_vector(parameters).detach()
    averaged, shrinkage = best.clone(), best.new_ones(())

    def descend() -> tuple[Tensor, ...]:
        optimizer.descend(-objective())
        for matrix in matrices if schedule.weight_decay else ():
            matrix.data.mul_(shrinkage)
        return ()

    for step in tqdm(range(1, schedule.steps + 1), label, leave=False, disable=None, delay=1):
        factor = schedule.factor(step, history)
        optimizer.scale_learning_rates(factor)
        shrinkage.fill_(1 - schedule.weight_decay * schedule.learning_rate * factor)
        with float32_products(rng.device):
            replay(descend)
        is_last, share = step == schedule.steps, schedule.averaging(step)
        is_check = is_last or step % schedule.check_every == 0
        with torch.no_grad():
            if after_step:
                after_step(step, schedule.learning_rate * factor)
            if is_check or share < 1:
                newest = parameters_to_vector(parameters)
                averaged.lerp_(newest, share)
            if not is_check:
                continue
            _set_weights(parameters, averaged)
            score = validate()
            _set_weights(parameters, newest)
        score = score if math.isfinite(score) else -math.inf
        if score > history.best - schedule.LAST_WEIGHTS_MARGIN * is_last:
            best = averaged.clone()
        history.add(step, score)
        if schedule.is_done(step, history):
            break
    _set_weights(parameters, best)
    return history


def validation_count(rows: int) -> int:
    """How many of its first rows `fit_rows` validates on."""
    return min(MAX_VALIDATION_ROWS, rows // 10 + 1)


def fit_rows(
    network: nn.Module,
    log_likelihood: Callable[..., Tensor],
    columns: Sequence[Tensor],
    batch_size: int,
    schedule: Schedule,
    rng: Rng,
    *,
    row_weights: Tensor | None = None,
    replayable: bool = False,
    label: str = "fitting",
) -> History:
    """`fit` by maximum likelihood, for one trial. The first tenth of the rows validates.

    `columns` are tensors (rows, ...), and `log_likelihood` maps a batch of each to (batch,).
    """
    rows, held_out = len(columns[0]), validation_count(len(columns[0]))

    def objective() -> Tensor:
        batch = held_out + rng.indices(rows - held_out, batch_size)[0]
        terms = log_likelihood(*(column[batch] for column in columns))
        return (terms if row_weights is None else terms * row_weights[batch]).mean()[None]

    def validate() -> float:
        return float(log_likelihood(*(column[:held_out] for column in columns)).mean())

    return fit(network, objective, validate, schedule, rng, replayable=replayable, label=label)
