"""The forward recursion over a channel's states (Arnold, Loeliger and others; Pfister and others).

The information rate is the mean of ln p(y_t | x, earlier y) - ln p(y_t | earlier y), and each
term is a recursion's normaliser. Arrays are (blocks, time, states), and blocks run side by side.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def forward(likelihoods: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """ln p(y_t | earlier y), (blocks, time), and P(state at t | earlier y), from an even start.

    >>> stay = np.array([[1.0, 0.0], [0.0, 1.0]])
    >>> np.exp(forward(np.array([[[0.8, 0.0], [0.5, 0.9]]]), stay)[0]).round(2).tolist()
    [[0.4, 0.5]]
    """
    beliefs = np.array(likelihoods.swapaxes(0, 1), np.float32, order="C")
    totals = np.empty(beliefs.shape[:2], np.float32)
    step, ones = transitions.astype(np.float32), np.ones(len(transitions), np.float32)
    expected = ones / len(ones)
    for belief, total in zip(beliefs, totals, strict=True):
        joint = belief * expected
        belief[:] = expected
        np.matmul(joint, ones, out=total)
        expected = joint / total[:, None] @ step + 1e-15  # no state is ever ruled out for good
    return np.log(totals.T.astype(float)), beliefs.swapaxes(0, 1)


def predicted(likelihoods: np.ndarray, transitions: np.ndarray, lead_in: int = 128) -> np.ndarray:
    """P(state at t | earlier y) for one long series (time, states), whose blocks run side by side.

    Each block starts `lead_in` rows early, by which time the recursion has forgotten its start.
    """
    rows, length = len(likelihoods), max(256, 2 * lead_in)
    padded = np.pad(likelihoods, ((lead_in, -rows % length), (0, 0)), constant_values=1)
    blocks = sliding_window_view(padded, lead_in + length, 0)[::length].mT
    return forward(blocks, transitions)[1][:, lead_in:].reshape(-1, len(transitions))[:rows]


def backward(likelihoods: np.ndarray, transitions: np.ndarray, lead_in: int = 128) -> np.ndarray:
    """p(later y | state at t), up to a factor in each row."""
    return predicted(likelihoods[::-1], transitions.T, lead_in)[::-1]


def phase_steps(levels: int, deviation: float, drift: float = 0.0) -> np.ndarray:
    """Transitions of a Wiener phase between equally spaced levels; a step is in radians."""
    angles = 2 * np.pi * np.arange(levels) / levels
    distance = np.angle(np.exp(1j * (angles - angles[:, None] - drift)))
    spacing = 2 * np.pi / levels
    if deviation < spacing / 2:  # too narrow to sample, so the nearest levels share its variance
        nearest = np.maximum(0, 1 - np.abs(distance) / spacing)
        moves = (deviation / spacing) ** 2 / 2
        beside = np.roll(nearest, 1, 1) + np.roll(nearest, -1, 1)
        return (1 - 2 * moves) * nearest + moves * beside
    weights = np.exp(-np.square(distance / deviation) / 2)
    return weights / weights.sum(1, keepdims=True)


def chosen(likelihoods: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's entries for its own class, which is the last axis."""
    index = classes.reshape(*classes.shape, *[1] * (likelihoods.ndim - classes.ndim))
    return np.take_along_axis(likelihoods, index, -1)[..., 0]


def log_evidence(
    likelihoods: Callable[[np.ndarray], np.ndarray], count: int, transitions: np.ndarray
) -> np.ndarray:
    """ln p(y_t | earlier y) for `count` rows, a group of blocks at a time, so that memory is small.

    `likelihoods` maps the numbers of rows (blocks, time) to theirs (blocks, time, states).
    """
    length, lead_in = 1024, 192
    rows = (np.arange(0, count, length)[:, None] + np.arange(-lead_in, length)) % count
    groups = np.array_split(rows, min(len(rows), 1 + rows.size * len(transitions) // 2**23))
    found = [forward(likelihoods(group), transitions)[0][:, lead_in:] for group in groups]
    return np.concatenate(found).ravel()[:count]
