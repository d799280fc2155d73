"""What else the receivers of a selection show: simpler rates, bits, errors and symbols."""

import math
import re
from typing import NamedTuple

import numpy as np

from semcomm.receivers.capture import Capture
from semcomm.receivers.cross_validation import ReceiverScores
from semcomm.receivers.demappers import Demapper, GaussianReceiver
from semcomm.receivers.equaliser import FirEqualiser
from semcomm.receivers.selection import Selection
from semcomm.result import Quantity

MAX_SNR_ROWS = 1_000_000


class Bitwise(NamedTuple):
    rates: dict[str, float]
    quantities: list[Quantity]
    densities: np.ndarray | None = None
    llrs: np.ndarray | None = None


def with_mean_ends(densities: np.ndarray, edge: int) -> np.ndarray:
    """The rows at the ends lack neighbours, and get the mean of the others."""
    inside = densities[edge : len(densities) - edge]
    densities[:edge] = densities[len(densities) - edge :] = inside.mean(dtype=float)
    return densities


def simpler_rates(selection: Selection, value: float) -> dict[str, float]:
    """Each is compared with the best receiver, whose rate is `value`, on the rows of both."""
    named = {re.sub(r"\W+", "_", each.receiver.name.lower()): [each] for each in selection.own}
    if selection.has_memory:
        tried = [each for each in selection.tried if each not in selection.own]
        by_row = [s for s in tried if not s.receiver.reach and not s.receiver.has_feedback]
        linear = selection.best_linear(feedback=selection.capture.alphabet is None)
        named = {"memoryless": by_row, "linear": [linear]} | named
    return {
        f"rate_{name}": value + max(each.gain_over(selection.best)[0] for each in found)
        for name, found in named.items()
    }


def bitwise_metrics(selection: Selection, lengths: np.ndarray, value: float) -> Bitwise:
    """Of the receivers without feedback. `lengths` (n,) are the symbols' own code lengths."""
    capture, edge, rows = selection.capture, selection.edge, selection.validation.rows
    assert capture.alphabet is not None and capture.symbols is not None
    plain, linear = selection.tried[0], selection.best_linear(feedback=False)
    if linear.receiver.reach:
        fronts = selection.equalisers(linear)
        plain = selection.validation.score([Demapper(each, is_plain=True) for each in fronts])
    rates = {"rate_gaussian": value + plain.gain_over(selection.best)[0]}
    chosen, bits = selection.best_of(feedback=False), capture.alphabet.bits

    def bit_rate(scores: ReceiverScores) -> float:
        assert scores.decoded.bit_log_q is not None
        return float((scores.decoded.bit_log_q + lengths[:rows])[edge : rows - edge].mean())

    if bits.size:
        others = [each for each in selection.tried if each.decoded.llrs is not None]
        chosen = max([plain, *others], key=lambda each: bit_rate(each) + 1e-4 * (each is chosen))
    found, inside = selection.validation.whole(chosen), slice(edge, len(capture) - edge)
    assert found.is_wrong is not None
    is_data = capture.is_data[inside]
    ser = Quantity("ser", float(found.is_wrong[inside].sum() / is_data.sum()), unit="")
    if found.bit_log_q is None or found.llrs is None:
        return Bitwise(rates, [ser])
    densities = with_mean_ends(found.bit_log_q + lengths, edge)
    gmi, count = float(densities.mean(dtype=float)), is_data.sum() * bits.shape[1]
    rates |= {"gmi": gmi, "gmi_gaussian": gmi + bit_rate(plain) - bit_rate(chosen)}
    sent = bits.astype(bool)[capture.symbols[inside]]
    errors = ((found.llrs[inside].reshape(sent.shape) < 0) != sent) & is_data[..., None]
    lost = min(-found.bit_log_q[inside].sum(dtype=float), lengths[inside].sum(dtype=float))
    ngmi = Quantity("ngmi", float(1 - lost / count / math.log(2)), unit="")
    ber = Quantity("ber", float(errors.sum() / count), unit="")
    return Bitwise(rates, [ngmi, ber, ser], densities, found.llrs)


def equalised_symbols(selection: Selection, capture: Capture) -> tuple[np.ndarray, Quantity]:
    """x plus noise, and its SNR, 1 / MMSE - 1. `capture` has its sides as they were given."""
    if selection.capture is capture:
        filters = selection.best_of(GaussianReceiver, feedback=False)
        means, unbiased = selection.validation.equalised(filters, len(capture))
    else:
        means = FirEqualiser(capture)(capture).mean
        unbiased = means.copy()
    rows = slice(selection.edge, len(capture) - selection.edge, 1 + len(capture) // MAX_SNR_ROWS)
    is_data = capture[rows].is_data.all(1)
    x, mean, found = (part[rows][is_data].T.astype(float) for part in (capture.x, means, unbiased))
    x, mean = ((part - part.mean(1, keepdims=True)).ravel() for part in (x, mean))
    explained = np.clip((x @ mean) ** 2 / ((x @ x) * (mean @ mean) + 1e-30), 1e-12, 1 - 1e-12)
    unbiased /= max(x @ found.ravel() / (x @ x + 1e-30), 1e-3)
    snr_db = 10 * math.log10(explained / (1 - explained))
    return unbiased, Quantity("snr_db_effective", snr_db, unit="dB")


def impulse_response(selection: Selection, capture: Capture) -> np.ndarray:
    """(lags, dy, dx), centred: the one that was fitted, or else a single tap."""
    fronts = [each.receiver.equaliser for each in (selection.best, *selection.tried)]
    found = [front.response for front in fronts if front and front.response is not None]
    if found and selection.capture is capture:
        return found[0]
    few = capture[:10_000]
    return np.linalg.lstsq(few.x, few.y, rcond=None)[0].T[None]
