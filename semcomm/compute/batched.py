"""Networks and an optimiser whose first axis is the trial, so that all trials train as one."""

import itertools
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from semcomm.compute.adam import Adam
from semcomm.randomness import Rng


class BatchedLinear(nn.Module):
    """(trials, n, inputs) -> (trials, n, outputs), with weights of variance gain² / inputs."""

    def __init__(self, inputs: int, outputs: int, rng: Rng, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(rng.normal(rng.trials, inputs, outputs) * gain / inputs**0.5)
        self.bias = nn.Parameter(rng.normal(rng.trials, 1, outputs) * gain / 2)

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


def batched_mlp(widths: Sequence[int], activation: type[nn.Module], rng: Rng) -> nn.Sequential:
    """A perceptron through the given widths, whose output starts at zero."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths[:-1]):
        layers += [BatchedLinear(inputs, outputs, rng), activation()]
    return nn.Sequential(*layers, BatchedLinear(widths[-2], widths[-1], rng, gain=0.0))


class BatchedLstm(nn.Module):
    """`copies` independent LSTM cells for each trial. Tensors are (trials × copies, streams, ·)."""

    def __init__(self, inputs: int, width: int, rng: Rng, copies: int = 1) -> None:
        super().__init__()
        shape = (rng.trials, copies)
        self.reading = nn.Parameter(rng.normal(*shape, inputs, 4 * width) / (2 * inputs**0.5))
        self.recalling = nn.Parameter(rng.normal(*shape, width, 4 * width) / (2 * width**0.5))
        self.bias = nn.Parameter(torch.zeros(*shape, 1, 4 * width, device=rng.device))

    def read(self, inputs: Tensor) -> Tensor:
        """The inputs' share of the gates, which can be found for many steps at once."""
        return torch.baddbmm(self.bias.flatten(0, 1), inputs, self.reading.flatten(0, 1))

    def forward(self, read: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        gates = torch.baddbmm(read, hidden, self.recalling.flatten(0, 1)).sigmoid()
        admit, keep, show, candidate = gates.chunk(4, 2)
        cell = torch.addcmul(keep * cell, admit, candidate - 0.5, value=2)
        return show * cell.tanh(), cell


def take_rows(table: Tensor, index: Tensor) -> Tensor:
    """table[t, index[t, i]] for a table (trials, rows, d) and an index (trials, n)."""
    return table.gather(1, index[..., None].expand(-1, -1, table.shape[-1]))


class BatchedAdam(Adam):
    """Adam with the gradient's norm clipped per trial, so one trial can't disturb another."""

    def __init__(
        self, parameters: Iterable[Tensor], learning_rate: float, clip: float, beta1: float = 0.9
    ) -> None:
        super().__init__([(parameters, learning_rate)], (beta1, 0.99))
        self.clip = clip

    def descend(self, loss: Tensor) -> None:
        """One step on a loss of shape (trials,)."""
        gradients = self.gradients(loss.sum())
        norm = torch.cat([g.reshape(len(loss), -1) for g in gradients], 1).norm(dim=1)
        shrink = (self.clip / norm).clamp(max=1)
        self.step([g * shrink.view(-1, *[1] * (g.ndim - 1)) for g in gradients])
