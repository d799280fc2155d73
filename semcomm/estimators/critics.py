"""Critic networks: features (trials, n, size) -> scores (trials, n, 1)."""

import torch
from torch import Tensor, nn

from semcomm.compute.batched import BatchedLinear
from semcomm.randomness import Rng

KERNEL = 3
POOL = 2


class ConvCritic(nn.Module):
    """The text paper's classifier, reading the features as a short zero-padded sequence.

    Two convolutions of 32 and 64 channels, each with ReLU and max pooling, then a linear layer.
    """

    def __init__(self, size: int, rng: Rng) -> None:
        super().__init__()
        self.padding = -size % POOL**2
        self.convolutions = nn.ModuleList(
            [BatchedLinear(KERNEL, 32, rng), BatchedLinear(KERNEL * 32, 64, rng)]
        )
        self.output = BatchedLinear(64 * (size + self.padding) // POOL**2, 1, rng, gain=0.0)

    def forward(self, features: Tensor) -> Tensor:
        trials, n, _ = features.shape
        sequence = nn.functional.pad(features, (0, self.padding))[..., None]
        for convolution in self.convolutions:
            length = sequence.shape[2]
            padded = nn.functional.pad(sequence, (0, 0, KERNEL // 2, KERNEL // 2))
            windows = torch.cat([padded[:, :, k : k + length] for k in range(KERNEL)], 3)
            filtered = convolution(windows.flatten(1, 2))
            first, second = filtered.view(trials, n, length // POOL, POOL, -1).unbind(3)
            # The larger of the two. The gradient of torch's own maximum is many times slower.
            sequence = (first + (second - first).relu_()).relu_()
        return self.output(sequence.flatten(2))
