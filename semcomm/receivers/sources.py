"""Inputs from a finite set, and the Markov source that sends them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import gammaln

MAX_SYMBOLS = 1024
PRIOR_COUNTS = (0.01, 0.1, 1, 10, 1000)  # for each symbol
ORDER_COST = 5  # nats of evidence that each further symbol of memory must bring
MAX_CONTEXTS = 64  # longer patterns, such as a PRBS, count as random, which is what they stand for


def codes_of(columns: np.ndarray, most: int) -> np.ndarray | None:
    """A number for each distinct row of (n, d), or None if there are more than `most`."""
    codes = np.zeros(len(columns), np.int64)
    for column in columns.T:
        if len(pd.unique(column[: 20 * most])) > most:
            return None
        own, values = pd.factorize(column, sort=True)
        codes, distinct = pd.factorize(codes * len(values) + own, sort=True)
        if len(distinct) > most:
            return None
    return codes.astype(np.int32)


def patterns(symbols: np.ndarray, size: int, lags: range) -> np.ndarray:
    """The symbols at t - lag as the digits of one number. Time is the last axis."""
    found = np.zeros_like(symbols)
    for place, lag in enumerate(lags):
        found += np.roll(symbols, lag, -1) * size**place
    return found


@dataclass(frozen=True)
class MarkovSource:
    table: np.ndarray  # (size ** order, size): P(symbol | the pattern of the symbols before it)
    order: int

    @property
    def size(self) -> int:
        return self.table.shape[1]

    @classmethod
    def fit(cls, symbols: np.ndarray, size: int, highest: int | None = None) -> Self:
        """Counts under a Dirichlet prior, with the order and the prior of the greatest evidence."""
        orders = [0, 1, *(k for k in range(2, 7) if size**k <= MAX_CONTEXTS)]
        best, source = -np.inf, cls(np.full((1, size), 1 / size), 0)
        for order in orders if highest is None else [k for k in orders if k <= highest]:
            seen = patterns(symbols, size, range(order + 1))
            counts = np.bincount(seen, minlength=size ** (order + 1)).reshape(-1, size)
            totals, base, is_seen = counts.sum(1, keepdims=True), source.marginal, counts > 0
            for weight in size * np.array(PRIOR_COUNTS):
                prior = np.broadcast_to(weight * base, counts.shape)
                evidence = (gammaln((counts + prior)[is_seen]) - gammaln(prior[is_seen])).sum()
                evidence -= (gammaln(totals + weight) - gammaln(weight)).sum() + ORDER_COST * order
                if evidence > best:
                    best, source = evidence, cls((counts + prior) / (totals + weight), order)
        return source

    def contexts(self, symbols: np.ndarray) -> np.ndarray:
        return patterns(symbols, self.size, range(1, self.order + 1))

    def log_probability(self, symbols: np.ndarray) -> np.ndarray:
        """ln P(x_t | the symbols before it). Time is the last axis."""
        return np.log(self.table)[self.contexts(symbols), symbols]

    def transitions(self, length: int) -> np.ndarray:
        """Between the patterns of the last `length` symbols, which is at least `order`."""
        states = np.arange(self.size**length)
        following = (states[:, None] * self.size + np.arange(self.size)) % len(states)
        matrix = np.zeros((len(states), len(states)))
        np.add.at(matrix, (states[:, None], following), self.table[states % len(self.table)])
        return matrix

    @property
    def marginal(self) -> np.ndarray:
        """(size,): the stationary law of one symbol."""
        if not self.order:
            return self.table[0]
        lazy = (self.transitions(self.order) + np.eye(len(self.table))) / 2  # never periodic
        return np.linalg.matrix_power(lazy, 2**12).mean(0) @ self.table

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        if not self.order:
            return random.choice(self.size, count, p=self.table[0])
        # The symbol that each context would send is drawn at once; only the walk is a loop.
        symbols, context, contexts = [], 0, len(self.table)
        for levels in np.array_split(random.random(count), 1 + count // 2**14):
            edges = self.table.cumsum(1)[:, :-1]
            for choices in np.stack([row.searchsorted(levels) for row in edges], 1).tolist():
                symbols.append(choices[context])
                context = (context * self.size + symbols[-1]) % contexts
        return np.array(symbols)
