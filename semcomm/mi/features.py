"""Which columns matter by themselves, and what a network sees of a side."""

import numpy as np
import pandas as pd
from scipy import special

from semcomm.mi.columns import Columns

MAX_RELEVANT = 8
MAX_SCREENED = 10_000  # rows
SIGNIFICANT = 5.0  # standard errors
WAVES = 8
MAX_LEVELS = 2048


def _standardised(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(0)
    return centred / np.maximum(centred.std(0), 1e-6)


def _waves(normal: np.ndarray, count: int) -> np.ndarray:
    """cos(π k rank) for k from 1 to `count`: (rows, d) -> (rows, d × count)."""
    angles = special.ndtr(normal)[..., None] * np.arange(1, count + 1, dtype=np.float32)
    return np.cos(np.pi * angles).reshape(len(normal), -1)


def relevant_columns(side: Columns, other: Columns) -> np.ndarray:
    """The numbers that depend most clearly on one column of the other side, in any shape."""
    own = _standardised(_waves(side.normal[:MAX_SCREENED], 2 * WAVES))
    common = other.labels[:MAX_SCREENED, :, None] == np.arange(WAVES)
    theirs = np.c_[_waves(other.normal[:MAX_SCREENED], 4), common.reshape(len(own), -1)]
    evidence = np.abs(own.T @ _standardised(theirs)).max(1) / len(own) ** 0.5
    evidence = evidence.reshape(-1, 2 * WAVES).max(1)
    strongest = np.argsort(-evidence)[:MAX_RELEVANT]
    return np.sort(strongest[evidence[strongest] > SIGNIFICANT])


def network_labels(side: Columns) -> np.ndarray:
    """(rows, c): the labels, with all that are too rare to learn from as one."""
    merged = side.labels.copy()
    for codes in merged.T:
        counts = np.bincount(codes)
        least = np.sort(counts)[-MAX_LEVELS] if len(counts) > MAX_LEVELS else 1
        codes[:] = pd.factorize(np.where(counts[codes] > least, codes, -1))[0]
    return merged


def is_sparse(side: Columns, relevant: np.ndarray) -> bool:
    """Whether a few of many numbers matter by themselves."""
    return 0 < len(relevant) < MAX_RELEVANT < side.normal.shape[1]


def network_inputs(side: Columns, relevant: np.ndarray, narrow: bool = False) -> np.ndarray:
    """(rows, m) in float32: the numbers on both scales, and the side's mean and power.

    Offsets and gains act through those two, and a network is slow to form them from many columns.
    If `narrow`, the other numbers enter through those two alone.
    """
    standard = 3 * np.arcsinh(side.standard / 3)
    differs = (_standardised(standard) * _standardised(side.normal)).mean(0) < 0.99
    kept = np.isin(range(len(differs)), relevant) | (not narrow)
    parts = [side.normal[:, kept], standard[:, kept & differs]]
    if side.normal.shape[1] > 1:
        power = np.square(side.standard).mean(1, keepdims=True)
        parts += [standard.mean(1, keepdims=True), np.log(power + 0.5)]
    # Waves find a wiggly curve in one column. Among a few columns that all matter, they overfit.
    if not narrow and (len(kept) > 2 * len(relevant) or len(kept) <= 2):
        parts.append(_waves(side.normal[:, relevant], WAVES))
    return np.hstack([_standardised(part).astype(np.float32) for part in parts])
