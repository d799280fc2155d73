"""Which of two channels is the better one, for every input law on some points.

With f(p) = I(X;Y) - I(X;Z), the secrecy capacity is the largest f(p) - E f(p_u), over all ways to
write p as a mixture of laws p_u. So it is max f if f is never negative, and zero if f is convex.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from semcomm.capacity.points.model_channel import ModelChannel, transitions
from semcomm.randomness import Rng

OUTPUTS = 8192  # of each model
PAIRED_STARTS, RANDOM_STARTS, STEPS, STEP_LENGTH = 6, 4, 40, 2.0
FLOOR = 1e-3  # the probability that all points share at a start, so that any can grow


def _entropy(laws: Tensor) -> Tensor:
    return -(laws * laws.clamp(min=1e-30).log()).sum(-1)


@torch.enable_grad()
def _largest(objective: Callable[[Tensor], Tensor], starts: Tensor) -> float:
    """By exponentiated gradient steps, from each of the laws (starts, ..., m)."""
    laws, largest = (1 - FLOOR) * starts + FLOOR / starts.shape[-1], 0.0
    for _ in range(STEPS):
        values = objective(laws := laws.detach().requires_grad_())
        (slope,) = torch.autograd.grad(values.sum(), laws)
        change = STEP_LENGTH * (slope - (laws * slope).sum(-1, keepdim=True))
        laws = (laws.log() + change.clamp(-1, 1)).softmax(-1).clamp(min=1e-12)
        largest = max(largest, float(values.detach().max()))
    return largest


class Ordering:
    """Of the models of the receiver and the eavesdropper. `law` (m,) is the best input found."""

    def __init__(self, models: list[ModelChannel], points: Tensor, law: Tensor, rng: Rng) -> None:
        self.heard, self.overheard = (
            transitions(model.critic.inputs(points), model.psi[:OUTPUTS])[0] for model in models
        )
        self.noise, self.law = _entropy(self.heard) - _entropy(self.overheard), law
        self.random_laws = (3 * rng.normal(RANDOM_STARTS, 2, len(law))).softmax(2)
        # How much better the receiver tells each two points apart, by Bhattacharyya's coefficient.
        heard, overheard = self.heard.sqrt(), self.overheard.sqrt()
        self.lead = (overheard @ overheard.T - heard @ heard.T).triu(1)

    def _difference(self, laws: Tensor) -> Tensor:
        """f at laws (..., m)."""
        return _entropy(laws @ self.heard) - _entropy(laws @ self.overheard) - laws @ self.noise

    def _starts(self, sign: int) -> Tensor:
        """(starts, 2, m): the pairs of points that suit one side best, and random pairs of laws."""
        size, places = len(self.law), (sign * self.lead).flatten().topk(PAIRED_STARTS).indices
        pairs = torch.stack([places // size, places % size], 1)
        return torch.cat([torch.eye(size, device=pairs.device)[pairs], self.random_laws])

    def eavesdropper_advantage(self) -> float:
        """max -f, which is zero if the receiver is more capable."""
        return _largest(lambda laws: -self._difference(laws), self._starts(-1).mean(1))

    def prefix_gain(self) -> float:
        """max I(U;Y) - I(U;Z) for an even bit U. It is zero if the eavesdropper is less noisy."""
        return _largest(
            lambda pairs: self._difference(pairs.mean(1)) - self._difference(pairs).mean(1),
            self._starts(1),
        )

    @torch.enable_grad()
    def above_tangent(self) -> float:
        """How far f rises above its tangent at the best input. That is zero if f is concave."""
        law = ((1 - FLOOR) * self.law + FLOOR / len(self.law)).requires_grad_()
        value = self._difference(law)
        (slope,) = torch.autograd.grad(value, law)
        offset = float(value.detach() - law.detach() @ slope)
        return _largest(
            lambda laws: self._difference(laws) - laws @ slope - offset, self._starts(1).mean(1)
        )
