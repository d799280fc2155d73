"""What `channel_capacity` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from torch import nn

from semcomm.capacity.constraints import Constraint
from semcomm.result import Quantity, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_EXPORTED = 4096  # points of a vector law


def law_table(points: np.ndarray, probability: np.ndarray) -> pd.DataFrame:
    """Columns x, or x1, x2, ... for a vector, and probability."""
    if points.ndim == 1 or points.shape[1] == 1:
        return pd.DataFrame({"x": points.ravel(), "probability": probability})
    kept = probability[:MAX_EXPORTED]
    columns = {f"x{axis + 1}": values[:MAX_EXPORTED] for axis, values in enumerate(points.T)}
    return pd.DataFrame(columns | {"probability": kept / kept.sum()})


def laws_table(laws: dict[int, tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame | None:
    """The points and probabilities of each seed, one table after the other."""
    tables = [(seed, law_table(*law)) for seed, law in laws.items()]
    seeded = [table.assign(seed=seed)[["seed", *table]] for seed, table in tables]
    return pd.concat(seeded, ignore_index=True) if seeded else None


def input_rows(
    constraint: Constraint, points: np.ndarray, probability: np.ndarray, is_discrete: bool = False
) -> list[Quantity]:
    """How much of each limit a law uses, and for a discrete one how many points it has."""
    used = constraint.audit(points, probability)
    rows = [Quantity("mass_points", len(points), None, "count", "exact")] * is_discrete
    return rows + [
        Quantity(f"input_{name}", used[name], None, "", "exact") for name in constraint.limits
    ]


@dataclass(frozen=True, repr=False, eq=False)
class CapacityResult(Result):
    """`value` is the mean estimate over the trials, or the middle of the exact solver's bracket.

    `low` and `high` enclose it with its sampling error, and with whatever else says where capacity
    lies: the channel's law, the upper estimate, or the interval that pilots allow.
    """

    learned_input: pd.DataFrame | None = None  # each trial's law, with its seed
    optimal_input: pd.DataFrame | None = None  # where the channel's law or a fitted one gives it
    spectrum: pd.DataFrame | None = None  # each trial's input power by frequency, with memory
    labels: dict[str, Any] = field(default_factory=dict)  # what ran, where memory changed that
    proof: dict[str, np.ndarray] = field(default_factory=dict)  # of a finite-state bracket
    trace: tuple[Quantity, ...] = ()
    networks: dict[str, nn.Module] = field(default_factory=dict)  # input, critic and channel

    @property
    def input_law(self) -> pd.DataFrame | None:
        """The first trial's law, or the exact solver's. A closed form may come without one."""
        if (laws := self.learned_input) is None:
            return self.optimal_input
        return laws[laws["seed"] == laws["seed"].iloc[0]].drop(columns="seed")

    def plot(self) -> "Figure":
        """The learned input law, over the optimal one where that is known, and any spectrum."""
        from semcomm.reports.input_figures import input_figure  # matplotlib is slow to import

        learned = None if self.learned_input is None else self.input_law
        title = f"{self.value:.4g} nats" + f" ({self.flag})" * bool(self.flag)
        return input_figure(learned, self.optimal_input, title, self.spectrum)
