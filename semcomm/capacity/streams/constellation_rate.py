"""The rates of one constellation, as it is or shaped."""

import math

from scipy import optimize

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import NumericalSolver
from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.base import StreamMethod
from semcomm.capacity.streams.constellation_shaping import shaped
from semcomm.capacity.streams.markov_shaping import markov_shaped
from semcomm.capacity.streams.processes import SymbolProcess
from semcomm.capacity.streams.scoring import SYMBOLS_PER_POINT, Scorer
from semcomm.capacity.streams.sender import Scored, Sender
from semcomm.channels.constellation_rates import exact_rates
from semcomm.constellations.modulations import Modulation
from semcomm.constellations.rates import normalised_gmi
from semcomm.constellations.shaping import Shaping
from semcomm.errors import require
from semcomm.estimate import Estimate
from semcomm.result import Quantity, Trial


def _by_quadrature(sender: Sender, process: SymbolProcess) -> Scored | None:
    """None where the channel's law doesn't allow it."""
    sent = process.constellation
    if (exact := exact_rates(sender.channel.law, sent.points, sent.probability)) is None:
        return None
    rate, gmi, square = (max(0.0, float(part)) for part in exact)
    bitwise = {"gmi": min(gmi, rate)} if sent.is_labelled else {}
    estimate = Estimate(rate, above=0.0, ceiling=sent.entropy, achievable=bitwise, is_exact=True)
    ngmi = Quantity("ngmi", normalised_gmi(gmi, sent.entropy, len(sent)), unit="", kind="exact")
    quantities = [Quantity("achieved", rate, kind="exact"), *[ngmi] * sent.is_labelled]
    quantities.append(Quantity("dispersion", max(0.0, square - rate**2), None, "nats²", "exact"))
    return Scored(process, Trial(sender.seed, estimate, quantities))


def _gap_to_shannon(problem: Problem, found: Estimate) -> list[Quantity]:
    """How much less power would carry the objective's rate at capacity, if that has a formula."""
    law, power = problem.channel.law, problem.constraint.power_alone
    target = found.achievable.get("gmi", 0.0) if problem.objective == "gmi" else found.value
    if power is None or not law.is_solvable(problem.constraint) or not target > 1e-4:
        return []

    def excess(gap_db: float) -> float:
        lower = Constraint(power=power * 10 ** (-gap_db / 10))
        truth = law.reference(lower, NumericalSolver(lower, gap=1e-3))
        return truth.lower - target if truth and truth.lower == truth.upper else math.nan

    if not excess(0) > 0 > excess(widest := 10 * math.log10(power / 1e-6)):
        return []
    gap = optimize.brentq(excess, 0, widest, xtol=1e-4)
    return [Quantity("gap_to_shannon", gap, None, "dB", "exact" if found.is_exact else "estimate")]


class ConstellationRate(StreamMethod):
    """What `Qam` and its kin carry. The interval is that of their rate, not of the capacity."""

    has_labels = True

    def __init__(self, modulation: Modulation) -> None:
        super().__init__(modulation.symbols)
        self.modulation, self.description = modulation, modulation.description

    def _start(self, problem: Problem) -> SymbolProcess:
        shape = self.modulation.constellation(problem.channel.input_dim)
        require(
            shape.dimensions == problem.channel.input_dim,
            f"these points have {shape.dimensions} real dimensions, and the channel's input has "
            f"{problem.channel.input_dim}; model=pam has 1, psk 2, and qam 2 or 4",
        )
        if problem.constraint.nonnegative:
            shape = shape.changed(shape.points - shape.points.min(0).clip(max=0))
        return SymbolProcess(problem.constraint, shape)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        shape = self._start(problem).shape
        require(
            shape.is_labelled or problem.objective != "gmi",
            "objective=gmi needs labels of whole bits: a power of two of points, and for points of "
            "your own their labels",
        )
        rows = min(self.symbols, problem.channel.rows_left / problem.trials)
        require(
            rows >= SYMBOLS_PER_POINT * len(shape),
            f"model.symbols and channel.max_rows must allow {SYMBOLS_PER_POINT} rows a point",
        )

    def trial(self, scorer: Scorer) -> Scored:
        sender, name = scorer.sender, self.modulation.shaping
        process = self._start(sender.problem)
        is_markov = name == "probabilistic" and sender.objective == "mi" and sender.has_memory
        if is_markov and scorer.states is None:
            process = markov_shaped(scorer, process)[0]
        elif name != "none":
            process = shaped(scorer, process, Shaping.named(name, self.modulation.steps))
        found = _by_quadrature(sender, process) or scorer.scored(process)
        rows = [*found.trial.quantities, *_gap_to_shannon(sender.problem, found.trial.estimate)]
        return found._replace(trial=found.trial._replace(quantities=rows))
