"""The trace of a run as TensorBoard events: the `tensorboard` extra."""

import shutil
from pathlib import Path

import pandas as pd

from semcomm import errors


def require_extra() -> None:
    errors.require_extra("tensorboard", "tensorboard", "tensorboard=true")


def write_events(path: Path, trace: pd.DataFrame) -> None:
    """All events anew, so that steps repeated after a resume don't appear twice."""
    from torch.utils.tensorboard import SummaryWriter

    shutil.rmtree(path, ignore_errors=True)
    with SummaryWriter(str(path)) as writer:
        for row in trace.dropna(subset=["step", "value"]).itertuples():
            writer.add_scalar(f"{row.metric}/seed {row.seed}", row.value, row.step)
