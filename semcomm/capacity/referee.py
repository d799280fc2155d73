"""The best that is known about a channel's capacity without a neural network."""

import math

import numpy as np
from scipy import special

from semcomm.capacity.analytic import closed_form, published_bounds
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import Bracket, GridTooLarge, bracket, bracket_matrix
from semcomm.channels import Awgn, MatrixChannel, ScalarLaw
from semcomm.channels.base import PowerLimited

GAUSSIAN_POINTS = 1024


def cited_bounds(channel: object, constraint: Constraint | None) -> dict[str, float]:
    """Subclasses of Awgn may have another law, and these bounds are for Gaussian noise alone."""
    return published_bounds(constraint) if type(channel) is Awgn and constraint else {}


def known_capacity(
    channel: object, constraint: Constraint | None, gap: float = 1e-4
) -> Bracket | None:
    """A closed form, or else the exact solver's bracket, or else None where the law is unknown.

    Past the solver's size limit the published bounds stand in; they are tight at such SNRs.
    """
    if isinstance(channel, MatrixChannel):
        return bracket_matrix(channel.transitions, constraint, gap)
    if isinstance(channel, PowerLimited) and constraint and (power := constraint.power_alone):
        value = channel.capacity(power)
        return Bracket(value, value, np.empty(0), np.empty(0))
    if not isinstance(channel, ScalarLaw) or constraint is None:
        return None
    if type(channel) is Awgn and (capacity := closed_form(constraint)) is not None:
        levels = (np.arange(GAUSSIAN_POINTS) + 0.5) / GAUSSIAN_POINTS
        points = special.ndtri(levels) * math.sqrt(constraint.power or 0)
        return Bracket(capacity, capacity, points, np.full(GAUSSIAN_POINTS, 1 / GAUSSIAN_POINTS))
    try:
        return bracket(channel, constraint, gap)
    except GridTooLarge:
        cited = cited_bounds(channel, constraint)
        if "lmw_lower" not in cited:
            raise
        return Bracket(cited["lmw_lower"], cited["lmw_upper"], np.empty(0), np.empty(0))
