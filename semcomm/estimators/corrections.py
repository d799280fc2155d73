"""The rate of an input from two fitted densities, corrected for what each of them misses.

For any q and r, I(X;Y) = E[ln q(y | x) - ln r(y)] + E D(p(· | x)‖q(· | x)) - D(p_Y‖r). Spacings
give both divergences: the first from many outputs of one input, the second from all outputs.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from semcomm.compute.batched import take_rows
from semcomm.estimators.base import InputAndChannel, SampleMean
from semcomm.estimators.density import Density
from semcomm.estimators.spacings import GAP_VARIANCE, joint_entropy
from semcomm.fitting.scaling import dequantised
from semcomm.randomness import Rng, draw_indices

# (x, y) -> what q is given, what r is given, and what both predict
Split = Callable[[Tensor, Tensor], tuple[Tensor, Tensor, Tensor]]

ROWS_PER_SAMPLE = 8  # of eval.samples: these rows cost far less than a critic's pairs
MAX_ROWS = 2**24
FULL_COLUMNS = 2  # with more output columns, the rows are fewer in proportion
ROWS_AT_ONCE = 4096
MIXED_INPUTS = 512


def _in_parts(work: Callable, *samples: Tensor) -> tuple[Tensor, ...]:
    parts = map(work, *(sample.split(ROWS_AT_ONCE, 1) for sample in samples))
    return tuple(torch.cat(part, 1) for part in zip(*parts, strict=True))


def _evenly(experiment: InputAndChannel, count: int, rng: Rng) -> Tensor:
    """(trials, count, d): inputs at evenly spaced levels of the law."""
    points, probability, _ = experiment
    levels = (torch.arange(count, device=rng.device) + rng.uniform(rng.trials, 1)) / count
    index = torch.searchsorted(probability.cumsum(1), levels.double())
    return take_rows(points, index.clamp(max=points.shape[1] - 1)).float()


def _misfit(y: Tensor, log_density: Tensor, scores: Tensor) -> Tensor:
    """(groups,): D(law of y‖fitted density), from below, for samples (groups, n, d).

    The entropy is taken of y itself or of its normal scores under the fit, whichever is less.
    """
    normal = (scores.square() + math.log(2 * math.pi)).sum(2).mean(1) / 2
    found = [normal - joint_entropy(scores), -log_density.mean(1) - joint_entropy(y)]
    return max(found, key=lambda misfit: float(misfit.mean().nan_to_num(-math.inf)))


def _balanced(missed: Tensor, widths: Tensor, log_density: Tensor) -> Tensor:
    """Misfits (trials, groups), as if the repeats were as typical as the independent draws.

    The control variates are ln q, and how many levels a sample lies on and how narrow they are:
    both fits miss much at a clipped level, and that must cancel. Rows are draws, then repeats.
    """
    is_level = widths > 0
    marks = [is_level.sum(2).double(), widths.where(is_level, 1).log().sum(2), log_density]
    drawn, repeated = torch.stack(marks, 2).chunk(2, 1)
    surplus = repeated.unflatten(1, (missed.shape[1], -1)).mean(2) - drawn.mean(1, keepdim=True)
    # Without noise only repeats make levels, and such a difference is no chance to correct for.
    chance = 5 * surplus.std(1, keepdim=True) / missed.shape[1] ** 0.5
    surplus = surplus * (surplus.mean(1, keepdim=True).abs() <= chance)
    centred, ridge = surplus - surplus.mean(1, keepdim=True), torch.eye(3, device=widths.device)
    slope = torch.linalg.solve_ex(
        centred.mT @ centred + 1e-3 * ridge, centred.mT @ missed[..., None]
    )
    return missed - (surplus @ slope.result)[..., 0]


def _mixed(q: Density, split: Split, experiment: InputAndChannel, y: Tensor, rng: Rng) -> Tensor:
    """ln Σ p(x) q(y | x) for as many of the first rows of y as cost two passes over all."""
    inputs, weights = experiment.points.float(), experiment.probability
    if inputs.shape[1] > 2 * MIXED_INPUTS:
        inputs = _evenly(experiment, MIXED_INPUTS, rng)
        weights = torch.full_like(inputs[..., 0], 1 / MIXED_INPUTS)
    count, found = inputs.shape[1], []
    for part in y[:, : max(64, 2 * y.shape[1] // count)].split(1 + ROWS_AT_ONCE // count, 1):
        pairs = inputs.repeat(1, part.shape[1], 1), part.repeat_interleave(count, 1)
        context, _, output = split(*pairs)
        terms = q(context, output).unflatten(1, (-1, count))
        found.append((terms + weights.log()[:, None]).logsumexp(2))
    return torch.cat(found, 1)


@torch.no_grad()
def corrected_rate(
    q: Density, r: Density, split: Split, experiment: InputAndChannel, samples: int, rng: Rng
) -> SampleMean:
    """In nats, from up to 8 × `samples` fresh outputs."""
    points, probability, send = experiment
    size = (
        min(ROWS_PER_SAMPLE // 2 * samples, MAX_ROWS) * FULL_COLUMNS // max(FULL_COLUMNS, q.columns)
    )
    groups = max(8, math.isqrt(size // 16))
    repeats = max(64, size // groups)
    size = groups * repeats

    drawn = take_rows(points, draw_indices(probability, size, rng)).float()
    repeated, order = (
        _evenly(experiment, groups, rng).repeat_interleave(repeats, 1),
        rng.permutation(size),
    )
    unshuffled = take_rows(send(take_rows(repeated, order), rng), order.argsort(1))
    y = torch.cat([send(drawn, rng), unshuffled], 1)
    is_finite = y.isfinite().all(2).all(1)
    spread = map(dequantised, y.nan_to_num(0, 0, 0), rng.each_trial())
    y, widths = map(torch.stack, zip(*spread, strict=True))

    context, known, output = split(drawn, y[:, :size])
    (given,) = _in_parts(lambda *pair: [q(*pair)], context, output)
    alone, scores = _in_parts(r.normal_scores, known, output)
    overall = zip(output[:, None], alone[:, None], scores[:, None], strict=True)
    ratio = given - alone
    value = ratio.mean(1) - torch.cat([_misfit(*trial) for trial in overall])
    variance = (ratio.var(1) + q.columns * GAP_VARIANCE) / size
    if q.columns > 1 and value.min() < math.log(2 * MIXED_INPUTS):
        # Columns taken one by one can hide that the outputs lie in clusters or on a curve.
        mixed = _mixed(q, split, experiment, y[:, :size], rng)
        rows = mixed.shape[1]
        direct, change = given[:, :rows] - mixed, alone[:, :rows] - mixed
        other = direct.mean(1).where(direct.var(1) < change.var(1), ratio.mean(1) + change.mean(1))
        noise = direct.var(1).minimum(change.var(1)) / rows
        is_better = other + 3 * noise.sqrt() < value
        value, variance = other.where(is_better, value), variance + noise * is_better

    context, _, output = split(repeated, y[:, size:])
    fitted = _in_parts(q.normal_scores, context, output)
    grouped = (part.unflatten(1, (groups, repeats)) for part in (output, *fitted))
    missed = torch.stack([_misfit(*trial) for trial in zip(*grouped, strict=True)])
    missed = _balanced(missed, widths, torch.cat([given, fitted[0]], 1))
    # Neighbouring inputs are alike, so their differences show the noise of an even sample.
    variance += missed.diff(dim=1).square().mean(1) / (2 * groups)
    value = value + missed.mean(1)
    if points.shape[1] <= 2 * MIXED_INPUTS:  # many more points stand for a continuous law
        value = value.minimum(torch.special.entr(probability).sum(1))
    return SampleMean(value.where(is_finite, torch.nan), variance.sqrt())
