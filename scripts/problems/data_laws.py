"""Pairs of columns whose mutual information is known. Each law draws `width` independent pairs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from problems import truths
from problems.noises import any_noise, heavy_noise
from problems.problem import Bracket, between, pick


@dataclass
class Rows:
    """A data set under construction. x and y have the shape (rows, columns)."""

    x: np.ndarray
    y: np.ndarray
    truth: Bracket
    steps: list[str]
    has_density: bool = True  # no value has a probability of its own
    kwargs: dict[str, Any] = field(default_factory=dict)

    def beside(self, other: "Rows") -> "Rows":
        x, y = np.c_[self.x, other.x], np.c_[self.y, other.y]
        has_density = self.has_density and other.has_density
        return Rows(x, y, self.truth + other.truth, self.steps + other.steps, has_density)


def correlated(rng: Generator, rows: int, correlations: np.ndarray) -> Rows:
    x, noise = rng.normal(size=(2, rows, len(correlations)))
    y = correlations * x + np.sqrt(1 - correlations**2) * noise
    truth = Bracket.around(-np.log1p(-(correlations**2)).sum() / 2)
    return Rows(x, y, truth, [f"Gaussian pairs with correlations {correlations.tolist()}"])


def gaussian(rng: Generator, rows: int, width: int) -> Rows:
    return correlated(rng, rows, rng.uniform(0.4, 0.95, width).round(2))


def student(rng: Generator, rows: int, width: int) -> Rows:
    """A scale that both sides share adds information of its own."""
    pairs, freedom = gaussian(rng, rows, width), pick(rng, 1, 2, 3, 5)
    scale = np.sqrt(freedom / rng.chisquare(freedom, (rows, 1)))
    halves = (freedom + width * np.arange(3)) / 2
    shared = (special.gammaln(halves) - halves * special.digamma(halves)) @ [1, -2, 1]
    steps = [*pairs.steps, f"made jointly Student, with {freedom} degrees of freedom"]
    return Rows(pairs.x * scale, pairs.y * scale, pairs.truth + Bracket.around(shared), steps)


def _additive(
    rng: Generator, shape: tuple[int, int], formula: str, curve: Any, noise: tuple[str, Any]
) -> Rows:
    name, source = pick(rng, ("Gaussian", stats.norm()), ("uniform", stats.uniform(-2, 4)))
    values, weights = truths.nodes_of(source)
    gain, x = between(rng, 1.5, 5), source.rvs(shape, random_state=rng)
    y = gain * curve(x) + noise[1].rvs(shape, random_state=rng)
    truth = truths.additive_information(gain * curve(values), weights, noise[1]) * shape[1]
    return Rows(x, y, truth, [f"{shape[1]} of y = {gain} {formula} + {noise[0]}, for {name} x"])


def additive(rng: Generator, rows: int, width: int) -> Rows:
    return _additive(rng, (rows, width), "x", lambda x: x, any_noise(rng))


def heavy_tailed(rng: Generator, rows: int, width: int) -> Rows:
    return _additive(rng, (rows, width), "x", lambda x: x, heavy_noise(rng))


def folded(rng: Generator, rows: int, width: int) -> Rows:
    """Curves that leave little or no correlation."""
    curves = {"|x|": abs, "cos 2x": lambda x: np.cos(2 * x), "sin 4x": lambda x: np.sin(4 * x)}
    formula = pick(rng, *curves)
    return _additive(rng, (rows, width), formula, curves[formula], any_noise(rng))


def cauchy(rng: Generator, rows: int, width: int) -> Rows:
    gain, (x, noise) = between(rng, 1, 5), rng.standard_cauchy((2, rows, width))
    steps = [f"{width} of y = {gain} x + noise, both Cauchy"]
    return Rows(x, gain * x + noise, Bracket.around(width * np.log1p(gain)), steps)


def multiplied(rng: Generator, rows: int, width: int) -> Rows:
    """The noise is additive in ln |y|, and a random sign tells nothing."""
    spread, shape = between(rng, 0.6, 1.5), pick(rng, 0.5, 1, 4)
    x = np.exp(spread * rng.normal(size=(rows, width)))
    values, weights = truths.nodes_of(stats.norm(scale=spread))
    if shape == 0.5:  # the square of Gaussian noise
        y, name, values = x * rng.normal(size=x.shape), "Gaussian noise", 2 * values
    else:
        y, name = x * rng.gamma(shape, size=x.shape), f"gamma noise of shape {shape}"
    truth = truths.additive_information(values, weights, stats.loggamma(shape)) * width
    return Rows(x, y, truth, [f"{width} of y = x × {name}, where ln x has deviation {spread}"])


def dropped(rng: Generator, rows: int, width: int) -> Rows:
    pairs, share = gaussian(rng, rows, width), between(rng, 0.1, 0.4)
    share_x = pick(rng, 0, share)
    x = np.where(rng.random((rows, width)) < share_x, 0, pairs.x)
    y = np.where(rng.random((rows, width)) < share, 0, pairs.y)
    steps = [*pairs.steps, f"values dropped to 0, with chance {share_x} in x and {share} in y"]
    return Rows(x, y, pairs.truth * ((1 - share) * (1 - share_x)), steps, has_density=False)


def angles(rng: Generator, rows: int, width: int) -> Rows:
    kappa, x = between(rng, 2, 20), rng.uniform(0, 2 * np.pi, (rows, width))
    y = (x + rng.uniform(0, 2 * np.pi, width) + rng.vonmises(0, kappa, x.shape)) % (2 * np.pi)
    each = kappa * special.i1(kappa) / special.i0(kappa) - np.log(special.i0(kappa))
    steps = [f"{width} uniform angles, turned, with von Mises noise of concentration {kappa}"]
    return Rows(x, y, Bracket.around(width * each), steps)


def counts(rng: Generator, rows: int, width: int) -> Rows:
    spread, mean = between(rng, 0.5, 1), between(rng, 1, 8)
    x, (values, weights) = rng.normal(size=(rows, width)), truths.nodes_of(stats.norm())
    matrix = stats.poisson.pmf(np.arange(2000), mean * np.exp(spread * values)[:, None])
    truth = Bracket.around(truths.information(weights, matrix), 1e-4) * width
    steps = [f"{width} Poisson counts with the mean {mean} exp({spread} x), for Gaussian x"]
    return Rows(x, rng.poisson(mean * np.exp(spread * x)), truth, steps, has_density=False)


def rounded(rng: Generator, rows: int, width: int) -> Rows:
    gain, levels = between(rng, 1.5, 5), pick(rng, 2, 3, 5, 16)
    edges = gain * np.linspace(-2, 2, levels + 1)[1:-1]
    x, (values, weights) = rng.normal(size=(rows, width)), truths.nodes_of(stats.norm())
    y = np.digitize(gain * x + rng.normal(size=x.shape), edges)
    each = truths.information(weights, truths.binned(stats.norm, edges, gain * values))
    steps = [f"{width} of y = {gain} x + noise, both Gaussian, rounded to {levels} levels"]
    return Rows(x, y, Bracket.around(each, 1e-4) * width, steps, has_density=False)


def classes(rng: Generator, rows: int, width: int) -> Rows:
    count, gap = pick(rng, 2, 4, 10), between(rng, 1.5, 4)
    weights, means = rng.dirichlet(np.full(count, 4)), gap * rng.permutation(count)
    x = rng.choice(count, (rows, width), p=weights)
    truth = Bracket.around(truths.awgn_information(means, weights, 1), 1e-4) * width
    steps = [f"{width} of {count} unequal classes, whose means in y are {gap} deviations apart"]
    return Rows(x, means[x] + rng.normal(size=x.shape), truth, steps, has_density=False)


def table(rng: Generator, rows: int, width: int) -> Rows:
    inputs, outputs = rng.integers(2, 25 // width**2 + 3, 2)
    matrix = rng.dirichlet(np.full(outputs, 0.3), inputs)
    x = rng.integers(inputs, size=(rows, width))
    y = (rng.random((rows, width, 1)) > matrix.cumsum(1)[x][..., :-1]).sum(2)
    truth = Bracket.around(width * truths.information(np.full(inputs, 1 / inputs), matrix))
    steps = [f"{width} of a random table of {inputs} by {outputs} labels"]
    return Rows(x, y, truth, steps, has_density=False)


def signed(rng: Generator, rows: int, width: int) -> Rows:
    """No column of x tells anything alone."""
    pairs, signs = gaussian(rng, rows, width), rng.normal(size=(rows, 1))
    steps = [*pairs.steps, "y multiplied by the sign of another column of x"]
    return Rows(np.c_[pairs.x, signs], pairs.y * np.sign(signs), pairs.truth, steps)


LAWS = (
    *(gaussian, student, additive, folded, cauchy, multiplied, dropped),
    *(angles, counts, rounded, classes, table, signed),
)
