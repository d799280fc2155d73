"""A mixture density network: a fitted channel with a likelihood."""

import copy
import math

import torch
from torch import Tensor, nn
from tqdm import tqdm

from semcomm.compute.batched import BatchedAdam, batched_mlp
from semcomm.compute.replay import Replay
from semcomm.fitting.conditional import BATCH, ConditionalModel
from semcomm.randomness import Rng

COMPONENTS = 8
WIDTHS = (48, 48, 48)
RATE = 6e-3
DECAY = 0.15  # of the weights: a solver would seek out every wrinkle that chance puts in the fit
CHECK_EVERY = 50
OVERFIT = 0.003  # nats lost on validation rows, past which earlier weights are kept
MAX_VALIDATION_ROWS = 10_000
FLOOR = 1e-25  # on a cell's probability, so that an outlier costs a finite loss


def _normal_mass(low: Tensor, high: Tensor) -> Tensor:
    """P(low < Z < high), taken in whichever tail keeps its digits."""
    side = torch.where(low + high > 0, 0.5**0.5, -(0.5**0.5))
    return (torch.special.erfc(side * low) - torch.special.erfc(side * high)).abs() / 2


class Mixture(ConditionalModel):
    """Gaussians with diagonal covariance, whose weights, means and scales a network sets from x."""

    has_likelihood = True
    chance = 0.0  # a smooth fit, unlike a histogram, has no roughness to allow for

    def __init__(self, x: Tensor, y: Tensor, rng: Rng) -> None:
        super().__init__(x, y)
        self.outputs = y.shape[1]
        widths = [self.feature_size, *WIDTHS, (1 + COMPONENTS) * (1 + 2 * self.outputs)]
        self.network = batched_mlp(widths, nn.SiLU, rng)
        self.offsets = nn.Parameter(0.4 * rng.normal(1, COMPONENTS, 1 + 2 * self.outputs))

    def _components(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Log weights (n, c), and the residual's means and scales (n, c, dy)."""
        raw = self.network(self.features(x)[None])[0].view(len(x), 1 + COMPONENTS, -1)
        # All components share the first row, since a channel mostly shifts and widens its output.
        joined = raw[:, :1] + raw[:, 1:] / 2 + self.offsets
        logits, means, log_scales = joined.split([1, self.outputs, self.outputs], 2)
        return logits[..., 0].log_softmax(1), means, log_scales.clamp(-12, 8).exp()

    def draw_residual(self, x: Tensor, rng: Rng) -> Tensor:
        log_weights, means, scales = self._components(x)
        level = rng.uniform(len(x), 1)
        chosen = (log_weights.exp().cumsum(1) < level).sum(1).clamp(max=COMPONENTS - 1)
        rows = torch.arange(len(x), device=x.device)
        return means[rows, chosen] + scales[rows, chosen] * rng.normal(len(x), self.outputs)

    def log_likelihood(self, x: Tensor, cells: Tensor) -> Tensor:
        log_weights, means, scales = self._components(x)
        low, high = (self.residual(x, self.cells.ends(cells))[:, :, None] - means) / scales
        return (log_weights + (_normal_mass(low, high) + FLOOR).log().sum(2)).logsumexp(1)

    @torch.no_grad()
    def likelihoods(self, x: Tensor, cells: Tensor) -> Tensor:
        """P(cells[j] | x[i]) as float64 (m, n)."""
        log_weights, means, scales = self._components(x)
        edges = self.residual(x, self.cells.edges.T[:, None])
        total = x.new_zeros(len(x), len(cells), dtype=torch.float64)
        for log_weight, mean, scale in zip(
            *(t.unbind(1) for t in (log_weights, means, scales)), strict=True
        ):
            z = ((edges - mean) / scale).double().permute(2, 1, 0)
            product = log_weight.exp()[:, None].double()
            for table, column in zip(_normal_mass(z[..., :-1], z[..., 1:]), cells.T, strict=True):
                product = product * (table + FLOOR).index_select(1, column)
            total += product
        return total

    def table(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """P(output j | x[i]) as (m, s), and which j each row of y (n, dy) is, as (n,)."""
        listed, place = self.cells.distinct(self.cells.of(y))
        return self.likelihoods(x, listed) + 1e-250, place

    def fit(self, x: Tensor, y: Tensor, steps: int, rng: Rng) -> None:
        """By maximum likelihood, on rows in random order. The first few choose the best weights."""
        cells, aside = self.cells.of(y), min(MAX_VALIDATION_ROWS, len(x) // 10)
        optimizer, replay = BatchedAdam(self.parameters(), RATE, clip=1.0), Replay([rng])

        matrices = [p for name, p in self.named_parameters() if name.endswith("weight")]
        kept = self.spread.new_ones(())

        def descend() -> tuple[Tensor, ...]:
            rows = aside + rng.indices(len(x) - aside, BATCH)[0]
            terms = self.emphasis(x[rows]) * self.log_likelihood(x[rows], cells[rows])
            optimizer.descend(-terms.mean()[None])
            for matrix in matrices:
                matrix.data.mul_(kept)
            return ()

        best, weights = -math.inf, copy.deepcopy(self.state_dict())
        for step in tqdm(range(1, steps + 1), "fitting the channel", leave=False, disable=None):
            factor = min(step / 30, 1 - (step - 1) / steps)
            optimizer.scale_learning_rates(factor)
            kept.fill_(1 - DECAY * RATE * factor)
            replay(descend)
            if step % CHECK_EVERY == 0 or step == steps:
                with torch.no_grad():
                    fit = float(self.log_likelihood(x[:aside], cells[:aside]).mean())
                if fit > best - OVERFIT * (step == steps):
                    best, weights = fit, copy.deepcopy(self.state_dict())
        self.load_state_dict(weights)
