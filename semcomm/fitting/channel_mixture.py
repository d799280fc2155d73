"""A channel as a mixture density network, which gives it a likelihood."""

import torch
from torch import Tensor

from semcomm.fitting.conditional import BATCH, ConditionalModel
from semcomm.fitting.loop import Schedule, fit_rows
from semcomm.fitting.mixture import GaussianHead, GaussianMixture, MixtureNetwork, normal_mass
from semcomm.randomness import Rng

COMPONENTS = 8
WIDTHS = (48, 48, 48)
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.15  # against overfitting, which a solver for capacity would exploit


class Mixture(ConditionalModel):
    """Gaussians with diagonal covariance, whose weights, means and scales a network sets from x."""

    has_likelihood = True
    entropy_bias = 0.0  # a smooth fit, unlike a histogram, has none to correct

    def __init__(self, x: Tensor, y: Tensor, rng: Rng) -> None:
        super().__init__(x, y)
        self.outputs = y.shape[1]
        head = GaussianHead(self.outputs, COMPONENTS, rng, spread=0.7)
        self.network = MixtureNetwork(self.feature_size, WIDTHS, head, rng)

    def _law(self, x: Tensor) -> GaussianMixture:
        """Of the residuals."""
        return self.network(self.features(x).T[None])

    def draw_residual(self, x: Tensor, rng: Rng) -> Tensor:
        return self._law(x).draw(rng)[0].T

    def log_likelihood(self, x: Tensor, cells: Tensor) -> Tensor:
        return self._law(x).log_mass(*self.residual(x, self.cells.ends(cells)).mT)[0]

    @torch.no_grad()
    def likelihoods(self, x: Tensor, cells: Tensor) -> Tensor:
        """P(cells[j] | x[i]) as float64 (m, n)."""
        law = self._law(x)
        edges = self.residual(x, self.cells.edges.T[:, None]).permute(2, 1, 0)  # (dy, m, edges)
        components = law.log_weights[0], law.means[0].unbind(1), law.log_scales[0].unbind(1)
        total = x.new_zeros(len(x), len(cells), dtype=torch.float64)
        for log_weight, mean, log_scale in zip(*components, strict=True):
            z = ((edges - mean[..., None]) / log_scale.exp()[..., None]).double()
            product = log_weight.exp()[:, None].double()
            for table, column in zip(normal_mass(z[..., :-1], z[..., 1:]), cells.T, strict=True):
                product = product * table.index_select(1, column)
            total += product
        return total

    def table(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """P(output j | x[i]) as (m, s), and which j each row of y (n, dy) is, as (n,)."""
        listed, place = self.cells.distinct(self.cells.of(y))
        return self.likelihoods(x, listed) + 1e-250, place

    def fit(self, x: Tensor, y: Tensor, steps: int, rng: Rng) -> None:
        """By maximum likelihood, on rows in random order."""
        fit_rows(
            self,
            self.log_likelihood,
            (x, self.cells.of(y)),
            BATCH,
            Schedule(steps, LEARNING_RATE, weight_decay=WEIGHT_DECAY),
            rng,
            row_weights=self.emphasis(x),
            replayable=True,
            label="fitting the channel",
        )
