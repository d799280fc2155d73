"""Choosing the device, and setting up the process for fast arithmetic on it."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from semcomm.errors import UserError, require

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def usable_gpus() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def select_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (name == "cuda" or index.isdecimal())):
        raise UserError(f"device is {name!r}; choose auto, cpu, cuda or cuda:N")
    require(
        kind == "cpu" or int(index or 0) < torch.cuda.device_count(),
        f"device is {name}, but torch sees {torch.cuda.device_count()} GPUs; use device=cpu",
    )
    return torch.device(name)


@contextmanager
def fast_products() -> Iterator[None]:
    """TF32 matrix products on a GPU. They suit training, but not likelihoods at high SNR."""
    before = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before


@contextmanager
def fast_arithmetic() -> Iterator[None]:
    """The speed of `tune_process` for one library call, which leaves the process as it was."""
    was_flushing = bool(torch.tensor(1e-30, dtype=torch.float32, device="cpu") * 1e-10 == 0)
    # glibc keeps freed blocks up to the size of the largest that it has handed back, to 32 MiB.
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


def tune_process(threads: int | None = None) -> None:
    """Process-wide settings that the command line applies, and that a script may want too."""
    # Saturated activations underflow into denormals, which CPUs handle many times slower.
    torch.set_flush_denormal(True)
    if threads is not None:
        torch.set_num_threads(threads)
        threadpool_limits(threads, "blas")  # NumPy's and SciPy's own
    if platform.libc_ver()[0] == "glibc":
        # glibc hands large tensors back to the kernel, and every step would fault them in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)
