"""Successive-cancellation list decoding of polar codes (Tal and Vardy, 2015), in max-log form.

Sionna's decoder is set up for one code, and nearly every sentence has a code of its own. Here
the frames of a batch share only their length, a power of two. Its many small steps are quickest
in NumPy, on any device.
"""

import numpy as np


def polar_transform(bits: np.ndarray) -> np.ndarray:
    """x = u [[1, 0], [1, 1]]^⊗m along the first axis, without bit reversal. It is its own inverse.

    >>> polar_transform(np.array([0, 0, 1, 0]))
    array([1, 0, 1, 0])
    """
    bits = bits.copy()
    for stage in range(len(bits).bit_length() - 1):
        halves = bits.reshape(2**stage, 2, -1)
        halves[:, 0] ^= halves[:, 1]
    return bits


class _ListSearch:
    """Arrays are (positions, frames × paths). The list doubles until it has `size` paths."""

    def __init__(self, free: np.ndarray, size: int) -> None:
        self.size, self.frames = size, np.arange(free.shape[1])[:, None]
        self.frozen_penalty = np.where(free, 0, np.inf).astype(np.float32)[..., None]
        self.free_before = [0, *free.any(1).cumsum().tolist()]
        self.penalty = np.zeros(self.frames.shape, np.float32)  # (frames, paths)

    def node(self, ratios: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray | None]:
        """This subtree's code bits on the surviving paths, and the path that each came from."""
        if self.free_before[start] == self.free_before[start + len(ratios)]:
            self.penalty -= np.minimum(ratios, 0).sum(0).reshape(self.penalty.shape)
            return np.zeros(ratios.shape, bool), None
        if len(ratios) == 1:
            return self._branch(ratios.reshape(self.penalty.shape), start)
        half = len(ratios) // 2
        a, b = ratios[:half], ratios[half:]
        left, first = self.node(np.maximum(np.minimum(a, b), -np.maximum(a, b)), start)
        if first is not None:
            a, b = a.take(first, 1), b.take(first, 1)
        right, second = self.node(b + a * (1 - 2 * left.view(np.int8)), start + half)
        if second is not None:
            left, first = left.take(second, 1), second if first is None else first.take(second)
        return np.concatenate([left ^ right, right]), first

    def _branch(self, ratio: np.ndarray, position: int) -> tuple[np.ndarray, np.ndarray]:
        zero = self.penalty - np.minimum(ratio, 0)
        one = self.penalty + np.maximum(ratio, 0) + self.frozen_penalty[position]
        both = np.concatenate([zero, one], 1)
        paths = ratio.shape[1]
        if 2 * paths <= self.size:
            kept = np.broadcast_to(np.arange(2 * paths), both.shape)
        else:
            kept = both.argpartition(self.size - 1, 1)[:, : self.size]
        self.penalty = both.take(kept + 2 * paths * self.frames)
        bits = kept >= paths
        return bits.reshape(1, -1), (kept + paths * (self.frames - bits)).ravel()


def operations(length: int, size: int) -> int:
    """For one frame, about: on each path, 7 for each pair of ratios in each stage."""
    return 7 * size * (length // 2) * (length.bit_length() - 1)


def list_decode(ratios: np.ndarray, free: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """From ln P(0) / P(1) of the code bits and the mask of unfrozen inputs, both (frames, length).

    Returns the inputs u of up to `size` paths, (frames, paths, length), and their penalties,
    (frames, paths), best first. A penalty is the sum of |ratio| over the code bits that go against
    their ratios, and is infinite where a code has fewer words than the list has places.
    """
    search = _ListSearch(free.T, size)
    words, _ = search.node(np.ascontiguousarray(ratios.T, np.float32), 0)
    inputs = polar_transform(words).reshape(-1, *search.penalty.shape).transpose(1, 2, 0)
    order = search.penalty.argsort(1, kind="stable")
    return inputs[search.frames, order], search.penalty[search.frames, order]
