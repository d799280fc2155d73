"""The rate of short codes, by the normal approximation of Polyanskiy, Poor and Verdú."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from semcomm.capacity.problem import Problem
from semcomm.capacity.result import CapacityResult
from semcomm.channels import MatrixChannel
from semcomm.channels.laws import ScalarLaw
from semcomm.result import Quantity

MAX_POINTS = 2048  # of a continuous law, which are enough for a variance


def _dispersion(problem: Problem, result: CapacityResult) -> float | None:
    """E Var(i(X;Y) | X), the variance that remains for codewords that all meet the limit."""
    law, table = problem.channel.law, result.input_law
    if table is None or "x" not in table or not isinstance(law, ScalarLaw | MatrixChannel):
        return None
    table = table[table["probability"] > 1e-9]
    table = (
        table.iloc[:: 1 + len(table) // MAX_POINTS]
        if table["probability"].nunique() == 1
        else table
    )
    points, probability = table["x"].to_numpy(), table["probability"].to_numpy()
    probability = probability / probability.sum()
    if isinstance(law, MatrixChannel):
        rows = law.transitions[points.round().astype(int)]
    elif len(points) * len(outputs := law.outputs_of(points)) < 2**26:
        rows = law.transitions(points, outputs).toarray()
    else:
        return None
    density = np.log((rows + 1e-300) / (probability @ rows + 1e-300))
    return float(probability @ ((rows * density**2).sum(1) - (rows * density).sum(1) ** 2))


def with_short_blocks(
    problem: Problem, result: CapacityResult, blocklength: int, error_rate: float
) -> CapacityResult:
    """Adds I - √(V / n) Q⁻¹(ε) + ln(n) / (2 n), for n symbols and a block error rate ε."""
    added = []
    if (variance := result.metrics.get("dispersion")) is None:
        if (variance := _dispersion(problem, result)) is None:
            note = (
                "There is no rate for short blocks here. It needs independent channel uses, and a "
                "constellation or a known scalar law."
            )
            return replace(result, notes=(*result.notes, note))
        added.append(Quantity("dispersion", variance, unit="nats²"))
    penalty = -math.sqrt(variance / blocklength) * special.ndtri(error_rate)
    rate = result.value - penalty + math.log(blocklength) / (2 * blocklength)
    added.append(Quantity("normal_approximation", max(0.0, float(rate))))
    return replace(result, quantities=(*result.quantities, *added))
