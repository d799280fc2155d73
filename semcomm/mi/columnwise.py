"""q(y | x) = Π q(y_j | x), after unmixing y: many columns, each with noise of its own kind.

I(X;Y) = Σ I(X;Y_j) - TC(Y) + TC(Y | X), where TC is the total correlation. The last term is never
negative, and is zero where the model holds. So each column is scored by itself, and a sum of many
nats needs no more rows than one of its terms.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from semcomm.compute.batched import take_rows
from semcomm.fitting.mixture import GaussianMixture, MixtureNetwork, StudentHead, StudentMixture
from semcomm.fitting.scaling import soft_limit
from semcomm.mi.columns import PreparedSide
from semcomm.mi.entropy import total_correlation
from semcomm.mi.folds import FOLDS, Folds
from semcomm.mi.marginal import Marginal
from semcomm.mi.networks import EDGE_ROWS, Network, edge_shortfall
from semcomm.mi.scoring import LARGE_BLOCK, MISFIT, SMALL_BIAS, FoldScore, Model, Residuals
from semcomm.mi.unmixing import Unmixed
from semcomm.randomness import Rng

COMPONENTS = 5
INDEX_PACE = 0.1  # of the learning rate, since a narrow law needs a steady direction in x
TRUST = 0.5  # of the gap's correction; each column's network has few inputs
COPULA_ERROR = 0.5  # the share of a Gaussian copula's total correlation that it may fall short by


@dataclass(frozen=True)
class InflatedMixture(StudentMixture):
    atom_logits: Tensor  # (..., n)


class InflatedHead(StudentHead):
    """Beside its density, a column has an atom: one value, such as 0, with its own probability."""

    @property
    def extra(self) -> int:
        return 1

    def _law(self, gaussian: GaussianMixture, extra: Tensor) -> InflatedMixture:
        student = super()._law(gaussian, extra)
        return InflatedMixture(**vars(student), atom_logits=extra[..., 0, 0, :])


@dataclass
class ColumnLaw(Model):
    """One column's fitted law, tabulated for each row's x. The first axis is the fold."""

    target: Tensor  # (FOLDS, rows)
    mean: Tensor  # (FOLDS, rows), of the regression
    is_atom: Tensor  # (rows,)
    atom_logits: Tensor  # (FOLDS, rows)
    parts: Tensor  # (FOLDS, rows, 3 × COMPONENTS): centres, inverse widths and log heights
    exponents: Tensor  # (FOLDS, COMPONENTS, 1, 1)
    components = COMPONENTS

    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        y, mean = self.target.gather(1, y_rows), self.mean.gather(1, x_rows)
        differences = (y[..., None] - mean[:, None]).float()[:, None]
        parts = take_rows(self.parts, x_rows).mT.contiguous()[:, :, None]
        centres, precisions, heights = parts.chunk(3, 1)
        each = (differences - centres).mul_(precisions).square_().add_(1).log_()
        density = each.mul_(self.exponents).add_(heights).clamp_(min=-80).exp_().sum(1).log_()
        logits = self.atom_logits.gather(1, x_rows)[:, None]
        return logsigmoid(logits).where(self.is_atom[y_rows, None], density + logsigmoid(-logits))


@dataclass
class ColumnProduct(Model):
    columns: list[ColumnLaw]

    def __post_init__(self) -> None:
        self.components = COMPONENTS * len(self.columns)

    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        return torch.stack([column.pairs(x_rows, y_rows) for column in self.columns]).sum(0)


class Columnwise(Network):
    """A small mixture network for each column, on the few features of x that matter to it."""

    def __init__(self, unmixed: Unmixed, folds: Folds, width: int, rng: Rng) -> None:
        super().__init__()
        self.unmixed, self.folds, k = unmixed, folds, unmixed.target.shape[1]
        arrays = (*unmixed.regressions(folds), unmixed.target, unmixed.is_atom)
        mean, self.scale, target, self.is_atom = (
            torch.from_numpy(a).to(rng.device) for a in arrays
        )
        self.target, self.mean = target / self.scale, mean / self.scale
        self.residual = (self.target - self.mean).masked_fill(self.is_atom, 0).float()
        centre = mean.median(1, keepdim=True).values
        spread = (target - centre).abs().median(1, keepdim=True).values.maximum(self.scale)
        self.level = soft_limit((mean - centre) / spread, 2).float()
        self.inputs, self.numbers, directions = (
            torch.from_numpy(part).float().to(rng.device) for part in unmixed.features
        )
        self.directions = nn.Parameter(directions.repeat(FOLDS, 1, 1) / INDEX_PACE)
        self.origins = nn.Parameter(torch.zeros_like(self.directions[:, :1]))
        atom_share = self.is_atom.float().mean(0)
        self.atom_logits = atom_share.logit(1e-7)[:, None]
        head = InflatedHead(1, COMPONENTS, rng, batch=(FOLDS, k), log_scale_limits=(-10, 15))
        self.network = MixtureNetwork(self.inputs.shape[2] + 3, (width, width), head, rng)
        # The log likelihood plus this is about the information.
        self.entropy = unmixed.entropy - (self.scale[:, 0].log() * (1 - atom_share)).sum(1).float()
        self.components = COMPONENTS * k

    def _law(self, rows: Tensor) -> InflatedMixture:
        """With the batch axes (FOLDS, k). The logarithm suits noise that grows with the index."""
        index = (self.numbers[rows] @ self.directions - self.origins) * INDEX_PACE
        own = torch.stack([take_rows(self.level, rows), index, (index**2 + 1e-4).log() / 3], 3)
        law = self.network(torch.cat([own, self.inputs[rows]], 3).permute(0, 2, 3, 1).contiguous())
        return replace(law, atom_logits=law.atom_logits + self.atom_logits)

    def objective(self, rows: Tensor) -> Tensor:
        law = self._law(rows)
        density = law.log_density(take_rows(self.residual, rows).mT[:, :, None])
        logits = law.atom_logits
        each = logsigmoid(logits).where(self.is_atom[rows].mT, logsigmoid(-logits) + density)
        return each.sum(1).mean(1) + self.entropy

    @cached_property
    def product(self) -> ColumnProduct:
        """Of the trained networks."""
        parts, logits = [], []
        for rows in torch.arange(len(self.inputs), device=self.inputs.device).split(LARGE_BLOCK):
            law = self._law(rows.expand(FOLDS, -1))
            precisions = (-law.log_scales[:, :, 0]).exp() / law.freedom.sqrt()
            parts.append(torch.cat([law.means[:, :, 0], precisions, law.log_heights], 2).mT)
            logits.append(law.atom_logits)
        exponents = -(law.freedom[..., None] + 1) / 2
        sources = (self.target.unbind(2), self.mean.unbind(2), self.is_atom.unbind(1))
        fitted = (part.unbind(1) for part in (torch.cat(logits, 2), torch.cat(parts, 2), exponents))
        return ColumnProduct(list(map(ColumnLaw, *sources, *fitted)))

    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        return self.product.pairs(x_rows, y_rows)

    def _column_score(self, j: int, x: PreparedSide) -> FoldScore:
        column = self.product.columns[j]
        if not column.is_atom.any():
            column.marginal = Marginal(
                self.unmixed.target[:, j, None], self.folds, -self.scale[..., j].log()
            )
        score = column.score(self.folds, x)
        return score._replace(shortfall=score.shortfall + MISFIT * min(max(score.value, 0), 2) / 4)

    def score(self, folds: Folds, x: PreparedSide) -> FoldScore:
        each = [self._column_score(j, x) for j in range(len(self.product.columns))]
        total, correlation = (
            FoldScore._make(map(sum, zip(*each, strict=True))),
            self.unmixed.correlation,
        )
        edges = edge_shortfall(self._law(folds.held_out[:, :EDGE_ROWS]))
        error = correlation.error + COPULA_ERROR * correlation.gaussian
        found = total._replace(
            held_out=total.held_out - correlation.value - self.unmixed.optimism,
            stderr=math.hypot(correlation.stderr, *(score.stderr for score in each)),
            shortfall=total.shortfall + edges,
            excess=total.excess + error,
            trust=TRUST,
            has_marginal=True,
        )
        # Among many columns, neighbours can miss that y lies in clusters.
        if error < SMALL_BIAS and found.held_out < self.most_on_few_rows(folds) + SMALL_BIAS:
            return found
        # Comparing whole rows needs no estimate of TC(Y), but sees only so many nats.
        joint = super().score(folds, x)
        if joint.shortfall < found.excess or joint.value + joint.shortfall < found.value:
            held_out = joint.held_out - self.unmixed.optimism
            return joint._replace(held_out=held_out, shortfall=joint.shortfall + edges)
        return found._replace(excess=min(found.excess, max(0.0, found.held_out - joint.held_out)))

    def residuals(self) -> Residuals:
        columns = [
            replace(column, target=column.target - column.mean, mean=0 * column.mean)
            for column in self.product.columns
        ]
        values = self.folds.by_row(self.residual)
        correlation = total_correlation(values.cpu().numpy(), self.folds)
        return Residuals(values, ColumnProduct(columns), correlation.value)
