"""Initial weights with which the reference's DeepSC already carries each word to its place.

From random weights, most of training goes into finding out that a word's position must be sent,
and that attention must look for it. Every weight set here is trained like any other.
"""

from typing import Any, cast

import torch
from torch import Tensor, nn

from semcomm.text.models.transformer import position_codes

POSITIONS = 40  # that the first position code is fitted on
TURNS = (0.2, 1.0)  # radians from one position to the next, on each circle of that code
POSITION_ENERGY = 0.4  # its share of a word's symbols
SHARPNESS = 6.0  # of attention, in logits
OUTPUT_GAIN, PREVIOUS_WORD_GAIN = 2.0, 0.3  # over the length of the encoder's word vectors


def _circles(positions: Tensor, count: int) -> Tensor:
    """(positions, 2 count): a point of unit length for each position."""
    angles = positions[:, None] * torch.tensor(TURNS[:count])
    return torch.cat([angles.sin(), angles.cos()], 1) / max(1, count) ** 0.5


def _readout(codes: Tensor, wanted: Tensor) -> Tensor:
    """The ridge regression W (outputs, width) for which codes Wᵀ ≈ wanted."""
    return torch.linalg.solve(codes.T @ codes + torch.eye(codes.shape[1]), codes.T @ wanted).T


def _set(layer: nn.Module, weight: Tensor) -> None:
    linear = cast(nn.Linear, layer)
    linear.weight.copy_(weight)
    linear.bias.zero_()


@torch.no_grad()
def align(link: Any) -> None:
    """Set a `DeepSCPaper`, so that some real dimensions carry a word and the rest its position."""
    width, heads, dimensions = link.width, link.shape.heads, 2 * link.symbols_per_word
    circles = min(len(TURNS), dimensions // 4, width // heads // 2, width // 8)
    rank = min(dimensions - 2 * circles, width // 2)
    codes = position_codes(0, POSITIONS, width, torch.device("cpu"))
    centred = codes - codes.mean(1, keepdim=True)  # as layer norm leaves them
    positions = torch.arange(POSITIONS).float()

    # Words lie in the directions that position codes use least.
    directions = torch.linalg.svd(torch.cat([codes, torch.ones(1, width)])).Vh
    word_basis, position_basis = directions[width - rank :], directions[1 : 1 + 2 * circles]
    vectors = nn.functional.normalize(torch.randn(len(link.embedding), rank), dim=1) @ word_basis
    link.embedding.copy_(vectors)
    link.lexicon.vectors.copy_(OUTPUT_GAIN * vectors)
    link.lexicon.embedding.copy_(PREVIOUS_WORD_GAIN * torch.randn_like(vectors) / width**0.5)

    # relu(Ax) - relu(-Ax) = Ax, so the channel encoder starts as a linear map.
    sent = torch.zeros(dimensions, width)
    sent[:rank] = word_basis * ((1 - POSITION_ENERGY) / width) ** 0.5
    sent[rank : rank + 2 * circles] = _readout(centred, _circles(positions, circles))
    sent[rank:] *= POSITION_ENERGY**0.5
    rotation = nn.init.orthogonal_(torch.empty(width, width))
    both_signs = torch.cat([rotation, -rotation])
    _set(link.channel_encoder[0], both_signs)
    _set(link.channel_encoder[2], sent @ both_signs.T * dimensions**0.5)
    lift = torch.zeros(width, dimensions)
    lift[:, : rank + 2 * circles] = torch.cat([word_basis, position_basis]).T
    _set(link.channel_decoder.lift, lift * (width / 2 / dimensions) ** 0.5)

    # In every head, position t attends to the symbols of position t + 1.
    size = width // heads
    gain = (SHARPNESS * size**0.5) ** 0.5
    query = 0.65 * gain * _readout(centred, _circles(positions + 1, circles))
    key = gain * position_basis / (POSITION_ENERGY * width) ** 0.5
    for number, block in enumerate(link.decoder):
        cross = block.cross
        for layer, rows in ((cross.query, query), (cross.key, key)):
            layer.weight.view(heads, size, width)[:, : 2 * circles] = rows
            layer.weight.view(heads, size, width)[:, 2 * circles :] *= 0.3  # or they would dominate
            layer.bias.zero_()
        _set(cross.value, rotation)
        if number == 0:
            _set(cross.output, word_basis.T @ word_basis @ rotation.T)
