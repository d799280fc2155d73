"""The rates of channels with a hidden state, in nats, by integrating it out of simulated outputs.

Each simulates many streams side by side with its own seed, and their spread gives the bracket.
"""

import itertools
from collections.abc import Callable

import numpy as np
from scipy import special

from problems.problem import Bracket, complex_normal

WARM_UP = 50  # steps that aren't counted, as the recursion starts from no knowledge


def burst_errors(
    rng: np.random.Generator, count: int, to_bad: float, to_good: float, flips: tuple[float, float]
) -> np.ndarray:
    """The errors of a Gilbert-Elliott channel, which starts in its steady state."""
    first = int(rng.random() < to_bad / (to_bad + to_good))
    states = (first + np.arange(4 * int(count * to_bad) + 200)) % 2
    is_bad = np.repeat(states, rng.geometric(np.take([to_bad, to_good], states)))[:count]
    return rng.random(count) < np.take(flips, is_bad)


def burst_capacity(to_bad: float, to_good: float, flips: tuple[float, float]) -> Bracket:
    """ln 2 less the entropy rate of the errors."""
    rng, streams, steps = np.random.default_rng(0), 1000, 2000
    errors = burst_errors(rng, streams * steps, to_bad, to_good, flips).reshape(streams, steps)
    bad, entropy = np.full(streams, to_bad / (to_bad + to_good)), np.zeros(streams)
    for step, error in enumerate(errors.T):
        chance = flips[0] + bad * (flips[1] - flips[0])
        entropy += (step >= WARM_UP) * (special.entr(chance) + special.entr(1 - chance))
        bad = np.where(error, bad * flips[1] / chance, bad * (1 - flips[1]) / (1 - chance))
        bad = bad * (1 - to_good) + (1 - bad) * to_bad
    return Bracket.of_mean(np.log(2) - entropy / (steps - WARM_UP))


def trellis_rate(
    levels: np.ndarray, span: int, response: Callable[[np.ndarray], np.ndarray]
) -> Bracket:
    """Of uniform levels, where y = response(the last `span` of them, newest first) + unit noise."""
    rng, streams, steps, size = np.random.default_rng(0), 400, 1200, len(levels)
    means = response(np.array(list(itertools.product(levels, repeat=span))))
    states = len(means) // size
    belief, total = np.full((states, streams), 1 / states), np.zeros(streams)
    branch = np.zeros(streams, int)
    for step in range(steps):
        branch = rng.integers(size, size=streams) * states + branch // size
        noise = rng.normal(size=streams)
        ratios = np.exp((noise**2 - (means[branch] + noise - means[:, None]) ** 2) / 2)
        joint = ratios.reshape(size, states, streams) * belief / size
        evidence = joint.sum((0, 1))
        belief = joint.reshape(states, size, streams).sum(1) / evidence
        total -= (step >= WARM_UP) * np.log(evidence)
    return Bracket.of_mean(total / (steps - WARM_UP))


def _qam_likelihood(y: np.ndarray, levels: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    """The mean of exp(−|y − x|² / variance) over the square QAM with these levels."""
    real, imaginary = (
        sum(np.exp(-((part - level) ** 2) / variance) for level in levels) / len(levels)
        for part in (y.real, y.imag)
    )
    return np.multiply(real, imaginary) + 1e-300


def phase_noise_loss(levels: np.ndarray, variance: float, deviation: float) -> Bracket:
    """What square QAM loses when a Wiener phase, with steps of this deviation, isn't known."""
    rng, streams, steps = np.random.default_rng(0), 200, 800
    bins = 4 * int(np.ceil(np.pi / 2 / deviation))
    turns = np.exp(2j * np.pi * np.arange(bins) / bins)
    kernel = np.exp(-(np.angle(turns[:, None] / turns) ** 2) / (2 * deviation**2))
    kernel /= kernel.sum(1, keepdims=True)
    beliefs, total = np.ones((2, streams, bins)) / bins, np.zeros(streams)  # given x, and not
    phase = np.zeros(streams)
    for step in range(steps):
        phase += deviation * rng.normal(size=streams)
        x = rng.choice(levels, (streams, 2)) @ np.array([1, 1j])
        y = x + np.sqrt(variance) * complex_normal(rng, streams)
        turned = (y * np.exp(1j * phase))[:, None] / turns
        # Square QAM looks the same after a quarter turn.
        blind = np.tile(_qam_likelihood(turned[:, : bins // 4], levels, variance), 4)
        beliefs *= np.stack([np.exp(-(abs(turned - x[:, None]) ** 2) / variance), blind])
        evidence = beliefs.sum(2)
        beliefs = beliefs / evidence[..., None] @ kernel + 1e-100
        coherent = -(abs(y - x) ** 2) / variance - np.log(_qam_likelihood(y, levels, variance))
        total += (step >= WARM_UP) * (coherent - np.log(evidence[0] / evidence[1]))
    return Bracket.of_mean(total / (steps - WARM_UP))


def block_fading_loss(levels: np.ndarray, variance: float, length: int) -> Bracket:
    """What square QAM loses when a Rayleigh gain h, held for `length` symbols, isn't known.

    It is E ln p(h | x, y) / p(h | y) for each block. The sum over h covers a quarter of a ring.
    """
    rng, losses, step = np.random.default_rng(0), [], np.sqrt(variance / length / 2)
    for gain in np.sqrt(-np.log((np.arange(128) + 0.5) / 128)):
        x = rng.choice(levels, (length, 2)) @ np.array([1, 1j])
        y = gain * x + np.sqrt(variance) * complex_normal(rng, length)
        radii = np.arange(max(step / 2, gain - 10 * step), gain + 10 * step, step)
        angles = int(np.clip(np.pi / 2 * radii[-1] / step, 8, 200))
        grid = np.outer(radii, np.exp(0.5j * np.pi * np.arange(angles) / angles)).ravel()
        gains = np.r_[gain, grid][:, None]
        scores = np.log(_qam_likelihood(y / gains, levels, variance / abs(gains) ** 2)).sum(1)
        scores -= abs(gains[:, 0]) ** 2
        areas = abs(grid) * step * 2 * np.pi / angles
        blind = scores[0] - special.logsumexp(scores[1:], b=areas)
        precision = 1 + (abs(x) ** 2).sum() / variance
        error = gain - x.conj() @ y / variance / precision
        losses.append(np.log(precision / np.pi) - precision * abs(error) ** 2 - blind)
    return Bracket.of_mean(np.array(losses) / length)
