"""Channels in time whose information rate is known. All but `awgn` add their own noise."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import signal, stats

from problems import modulations, recursions, truths
from problems.impairments import Capture, add_noise
from problems.modulations import Modulation, qam
from problems.noises import smooth_noise
from problems.problem import Bracket, between, complex_normal, pick

QUADRATURE_ERROR = 5e-4


def size(rng: Generator) -> int:
    return pick(rng, 4000, 8000, 10_000, 15_000, 20_000)


def _exactly(rate: float) -> Bracket:
    return Bracket.around(rate, QUADRATURE_ERROR)


def awgn(rng: Generator, modulation: Modulation, count: int, streams: int = 1) -> Capture:
    tx, variance = modulation.draw(rng, count, streams), modulation.noise_variance(rng)
    steps = [f"{count:,} symbols of {modulation.name}" + " in two polarisations" * (streams == 2)]
    return Capture(tx, tx, _exactly(modulation.rate(variance)) * streams, steps, variance)


def _noisy(rng: Generator, capture: Capture, step: str, rx: np.ndarray, truth: Bracket) -> Capture:
    capture.receive(step, rx)
    add_noise(rng, capture)
    return replace(capture, truth=truth)


def _random_taps(rng: Generator, count: int) -> np.ndarray:
    taps = complex_normal(rng, count) * np.exp(-1.5 * np.arange(count) / count)
    return taps / np.linalg.norm(taps)


def _rayleigh_gains(rng: Generator, count: int) -> np.ndarray:
    """Evenly spaced quantiles in a random order, so that a short record has the law's mean rate."""
    powers = stats.expon.ppf((rng.permutation(count) + 0.5) / count)
    return np.sqrt(powers) * np.exp(2j * np.pi * rng.random(count))


def many_taps(rng: Generator) -> Capture:
    count, taps = pick(rng, 10_000, 20_000, 40_000), _random_taps(rng, pick(rng, 3, 12, 40, 100))
    tx, variance = complex_normal(rng, count, 1), between(rng, 0.01, 0.5)
    rate = np.log1p(abs(np.fft.fft(taps, 8192)) ** 2 / variance).mean()
    capture = Capture(tx, tx, _exactly(rate), [f"{count:,} Gaussian symbols"], variance)
    rx = signal.lfilter(taps, 1, tx, axis=0)
    return _noisy(rng, capture, f"{len(taps)} complex taps", rx, capture.truth)


def band_limited(rng: Generator) -> Capture:
    """The rate is for each sample. The record is cut from a longer one, so it isn't periodic."""
    count, factor = pick(rng, 10_000, 16_384, 30_000), pick(rng, 1.5, 2, 4, 8)
    frequencies, order = np.fft.fftfreq(2 * count), pick(rng, 4, 8, np.inf)
    with np.errstate(over="ignore"):
        spectrum = 1 / (1 + abs(2 * factor * frequencies) ** (2 * order))
    spectrum, variance = spectrum / spectrum.mean(), factor * between(rng, 1e-3, 0.1)
    response = np.fft.fft(_random_taps(rng, pick(rng, 1, 3)), 2 * count)
    sent = np.fft.fft(complex_normal(rng, 2 * count)) * np.sqrt(spectrum)
    tx, rx = (np.fft.ifft(side)[:count, None] for side in (sent, sent * response))
    rate = np.log1p(spectrum * abs(response) ** 2 / variance).mean()
    steps = [f"{count:,} Gaussian samples, in 1/{factor} of the band, by a filter of order {order}"]
    capture = Capture(tx, rx, _exactly(rate), steps, variance)
    return _noisy(rng, capture, "a short filter", rx, capture.truth)


def trellis(rng: Generator) -> Capture:
    """Levels through three taps, and then perhaps a photodiode or a limiter."""
    modulation, gain = modulations.pam(pick(rng, 2, 4)), between(rng, 1.5, 5)
    taps = np.r_[1, rng.uniform(-0.8, 0.8), rng.uniform(-0.4, 0.4)].round(2)
    curves = {
        "v": lambda v: v,
        "(v + 1)² / 2": lambda v: (v + 1) ** 2 / 2,
        "1.5 tanh v": lambda v: 1.5 * np.tanh(v),
    }
    formula, tx = pick(rng, *curves), modulation.draw(rng, pick(rng, 10_000, 20_000, 50_000), 1)
    truth = recursions.trellis_rate(
        modulation.points, 3, lambda x: gain * curves[formula](x @ taps)
    )
    rx = gain * curves[formula](signal.lfilter(taps, 1, tx, axis=0)) + rng.normal(size=tx.shape)
    step = f"y = {gain} × {formula} + unit noise, where v is after the taps {taps.tolist()}"
    return Capture(tx, rx, truth, [f"{len(tx):,} symbols of {modulation.name}", step])


def ofdm_grid(rng: Generator) -> Capture:
    """(OFDM symbols, subcarriers). The rate is for each resource element."""
    modulation, width = qam(pick(rng, 4, 16, 64)), pick(rng, 24, 52, 64, 128)
    tx, variance = (
        modulation.draw(rng, pick(rng, 200, 300, 500), width),
        modulation.noise_variance(rng),
    )
    taps, drift = _random_taps(rng, pick(rng, 2, 4, 8)), pick(rng, 0, 0, 0.01)
    response = np.fft.fft(taps, width)
    truth = _exactly(modulation.mean_rate(abs(response) ** 2 / variance))
    capture = Capture(tx, tx, truth, [f"an OFDM grid {tx.shape} of {modulation.name}"], variance)
    rx = tx * response * np.exp(1j * drift * np.arange(len(tx)))[:, None]
    return _noisy(rng, capture, f"{len(taps)} paths, and {drift} radians a symbol", rx, truth)


def pilots(rng: Generator) -> Capture:
    """The pilot's place and value are fixed, so it carries nothing."""
    modulation, period = qam(pick(rng, 16, 64), pick(rng, 0, 1.5, 2.5)), pick(rng, 8, 20, 32)
    capture = awgn(rng, modulation, size(rng))
    capture.tx[rng.integers(period) :: period] = (1 + 1j) / np.sqrt(2)
    step = f"the same pilot in every {period} symbols"
    return _noisy(rng, capture, step, capture.tx, capture.truth * (1 - 1 / period))


def block_fading(rng: Generator) -> Capture:
    modulation, length = qam(pick(rng, 4, 4, 16)), pick(rng, 50, 100, 200)
    capture = awgn(rng, modulation, length * pick(rng, 200, 400))
    gains, variance = _rayleigh_gains(rng, len(capture.tx) // length), capture.variance / 2
    assert modulation.levels is not None
    loss = recursions.block_fading_loss(modulation.levels, variance, length)
    truth = _exactly(modulation.mean_rate(abs(gains) ** 2 / variance)) + loss * -1
    capture.variance, rx = variance, capture.tx * np.repeat(gains, length)[:, None]
    return _noisy(rng, capture, f"a Rayleigh gain held for {length} symbols", rx, truth)


def drifting_gain(rng: Generator) -> Capture:
    """The gain follows a sine, which takes a few numbers to describe, so it is as good as known."""
    modulation, depth = qam(pick(rng, 4, 16, 64)), between(rng, 0.1, 0.5)
    capture, cycles = awgn(rng, modulation, pick(rng, 10_000, 20_000)), pick(rng, 1, 3, 8)
    gains = 1 + depth * np.sin(
        2 * np.pi * (cycles * capture.times / len(capture.tx) + rng.random())
    )
    truth = _exactly(modulation.mean_rate(gains**2 / capture.variance))
    step = f"a gain that swings by {depth}, {cycles} times"
    return _noisy(rng, capture, step, capture.tx * gains, truth)


def known_fades(rng: Generator) -> Capture:
    modulation = qam(pick(rng, 4, 16, 64))
    capture = awgn(rng, modulation, size(rng))
    gains = _rayleigh_gains(rng, len(capture.tx))
    truth = _exactly(modulation.mean_rate(abs(gains) ** 2 / capture.variance))
    step = "a new Rayleigh gain for each symbol"
    capture = _noisy(rng, capture, step, capture.tx * gains[:, None], truth)
    if rng.random() < 0.7:
        capture.kwargs["z"] = gains
        capture.steps.append("the gains given as z")
    else:
        capture.receive("the gains given as a column of rx", np.c_[capture.rx, gains])
    return capture


def phase_noise(rng: Generator) -> Capture:
    modulation, deviation = qam(pick(rng, 4, 16)), between(rng, 0.03, 0.12)
    capture = awgn(rng, modulation, size(rng))
    assert modulation.levels is not None
    loss = recursions.phase_noise_loss(modulation.levels, capture.variance, deviation)
    rx = capture.tx * np.exp(1j * deviation * rng.normal(size=capture.tx.shape).cumsum(0))
    step = f"a Wiener phase with steps of {deviation}"
    return _noisy(rng, capture, step, rx, capture.truth + loss * -1)


def distorted(rng: Generator) -> Capture:
    """An amplifier moves the points. Differential coding only renames the sequences."""
    if rng.random() < 0.3:
        capture = awgn(rng, modulations.psk(pick(rng, 4, 8)), size(rng))
        return _noisy(
            rng, capture, "sent as changes of phase", capture.tx.cumprod(0), capture.truth
        )
    modulation, drive = pick(rng, qam(16), qam(64), modulations.apsk()), between(rng, 0.1, 0.6)

    def amplified(x: np.ndarray) -> np.ndarray:
        load = drive * abs(x) ** 2
        return x * np.exp(1j * load) / np.sqrt(1 + load**2)

    capture = awgn(rng, modulation, size(rng))
    rate = truths.awgn_information(
        amplified(modulation.points), modulation.weights, capture.variance
    )
    step = f"an amplifier that compresses and turns, driven at {drive}"
    return _noisy(rng, capture, step, amplified(capture.tx), _exactly(rate))


def hard_decisions(rng: Generator) -> Capture:
    """Bits with bursts of errors. Uniform ones achieve the channel's capacity."""
    law = between(rng, 0.01, 0.05), between(rng, 0.05, 0.3), (between(rng, 0.001, 0.03), 0.4)
    tx = rng.integers(2, size=(pick(rng, 20_000, 50_000), 1))
    rx = tx ^ recursions.burst_errors(rng, len(tx), *law)[:, None]
    steps = [f"{len(tx):,} bits", f"Gilbert-Elliott errors, with (to_bad, to_good, flips) = {law}"]
    return Capture(tx, rx, recursions.burst_capacity(*law), steps)


def other_noise(rng: Generator) -> Capture:
    """Each axis of square QAM has its own noise, and perhaps a coarse converter."""
    modulation, (name, noise) = qam(pick(rng, 4, 16)), smooth_noise(rng)
    capture, levels = awgn(rng, modulation, size(rng)), modulation.levels
    assert levels is not None
    scale, count = 0.8 * np.sqrt(capture.variance / 2), pick(rng, 0, 0, 4, 8)
    y = np.c_[capture.tx.real, capture.tx.imag] / scale
    y += noise.rvs(y.shape, random_state=rng)
    edges, step = truths.fine_edges(levels[0] / scale, levels[-1] / scale, 0.03), name
    if count:
        edges = np.linspace(-1.5, 1.5, count + 1)[1:-1] / scale
        y, step = np.digitize(y, edges) - (count - 1) / 2, f"{name}, and then {count} levels"
    matrix = truths.binned(noise, edges, levels / scale)
    capture.truth = _exactly(2 * truths.information(np.full(len(levels), 1 / len(levels)), matrix))
    capture.receive(f"on each axis, {scale:.3f} × {step}", y[:, :1] + 1j * y[:, 1:])
    return capture
