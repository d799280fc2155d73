"""The capacity of a black box with memory, and the evidence that no better input exists."""

import math
from dataclasses import replace

import numpy as np

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.base import StreamMethod
from semcomm.capacity.streams.finite_state import by_finite_model, distinct_inputs
from semcomm.capacity.streams.linear import LinearFit, Samples, best_spectrum, gaussian_rates
from semcomm.capacity.streams.markov_shaping import markov_shaped
from semcomm.capacity.streams.processes import GaussianProcess, Process, SymbolProcess, uniform_grid
from semcomm.capacity.streams.residuals import MAX_MISFIT
from semcomm.capacity.streams.scoring import MIN_GAIN, SYMBOLS_PER_POINT, Scorer
from semcomm.capacity.streams.simulation import Scored, Simulation
from semcomm.constellations.constellation import MAX_POINTS
from semcomm.errors import require
from semcomm.estimate import Estimate
from semcomm.receivers.sources import codes_of
from semcomm.result import Quantity, Trial

LEVELS = (2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256)
MAX_GRID_DIMENSIONS = 8
FREQUENCIES = 4096
# Taps of the input's filter. Sharp edges cost the fitted model nothing, but need a long receiver.
MODEL_TAPS, RECEIVER_TAPS = 1025, 49
WHITE_STREAMS = 8
MAX_MARKOV_GAIN = 0.02  # nats, for a source's memory to count as gaining nothing
MAX_OUTCOMES = 256


def _allows_gaussian(constraint: Constraint) -> bool:
    return constraint.power is not None and not constraint.nonnegative


def _gaussian_calls(simulation: Simulation, process: GaussianProcess, rows: int) -> Samples:
    calls, length = simulation.framing.layout(rows)
    x = process.draw(calls * length, simulation.random).inputs.reshape(calls, length, -1)
    x, y = simulation.calls(x)
    return x[None], y[None]


def _water_filled(start: GaussianProcess, fit: LinearFit, taps: int) -> GaussianProcess:
    return start.with_spectrum(best_spectrum(fit.gains(FREQUENCIES), start.power)[0], taps)


def _by_linear_model(
    simulation: Simulation, white: GaussianProcess, first: Samples, fit: LinearFit
) -> Scored | None:
    """Water-filling, if the model also fits the stream that is sent with that spectrum."""
    process = _water_filled(white, fit, MODEL_TAPS)
    # Some rows are kept back, in case it doesn't.
    rows = simulation.final_rows if math.isinf(simulation.limit) else simulation.final_rows * 2 // 3
    final = _gaussian_calls(simulation, process, rows)
    fit = LinearFit([first, final], fit.reach * 3 // 2)
    if (misfit := fit.misfit(*final)) >= MAX_MISFIT:
        return None
    gains, spectrum = fit.gains(FREQUENCIES), process.spectrum(FREQUENCIES)
    rate, upper = float(gaussian_rates(gains, spectrum)[0]), best_spectrum(gains, process.power)[1]
    # The variance of the information density is Σ SNR / (1 + SNR), over the parallel channels.
    dispersion = np.trace(
        np.linalg.solve(np.eye(fit.inputs) + gains @ spectrum, gains @ spectrum), 0, 2, 3
    )
    stderr = math.sqrt(max(0.0, dispersion.real.mean()) / fit.rows)
    bias = fit.weights / fit.rows
    estimate = Estimate(rate - bias / 2, stderr, bias, max(0.0, upper - rate) + bias + 2 * misfit)
    note = (
        f"The input is {process}, water-filled over a linear model with Gaussian noise, whose "
        "residuals pass their checks."
    )
    return Scored(
        process,
        Trial(simulation.seed, estimate, [Quantity("upper_estimate", upper, stderr)]),
        (note,),
    )


def _ceiling(simulation: Simulation) -> float:
    """From the probe: the entropy of few outputs, or a linear model at the largest variance."""
    if simulation.probe.calls is None:
        return math.inf
    (x, y), constraint = simulation.probe.calls, simulation.constraint
    outcomes = codes_of(y.reshape(-1, y.shape[2]), MAX_OUTCOMES)
    if outcomes is not None and not simulation.probe.has_state:
        # An output that is rare here may stand for others that another input would bring.
        counts = np.bincount(outcomes)
        return math.log(len(counts)) if counts.min() > 0.01 * counts.mean() else math.inf
    low, high = constraint.interval
    variance = min(
        constraint.power or math.inf, ((high - low) / 2 if x.shape[2] == 1 else high) ** 2
    )
    if simulation.probe.has_state or math.isinf(variance):
        return math.inf
    fit = LinearFit([(x[None], y[None])])
    if fit.misfit(x[None], y[None]) >= MAX_MISFIT:
        return math.inf
    return (
        best_spectrum(fit.gains(FREQUENCIES), variance)[1]
        + 3 * math.sqrt(fit.inputs / fit.rows)
        + 2 * MAX_MISFIT
    )


def _best_grid(scorer: Scorer) -> tuple[SymbolProcess, float]:
    """Levels are added while they pay."""
    simulation = scorer.simulation
    size, constraint = simulation.channel.input_dim, simulation.constraint
    best = uniform_grid(2, size, constraint)
    rate = scorer.rate(best)
    for levels in LEVELS[1:]:
        if levels**size > min(MAX_POINTS, simulation.search_rows // SYMBOLS_PER_POINT):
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
    found = scorer.rate(filled := _water_filled(flat, fit, RECEIVER_TAPS))
    # Water-filling is best on a nearly linear channel, even where the gain is too small to measure.
    return (
        (filled, found) if found > rate - 2 * scorer.simulation.search_rows**-0.5 else (flat, rate)
    )


def _as_capacity(found: Scored, ceiling: float, above: float = math.inf) -> Scored:
    """An input's rate, whose own top says nothing about other inputs."""
    estimate = found.trial.estimate
    # A receiver is as good as can be where the rate is the input's entropy.
    receiver = min(estimate.above, max(0.0, estimate.ceiling - estimate.value))
    estimate = replace(estimate, above=receiver + above, ceiling=ceiling)
    return found._replace(trial=found.trial._replace(estimate=estimate))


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
        simulation, states = scorer.simulation, scorer.states
        constraint, size = simulation.constraint, simulation.channel.input_dim
        white, fit = GaussianProcess.white(size, constraint), None
        is_signed_power = _allows_gaussian(constraint)
        if states is not None and states.is_linear and constraint.power_alone:
            return states.scored(white, seeks_capacity=True)
        if states is None and is_signed_power:
            first = _gaussian_calls(
                simulation,
                white,
                min(WHITE_STREAMS * simulation.search_rows, simulation.final_rows // 4),
            )
            fit = LinearFit([first])
            is_linear = constraint.power_alone and fit.misfit(*first) < MAX_MISFIT
            if is_linear and (found := _by_linear_model(simulation, white, first, fit)):
                return found

        ceiling = _ceiling(simulation)
        if states is None and (inputs := distinct_inputs(simulation)):
            if found := by_finite_model(simulation, inputs):
                return found
            process, gain = markov_shaped(scorer, inputs.process)
            above = MIN_GAIN + 2 * gain if gain < MAX_MARKOV_GAIN else math.inf
            return _as_capacity(
                scorer.scored(process), min(ceiling, math.log(len(process.shape))), above
            )

        has_grid = size <= MAX_GRID_DIMENSIONS
        grid, rate = _best_grid(scorer) if has_grid else (None, -math.inf)
        if is_signed_power:
            gaussian, other = _best_gaussian(scorer, white, fit)
            if grid is None or other > rate - 2 * simulation.search_rows**-0.5:
                return _as_capacity(scorer.scored(gaussian), ceiling)
        assert grid is not None
        return _as_capacity(
            scorer.scored(grid if states else markov_shaped(scorer, grid)[0]), ceiling
        )
