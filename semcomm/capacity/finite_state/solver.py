"""Ever larger inputs and test laws, until the bounds meet or the time is up."""

import itertools
import math
import time
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from semcomm.capacity.finite_state.graphs import last_symbols, quantised_beliefs
from semcomm.capacity.finite_state.lower import LowerBound
from semcomm.capacity.finite_state.upper import UpperBound
from semcomm.channels.laws import Bracket, StateTable

MAX_ENTRIES = 2**23  # of a table that is held whole
MAX_SCORED_ENTRIES = 2**33  # of one that is summed in parts
MAX_NODES = 512  # of a graph of beliefs
ITERATIONS = 100  # of L-BFGS, in one stage
MIN_TEMPERATURE, MAX_TEMPERATURE = 2e-6, 3e-2
HIDDEN_STATE = (
    "With feedback and a state that x and y don't reveal, there is no method for a tight bound. "
    "The lower one uses no feedback, and the upper one tells the sender the state."
)

Proof = tuple[float, dict[str, np.ndarray]]


def _longest(size: int, entries: float) -> int:
    """The greatest length of which there are at most `entries` words, and at least 1."""
    return max(1, int(math.log(max(entries, 1), max(size, 2)) + 1e-9))


class _Search:
    """Each of its generators yields after a stage, and keeps the best proof of each side."""

    def __init__(self, table: StateTable, deadline: float) -> None:
        self.table, self.deadline = table, deadline
        self.states, self.inputs, self.outputs, _ = table.transitions.shape
        self.lower: Proof = (-math.inf, {})
        self.upper: Proof = (math.inf, {})

    @property
    def gap(self) -> float:
        return self.upper[0] - self.lower[0]

    def _tighten_upper(self, bound: UpperBound, iterations: int) -> None:
        """The soft maximum costs about its temperature, which therefore follows the gap down."""
        for share in (1, 1 / 5):
            temperature = np.clip(2 * share * self.gap, MIN_TEMPERATURE, share * MAX_TEMPERATURE)
            bound.improve(temperature, iterations, self.deadline)
        self.upper = min(self.upper, bound.proof(), key=lambda proof: proof[0])

    def _score_lower(self, bound: LowerBound, depth: int) -> None:
        self.lower = max(self.lower, bound.proof(depth), key=lambda proof: proof[0])

    def _window(self, order: int, nodes: int) -> int:
        """Earlier symbols by which a hidden state is estimated."""
        most = _longest(self.inputs * self.outputs, MAX_ENTRIES / 8 / nodes / self.states) - 1
        return 0 if self.table.is_unifilar else min(order, most)

    def markov_inputs(self) -> Iterator[None]:
        """Without feedback: Markov sources of rising order."""
        knows_state = self.table.is_input_driven and not self.table.allowed.all()
        log_policy = np.zeros((1, self.states if knows_state else 1, self.inputs))
        for depth in itertools.count(2):
            # A hidden state, or a large output alphabet, needs the depth more than the order.
            is_even = self.outputs <= self.inputs and self.table.is_unifilar
            order = depth - 1 if is_even else (2 * depth) // 3
            entries = self.inputs ** (order + 1) * self.states * self.outputs**depth
            if depth > 2 and entries > MAX_ENTRIES:
                break
            graph = last_symbols(self.inputs, order)[..., None].repeat(self.outputs, 2)
            log_policy = np.tile(log_policy, (len(graph) // len(log_policy), 1, 1))
            bound = LowerBound(self.table, graph, log_policy, self._window(depth, len(graph)))
            bound.improve(depth, ITERATIONS // 3, self.deadline)
            # The best input hardly depends on the depth, so it is scored further ahead.
            self._score_lower(bound, scored := depth + _longest(self.outputs, 32))
            log_policy = bound.log_policy
            yield
        most = _longest(self.outputs, MAX_SCORED_ENTRIES / bound.shape[0])
        for depth in range(scored + 1, most + 1):
            self._score_lower(bound, depth)
            yield

    def markov_test_laws(self) -> Iterator[None]:
        """Test laws of rising order. With feedback, the controller is told everything at once."""
        log_test = np.full((1, self.outputs), -math.log(self.outputs))
        for order in itertools.count(0):
            # Unless the inputs set the state, the delay must be long enough to forget it too.
            delay = order if self.table.is_input_driven else order + 2 + order // 3
            delay *= not self.table.feedback
            words = max(self.outputs**order * self.inputs ** (delay - order), self.inputs**delay)
            if order and self.states * self.inputs * words > MAX_ENTRIES / 4:
                return
            graph = last_symbols(self.outputs, order)
            log_test = np.tile(log_test, (len(graph) // len(log_test), 1))
            bound = UpperBound(self.table, graph, log_test, delay, self._window(delay, 1))
            self._tighten_upper(bound, ITERATIONS)
            log_test = bound.log_test
            yield

    def belief_graphs(self) -> Iterator[None]:
        """With feedback and a state that the sender knows: one graph serves both bounds."""
        graph = last_symbols(self.outputs, 1)
        test = np.full(graph.shape, 1 / self.outputs)
        for stage in itertools.count():
            bound = UpperBound(self.table, graph, np.log(test), 0, 0)
            self._tighten_upper(bound, ITERATIONS // 2)
            log_policy = np.log(bound.occupancy.transpose(1, 0, 2) + 1e-300)
            log_policy = (log_policy - log_policy.max(2, keepdims=True)).clip(min=-8)
            source = LowerBound(self.table, graph[:, None].repeat(self.inputs, 1), log_policy, 0)
            source.improve(depth := _longest(self.outputs, 256), ITERATIONS // 3, self.deadline)
            self._score_lower(source, 2 * depth)
            yield
            if (count := round(3 * 1.2**stage)) > MAX_NODES:
                return
            graph, test = quantised_beliefs(self.table.transitions, bound.occupancy, count)


def finite_state_bracket(table: StateTable, gap: float, seconds: float) -> Bracket:
    """Bounds in nats with their proof, at most `gap` apart if `seconds` allow it."""
    started = time.thread_time()
    search = _Search(table, started + seconds)
    uses_feedback = table.feedback and table.is_unifilar
    inputs = search.belief_graphs() if uses_feedback else search.markov_inputs()
    spent = {inputs: 0.0, search.markov_test_laws(): 0.0}  # seconds, which they share evenly
    with tqdm(desc="tightening the bounds", leave=False, disable=None, delay=2) as progress:
        while spent and search.gap > gap:
            begun, turn = time.thread_time(), min(spent, key=spent.__getitem__)
            if begun > search.deadline and math.isfinite(search.gap):
                break
            is_exhausted = next(turn, True)
            spent[turn] += time.thread_time() - begun
            if is_exhausted:
                del spent[turn]
            progress.set_postfix_str(f"{search.gap:.2g} nats apart", refresh=False)
            progress.update()
    (lower, by_input), (upper, by_test_law) = search.lower, search.upper
    channel = {name: np.asarray(part) for name, part in vars(table).items()}
    note = HIDDEN_STATE if table.feedback and not table.is_unifilar else ""
    return Bracket(max(0.0, lower), upper, proof=channel | by_input | by_test_law, note=note)
