"""Choosing the device, and setting up the process for fast arithmetic on it."""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import ThreadpoolController, threadpool_limits

from semcomm.errors import UserError, require
from semcomm.randomness import kept_globals
from semcomm.tensor_modes import torch_defaults

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4
# glibc hands large tensors back to the kernel, and every step would fault them in again.
KEEP_MEMORY = {M_MMAP_MAX: 0, M_TRIM_THRESHOLD: 2**30}
# Its settings can't be read. These are the ones that it moves to by itself, as large blocks go.
RETURN_MEMORY = {M_MMAP_MAX: 2**16, M_MMAP_THRESHOLD: 2**25, M_TRIM_THRESHOLD: 2**26}
OMP_PAUSE_SOFT = 1

_is_tuned = False
_call_lock = threading.RLock()


def usable_gpus() -> int:
    """torch's own count includes GPUs whose driver is too old for it."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def select_device(name: str) -> torch.device:
    """`auto` is CUDA where there is a usable GPU, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if usable_gpus() else "cpu")
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (name == "cuda" or index.isdecimal())):
        raise UserError(f"device is {name!r}; choose auto, cpu, cuda or cuda:N")
    if kind == "cuda":
        require(
            int(index or 0) < usable_gpus(),
            f"device is {name}, but torch can use {usable_gpus()} GPUs; use device=cpu",
        )
    return torch.device(name)


def _flush_denormals(flush: bool) -> None:
    """Saturated activations underflow into denormals, which CPUs handle many times slower."""
    torch.set_flush_denormal(flush)
    # That holds for this thread alone. OpenMP's threads copy it when they start, so end them.
    for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
        if hasattr(library.dynlib, "omp_pause_resource_all"):
            library.dynlib.omp_pause_resource_all(OMP_PAUSE_SOFT)


def _set_allocator(settings: dict[int, int]) -> None:
    is_users = any(name.startswith(("MALLOC_MMAP", "MALLOC_TRIM")) for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not is_users:
        libc = ctypes.CDLL(None)
        for setting in settings.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)


def tune_process(threads: int | None = None) -> None:
    """Process-wide settings that the command line applies, and that a script may want too."""
    global _is_tuned
    if threads is not None:
        torch.set_num_threads(threads)
        threadpool_limits(threads, "blas")  # NumPy's and SciPy's own
    if not _is_tuned:
        _flush_denormals(True)
        _set_allocator(KEEP_MEMORY)
        _is_tuned = True


@contextmanager
def _tuned_process() -> Iterator[None]:
    """The speed of `tune_process` for a while."""
    global _is_tuned
    if _is_tuned:
        yield
        return
    was_flushing = bool(torch.tensor(1e-30, dtype=torch.float32, device="cpu") * 1e-10 == 0)
    tune_process()
    try:
        yield
    finally:
        _is_tuned = False
        _flush_denormals(was_flushing)
        _set_allocator(RETURN_MEMORY)


@contextmanager
def library_call() -> Iterator[None]:
    """Around every public call: the same numbers in any mode of torch or NumPy, at full speed.

    The caller's settings and global generators are put back afterwards. They belong to the whole
    process, so calls from several threads run one after another.
    """
    warnings = np.errstate(all="warn", under="ignore")  # NumPy's own default
    with _call_lock, kept_globals(), torch_defaults(), torch.enable_grad(), warnings:  # noqa: SIM117
        with _tuned_process():
            yield
