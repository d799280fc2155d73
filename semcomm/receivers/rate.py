"""The rate of rows that pair up, by the best receiver, with the evidence for its interval."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy import special

from semcomm.constellations.constellation import Constellation
from semcomm.errors import require
from semcomm.estimate import Estimate
from semcomm.randomness import Rng
from semcomm.receivers.alphabets import MAX_FRAME, find_alphabet, known_alphabet
from semcomm.receivers.base import Receiver
from semcomm.receivers.capture import Capture
from semcomm.receivers.checks import lost_signal
from semcomm.receivers.cross_validation import Scores
from semcomm.receivers.demappers import Demapper, GaussianReceiver
from semcomm.receivers.entropy import CodeLengths, code_lengths
from semcomm.receivers.equaliser import FirEqualiser
from semcomm.receivers.neural import MIN_GAIN, NeuralReceiver
from semcomm.receivers.preparation import Prepared, easier_way_round, prepared
from semcomm.receivers.selection import Selection
from semcomm.receivers.series import BATCHES, mean_in_time, negentropy
from semcomm.receivers.sources import MarkovSource
from semcomm.result import Quantity, Trial

MIN_SYMBOLS, MAX_INPUTS, MAX_OUTPUTS = 500, 16, 64  # real columns for each symbol
RATE_NEEDS = (
    f"there must be {MIN_SYMBOLS} symbols or more, each with at most {MAX_INPUTS} real inputs and "
    f"{MAX_OUTPUTS} outputs, or else an OFDM grid of the same shape on both sides"
)
COVERAGE = float(special.stdtrit(BATCHES - 1, 0.975))
# A check finds a gain only to second order: it counts threefold, and past a limit it has failed.
FAULT_WEIGHT, MAX_FAULT = 3, 0.015
LARGE_GAIN = 0.1  # nats; a network over neighbours that gains more must show that it has converged


class Reception(NamedTuple):
    """What the receivers made of a capture. Every array has a row for each symbol, held out."""

    trial: Trial
    densities: np.ndarray  # (n,) nats. Rows that weren't scored, as at the ends, hold the mean
    bit_densities: np.ndarray | None  # the same for the bit-wise receiver
    equalised: np.ndarray  # (n, dx): x plus noise, in x's units, without decision feedback
    llrs: np.ndarray | None  # (n, bits): ln P(0) - ln P(1), and 0 at pilots
    receiver: str
    notes: tuple[str, ...]
    response: np.ndarray  # (lags, dy, dx): the fitted impulse response, centred, on standard scales


def _subcarriers(x: np.ndarray, y: np.ndarray) -> int:
    is_grid = x.shape[1] > MAX_INPUTS and x.shape == y.shape and x.shape[1] % 2 == 0
    return x.shape[1] // 2 if is_grid else 0


def fits_capture(x: np.ndarray, y: np.ndarray) -> bool:
    if count := _subcarriers(x, y):
        return len(x) >= 8 and len(x) * count >= MIN_SYMBOLS
    return len(x) >= MIN_SYMBOLS and x.shape[1] <= MAX_INPUTS and y.shape[1] <= MAX_OUTPUTS


def _above(selection: Selection, best: Scores) -> tuple[float, float, str]:
    """Nats that a better model and that more rows could add, and the cause if the first is open."""
    evidence, receiver = selection.evidence(best), best.receiver
    if evidence.fault > MAX_FAULT:
        return math.inf, 0.0, max(evidence.faults, key=lambda name: evidence.faults[name])
    model, data = (
        FAULT_WEIGHT * evidence.fault + evidence.headroom,
        selection.validation.overfit(best),
    )
    if isinstance(receiver, NeuralReceiver):
        gain = best.gain_over(selection.best_of(GaussianReceiver))[0]
        is_learning = receiver.last_gain > 2 * MIN_GAIN or data > 0.02
        if receiver.size.reach and gain > LARGE_GAIN and is_learning:
            return math.inf, data, "a network that was still learning"
        model += receiver.last_gain + 0.05 * gain
    return model, data, ""


def _scored(series: np.ndarray, edge: int) -> np.ndarray:
    series[:edge] = series[len(series) - edge :] = series[edge : len(series) - edge].mean()
    return series


def _estimate(
    selection: Selection, lengths: CodeLengths, densities: np.ndarray, own: list[Scores], edge: int
) -> tuple[Estimate, list[str]]:
    best, capture, notes = selection.best, selection.capture, []
    value, stderr = mean_in_time(densities[edge : len(densities) - edge])
    stderr = math.hypot(stderr, best.gain_over(best.rival)[1] if best.rival else 0.0)
    model, data, cause = _above(selection, best)
    if best in own and math.isinf(model):  # the evidence of another receiver holds if it is as good
        other = max((s for s in selection.tried if s not in own), key=lambda s: s.gain_over(best))
        model, data, _ = _above(selection, other)
        model = model - gain if (gain := best.gain_over(other)[0]) <= model + data else math.inf
    rows = selection.validation.rows
    if len(densities) > rows + rows // 8:  # the checks saw only the first rows
        (first, one), (rest, two) = mean_in_time(densities[:rows]), mean_in_time(densities[rows:])
        model += max(0.0, first - rest - 3 * math.hypot(one, two))
    found = Estimate(value, stderr, lengths.bias, model + data, "", lengths.ceiling, {}, COVERAGE)
    inside = slice(edge, len(best.log_q) - edge)
    shares = best.decoded.log_q[inside] + lengths.terms[inside]
    lost = lost_signal(shares, capture.y[inside]) if selection.has_memory else 0.0
    if lost > MAX_FAULT and (found := replace(found, above=math.inf)).is_wide:
        notes.append("Part of the capture is as strong as the rest, but shows no trace of tx.")
        return replace(found, flag="unaligned"), notes
    if found.is_wide and model > data + 2 * COVERAGE * stderr:
        cause = f"the checks found {cause}" if cause else "joint decoding or tracking may gain"
        notes.append(f"A better receiver may carry more: {cause}.")
        return replace(found, flag="model_limited"), notes
    return found, notes


def _equalised(
    selection: Selection, ready: Prepared, is_swapped: bool, edge: int
) -> tuple[np.ndarray, float]:
    """x plus noise, in x's own units, and its SNR in dB."""
    capture = ready.capture
    if is_swapped:
        means = unbiased = FirEqualiser(capture)(capture).mean
    else:
        filters = selection.best_of(GaussianReceiver, feedback=False)
        means, unbiased = selection.validation.equalised(filters, len(capture))
    rows = np.arange(edge, len(capture) - edge, 1 + len(capture) // 1_000_000)
    rows = rows[capture[rows].is_data.all(1)]
    x, mean, found = (part[rows] - part[rows].mean(0) for part in (capture.x, means, unbiased))
    shared, power = (np.einsum("ij,ij", x, part, dtype=float) for part in (mean, x))
    explained = min(shared**2 / (power * np.square(mean).sum(dtype=float) + 1e-30), 1 - 1e-12)
    unbiased /= max(np.einsum("ij,ij", x, found, dtype=float) / (power + 1e-30), 1e-3)
    snr_db = 10 * math.log10(max(explained / (1 - explained), 1e-12))
    return unbiased if ready.scale is None else ready.scale.undone(unbiased), snr_db


def _simpler_rates(selection: Selection, value: float, own: list[Scores]) -> dict[str, float]:
    """Each is compared with the best receiver on the rows that both decoded."""
    best, is_discrete = selection.best, selection.capture.alphabet is not None
    linear = selection.best_of(GaussianReceiver, feedback=not is_discrete)
    by_row = [s for s in selection.tried if not s.receiver.reach and not s.receiver.has_feedback]
    named = {"rate_" + re.sub(r"\W+", "_", s.receiver.name.lower()): [s] for s in own}
    if selection.has_memory:
        named = {"rate_memoryless": by_row, "rate_linear": [linear]} | named
    return {name: value + max(s.gain_over(best)[0] for s in found) for name, found in named.items()}


def _bitwise(
    selection: Selection, lengths: np.ndarray, value: float, edge: int
) -> tuple[dict[str, float], list[Quantity], np.ndarray | None, np.ndarray | None]:
    """The Gaussian and the bit-wise receiver's rates, the errors, bit densities and log ratios."""
    capture, best, rows = selection.capture, selection.best, selection.validation.rows
    assert capture.alphabet is not None
    plain, linear = selection.tried[0], selection.best_of(GaussianReceiver, feedback=False)
    if linear.receiver.reach:  # the field's receiver sits behind an equaliser, but knows no gains
        plain = selection.add([Demapper(e, is_plain=True) for e in selection.equalisers(linear)])
    rates, bits = {"rate_gaussian": value + plain.gain_over(best)[0]}, capture.alphabet.bits
    chosen, inside = selection.best_of(feedback=False), slice(edge, len(capture) - edge)

    def bit_rate(scores: Scores) -> float:
        assert scores.decoded.bit_log_q is not None
        return float((scores.decoded.bit_log_q + lengths[:rows])[edge : rows - edge].mean())

    if bits.size:
        chosen = max((s for s in selection.tried if s.decoded.llrs is not None), key=bit_rate)
    found, is_data = selection.validation.whole(chosen), capture.is_data[inside]
    assert found.is_wrong is not None
    quantities = [Quantity("ser", float(found.is_wrong[inside].sum() / is_data.sum()), unit="")]
    if found.bit_log_q is None or found.llrs is None or capture.symbols is None:
        return rates, quantities, None, None
    densities = _scored(found.bit_log_q + lengths, edge)
    gmi, count = float(densities.mean()), is_data.sum() * bits.shape[1]
    rates |= {"gmi": gmi, "gmi_gaussian": gmi + bit_rate(plain) - bit_rate(chosen)}
    sent = bits.astype(bool)[capture.symbols[inside]]
    errors = ((found.llrs[inside].reshape(sent.shape) < 0) != sent) & is_data[..., None]
    lost = min(-found.bit_log_q[inside].sum(dtype=float), lengths[inside].sum(dtype=float))
    ngmi = Quantity("ngmi", float(1 - lost / count / math.log(2)), unit="")
    ber = Quantity("ber", float(errors.sum() / count), unit="")
    return rates, [ngmi, ber, *quantities], densities, found.llrs


def _description(ready: Prepared) -> str:
    capture = ready.capture
    rows = "resource elements" if capture.subcarriers else "symbols"
    if capture.alphabet is None:
        return f"{len(capture):,} continuous {rows}"
    streams = f" on each of {capture.streams} streams" * (capture.streams > 1)
    pilots = f", of which {share:.1%} are pilots" if (share := 1 - capture.is_data.mean()) else ""
    points = f"{len(capture.points)} points with {ready.labelling}"
    return f"{len(capture):,} {rows}{streams}{pilots}, from {points}"


def _response(selection: Selection, capture: Capture) -> np.ndarray:
    fronts = [s.receiver.equaliser for s in (selection.best, *selection.tried[::-1])]
    found = [front.response for front in fronts if front and front.response is not None]
    few = capture[:10_000]
    return found[0] if found else np.linalg.lstsq(few.x, few.y, rcond=None)[0].T[None]


def receive(
    x: np.ndarray,
    y: np.ndarray,
    seed: int = 0,
    *,
    z: np.ndarray | None = None,
    constellation: Constellation | None = None,
    source: MarkovSource | None = None,
    labelled: np.ndarray | None = None,
    period: float = math.inf,
    has_memory: bool = True,
    quick: bool = False,
    receivers: Sequence[Receiver] = (),
    device: torch.device | str = "cpu",
) -> Reception:
    """For real columns x (n, dx) and y (n, dy), or an OFDM grid of complex pairs on both sides.

    The receiver also knows `z` (n, ·). `constellation` and `source` are x's true points and law,
    where those are known, and `labelled` lists its points in the order of their labels. x repeats
    after `period` rows. Without `has_memory`, each row is decoded alone. `quick` tries no network.
    """
    require(
        fits_capture(x, y),
        f"for a rate, {RATE_NEEDS}; here are {len(x):,}, with {x.shape[1]} and {y.shape[1]}",
    )
    if subcarriers := _subcarriers(x, y):
        x, y, period = x.reshape(-1, 2), y.reshape(-1, 2), period * subcarriers
        require(z is None, "an OFDM grid takes no z: its gains are estimated")
    # Rows without memory may be sorted, and folds are stretches of rows.
    order = slice(None) if has_memory else np.random.default_rng(0).permutation(len(x))
    x, y, z = x[order], y[order], None if z is None else z[order]
    if constellation is not None:
        sent = known_alphabet(x, constellation, source)
    else:
        sent = find_alphabet(x, period, has_memory * max(MAX_FRAME, 8 * subcarriers), labelled)
    ready = prepared(x, y, z, sent)
    ready = ready._replace(capture=replace(ready.capture, period=period, subcarriers=subcarriers))
    capture, is_swapped = ready.capture, False
    if sent is None and not receivers and not subcarriers:
        capture, is_swapped = easier_way_round(capture, has_memory)
    rng = None if quick else Rng(seed, device, "receivers")
    lengths = code_lengths(capture, has_memory, rng, is_known=constellation is not None)
    lengths = lengths._replace(bias=lengths.bias + ready.learned_numbers / (2 * len(x)))

    selection = Selection(capture, has_memory, rng)
    selection.search()
    own = [selection.add_own(receiver) for receiver in receivers]
    best, total = selection.best, lengths.terms.sum(1)
    edge = min(best.receiver.reach, len(x) // 8)
    densities = _scored(selection.validation.filled(best, len(x)) + total, edge)
    estimate, notes = _estimate(selection, lengths, densities, own, edge)
    rates, quantities = _simpler_rates(selection, estimate.value, own), []
    bit_densities = llrs = None
    if sent is not None:
        more, quantities, bit_densities, llrs = _bitwise(selection, total, estimate.value, edge)
        rates |= more
    elif is_swapped and has_memory and negentropy(capture.y[:100_000]) < MAX_FAULT:
        rates["rate_linear"] += lengths.negentropy  # a Gaussian input achieves the coherence's rate
    equalised, snr_db = _equalised(selection, ready, is_swapped, edge)
    quantities.append(Quantity("snr_db_effective", snr_db, unit="dB"))
    arrays = [densities, bit_densities, equalised, llrs]
    if not has_memory:
        arrays = [None if each is None else each[np.argsort(order)] for each in arrays]
    notes.insert(0, f"{_description(ready)}. The best receiver: {best.receiver.name}.")
    trial = Trial(seed, replace(estimate, achievable=rates), quantities)
    return Reception(
        trial, *arrays, best.receiver.name, tuple(notes), _response(selection, capture)
    )
