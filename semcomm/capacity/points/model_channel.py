"""A critic and a pool of real outputs, which together are a discrete channel from any input.

If the outputs y_j came from the inputs x_k with probabilities P_k, then
W(j | x) ∝ exp f(x, y_j) / Σ_k P_k exp f(x_k, y_j) weighs them as a sample of x's own outputs.
"""

import torch
from torch import Tensor

from semcomm.fitting.linear_gaussian import Rows
from semcomm.fitting.separable_critic import SeparableCritic

PAIRS_AT_ONCE = 2**20
MIN_LOG_SHARE = -40.0  # smaller shares change nothing, and are slow to compute with


def log_mixture(phi: Tensor, log_weights: Tensor, psi: Tensor) -> Tensor:
    """(n,): ln Σ_k exp(log_weights_k + φ_k · ψ) for each row of ψ."""

    def of_part(part: Tensor) -> Tensor:
        scores = torch.addmm(log_weights, part, phi.T)
        top = scores.amax(1, keepdim=True)
        return scores.sub_(top).clamp_(min=MIN_LOG_SHARE).exp_().sum(1).log() + top[:, 0]

    return torch.cat([of_part(part) for part in psi.split(max(1, PAIRS_AT_ONCE // len(phi)))])


class ModelChannel:
    """From rows in random order, of which at most `limit` are used."""

    def __init__(self, critic: SeparableCritic, rows: Rows, limit: int) -> None:
        self.critic, self.sent, self.taken = critic, rows.sent[:limit], 0
        self.psi, phi = critic.outputs(rows.y[:limit]), critic.inputs(rows.points.float())
        self.design = self.sent.bincount(minlength=len(phi)) / len(self.sent)
        self.psi[:, -1] = -log_mixture(phi, self.design.log(), self.psi)

    def batch(self, size: int) -> Tensor:
        """ψ of the next outputs. Taken in turn, they repeat as seldom as they can."""
        rows = torch.arange(
            self.taken, self.taken + min(size, len(self.psi)), device=self.psi.device
        )
        self.taken += len(rows)
        return self.psi[rows % len(self.psi)]


def transitions(phi: Tensor, psi: Tensor) -> tuple[Tensor, Tensor]:
    """W (inputs, outputs), whose rows sum to 1, and its logarithm."""
    log_shares = (phi @ psi.T).log_softmax(1).clamp_(min=MIN_LOG_SHARE)
    return log_shares.exp(), log_shares


def divergences(phi: Tensor, probability: Tensor, psi: Tensor) -> Tensor:
    """(m,): D(W(· | x)‖output law) for each input."""
    shares, ratio = transitions(phi, psi)
    return ratio.sub_((probability @ shares).log()).mul_(shares).sum(1)


def divergences_and_slopes(phi: Tensor, probability: Tensor, psi: Tensor) -> tuple[Tensor, Tensor]:
    """The same, and its gradient in φ with the output law held fixed."""
    shares, ratio = transitions(phi, psi)
    terms = ratio.sub_((probability @ shares).log()).mul_(shares)
    divergence = terms.sum(1)
    return divergence, terms.addcmul_(shares, divergence[:, None], value=-1) @ psi
