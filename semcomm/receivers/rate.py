"""The rate of rows that pair up, by the best receiver, with the evidence for its interval."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from semcomm.constellations.constellation import Constellation
from semcomm.errors import require
from semcomm.randomness import Rng
from semcomm.receivers.alphabets import MAX_FRAME, Sent, find_alphabet, known_alphabet
from semcomm.receivers.base import Receiver
from semcomm.receivers.capture import Capture
from semcomm.receivers.entropy import symbol_lengths
from semcomm.receivers.interval import rate_estimate
from semcomm.receivers.metrics import (
    Bitwise,
    bitwise_metrics,
    equalised_symbols,
    impulse_response,
    simpler_rates,
    with_mean_ends,
)
from semcomm.receivers.own import add_own
from semcomm.receivers.preparation import prepared
from semcomm.receivers.selection import Selection
from semcomm.receivers.sources import MarkovSource
from semcomm.receivers.waveforms import modelled
from semcomm.result import Trial

MIN_SYMBOLS, MAX_INPUTS, MAX_OUTPUTS = 500, 16, 64  # real columns for each symbol
RATE_NEEDS = (
    f"there must be {MIN_SYMBOLS} symbols or more, each with at most {MAX_INPUTS} real inputs and "
    f"{MAX_OUTPUTS} outputs, or else an OFDM grid of the same shape on both sides"
)


class ReceiverOutput(NamedTuple):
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


def _description(capture: Capture, labelling: str) -> str:
    rows = "resource elements" if capture.subcarriers else "symbols"
    if capture.alphabet is None:
        return f"{len(capture):,} continuous {rows}"
    streams = f" on each of {capture.streams} streams" * (capture.streams > 1)
    pilots = f", of which {share:.1%} are pilots" if (share := 1 - capture.is_data.mean()) else ""
    points = f"{len(capture.points)} points with {labelling}"
    return f"{len(capture):,} {rows}{streams}{pilots}, from {points}"


def receive(
    x: np.ndarray,
    y: np.ndarray,
    seed: int = 0,
    *,
    z: np.ndarray | None = None,
    constellation: Constellation | None = None,
    source: MarkovSource | None = None,
    labelled: np.ndarray | None = None,
    rows: np.ndarray | None = None,
    period: float = math.inf,
    has_memory: bool = True,
    quick: bool = False,
    receivers: Sequence[Receiver] = (),
    device: torch.device | str = "cpu",
) -> ReceiverOutput:
    """For real columns x (n, dx) and y (n, dy), or an OFDM grid of complex pairs on both sides.

    The receiver also knows `z` (n, ·). `constellation` and `source` are x's true points and law,
    where those are known, and `labelled` lists its points in the order of their labels. A recording
    has `rows`, each row's place in what was sent, which repeats after `period` rows. Without
    `has_memory`, each row is decoded alone. `quick` tries no network.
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
    sent: Sent | None
    if constellation is not None:
        sent = known_alphabet(x, constellation, source)
    else:
        places = rows if rows is not None and has_memory and not subcarriers else None
        longest = has_memory * max(MAX_FRAME, 8 * subcarriers)
        sent = find_alphabet(x, places, period, longest, labelled)
    ready = prepared(x, y, z, sent)
    capture = replace(ready.capture, period=period, subcarriers=subcarriers)
    rng, coherence_rate = None if quick else Rng(seed, device, "receivers"), None
    if sent is None:
        selection, lengths, coherence_rate = modelled(capture, has_memory, rng, not receivers)
    else:
        selection = Selection(capture, has_memory, rng)
        selection.search()
        lengths = symbol_lengths(capture, is_known=constellation is not None)
        lengths = lengths._replace(bias=ready.learned_numbers / (2 * len(x)))
    for receiver in receivers:
        add_own(selection, receiver)

    best, total = selection.best, lengths.terms.sum(1)
    densities = with_mean_ends(selection.validation.filled(best, len(x)) + total, selection.edge)
    estimate, notes = rate_estimate(selection, lengths, densities, rows is not None)
    bitwise = Bitwise({}, []) if sent is None else bitwise_metrics(selection, total, estimate.value)
    rates = simpler_rates(selection, estimate.value) | bitwise.rates
    if coherence_rate is not None:
        rates["rate_linear"] = coherence_rate
    equalised, snr = equalised_symbols(selection, capture)
    given = order if isinstance(order, slice) else order.argsort()
    return ReceiverOutput(
        Trial(seed, replace(estimate, achievable=rates), [*bitwise.quantities, snr]),
        densities[given],
        None if bitwise.densities is None else bitwise.densities[given],
        (equalised if ready.scale is None else ready.scale.undone(equalised))[given],
        None if bitwise.llrs is None else bitwise.llrs[given],
        best.receiver.name,
        (
            f"{_description(capture, ready.labelling)}. The best receiver: {best.receiver.name}.",
            *notes,
        ),
        impulse_response(selection, capture),
    )
