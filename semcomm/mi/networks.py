"""A critic and a mixture density. Each is one network for each fold, trained as a batch."""

import math
from abc import abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from semcomm.compute.batched import BatchedLinear, take_rows
from semcomm.fitting.mixture import StudentHead, StudentMixture
from semcomm.fitting.scaling import canonical_pairs
from semcomm.mi.columns import PreparedSide
from semcomm.mi.entropy import shape_misfit
from semcomm.mi.folds import Folds
from semcomm.mi.regression import Regression
from semcomm.mi.scoring import LARGE_BLOCK, FoldScore, Model, Residuals, blocks
from semcomm.randomness import Rng

RANK, MAX_LABEL_RANK = 12, 32  # coordinates of the critic, beside the canonical ones
SHRINK = 0.3  # the lasso's pull, as a share of Adam's largest step
WIDE = 40  # inputs; with fewer there is less to drop, and the pull is weaker
USEFUL = 0.25  # the size of an input's weights at which that pull is halved
EDGE_COST, MIN_STEEPNESS = 1.1, 15.0  # a Gaussian's steepness is 6, and a Gumbel law's 12
EDGE_ROWS = 64


Inputs = tuple[Tensor, Tensor]  # of one side: numbers (rows, m) and labels (rows, c)


class Encoder(nn.Module):
    """Rows of one side -> (FOLDS, n, outputs). Gated layers form products of inputs."""

    def __init__(
        self, inputs: Tensor, labels: Tensor, width: int, outputs: int, rng: Rng, gain: float
    ) -> None:
        super().__init__()
        levels = labels.amax(0) + 1
        self.inputs, self.labels, self.width = inputs, labels + levels.cumsum(0) - levels, width
        size = 2 * width + outputs  # the last ones skip the hidden layers
        scale = torch.where(torch.arange(size, device=rng.device) < 2 * width, 1.0, gain)
        scale = scale / (inputs.shape[1] + labels.shape[1]) ** 0.5
        self.reading = nn.Parameter(rng.normal(rng.trials, inputs.shape[1], size) * scale)
        self.embedding = nn.Parameter(rng.normal(rng.trials, int(levels.sum()), size) * scale / 3)
        self.bias = nn.Parameter(torch.zeros(rng.trials, 1, size, device=rng.device))
        self.middle = BatchedLinear(width, 2 * width, rng)
        self.last = BatchedLinear(width, outputs, rng, gain)

    def forward(self, rows: Tensor) -> Tensor:
        read = torch.baddbmm(self.bias, self.inputs[rows], self.reading)
        for codes in self.labels[rows].unbind(2):
            read = read + take_rows(self.embedding, codes)
        value, gate, skip = read.split([self.width, self.width, read.shape[2] - 2 * self.width], 2)
        hidden = value * gate.sigmoid()
        return skip + self.last(hidden + functional.glu(self.middle(hidden)))

    @torch.no_grad()
    def shrink(self, step_size: float) -> None:
        """A group lasso on each input's weights, which spares inputs that have proved useful."""
        size = self.reading.square().mean(2, keepdim=True).sqrt() + 1e-12
        pull = (
            SHRINK
            * min(1, self.inputs.shape[1] / WIDE) ** 2
            * step_size
            / (1 + (size / USEFUL) ** 2)
        )
        self.reading.mul_((1 - pull / size).clamp(min=0))


class Network(nn.Module, Model):
    @abstractmethod
    def objective(self, rows: Tensor) -> Tensor:
        """(FOLDS,): what training raises, which is roughly the information in nats."""


def _canonical(x: Tensor, y: Tensor, training: Tensor) -> tuple[Tensor, Tensor]:
    """Projections u and v for which -|u - v|² / 2 is the Gaussian ln q(y | x).

    Correlations as small as chance gives are dropped.
    """
    rows = training[:, :32_768]
    both = torch.cat([x[rows], y[rows]], 2).double()
    x_axes, y_axes, rho = canonical_pairs(both.mT @ both / rows.shape[1], x.shape[1], 1e-4)
    chance = (x.shape[1] ** 0.5 + y.shape[1] ** 0.5 + 1) ** 2 / rows.shape[1]
    explained = (rho**2 - chance).clamp(0, 0.999)
    rank = int((explained > 0).sum(2).max())
    noise = (1 - explained).sqrt()
    u, v = x_axes * explained.sqrt() / noise, y_axes / noise
    return u[..., :rank].float(), v[..., :rank].float()


class Critic(Network):
    """a(x) - |u(x) - v(y)|² / 2, with u and v starting at the Gaussian copula's own.

    All pairs of a batch cost one matrix product, and columns may be of any kind on both sides.
    """

    def __init__(
        self, sides: list[Inputs], normal: list[Tensor], folds: Folds, width: int, rng: Rng
    ) -> None:
        super().__init__()
        self.normal, self.linear = normal, _canonical(normal[0], normal[1], folds.training)
        # Telling k labels from k others takes k coordinates.
        levels = min(int((labels.amax(0) + 1).sum()) for _, labels in sides)
        self.free = RANK + min(levels, MAX_LABEL_RANK) + 1
        outputs = self.linear[0].shape[2] + self.free
        self.encoders = nn.ModuleList(Encoder(*side, width, outputs, rng, 0.1) for side in sides)

    def _embedded(self, side: int, rows: Tensor) -> Tensor:
        linear = self.normal[side][rows].float() @ self.linear[side]
        return self.encoders[side](rows) + functional.pad(linear, (0, self.free))

    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        u, v = self._embedded(0, x_rows), self._embedded(1, y_rows)[..., :-1]
        offset = u[..., -1] - u[..., :-1].square().sum(2) / 2
        return torch.baddbmm(offset[:, None], v, u[..., :-1].mT)

    def objective(self, rows: Tensor) -> Tensor:
        """The InfoNCE bound."""
        chosen = self.pairs(rows, rows).log_softmax(2).diagonal(0, 1, 2)
        return chosen.mean(1) + math.log(rows.shape[1])


class JointMixture(Network):
    """q(y | x) as a mixture of Student laws for a regression's residual, shaped by x."""

    def __init__(self, side: Inputs, base: Regression, start: float, width: int, rng: Rng) -> None:
        super().__init__()
        self.base, self.k, self.marginal = base, base.target.shape[2], base.marginal
        self.components = max(4, 12 // self.k)
        self.residual = (base.target - base.mean).float()
        # The log likelihood plus this is about the information, which is `start` for the base.
        distance = take_rows(self.residual, base.folds.held_out).square().sum(2)
        typical = float(distance.clamp(max=1000).mean())
        self.entropy = start + (typical + self.k * math.log(2 * math.pi)) / 2
        self.head = StudentHead(
            self.k, self.components, rng, batch=(rng.trials,), log_scale_limits=(-10, 15)
        )
        self.encoder = Encoder(*side, width, self.head.size, rng, 0.0)

    def law(self, rows: Tensor) -> StudentMixture:
        return self.head(self.encoder(rows).mT.contiguous())

    def objective(self, rows: Tensor) -> Tensor:
        """The log likelihood, plus a guess at the entropy of y."""
        return self.law(rows).log_density(take_rows(self.residual, rows).mT).mean(1) + self.entropy

    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        y, mean = take_rows(self.base.target, y_rows), take_rows(self.base.mean, x_rows)
        return _student_pairs(self.law(x_rows), mean, y)

    def score(self, folds: Folds, x: PreparedSide) -> FoldScore:
        found = super().score(folds, x)
        edges = edge_shortfall(self.law(folds.held_out[:, :EDGE_ROWS])) if self.k == 1 else 0.0
        return found._replace(shortfall=found.shortfall + edges)

    def residuals(self) -> Residuals:
        folds = self.base.folds
        each = [self.objective(rows).mean() for rows in blocks(folds.held_out, LARGE_BLOCK)]
        log_likelihood = float(torch.stack(each).mean()) - self.entropy
        values = folds.by_row(self.residual)
        misfit = shape_misfit(values.double().cpu().numpy(), log_likelihood, folds)
        return Residuals(values, _MixtureNoise(self), misfit)


class _MixtureNoise(Model):
    def __init__(self, mixture: JointMixture) -> None:
        self.mixture, self.components = mixture, mixture.components

    def pairs(self, x_rows: Tensor, y_rows: Tensor) -> Tensor:
        y = take_rows(self.mixture.residual, y_rows).double()
        return _student_pairs(self.mixture.law(x_rows), y.new_zeros(1, 1, 1), y)


def _student_pairs(law: StudentMixture, mean: Tensor, y: Tensor) -> Tensor:
    """(FOLDS, y, x). All distances are one product of y's powers with coefficients from x."""
    centre = law.means + mean.mT[:, :, None]
    weight = (-2 * law.log_scales.double()).exp() / law.freedom[:, None]
    constant = 1 + (weight * centre**2).sum(1, keepdim=True)
    coefficients = torch.cat([weight, -2 * weight * centre, constant], 1).movedim(2, 0)
    powers = torch.cat([y**2, y, torch.ones_like(y[..., :1])], 2)
    scores = (powers @ coefficients).float().clamp_(min=1).log_()
    scores.mul_(-(law.freedom + y.shape[2]).movedim(1, 0)[..., None] / 2)
    return scores.add_(law.log_heights.movedim(1, 0)[:, :, None]).logsumexp(0)


def edge_shortfall(law: StudentMixture) -> float:
    """Nats that laws of one column may lose at an edge, such as uniform noise has, summed.

    The data can't show how sharp an edge is beyond what the fit resolves. Blurring it costs about
    the peak density times the blur's width, and the steepest slope of ln q gives that width.
    """
    steps = torch.linspace(-4, 4, 33, device=law.means.device).view(-1, *[1] * law.means.ndim)
    grid = (law.means + law.log_scales.exp() * steps).movedim(-2, 0).flatten(0, 1)
    step = 0.01 * law.log_scales.amin(-2).exp()
    density = law.log_density(grid)
    slopes = ((law.log_density(grid + step) - density) / step[..., 0, :]).abs()
    peak = density.amax(0)
    steepness = (slopes.where(density > peak - 3, 0).amax(0) / peak.exp()).median(-1).values
    return float((EDGE_COST / steepness).where(steepness > MIN_STEEPNESS, 0).mean(0).sum())
