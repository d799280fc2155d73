"""Weights that come from elsewhere: from an earlier run, or frozen from a pretrained network."""

import sys
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from semcomm.errors import require
from semcomm.text.isolation import checksum

State = dict[str, Tensor]


def start_from(link: nn.Module, earlier: nn.Module) -> None:
    """Copy each weight that both links have. A later stage may add layers, or drop some."""
    own, given = link.state_dict(), earlier.state_dict()
    shared = {name: weight for name, weight in given.items() if name in own}
    require(shared, "train.init: that run's link has no weights with the names of this model's")
    for name, weight in shared.items():
        if isinstance(weight, Tensor) and not nn.parameter.is_lazy(own[name]):
            require(
                weight.shape == own[name].shape,
                f"train.init: {name} is {list(weight.shape)} there, and {list(own[name].shape)} "
                "here; give the model the same sizes",
            )
    if new := link.load_state_dict(shared, strict=False).missing_keys:
        print(f"train.init lacks {', '.join(new):.300}, so these start anew", file=sys.stderr)


def pretrained_weights(link: nn.Module, build_another: Callable[[], nn.Module]) -> dict[str, int]:
    """The checksums of the frozen weights that `build` gives again, whatever the seed.

    Those drawn at random aren't among them, since another device would draw others.
    """
    named = link.named_parameters(remove_duplicate=False)
    frozen = {n: p for n, p in named if not (p.requires_grad or nn.parameter.is_lazy(p))}
    again = build_another().state_dict() if frozen else {}
    return {
        n: checksum(p.data) for n, p in frozen.items() if n in again and torch.equal(p, again[n])
    }


def without_pretrained(state: State, checksums: Mapping[str, int]) -> State:
    """What must be stored. A frozen weight that the link has changed by itself stays in."""
    return {n: w for n, w in state.items() if n not in checksums or checksum(w) != checksums[n]}


def with_pretrained(stored: State, link: nn.Module, checksums: Mapping[str, int]) -> State:
    """The whole state, with what was left out taken from the newly built link."""
    built, left_out = link.state_dict(), [name for name in checksums if name not in stored]
    for name in left_out:
        require(
            name in built and checksum(built[name]) == checksums[name],
            f"model: the frozen weight {name} wasn't stored, and `build` now gives another one; "
            "restore the pretrained network that the link was trained with",
        )
    return stored | {name: built[name].clone() for name in left_out}
