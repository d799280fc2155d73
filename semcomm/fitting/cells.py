"""Outputs cut into cells, so that one model serves continuous, discrete and clipped outputs."""

import torch
from torch import Tensor, nn

MAX_CELLS = 1024  # for each column
FAR = 1e6  # the outer edges, in deviations


def _cuts(rising: Tensor) -> Tensor:
    """Edges between distinct values: all of them, or else those that make equally likely cells."""
    distinct, counts = rising.unique_consecutive(return_counts=True)
    after = torch.arange(len(distinct) - 1, device=rising.device)
    if len(distinct) > MAX_CELLS:
        share = counts.cumsum(0) * (MAX_CELLS - 1) // len(rising)
        # A value as likely as a whole cell gets one to itself.
        heavy = counts * MAX_CELLS >= 2 * len(rising)
        after = after[(share.diff(prepend=share[:1] * 0) > 0)[:-1] | heavy[1:]]
    return (distinct[after] + distinct[after + 1]) / 2


class Cells(nn.Module):
    """Cells for each column of a sample (n, d). The outer ones take the tails."""

    edges: Tensor  # (d, MAX_CELLS + 1), standardised; unused cells lie empty at the far end
    values: Tensor  # (d, MAX_CELLS): each cell's median in the sample, in y's own units
    centre: Tensor
    deviation: Tensor

    def __init__(self, y: Tensor) -> None:
        super().__init__()
        rising = y.double().T.sort().values
        tail = len(y) // MAX_CELLS
        bulk = rising.clamp(rising[:, tail, None], rising[:, -1 - tail, None])
        self.register_buffer("centre", bulk.mean(1))
        self.register_buffer("deviation", torch.where(bulk.std(1) > 0, bulk.std(1), 1))
        edges, values = rising.new_full((len(rising), MAX_CELLS + 1), FAR), []
        edges[:, 0] = -FAR
        for column, sample in enumerate(rising):
            cuts = _cuts(sample)[: MAX_CELLS - 1]
            edges[column, 1 : 1 + len(cuts)] = (cuts - self.centre[column]) / self.deviation[column]
            ends = torch.searchsorted(
                self.standard(rising.T)[:, column].contiguous(), edges[column]
            )
            values.append(sample[((ends[:-1] + ends[1:]) // 2).clamp(max=len(y) - 1)])
        self.register_buffer("edges", edges.clamp(-FAR, FAR))
        self.register_buffer("values", torch.stack(values))

    def standard(self, y: Tensor) -> Tensor:
        return ((y - self.centre) / self.deviation).clamp(1 - FAR, FAR - 1)

    def containing(self, standard: Tensor) -> Tensor:
        """The cell numbers (n, d) of standardised outputs (n, d)."""
        place = torch.searchsorted(self.edges, standard.double().T.contiguous(), right=True)
        return (place - 1).clamp(0, MAX_CELLS - 1).T

    def of(self, y: Tensor) -> Tensor:
        return self.containing(self.standard(y))

    def value(self, cells: Tensor) -> Tensor:
        return self.values.T.gather(0, cells)

    def ends(self, cells: Tensor) -> Tensor:
        """(2, n, d): the standardised lower and upper edges of cells (n, d)."""
        return torch.stack([self.edges.T.gather(0, cells + side) for side in (0, 1)])

    def distinct(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """A list of cells (s, d) that holds all of these (n, d), and each one's place in it."""
        if cells.shape[1] == 1:
            return torch.arange(MAX_CELLS, device=cells.device)[:, None], cells[:, 0]
        return cells, torch.arange(len(cells), device=cells.device)
