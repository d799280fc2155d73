"""The user's samples, captures and matrices, from files or arrays."""

from semcomm.samples.arrays import (
    Samples,
    Side,
    checked_pilots,
    checked_samples,
    real_columns,
)
from semcomm.samples.source import Names, PilotFile, SampleFile, checked_capture

__all__ = [
    "Names",
    "PilotFile",
    "SampleFile",
    "Samples",
    "Side",
    "checked_capture",
    "checked_pilots",
    "checked_samples",
    "real_columns",
]
