"""Check the bounds of a finite-state channel from its proof.npz. It shares no code with the solver.

Every table below is a sum of products of numbers that aren't negative, so its relative error is
tiny. After each step it is moved outwards, to its `side`, by far more than that error.
"""

import argparse
import math
from collections.abc import Mapping

import numpy as np
from scipy import sparse

DOWN, UP = -1, 1
SLACK = 2.0**-32  # covers sums of up to a million terms, and the error of a logarithm
AT_ONCE = 2**18

Proof = Mapping[str, np.ndarray]


def check(condition: object, claim: str) -> None:
    if not condition:
        raise SystemExit(f"The proof is not valid: it is false that {claim}.")


def rounded(values: np.ndarray, side: int) -> np.ndarray:
    return np.maximum(values * (1 + side * SLACK) + side * 1e-300, 0)


def law(weights: np.ndarray, axes: int | tuple[int, ...], side: int) -> np.ndarray:
    check((weights >= 0).all() and (weights.sum(axes) > 0).all(), "every law is a law")
    return rounded(weights / weights.sum(axes, keepdims=True), side) * (weights > 0)


def entropy(low: np.ndarray, high: np.ndarray, side: int) -> np.ndarray:
    """Over the last axis, of probabilities that lie between `low` and `high`."""
    factor, inner = (high, low) if side == UP else (low, high)
    return rounded((factor * -np.log(inner.clip(1e-305, 1))).sum(-1), side)


def difference(plus: np.ndarray, minus: np.ndarray, side: int) -> np.ndarray:
    return np.nextafter(rounded(plus, side) - rounded(minus, -side), side * np.inf)


def upper_bound(proof: Proof) -> float:
    """The most that reward + E[next value] - value reaches, over states and inputs."""
    channel = {side: law(proof["transitions"], (2, 3), side) for side in (DOWN, UP)}
    states, inputs = channel[UP].shape[:2]
    delay, window = int(proof["delay"]), int(proof["upper_window"])
    check(0 <= window <= delay and not (delay and proof["feedback"]), "the delay fits the feedback")

    def earlier(table: np.ndarray, graph: np.ndarray, side: int) -> np.ndarray:
        """(state, node, inputs since) -> its expectation one step before."""
        found = np.einsum("sxyt,tqyw->sqxw", channel[side], table[:, graph], optimize=True)
        return rounded(found.reshape(states, len(graph), -1), side)

    words = {side: np.ones((states, 1, 1)) for side in (DOWN, UP)}
    for length in range(1, window + 2):
        shorter = entropy(words[DOWN], words[UP], UP).repeat(inputs, 1)
        for side in words:
            longer = np.einsum("sxyt,tab->sxayb", channel[side], words[side])
            words[side] = rounded(longer.reshape(states, inputs**length, -1), side)
    graph, code_lengths = proof["test_graph"], -np.log(law(proof["test_law"], 1, DOWN))
    plus = rounded(np.einsum("sxyt,qy->sqx", channel[UP], code_lengths), UP)
    minus = np.broadcast_to(abs(proof["penalty"]) * ~proof["allowed"][:, None], plus.shape)
    for step in range(delay + 1):
        if step == window:
            plus = plus + shorter[:, None]
            minus = minus + entropy(words[DOWN], words[UP], DOWN)[:, None]
        if step < delay:  # nodes with the same successors have the same expectations
            distinct, merged = np.unique(graph, axis=0, return_inverse=True)
            plus, minus = earlier(plus, distinct, UP), earlier(minus, distinct, DOWN)
            graph = merged[distinct]
    values = (proof["upper_values"] - proof["upper_values"].min()).reshape(states, len(graph), -1)
    plus, minus = plus + earlier(values, graph, UP), minus + values.repeat(inputs, 2)
    return float(difference(plus, minus, UP).max())


def lower_bound(proof: Proof) -> float:
    """The least that reward + E[next value] - value reaches, over nodes and states."""
    given, graph, policy = proof["transitions"], proof["input_graph"], proof["input_law"]
    is_unifilar = (np.count_nonzero(given, 3) <= 1).all()
    is_driven = (np.count_nonzero(given.sum(2), 2) <= 1).all()
    check(proof["feedback"] or (graph == graph[..., :1]).all(), "the input uses no feedback")
    knows_state = is_driven or (proof["feedback"] and is_unifilar)
    check(knows_state or (policy == policy[:, :1]).all(), "the input uses only what it knows")
    check(not policy[:, ~proof["allowed"]].any(), "the input is allowed")
    states, inputs, outputs, _ = given.shape
    size, (s, x, y, following) = len(graph) * states, np.nonzero(given)
    node = np.arange(len(graph))[:, None]

    def step(side: int, symbol: np.ndarray, symbols: int) -> sparse.csr_array:
        """P(symbol, next pair | pair), where a pair is the input's node and the channel's state."""
        mass = law(policy, 2, side)[node, s, x] * law(given, (2, 3), side)[s, x, y, following]
        rows, columns = (
            (node * states + s) * symbols + symbol,
            graph[node, x, y] * states + following,
        )
        entries = rounded(mass, side).ravel(), (rows.ravel(), columns.ravel())
        return sparse.csr_array(entries, (size * symbols, size))

    by_output = {side: step(side, y, outputs) for side in (DOWN, UP)}

    def word_entropy(low: np.ndarray, high: np.ndarray, more: int, side: int) -> np.ndarray:
        if not more:
            return entropy(low, high, side)
        low = rounded(by_output[DOWN] @ low, DOWN).reshape(size, -1)
        high = rounded(by_output[UP] @ high, UP).reshape(size, -1)
        count = min(low.shape[1], 1 + low.size // AT_ONCE)
        parts = zip(np.array_split(low, count, 1), np.array_split(high, count, 1), strict=True)
        return rounded(np.sum([word_entropy(*part, more - 1, side) for part in parts], 0), side)

    if is_unifilar:
        each = entropy(law(given, (2, 3), DOWN).sum(3), law(given, (2, 3), UP).sum(3), UP)
        noise = (law(policy, 2, UP) * each).sum(2).ravel()
    else:
        words, by_pair = np.ones((size, 1)), step(UP, x * outputs + y, inputs * outputs)
        for _ in range(int(proof["lower_window"]) + 1):
            words = rounded(by_pair @ words, UP).reshape(size, -1)
        noise = words @ -np.log(law(proof["predictor"], 1, DOWN)).ravel()
    depth, empty = int(proof["depth"]), np.ones((size, 1))
    values = proof["lower_values"] - proof["lower_values"].min()
    plus = word_entropy(empty, empty, depth, DOWN)
    plus += (by_output[DOWN] @ values).reshape(size, -1).sum(1)
    minus = word_entropy(empty, empty, depth - 1, UP) + rounded(noise, UP) + values
    return float(difference(plus, minus, DOWN).min())


def bounds_in_bits(proof: Proof) -> tuple[float, float]:
    """To six decimals, rounded outwards."""
    low, high = (bound / math.log(2) for bound in (lower_bound(proof), upper_bound(proof)))
    check(low <= high, "the bounds are numbers, in order")
    return math.floor(low * 1e6 - 1e-6) / 1e6, math.ceil(high * 1e6 + 1e-6) / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proofs", nargs="+")
    for path in parser.parse_args().proofs:
        print("{}: {:.6f} ≤ C ≤ {:.6f} bits".format(path, *bounds_in_bits(dict(np.load(path)))))
