"""Weights and resume state. Neither is ever unpickled, and both open on any device."""

import io
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import safetensors.torch
import torch
from torch import nn

from semcomm.compute.resumable import Resumable
from semcomm.errors import UserError
from semcomm.files import replacing
from semcomm.runs.folder import RunFolder
from semcomm.runs.migrations import upgrade_tables, upgrade_weights

# A NumPy scalar passes for a Python number anywhere in a state, but torch refuses to load one.
NUMPY_SCALARS: list[Any] = [
    np.float64().__reduce__()[0],
    np.dtype,
    *{type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]},
]


def _write(path: Path, content: bytes | memoryview) -> None:
    """Through Python's own files, so that a full disk is an ordinary OSError."""
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _read(path: Path) -> bytes:
    RunFolder(path.parent).require_whole(path.name)
    return path.read_bytes()


def save_weights(path: Path, module: nn.Module, select: Callable[[dict], dict] = dict) -> None:
    # Copies, since safetensors refuses tied weights.
    state = select(module.state_dict())
    tensors = {name: t.to("cpu", copy=True).contiguous() for name, t in state.items()}
    _write(path, safetensors.torch.save(tensors))


def load_weights(path: Path, module: nn.Module, complete: Callable[[dict], dict] = dict) -> None:
    try:
        module.load_state_dict(complete(upgrade_weights(safetensors.torch.load(_read(path)))))
    except (safetensors.SafetensorError, RuntimeError):
        raise UserError(f"{path} is damaged, or doesn't match the run's config.yaml") from None


def save_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    _write(path, safetensors.numpy.save(arrays))


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        return upgrade_tables(safetensors.numpy.load(_read(path)))
    except safetensors.SafetensorError:
        raise UserError(f"{path} is damaged") from None


class Checkpoint:
    """Restores `work` from the file if there is one. A call saves it, if `seconds` have passed."""

    def __init__(
        self, path: Path, work: Resumable, seconds: float, also: Callable[[], None] = lambda: None
    ) -> None:
        self.path, self.work, self.seconds, self.also = path, work, seconds, also
        if path.exists():
            try:
                with torch.serialization.safe_globals(NUMPY_SCALARS):
                    state = torch.load(io.BytesIO(_read(path)), "cpu", weights_only=True)
            except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError):
                raise UserError(f"{path} is damaged: delete it to train from the start") from None
            work.load_state_dict(upgrade_weights(state))
        self.saved_at = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self.saved_at >= self.seconds:
            self.save()

    def save(self) -> None:
        self.also()
        buffer = io.BytesIO()
        torch.save(self.work.state_dict(), buffer)
        _write(self.path, buffer.getbuffer())
        self.saved_at = time.monotonic()
