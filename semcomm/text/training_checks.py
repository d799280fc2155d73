"""Checks on a few sentences before training, to refuse at once what would go wrong later."""

import os
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from semcomm.errors import require
from semcomm.text.batches import Batches
from semcomm.text.learned import LearnedLink
from semcomm.text.terms import evaluating, unregistered_networks

COPIES_OF_WEIGHTS = 5  # themselves, their gradients, Adam's two moments, and the best so far


def _kept_bytes(loss: Callable[[Tensor], Tensor], tokens: Tensor) -> int:
    """The memory that the loss holds on to for its backward pass."""
    kept = {}

    def keep(tensor: Tensor) -> None:
        if tensor.layout == torch.strided:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()

    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(keep, torch.as_tensor):
        loss(tokens)
    return sum(storage.nbytes() for storage in kept.values())


def device_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def check(link: LearnedLink, batches: Batches, loss: Callable[[Tensor], Tensor]) -> None:
    """Its weights are registered, its sentences don't mix, and its largest batch fits in memory."""
    unregistered = {
        p
        for network in unregistered_networks(link)
        for p in network.parameters()
        if p.requires_grad
    }
    require(
        unregistered <= set(link.parameters()),
        "model keeps layers in a plain list or dict, where they would be neither trained nor "
        "saved: use nn.ModuleList or nn.ModuleDict",
    )
    commonest = max(batches.matrices, key=len).long()
    commonest = batches.tokens(commonest)
    directions = []  # scale is left out, since many links normalise the power of a whole batch
    for neighbour in (0, -1):
        with evaluating(link):
            symbols = link.symbols(commonest[[0, neighbour]])
        require(
            symbols.is_complex() and symbols.ndim == 2,
            "model: `symbols` must return complex numbers, (batch, length)",
        )
        directions.append(normalize(symbols[0], dim=0))
    require(
        not (directions[0] - directions[1]).norm() > 1e-3,
        "model: a sentence's symbols depend on the other sentences in its batch; give torch's "
        "Transformer and recurrent layers batch_first=True",
    )

    largest = max((matrix[: batches.size] for matrix in batches.matrices), key=torch.numel)
    one, two = (_kept_bytes(loss, largest[[0] * count].long()) for count in (1, 2))
    weights = sum(
        p.nbytes * (COPIES_OF_WEIGHTS if p.requires_grad else 2) for p in link.parameters()
    )
    needed, memory = weights + len(largest) * (two - one), device_memory(link.device)
    require(
        needed <= memory,
        f"training needs {needed / 1e9:.1f} GB or more, and the device has {memory / 1e9:.1f}: "
        "lower train.batch_size, or choose a smaller model",
    )
