"""A rate region, as the convex hull of the pentagons that pairs of independent inputs achieve.

A pentagon is three rates in nats: R₁ ≤ I(X₁;Y | X₂), R₂ ≤ I(X₂;Y | X₁) and R₁ + R₂ ≤ I(X₁,X₂;Y).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from semcomm.capacity.result import law_table
from semcomm.estimate import Estimate, Kind
from semcomm.result import PER_NAT, Quantity, Result, Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RATES = ["rate_1", "rate_2"]
BEST_OF_SEVERAL = 2.8  # standard errors that cover the largest of about ten noisy values
EXACT_GAP = 1e-3  # nats between a table's rate and its bound, within which the rate is exact


class Input(NamedTuple):
    points: np.ndarray  # (m, d), in the sender's own unit
    probability: np.ndarray


class OuterBound(NamedTuple):
    pentagon: np.ndarray  # (3,)
    name: Literal["true region", "outer bound", "outer bound of a fitted model"] = "outer bound"

    @property
    def is_fitted(self) -> bool:
        return self.name == "outer bound of a fitted model"


def corners(pentagon: np.ndarray) -> np.ndarray:
    """(2, 2): the rate pairs at which sender 2, and then sender 1, is decoded last."""
    total = max(0.0, min(pentagon[2], pentagon[:2].sum()))
    first, second = pentagon[:2].clip(0, total)
    return np.array([[total - second, second], [first, total - first]])


def boundary(pentagons: Iterable[np.ndarray]) -> pd.DataFrame:
    """The hull's vertices from the R₂ axis to the R₁ axis. `input` numbers each one's pentagon."""
    found = [(*pair, k) for k, pentagon in enumerate(pentagons) for pair in corners(pentagon)]
    top, right = max(found, key=lambda v: (v[1], v[0])), max(found)
    hull: list[tuple] = []
    for vertex in [(0.0, *top[1:]), *sorted(found), (right[0], 0.0, right[2])]:
        while len(hull) > 1:
            (x0, y0, _), (x1, y1, _) = hull[-2:]
            if (x1 - x0) * (vertex[1] - y0) < (y1 - y0) * (vertex[0] - x0):
                break
            hull.pop()
        hull.append(vertex)
    return pd.DataFrame(hull, columns=[*RATES, "input"]).drop_duplicates(RATES, ignore_index=True)


@dataclass(frozen=True)
class Region:
    """What one trial found."""

    inputs: list[tuple[Input, ...]]  # k pairs, with each sender's on the same points throughout
    pentagons: np.ndarray  # (k, 3)
    stderrs: np.ndarray  # (k, 3)
    outer: OuterBound | None = None
    notes: tuple[str, ...] = ()
    below: float = 0.0  # how far an estimator's bias may put the truth under each rate
    is_from_table: bool = False

    def on_boundary(self) -> Self:
        """Without the inputs that reach no vertex."""
        kept = boundary(self.pentagons)["input"].unique()
        inputs = [self.inputs[number] for number in kept]
        return replace(
            self, inputs=inputs, pentagons=self.pentagons[kept], stderrs=self.stderrs[kept]
        )

    def _largest(self, side: int) -> Estimate:
        """R₁, R₂ or their sum."""
        pairs = np.array([corners(pentagon) for pentagon in self.pentagons])
        rates = np.column_stack([pairs.max(1), pairs[:, 0].sum(1)])[:, side]
        value, stderr = float(rates.max()), float(self.stderrs[rates.argmax(), side])
        ceiling = float(self.outer.pentagon[side]) if self.outer else np.inf
        is_exact = self.is_from_table and ceiling - value < EXACT_GAP
        return Estimate(
            value, stderr, self.below, ceiling=ceiling, coverage=BEST_OF_SEVERAL, is_exact=is_exact
        )

    def trial(self, seed: int) -> Trial:
        rows = []
        for side, name in enumerate(RATES):
            found = self._largest(side).checked()
            rows.append(Quantity(name, found.value, found.stderr, kind=found.kind, flag=found.flag))
        if self.outer:
            kind: Kind = "estimate" if self.outer.is_fitted else "upper_bound"
            names = ("upper_1", "upper_2", "upper")
            rows += [
                Quantity(name, float(rate), kind=kind)
                for name, rate in zip(names, self.outer.pentagon, strict=True)
            ]
        return Trial(seed, self._largest(2), rows)

    def boundary_table(self) -> pd.DataFrame:
        vertices = boundary(self.pentagons)
        return vertices.assign(stderr=self.stderrs.max(1)[vertices["input"]])

    def input_table(self) -> pd.DataFrame:
        tables = []
        for number, pair in enumerate(self.inputs):
            for sender, (points, probability) in enumerate(pair, 1):
                table = law_table(points[probability > 0], probability[probability > 0])
                columns = ["input", "sender", *table]
                tables.append(table.assign(input=number, sender=sender)[columns])
        return pd.concat(tables, ignore_index=True)


def _by_seed(seeds: Sequence[int], tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, keys=seeds, names=["seed"]).reset_index(0).reset_index(drop=True)


@dataclass(frozen=True, repr=False, eq=False)
class RegionResult(Result):
    """The `Result` of `rate_region`.

    Attributes:
        value: The largest sum rate found, as the mean over the trials.
        low: The low end of its interval.
        high: The outer bound on the sum rate, or infinity where there is none.
        stderr: The standard error of `value`.
        kind: `lower_bound` where the outer bound is far above.
        flag: Empty, or the worst reason to doubt any trial.
        quantities: All numbers, such as each sender's largest rate, `rate_1` and `rate_2`.
        notes: What else a reader should know, a line each.
        unit: `nats` or `bits`.
        boundary: The vertices `rate_1`, `rate_2` of each trial's achievable region, in `unit`, with
            the number of the `input` that reaches each, and the `stderr` of its rates. Time
            sharing reaches the lines between them.
        inputs: For each of those numbers, each sender's points and their probabilities.
        outer: The vertices of the true region or of an outer bound, as its `name` says, or None.

    Examples:
        >>> import semcomm
        >>> adder = [[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1]]]
        >>> region = semcomm.rate_region(adder, unit="bits")
        >>> region.boundary[["rate_1", "rate_2"]].round(2).to_numpy().tolist()
        [[0.0, 1.0], [0.5, 1.0], [1.0, 0.5], [1.0, 0.0]]
    """

    boundary: pd.DataFrame = field(kw_only=True)
    inputs: pd.DataFrame = field(kw_only=True)
    outer: pd.DataFrame | None = field(kw_only=True)

    @classmethod
    def of(cls, regions: dict[int, Region], quantities: Iterable[Quantity] = ()) -> Self:
        """From each seed's region. The outer bound that is kept is the first trial's."""
        seeds, found = list(regions), [region.on_boundary() for region in regions.values()]
        outer = found[0].outer
        return cls.from_trials(
            map(Region.trial, found, seeds),
            quantities=quantities,
            notes=[note for region in found for note in region.notes],
            boundary=_by_seed(seeds, map(Region.boundary_table, found)),
            inputs=_by_seed(seeds, map(Region.input_table, found)),
            outer=boundary([outer.pentagon])[RATES].assign(name=outer.name) if outer else None,
        )

    def in_unit(self, unit: str) -> Self:
        converted, scale = super().in_unit(unit), PER_NAT[unit] / PER_NAT[self.unit]

        def scaled(table: pd.DataFrame) -> pd.DataFrame:
            return table.assign(**scale * table.filter([*RATES, "stderr"]))

        outer = None if self.outer is None else scaled(self.outer)
        return replace(converted, boundary=scaled(self.boundary), outer=outer)

    def plot(self) -> "Figure":
        """The first trial's region, inside the true one or an outer bound."""
        from semcomm.reports.region_figure import region_figure  # matplotlib is slow to import

        return region_figure(self.boundary, self.outer, self.unit)
