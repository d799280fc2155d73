"""What synchronisation found, as quantities and in words."""

import itertools
from fractions import Fraction

import numpy as np

from semcomm.captures.retiming import Retiming
from semcomm.captures.timing import Stretch
from semcomm.result import Quantity

MAX_PPM, MAX_DENOMINATOR = 300, 10  # of a nominal ratio


def _nominal_ratio(ratio: float, hint: float | None) -> Fraction | float | None:
    """The simple fraction, or the hint, that a clock offset could have turned into this ratio."""
    nominals = (hint or 1, Fraction(ratio).limit_denominator(MAX_DENOMINATOR))
    return next((each for each in nominals if abs(ratio / each - 1) < MAX_PPM * 1e-6), None)


def _losses(stretches: list[Stretch], ratio: float, period: int) -> tuple[list[int], int]:
    """The samples lost at each break; and the pauses, after which the pattern starts anew."""
    lost, pauses = [], 0
    for before, after in itertools.pairwise(stretches):
        skipped = after.symbols[0] - before.symbols[-1]
        missing = skipped - (after.samples[0] - before.samples[-1]) / ratio
        if skipped == 0 and abs(missing) < 1e-3:
            continue  # only the phase jumps
        if missing < 0 or skipped % period == 0:
            pauses += 1
        else:
            lost.append(round(missing * ratio))
    return lost, pauses


def sentence(clauses: list[str]) -> str:
    *others, last = clauses
    return f"rx {', '.join(others)}{' and ' * bool(others)}{last}."


def findings(
    retiming: Retiming, stretches: list[Stretch], period: int, hint: float | None
) -> tuple[list[str], list[Quantity]]:
    """Clauses that say what is the matter with rx, and the numbers in them."""
    ratio, delays = retiming.timing.ratio, retiming.delays
    first, clauses, quantities = stretches[0], [], []

    def add(clause: str, metric: str, value: float, unit: str = "count") -> None:
        clauses.append(clause)
        quantities.append(Quantity(metric, float(value), unit=unit))

    add(f"has {ratio:.7g} sample{'s' * (ratio != 1)} for each symbol", "samples_per_symbol", ratio)
    if (nominal := _nominal_ratio(ratio, hint)) and (ppm := round(1e6 * (ratio / nominal - 1), 1)):
        add(f"runs on a clock {ppm:+.1f} ppm off {nominal}", "clock_offset", ppm, "ppm")
    offset = retiming.offsets[0] if retiming.is_whole else delays.rx[0] * ratio
    delay = (first.samples[0] + offset) / ratio - first.symbols[0]
    delay = round(delay, 2) + 0.0
    add(f"has a delay of {delay:,.10g} symbols", "delay", delay)
    if retiming.timing.has_wander:
        clauses.append("has a clock that wanders")
    if retiming.carrier:
        carrier = retiming.carrier * ratio * (-1 if retiming.is_mirrored else 1)
        carrier = abs(carrier) if retiming.is_passband else carrier
        kind = "carrier" if retiming.is_passband else "carrier offset"
        add(f"has a {kind} of {carrier:.5g} cycles a symbol", "carrier_offset", carrier, "cycles")
    if retiming.is_mirrored:
        add("has a mirrored spectrum", "mirrored", 1)
    if skew := np.ptp(retiming.offsets) / ratio + np.ptp(delays.tx):
        add(f"has a skew of {skew:.4g} symbols between its channels", "skew", round(skew, 2))
    passes = sum(each.symbols[-1] - each.symbols[0] for each in stretches) / period
    if passes > 1.01:
        add(f"holds {passes:.3g} passes of {period:,} symbols", "passes", passes)
    lost, pauses = _losses(stretches, ratio, period)
    if lost:
        places = f"{len(lost):,} place{'s' * (len(lost) > 1)}"
        add(
            f"has lost {sum(lost):,} sample{'s' * (sum(lost) != 1)} in {places}",
            "lost_samples",
            sum(lost),
        )
    if pauses:
        add(f"pauses {pauses:,} time{'s' * (pauses > 1)}", "pauses", pauses)
    return clauses, quantities
