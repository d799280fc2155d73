"""Receivers compete on blocks of time that they never saw. The best one's score is the rate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from semcomm.randomness import Rng
from semcomm.receivers.blocks import Blocks, Receiver, shifted
from semcomm.receivers.filters import (
    Demapper,
    Filter,
    GaussianError,
    HistogramError,
    PolynomialFilter,
    fit_filters,
)
from semcomm.receivers.neural import NeuralDemapper, NeuralError
from semcomm.receivers.sources import MarkovSource
from semcomm.receivers.states import MAX_PATTERNS, Regimes, Trellis, WienerPhase

MEMORYLESS = ("one row", "one row and a network")
LINEAR = ("a linear filter", "a linear filter and a histogram")
MAX_PHASE_SYMBOLS = 64  # denser constellations need a finer phase than the recursion can afford
MAX_POLYNOMIAL_COLUMNS, POLYNOMIAL_GAIN = 4, 0.02  # the gain in nats
SOLVED = 5e-4  # nats of doubt that are left, below which no better receiver is sought


@dataclass(frozen=True)
class Signals:
    """What is known of a capture before any fit."""

    points: np.ndarray | None  # (symbols, dx): the input's alphabet, if it has one
    outcomes: int  # the size of the output's, or 0
    networks: bool = True  # without them, a contest takes a fraction of the time


class Entropy(NamedTuple):
    """The input's own code length, -ln q(x_t | earlier x), by the best of a few models."""

    models: list[Receiver]
    source: MarkovSource | None = None

    def terms(self, blocks: Blocks) -> np.ndarray:
        """(models, blocks, time)."""
        if self.source is not None and blocks.symbols is not None:
            return -self.source.log_probability(blocks.symbols)[None]
        return -np.stack([model.log_posterior(_deaf(blocks)) for model in self.models])


def _deaf(blocks: Blocks) -> Blocks:
    return replace(blocks, y=blocks.y[..., :0])


def fit_entropy(blocks: Blocks, signals: Signals, rng: Rng) -> Entropy:
    if signals.points is not None:
        return Entropy([], MarkovSource.fit(blocks, len(signals.points)))
    predictor = Filter(_deaf(blocks), feedback=True)
    networks = [NeuralError(_deaf(blocks), predictor, rng)] if signals.networks else []
    return Entropy([GaussianError(predictor), HistogramError(_deaf(blocks), predictor), *networks])


def _comes_in_bursts(blocks: Blocks, terms: np.ndarray) -> bool:
    doubt = np.tanh(terms - terms.mean())
    doubt -= doubt.mean()
    nearby = sum(shifted(doubt, lag) for lag in range(1, 5))
    together = blocks.middle(doubt * nearby)
    return bool(together.mean() > 5 * together.std() / len(together) ** 0.5)


def _for_symbols(
    blocks: Blocks, signals: Signals, source: MarkovSource, filters: list[Filter], rng: Rng
) -> Iterator[tuple[str, Receiver]]:
    points, prior, few = signals.points, source.marginal, blocks.at_most(20_000)
    assert points is not None
    row, linear, feedback = (Demapper(blocks, each, points, source) for each in filters)
    yield from zip(
        ("one row", LINEAR[0], "decision feedback"), (row, linear, feedback), strict=True
    )
    if signals.networks:
        yield "one row and a network", NeuralDemapper(blocks, row, rng, alone=True)
    terms = feedback.log_posterior(few)
    if -few.middle(terms).mean() < SOLVED:
        return
    if signals.networks:
        yield "decision feedback and a network", NeuralDemapper(blocks, feedback, rng)
    if (tracker := linear.filter.tracker) is not None:
        if points.shape[1] == 2 and len(points) <= MAX_PHASE_SYMBOLS:
            yield "a Wiener phase", WienerPhase(blocks, points, prior, tracker)
        return
    if len(points) <= MAX_PATTERNS:
        yield "a trellis", Trellis(blocks, points, source, signals.outcomes)
    if len(points) <= MAX_PATTERNS and _comes_in_bursts(few, terms):
        outputs = (lambda b: b.outcomes) if signals.outcomes else linear.filter
        for states in (2, 4) if signals.networks else (2,):
            regimes = Regimes(blocks, points, prior, outputs, signals.outcomes, states)
            yield f"{states} hidden states", regimes


def fit_receivers(
    blocks: Blocks, signals: Signals, entropy: Entropy, rng: Rng
) -> dict[str, Receiver]:
    """Every receiver that may suit these blocks, by name."""
    row, (linear, feedback) = Filter(blocks, feedback=False, reach=0), fit_filters(blocks)
    if entropy.source is not None:
        return dict(_for_symbols(blocks, signals, entropy.source, [row, linear, feedback], rng))
    # Without feedback, a filter's errors would be charged again for all that they have in common.
    found: dict[str, Receiver] = {"one row": GaussianError(row), LINEAR[0]: GaussianError(feedback)}
    found[LINEAR[1]] = HistogramError(blocks, feedback)
    if signals.networks:
        if feedback.tracker is None and blocks.y.shape[2] <= MAX_POLYNOMIAL_COLUMNS:
            polynomial = PolynomialFilter(blocks)
            found["a memory polynomial"] = GaussianError(polynomial)
            if polynomial.equaliser.log_volume < feedback.equaliser.log_volume - POLYNOMIAL_GAIN:
                feedback = polynomial
        found["one row and a network"] = NeuralError(blocks, row, rng, alone=True)
        found["a filter and a network"] = NeuralError(blocks, feedback, rng)
    return found


class Standing(NamedTuple):
    """Information densities (blocks, time) of every receiver, each on blocks that it never saw."""

    densities: dict[str, np.ndarray]
    entropy: float  # of the input, in nats a symbol, where it has an alphabet; otherwise infinite
    overfit: float  # nats by which the winner does better on its own blocks
    fitted: tuple[Entropy, dict[str, Receiver]]  # of the last fold
    coder: int  # which of the entropy's models was the best
    non_gaussian: float  # nats by which that model beats a Gaussian one

    def best(self, names: tuple[str, ...] | None = None) -> str:
        found = [name for name in self.densities if names is None or name in names]
        return max(found, key=lambda name: self.densities[name].mean())


def _middle(blocks: Blocks, terms: np.ndarray) -> np.ndarray:
    return terms[..., blocks.margin : -blocks.margin]


def densities_of(blocks: Blocks, standing: Standing, name: str) -> np.ndarray:
    """For further blocks, by a receiver that has been fitted."""
    entropy, receivers = standing.fitted
    terms = entropy.terms(blocks)[standing.coder] + receivers[name].log_posterior(blocks)
    return _middle(blocks, terms)


def hold_contest(blocks: Blocks, signals: Signals, folds: int, rng: Rng) -> Standing:
    """Fold k is scored on every `folds`-th run of blocks, and learns from the others."""
    fold_of = np.arange(len(blocks)) * (6 * folds) // len(blocks) % folds
    scores: list[dict[str, np.ndarray]] = []
    lengths = []
    for fold in range(folds):
        training, held_out = blocks[fold_of != fold], blocks[fold_of == fold]
        entropy = fit_entropy(training, signals, rng)
        receivers = fit_receivers(training, signals, entropy, rng)
        lengths.append(_middle(blocks, entropy.terms(held_out)))
        scores.append({k: _middle(blocks, r.log_posterior(held_out)) for k, r in receivers.items()})
    in_time = np.argsort(np.argsort(fold_of, kind="stable"))
    length = np.concatenate(lengths, 1)[:, in_time]
    coder = int(length.mean((1, 2)).argmin())
    # A fold that saw no need for a receiver is scored by the filter that it would have improved.
    names = dict.fromkeys(name for found in scores[::-1] for name in found if name in receivers)
    fallback = "decision feedback" if signals.points is not None else LINEAR[0]
    densities = {
        name: length[coder] + np.concatenate([s.get(name, s[fallback]) for s in scores])[in_time]
        for name in names
    }
    most = float(length[coder].mean()) if signals.points is not None else np.inf
    excess = float(length[0].mean() - length[coder].mean())
    standing = Standing(densities, most, 0.0, (entropy, receivers), coder, excess)
    # On the last fold's own blocks, the other folds' receivers give the held-out score.
    own = np.flatnonzero(fold_of != folds - 1)[: max(1, 50_000 * len(blocks) // blocks.rows)]
    winner = standing.best()
    gap = densities_of(blocks[own], standing, winner).mean() - densities[winner][own].mean()
    return standing._replace(overfit=max(0.0, float(gap)))
