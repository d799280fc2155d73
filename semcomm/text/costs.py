"""What a link costs besides bandwidth: memory, arithmetic and peak power."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from semcomm.randomness import Rng
from semcomm.text.frames import Frames, Reception, mean_energy
from semcomm.text.link import Link
from semcomm.text.metrics import Score
from semcomm.text.phy import PhysicalLayer
from semcomm.text.terms import evaluating, loose_networks

COUNTED_SENTENCES = 16
PRODUCTS = {"mm", "addmm", "bmm", "baddbmm", "mv", "addmv", "dot", "_int_mm", "_sparse_addmm"}
REDUCTIONS = {"sum", "mean", "prod", "amax", "amin", "max", "min", "argmax", "argmin", "topk"}
REDUCTIONS |= {"sort", "cumsum", "logsumexp", "_softmax", "_log_softmax", "native_layer_norm"}
REDUCTIONS |= {"linalg_vector_norm", "index_add", "scatter_add", "scatter_reduce"}
# With the place among their arguments where the weights end.
FUSED_LAYERS = {"mkldnn_rnn_layer": 3, "_cudnn_rnn": None}
FUSED_LAYERS |= {"_transformer_encoder_layer_fwd": 13, "_native_multi_head_attention": 7}


def _operations(operator: Any, inputs: list[Tensor], output: Tensor) -> int:
    """A multiply-add is two operations; any other arithmetic is one for each element."""
    name = operator.overloadpacket.__name__.removesuffix("_")
    if name in PRODUCTS:
        left, right = inputs[-2:]
        if left.layout != torch.strided:
            return 2 * left._nnz() * right.shape[-1]
        return 2 * output.numel() * left.shape[-1]
    if name == "convolution":
        return 2 * output.numel() * inputs[1][0].numel()
    if name.startswith("_scaled_dot_product"):
        return 4 * inputs[0].numel() * inputs[1].shape[-2]
    if name in FUSED_LAYERS:  # each position meets each matrix of weights
        positions, matrices = inputs[0][..., 0].numel(), inputs[1 : FUSED_LAYERS[name]]
        return 2 * positions * sum(matrix.numel() for matrix in matrices if matrix.ndim == 2)
    if name in REDUCTIONS:
        return max(map(torch.numel, inputs))
    return output.numel() if torch.Tag.pointwise in operator.tags and name != "clone" else 0


class OperationCount(TorchDispatchMode):
    """torch's own counter sees only products, and a channel decoder has next to none."""

    total = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first call would import the compiler

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        inputs, outputs = (
            [leaf for leaf in tree_leaves(side) if isinstance(leaf, Tensor)]
            for side in (args, result)
        )
        self.total += _operations(func, inputs, outputs[0]) if inputs and outputs else 0
        return result


def operations_per_word(
    link: Link, sentences: list[str], phy: PhysicalLayer, snr_db: float, seed: int
) -> float:
    """Tensor arithmetic of the transmitter and the receiver, on sentences of typical length."""
    by_length = sorted(sentences, key=lambda sentence: len(sentence.split()))
    few = by_length[max(0, len(sentences) - COUNTED_SENTENCES) // 2 :][:COUNTED_SENTENCES]
    with evaluating(link, seed):
        with OperationCount() as sending:
            symbols, lengths, _ = link.transmit(few)
        frames = Frames(symbols.cpu(), lengths.cpu())
        arrived = phy.carry(frames, snr_db, Rng(seed, "cpu", "costs")).reception
        reception = Reception(*(part.to(link.device) for part in arrived))
        untraced = getattr(link, "untraced_operations", 0)  # of decoders that run in NumPy
        with OperationCount() as receiving:
            link.receive(reception, lengths)
    untraced = getattr(link, "untraced_operations", 0) - untraced
    return (sending.total + receiving.total + untraced) / link.words_in(few)


def weight_bytes(link: Link) -> int:
    """Its networks' weights, tied ones once, and those of any pretrained prior."""
    networks = nn.ModuleList(n for n in (link, *loose_networks(link)) if isinstance(n, nn.Module))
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
