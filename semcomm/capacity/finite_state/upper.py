"""The dual upper bound, for a test law on a graph of the outputs.

For any test law T(y | q), capacity is at most the best average reward of a Markov decision
process whose reward is E[-ln T(Y | Q)] - H(Y | past, inputs). Its controller chooses the inputs,
and is told the channel's state and the graph's node `delay` steps late. With no delay that bounds
the capacity with feedback, and a longer one comes ever closer to none.

See Huleihel, Sabag, Permuter, Kashyap and Shamai, "Computable Upper Bounds on the Capacity of
Finite-State Channels" (arXiv 1911.02113). S, X and Y count the states, inputs and outputs.
"""

import numpy as np
from scipy import sparse, special

from semcomm.capacity.finite_state.chains import minimise_over_laws, relative_values, stationary
from semcomm.channels.laws import StateTable

PENALTY = 30.0  # nats for a forbidden input. Allowed inputs never pay it, so the bound holds
SEARCH_SWEEPS, FINAL_SWEEPS = 400, 2000


def _expectation(transitions: np.ndarray, successors: np.ndarray, nodes: int) -> sparse.csr_array:
    """P(next state, next node | state, node, x), as a matrix (S Q X, S nodes)."""
    states, inputs = transitions.shape[:2]
    s, x, y, following = np.nonzero(transitions)
    q = np.arange(len(successors))[:, None]
    rows, columns = (s * len(q) + q) * inputs + x, following * nodes + successors[q, y]
    entries = np.broadcast_to(transitions[s, x, y, following], rows.shape)
    shape = states * len(q) * inputs, states * nodes
    return sparse.csr_array((entries.ravel(), (rows.ravel(), columns.ravel())), shape)


def _noise_entropies(transitions: np.ndarray, window: int) -> np.ndarray:
    """(S, X^(window + 1)): H(Y | `window` earlier outputs), given their first state and all x."""
    states, inputs = transitions.shape[:2]
    words, entropy = np.ones((states, 1, 1)), np.zeros((states, 1))
    for length in range(1, window + 2):
        words = np.einsum("sxyt,tab->sxayb", transitions, words).reshape(states, inputs**length, -1)
        shorter, entropy = entropy, special.entr(words).sum(2)
    return entropy - shorter.repeat(inputs, 1)


class UpperBound:
    """Tables have the shape (S nodes, words): a word is the inputs since then, oldest first."""

    def __init__(
        self,
        table: StateTable,
        successors: np.ndarray,
        log_test: np.ndarray,
        delay: int,
        window: int,
    ) -> None:
        self.table, self.successors, self.log_test = table, successors, log_test
        self.delay, self.window = delay, window
        self.states, self.inputs = table.allowed.shape
        # Nodes with the same successors merge at each step back, which keeps the tables small.
        self.steps, nodes = [], len(successors)
        for _ in range(delay):
            merged, classes = np.unique(successors, axis=0, return_inverse=True)
            self.steps.append(_expectation(table.transitions, merged, nodes))
            successors, nodes = classes[merged], len(merged)
        self.advance = _expectation(table.transitions, successors, nodes)
        self.retreat = self.advance.T.tocsr()
        penalties = self._delayed(PENALTY * ~table.allowed, 0)
        self.costs = penalties + self._delayed(_noise_entropies(table.transitions, window), window)
        self.values = np.zeros((self.states * nodes, self.inputs**delay))
        self.visits = np.full(self.values.shape, 1 / self.values.size)
        self.occupancy = np.ones((self.states, len(log_test), self.inputs))  # P(s, q, x)

    def _delayed(self, rewards: np.ndarray, first: int) -> np.ndarray:
        """E[rewards | what is known `delay` late], for rewards (S, [nodes,] X^(first + 1))."""
        if rewards.ndim == 2:
            nodes = [*self.steps, self.advance][first].shape[1] // self.states
            rewards = rewards[:, None].repeat(nodes, 1)
        for step in self.steps[first:]:
            rewards = step @ rewards.reshape(step.shape[1], -1)
        return rewards.reshape(self.advance.shape[1], -1, self.inputs)

    def _rewards(self, log_test: np.ndarray) -> np.ndarray:
        return (
            self._delayed(-np.einsum("sxy,qy->sqx", self.table.outputs, log_test), 0) - self.costs
        )

    def _returns(self, rewards: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(X, S nodes, words): the reward of each next input, and the value after it."""
        return np.moveaxis(rewards + (self.advance @ values).reshape(rewards.shape), 2, 0).copy()

    def _smoothed(self, log_test: np.ndarray, temperature: float) -> tuple[float, np.ndarray]:
        """The average reward under a soft maximum, and its gradient in `log_test`."""
        rewards = self._rewards(log_test) / temperature

        def backup(values: np.ndarray) -> np.ndarray:
            returns = self._returns(rewards, values)
            most = returns.max(0)
            return most + np.log(np.exp((returns - most).clip(min=-50)).sum(0))

        values = relative_values(backup, self.values / temperature, 1e-3, SEARCH_SWEEPS)
        best, self.values = backup(values), values * temperature
        policy = np.moveaxis(np.exp((self._returns(rewards, values) - best).clip(min=-50)), 0, 2)

        def step(visits: np.ndarray) -> np.ndarray:
            return self.retreat @ (visits[..., None] * policy).reshape(self.advance.shape[0], -1)

        self.visits = stationary(step, self.visits, SEARCH_SWEEPS)
        occupancy = self.visits[..., None] * policy
        for matrix in reversed(self.steps):
            occupancy = matrix.T @ occupancy.reshape(matrix.shape[0], -1)
        self.occupancy = occupancy.reshape(self.occupancy.shape)
        return temperature * float((self.visits * (best - values)).sum()), -self._output_mass()

    def _output_mass(self) -> np.ndarray:
        return np.einsum("sqx,sxy->qy", self.occupancy, self.table.outputs)

    def improve(self, temperature: float, iterations: int, deadline: float) -> None:
        """Lower the bound, which is convex in the test law. Temperatures are in nats."""
        self._smoothed(self.log_test, 4 * temperature)
        self.log_test = minimise_over_laws(
            lambda log_test: self._smoothed(log_test, temperature),
            self.log_test,
            self._output_mass(),
            iterations,
            deadline,
        )

    def proof(self) -> tuple[float, dict[str, np.ndarray]]:
        """The bound in nats, and the arrays that prove it."""
        test = np.exp(self.log_test.clip(min=-PENALTY))
        rewards = self._rewards(np.log(test / test.sum(1, keepdims=True)))

        def backup(values: np.ndarray) -> np.ndarray:
            return self._returns(rewards, values).max(0)

        values = relative_values(backup, self.values, 1e-7, FINAL_SWEEPS)
        arrays = {"test_law": test, "test_graph": self.successors, "upper_values": values}
        sizes = {"delay": self.delay, "upper_window": self.window, "penalty": PENALTY}
        return float((backup(values) - values).max()), arrays | {
            name: np.array(size) for name, size in sizes.items()
        }
