"""What a constellation carries on independent channel uses, as the numbers of a result."""

import math

import numpy as np
from scipy import optimize, special

from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import NumericalSolver
from semcomm.capacity.problem import Problem
from semcomm.capacity.streams.base import Bench
from semcomm.capacity.streams.markov_shaping import Constellation
from semcomm.channels.constellation_rates import exact_rates
from semcomm.constellations.rates import normalised_gmi
from semcomm.estimate import Kind
from semcomm.randomness import Rng
from semcomm.receivers.memoryless import gaussian_receiver, learned_receiver
from semcomm.result import Quantity, Result

MAX_SCORES = 2**29  # symbols × points

Found = dict[str, tuple[float, float | None]]  # metric -> nats and their standard error


def _sampled(bench: Bench, sent: Constellation, count: int) -> tuple[Found, float]:
    """By the better of the two receivers; and the variance of its information density."""
    probability = sent.source.marginal
    drawn = sent.draw(min(count, MAX_SCORES // len(probability)), bench.random)
    assert drawn.symbols is not None
    given = sent.points, probability, drawn.symbols, bench.send(drawn.inputs)
    plain = gaussian_receiver(*given)
    learned = learned_receiver(*given, Rng(bench.seed, "cpu", "receivers"))
    terms = {
        "estimate": max(plain.symbol, learned.symbol, key=np.mean),
        "rate_gaussian": plain.symbol,
    }
    terms |= {"gmi": max(plain.bits, learned.bits, key=np.mean), "gmi_gaussian": plain.bits}
    densities = {name: part - np.log(probability)[drawn.symbols] for name, part in terms.items()}
    found: Found = {name: (d.mean(), d.std() / len(d) ** 0.5) for name, d in densities.items()}
    return found, float(densities["estimate"].var())


def independent_rates(bench: Bench, sent: Constellation, count: int) -> Result:
    """Exact where the channel's law allows, and otherwise from `count` samples."""
    probability, seed = sent.source.marginal, bench.seed
    exact = exact_rates(bench.channel.law, sent.points, probability)
    kind: Kind = "estimate" if exact is None else "exact"
    if exact is None:
        found, variance = _sampled(bench, sent, count)
    else:
        mi, gmi, square = map(float, exact)
        found, variance = (
            {"estimate": (mi, None), "achieved": (mi, None), "gmi": (gmi, None)},
            square - mi**2,
        )
    quantities = {
        name: Quantity(name, max(0.0, float(value)), stderr, kind=kind, seed=seed)
        for name, (value, stderr) in found.items()
        if sent.is_labelled or "gmi" not in name
    }
    if sent.is_labelled:
        entropy = float(special.entr(probability).sum())
        ngmi = normalised_gmi(quantities["gmi"].value or 0.0, entropy, len(probability))
        quantities["ngmi"] = Quantity("ngmi", ngmi, None, "", kind, seed=seed)
    quantities["dispersion"] = Quantity(
        "dispersion", max(0.0, variance), None, "nats²", kind, seed=seed
    )
    value, stderr = (
        float(part or 0.0) for part in (quantities["estimate"].value, found["estimate"][1])
    )
    low, high = max(0.0, value - 2 * stderr), value + 2 * stderr
    return Result(value, low, high, stderr, kind, quantities=tuple(quantities.values()))


def gap_to_shannon(problem: Problem, rate: Result, seed: int) -> list[Quantity]:
    """How much less power would carry this rate at capacity, where that has a formula."""
    law, power = problem.channel.law, problem.constraint.power_alone
    target = rate.metrics.get("gmi" if problem.objective == "gmi" else "estimate", 0.0)
    if power is None or not law.is_solvable(problem.constraint) or target < 1e-4:
        return []

    def excess(gap_db: float) -> float:
        lower = Constraint(power=power * 10 ** (-gap_db / 10))
        truth = law.reference(lower, NumericalSolver(lower, gap=1e-3))
        return truth.lower - target if truth and truth.lower == truth.upper else math.nan

    if not excess(0) > 0 > excess(widest := 10 * math.log10(power / 1e-6)):
        return []
    gap = optimize.brentq(excess, 0, widest, xtol=1e-4)
    return [Quantity("gap_to_shannon", gap, None, "dB", rate.kind, seed=seed)]
