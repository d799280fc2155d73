"""The capacity of parallel Gaussian channels under one power limit."""

import numpy as np


def water_filling(gains: np.ndarray, power: float) -> float:
    """max Σ ½ ln(1 + gain × p) over powers p ≥ 0 that sum to `power`, in nats.

    >>> round(water_filling(np.array([1.0, 1e-3]), 3.0), 4)  # the weak channel stays dry
    0.6931
    """
    return float(np.log((water_level(gains, power) * gains).clip(min=1)).sum() / 2)


def water_level(gains: np.ndarray, power: float) -> float:
    """The level L at which the powers max(0, L - 1 / gain) sum to `power`."""
    floors = np.sort(1 / gains[gains > 1e-30])
    return float(((power + floors.cumsum()) / np.arange(1, len(floors) + 1)).min())
