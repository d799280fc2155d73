"""Least-squares filters that estimate each input from the outputs around it."""

import numpy as np
from scipy import linalg

from semcomm.receivers.blocks import Blocks, windows

MAX_TAPS = 320
MAX_FITTED_ROWS = 100_000
ROWS_PER_TAP = 12
RIDGE, TAP_VARIANCE = 1e-11, 0.1
BURST = 5.0  # a row whose squared error is this many times the usual one counts less


class Equaliser:
    """x̂_t = Σ a_k y_(t+k) + Σ b_k x_(t-k) + c, on real columns, so I and Q may be unbalanced.

    The second sum is there with `feedback`, over k ≥ 1: by the chain rule, a receiver may know the
    inputs before the one that it decides. Akaike's criterion sets how far both sums reach.
    `turn` (blocks, time, pairs) is a phase factor for the complex columns of y's window at t.
    """

    def __init__(
        self,
        blocks: Blocks,
        feedback: bool,
        reach: int | None = None,
        turn: np.ndarray | None = None,
    ) -> None:
        self.feedback = feedback
        x_size, y_size = blocks.x.shape[2] * feedback, blocks.y.shape[2]
        taps = min(MAX_TAPS, int(blocks.distinct_rows) // ROWS_PER_TAP)
        most = max(0, min((taps - y_size) // (2 * y_size + x_size), blocks.margin * 2 // 3))
        self.reach = most if reach is None else min(reach, most)
        self._solve(blocks, turn, np.ones(blocks.x.shape[:2]))
        error = self.whitened(blocks.x - self(blocks, turn))
        energy = np.square(error).sum(2)
        usual = np.quantile(blocks.middle(energy), 0.75)
        if blocks.middle(energy).mean() > 1.5 * usual > 0:  # bursts would pull the taps to zero
            self._solve(blocks, turn, 1 / (1 + energy / (BURST * usual)))
            self._measure(blocks.middle(blocks.x - self(blocks, turn)))

    def _features(self, blocks: Blocks, turn: np.ndarray | None) -> np.ndarray:
        """(blocks, time, taps): 1, then the outputs' window, then the earlier inputs."""
        heard = windows(blocks.y, self.reach)
        if turn is not None:
            turned = (heard[:, :, 0::2] + 1j * heard[:, :, 1::2]) * turn[..., None]
            heard = np.concatenate([turned.real, turned.imag], 2)
        parts = [np.ones((*heard.shape[:2], 1, 1)), heard]
        parts += [windows(blocks.x, self.reach)[..., : self.reach]] * self.feedback
        return np.concatenate([part.reshape(*heard.shape[:2], -1) for part in parts], 2)

    def _distances(self, blocks: Blocks) -> np.ndarray:
        """How far in time each feature lies from the symbol."""
        lags = np.abs(np.arange(-self.reach, self.reach + 1))
        earlier = np.tile(lags[: self.reach], blocks.x.shape[2] * self.feedback)
        return np.r_[0, np.tile(lags, blocks.y.shape[2]), earlier]

    def _solve(self, blocks: Blocks, turn: np.ndarray | None, weights: np.ndarray) -> None:
        distances, size = self._distances(blocks), blocks.x.shape[2]
        gram, rows = np.zeros((len(distances) + size,) * 2), 0
        stride = -(-blocks.rows // MAX_FITTED_ROWS)
        for group in list(blocks.groups())[::stride]:
            features = self._features(blocks[group], None if turn is None else turn[group])
            both = blocks.middle(np.concatenate([features, blocks.x[group]], 2))
            both *= np.sqrt(blocks.middle(weights[group]))[:, None]
            gram, rows = gram + both.T @ both, rows + len(both)
        gram = gram / rows + RIDGE * np.eye(len(gram))
        # A prior on the taps. Without it, they would boost a band that is all
        # but empty in these rows, and fail wherever the signal jumps.
        noise = np.linalg.inv(np.linalg.inv(gram)[-size:, -size:]).trace() / size
        gram[np.diag_indices(len(distances))] += noise / (rows * TAP_VARIANCE)
        # With the nearest features first, one Cholesky factor holds the errors of every reach.
        order = np.r_[distances.argsort(kind="stable"), len(distances) + np.arange(size)]
        factor = linalg.cholesky(gram[np.ix_(order, order)], lower=True)[-size:]
        counts = [int((distances <= reach).sum()) for reach in range(self.reach + 1)]
        errors = [factor[:, count:] @ factor[:, count:].T for count in counts]
        costs = np.linalg.slogdet(errors)[1] + 2.5 * size * np.array(counts) / min(
            rows, blocks.period
        )
        self.reach = int(costs.argmin())
        kept = np.flatnonzero(distances <= self.reach)
        self.taps = linalg.solve(gram[np.ix_(kept, kept)], gram[kept, -size:], assume_a="sym")
        self.spread = linalg.cholesky(errors[self.reach], lower=True)

    def _measure(self, errors: np.ndarray) -> None:
        covariance = errors.T @ errors / len(errors) + RIDGE * np.eye(errors.shape[1])
        self.spread = linalg.cholesky(covariance, lower=True)

    def whitened(self, errors: np.ndarray) -> np.ndarray:
        """Errors (..., dx) in units of their own spread."""
        return errors @ np.linalg.inv(self.spread).T

    @property
    def log_volume(self) -> float:
        """ln det of `spread`, which whitening takes out of a density."""
        return float(np.log(self.spread.diagonal()).sum())

    def __call__(self, blocks: Blocks, turn: np.ndarray | None = None) -> np.ndarray:
        """x̂, (blocks, time, dx)."""
        return np.concatenate(
            [
                self._features(blocks[group], None if turn is None else turn[group]) @ self.taps
                for group in blocks.groups()
            ]
        )
