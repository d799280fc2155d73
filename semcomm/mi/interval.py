"""From the best held-out score and its checks to an interval, and to a flag that names a cause."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from semcomm.estimate import MAX_RELATIVE_WIDTH, MAX_WIDTH, Estimate, Flag
from semcomm.mi.columns import PreparedSide
from semcomm.mi.scoring import FoldScore

MARGINAL_EXCESS = 0.003  # the share of the value that the fit of y's own law may have added
MAX_MISSED, MAX_MISSED_SHARE = 0.03, 0.015  # nats; a model that misses more has failed its checks
MISSED_WEIGHT = 1.5  # the checks see only a part of what is missed
FEW_ROWS = 2500  # with fewer, a fold has too few rows to compare each other with
MIN_FOUND = 0.02  # nats
MAX_SEARCHED_COLUMNS = 8  # of both sides, in which the checks see any smooth dependence
MAX_SINGLES = 0.02  # the share of rows whose value occurs once, in a side whose entropy is known


class TopEvidence(NamedTuple):
    """What is known beside the winner's score. Amounts are in nats."""

    missed: float  # by the winner, as the checks found
    most: float  # that any candidate allows
    undetectable: float
    columns: int  # in which a dependence may hide from every candidate
    rows: int
    ceiling: float
    coverage: float


def entropy_ceiling(side: PreparedSide, independent_rows: int) -> float:
    """What the entropy of a discrete side can't exceed, allowing for values not yet seen."""
    counts, rows = np.bincount(side.states), len(side.states)
    singles = float((counts == 1).sum() / rows)
    if not side.is_discrete or singles > MAX_SINGLES:
        return math.inf
    surprises = -np.log(counts / rows)[side.states]
    bias = (len(counts) - 1) / (2 * independent_rows) + singles * math.log(rows)
    return float(surprises.mean() + 2 * surprises.std() / independent_rows**0.5 + 2 * bias)


def student_coverage(groups: int) -> float:
    """Standard errors on each side. Few groups give an unsure one, which Student's t allows for."""
    return max(2.0, float(special.stdtrit(groups - 1, 0.975)))


def _open_top(best: FoldScore, evidence: TopEvidence) -> tuple[Flag, str]:
    """Why the truth may be much higher, if it may."""
    if math.isinf(best.shortfall):
        return (
            "saturated",
            "y has no noise that the fit can resolve, so the value is a lower bound.",
        )
    gap, limit = (1 - best.trust) * best.gap, max(MAX_WIDTH, MAX_RELATIVE_WIDTH * best.value)
    has_failed = evidence.missed > max(MAX_MISSED, MAX_MISSED_SHARE * best.value)
    # The model is the cause only if it misses more than a lack of rows would.
    if has_failed and evidence.missed > max(gap, evidence.undetectable):
        return "model_limited", (
            "Held-out rows show a dependence that the best model misses, so the value is a lower "
            "bound."
        )
    # The value would still rise with the rows, or with a model that suits them better.
    if has_failed or best.most - best.value > limit:
        if gap > best.shortfall or evidence.rows < FEW_ROWS:
            return "data_limited", ""
        return "model_limited", "No model fits these rows closely, so the value is a lower bound."
    if best.least - 2 * best.stderr < MIN_FOUND and evidence.columns > MAX_SEARCHED_COLUMNS:
        return "model_limited", (
            f"Next to no dependence was found, but among {evidence.columns:,} columns one can "
            "hide from every model and test. So the interval has no top."
        )
    return "", ""


def estimate_of(best: FoldScore, evidence: TopEvidence) -> tuple[Estimate, str]:
    """With a note, where the interval has no top."""
    sampling = evidence.coverage * best.stderr
    below = best.value - best.least + MARGINAL_EXCESS * best.value
    above = evidence.most - best.value + evidence.undetectable + MISSED_WEIGHT * evidence.missed
    # The bias is unknown within its allowance, and is independent of the sampling error.
    below, above = (math.hypot(sampling, bias) - sampling for bias in (below, above))
    found = Estimate(
        best.value, best.stderr, below, above, ceiling=evidence.ceiling, coverage=evidence.coverage
    )
    flag, note = _open_top(best, evidence)
    if not flag:
        return found, ""
    found = replace(found, above=math.inf)
    return (replace(found, flag=flag), note) if found.is_wide else (found, "")


def rows_needed(found: Estimate) -> int:
    """By what factor the rows must grow, as a power of 2, before the interval is narrow.

    Sampling error falls as 1 / √rows, and the bias of fitting at best as 1 / rows. Where the top is
    open, it is taken to be twice as far as the low end.
    """
    below = min(found.below, found.value)
    bias = below + (found.above if math.isfinite(found.above) else 2 * below)
    sampling, factor = 2 * found.coverage * found.stderr, 2
    while sampling / factor**0.5 + bias / factor > max(MAX_WIDTH, MAX_RELATIVE_WIDTH * found.value):
        factor *= 2
    return factor
