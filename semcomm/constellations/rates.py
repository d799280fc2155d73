"""The rates of a constellation, as sums over a grid of outputs or as means over samples."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from semcomm.constellations.shapes import label_bits

TINY = 1e-30


class Rates(NamedTuple):
    """In nats. `gmi` is H(X) - Σ H(Bᵢ | Y), for the bits Bᵢ of a point's row number."""

    mi: Tensor
    gmi: Tensor
    square: Tensor  # the mean square of the information density


def entropy(probability: Tensor) -> Tensor:
    return -(probability * (probability + TINY).log()).sum(-1)


def bits_of(size: int, like: Tensor) -> Tensor:
    """(size, m). Where the labels aren't whole bits, m is 0."""
    bits = label_bits(size)
    return like.new_zeros(size, 0) if bits is None else like.new_tensor(bits)


def table_rates(first: Tensor, second: Tensor, probability: Tensor, full: bool = True) -> Rates:
    """For P(y₁, y₂ | point i) = first[i, y₁] second[i, y₂], so that every sum is a matrix product.

    Without `full`, only `mi` is found.
    """
    logs = [(table + TINY).log() for table in (first, second)]
    means = [(table * log).sum(1) for table, log in zip((first, second), logs, strict=True)]
    weighted = probability[:, None] * first
    output = weighted.T @ second
    output_entropy = entropy(output.flatten())
    mi = output_entropy + probability @ (means[0] + means[1])
    if not full:
        return Rates(mi, mi, mi)
    gmi = entropy(probability)
    for bit in bits_of(len(first), first).T.bool():
        ones = weighted[bit].T @ second[bit]
        joint = entropy(ones.flatten()) + entropy((output - ones).clamp(min=0).flatten())
        gmi = gmi + output_entropy - joint
    with torch.no_grad():
        own = (
            (first * logs[0] ** 2).sum(1) + (second * logs[1] ** 2).sum(1) + 2 * means[0] * means[1]
        )
        mixed = (weighted * logs[0]).T @ second + weighted.T @ (second * logs[1])
        log_output = (output + TINY).log()
        square = probability @ own + (log_output * (output * log_output - 2 * mixed)).sum()
    return Rates(mi, gmi, square)


def gaussian_tables(means: Tensor, step: float, margin: float) -> tuple[Tensor, Tensor]:
    """Unit Gaussians around `means` (m, d), on a grid `step` apart that extends `margin` past them.

    Only the lines of the grid that pass near a point are kept, so a high SNR costs little more.
    """
    halves = []
    offsets = torch.arange(-math.ceil(margin / step), math.ceil(margin / step) + 1)
    for columns in means.T.tensor_split(2):
        table = means.new_ones(len(means), 1)
        for column in columns:
            lines = step * ((column.detach() / step).round()[:, None] + offsets).unique()
            along = (-(lines - column[:, None]).square() / 2).clamp(min=-40).softmax(1)
            table = (table[:, :, None] * along[:, None]).flatten(1)
        halves.append(table)
    return halves[0], halves[1]


def grid_size(means: Tensor, step: float, margin: float) -> float:
    """About how many outputs `gaussian_tables` would have."""
    lines = [
        min(
            float(column.max() - column.min()) + 2 * margin,
            2 * margin * len(column.round().unique()),
        )
        for column in means.detach().T
    ]
    return math.prod(length / step for length in lines)


def log_posteriors(joint: Tensor, symbols: Tensor) -> tuple[Tensor, Tensor]:
    """ln q(x | y) and Σ ln q(bᵢ | y) for the symbols sent, from joint (n, m) ∝ q(x, y)."""
    bits = bits_of(joint.shape[1], joint)
    sums = joint @ torch.cat([bits, 1 - bits, joint.new_ones(len(bits), 1)], 1)
    ones, zeros, total = sums.split([bits.shape[1], bits.shape[1], 1], 1)
    right = torch.where(bits[symbols] > 0, ones, zeros)
    own = joint.gather(1, symbols[:, None])
    return (own / total).log()[:, 0], (right / total).log().sum(1)


def normalised_gmi(gmi: float, source_entropy: float, size: int) -> float:
    """The highest rate of a binary code that can carry the labels: 1 - (H(X) - gmi) / ln(size)."""
    return 1 - (source_entropy - gmi) / math.log(size)
