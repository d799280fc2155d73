"""Captures: symbols through a channel of known rate, and then impairments that keep that rate."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from problems import capture_laws as laws
from problems import impairments as imp
from problems import modulations
from problems.impairments import Capture
from problems.problem import Bracket, Problem, between, pick, some

Step = Callable[[Generator, Capture], None]
PLACEMENTS = (imp.late, imp.burst, imp.cut_short)
IN_RECEIVER = (imp.mirrored, imp.iq_imbalance, imp.echo, imp.other_units, imp.digitised)
COMPLEX_ONLY = (imp.carrier_offset, imp.mirrored, imp.iq_imbalance, imp.dispersed)
SAMPLE_RATES = (1.25, 1.6, 2, 2, 2.5, 2.857, 3.2, 4, 5.12)


def _apply(rng: Generator, capture: Capture, steps: Sequence[Step], fewest: int, most: int) -> None:
    fitting = [step for step in steps if np.iscomplexobj(capture.rx) or step not in COMPLEX_ONLY]
    for step in some(rng, fitting, fewest, most):
        step(rng, capture)


def _problem(rng: Generator, capture: Capture, swap: bool = False) -> Problem:
    tx, rx = (side[:, 0] if side.shape[1] == 1 else side for side in (capture.tx, capture.rx))
    if tx.shape[1:] == rx.shape[1:] == (2,) and rng.random() < 0.3:
        tx, rx = tx.T, rx.T
        capture.steps.append("a row for each polarisation")
    if swap:
        tx, rx = rx, tx
        capture.steps.append("the received side given first")
    return Problem("information_rate", (tx, rx), capture.kwargs, capture.truth, capture.steps)


def _recorded(rng: Generator, capture: Capture, most: int = 2, swap: bool = False) -> Problem:
    """A carrier offset perhaps, the noise, and up to so many faults of the receiver."""
    _apply(rng, capture, [imp.carrier_offset], 0, 1)
    imp.add_noise(rng, capture)
    _apply(rng, capture, IN_RECEIVER, 0, most)
    return _problem(rng, capture, swap)


def _ppm(rng: Generator) -> float:
    return pick(rng, -1, 1) * between(rng, 5, 200)


def aligned(rng: Generator) -> Problem:
    capture = laws.awgn(rng, modulations.any_modulation(rng), pick(rng, 2000, 5000, 100_000))
    imp.add_noise(rng, capture)
    _apply(rng, capture, (imp.tone, *IN_RECEIVER), 1, 3)
    if rng.random() < 0.25:
        capture.tx = np.unique(capture.tx, return_inverse=True)[1]
        capture.steps.append("tx as the numbers of its points")
    return _problem(rng, capture)


def displaced(rng: Generator) -> Problem:
    capture = laws.awgn(rng, modulations.any_modulation(rng), laws.size(rng))
    _apply(rng, capture, [imp.dispersed], 0, 1)
    _apply(rng, capture, PLACEMENTS, 1, 1)
    return _recorded(rng, capture)


def repeated(rng: Generator) -> Problem:
    """Uniform points only: a short pattern of shaped ones has another entropy than their law."""
    capture = laws.awgn(rng, modulations.uniform_modulation(rng), pick(rng, 2048, 4095, 5000))
    imp.looped(rng, capture)
    if rng.random() < 0.6:
        imp.pulse_shaped(rng, capture, pick(rng, *SAMPLE_RATES))
    return _recorded(rng, capture)


def resampled(rng: Generator) -> Problem:
    capture = laws.awgn(rng, modulations.any_modulation(rng), laws.size(rng))
    imp.pulse_shaped(rng, capture, pick(rng, *SAMPLE_RATES), pick(rng, 0, _ppm(rng), _ppm(rng)))
    _apply(rng, capture, PLACEMENTS, 0, 1)
    return _recorded(rng, capture)


def dropped(rng: Generator) -> Problem:
    capture = laws.awgn(rng, modulations.uniform_modulation(rng), pick(rng, 10_000, 20_000))
    if rng.random() < 0.5:
        imp.pulse_shaped(rng, capture, pick(rng, *SAMPLE_RATES), pick(rng, 0, _ppm(rng)))
    imp.add_noise(rng, capture)
    for _ in range(pick(rng, 1, 1, 2)):
        imp.lost_samples(rng, capture)
    _apply(rng, capture, IN_RECEIVER, 0, 2)
    return _problem(rng, capture)


def fibre(rng: Generator) -> Problem:
    capture = laws.awgn(rng, modulations.uniform_modulation(rng), pick(rng, 20_000, 30_000))
    imp.pulse_shaped(rng, capture, pick(rng, 2, 2, 2.5), spread=between(rng, 10, 250))
    _apply(rng, capture, PLACEMENTS, 0, 1)
    return _recorded(rng, capture, 1)


def polarisations(rng: Generator) -> Problem:
    capture = laws.awgn(rng, modulations.uniform_modulation(rng), pick(rng, 10_000, 20_000), 2)
    if rng.random() < 0.4:
        imp.pulse_shaped(rng, capture, 2)
    _apply(rng, capture, (imp.polarisations_mixed, imp.skewed, imp.late), 1, 3)
    return _recorded(rng, capture, 1)


def raw(rng: Generator) -> Problem:
    """As it comes off an oscilloscope, with everything at once."""
    streams = pick(rng, 1, 2)
    capture = laws.awgn(rng, modulations.uniform_modulation(rng), pick(rng, 4096, 8191), streams)
    imp.looped(rng, capture)
    spread = pick(rng, 0, between(rng, 3, 40))
    imp.pulse_shaped(rng, capture, pick(rng, *SAMPLE_RATES), _ppm(rng), spread)
    if streams == 2:
        _apply(rng, capture, (imp.polarisations_mixed, imp.skewed), 1, 2)
    imp.carrier_offset(rng, capture)
    imp.add_noise(rng, capture)
    _apply(rng, capture, (imp.lost_samples, imp.mirrored, imp.other_units, imp.digitised), 1, 3)
    return _problem(rng, capture)


def swapped(rng: Generator) -> Problem:
    capture = laws.awgn(rng, modulations.uniform_modulation(rng), laws.size(rng))
    if rng.random() < 0.4:
        imp.pulse_shaped(rng, capture, pick(rng, *SAMPLE_RATES))
    _apply(rng, capture, PLACEMENTS, 0, 1)
    return _recorded(rng, capture, swap=True)


def bits(rng: Generator) -> Problem:
    modulation = modulations.qam(pick(rng, 4, 16, 64))
    capture = laws.awgn(rng, modulation, laws.size(rng))
    labels = modulations.gray_bits(modulation, capture.tx[:, 0])
    capture.tx = pick(rng, labels, labels.reshape(-1, 1), labels.reshape(-1, 1))
    capture.steps.append(f"tx as Gray bits, {capture.tx.shape[1]} in a row")
    _apply(rng, capture, [imp.late], 0, 1)
    return _recorded(rng, capture, 1)


def periodic(rng: Generator) -> Problem:
    """tx was saved before a step of the transmitter that changes with time."""
    capture = laws.awgn(rng, modulations.uniform_modulation(rng), pick(rng, 10_000, 20_000))
    _apply(rng, capture, (imp.interleaved, imp.scrambled), 1, 1)
    return _recorded(rng, capture, 1)


def unrelated(rng: Generator) -> Problem:
    modulation = modulations.any_modulation(rng)
    capture = laws.awgn(rng, modulation, laws.size(rng))
    capture.receive("rx is of other symbols", modulation.draw(rng, *capture.rx.shape))
    capture.truth = Bracket(0, 0)
    if rng.random() < 0.5:
        imp.pulse_shaped(rng, capture, pick(rng, *SAMPLE_RATES))
    return _recorded(rng, capture)


def _kind(law: Callable[[Generator], Capture], *steps: Step) -> Callable[[Generator], Problem]:
    """For a law that has added its own noise."""

    def make(rng: Generator) -> Problem:
        capture = law(rng)
        _apply(rng, capture, steps, 1, 2)
        return _problem(rng, capture)

    make.__name__ = law.__name__
    return make


_USUAL = (imp.late, imp.mirrored, imp.other_units)
KINDS = (
    *(aligned, displaced, repeated, resampled, dropped, fibre, polarisations, raw, swapped, bits),
    unrelated,
    _kind(laws.many_taps, *_USUAL),
    _kind(laws.band_limited, *_USUAL),
    _kind(laws.trellis, *_USUAL),
    _kind(laws.ofdm_grid, imp.mirrored, imp.other_units),
    _kind(laws.pilots, *_USUAL),
    _kind(laws.block_fading, *_USUAL),
    _kind(laws.drifting_gain, imp.carrier_offset, imp.mirrored, imp.other_units),
    _kind(laws.known_fades, imp.mirrored, imp.other_units),
    _kind(laws.phase_noise, *_USUAL),
    _kind(laws.distorted, *_USUAL),
    _kind(laws.other_noise, *_USUAL),
    _kind(laws.hard_decisions, imp.late, imp.other_units),
    periodic,
)
