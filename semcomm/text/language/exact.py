"""Makes a network's outputs independent of its batch, of the threads and of the BLAS.

A float matrix product rounds its partial sums, in an order that depends on all three. Here both
factors are small integers, and every partial sum stays below 2²⁴. So int8 and float32 kernels give
the same bits, in any order, also in TF32. A Hadamard rotation first spreads outliers.

All else runs in float64. Kernels differ there by about 1e-16, which the next rounding to integers
removes, unless a value lies that close to a half.
"""

import math
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy.linalg import hadamard
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode, wrap_torch_function

NORM = 4096.0  # of a row, as integers, before it is rotated
BLOCK = 64
INPUT_LEVELS, WEIGHT_LEVELS = 127, 63  # AVX2 adds two products in 16 bits, and must not saturate
MAX_WEIGHT_SUM = 2**23 / INPUT_LEVELS  # over a row's magnitudes; rounding at most doubles it
ROWS_AT_ONCE = 1024


@cache
def _rotation(width: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Of ±1. The signs are a bent function, so that a row's mean is spread too."""
    size = math.gcd(width, BLOCK)
    signs = [(-1) ** (n & n >> 3).bit_count() for n in range(size)]
    return torch.tensor(np.diag(signs) @ hadamard(size), dtype=dtype, device=device)


def _rotation_type(device: torch.device) -> torch.dtype:
    """The rotated integers have more bits than TF32 or bfloat16 products keep.

    So they take float64, except on the fast CPU path while torch allows neither of those.
    """
    allowed = {back.matmul.fp32_precision for back in (torch.backends.cuda, torch.backends.mkldnn)}
    return torch.float32 if has_int8(device) and allowed <= {"none", "ieee"} else torch.float64


def _rotated(rows: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """float64 (count, width) -> float32 within ±`levels`, and the factor (count, 1) in it."""
    # A factor of few bits doesn't pass on the last bits of the norm.
    first = (NORM / torch.linalg.vector_norm(rows, 2, 1, True).clamp_(min=1e-12)).bfloat16()
    rotation = _rotation(rows.shape[1], _rotation_type(rows.device), rows.device)
    integers = (rows * first.double()).round_().to(rotation.dtype)
    turned = (integers.reshape(-1, len(rotation)) @ rotation).float().view(rows.shape)
    second = levels / turned.abs().amax(1, keepdim=True).clamp_(min=1)
    return turned.mul_(second), second.mul_(first)


class _LastInput:
    """Queries, keys and values have one input, which need be rotated only once."""

    x: Tensor | None = None
    version: int
    rotated: tuple[Tensor, Tensor]

    def of(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if x is not self.x or x._version != self.version:
            self.x, self.version = x, x._version
            turned, factor = _rotated(x.double().reshape(-1, x.shape[-1]), INPUT_LEVELS)
            # The int8 kernel would add 128 first, and so round a near tie the other way.
            self.rotated = turned.round_(), factor
        return self.rotated


def float_kernel(integers: Tensor, scales: Tensor) -> Callable[[Tensor], Tensor]:
    """x -> x integersᵀ × scales, for whole numbers x, on any device."""
    return lambda x: (x @ integers.T).mul_(scales)


def int8_kernel(integers: Tensor, scales: Tensor) -> Callable[[Tensor], Tensor]:
    """The same on an x86 CPU, at twice the speed and in a quarter of the memory."""
    zeros, ops = torch.zeros_like(scales, dtype=torch.long), torch.ops.quantized
    with warnings.catch_warnings(action="ignore"):  # torch calls its quantised tensors deprecated
        weights = torch._make_per_channel_quantized_tensor(integers.char(), scales, zeros, 0)
        packed = ops.linear_prepack(weights, None)
    return lambda x: ops.linear_with_input_q_dq_qweight_dq_output_fp32(x, 1.0, 128, packed)


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.quantized.engine in ("x86", "fbgemm")


@wrap_torch_function(lambda x, *_: (x,))  # as one operation, whose float32 `InFloat64` leaves alone
def _product(x: Tensor, last: _LastInput, kernel: Callable[[Tensor], Tensor]) -> Tensor:
    rotated, factor = last.of(x)
    return kernel(rotated).div_(factor).double().view(*x.shape[:-1], -1)


class ExactLinear(nn.Module):
    """x Wᵀ + b, to about 2 %, for W (outputs, inputs)."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, last: _LastInput, device: torch.device
    ) -> None:
        super().__init__()
        parts = [_rotated(rows.double(), WEIGHT_LEVELS) for rows in weight.split(ROWS_AT_ONCE)]
        turned, factor = (torch.cat(part) for part in zip(*parts, strict=True))
        shrink = (MAX_WEIGHT_SUM / turned.round().abs_().sum(1, keepdim=True)).clamp_(max=1)
        scales = 1 / (factor * shrink * math.gcd(weight.shape[1], BLOCK))[:, 0]
        make, size = (int8_kernel, 1) if has_int8(device) else (float_kernel, 4)
        self.kernel = make(turned.mul_(shrink).round_().to(device), scales.to(device))
        self.last, self.weight_bytes = last, size * weight.numel()
        self.bias = None if bias is None else bias.to(device, torch.float64)
        self.in_features, self.device = weight.shape[1], device

    @property
    def weight(self) -> Tensor:
        """For the few models that read a layer's weights."""
        basis = torch.eye(self.in_features, dtype=torch.float64, device=self.device)
        return _product(basis, self.last, self.kernel).T

    def forward(self, x: Tensor) -> Tensor:
        y = _product(x, self.last, self.kernel)
        return y if self.bias is None else y.add_(self.bias)


class InFloat64(TorchFunctionMode):
    """Models ask for float32 in their norms and softmaxes, meaning at least that."""

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        args = tuple([torch.float64 if value is torch.float32 else value for value in args])
        kwargs = {k: torch.float64 if v is torch.float32 else v for k, v in (kwargs or {}).items()}
        return (Tensor.double if func is Tensor.float else func)(*args, **kwargs)


@torch.no_grad()
def make_exact(network: nn.Module, device: torch.device) -> nn.Module:
    """In place. Call the result under `InFloat64`."""
    from transformers.pytorch_utils import Conv1D  # GPT-2's linear layer

    weights = {nn.Linear: lambda layer: layer.weight, Conv1D: lambda layer: layer.weight.T}
    last = _LastInput()
    for name in [name for name, layer in network.named_modules() if type(layer) in weights]:
        layer: Any = network.get_submodule(name)
        exact = ExactLinear(weights[type(layer)](layer), layer.bias, last, device)
        network.set_submodule(name, exact)
    return network.double().to(device).eval().requires_grad_(False)


def weight_bytes(network: nn.Module) -> int:
    linear = (layer.weight_bytes for layer in network.modules() if isinstance(layer, ExactLinear))
    return sum(linear) + sum(weights.nbytes for weights in network.parameters())
