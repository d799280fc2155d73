"""How well a fitted model matches pilots that it hasn't seen."""

import torch
from torch import Tensor, nn

from semcomm.compute.batched import BatchedAdam, batched_mlp
from semcomm.estimators import bounds
from semcomm.estimators.base import SampleMean
from semcomm.fitting.channel_mixture import Mixture
from semcomm.fitting.conditional import BATCH, ConditionalModel
from semcomm.randomness import Rng

CRITIC_STEPS = 0.2  # as a share of the fit's
CONTRASTED, MAX_CONTRASTED_ROWS = 128, 8192  # rows in a batch, and in all


def _divergence(
    model: ConditionalModel, x: Tensor, cells: Tensor, held: int, steps: float, rng: Rng
) -> SampleMean:
    """D(pilots‖model), by the bound of a critic that learns on the rows after `held`."""
    critic = batched_mlp([model.feature_size + cells.shape[1], 32, 32, 1], nn.SiLU, rng)

    def scores(rows: Tensor | slice) -> bounds.Scores:
        with torch.no_grad():
            inputs = x[rows]
            both = torch.stack([cells[rows], model.draw_cells(inputs, rng)])
            outputs = torch.stack([model.cells.standard(model.cells.value(c)) for c in both])
            seen = model.features(inputs).expand(2, -1, -1), model.residual(inputs, outputs)
        real, drawn = critic(torch.cat(seen, 2).asinh().flatten(0, 1)[None]).chunk(2, 1)
        return bounds.Scores(real[..., 0], drawn, torch.ones_like(drawn))

    optimizer = BatchedAdam(critic.parameters(), 1e-2, 1.0)
    # More than a few passes would only teach the critic its own rows.
    steps = min(max(100, steps), 20 + 5 * len(x) / BATCH)
    for step in range(int(steps)):
        optimizer.scale_learning_rates(1 - step / steps)
        rows = held + rng.indices(len(x) - held, BATCH)[0]
        optimizer.descend(-bounds.jensen_shannon(scores(rows)))
    with torch.no_grad():
        found = scores(slice(held))
    terms = found.joint[0] - found.negative[0, :, 0].exp()
    return SampleMean(bounds.donsker_varadhan(found)[0], terms.std() / held**0.5)


@torch.no_grad()
def _excess_rate(model: Mixture, x: Tensor, cells: Tensor, rng: Rng) -> SampleMean:
    """By how much the model's own outputs say more about x than real ones, for one receiver.

    Each output is scored against the inputs of its batch, as in InfoNCE.
    """

    def terms(inputs: Tensor, outputs: Tensor) -> Tensor:
        table = model.likelihoods(inputs, outputs) + 1e-250
        return (table.diagonal() / table.mean(0)).log()

    batches = zip(x.split(CONTRASTED), cells.split(CONTRASTED), strict=True)
    excess = torch.cat(
        [terms(part, model.draw_cells(part, rng)) - terms(part, real) for part, real in batches]
    )
    return SampleMean(excess.mean(), excess.std() / len(excess) ** 0.5)


def held_out_scores(
    model: ConditionalModel, x: Tensor, y: Tensor, held: int, steps: int, rng: Rng
) -> dict[str, SampleMean]:
    """By metric, in nats, on the first `held` rows. The model was fitted for `steps` steps."""
    cells = model.cells.of(y)
    scores = {"held_out_divergence": _divergence(model, x, cells, held, CRITIC_STEPS * steps, rng)}
    if isinstance(model, Mixture):
        with torch.no_grad():
            terms = model.log_likelihood(x[:held], cells[:held])
        scores["held_out_log_likelihood"] = SampleMean(terms.mean(), terms.std() / held**0.5)
        rows = slice(min(held, MAX_CONTRASTED_ROWS))
        scores["held_out_excess"] = _excess_rate(model, x[rows], cells[rows], rng)
    return scores
