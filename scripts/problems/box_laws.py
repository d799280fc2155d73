"""Simulators whose capacity is known. Each maps x (rows, input_dim) to y (rows, outputs)."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import optimize, signal, special, stats

from problems import recursions, truths
from problems.noises import smooth_noise
from problems.problem import Bracket, between, complex_normal, pick

Simulator = Callable[[np.ndarray, Generator], np.ndarray]
# In bits: the rate of a Markov input of order 8, and the dual bound of a test law of order 10.
ISING_CAPACITY = Bracket(0.54405, 0.54524)


@dataclass
class Box:
    """A black box under construction, with the keywords of its call."""

    simulate: Simulator
    kwargs: dict[str, Any]
    truth: Bracket
    steps: list[str]
    has_memory: bool = False


def awgn(x: np.ndarray, rng: Generator) -> np.ndarray:
    return x + rng.normal(size=x.shape)


def _scalar_limit(rng: Generator, points: int) -> tuple[dict[str, float], np.ndarray, Any]:
    """A limit on power or peak, inputs that cover it, and their costs."""
    if rng.random() < 0.5:
        peak = between(rng, 1, 10)
        return {"peak": peak}, np.linspace(-peak, peak, points), 0.0
    power = between(rng, 1, 20)
    inputs = np.linspace(-1, 1, points) * (5 * np.sqrt(power) + 4)
    return {"power": power}, inputs, inputs**2 / power


def additive(rng: Generator) -> Box:
    (name, noise), (limit, inputs, cost) = smooth_noise(rng), _scalar_limit(rng, 201)
    matrix = truths.binned(noise, truths.fine_edges(inputs[0], inputs[-1]), inputs)

    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        return x + noise.rvs(x.shape, random_state=rng)

    return Box(simulate, limit, truths.blahut_arimoto(matrix, cost), [f"y = x + {name}"])


def bounded_noise(rng: Generator) -> Box:
    """Two closed forms: points that uniform noise can't confuse, and Verdú's exponential noise."""
    if rng.random() < 0.5:
        peak = pick(rng, 1, 2, 4, 7)
        truth, steps = Bracket.around(np.log1p(peak)), ["y = x + noise uniform on ±1"]
        return Box(lambda x, rng: x + rng.uniform(-1, 1, x.shape), {"peak": peak}, truth, steps)
    limit = {"mean": between(rng, 1, 10), "nonnegative": True}
    truth, steps = Bracket.around(np.log1p(limit["mean"])), ["y = x + exponential noise"]
    return Box(lambda x, rng: x + rng.exponential(size=x.shape), limit, truth, steps)


def nonlinear(rng: Generator) -> Box:
    peak, growth, (name, noise) = between(rng, 3, 8), pick(rng, 0, 0.2, 0.5), smooth_noise(rng)
    curves = {
        "4 tanh(x / 2)": lambda x: 4 * np.tanh(x / 2),
        "x² / 4": lambda x: x**2 / 4,
        "4 sin x": lambda x: 4 * np.sin(x),
        "2 max(|x| − 2, 0) sign x": lambda x: 2 * (x - x.clip(-2, 2)),
    }
    formula, inputs = pick(rng, *curves), np.linspace(-peak, peak, 401)
    curve, centres = curves[formula], curves[formula](inputs)
    edges = truths.fine_edges(centres.min() - 4, centres.max() + 4)
    truth = truths.blahut_arimoto(truths.binned(noise, edges, centres, 1 + growth * abs(inputs)))

    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        return curve(x) + (1 + growth * abs(x)) * noise.rvs(x.shape, random_state=rng)

    return Box(simulate, {"peak": peak}, truth, [f"y = {formula} + (1 + {growth} |x|) × {name}"])


def photons(rng: Generator) -> Box:
    peak, dark = between(rng, 3, 60), pick(rng, 0, 0.5, 3)
    means = dark + peak * np.linspace(0, 1, 201) ** 2
    truth = truths.blahut_arimoto(stats.poisson.pmf(np.arange(140), means[:, None]))
    limit, steps = {"peak": peak, "nonnegative": True}, [f"a Poisson count of mean x + {dark}"]
    return Box(lambda x, rng: rng.poisson(x.clip(0) + dark), limit, truth, steps)


def quantised(rng: Generator) -> Box:
    """Equal channels share the power equally, as capacity is concave in it."""
    width, levels, power = pick(rng, 1, 2, 2), pick(rng, 2, 3, 4, 8), between(rng, 1, 25)
    edges = (np.linspace(-1.8, 1.8, levels + 1)[1:-1] + pick(rng, 0, 0.2)) * np.sqrt(power)
    inputs = np.linspace(-1, 1, 801) * (abs(edges).max() + 6)
    truth = truths.blahut_arimoto(truths.binned(stats.norm, edges, inputs), inputs**2 / power)
    limit = {"power": width * power, "input_dim": width}
    steps = [f"{width} of x + Gaussian noise, quantised at {edges.round(2).tolist()}"]
    return Box(lambda x, rng: np.digitize(awgn(x, rng), edges), limit, truth * width, steps)


def unequal_pair(rng: Generator) -> Box:
    """Two different channels share the power, and the sum is concave in the share."""
    gain, gap, power = between(rng, 0.3, 1.5), between(rng, 1.5, 4), between(rng, 4, 30)
    edges, inputs = gap * np.arange(-1, 2), np.linspace(-10, 10, 401)
    matrix = truths.binned(stats.norm, edges, inputs)

    def capacity(first: float) -> Bracket:
        plain = Bracket.around(np.log1p(gain**2 * (power - first)) / 2, 5e-4)
        return plain + truths.blahut_arimoto(matrix, inputs**2 / first)

    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        y = awgn(x * [1, gain], rng)
        return np.c_[np.digitize(y[:, 0], edges), y[:, 1]]

    best = optimize.fminbound(lambda first: -capacity(first).low, 0.2, power, xtol=0.003 * power)
    steps = [f"two inputs in AWGN: one quantised at 0 and ±{gap}, and one with a gain of {gain}"]
    return Box(simulate, {"power": power, "input_dim": 2}, capacity(best), steps)


def one_bit_capacity(gains: np.ndarray, peak: float) -> Bracket:
    """Of sign(x @ gains + unit noise), for two real inputs."""
    grid = np.outer(np.linspace(0, peak, 13), np.exp(2j * np.pi * np.arange(360) / 360)).ravel()
    signs = np.array(list(itertools.product([-1, 1], repeat=gains.shape[1])))
    means = np.c_[grid.real, grid.imag] @ gains
    return truths.blahut_arimoto(special.ndtr(means[:, None] * signs).prod(2))


def one_bit_mimo(rng: Generator) -> Box:
    outputs, peak = pick(rng, 3, 4, 5), between(rng, 2, 8)
    directions = np.pi * (np.arange(outputs) + rng.uniform(-0.3, 0.3, outputs)) / outputs
    gains = np.array([np.cos(directions), np.sin(directions)]) * rng.uniform(0.7, 1.2, outputs)
    limit, truth = {"peak": peak, "input_dim": 2}, one_bit_capacity(gains, peak)
    steps = [f"the signs of {outputs} mixtures of two inputs, each with Gaussian noise"]
    return Box(lambda x, rng: np.sign(awgn(x @ gains, rng)), limit, truth, steps)


def coarse_dac(rng: Generator) -> Box:
    """The peak lets each input reach every level, whatever the other does."""
    width, count, gap = pick(rng, 1, 2, 2), pick(rng, 3, 4, 6), between(rng, 2, 5)
    levels = gap * (np.arange(count) - (count - 1) / 2)
    edges = (levels[1:] + levels[:-1]) / 2
    matrix = truths.binned(stats.norm, truths.fine_edges(levels[0], levels[-1]), levels)
    limit = {"peak": round(float(levels[-1] * np.sqrt(width)), 2), "input_dim": width}
    steps = [f"{width} of x rounded to {count} levels {gap} apart, plus Gaussian noise"]
    truth = truths.blahut_arimoto(matrix) * width
    return Box(lambda x, rng: awgn(levels[np.digitize(x, edges)], rng), limit, truth, steps)


def sphere(rng: Generator) -> Box:
    width, peak = pick(rng, 2, 2, 2, 3, 4), between(rng, 1.5, 7)
    limit, truth = {"peak": peak, "input_dim": width}, truths.radial_capacity(width, peak=peak)
    return Box(awgn, limit, truth, [f"{width} inputs with Gaussian noise"])


def mimo(rng: Generator) -> Box:
    width, power = pick(rng, 2, 2, 3, 4), between(rng, 2, 60)
    gains = rng.normal(size=(width, pick(rng, 1, 2, 3, 4)))
    rate = width * truths.water_filling(np.linalg.eigvalsh(gains @ gains.T), power / width)
    limit, steps = {"power": power, "input_dim": width}, [f"a fixed {gains.shape} matrix, in AWGN"]
    return Box(lambda x, rng: awgn(x @ gains, rng), limit, Bracket.around(rate), steps)


def random_phase(rng: Generator) -> Box:
    limit = pick(rng, {"power": between(rng, 4, 40)}, {"peak": between(rng, 3, 9)})
    truth = truths.radial_capacity(2, limit.get("power"), limit.get("peak"), coherent=False)

    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        turned = (x[:, 0] + 1j * x[:, 1]) * np.exp(2j * np.pi * rng.random(len(x)))
        return awgn(np.c_[turned.real, turned.imag], rng)

    steps = ["a complex input with a new uniform phase for each symbol, in AWGN"]
    return Box(simulate, limit | {"input_dim": 2}, truth, steps)


def known_fading(rng: Generator) -> Box:
    inputs, outputs, is_complex = pick(
        rng, (1, 1, False), (1, 1, True), (1, 2, True), (2, 2, False), (2, 3, False), (2, 2, True)
    )
    power = between(rng, 3, 40)

    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        shape = (len(x), outputs, inputs + 1)
        drawn = complex_normal(rng, *shape) if is_complex else rng.normal(size=shape)
        sent = x[:, :inputs] + 1j * x[:, inputs:] if is_complex else x
        y = np.einsum("noi,ni->no", drawn[..., 1:], sent) + drawn[..., 0]
        both = np.c_[y, drawn[..., 1:].reshape(len(x), -1)]
        return np.c_[both.real, both.imag] if is_complex else both

    limit = {"power": power, "input_dim": inputs * (1 + is_complex)}
    field = "complex" if is_complex else "real"
    steps = [f"a new {field} {outputs} × {inputs} matrix for each symbol, given with the output"]
    truth = truths.ergodic_mimo_capacity(inputs, outputs, power, is_complex)
    return Box(simulate, limit, truth, steps)


def fade_for_each_call(rng: Generator) -> Box:
    """The answer is the mean over the fades, for one input law."""
    width, power = pick(rng, 1, 1, 2), between(rng, 3, 40)

    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        return awgn(abs(complex_normal(rng)) * x, rng)

    truth = Bracket.around(width / 2 * truths.rayleigh_rate(power / width))
    steps = ["one Rayleigh gain for each call, in AWGN"]
    return Box(simulate, {"power": power, "input_dim": width}, truth, steps, has_memory=True)


def filtered(rng: Generator) -> Box:
    count, pole, power = pick(rng, 1, 2, 4, 12, 80), pick(rng, 0, 0, 0.6, -0.8), between(rng, 1, 30)
    taps = rng.normal(size=count) * np.exp(-2 * np.arange(count) / count)
    taps, pole = taps / np.linalg.norm(taps), 0.9 if count == 1 else pole
    gains = abs(np.fft.fft(taps, 8192) * np.fft.fft([1, -pole], 8192)) ** 2

    def simulate(x: np.ndarray, rng: Generator) -> np.ndarray:
        noise = signal.lfilter([1], [1, -pole], rng.normal(size=x.shape), axis=0)
        return signal.lfilter(taps, 1, x, axis=0) + noise

    truth = Bracket.around(truths.water_filling(gains, power), 1e-4)
    steps = [f"{count} random taps, and Gaussian noise with a pole at {pole}"]
    return Box(simulate, {"power": power}, truth, steps, has_memory=True)


def finite_state(rng: Generator) -> Box:
    """The POST channel has the capacity of a Z channel (Permuter, Asnani and Weissman, 2014)."""
    stay, to_bad, to_good = (
        between(rng, 0.1, 0.6),
        between(rng, 0.01, 0.05),
        between(rng, 0.05, 0.3),
    )
    flips = (between(rng, 0.001, 0.03), between(rng, 0.2, 0.5))

    def ising(x: np.ndarray, rng: Generator) -> np.ndarray:
        return 1.0 * (np.where(rng.random(x.shape) < 0.5, x, np.roll(x, 1, axis=0)) > 0.5)

    def post(x: np.ndarray, rng: Generator) -> np.ndarray:
        latest = np.maximum.accumulate(np.arange(len(x)) * (rng.random(len(x)) >= stay))
        return 1.0 * (x[latest] > 0.5)

    def bursts(x: np.ndarray, rng: Generator) -> np.ndarray:
        errors = recursions.burst_errors(rng, len(x), to_bad, to_good, flips)
        return 1.0 * ((x > 0.5) ^ errors[:, None])

    simulate = pick(rng, ising, post, bursts)
    if simulate is ising:
        truth, step = ISING_CAPACITY * np.log(2), "the Ising channel"
    elif simulate is post:
        truth = Bracket.around(np.log1p((1 - stay) * stay ** (stay / (1 - stay))))
        step = f"an output that stays as it was with chance {stay}"
    else:
        truth = recursions.burst_capacity(to_bad, to_good, flips)
        step = f"Gilbert-Elliott with to_bad={to_bad}, to_good={to_good}, flips={flips}"
    limit = {"peak": 1, "nonnegative": True}
    return Box(simulate, limit, truth, [f"{step}, on the bit x > 0.5"], has_memory=True)
