"""The capacity of parallel Gaussian channels under one power limit."""

import numpy as np


def water_filling(gains: np.ndarray, power: float) -> float:
    """max Σ ½ ln(1 + gain × p) over powers p ≥ 0 that sum to `power`, in nats.

    >>> round(water_filling(np.array([1.0, 1e-3]), 3.0), 4)  # the weak channel stays dry
    0.6931
    """
    floors = np.sort(1 / gains[gains > 1e-30])
    level = ((power + floors.cumsum()) / np.arange(1, len(floors) + 1)).min()
    return float(np.log(level / floors).clip(min=0).sum() / 2)
