"""A sampled softmax, since a large vocabulary's output layer would be most of the work."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from semcomm.randomness import Rng

SCORED_AT_ONCE = 256


def cross_entropy(
    hidden: Tensor, vectors: Tensor, bias: Tensor, targets: Tensor, sampled: int | None, rng: Rng
) -> Tensor:
    """-ln softmax(hidden vectorsᵀ + bias)[target], (n,), for hidden (n, d) and vectors (size, d).

    Entries are in falling order of frequency. With `sampled`, the denominator is an unbiased
    estimate: the commonest entries and the target exactly, and an evenly strided, reweighted sample
    of the rest.
    """
    size = len(vectors)
    if sampled is None or size <= sampled:
        pieces = zip(hidden.split(SCORED_AT_ONCE), targets.split(SCORED_AT_ONCE), strict=True)
        return torch.cat(
            [
                functional.cross_entropy((part @ vectors.T).add_(bias), own, reduction="none")
                for part, own in pieces
            ]
        )
    common = sampled // 2
    stride = (size - common) / (sampled - common)
    ranks = torch.arange(sampled, device=hidden.device)
    drawn = (common + (ranks[: sampled - common] + rng.uniform(1)) * stride).long()
    negatives = torch.cat([ranks[:common], drawn.clamp(max=size - 1)])
    needed = torch.cat([negatives, targets])
    negative_vectors, own_vectors = functional.embedding(needed, vectors).split(
        [sampled, len(targets)]
    )
    negative_bias, own_bias = bias.gather(0, needed).split([sampled, len(targets)])
    negative_bias = negative_bias + (ranks >= common) * math.log(stride)
    # A last column takes the target's logit, so that one fused kernel does the softmax.
    logits = functional.linear(
        hidden,
        functional.pad(negative_vectors, (0, 0, 0, 1)),
        functional.pad(negative_bias, (0, 1)),
    )
    # Each row's column at or after its target holds the target itself, or else a true negative.
    # The first must not count twice.
    column = torch.searchsorted(negatives, targets).clamp(max=sampled - 1)
    last, own = torch.full_like(targets, sampled), (hidden * own_vectors).sum(1) + own_bias
    added = torch.stack([-1e9 * (negatives[column] == targets), own], 1)
    logits.scatter_add_(1, torch.stack([column, last], 1), added)
    return functional.cross_entropy(logits, last, reduction="none")
