"""Faster matrix products for training. A precision that the caller has chosen is left alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


@contextmanager
def _precision(products: Any, precision: str) -> Iterator[None]:
    if products.fp32_precision != "none":
        yield
        return
    products.fp32_precision = precision
    try:
        yield
    finally:
        products.fp32_precision = "none"


@cache
def _onednn_keeps_float32() -> bool:
    """Allowing bfloat16 moves products from MKL to oneDNN, which rounds to it only with AMX."""
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") and not features.get("amx_bf16"))


@contextmanager
def float32_products(device: torch.device) -> Iterator[None]:
    """At full precision. On AMD's recent CPUs, oneDNN's are twice as fast as MKL's."""
    if device.type != "cpu" or not _onednn_keeps_float32():
        yield
        return
    # The fused attention would call oneDNN for each tiny block, and be ten times as slow.
    onednn: Any = torch.backends.mkldnn
    with _precision(onednn.matmul, "bf16"), sdpa_kernel(SDPBackend.MATH):
        yield


@contextmanager
def fast_products(device: torch.device) -> Iterator[None]:
    """Also TF32 on a GPU, which suits training but not likelihoods at high SNR."""
    with float32_products(device), _precision(torch.backends.cuda.matmul, "tf32"):
        yield


class Dense(nn.Linear):
    """A linear layer that trains on bfloat16 factors, where `fast_products` finds a CPU for them.

    It is the counterpart of TF32 on a GPU. The weights stay float32, and so does evaluation.
    """

    def forward(self, x: Tensor) -> Tensor:
        onednn: Any = torch.backends.mkldnn
        if self.training and x.is_cpu and onednn.matmul.fp32_precision == "bf16":
            rounded = (part.bfloat16() for part in (x, self.weight, self.bias))
            return functional.linear(*rounded).to(x.dtype)
        return super().forward(x)
