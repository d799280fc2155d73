"""The outage rate: what all but a share of the fades support, when a codeword sees only one."""

import math
from dataclasses import replace

import numpy as np

from semcomm.capacity.problem import Problem
from semcomm.capacity.result import CapacityResult
from semcomm.channels import Rician
from semcomm.channels.constellation_rates import exact_rates
from semcomm.estimate import Estimate, Kind
from semcomm.randomness import Rng
from semcomm.result import Quantity

MIN_OUTAGES = 5  # states below the quantile, for it to be known


def outage_rate(halves: np.ndarray, share: float, is_lower_bound: bool) -> Quantity:
    """From the measured rates (2, states) of the two halves of each call.

    The error of measurement spreads the rates, and that of a half has twice the variance. So the
    quantile's squared distance from the mean is extrapolated to no error at all.
    """
    rates, mean = halves.mean(0), halves.mean()
    whole, half = (np.quantile(each, share) - mean for each in (rates, halves))
    value = mean + math.copysign(math.sqrt(max(0.0, 2 * whole**2 - half**2)), whole)
    error = math.sqrt(share * (1 - share) / len(rates))
    low, high = np.quantile(rates, np.clip([share - 2 * error, share + 2 * error], 0, 1))
    found = Estimate(max(0.0, float(value)), float(high - low) / 4, above=0.0).checked()
    is_scarce = len(rates) * min(share, 1 - share) < MIN_OUTAGES
    kind: Kind = "lower_bound" if is_lower_bound else "estimate"
    flag = "data_limited" if is_scarce else found.flag
    return Quantity("outage_rate", found.value, found.stderr, kind=kind, flag=flag)


def _of_fading(
    problem: Problem, law: Rician, result: CapacityResult, share: float
) -> list[Quantity]:
    """Every input's rate rises with |h|, so its outage rate is its rate at that quantile of |h|."""
    faded, rows = law.at_outage(share), []
    if (power := problem.constraint.power_alone) is not None:
        rows.append(Quantity("outage_capacity", faded.capacity(power), kind="exact"))
    if result.learned_input is None:
        return [replace(row, metric="outage_rate") for row in rows] + rows
    for seed, table in result.learned_input.groupby("seed"):
        points, probability = np.array(table[["x1", "x2"]]), np.array(table["probability"])
        if result.kind == "exact" and (exact := exact_rates(faded, points, probability)):
            rate = exact.gmi if problem.objective == "gmi" else exact.mi
            rows.append(Quantity("outage_rate", float(rate), kind="exact", seed=int(seed)))
        elif sampled := faded.rate(points, probability, Rng(int(seed), problem.device, "outage")):
            rows.append(Quantity("outage_rate", *sampled, seed=int(seed)))
    return rows


def with_outage(problem: Problem, result: CapacityResult) -> CapacityResult:
    """Adds `outage_rate`, if it was asked for and the search didn't measure it."""
    if (share := problem.evaluation.outage) is None or "outage_rate" in result:
        return result
    if isinstance(law := problem.channel.law, Rician):
        added = _of_fading(problem, law, result, share)
        return replace(result, quantities=(*result.quantities, *added))
    rate = result["gmi"] if problem.objective == "gmi" else result.value
    row = Quantity("outage_rate", rate, result.stderr, kind=result.kind, flag=result.flag)
    note = "No state that lasts for a whole call was found, so the outage rate is the rate itself."
    return replace(result, quantities=(*result.quantities, row), notes=(*result.notes, note))
