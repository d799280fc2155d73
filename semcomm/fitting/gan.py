"""The capacity paper's stand-in for a channel: a conditional GAN."""

import torch
from torch import Tensor, nn
from tqdm import tqdm

from semcomm.compute.batched import BatchedAdam, batched_mlp
from semcomm.compute.replay import Replay
from semcomm.fitting.cells import FAR
from semcomm.fitting.conditional import BATCH, ConditionalModel
from semcomm.randomness import Rng

WIDTHS = (48, 48, 48)
GENERATOR_RATE, DISCRIMINATOR_RATE = 1e-3, 5e-3
DISCRIMINATOR_STEPS = 2


class Gan(ConditionalModel):
    """residual = z + network(x, z), for Gaussian z. It has no likelihood."""

    def __init__(self, x: Tensor, y: Tensor, rng: Rng) -> None:
        super().__init__(x, y)
        self.outputs = y.shape[1]
        widths = [self.feature_size + 2 * self.outputs, *WIDTHS, self.outputs]
        self.generator = batched_mlp(widths, nn.SiLU, rng)

    def draw_residual(self, x: Tensor, rng: Rng) -> Tensor:
        noise = rng.normal(len(x), 2 * self.outputs)
        shaped = self.generator(torch.cat([self.features(x), noise], 1)[None])[0]
        return noise[:, : self.outputs] + shaped

    def _smeared(self, cells: Tensor, rng: Rng) -> Tensor:
        """Standardised outputs spread evenly over their cells, as a generator can produce them."""
        low, high = self.cells.ends(cells)
        middle = self.cells.standard(self.cells.value(cells))
        low, high = (
            low.where(low > -FAR, 2 * middle - high),
            high.where(high < FAR, 2 * middle - low),
        )
        return low.lerp(high, rng.uniform(*cells.shape).double())

    def fit(self, x: Tensor, y: Tensor, steps: int, rng: Rng) -> None:
        cells = self.cells.of(y)
        discriminator = batched_mlp([self.feature_size + self.outputs, *WIDTHS, 1], nn.SiLU, rng)
        generator_optimizer = BatchedAdam(self.parameters(), GENERATOR_RATE, clip=1.0, beta1=0.5)
        discriminator_optimizer = BatchedAdam(
            discriminator.parameters(), DISCRIMINATOR_RATE, clip=1.0, beta1=0.5
        )

        def cross_entropy(inputs: Tensor, residual: Tensor, sign: float) -> Tensor:
            logits = discriminator(torch.cat([self.features(inputs), residual], 1)[None])[..., 0]
            return nn.functional.softplus(sign * logits).mean(1)

        def descend() -> tuple[Tensor, ...]:
            for rows in rng.indices(len(x), DISCRIMINATOR_STEPS * BATCH // 2)[0].split(BATCH // 2):
                inputs = x[rows]
                real = self.residual(inputs, self._smeared(cells[rows], rng))
                generated = self.draw_residual(inputs, rng).detach()
                discriminator_optimizer.descend(
                    cross_entropy(inputs, real, -1) + cross_entropy(inputs, generated, 1)
                )
            generator_optimizer.descend(cross_entropy(inputs, self.draw_residual(inputs, rng), -1))
            return ()

        replay = Replay([rng])
        for step in tqdm(range(steps), "fitting the channel", leave=False, disable=None):
            generator_optimizer.scale_learning_rates((1 - step / steps) ** 2)
            discriminator_optimizer.scale_learning_rates(1 - step / steps)
            replay(descend)
