"""Receivers for a channel whose hidden state moves on its own: bursts, fades or a phase.

The posterior is Σ over states of P(state | earlier rows) p(yₜ | point, state) p(later y | state).
"""

from abc import ABC, abstractmethod

import numpy as np

from semcomm.receivers.base import Receiver
from semcomm.receivers.capture import Capture
from semcomm.receivers.emissions import Emission, GaussianEmission, TableEmission, membership
from semcomm.receivers.equaliser import Equaliser
from semcomm.receivers.forward import backward, chosen, phase_steps, predicted
from semcomm.receivers.series import as_complex, delayed
from semcomm.receivers.tracking import TrackingEqualiser

LEAD_IN, NUMBERS_AT_ONCE = 128, 2**19
EM_ROWS, EM_ROUNDS, EM_TOLERANCE = 60_000, 60, 2e-6
PHASE_ROWS, PHASE_LEVELS = 15_000, 64


class HiddenStates(Receiver, ABC):
    equaliser: Equaliser
    transitions: np.ndarray
    is_ambiguous = False  # without earlier symbols, as a phase is for a symmetric constellation

    @abstractmethod
    def outputs(self, capture: Capture) -> np.ndarray:
        """What the receiver reads, a function of y alone."""

    @abstractmethod
    def likelihoods(self, outputs: np.ndarray) -> np.ndarray:
        """(rows, states, points), each row up to a factor."""

    def log_posteriors(self, capture: Capture, rows: slice) -> np.ndarray:
        assert capture.symbols is not None
        near = slice(max(0, rows.start - LEAD_IN), rows.stop + LEAD_IN)
        outputs, symbols = self.outputs(capture)[near], capture.symbols[near, 0]
        shape = len(symbols), len(capture.points)
        priors = np.broadcast_to(np.exp(capture.log_priors(near)[:, 0]), shape)
        step = max(1, NUMBERS_AT_ONCE // (len(self.transitions) * shape[1]))
        groups = [slice(start, start + step) for start in range(0, len(symbols), step)]
        known, unknown = np.empty((2, len(symbols), len(self.transitions)), np.float32)
        for group in groups:
            found = self.likelihoods(outputs[group])
            known[group] = chosen(found, symbols[group])
            unknown[group] = (found @ priors[group, :, None])[..., 0]
        states = predicted(
            known if self.has_feedback or self.is_ambiguous else unknown, self.transitions
        )
        states = states * backward(unknown, self.transitions)
        joint = np.vstack([(states[g, None] @ self.likelihoods(outputs[g]))[:, 0] for g in groups])
        return np.log(joint * priors + 1e-37)[rows.start - near.start : rows.stop - near.start]


class Regimes(HiddenStates):
    """The channel moves among a few states, as in bursts or fades. Fitted by Baum-Welch."""

    has_feedback = True

    def __init__(self, equaliser: Equaliser, outcomes: int, states: int) -> None:
        self.equaliser, self.outcomes, self.states = equaliser, outcomes, states
        self.name, self.reach = f"{states} hidden states", max(1, equaliser.reach)

    def outputs(self, capture: Capture) -> np.ndarray:
        return self.equaliser(capture).mean if capture.outcomes is None else capture.outcomes

    def likelihoods(self, outputs: np.ndarray) -> np.ndarray:
        return self.emission.likelihoods(outputs).reshape(len(outputs), self.states, -1)

    def fit(self, capture: Capture) -> None:
        capture = capture[:EM_ROWS]
        assert capture.symbols is not None
        outputs, symbols, points = self.outputs(capture), capture.symbols[:, 0], capture.points

        def emission(shares: np.ndarray) -> Emission:
            count = shares.shape[1]
            classes = symbols[:, None] + len(points) * np.arange(count)
            members = membership(classes, count * len(points), shares)
            if capture.outcomes is not None:
                return TableEmission(outputs, members, self.outcomes)
            each_state = np.kron(np.eye(count), np.c_[points, np.ones(len(points))])
            return GaussianEmission(outputs, members, each_state)

        # The first states are degrees of how badly the neighbouring symbols came through.
        plain = emission(np.ones((len(capture), 1))).likelihoods(outputs)
        surprise = -np.log(chosen(plain, symbols) / plain.mean(1))
        nearby = np.sum([delayed(surprise, lag) for lag in range(-4, 5)], 0)
        rank = nearby.argsort(kind="stable").argsort() / len(nearby)
        shares = np.eye(self.states)[(self.states * rank**2).astype(int)] * 0.9 + 0.1 / self.states
        self.transitions = 0.9 * np.eye(self.states) + 0.1 / self.states
        for _ in range(EM_ROUNDS):
            self.emission = emission(shares)
            before, shares = shares, self._expect(chosen(self.likelihoods(outputs), symbols))
            if np.square(shares - before).mean() < EM_TOLERANCE:
                break

    def _expect(self, known: np.ndarray) -> np.ndarray:
        """P(state | all rows). It also updates the transitions."""
        past, future = predicted(known, self.transitions, 48), backward(known, self.transitions, 48)
        before, after = (past * known)[:-1], (future * known)[1:]
        total = ((before @ self.transitions) * after).sum(1, keepdims=True)
        counts = self.transitions * (before.T @ (after / total)) + 1e-3
        self.transitions = counts / counts.sum(1, keepdims=True)
        shares = past * known * future
        return shares / shares.sum(1, keepdims=True)


class WienerPhase(HiddenStates):
    """z = gain x e^(jθ) + noise, for one complex input, where θ takes Gaussian steps."""

    name, is_ambiguous = "a Wiener phase", True
    equaliser: TrackingEqualiser

    def __init__(self, equaliser: TrackingEqualiser) -> None:
        self.equaliser, self.reach = equaliser, equaliser.reach

    def outputs(self, capture: Capture) -> np.ndarray:
        return self.equaliser.signals(capture).received[:, 0]

    def fit(self, capture: Capture) -> None:
        capture = capture[:PHASE_ROWS]
        assert capture.symbols is not None
        points = capture.points[:, 0] if capture.x.shape[1] == 1 else as_complex(capture.points)
        z, x = self.outputs(capture), points.ravel()[capture.symbols[:, 0]]
        # E[bₜ b*ₜ₋ₖ] = gain² e^(-k σ² / 2) for the beats b = z x*, at any lag k but 0.
        beats, powers, lags = z * x.conj(), np.abs(x) ** 2, range(1, 17)
        sizes = np.array(
            [abs(np.vdot(beats[:-k], beats[k:])) / (powers[:-k] @ powers[k:]) for k in lags]
        )
        slope, level = np.polyfit(lags, np.log(sizes), 1, w=sizes**2)
        deviation, gain = np.sqrt(max(-2 * slope, 1e-6)), np.exp(level / 2)
        self.transitions = phase_steps(PHASE_LEVELS, deviation, self.equaliser.tracker.frequency)
        turns = np.exp(2j * np.pi * np.arange(PHASE_LEVELS) / PHASE_LEVELS)
        self.means = gain * turns[:, None] * points.ravel()

        # Magnitudes are free of the phase, and Gaussian noise puts half of its power along them.
        radial = max(np.mean(np.square(np.abs(z) - gain * np.abs(x))), 1e-5)
        distances = np.abs(z[:, None] - gain * x[:, None] * turns) ** 2

        def log_likelihood(noise: float) -> float:
            known = np.exp(-distances / noise) + 1e-12
            return np.log((predicted(known, self.transitions) * known).sum(1) / noise).mean()

        self.noise = max(2 * radial * np.array([0.9, 1, 1.1, 1.25, 1.5]), key=log_likelihood)

    def likelihoods(self, outputs: np.ndarray) -> np.ndarray:
        z, means = outputs, self.means.ravel()
        powers = np.stack([z.real, z.imag, np.abs(z) ** 2, np.ones(len(z))], 1).astype(np.float32)
        weights = np.stack(
            [2 * means.real, 2 * means.imag, -np.ones(len(means)), -(abs(means) ** 2)]
        )
        logs = (powers @ (weights / self.noise).astype(np.float32)).clip(min=-25)
        return np.exp(logs, out=logs).reshape(len(z), *self.means.shape)
