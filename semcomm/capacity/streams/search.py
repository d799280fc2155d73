"""The capacity of a black box with memory, and the evidence that no better input exists."""

import math
from dataclasses import replace

import numpy as np

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.base import StreamMethod
from semcomm.capacity.streams.finite_state import by_table, distinct_inputs
from semcomm.capacity.streams.linear import LinearFit, best_spectrum
from semcomm.capacity.streams.markov_shaping import markov_shaped
from semcomm.capacity.streams.processes import GaussianProcess, Process, SymbolProcess, uniform_grid
from semcomm.capacity.streams.residuals import MAX_MISFIT
from semcomm.capacity.streams.scoring import MIN_GAIN, SYMBOLS_PER_POINT, Scorer
from semcomm.capacity.streams.sender import Scored, Sender
from semcomm.capacity.streams.water_filled import (
    FREQUENCIES,
    by_linear_model,
    gaussian_calls,
    water_filled,
)
from semcomm.constellations.constellation import MAX_POINTS
from semcomm.errors import require
from semcomm.receivers.sources import codes_of

LEVELS = (2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256)
MAX_GRID_DIMENSIONS = 8
RECEIVER_TAPS = 49  # of the input's filter; sharper edges would need a longer equaliser
WHITE_PART = 6  # one in so many rows goes to the first linear model
MAX_MARKOV_GAIN = 0.02  # nats, for a source's memory to count as gaining nothing
MAX_OUTCOMES = 256


def _allows_gaussian(constraint: Constraint) -> bool:
    return constraint.power is not None and not constraint.nonnegative


def _ceiling(sender: Sender) -> float:
    """From the probe: the entropy of few outputs, or a linear model at the largest variance."""
    if sender.probe.calls is None or sender.probe.has_state:
        return math.inf
    (x, y), constraint = sender.probe.calls, sender.constraint
    if (outcomes := codes_of(y.reshape(-1, y.shape[2]), MAX_OUTCOMES)) is not None:
        # An output that is rare here may stand for others that another input would bring.
        counts = np.bincount(outcomes)
        return math.log(len(counts)) if counts.min() > 0.01 * counts.mean() else math.inf
    low, high = constraint.interval
    largest = (high - low) / 2 if x.shape[2] == 1 else high
    if math.isinf(variance := min(constraint.power or math.inf, largest**2)):
        return math.inf
    fit = LinearFit([(x[None], y[None])])
    if fit.misfit(x[None], y[None]) >= MAX_MISFIT:
        return math.inf
    margin = 3 * math.sqrt(fit.inputs / fit.rows) + 2 * MAX_MISFIT
    upper = best_spectrum(fit.gains(FREQUENCIES), variance)[1] + margin
    # A model that takes a part of the signal for noise falls short of what the repeats show.
    return upper if upper > 0.75 * sender.probe.repeatable else math.inf


def _best_grid(scorer: Scorer) -> tuple[SymbolProcess, float]:
    """Levels are added while they pay."""
    sender = scorer.sender
    size, constraint = sender.channel.input_dim, sender.constraint
    best = uniform_grid(2, size, constraint)
    rate = scorer.rate(best)
    for levels in LEVELS[1:]:
        if levels**size > min(MAX_POINTS, sender.search_rows // SYMBOLS_PER_POINT):
            break
        if (
            not (found := scorer.rate(grid := uniform_grid(levels, size, constraint)))
            > rate + MIN_GAIN
        ):
            break
        best, rate = grid, found
    return scorer.backed_off(best, rate)


def _best_gaussian(
    scorer: Scorer, white: GaussianProcess, fit: LinearFit | None
) -> tuple[Process, float]:
    flat, rate = scorer.backed_off(white, scorer.rate(white))
    if fit is None or flat.backoff < 1:
        return flat, rate
    found = scorer.rate(filled := water_filled(flat, fit, RECEIVER_TAPS))
    # Water-filling is best on a nearly linear channel, even where the gain is too small to measure.
    return (filled, found) if found > rate - 2 * scorer.sender.search_rows**-0.5 else (flat, rate)


def _as_capacity(found: Scored, ceiling: float, above: float = math.inf) -> Scored:
    """An input's rate, whose own top says nothing about other inputs."""
    estimate = found.trial.estimate
    # A receiver is as good as can be where the rate is the input's entropy.
    receiver = min(estimate.above, max(0.0, estimate.ceiling - estimate.value))
    estimate = replace(estimate, above=receiver + above, ceiling=ceiling)
    return found._replace(trial=found.trial._replace(estimate=estimate))


def _by_markov_source(scorer: Scorer, start: SymbolProcess) -> Scored:
    """For all the inputs that the channel tells apart. If memory gains nothing, no source can."""
    process, gain = markov_shaped(scorer, start)
    above = MIN_GAIN + 2 * gain if gain < MAX_MARKOV_GAIN else math.inf
    ceiling = min(_ceiling(scorer.sender), math.log(len(start.shape)))
    return _as_capacity(scorer.scored(process), ceiling, above)


class BestStream(StreamMethod):
    """The capacity lim max I(X₁…Xₙ; Y₁…Yₙ) / n of a channel with memory, from its samples alone.

    The input is a Gaussian process that is water-filled over a fitted linear model, or a few points
    with a learned Markov source. The interval has a narrow top only where a fitted model passes its
    checks, or where the channel tells few inputs apart and a source with memory gains nothing.
    Otherwise the result is a `lower_bound`, flagged `model_limited`.

    Args:
        symbols: About how many rows a trial sends through the channel.

    References:
        D. M. Arnold, H.-A. Loeliger, P. O. Vontobel, A. Kavčić and W. Zeng, "Simulation-based
        computation of information rates for channels with memory", IEEE Transactions on
        Information Theory 52(8), 2006.

    Examples:
        >>> import semcomm
        >>> search = semcomm.BestStream(symbols=200_000)
        >>> result = semcomm.channel_capacity(semcomm.Isi([1, -1]), snr_db=0, model=search)
        >>> round(result.value, 2), round(result["lower"], 2)
        (0.37, 0.37)
    """

    seeks_capacity = True

    def check(self, problem: Problem) -> None:
        super().check(problem)
        require(
            problem.channel.input_dim <= MAX_GRID_DIMENSIONS
            or _allows_gaussian(problem.constraint),
            f"with memory, more than {MAX_GRID_DIMENSIONS} real inputs need constraint.power, and "
            "inputs of either sign",
        )

    def trial(self, scorer: Scorer) -> Scored:
        sender, states = scorer.sender, scorer.states
        constraint, size = sender.constraint, sender.channel.input_dim
        white, fit = GaussianProcess.white(size, constraint), None
        if states is not None and states.is_linear and constraint.power_alone:
            return states.scored(white, seeks_capacity=True)
        if states is None and _allows_gaussian(constraint):
            first = gaussian_calls(sender, white, sender.final_rows // WHITE_PART)
            fit = LinearFit([first])
            if constraint.power_alone and (found := by_linear_model(sender, white, first, fit)):
                return found
        if states is None and (inputs := distinct_inputs(sender)):
            return by_table(sender, inputs) or _by_markov_source(scorer, inputs.process)

        candidates: list[tuple[Process, float]] = []
        # The states' linear models give the rate of a Gaussian input only if it isn't clipped.
        if _allows_gaussian(constraint) and not (states and constraint.peak):
            gaussian, rate = _best_gaussian(scorer, white, fit)
            # It wins a tie, since it needs no further search.
            candidates.append((gaussian, rate + 2 * sender.search_rows**-0.5))
        if size <= MAX_GRID_DIMENSIONS:
            candidates.append(_best_grid(scorer))
        require(candidates, "with a state for each call, so many inputs can have no peak limit")
        best = max(candidates, key=lambda pair: pair[1])[0]
        if isinstance(best, SymbolProcess) and states is None:
            best = markov_shaped(scorer, best)[0]
        return _as_capacity(scorer.scored(best), _ceiling(sender))
