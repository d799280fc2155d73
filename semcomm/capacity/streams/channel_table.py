"""A fitted table P(y_t | a few inputs, y_(t-1)), its best Markov source, and its dual bound."""

import math
from typing import NamedTuple, Self

import numpy as np

from semcomm.capacity.finite_state.graphs import last_symbols
from semcomm.capacity.finite_state.lower import LowerBound
from semcomm.capacity.finite_state.upper import UpperBound
from semcomm.capacity.streams.residuals import dependence
from semcomm.channels.laws import StateTable
from semcomm.receivers.forward import log_evidence
from semcomm.receivers.sources import MarkovSource, patterns

LAGS = range(-3, 6)  # at which an input may show in the output
MAX_CONTEXTS = 64  # of the table, the source and the test law
MAX_ENTRIES = 2**18  # of the arrays that the two searches hold
ITERATIONS, TEMPERATURES = 40, (3e-2, 1e-2, 3e-3, 1e-3)
PRIOR_COUNT, MIN_PROBABILITY = 0.05, 1e-3


class ChannelTable(NamedTuple):
    """P(y_t | y_(t-1), the inputs at t - lag), for consecutive `lags`."""

    table: np.ndarray  # (outputs, size ** len(lags), outputs)
    size: int
    lags: range
    uses_output: bool

    def _entries(self, symbols: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.roll(outcome, 1), patterns(symbols, self.size, self.lags)

    def fitted(self, symbols: np.ndarray, outcome: np.ndarray) -> tuple[Self, float]:
        """The same structure with these samples' frequencies, and its description length."""
        outputs = len(self.table)
        shape = (outputs, self.size ** len(self.lags), outputs)
        flat = np.ravel_multi_index((*self._entries(symbols, outcome), outcome), shape)
        counts = np.bincount(flat, minlength=math.prod(shape)).reshape(shape)
        counts = counts if self.uses_output else counts.sum(0, keepdims=True)
        table = (counts + PRIOR_COUNT) / (counts + PRIOR_COUNT).sum(2, keepdims=True)
        length = table[..., 1:].size * math.log(len(outcome)) / 2 - (counts * np.log(table)).sum()
        return self._replace(table=np.broadcast_to(table, shape).copy()), float(length)

    @classmethod
    def chosen(cls, symbols: np.ndarray, outcome: np.ndarray, size: int, outputs: int) -> Self:
        """The structure of the shortest description."""
        spans = [range(first, last + 1) for first in LAGS for last in LAGS if first <= last]
        structures = [
            cls(np.empty(outputs), size, lags, uses_output)
            for lags in spans
            if size ** len(lags) <= MAX_CONTEXTS and lags.start <= 0 < lags.stop
            for uses_output in (False, True)
        ]
        return min((each.fitted(symbols, outcome) for each in structures), key=lambda p: p[1])[0]

    def misfit(self, symbols: np.ndarray, outcome: np.ndarray) -> float:
        """Nats that other inputs and outputs would add to the prediction of an output."""
        law = self.table[self._entries(symbols, outcome)]
        happened, sent = np.eye(len(self.table))[outcome], np.eye(self.size)[symbols]
        # The second kind of residual shows bursts of unlikely outputs.
        residuals = np.c_[(happened - law)[:, 1:], ((happened - law) * np.log(law)).sum(1)]
        return dependence(residuals, sent[:, 1:])

    def densities(
        self, source: MarkovSource, symbols: np.ndarray, outcome: np.ndarray
    ) -> np.ndarray:
        """ln P(y_t | x, earlier y) - ln P(y_t | earlier y), by the forward recursion."""
        known = np.log(self.table[*self._entries(symbols, outcome), outcome])
        length = max(source.order + 1, len(self.lags))
        contexts = np.arange(self.size**length) % self.table.shape[1]
        by_branch = self.table[:, contexts].mT.astype(np.float32)

        def likelihoods(rows: np.ndarray) -> np.ndarray:
            return by_branch[outcome[rows - 1], outcome[rows]]

        return known - log_evidence(likelihoods, len(outcome), source.transitions(length))

    def as_states(self) -> StateTable:
        """The state is the earlier inputs of a context, and the last output if that matters."""
        outputs, contexts, _ = self.table.shape
        earlier, last = contexts // self.size, outputs if self.uses_output else 1
        transitions = np.zeros((last, earlier, self.size, outputs, last, earlier))
        before, inputs, x, y = np.indices(transitions.shape[:4])
        context = inputs * self.size + x
        transitions[before, inputs, x, y, y % last, context % earlier] = self.table[
            before, context, y
        ]
        states = last * earlier
        transitions = transitions.reshape(states, self.size, outputs, states)
        return StateTable(transitions, np.ones((states, self.size), bool), feedback=False)


def best_source(channel: ChannelTable) -> MarkovSource:
    """Each order starts from the one before, for as long as the arrays stay small."""
    law, size, outputs = channel.as_states(), channel.size, len(channel.table)
    log_policy, order = np.zeros((1, 1, size)), 0
    while size ** (order + 1) <= MAX_CONTEXTS:
        entries = size ** (order + 2) * len(law.allowed) * outputs ** (order + 2)
        if order and entries > MAX_ENTRIES:
            break
        order += 1
        graph = last_symbols(size, order)[..., None].repeat(outputs, 2)
        bound = LowerBound(law, graph, np.tile(log_policy, (size, 1, 1)), window=0)
        bound.improve(order + 1, ITERATIONS, deadline=math.inf)
        log_policy = bound.log_policy
    table = np.exp(log_policy[:, 0]).clip(min=MIN_PROBABILITY)
    return MarkovSource(table / table.sum(1, keepdims=True), order)


def dual_bound(channel: ChannelTable) -> float:
    """Nats that no input can pass on this table, by a Markov test law of the outputs."""
    outputs = len(channel.table)
    order = max(1, int(math.log(MAX_CONTEXTS, max(outputs, channel.size)) + 1e-9))
    log_test = np.full((outputs**order, outputs), -math.log(outputs))
    graph = last_symbols(outputs, order)
    bound = UpperBound(channel.as_states(), graph, log_test, delay=order + 1, window=0)
    for temperature in TEMPERATURES:
        bound.improve(temperature, ITERATIONS, deadline=math.inf)
    return bound.proof()[0]
