"""The information and capacity of memoryless laws, in nats, by quadrature and Blahut-Arimoto."""

from typing import Any

import numpy as np
from scipy import optimize, special, stats

from problems.problem import Bracket

GRID_ERROR = 1e-3  # the most that the grids of inputs and outputs take from a capacity
MAX_GAP, MAX_ITERATIONS = 2e-3, 20_000


def binned(noise: Any, edges: np.ndarray, centres: Any, scales: Any = 1.0) -> np.ndarray:
    """P(bin | input) for y = centre + scale · noise. The outer two bins have no end."""
    standard = (edges - np.reshape(centres, (-1, 1))) / np.reshape(scales, (-1, 1))
    with np.errstate(over="ignore"):
        return np.diff(noise.cdf(standard), prepend=0, append=1).clip(0)


def fine_edges(low: float, high: float, step: float = 0.1) -> np.ndarray:
    """Even bins for noise of unit size on centres from low to high, and growing ones beyond."""
    tail = 4 + np.cumsum(step * 1.15 ** np.arange(50))
    return np.r_[low - tail[::-1], np.arange(low - 4, high + 4, step), high + tail]


def information(weights: np.ndarray, matrix: np.ndarray) -> float:
    """I(X;Y), where row i of the matrix is P(y | x = i)."""
    return float(special.entr(weights @ matrix).sum() - weights @ special.entr(matrix).sum(1))


def nodes_of(law: Any, count: int = 400) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced values of a continuous law, and their probabilities."""
    edges = np.linspace(law.ppf(1e-7), law.isf(1e-7), count + 1)
    values = (edges[1:] + edges[:-1]) / 2
    return values, law.pdf(values) / law.pdf(values).sum()


def additive_information(centres: np.ndarray, weights: np.ndarray, noise: Any) -> Bracket:
    """h(Y) − h(noise), for y = centre + noise of about unit size."""

    def entropy(centres: np.ndarray, weights: np.ndarray, bins: int) -> float:
        edges = weights @ centres + np.sinh(np.linspace(-13, 13, bins))
        shares = (weights @ binned(noise, edges, centres))[1:-1]
        return float(special.entr(shares).sum() + shares @ np.log(np.diff(edges)))

    value = entropy(centres, weights, 1500) - entropy(np.zeros(1), np.ones(1), 60_000)
    return Bracket.around(value, 5e-4)


def awgn_information(points: np.ndarray, weights: np.ndarray, variance: float) -> float:
    """Of real points in real noise, or of complex points in circular noise of this variance."""
    is_complex = np.iscomplexobj(points)
    noise, share = np.polynomial.hermite_e.hermegauss(24 if is_complex else 64)
    if is_complex:
        noise, share = (noise[:, None] + 1j * noise).ravel(), np.outer(share, share).ravel()
    gaps = (points[:, None] - points)[..., None] / np.sqrt(variance / (1 + is_complex))
    exponents = (abs(noise) ** 2 - abs(gaps + noise) ** 2) / 2
    ratios = np.einsum("j,ijk->ik", weights, np.exp(exponents))
    return float(-weights @ np.log(ratios) @ share / share.sum())


def _within_budget(
    logits: np.ndarray, excess: np.ndarray, multiplier: float
) -> tuple[np.ndarray, float]:
    """The law ∝ exp(logits − multiplier · excess) with E[excess] ≤ 0, by Newton's method."""
    for _ in range(100):
        tilted = logits - multiplier * excess
        tilted -= tilted.max()
        law = np.exp(tilted)
        total = law.sum()
        mean = law @ excess / total
        if abs(mean) < 1e-6 or (mean < 0 and multiplier == 0):
            return tilted - np.log(total), multiplier
        step = mean / (law @ (excess - mean) ** 2 / total + 1e-12)
        multiplier = max(0.0, multiplier + min(max(step, -0.2), 0.2))
    raise ArithmeticError("no multiplier meets the budget")


def blahut_arimoto(matrix: np.ndarray, cost: Any = 0.0, bonus: Any = 0.0) -> Bracket:
    """max I(X;Y) + E[bonus] with E[cost] ≤ 1: a law's rate below, and the dual bound above."""
    own, excess = bonus - special.entr(matrix).sum(1), np.broadcast_to(cost - 1, len(matrix))
    logits, multiplier = np.zeros(len(matrix)), 0.0
    for _ in range(MAX_ITERATIONS):
        logits, multiplier = _within_budget(logits, excess, multiplier)
        law = np.exp(logits.clip(-200))
        divergence = own - matrix @ np.log(law @ matrix + 1e-300)
        low, high = law @ divergence, (divergence - multiplier * excess).max()
        if high - low < MAX_GAP:
            break
        logits = logits + divergence
    return Bracket(float(low), float(high + GRID_ERROR))


def radial_capacity(
    dimensions: int, power: float | None = None, peak: float | None = None, coherent: bool = True
) -> Bracket:
    """Of y = x + unit noise in each dimension. The best input is uniform on spheres.

    Unless it is `coherent`, each y is turned at random, and only its length tells of x.
    """
    radii = np.linspace(0, peak or 4 * np.sqrt(power) + 4, 161)  # type: ignore[arg-type]
    step = 0.05
    lengths = np.arange(step / 2, radii[-1] + 9, step)
    matrix = lengths * stats.ncx2.pdf(lengths**2, dimensions, radii[:, None] ** 2)
    matrix /= matrix.sum(1, keepdims=True)
    half = dimensions / 2
    shells = 2 * np.pi**half / special.gamma(half) * lengths ** (dimensions - 1) * step
    # What the direction adds: h(Y | radius) − h(noise).
    direction = special.entr(matrix).sum(1) + matrix @ np.log(shells)
    direction -= half * np.log(2 * np.pi * np.e)
    return blahut_arimoto(matrix, radii**2 / power if power else 0.0, coherent * direction)


def water_filling(gains: np.ndarray, power: float) -> float:
    """The mean rate of real Gaussian channels with these SNRs at unit power, at a mean `power`."""
    floors = 1 / np.maximum(gains, 1e-12)
    top = floors.min() + 2 * power * len(gains)
    level = optimize.brentq(lambda level: (level - floors).clip(0).mean() - power, 0, top)
    return float(np.log(level / floors).clip(0).mean() / 2)


def ergodic_mimo_capacity(inputs: int, outputs: int, power: float, is_complex: bool) -> Bracket:
    """Telatar's: independent Gaussian gains known to the receiver, and noise, of unit variance."""
    means = []
    for seed in range(8):
        normal = stats.qmc.MultivariateNormalQMC(np.zeros(2 * inputs * outputs), rng=seed)
        real, imaginary = normal.random(2**13).T.reshape(2, outputs, inputs, -1)
        gains = (real + 1j * imaginary) / np.sqrt(2) if is_complex else real
        gram = np.einsum("oin,ojn->nij", gains.conj(), gains)
        means.append(np.linalg.slogdet(np.eye(inputs) + power / inputs * gram)[1].mean())
    return Bracket.of_mean(np.array(means)) * (1 if is_complex else 0.5)


def rayleigh_rate(snr: float) -> float:
    """E ln(1 + snr |h|²), for a circular Gaussian h of unit variance."""
    return float(np.exp(1 / snr) * special.exp1(1 / snr))
