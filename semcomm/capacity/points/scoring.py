"""A discrete input's rate, the dual bound and a test of the critic, all on fresh rows."""

import math

import torch
from scipy import spatial
from torch import Tensor

from semcomm.capacity.dual import best_multipliers
from semcomm.capacity.points.model_channel import (
    PAIRS_AT_ONCE,
    ModelChannel,
    log_mixture,
    transitions,
)
from semcomm.capacity.points.simulation import Simulation
from semcomm.estimate import Estimate
from semcomm.fitting.features import ChannelFeatures, turned
from semcomm.fitting.linear_gaussian import Rows
from semcomm.randomness import Rng

FINALISTS = 8
SPREAD = 0.004  # of the dual's output law, which comes from all points evenly
DUAL_PAIRS, NEIGHBOUR_PAIRS = 2**28, 2**24  # of inputs and outputs
DISTINCT = 7.0  # standard errors
NEIGHBOURS, NEIGHBOUR_ROWS, NEIGHBOUR_COLUMNS = 6, 2**15, 6


def rate(phi: Tensor, probability: Tensor, sent: Tensor, psi: Tensor) -> Estimate:
    """E[f(x, y) - ln Σ P(x') exp f(x', y)], which is at most I(X;Y) whatever the critic f.

    The rows may have sent the points (m,) in other shares than `probability`.
    """
    is_used = probability > 0
    sent, psi = sent[is_used[sent]], psi[is_used[sent]]
    mixture = log_mixture(phi[is_used], probability[is_used].log().float(), psi)
    terms = ((phi[sent] * psi).sum(1) - mixture).double()
    counts = sent.bincount(minlength=len(phi))
    weights = (probability / counts.clamp(min=1))[sent]
    weights /= weights.sum()
    value = weights @ terms
    return Estimate(float(value), float((weights * (terms - value)).norm()))


def model_divergences(phi: Tensor, reference: Tensor, psi: Tensor) -> tuple[Tensor, Tensor]:
    """For each input (m,), the logarithm of its row's sum, and then its divergence."""
    parts = psi[: DUAL_PAIRS // len(phi)].split(max(1, PAIRS_AT_ONCE // len(phi)))
    log_sums = torch.stack([(phi @ part.T).logsumexp(1) for part in parts]).logsumexp(0)
    divergence = torch.zeros_like(log_sums)
    for part in parts:
        log_shares = torch.addmm(-log_sums[:, None], phi, part.T).clamp_(min=-60)
        shares = log_shares.exp()
        divergence += log_shares.sub_((reference @ shares).log()).mul_(shares).sum(1)
    return log_sums, divergence


def dual_bound(
    simulation: Simulation, model: ModelChannel, points: Tensor, law: Tensor, start: Tensor
) -> Estimate:
    """max over the points of D(W(· | x)‖q) - Σ λ (cost(x) - 1), with the rows that are left.

    q is the model's output law for the input `law`. The model names the leading points, and each
    is then sent through the channel itself. `start` is a guess of λ.
    """
    phi, reference = model.critic.inputs(points), (1 - SPREAD) * law.float() + SPREAD / len(law)
    log_sums, divergence = model_divergences(phi, reference, model.psi)
    excess = simulation.costs(points) - 1
    charge = best_multipliers(divergence, excess, start) @ excess
    # λ is a compromise between cheap and costly inputs, so both kinds get finalists.
    is_costly, objective, leaders = charge > 0, divergence - charge, []
    roots = transitions(phi, model.psi[:4096])[0].sqrt_()
    for number in range(min(FINALISTS, len(points))):
        leaders.append(int((objective - 0.05 * (is_costly == number % 2)).argmax()))
        objective -= 10 * (roots @ roots[leaders[-1]] > 0.95)  # its copies would add nothing

    def scored(chosen: Tensor, share: float) -> tuple[Tensor, Tensor]:
        rows = simulation.draw(points[chosen], 1 + 0 * charge[chosen], share * simulation.rows_left)
        psi, own = model.critic.outputs(rows.y), chosen[rows.sent]
        mixture = log_mixture(phi, reference.log() - log_sums, psi)
        terms = (phi[own] * psi).sum(1) - log_sums[own] - mixture - charge[own]
        each = [terms[rows.sent == number].double() for number in range(len(chosen))]
        errors = [part.std() / len(part) ** 0.5 for part in each]
        return torch.stack([part.mean() for part in each]), torch.stack(errors)

    # The largest of many noisy values is too large, so the best two are scored again.
    finalists = torch.tensor(leaders, device=points.device)
    values, errors = scored(finalists[scored(finalists, 0.55)[0].topk(2).indices], 1.0)
    return Estimate(float(values.max()), float(errors[values.argmax()]))


def posterior_misfit(model: ModelChannel, rows: Rows, rng: Rng) -> Estimate:
    """About twice the information that the critic misses, by a test that assumes no shape.

    If its posterior is right, its errors on two rows are uncorrelated, however close the outputs.
    Their correlation over nearest neighbours estimates the χ² divergence from the true posterior.
    """
    count = min(len(model.sent), NEIGHBOUR_ROWS, NEIGHBOUR_PAIRS // len(rows.points))
    features, sent = model.critic.features, model.sent[:count]
    columns = features.is_state.int().argsort(stable=True)[:NEIGHBOUR_COLUMNS]
    scores = features.normal_scores(turned(rows.y[:count], features.output_turn))[0][:, columns]
    places = (scores + 1e-4 * rng.normal(*scores.shape)).cpu().numpy()  # which breaks ties
    nearest = spatial.KDTree(places).query(places, NEIGHBOURS + 1, eps=0.5)[1][:, 1:]

    phi = model.critic.inputs(rows.points.float())
    posterior = torch.addmm(model.design.log(), model.psi[:count], phi.T).softmax(1)
    size = posterior.norm(dim=1, keepdim=True)
    errors = posterior.scatter_add_(1, sent[:, None], -torch.ones_like(size)).div_(size)
    others = torch.from_numpy(nearest.T).to(sent.device)
    products = torch.stack([(errors * errors[other]).sum(1) for other in others])
    # Most neighbours are each other's, which halves the number of pairs.
    stderr = float(products.std()) * math.sqrt(2 / products.numel())
    return Estimate(math.log1p(max(0.0, float(products.mean()))), stderr)


def has_distinct_input(simulation: Simulation, features: ChannelFeatures, rows: Rows) -> bool:
    """Whether the outputs of one point within the limits differ clearly from the others'."""
    is_allowed = (simulation.costs(rows.points) <= 1).all(0)[rows.sent]
    sent, scores = rows.sent[is_allowed], features.normal_scores(rows.y[is_allowed])[0]
    marks = torch.cat([scores, scores.abs()], 1)
    marks = (marks - marks.mean(0)) / marks.std(0).clamp(min=0.3)  # rare levels aren't Gaussian
    sums = marks.new_zeros(len(rows.points), marks.shape[1]).index_add_(0, sent, marks)
    return bool((sums.square() > DISTINCT**2 * sent.bincount(minlength=len(sums))[:, None]).any())
