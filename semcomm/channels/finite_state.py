"""Finite-state channels: the user's own table, and four from the literature."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from semcomm.channels.base import Channel
from semcomm.channels.laws import Bracket, Law, Limits, Solver, StateTable
from semcomm.errors import require
from semcomm.files import existing
from semcomm.parts import Range
from semcomm.randomness import Rng
from semcomm.samples.matrix import ROUNDING
from semcomm.samples.state_table import NamedTransitions, read_transitions, require_size

Outcome = tuple[int, int, float]  # y, the next state, and their probability


def _from_array(given: ArrayLike) -> NamedTransitions:
    transitions = np.asarray(given)
    require(transitions.dtype.kind in "biuf", "transitions must be an array of real numbers")
    require_size(transitions.shape, "transitions")
    states, inputs = ([str(number) for number in range(size)] for size in transitions.shape[:2])
    return NamedTransitions(transitions.astype(float), states, inputs)


def _allowed(law: NamedTransitions, forbidden: Sequence[Sequence[Any]]) -> np.ndarray:
    allowed = np.ones(law.transitions.shape[:2], bool)
    for pair in forbidden:
        state, x = map(str, pair) if np.shape(pair) == (2,) else ("", "")
        require(
            state in law.states and x in law.inputs,
            f"channel.forbidden has {pair}; each entry is [state, x], of the states "
            f"{', '.join(law.states)} and the inputs {', '.join(law.inputs)}",
        )
        allowed[law.states.index(state), law.inputs.index(x)] = False
    require(allowed.any(1).all(), "channel.forbidden leaves a state without any input")
    return allowed


def _checked(law: NamedTransitions, allowed: np.ndarray, source: str) -> np.ndarray:
    """Each sum is made 1. A forbidden input gets the law of the state's first allowed one."""
    first = law.transitions[np.arange(len(allowed)), allowed.argmax(1)]
    transitions = np.where(allowed[..., None, None], law.transitions, first[:, None])
    require(transitions.min() >= 0, f"{source} has a probability that is negative or missing")
    sums = transitions.sum((2, 3), keepdims=True)
    for s, x, *_ in np.argwhere(np.abs(sums - 1) > ROUNDING):
        hint = "; if the state forbids it, list it in channel.forbidden" * (not sums[s, x].any())
        require(
            not allowed[s, x],
            f"{source}: in the state {law.states[s]}, the probabilities for the input "
            f"{law.inputs[x]} sum to {sums[s, x].item():.4g}{hint}",
        )
    return transitions / sums


class FiniteStateChannel(Channel, Law):
    """A discrete channel with a state, given by P(y, next state | state, x).

    Both ends know the first state. `estimator="exact"` brackets the capacity, and its result
    holds the arrays that prove the bounds.

    Args:
        path: A table with the columns state, x, y, next_state and probability.
        feedback: Whether the sender sees every earlier output.
        forbidden: Pairs [state, x] of the inputs that a state doesn't allow.
        transitions: The law as an array (states, inputs, outputs, states), in place of a file.

    References:
        Gallager, "Information Theory and Reliable Communication", 1968, section 4.6.

    Examples:
        Noiseless bits without two ones in a row carry the logarithm of the golden ratio.

        >>> import semcomm
        >>> copies = [[[1, 0], [0, 0]], [[0, 0], [0, 1]]]  # y and the next state are both x
        >>> channel = semcomm.FiniteStateChannel(transitions=[copies] * 2, forbidden=[[1, 1]])
        >>> round(semcomm.channel_capacity(channel, estimator="exact", unit="bits").value, 3)
        0.694
    """

    differentiable = False
    memory = 1

    def __init__(
        self,
        path: str | None = None,
        feedback: bool = False,
        forbidden: Sequence[Sequence[Any]] = (),
        *,
        transitions: ArrayLike | None = None,
    ) -> None:
        self._files = [existing(path, "channel.path")] if transitions is None else []
        law = read_transitions(*self._files) if transitions is None else _from_array(transitions)
        allowed = _allowed(law, forbidden)
        checked = _checked(law, allowed, path or "transitions")
        self.table, self.feedback = StateTable(checked, allowed, feedback), feedback
        require(
            allowed.all() or self.table.is_input_driven or (feedback and self.table.is_unifilar),
            "channel.forbidden needs a sender who knows the state: it must follow from the "
            "earlier inputs, or with feedback from the earlier inputs and outputs",
        )
        states, inputs, outputs, _ = checked.shape
        self.support = torch.arange(inputs, dtype=torch.float32, device="cpu")[:, None]
        if self._files:
            self.description = f"Read {path}: {states} states, {inputs} inputs, {outputs} outputs."

    @property
    def files(self) -> list[Path]:
        return self._files

    def defaults(self, task: str) -> dict[str, Any]:
        """A sampled search uses no feedback, and knows of no forbidden input."""
        is_plain = not self.feedback and self.table.allowed.all()
        return super().defaults(task) if is_plain else {"estimator": "exact"}

    def limits(self, snr_db: float | None) -> dict[str, float | bool]:
        return {"nonnegative": True}

    def label(self, constraint: Limits) -> str:
        is_free = constraint.limits == {"peak": self.table.allowed.shape[1] - 1}
        return "" if is_free else str(constraint)

    def sample(self, x: Tensor, rng: Rng) -> Tensor:
        """One stream for each trial, from the state 0. Inputs are rounded to their numbers."""
        require(self.table.allowed.all(), "channel.forbidden needs estimator=exact")
        states, inputs, outputs, _ = self.table.transitions.shape
        # Laid end to end, the cumulative sums of input i run from i to i + 1.
        ends = self.table.transitions.reshape(states, -1).cumsum(1)
        chance = rng.uniform(*x.shape).clamp(1e-7, 1 - 1e-7)
        levels = (x.double().round().clamp(0, inputs - 1) + chance)[..., 0].cpu().numpy()
        found = []
        for stream in levels:
            state = 0
            for part in np.array_split(stream, 1 + len(stream) // 2**14):
                # The outcome that each state would have is drawn at once; only the walk is a loop.
                for outcomes in np.stack([row.searchsorted(part) for row in ends], 1).tolist():
                    y, state = divmod(outcomes[state], states)
                    found.append(y % outputs)
        return torch.tensor(found, dtype=torch.float64, device=x.device).view(x.shape)

    def is_solvable(self, constraint: Limits) -> bool:
        return True

    def reference(self, constraint: Limits, solver: Solver) -> Bracket | None:
        return solver.finite_state(self.table)


def _binary(outcomes: Callable[[int, int], Iterable[Outcome]], outputs: int = 2) -> np.ndarray:
    """The transitions of a channel whose state and input are bits."""
    transitions = np.zeros((2, 2, outputs, 2))
    for s, x in itertools.product((0, 1), repeat=2):
        for y, following, probability in outcomes(s, x):
            transitions[s, x, y, following] += probability
    return transitions


class Ising(FiniteStateChannel):
    """The output is the input bit or, with equal chance, the one before it.

    With feedback its capacity is 0.5755 bits. Without, only bounds are known.

    Args:
        feedback: Whether the sender sees every earlier output.

    References:
        Berger and Bonomi, "Capacity and Zero-Error Capacity of Ising Channels", 1990. Elishco and
        Permuter, "Capacity and Coding for the Ising Channel with Feedback", 2014.

    Examples:
        >>> import semcomm
        >>> channel, solver = semcomm.Ising(feedback=True), semcomm.ExactSolver(gap=0.02)
        >>> found = semcomm.channel_capacity(channel, estimator=solver, unit="bits")
        >>> found.low < 0.575522 < found.high
        True
    """

    def __init__(self, feedback: bool = False) -> None:
        transitions = _binary(lambda s, x: [(y, x, 0.5) for y in (s, x)])
        super().__init__(feedback=feedback, transitions=transitions)


class Trapdoor(FiniteStateChannel):
    """A box holds one bit. The input joins it, and either of the two leaves as the output.

    With feedback its capacity is the logarithm of the golden ratio. Without, only bounds are known.

    Args:
        feedback: Whether the sender sees every earlier output.

    References:
        Permuter, Cuff, Van Roy and Weissman, "Capacity of the Trapdoor Channel with Feedback",
        2008.

    Examples:
        >>> import semcomm
        >>> channel, solver = semcomm.Trapdoor(feedback=True), semcomm.ExactSolver(gap=0.001)
        >>> round(semcomm.channel_capacity(channel, estimator=solver, unit="bits").value, 2)
        0.69
    """

    def __init__(self, feedback: bool = False) -> None:
        transitions = _binary(lambda s, x: [(y, s ^ x ^ y, 0.5) for y in (s, x)])
        super().__init__(feedback=feedback, transitions=transitions)


class DicodeErasure(FiniteStateChannel):
    """The output is the difference of the last two input bits, unless it is erased.

    The outputs 0 to 3 stand for the differences -1, 0 and 1, and for an erasure.

    Args:
        erasure: The probability of an erasure.
        feedback: Whether the sender sees every earlier output.

    References:
        Sabag, Permuter and Pfister, "A Single-Letter Upper Bound on the Feedback Capacity of
        Unifilar Finite-State Channels", 2017.

    Examples:
        >>> import semcomm
        >>> channel, solver = semcomm.DicodeErasure(0.5), semcomm.ExactSolver(gap=0.002)
        >>> round(semcomm.channel_capacity(channel, estimator=solver, unit="bits").value, 2)
        0.68
    """

    def __init__(
        self, erasure: Annotated[float, Range(0, 1)] = 0.5, feedback: bool = False
    ) -> None:
        transitions = _binary(lambda s, x: [(x - s + 1, x, 1 - erasure), (3, x, erasure)], 4)
        super().__init__(feedback=feedback, transitions=transitions)


class Post(FiniteStateChannel):
    """The previous output is the state: with probability α it is repeated, whatever the input.

    Feedback adds nothing. The capacity is that of a Z channel, ln(1 + (1 - α) α^(α / (1 - α))).

    Args:
        alpha: α.
        feedback: Whether the sender sees every earlier output.

    References:
        Permuter, Asnani and Weissman, "Capacity of a POST Channel with and without Feedback", 2014.

    Examples:
        >>> import semcomm
        >>> round(semcomm.channel_capacity(semcomm.Post(0.5), estimator="exact").value, 3)
        0.223
    """

    def __init__(self, alpha: Annotated[float, Range(0, 1)] = 0.5, feedback: bool = False) -> None:
        transitions = _binary(lambda s, x: [(x, x, 1 - alpha), (s, s, alpha)])
        super().__init__(feedback=feedback, transitions=transitions)
