"""The rate of an explicit input, from below.

The input is a machine whose node follows the inputs, and with feedback the outputs. Its node and
the channel's state form a Markov chain Z. The rate is H(Y) - H(Y | inputs) for each symbol, and
H(Y) ≥ H(Y_n | Y_1 … Y_(n-1), Z_1) (Birch, 1962). S, X and Y count the states, inputs and outputs.
"""

import numpy as np
from scipy import sparse, special

from semcomm.capacity.finite_state.chains import minimise_over_laws, relative_values, stationary
from semcomm.channels.laws import StateTable

SWEEPS = 2000
MIN_LOG_PROBABILITY, TINY = -25.0, 1e-300
ENTRIES_AT_ONCE = 2**18


def _last_entropy(by_output: sparse.csr_array, depth: int) -> np.ndarray:
    """(Z,): H(Y_n | Y_1 … Y_(n-1), z) for n = `depth`, from P(y, next z | z), in bounded memory."""

    def entropy(words: np.ndarray, depth: int) -> np.ndarray:
        if not depth:
            return -np.vecdot(words, np.log(words + TINY))
        longer = (by_output @ words).reshape(len(words), -1)
        parts = min(longer.shape[1], 1 + longer.size // ENTRIES_AT_ONCE)
        return np.sum([entropy(part, depth - 1) for part in np.array_split(longer, parts, 1)], 0)

    empty = np.ones((by_output.shape[1], 1))
    return entropy(empty, depth) - entropy(empty, depth - 1)


class LowerBound:
    """`successors` (nodes, X, Y) is the machine, and `log_policy` its ln P(x | node, state).

    The policy has the shape (nodes, S, X), or (nodes, 1, X) for a sender who can't know the state.
    Where x and y don't tell the next state, H(Y | inputs) is bounded by a predictor of y that
    sees the last `window` inputs and outputs.
    """

    def __init__(
        self, table: StateTable, successors: np.ndarray, log_policy: np.ndarray, window: int
    ) -> None:
        self.table, self.successors, self.window = table, successors, window
        self.log_policy = special.log_softmax(log_policy.clip(min=MIN_LOG_PROBABILITY), 2)
        states, inputs, outputs, _ = table.transitions.shape
        self.shape = len(successors) * states, inputs, outputs
        s, x, y, following = np.nonzero(table.transitions)
        node = np.arange(len(successors))[:, None]
        rows = ((node * states + s) * inputs + x) * outputs + y
        columns = successors[node, x, y] * states + following
        entries = np.broadcast_to(table.transitions[s, x, y, following], rows.shape)
        # P(y, next z | z, x), as a matrix (Z X Y, Z).
        self.matrix = sparse.csr_array(
            (entries.ravel(), (rows.ravel(), columns.ravel())), (np.prod(self.shape), self.shape[0])
        )
        self.entropies = np.tile(special.entr(table.outputs).sum(2), (len(successors), 1))
        self.values = np.zeros(self.shape[0])
        self.visits = np.full(self.shape[0], 1 / self.shape[0])
        self.predictor = np.ones((1, outputs))

    def _policy(self, log_policy: np.ndarray) -> np.ndarray:
        """(Z, X)."""
        policy = np.exp(log_policy.clip(min=MIN_LOG_PROBABILITY)) * self.table.allowed
        return (policy / policy.sum(2, keepdims=True)).reshape(self.shape[:2])

    def _words(self, policy: np.ndarray, length: int, with_inputs: bool) -> list[np.ndarray]:
        """P(word | z) as (Z, words) for each length from 0: of outputs, or of pairs (x, y)."""
        words, kept = [np.ones((len(policy), 1))], "zxyw" if with_inputs else "zyw"
        for _ in range(length):
            given_input = (self.matrix @ words[-1]).reshape(*self.shape, -1)
            words.append(
                np.einsum(f"zx,zxyw->{kept}", policy, given_input).reshape(len(policy), -1)
            )
        return words

    def _gradient(
        self, policy: np.ndarray, words: list[np.ndarray], *slopes: np.ndarray
    ) -> np.ndarray:
        """Backpropagation through `_words`, from slopes in its last lengths, the longest first."""
        gradient, slope, waiting = np.zeros(policy.shape), np.zeros(1), list(slopes)
        for shorter in reversed(words[:-1]):
            slope = slope + waiting.pop(0) if waiting else slope
            given_input = (self.matrix @ shorter).reshape(*self.shape, -1)
            slope = slope.reshape(len(policy), -1, *given_input.shape[2:])
            gradient += np.einsum("zxyw,zxyw->zx", given_input, slope)
            slope = self.matrix.T @ (policy[..., None, None] * slope).reshape(-1, shorter.shape[1])
        return gradient

    def _noise(self, policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(Z,): at least H(Y | past, inputs); and the gradient of its mean in the policy."""
        if self.table.is_unifilar:
            return (policy * self.entropies).sum(1), self.visits[:, None] * self.entropies
        words = self._words(policy, self.window + 1, with_inputs=True)
        counts = (self.visits @ words[-1]).reshape(-1, self.shape[2]) + 1e-30
        self.predictor = counts / counts.sum(1, keepdims=True)
        lengths = -np.log(self.predictor).ravel()
        return words[-1] @ lengths, self._gradient(policy, words, self.visits[:, None] * lengths)

    def _by_output(self, policy: np.ndarray) -> sparse.csr_array:
        """P(y, next z | z), as a matrix (Z Y, Z). It also updates the stationary law."""
        z, x, y = np.indices(self.shape).reshape(3, -1)
        choices = sparse.csr_array((policy[z, x], (z * self.shape[2] + y, np.arange(len(z)))))
        by_output = choices @ self.matrix
        backward = by_output.T.tocsr()
        self.visits = stationary(
            lambda law: backward @ law.repeat(self.shape[2]), self.visits, SWEEPS
        )
        return by_output

    def _gains(self, by_output: sparse.csr_array, rewards: np.ndarray) -> np.ndarray:
        """Each z's reward plus its expected rise in value. The rate lies among these."""

        def backup(values: np.ndarray) -> np.ndarray:
            return rewards + (by_output @ values).reshape(len(values), -1).sum(1)

        self.values = relative_values(backup, self.values, 1e-7, SWEEPS)
        return backup(self.values) - self.values

    def _loss(self, log_policy: np.ndarray, depth: int) -> tuple[float, np.ndarray]:
        policy = self._policy(log_policy)
        by_output, words = self._by_output(policy), self._words(policy, depth, False)
        noise, noise_gradient = self._noise(policy)
        logs, shorter_logs = np.log(words[-1] + TINY), np.log(words[-2] + TINY)
        entropy = np.vecdot(words[-2], shorter_logs) - np.vecdot(words[-1], logs)
        gains, visits = self._gains(by_output, entropy - noise), self.visits[:, None]
        gradient = self._gradient(policy, words, -visits * logs, visits * shorter_logs)
        gradient += visits * (self.matrix @ self.values).reshape(self.shape).sum(2) - noise_gradient
        gradient = policy * (gradient - (policy * gradient).sum(1, keepdims=True))
        return -float(self.visits @ gains), -self._as_policy(gradient)

    def _as_policy(self, table: np.ndarray) -> np.ndarray:
        """(Z, X), summed over the states that the policy doesn't tell apart."""
        nodes, states, inputs = self.log_policy.shape
        return table.reshape(nodes, states, -1, inputs).sum(2)

    def improve(self, depth: int, iterations: int, deadline: float) -> None:
        """Raise the bound that looks `depth` outputs ahead."""
        policy = self._policy(self.log_policy)
        self._by_output(policy)
        self.log_policy = minimise_over_laws(
            lambda log_policy: self._loss(log_policy, depth),
            self.log_policy,
            self._as_policy(self.visits[:, None] * policy),
            iterations,
            deadline,
        )

    def proof(self, depth: int) -> tuple[float, dict[str, np.ndarray]]:
        """The bound in nats, and the arrays that prove it."""
        policy = self._policy(self.log_policy)
        by_output = self._by_output(policy)
        entropy = _last_entropy(by_output, depth)
        return float(self._gains(by_output, entropy - self._noise(policy)[0]).min()), {
            "input_law": policy.reshape(len(self.successors), -1, policy.shape[1]),
            "input_graph": self.successors,
            "lower_values": self.values,
            "predictor": self.predictor,
            "depth": np.array(depth),
            "lower_window": np.array(self.window),
        }
