"""What the conditional models share: scaling, a linear first guess, and drawing outputs."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from semcomm.fitting.cells import Cells
from semcomm.randomness import Rng

BATCH = 1024
END_SHARE, CERTAIN = 2e-3, 0.95  # of the samples nearest an end, and of those in one cell
FINE, COARSE = 1e-4, 1e-2  # the distance from an end, as a share of the range, that is resolved


def _resolution(x: Tensor, cells: Tensor) -> Tensor:
    """(2 dx,): for the lower ends of x's columns, and then the upper ones.

    Where the output becomes certain, as with no light, the rare other outputs decide the capacity,
    and they thin out right up to the end. Anywhere else, a fine scale would only fit chance.
    """
    nearest = torch.cat([x, -x], 1).topk(max(20, int(END_SHARE * len(x))), 0, largest=False).indices
    found = cells[nearest]
    agreeing = (found == found.mode(0, keepdim=True).values).all(2).float().mean(0)
    return torch.where(agreeing >= CERTAIN, FINE, COARSE)


class ConditionalModel(nn.Module, ABC):
    """P(cell of y | x). Samples are x (n, dx) and y (n, dy), and an `Rng` has one trial.

    A subclass models y's residual from a linear regression on x, scaled to unit variance.
    """

    has_likelihood = False
    low: Tensor
    span: Tensor
    slope: Tensor
    spread: Tensor
    resolution: Tensor

    def __init__(self, x: Tensor, y: Tensor) -> None:
        super().__init__()
        self.cells = Cells(y)
        self.register_buffer("low", x.amin(0).float())
        self.register_buffer("span", (x.amax(0) - x.amin(0)).float().clamp(min=1e-30))
        design = self._design(x).double()
        cells = self.cells.of(y)
        self.register_buffer("resolution", _resolution(x, cells))
        target = self.cells.standard(self.cells.value(cells))
        ridge = 1e-9 * len(x) * torch.eye(design.shape[1], device=x.device)
        slope = torch.linalg.solve(design.T @ design + ridge, design.T @ target)
        self.register_buffer("slope", slope.float())
        self.register_buffer("spread", (target - design @ slope).std(0).clamp(min=1e-4).float())
        self.feature_size = 3 * x.shape[1]

    def _place(self, x: Tensor) -> Tensor:
        return ((x.float() - self.low) / self.span).clamp(0, 1)

    def _to_ends(self, x: Tensor) -> Tensor:
        place = self._place(x)
        return torch.cat([place, 1 - place], 1)

    def _design(self, x: Tensor) -> Tensor:
        return nn.functional.pad(self._place(x) - 0.5, (0, 1), value=1.0)

    def features(self, x: Tensor) -> Tensor:
        """(n, 3 dx). Best inputs sit at the ends of the range, so it has distances to them."""
        ends = (self._to_ends(x) + self.resolution).log()
        return torch.cat([4 * self._place(x) - 2, (ends + 1) / 3], 1)

    def emphasis(self, x: Tensor) -> Tensor:
        """(n,): weights for a loss, which the few samples at a certain end would hardly move."""
        return 1 + (COARSE / (self._to_ends(x) + 5 * FINE) * (self.resolution < COARSE)).sum(1)

    def residual(self, x: Tensor, standard: Tensor) -> Tensor:
        """Of standardised outputs (..., n, dy)."""
        return (standard.float() - self._design(x) @ self.slope) / self.spread

    def draw_cells(self, x: Tensor, rng: Rng) -> Tensor:
        standard = self._design(x) @ self.slope + self.spread * self.draw_residual(x, rng)
        return self.cells.containing(standard)

    @torch.no_grad()
    def draw(self, x: Tensor, rng: Rng) -> Tensor:
        """Outputs (n, dy) in y's own units: one value for each cell."""
        return self.cells.value(self.draw_cells(x, rng))

    def log_likelihood(self, x: Tensor, cells: Tensor) -> Tensor:
        """ln P(cells[i] | x[i]), (n,), for a model that `has_likelihood`."""
        raise NotImplementedError

    @abstractmethod
    def draw_residual(self, x: Tensor, rng: Rng) -> Tensor: ...

    @abstractmethod
    def fit(self, x: Tensor, y: Tensor, steps: int, rng: Rng) -> None: ...
