"""What a link costs besides bandwidth: memory, arithmetic and peak power."""

import re
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception, mean_energy
from semcomm.text.isolation import isolated
from semcomm.text.link import Link
from semcomm.text.metrics import Score
from semcomm.text.phy import PhysicalLayer
from semcomm.text.terms import evaluating, unregistered_networks

COUNTED_SENTENCES = 16
Rule = Callable[[Any, Tensor], int]  # operations, from an operator's arguments and first output


def _product(left: int) -> Rule:
    def rule(given: Any, output: Tensor) -> int:
        if given[left].layout != torch.strided:
            return 2 * given[left]._nnz() * output.shape[-1]
        return 2 * output.numel() * given[left].shape[-1]

    return rule


def _fused_layer(weights: slice) -> Rule:
    """Each position meets each matrix of weights."""

    def rule(given: Any, output: Tensor) -> int:
        matrices = [w for w in tree_leaves(given[weights]) if getattr(w, "ndim", 0) == 2]
        return 2 * given[0][..., 0].numel() * sum(map(torch.numel, matrices))

    return rule


# A multiply-add is two operations; any other arithmetic is one for each element.
RULES: dict[str, Rule] = {
    r"b?mm|mv|dot|_int_mm|linear_with_input_q_dq.*": _product(0),
    r"addmm|baddbmm|addmv|_sparse_addmm": _product(1),
    r"convolution": lambda given, output: 2 * output.numel() * given[1][0].numel(),
    r"_scaled_dot_product.*": lambda given, _: 4 * given[0].numel() * given[1].shape[-2],
    r"mkldnn_rnn_layer|_cudnn_rnn": _fused_layer(slice(1, 3)),
    r"_transformer_encoder_layer_fwd|_native_multi_head_attention": _fused_layer(slice(3, 17)),
    r"sum|mean|prod|(a|arg)?(max|min)|topk|sort|cumsum|logsumexp|(_log)?_softmax|native_\w+_norm": (
        lambda given, _: given[0].numel()
    ),
    r"index_add|scatter_add|scatter_reduce": lambda given, _: given[3].numel(),
}


@cache
def _rule_for(operator: Any) -> Rule | None:
    name = operator.overloadpacket.__name__.removesuffix("_")
    for pattern, rule in RULES.items():
        if re.fullmatch(pattern, name):
            return rule
    is_arithmetic = torch.Tag.pointwise in operator.tags and name != "clone"
    return (lambda _, output: output.numel()) if is_arithmetic else None


class OperationCount(TorchDispatchMode):
    """torch's own counter sees only products, and a channel decoder has next to none."""

    total = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first call would import the compiler

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if rule := _rule_for(func):
            output = result[0] if isinstance(result, tuple) else result
            self.total += rule(args, output) if isinstance(output, Tensor) else 0
        return result


def operations_per_word(
    link: Link, sentences: list[str], phy: PhysicalLayer, snr_db: float, seed: int
) -> float:
    """Tensor arithmetic of the transmitter and the receiver, on sentences of typical length."""
    by_length = sorted(sentences, key=lambda sentence: len(sentence.split()))
    few = by_length[max(0, len(sentences) - COUNTED_SENTENCES) // 2 :][:COUNTED_SENTENCES]
    # A prior caches what it has coded, which would hide work here and in the scoring after.
    uncached = getattr(getattr(link, "prior", None), "uncached", nullcontext)
    with evaluating(link, seed), uncached():
        with isolated(link) as withheld, OperationCount() as sending:
            symbols, lengths, _ = link.transmit(list(few))
        frames = Frames(symbols.cpu(), lengths.cpu())
        arrived = phy.carry(frames, snr_db, Rng(seed, "cpu", "costs")).reception
        reception = Reception(*(part.to(link.device) for part in arrived))
        before = getattr(link, "untraced_operations", 0)  # of decoders that run in NumPy
        with isolated(link, withheld), OperationCount() as receiving:
            link.receive(reception, lengths)
            untraced = getattr(link, "untraced_operations", 0) - before
    return (sending.total + receiving.total + untraced) / link.words_in(few)


def weight_bytes(link: Link) -> int:
    """Its networks' weights, tied ones once, and those of any pretrained prior."""
    networks = nn.ModuleList(
        n for n in (link, *unregistered_networks(link)) if isinstance(n, nn.Module)
    )
    pretrained = getattr(getattr(link, "prior", None), "weight_bytes", 0)
    return pretrained + sum(weights.nbytes for weights in networks.parameters())


def papr_db(symbols: Tensor) -> float:
    """10 log10(max |x|² / mean |x|²), of the symbols themselves, before any pulse shaping."""
    return float(10 * (symbols.abs().max() ** 2 / mean_energy(symbols)).log10())


def link_costs(
    link: Link, sentences: list[str], phy: PhysicalLayer, snr_db: float, seed: int
) -> dict[str, Score]:
    operations = operations_per_word(link, sentences, phy, snr_db, seed)
    return {
        "weight_bytes": Score(weight_bytes(link), unit="bytes", kind="exact"),
        "table_bytes": Score(link.table_bytes, unit="bytes", kind="exact"),
        # Table look-ups and integer coding outside torch aren't seen.
        "operations_per_word": Score(operations, kind="lower_bound"),
    }
