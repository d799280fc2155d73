"""The two sides in the coordinates that the candidate models see."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semcomm.fitting.scaling import soft_limit, standardised
from semcomm.mi import bases
from semcomm.mi.columns import PreparedSide, prepared
from semcomm.mi.features import probe_features, relevant_columns
from semcomm.mi.shared import Pair
from semcomm.samples import Side

MAX_NARROW_COLUMNS = 8  # of a side; among more, a few shared dimensions are sought
MAX_DIRECT_COLUMNS = 256  # of a wider side, the models see principal components
KEPT_COMPONENTS = 48
MAX_COORDINATES = 16
OUTLIER = 100.0  # deviations


class Probes(NamedTuple):
    """One side, as the checks see it."""

    features: Tensor  # (rows, m): many functions of the side
    coordinates: Tensor  # (rows, d): the few that matter most
    points: list[Tensor]  # each (rows, d): a space in which neighbours are sought


def direct_width(side: Side) -> int:
    """About how many columns the models will see."""
    width = len(side.is_label)
    return width if width <= MAX_DIRECT_COLUMNS else KEPT_COMPONENTS


def as_side(numbers: Tensor) -> Side:
    return Side(numbers.double().cpu().numpy(), np.zeros(numbers.shape[1], bool))


class PairView:
    """x and y as `PreparedSide`, with what the models and the checks derive from them."""

    def __init__(self, sides: list[PreparedSide], device: torch.device) -> None:
        self.sides, self.device = sides, device

    @cached_property
    def relevant(self) -> list[np.ndarray]:
        return [relevant_columns(*self.sides), relevant_columns(*self.sides[::-1])]

    @cached_property
    def scores(self) -> list[Tensor]:
        return [bases.scores_and_levels(side, self.device) for side in self.sides]

    @property
    def points(self) -> list[Tensor]:
        """Coordinates in which near rows are alike."""
        return self.scores

    def features(self, side: int) -> Tensor:
        return torch.from_numpy(probe_features(self.sides[side])).to(self.device)

    def probes(self, side: int, reduced: "PairView | None") -> Probes:
        """Neighbours are sought in all columns, and also in the few coordinates that matter."""
        columns, points, features = self.sides[side], self.points[side], self.features(side)
        if reduced:
            return Probes(features, reduced.points[side], [points, reduced.points[side]])
        relevant = self.relevant[side]
        if not 0 < len(relevant) < columns.normal.shape[1]:
            return Probes(features, points[:, :MAX_COORDINATES], [points])
        few = torch.from_numpy(columns.normal[:, relevant]).float().to(self.device)
        return Probes(features, few, [points, few])


class GivenView(PairView):
    """The user's columns. Of very many: the leading components, and columns that stand out."""

    def __init__(self, x: Side, y: Side, device: torch.device) -> None:
        self.wide: dict[int, tuple[Tensor, bases.Components]] = {}
        self.given, given = (x, y), [x, y]
        for number, side in enumerate(given):
            if len(side.is_label) <= MAX_DIRECT_COLUMNS:
                continue
            is_label = side.is_label.copy()
            is_label[is_label] = side.values[:, is_label].max(0, initial=0) > 1
            scores = bases.wide_scores(side.values, np.flatnonzero(~is_label), device)
            self.wide[number] = scores, (components := bases.principal_components(scores))
            leading = as_side(components.white[:, :KEPT_COMPONENTS])
            labels = Side(side.values[:, is_label], is_label[is_label])
            given[number] = Side(*map(np.hstack, zip(leading, labels, strict=True)))
        super().__init__(prepared(*given), device)
        for number, (scores, _) in self.wide.items():
            own, further = self.sides[number], scores[:, self.screened[number]].cpu().numpy()
            self.sides[number] = own._replace(
                standard=np.c_[own.standard, further], normal=np.c_[own.normal, further]
            )

    @cached_property
    def scores(self) -> list[Tensor]:
        return [
            self.wide[n][0] if n in self.wide else bases.scores_and_levels(side, self.device)
            for n, side in enumerate(self.sides)
        ]

    @cached_property
    def screened(self) -> list[Tensor]:
        return bases.screened_columns(*self.scores)

    @cached_property
    def components(self) -> list[bases.Components]:
        return [
            self.wide[n][1] if n in self.wide else bases.principal_components(scores)
            for n, scores in enumerate(self.scores)
        ]

    @property
    def points(self) -> list[Tensor]:
        return [
            self.components[n].leading if n in self.wide else scores
            for n, scores in enumerate(self.scores)
        ]

    def features(self, side: int) -> Tensor:
        further = [self.components[side].white[:, KEPT_COMPONENTS:]] if side in self.wide else []
        return torch.cat([super().features(side), *further], 1)

    @property
    def columns(self) -> int:
        widths = (
            self.scores[n].shape[1] if n in self.wide else self.sides[n].width for n in (0, 1)
        )
        return sum(widths)

    def _directions(self, side: int) -> int:
        """How many hold 99 % of the side's variance, or all if its components don't reach that."""
        shares = (
            self.components[side].deviations.square().cumsum(0) / self.scores[side].var(0).sum()
        )
        return int((shares < 0.99).sum()) + 1 if shares[-1] > 0.99 else self.scores[side].shape[1]

    @property
    def undetectable(self) -> float:
        """Nats of a canonical pair that chance correlations among very many columns can hide."""
        if not self.wide:
            return 0.0
        return math.sqrt(self._directions(0) * self._directions(1)) / (2 * len(self.scores[0]))

    def _on_own_scale(self, number: int) -> Tensor:
        if number in self.wide:
            values = torch.from_numpy(self.given[number].values).to(self.device)
            return soft_limit(standardised(values).float(), OUTLIER)
        side = self.sides[number]
        numbers = side._replace(normal=soft_limit(torch.from_numpy(side.standard), OUTLIER).numpy())
        return bases.scores_and_levels(numbers, self.device)

    def bases(self) -> Iterator[list[bases.Components]]:
        """Principal components on two scales, the columns that stand out, and smooth functions."""
        yield self.components
        yield [bases.principal_components(self._on_own_scale(number)) for number in (0, 1)]
        is_sparse = [
            0 < len(c) < s.shape[1] for c, s in zip(self.screened, self.scores, strict=True)
        ]
        if any(is_sparse):
            yield [
                bases.principal_components(self.scores[n][:, self.screened[n]])
                if is_sparse[n]
                else self.components[n]
                for n in (0, 1)
            ]
        yield [bases.kernel_components(components) for components in self.components]

    def reduced(self, coordinates: Pair) -> PairView:
        """In these coordinates, but for a narrow side with still fewer columns, which stays."""
        sides = prepared(*map(as_side, coordinates))
        for number, own in enumerate(self.sides):
            if own.width < max(2, min(sides[number].width, MAX_NARROW_COLUMNS)):
                sides[number] = own
        return PairView(sides, self.device)
