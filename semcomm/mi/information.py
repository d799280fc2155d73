"""An estimate from a data set, with its interval."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

MAX_STDERR = 0.1  # nats; past it, the rows don't pin the value down


class Information(NamedTuple):
    """In nats. The 95 % interval covers sampling error, but not the estimator's bias."""

    value: float
    stderr: float
    low: float
    high: float
    flag: Literal["", "saturated", "unconverged"] = ""


def from_blocks(values: np.ndarray, ceiling: float, unconverged: bool = False) -> Information:
    """The mean over disjoint blocks of rows. `ceiling` is the most that the rows can support."""
    value, stderr = float(values.mean()), float(values.std(ddof=1) / len(values) ** 0.5)
    reach = float(stdtrit(len(values) - 1, 0.975)) * stderr
    found = Information(value, stderr, value - reach, value + reach)
    if value > ceiling or stderr > MAX_STDERR:
        return found._replace(flag="saturated")
    return found._replace(flag="unconverged") if unconverged else found
