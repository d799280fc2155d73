"""Continuous inputs, which need no points and so serve at any SNR and in any dimension.

Both rates are Barber and Agakov's bound, I(X;Y) ≥ h(X) + E ln q(x | y), which holds for any q.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from semcomm.capacity.inputs import sobol_levels
from semcomm.capacity.points.simulation import Found, Simulation
from semcomm.estimate import Estimate
from semcomm.fitting.features import ChannelFeatures
from semcomm.fitting.linear_gaussian import ROWS_AT_ONCE, LinearGaussianFit, Rows
from semcomm.fitting.loop import Schedule, fit_rows
from semcomm.fitting.mixture import CorrelatedHead, MixtureNetwork, with_outliers

MAX_MISFIT, MISFIT_ROWS = 0.002, 2**16  # nats, at which the linear Gaussian model is rejected
MAX_SHORTFALL = 0.01  # of the fresh rows' rate below the model's, in nats and as a share
STATES, WATER_FILLING_STEPS, WATER_FILLING_GAP = 2048, 300, 1e-3
POINTS_PER_LEVEL, LAW_POINTS = 256, (2**18, 2**20)  # of the sample that stands for a law
SHELLS, TAIL = 4096, {1: 20.0, 2: 6.0}  # the latter in units of the allowed mean or deviation


def mean_over_rows(
    term: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor
) -> tuple[float, float]:
    """Of a term for each row, with its standard error."""
    terms = torch.cat(list(map(term, x.split(ROWS_AT_ONCE), y.split(ROWS_AT_ONCE))))
    return float(terms.mean()), float(terms.std()) / len(terms) ** 0.5


def _law_size(rate: float) -> int:
    return int(min(max(POINTS_PER_LEVEL * math.exp(min(rate, 20)), LAW_POINTS[0]), LAW_POINTS[1]))


def _even(points: Tensor) -> Tensor:
    return torch.full_like(points[:, 0], 1 / len(points), dtype=torch.float64)


class MaximumEntropyInput:
    """The input of the largest entropy under the limits: Gaussian under a power limit alone.

    Its density falls exponentially with the cost, and is constant on each of many thin shells.
    """

    def __init__(self, simulation: Simulation) -> None:
        self.simulation, constraint, d = simulation, simulation.constraint, simulation.dimensions
        tails = [TAIL[order] * limit ** (1 / order) for order, limit in constraint.moments.items()]
        edges = torch.linspace(0, 1, SHELLS + 1, dtype=torch.float64, device=simulation.rng.device)
        edges = edges * min([constraint.interval[1], *tails])
        self.edges = edges**d  # in proportion to the volume within
        ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
        volumes = self.edges.diff().log() + ball - d * math.log(2) * constraint.nonnegative
        costs = simulation.costs(edges[1:, None])
        low, high = 0.0, 4.0 * d
        for _ in range(30):
            slope = (low + high) / 2
            is_allowed = (costs @ (volumes - slope * costs.sum(0)).softmax(0) <= 1).all()
            low, high = (low, slope) if is_allowed else (slope, high)
        self.mass = (volumes - high * costs.sum(0)).softmax(0)
        self.entropy = float(torch.special.entr(self.mass).sum() + self.mass @ volumes)

    def _at(self, direction: Tensor, level: Tensor) -> Tensor:
        cumulative = self.mass.cumsum(0)
        shell = torch.searchsorted(cumulative, level.double().contiguous()).clamp(max=SHELLS - 1)
        within = ((cumulative[shell] - level) / self.mass[shell]).clamp(0, 1)
        radius = self.edges[shell + 1].lerp(self.edges[shell], within) ** (1 / direction.shape[1])
        x = direction / direction.norm(dim=1, keepdim=True).clamp(min=1e-30) * radius[:, None]
        return x.abs() if self.simulation.constraint.nonnegative else x

    def draw(self, count: int) -> Tensor:
        rng = self.simulation.rng
        return self._at(rng.normal(count, self.simulation.dimensions), rng.uniform(count))

    def points(self, count: int) -> tuple[Tensor, Tensor]:
        """An even sample (count, d) that meets the limits, and its probabilities."""
        levels = sobol_levels(count, self.simulation.dimensions + 1, self.mass.device)
        x = self._at(torch.special.ndtri(levels[:, 1:]), levels[:, 0])
        return self.simulation.allowed(x, _even(x)), _even(x)


def water_filled(gains: Tensor, power: float) -> tuple[Tensor, float]:
    """The root R of the best covariance RᵀR for gains (n, dx, k), and the duality gap in nats.

    With S the gradient of E ln det(I + GᵀQG) in Q, no input under the power limit carries more
    than (power λmax(S) - tr SQ) / 2 beyond a Gaussian one of covariance Q.
    """
    size, unit = gains.shape[1], torch.eye(gains.shape[2], device=gains.device)
    root = torch.eye(size, dtype=gains.dtype, device=gains.device) * math.sqrt(power / size)
    for step in range(WATER_FILLING_STEPS + 1):
        sent = root @ gains
        slope = (gains @ torch.linalg.solve(unit + sent.mT @ sent, gains.mT)).mean(0)
        values, axes = torch.linalg.eigh(slope)
        gap = float(power * values[-1] - (root @ slope @ root.T).trace()) / 2
        if gap < WATER_FILLING_GAP or step == WATER_FILLING_STEPS:
            break
        root = root @ (axes * values.clamp(min=0).sqrt()) @ axes.T
        root *= math.sqrt(power) / root.norm()
    return root, max(0.0, gap)


def passed_misfit(fit: LinearGaussianFit, rows: Rows) -> float | None:
    """The most that the model may miss, in nats, or None if the rows reject it."""
    misfit, error = fit.misfit(Rows(rows.points, rows.sent[:MISFIT_ROWS], rows.y[:MISFIT_ROWS]))
    return max(0.0, misfit) + error if misfit - 3 * error < MAX_MISFIT else None


def gaussian_input(simulation: Simulation, first: Rows, is_state: Tensor) -> Found | None:
    """The best input under a power limit alone, if the channel is linear with Gaussian noise."""
    if (power := simulation.constraint.power_alone) is None:
        return None
    if passed_misfit(LinearGaussianFit(first.x, first.y, is_state), first) is None:
        return None
    more = simulation.draw(first.points, _even(first.points), simulation.rows_left / 4)
    rows = Rows(first.points, torch.cat([more.sent, first.sent]), torch.cat([more.y, first.y]))
    fit, rng = LinearGaussianFit(rows.x, rows.y, is_state), simulation.rng
    if (misfit := passed_misfit(fit, rows)) is None:
        return None
    root, gap = water_filled(fit.whitened(rows.y[: STATES if is_state.any() else 1])[0], power)

    def densities(z: Tensor, y: Tensor) -> Tensor:
        mean, precision = fit.posterior(y, root)
        factor = torch.linalg.cholesky(precision if is_state.any() else precision[:1])
        error = ((z - mean)[:, None] @ factor)[:, 0]
        volume = factor.diagonal(dim1=1, dim2=2).log().sum(1)
        return volume + (z.square().sum(1) - error.square().sum(1)) / 2

    z = rng.normal(simulation.scoring_rows(), len(root)).double()
    y = simulation.send(z @ root)
    value, stderr = mean_over_rows(densities, z, y)
    above = gap + fit.sampling_loss + misfit
    note = "The channel is linear with Gaussian noise, so the input is Gaussian, by water-filling."
    expected = fit.posterior(y[:ROWS_AT_ONCE], root)[1].logdet() / 2
    if float(expected.mean()) - value > above + 5 * stderr + MAX_SHORTFALL * (1 + value):
        # The channel changes with the input's law, as under an automatic gain control.
        half = len(z) // 2
        fit, above = LinearGaussianFit(z[:half] @ root, y[:half], is_state), math.inf
        value, stderr = mean_over_rows(densities, z[half:], y[half:])
        note = "The channel changes with the law of its input. This is a Gaussian input's rate."
    x = torch.special.ndtri(sobol_levels(_law_size(value), len(root), rng.device)).double() @ root
    x *= math.sqrt(power / float(x.square().sum(1).mean()))
    upper = Estimate(value + above, stderr) if math.isfinite(above) else None
    return Found(Estimate(value, stderr, above=above), x, _even(x), note, upper)


def plain_input(simulation: Simulation, features: ChannelFeatures, steps: int) -> Found:
    """The rate of the maximum-entropy input, with a mixture network for q(x | y)."""
    source, rng = MaximumEntropyInput(simulation), simulation.rng
    head = CorrelatedHead(simulation.dimensions, 4, rng, spread=0.5)
    network = MixtureNetwork(features.output_size, (96, 96), head, rng)

    def log_posterior(x: Tensor, y: Tensor) -> Tensor:
        read, mean, precision = features.of_outputs(y)
        factor = torch.linalg.cholesky(precision)
        error = ((features.aligned(x) - mean)[:, None] @ factor)[:, 0].float().T[None]
        density = with_outliers(network(read.T[None]).log_density(error), error)[0]
        return density + factor.diagonal(dim1=1, dim2=2).log().sum(1)

    x = source.draw(simulation.whole_blocks(simulation.rows_left * 0.6))
    schedule = Schedule(steps, 6e-3, max(50, steps // 8))
    fit_rows(network, log_posterior, (x, simulation.send(x)), 512, schedule, rng, label="posterior")
    x = source.draw(simulation.scoring_rows())
    value, stderr = mean_over_rows(log_posterior, x, simulation.send(x))
    lower = Estimate(source.entropy + value, stderr, flag="model_limited")
    note = (
        "The channel tells apart more inputs than model.count can cover, and isn't linear with "
        "Gaussian noise under a power limit. This is the rate of the maximum-entropy input."
    )
    return Found(lower, *source.points(_law_size(lower.value)), note)
