"""A channel known only by its pilots."""

from pathlib import Path
from typing import Annotated, Any

import torch
from torch import Tensor, nn

from semcomm.channels import Channel
from semcomm.channels.base import MAX_DIMENSIONS
from semcomm.compute.batched import BatchedAdam, batched_mlp
from semcomm.errors import require
from semcomm.estimators import bounds
from semcomm.estimators.fitting import Estimate
from semcomm.fitted.base import BATCH, ConditionalModel
from semcomm.fitted.gan import Gan
from semcomm.fitted.mixture import Mixture
from semcomm.parts import Range
from semcomm.randomness import Rng
from semcomm.samples import Names, PilotFile

MODELS = {"mixture": Mixture, "gan": Gan}
HELD_OUT = 0.1
MAX_HELD_OUT = 100_000
TRIMMED = 1e-4  # of the pilots at each end: too few to say what the channel does there
CRITIC_STEPS = 0.2  # as a share of the fit's


class Measured(Channel):
    """Stands for the channel once `fit` has been called. `inputs` are those that pilots cover."""

    replayable = True
    differentiable = False
    model: ConditionalModel

    def __init__(
        self,
        path: str | None,
        x: Names = None,
        y: Names = None,
        model: str = "mixture",
        steps: Annotated[int, Range(1, 10**7)] = 2000,
    ) -> None:
        require(model in MODELS, f"channel.model is {model!r}; choose {' or '.join(MODELS)}")
        self.source, self.kind, self.steps = PilotFile(path, x, y), model, steps
        pilots = self.source.read()
        sent, received = pilots.x.values, pilots.y.values
        require(
            max(sent.shape[1], received.shape[1]) <= MAX_DIMENSIONS,
            f"{path}: pilots may have at most {MAX_DIMENSIONS} real inputs and as many outputs",
        )
        self.x, self.y = torch.from_numpy(sent).float(), torch.from_numpy(received)
        self.input_dim, trimmed = sent.shape[1], int(TRIMMED * len(sent))
        rising = self.x.sort(0).values
        self.low, self.high = rising[trimmed], rising[-1 - trimmed]
        self.inputs = self.x[((self.x >= self.low) & (self.x <= self.high)).all(1)]

    def defaults(self, task: str) -> dict[str, Any]:
        return {"model": "grid"}

    @property
    def files(self) -> list[Path]:
        return self.source.files

    def fit(self, rng: Rng) -> dict[str, Estimate]:
        """Fit the model, and return its scores on pilots that it hasn't seen, in nats."""
        order = rng.permutation(len(self.x))[0]
        x, y = self.x.to(rng.device)[order], self.y.to(rng.device)[order]
        held = min(MAX_HELD_OUT, int(HELD_OUT * len(x)))
        self.model = MODELS[self.kind](x[held:], y[held:], rng)
        self.model.fit(x[held:], y[held:], self.steps, rng)
        cells = self.model.cells.of(y)
        scores = {"held_out_divergence": self._divergence(x, cells, held, rng)}
        if isinstance(self.model, Mixture):
            with torch.no_grad():
                terms = self.model.log_likelihood(x[:held], cells[:held])
            scores["held_out_log_likelihood"] = Estimate(terms.mean(), terms.std() / held**0.5)
        return scores

    def _divergence(self, x: Tensor, cells: Tensor, held: int, rng: Rng) -> Estimate:
        """D(pilots‖model), by the bound of a critic that learns on the rows after `held`."""
        model = self.model
        critic = batched_mlp([model.feature_size + cells.shape[1], 32, 32, 1], nn.SiLU, rng)

        def scores(rows: Tensor | slice) -> bounds.Scores:
            with torch.no_grad():
                inputs = x[rows]
                both = torch.stack([cells[rows], model.draw_cells(inputs, rng)])
                outputs = torch.stack([model.cells.standard(model.cells.value(c)) for c in both])
                seen = model.features(inputs).expand(2, -1, -1), model.residual(inputs, outputs)
            real, drawn = critic(torch.cat(seen, 2).asinh().flatten(0, 1)[None]).chunk(2, 1)
            return bounds.Scores(real[..., 0], drawn, torch.ones_like(drawn))

        optimizer, steps = BatchedAdam(critic.parameters(), 1e-2, 1.0), CRITIC_STEPS * self.steps
        # More than a few passes would only teach the critic its own rows.
        steps = min(max(100, steps), 20 + 5 * len(x) / BATCH)
        for step in range(int(steps)):
            optimizer.scale_learning_rates(1 - step / steps)
            rows = held + rng.indices(len(x) - held, BATCH)[0]
            optimizer.descend(-bounds.jensen_shannon(scores(rows)))
        with torch.no_grad():
            found = scores(slice(held))
        terms = found.joint[0] - found.negative[0, :, 0].exp()
        return Estimate(bounds.donsker_varadhan(found)[0], terms.std() / held**0.5)

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        parts = zip(x, rng.each_trial(), strict=True)
        return torch.stack([self.model.draw(inputs, own) for inputs, own in parts])
