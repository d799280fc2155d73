"""Published bounds for unit Gaussian noise, in nats."""

import math

from scipy import optimize, special

from semcomm.channels.laws import Limits

TWO_PI_E = 2 * math.pi * math.e


def _density(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def mckellips_upper(amplitude: float) -> float:
    """For |X| ≤ A: min(ln(1 + A √(2 / πe)), ½ ln(1 + A²))."""
    return min(math.log1p(2 * amplitude / TWO_PI_E**0.5), math.log1p(amplitude**2) / 2)


def lmw_peak(peak: float) -> tuple[float, float]:
    """Lapidoth, Moser and Wigger's lower and upper bounds for 0 ≤ X ≤ A."""

    def dual(delta: float) -> float:
        tail = special.ndtr(-delta)
        width = (peak + 2 * delta) / (math.sqrt(2 * math.pi) * (1 - 2 * tail))
        inside = 1 - 2 * special.ndtr(-delta - peak / 2)
        return inside * math.log(width) - 0.5 + tail + delta * _density(delta)

    best = optimize.minimize_scalar(dual, bounds=(1e-3, 10), method="bounded").fun
    return math.log1p(peak**2 / TWO_PI_E) / 2, min(float(best), math.log1p(peak**2 / 4) / 2)


def lmw_mean(mean: float) -> tuple[float, float]:
    """Their bounds for X ≥ 0 and E[X] ≤ mean; the upper one is minimised over β > 0 and δ ≥ 0."""

    def dual(parameters: list[float]) -> float:
        beta, delta = math.exp(parameters[0]), parameters[1]
        tail, density = special.ndtr(-delta), _density(delta)
        return (
            math.log(math.sqrt(2 * math.pi) * (beta * density + tail))
            + (tail + delta * density + delta**2 * special.ndtr(delta + mean)) / 2
            + (delta + mean + density) / beta
            - math.log(TWO_PI_E) / 2
        )

    start = [math.log1p(mean), 0.5]
    best = optimize.minimize(dual, start, bounds=[(-20, 30), (0, 10)]).fun
    return math.log1p(math.e * mean**2 / (2 * math.pi)) / 2, float(best)


def published_bounds(constraint: Limits) -> dict[str, float]:
    """The bounds that the capacity paper cites, by metric name, where one covers the constraint."""
    names = ("lmw_lower", "lmw_upper")
    match constraint.limits, constraint.nonnegative:
        case {"mean": mean, **others}, True if not others:
            return dict(zip(names, lmw_mean(mean), strict=True))
        case {"peak": peak, **others}, True if not others:
            return dict(zip(names, lmw_peak(peak), strict=True))
        case {"peak": peak, **others}, False if not others:
            return {"mckellips_upper": mckellips_upper(peak)}
    return {}
