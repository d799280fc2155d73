"""The user's pairs (x, y), from a table, an .npz file or arrays."""

from semcomm.samples.arrays import Pairs, checked_pairs, real_columns
from semcomm.samples.source import SampleFile

__all__ = ["Pairs", "SampleFile", "checked_pairs", "real_columns"]
