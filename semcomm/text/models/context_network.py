"""A small masked language model, which predicts each token from those around it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu

from semcomm.randomness import Rng
from semcomm.text.language.lattice import TINY, Shortlist
from semcomm.text.language.subwords import BOUNDARY
from semcomm.text.models.softmax import cross_entropy

NEIGHBOURS = 3  # neighbours read on each side
MAX_MASKED = 0.35  # share of a sentence's tokens that training masks, as noise would
GAIN = 3.0  # most tokens are rare, so their vectors must learn faster than the layers
ROUNDS = 2
MIXING_WEIGHTS = (0.0, 0.15, 0.3, 0.5)


class ContextNetwork(nn.Module):
    """P(token | the other tokens) ∝ frequency × exp(vector · hidden).

    The receiver mixes its log, with the weight `trust`, and the n-grams', with 1 - 0.9 `trust`.
    """

    trust: Tensor

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(0.1 / GAIN * torch.randn(size, width))
        seen = (2 * NEIGHBOURS + 1) * width
        self.inner, self.outer = nn.Linear(seen, 4 * width), nn.Linear(4 * width, width)
        self.skip, self.norm = nn.Linear(seen, width), nn.LayerNorm(width)
        self.register_buffer("trust", torch.zeros(()))

    def _hidden(self, vectors: Tensor) -> Tensor:
        """(batch, tokens, width), from the near tokens in order and the rest as a bag."""
        batch, tokens, _ = vectors.shape
        edge = self.vectors[BOUNDARY].expand(batch, NEIGHBOURS, -1)
        padded = torch.cat([edge, vectors, edge], 1)
        near = [padded[:, k : k + tokens] for k in range(2 * NEIGHBOURS + 1) if k != NEIGHBOURS]
        bag = (vectors.sum(1, keepdim=True) - vectors) / tokens**0.5
        seen = 4 * GAIN * torch.cat([*near, bag], 2)
        return GAIN * self.norm(self.outer(gelu(self.inner(seen))) + self.skip(seen))

    def loss(self, tokens: Tensor, log_frequency: Tensor, sampled: int | None, rng: Rng) -> Tensor:
        """Cross-entropy in nats, summed over tokens (batch, length)."""
        shown = rng.uniform(*tokens.shape) > MAX_MASKED * rng.uniform(len(tokens), 1)
        hidden = self._hidden(embedding(tokens, self.vectors) * shown[..., None]).flatten(0, 1)
        return cross_entropy(
            hidden, self.vectors, log_frequency, tokens.flatten(), sampled, rng
        ).sum()

    def refine(
        self, shortlist: Shortlist, log_frequency: Tensor, trust: Tensor | float
    ) -> Shortlist:
        """The shortlist with a new posterior. Neighbours enter as their expected vectors."""
        tokens, likelihood, posterior = (part[..., :-1] for part in shortlist)
        # The network doesn't score the entry for all other tokens, which keeps its probability.
        others = shortlist.posterior[..., -1:]
        vectors, evidence = embedding(tokens, self.vectors), likelihood.clamp(min=TINY).log()
        counted = evidence + (1 - 0.9 * trust) * (posterior.clamp(min=TINY).log() - evidence)
        for _ in range(ROUNDS):
            expected = (posterior[..., None, :] @ vectors)[..., 0, :]
            logits = (vectors @ self._hidden(expected)[..., None])[..., 0] + log_frequency[tokens]
            # The divisor corrects for this token's evidence in its neighbours' posteriors.
            scores = (counted + trust * logits) / (1 + trust)
            posterior = scores.softmax(2) * (1 - others).clamp(min=TINY)
        return shortlist._replace(posterior=torch.cat([posterior, others], 2))
