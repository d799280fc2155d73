"""The region of a discrete channel with two senders: the user's own, or a model of a simulator.

A weighted sum of the two rates is concave in each sender's input, but not in both together. So the
senders take turns at their best reply to each other, from several starts.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from semcomm.capacity.interior_point import divergences, maximise_information
from semcomm.multiuser.region import corners

# R₂'s weight where R₁ has 1, with the number of random starts. Each also starts from the best pair
# so far.
SUM_AND_ENDS = {1.0: 6, 0.002: 2, 500.0: 2}
BETWEEN = dict.fromkeys((0.8, 1 / 0.8, 0.6, 1 / 0.6, 0.4, 1 / 0.4, 0.2, 1 / 0.2), 0)
GAP, MIN_GAIN = 5e-5, 2e-4  # nats: of each solve, and for which a further pair of inputs is kept
MAX_TURNS, TRIAL_TURNS = 40, 4  # the latter are taken from every start
NEGLIGIBLE = 1e-5  # a probability
PAIRS_AT_ONCE, MAX_ROUNDS = 160, 8  # of the bound on the sum rate

Pair = tuple[np.ndarray, np.ndarray]  # something of each sender


def _entropy(laws: np.ndarray) -> np.ndarray:
    return special.entr(laws).sum(-1)


class TransitionTable(NamedTuple):
    transitions: np.ndarray  # (m₁, m₂, outputs)
    noise: np.ndarray  # (m₁, m₂): each row's entropy
    costs: Pair  # (limits, m) for each sender, as shares of the limits

    @classmethod
    def of(cls, transitions: np.ndarray, costs: Pair) -> Self:
        return cls(transitions, _entropy(transitions), costs)

    def swapped(self) -> "TransitionTable":
        return TransitionTable(self.transitions.swapaxes(0, 1), self.noise.T, self.costs[::-1])

    def within(self, first: np.ndarray, second: np.ndarray) -> "TransitionTable":
        """With only the inputs that each sender's mask keeps."""
        costs = self.costs[0][:, first], self.costs[1][:, second]
        return self.of(self.transitions[first][:, second], costs)

    def pentagon(self, pair: Pair) -> np.ndarray:
        first, second = pair
        given_first = second @ self.transitions
        given_second = np.tensordot(first, self.transitions, 1)
        entropies = second @ _entropy(given_second), first @ _entropy(given_first)
        return np.array([*entropies, _entropy(first @ given_first)]) - first @ self.noise @ second

    def weighted_rate(self, pair: Pair, weight: float) -> float:
        """The largest R₁ + weight R₂, scaled so that the larger weight is 1."""
        return float((corners(self.pentagon(pair)) @ [1, weight]).max()) / max(1, weight)

    def best_reply(self, second: np.ndarray, weight: float) -> np.ndarray:
        """Sender 1's best input for R₁ + weight R₂.

        With s = min(1, weight), that sum is s I(X₁;Y) + (1 - s) I(X₁;Y | X₂) + weight I(X₂;Y | X₁).
        The first two terms are the rate of a channel that reveals X₂ with probability 1 - s, and
        the last is linear in the input.
        """
        seen = second @ self.transitions
        bonus = weight * (_entropy(seen) - self.noise @ second)
        if weight < 1:
            revealed = self.transitions[:, second > 0] * second[second > 0, None]
            seen = np.hstack([weight * seen, (1 - weight) * revealed.reshape(len(seen), -1)])
        found = maximise_information(seen, self.costs[0], GAP * max(1, weight), bonus).probability
        # The solver leaves a trace on every input. On the cheapest one it can break no limit.
        kept = np.where(found > NEGLIGIBLE, found, 0)
        cheapest = self.costs[0].sum(0).argmin() if len(self.costs[0]) else kept.argmax()
        kept[cheapest] += (found - kept).sum()
        return kept

    def _alternate(self, second: np.ndarray, weight: float, turns: int) -> tuple[float, Pair]:
        """For a weight of at most 1."""
        rate, other = -np.inf, self.swapped()
        for _ in range(turns):
            first = self.best_reply(second, weight)
            second = other.best_reply(first, 1 / weight)
            before, rate = rate, self.weighted_rate((first, second), weight)
            if rate < before + GAP:
                break
        return rate, (first, second)

    def best_pair(self, weight: float, starts: list[Pair]) -> Pair:
        if weight > 1:
            return self.swapped().best_pair(1 / weight, [pair[::-1] for pair in starts])[::-1]
        tried = [self._alternate(second, weight, TRIAL_TURNS) for _, second in starts]
        second = max(tried, key=lambda found: found[0])[1][1]
        return self._alternate(second, weight, MAX_TURNS)[1]

    def _random_start(self, number: int, random: np.random.Generator) -> Pair:
        """The first is even. The others use a few inputs, of those that cost little."""
        first, second = (
            special.softmax(min(number, 4) * random.normal(size=costs.shape[1]) - costs.sum(0))
            for costs in self.costs
        )
        return first, second

    def boundary_inputs(self, weights: dict[float, int], random: np.random.Generator) -> list[Pair]:
        """Pairs of input laws, each of which beats those before it for one of the weights."""
        found: list[Pair] = []
        for weight, count in weights.items():
            rates = [self.weighted_rate(pair, weight) for pair in found]
            starts = [self._random_start(number, random) for number in range(count)]
            best = self.best_pair(weight, [*starts, found[np.argmax(rates)]] if found else starts)
            if self.weighted_rate(best, weight) > max(rates, default=-np.inf) + MIN_GAIN:
                found.append(best)
        return found

    def _bound_alone(self) -> float:
        """On R₁: the dual bound, for the input of sender 2 that suits sender 1 best."""
        channels, costs = self.transitions.swapaxes(0, 1), self.costs[0]
        solved = [maximise_information(rows, costs, GAP) for rows in channels]
        each = [
            divergences(rows, noise, solution.probability @ rows)
            for rows, noise, solution in zip(channels, self.noise.T, solved, strict=True)
        ]
        # Sender 1 may spend more at one time than at another, so one λ must serve for all.
        largest = np.max(each, 0)
        return min(float((largest - s.multipliers @ (costs - 1)).max()) for s in solved)

    def _bound_together(self) -> float:
        """On R₁ + R₂: the dual bound if the senders could cooperate.

        It is solved on a few pairs of inputs, which those with the largest dual value then join.
        """
        rows = self.transitions.reshape(self.noise.size, -1)
        first, second = np.indices(self.noise.shape).reshape(2, -1)
        costs = np.vstack([self.costs[0][:, first], self.costs[1][:, second]])
        kept = np.array([costs.sum(0).argmin()])
        added, bound = np.linspace(0, len(rows) - 1, PAIRS_AT_ONCE).astype(int), np.inf
        for _ in range(MAX_ROUNDS):
            chosen = np.union1d(kept, added)
            solution = maximise_information(rows[chosen], costs[:, chosen], GAP)
            divergence = divergences(rows, self.noise.ravel(), solution.probability @ rows[chosen])
            objective = divergence - solution.multipliers @ (costs - 1)
            bound = min(bound, float(objective.max()))
            if bound < solution.lower + MIN_GAIN:
                break
            kept = np.append(chosen[solution.probability > NEGLIGIBLE], costs.sum(0).argmin())
            added = objective.argsort()[-PAIRS_AT_ONCE:]
        return bound

    def outer_bound(self) -> np.ndarray:
        """A pentagon that holds the whole region."""
        first, second = self._bound_alone(), self.swapped()._bound_alone()
        total = min(first + second, self._bound_together(), np.log(self.transitions.shape[2]))
        return np.minimum([first, second, total], total)
