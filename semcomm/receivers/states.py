"""Receivers that fit a channel with a few states, and decode by its forward recursion.

This is the auxiliary-channel bound. It is exact where the channel is of the fitted kind.
"""

from collections.abc import Callable

import numpy as np

from semcomm.receivers.blocks import Blocks, Receiver, shifted
from semcomm.receivers.emissions import Emission, Gaussians, Table, linear_guess, membership
from semcomm.receivers.forward import chosen, forward, hidden_state_posterior, phase_steps
from semcomm.receivers.phase import PhaseTracker, as_complex
from semcomm.receivers.sources import MarkovSource, patterns

MAX_PATTERNS = 256
NOISE_LAGS = 8
EM_ROWS, EM_ROUNDS, EM_TOLERANCE = 60_000, 60, 2e-5
PHASE_LEVELS = 64

Outputs = Callable[[Blocks], np.ndarray]  # a function of y alone: numbers of outcomes, or reals


def _emission(
    outputs: np.ndarray,
    points: np.ndarray,
    classes: np.ndarray,
    outcomes: int,
    weights: np.ndarray | None = None,
) -> Emission:
    members = membership(classes, len(points), weights)
    if outputs.ndim == 1:
        return Table(outputs, members, outcomes)
    return Gaussians(
        outputs, members, linear_guess(points, classes.reshape(len(outputs), -1)[:, 0], outputs)
    )


class Trellis(Receiver):
    """y_t depends on a few consecutive symbols in any way, and its noise on earlier outputs."""

    def __init__(
        self, blocks: Blocks, points: np.ndarray, source: MarkovSource, outcomes: int
    ) -> None:
        assert blocks.symbols is not None
        self.source, size = source, len(points)
        longest = max(1, int(np.log(min(MAX_PATTERNS, blocks.rows / 30)) / np.log(size) + 1e-9))
        if source.order >= longest:
            self.source = MarkovSource.fit(blocks, size, longest - 1)
        few = blocks.at_most(30_000)
        spans = [
            range(-ahead, length - ahead)
            for length in range(self.source.order + 1, longest + 1)
            for ahead in range(length)
        ]
        self.lags = min(spans, key=self._code_length(few, size, longest))
        digits = np.arange(size ** len(self.lags))[:, None] // size ** np.arange(len(self.lags))
        pattern_points = points[digits % size].reshape(len(digits), -1)
        classes = blocks.middle(patterns(blocks.symbols, size, self.lags))
        if blocks.outcomes is None:
            earlier, y = blocks.middle(self._earlier(blocks)), blocks.middle(blocks.y)
            design = np.c_[earlier, pattern_points[classes], np.ones(len(y))]
            self.whitening = np.linalg.lstsq(design.T @ design, design.T @ y, rcond=None)[0]
            self.whitening = self.whitening[: earlier.shape[1]]
        outputs = blocks.middle(self._outputs(blocks))
        self.emission = _emission(outputs, pattern_points, classes, outcomes)

    @staticmethod
    def _earlier(blocks: Blocks) -> np.ndarray:
        lags = range(1, 1 + min(NOISE_LAGS, blocks.margin // 2))
        return np.concatenate([shifted(blocks.y, lag) for lag in lags], 2)

    def _code_length(self, blocks: Blocks, size: int, longest: int) -> Callable[[range], float]:
        """Nats for each output, by linear regression on the symbols at some lags."""
        sent = [shifted(blocks.x, lag) for lag in range(1 - longest, longest)]
        always = [self._earlier(blocks)] * (blocks.outcomes is None) + [blocks.y[..., :1] * 0 + 1]
        columns = blocks.middle(np.concatenate([*sent, *always, blocks.y], 2))
        gram = columns.T @ columns / len(columns) + 1e-9 * np.eye(columns.shape[1])
        width, outputs = blocks.x.shape[2], blocks.y.shape[2]

        def length(lags: range) -> float:
            first, last = (width * (lag + longest - 1) for lag in (lags.start, lags.stop))
            kept = np.r_[first:last, width * len(sent) : len(gram)]
            factor = np.linalg.cholesky(gram[np.ix_(kept, kept)])
            tables = outputs * size ** len(lags) / blocks.rows + 2e-4 * len(lags)
            return float(np.log(factor.diagonal()[-outputs:]).sum() + tables)

        return length

    def _outputs(self, blocks: Blocks) -> np.ndarray:
        if blocks.outcomes is not None:
            return blocks.outcomes
        return blocks.y - self._earlier(blocks) @ self.whitening

    def log_posterior(self, blocks: Blocks) -> np.ndarray:
        assert blocks.symbols is not None
        outputs = self._outputs(blocks)
        likelihoods = np.concatenate(
            [self.emission.likelihoods(outputs[g]) for g in blocks.groups()]
        )
        known = np.log(chosen(likelihoods, patterns(blocks.symbols, self.source.size, self.lags)))
        unknown = forward(likelihoods, self.source.transitions(len(self.lags)))[0]
        return known - unknown + self.source.log_probability(blocks.symbols)


class Regimes(Receiver):
    """The channel moves among a few hidden states, as in bursts or fades. Fitted by Baum-Welch."""

    def __init__(
        self,
        blocks: Blocks,
        points: np.ndarray,
        prior: np.ndarray,
        outputs: Outputs,
        outcomes: int,
        states: int,
    ) -> None:
        blocks = blocks.at_most(EM_ROWS)
        assert blocks.symbols is not None
        self.prior, self.outputs, self.states = prior, outputs, states
        heard, size = outputs(blocks), len(points)
        flat, symbols = heard.reshape(-1, *heard.shape[2:]), blocks.symbols.ravel()
        classes, repeated = (
            symbols[:, None] + size * np.arange(states),
            np.tile(points, (states, 1)),
        )

        # The first states are degrees of how badly the neighbouring symbols came through.
        fit = _emission(flat, points, symbols, outcomes).likelihoods(heard)
        doubt = -np.log(chosen(fit, blocks.symbols) / (fit @ prior))
        nearby = np.sum([shifted(doubt, lag) for lag in range(-4, 5)], 0).ravel()
        rank = nearby.argsort(kind="stable").argsort() / len(nearby)
        shares = np.eye(states)[(states * rank**2).astype(int)] * 0.9 + 0.1 / states
        self.transitions = 0.9 * np.eye(states) + 0.1 / states
        before = np.zeros_like(shares)
        for _ in range(EM_ROUNDS):
            self.emission = _emission(flat, repeated, classes, outcomes, shares)
            known = chosen(self._likelihoods(heard), blocks.symbols)
            before, shares = shares, self._expect(known).reshape(-1, states)
            if np.square(shares - before).mean() < EM_TOLERANCE / 10:
                break

    def _likelihoods(self, heard: np.ndarray) -> np.ndarray:
        return self.emission.likelihoods(heard).reshape(*heard.shape[:2], self.states, -1)

    def _expect(self, known: np.ndarray) -> np.ndarray:
        """P(state | all outputs). It also updates the transitions."""
        past = forward(known, self.transitions)[1]
        future = forward(known[:, ::-1], self.transitions.T)[1][:, ::-1]
        before, after = (part.reshape(-1, self.states) for part in (past[:, :-1], future[:, 1:]))
        total = ((before @ self.transitions) * after).sum(1, keepdims=True)
        counts = self.transitions * (before.T @ (after / total)) + 1e-3
        shares = past * (np.roll(future, -1, 1) @ self.transitions.T)
        self.transitions = counts / counts.sum(1, keepdims=True)
        return shares / shares.sum(2, keepdims=True)

    def log_posterior(self, blocks: Blocks) -> np.ndarray:
        heard = self.outputs(blocks)
        return hidden_state_posterior(
            blocks, lambda group: self._likelihoods(heard[group]), self.transitions, self.prior
        )


class WienerPhase(Receiver):
    """z = gain x e^(jθ) + noise, for one complex input, where θ takes Gaussian steps."""

    def __init__(
        self, blocks: Blocks, points: np.ndarray, prior: np.ndarray, tracker: PhaseTracker
    ) -> None:
        blocks = blocks.at_most(15_000)
        self.prior, self.tracker = prior, tracker
        z, x = tracker.equalised(blocks)[..., 0], as_complex(blocks.x)[..., 0]
        # E[b_t b*_(t-k)] = gain² e^(-k σ² / 2) for the beats b = z x*, at any lag k but 0.
        beats, power, lags = z * x.conj(), np.mean(np.abs(x) ** 2), range(1, 17)
        pairs = [blocks.middle(beats * shifted(beats, k).conj()).mean() for k in lags]
        weights = [blocks.middle(np.abs(x * shifted(x, k)) ** 2).mean() for k in lags]
        sizes = np.abs(pairs) / weights
        slope, level = np.polyfit(lags, np.log(sizes), 1, w=sizes**2)
        self.deviation, gain = np.sqrt(max(-2 * slope, 1e-6)), np.exp(level / 2)
        self.transitions = phase_steps(PHASE_LEVELS, self.deviation, float(tracker.frequency[0]))
        turns = np.exp(2j * np.pi * np.arange(PHASE_LEVELS) / PHASE_LEVELS)
        self.means = gain * turns[:, None] * as_complex(points)[:, 0]

        # Magnitudes are free of the phase, and Gaussian noise puts half of its power along them.
        radial = np.mean(np.square(np.abs(z) - gain * np.abs(x)))
        sent = self.means[:, blocks.symbols].transpose(1, 2, 0)
        distances = np.abs(z[..., None] - sent) ** 2

        def fit(noise: float) -> float:
            terms = forward(np.exp(-distances / noise) + 1e-12, self.transitions)[0]
            return float(blocks.middle(terms).mean() - np.log(noise))

        self.noise = max(
            2 * max(radial, 1e-5 * power) * np.array([0.9, 1, 1.1, 1.25, 1.5]), key=fit
        )

    def log_posterior(self, blocks: Blocks) -> np.ndarray:
        z, means = self.tracker.equalised(blocks)[..., 0], self.means.ravel()
        powers = np.stack([z.real, z.imag, np.abs(z) ** 2, np.ones(z.shape)], 2).astype(np.float32)
        weights = np.stack(
            [2 * means.real, 2 * means.imag, -np.ones(len(means)), -(abs(means) ** 2)]
        )

        def likelihoods(group: slice) -> np.ndarray:
            logs = (powers[group] @ (weights / self.noise).astype(np.float32)).clip(min=-25)
            return np.exp(logs, out=logs).reshape(*logs.shape[:2], *self.means.shape)

        return hidden_state_posterior(blocks, likelihoods, self.transitions, self.prior)
