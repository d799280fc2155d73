"""Training a network for as long as it gains on held-out rows."""

import math

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from semcomm.compute.batched import BatchedAdam
from semcomm.errors import TrainingFailed
from semcomm.mi.folds import Folds
from semcomm.mi.method import FitSettings
from semcomm.mi.networks import Encoder, Network
from semcomm.mi.scoring import BLOCK, blocks
from semcomm.randomness import Rng

CHECK_EVERY = 50  # steps; fewer where few rows are soon learned by heart
MAX_CHECKED = 4096  # rows of each fold
AVERAGING = 0.04  # the newest weights' share in the running average
SLOWING = 0.7  # of the learning rate, at each check without a gain
EXPLORING = 400  # steps over which the lasso sets in: some inputs matter only with others
MIN_STEPS = 200  # before a rival's lead ends the training
GAIN = 1e-3  # nats


@torch.no_grad()
def _validated(network: Network, weights: Tensor, folds: Folds) -> float:
    """The network's mean objective on held-out rows, if it had these weights."""
    rows, own = folds.held_out[:, :MAX_CHECKED], parameters_to_vector(network.parameters())
    vector_to_parameters(weights, network.parameters())
    value = torch.stack([network.objective(block) for block in blocks(rows, BLOCK)]).mean()
    vector_to_parameters(own, network.parameters())
    return float(value.nan_to_num(-math.inf, -math.inf, -math.inf))


def _is_done(records: list[float], interval: int, patience: int, rival: float) -> bool:
    """Whether the best value has stopped rising, or rises too slowly to catch the rival."""
    checks = math.ceil(patience / interval)
    if len(records) > checks and records[-1] < records[-1 - checks] + 2 * GAIN:
        return True
    return len(records) * interval >= MIN_STEPS and records[-1] + 3 * _rise(records, 1 / 2) < rival


def _rise(records: list[float], share: float) -> float:
    """Over the last `share` of the checks."""
    return records[-1] - records[max(0, len(records) - 1 - math.ceil(share * len(records)))]


def train(
    network: Network, folds: Folds, settings: FitSettings, rng: Rng, rival: float
) -> tuple[dict[int, float], float]:
    """Leave the network at its best. Returns each check's value, and the gain of the last ones.

    All folds stop at one step, so the held-out rows choose a single number, and stay fair judges.
    """
    optimizer = BatchedAdam(network.parameters(), settings.learning_rate, settings.clip)
    encoders = [part for part in network.modules() if isinstance(part, Encoder)]
    mean = parameters_to_vector(optimizer.parameters).detach()
    rows, pace = folds.training.shape[1], 1.0
    size = min(settings.batch_size, rows)
    interval = min(CHECK_EVERY, max(10, 2 * rows // size))
    batches: list[Tensor] = []
    history: dict[int, float] = {}
    records: list[float] = []
    for step in range(1, settings.steps + 1):
        if not batches:
            order = folds.training.gather(1, rng.permutation(rows))
            batches = list(order.unfold(1, size, size).unbind(1))
        optimizer.descend(-network.objective(batches.pop()))
        with torch.no_grad():
            for encoder in encoders:
                encoder.shrink(settings.learning_rate * pace * min(1, step / EXPLORING))
            mean.lerp_(parameters_to_vector(optimizer.parameters), max(AVERAGING, 3 / (step + 2)))
        if step % interval and step < settings.steps:
            continue
        history[step] = value = _validated(network, mean, folds)
        record = records[-1] if records else -math.inf
        if value > record:
            best = mean.clone()
        elif not records:
            raise TrainingFailed(step)
        if value < record + GAIN:
            pace *= SLOWING ** (interval / CHECK_EVERY)
            optimizer.scale_learning_rates(pace)
        records.append(max(record, value))
        if _is_done(records, interval, settings.patience, rival):
            break
    vector_to_parameters(best, network.parameters())
    return history, _rise(records, 1 / 4)
