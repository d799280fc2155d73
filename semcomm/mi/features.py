"""Which columns matter by themselves, and what a network sees of a side."""

import numpy as np
import pandas as pd
from scipy import special

from semcomm.fitting.scaling import standardised
from semcomm.mi.columns import PreparedSide

MAX_RELEVANT = 8
MAX_SCREENED = 10_000  # rows
SIGNIFICANT = 5.0  # standard errors
WAVES = 8
MAX_LEVELS = 2048
TAIL = 1.5  # the normal score past which waves in the rank resolve nothing
PROBE_WAVES, MAX_PAIRED_COLUMNS = 96, 20


def waves(normal: np.ndarray, count: int) -> np.ndarray:
    """cos(π k rank) for k from 1 to `count`: (rows, d) -> (rows, d × count)."""
    angles = special.ndtr(normal)[..., None] * np.arange(1, count + 1, dtype=np.float32)
    return np.cos(np.pi * angles).reshape(len(normal), normal.shape[1] * count)


def wave_evidence(normal: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(d, m): in standard errors, how clearly each of `others` follows a curve in each column."""
    own = standardised(waves(normal[:MAX_SCREENED].astype(np.float32), 2 * WAVES))
    theirs = standardised(others[:MAX_SCREENED].astype(np.float32))
    evidence = np.abs(own.T @ theirs) / len(own) ** 0.5
    return evidence.reshape(-1, 2 * WAVES, theirs.shape[1]).max(1)


def _common_levels(labels: np.ndarray, count: int) -> np.ndarray:
    return (labels[..., None] == np.arange(count)).reshape(len(labels), -1)


def relevant_columns(side: PreparedSide, other: PreparedSide) -> np.ndarray:
    """The numbers that depend most clearly on one column of the other side, in any shape."""
    theirs = np.c_[
        waves(other.normal[:MAX_SCREENED], 4), _common_levels(other.labels[:MAX_SCREENED], WAVES)
    ]
    evidence = wave_evidence(side.normal, theirs).max(1)
    strongest = np.argsort(-evidence)[:MAX_RELEVANT]
    return np.sort(strongest[evidence[strongest] > SIGNIFICANT])


def probe_features(side: PreparedSide) -> np.ndarray:
    """(rows, m) in float32: each column's curves and tails, products of two, and levels."""
    normal, d = side.normal.astype(np.float32), side.normal.shape[1]
    parts = [waves(normal, min(2 * WAVES, max(2, PROBE_WAVES // max(d, 1))))]
    parts += [np.maximum(sign * normal - TAIL, 0) for sign in (1, -1)]
    if d <= MAX_PAIRED_COLUMNS:
        ranks, (first, second) = waves(normal, 1), np.triu_indices(d, 1)
        parts.append(ranks[:, first] * ranks[:, second])
    parts.append(_common_levels(side.labels, 4 * WAVES)[:, : 2 * PROBE_WAVES])
    return standardised(np.hstack(parts, dtype=np.float32))


def network_labels(side: PreparedSide) -> np.ndarray:
    """(rows, c): the labels, with all that are too rare to learn from as one."""
    merged = side.labels.copy()
    for codes in merged.T:
        counts = np.bincount(codes)
        least = np.sort(counts)[-MAX_LEVELS] if len(counts) > MAX_LEVELS else 1
        codes[:] = pd.factorize(np.where(counts[codes] > least, codes, -1))[0]
    return merged


def is_sparse(side: PreparedSide, relevant: np.ndarray) -> bool:
    """Whether a few of many numbers matter by themselves."""
    return 0 < len(relevant) < MAX_RELEVANT < side.normal.shape[1]


def network_inputs(side: PreparedSide, relevant: np.ndarray, narrow: bool = False) -> np.ndarray:
    """(rows, m) in float32: the numbers on both scales, and the side's mean, power and extremes.

    Offsets, gains and peaks act through those, and a network is slow to form them from many
    columns. If `narrow`, the numbers that aren't relevant enter through those alone.
    """
    standard = 3 * np.arcsinh(side.standard / 3)
    differs = (standardised(standard) * standardised(side.normal)).mean(0) < 0.99
    kept = np.isin(range(len(differs)), relevant) | (not narrow)
    parts = [side.normal[:, kept], standard[:, kept & differs]]
    if side.normal.shape[1] > 1:
        power = np.square(side.standard).mean(1, keepdims=True)
        parts += [standard.mean(1, keepdims=True), np.log(power + 0.5)]
    if side.normal.shape[1] > MAX_RELEVANT:
        parts += [standard.max(1, keepdims=True), standard.min(1, keepdims=True)]
    # Waves find a wiggly curve in one column. Among a few columns that all matter, they overfit.
    if not narrow and (len(kept) > 2 * len(relevant) or len(kept) <= 2):
        parts.append(waves(side.normal[:, relevant], WAVES))
    return np.hstack([standardised(part).astype(np.float32) for part in parts])
