"""The information rate of a capture: what was sent and what was received, in time order."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import torch

from semcomm.captures.framing import as_numbers
from semcomm.captures.result import CaptureResult
from semcomm.captures.synchronise import Hints, Synchronised, synchronise
from semcomm.errors import require
from semcomm.parts import Range, Seed, checked
from semcomm.receivers.base import Receiver
from semcomm.receivers.rate import ReceiverOutput, receive
from semcomm.result import require_unit
from semcomm.runs.device import library_call
from semcomm.samples import Samples, checked_capture

NOT_FOUND = (
    "No trace of tx was found in rx, so the rate is unknown. They may be unrelated, or not the "
    "signals that were meant."
)
MIN_TRACE = 0.005  # nats


def _given_side(found: ReceiverOutput, x: np.ndarray, z: np.ndarray, **keys: Any) -> ReceiverOutput:
    """I(X; Y | Z) = I(X; Y, Z) - I(X; Z). The last is 0 unless the sender adapts to z."""
    seed, whole = found.trial.seed, found.trial.estimate
    if receive(x, z, seed, has_memory=False, quick=True, **keys).trial.estimate.low < MIN_TRACE:
        return found
    known = receive(x, z, seed, has_memory=False, **keys).trial.estimate
    rates = {name: rate - known.value for name, rate in whole.achievable.items()}
    estimate = replace(whole.minus(known), achievable=rates)
    return found._replace(
        trial=found.trial._replace(estimate=estimate),
        densities=found.densities - known.value,
        notes=(*found.notes, "tx depends on z, and what z alone tells of it isn't counted."),
    )


def _reception(
    capture: Synchronised, z: np.ndarray | None, seed: int, **keys: Any
) -> ReceiverOutput:
    pattern: dict[str, Any] = {
        "labelled": capture.labelled,
        "rows": capture.rows,
        "period": capture.period,
    }
    found = receive(capture.x, capture.y, seed, z=z, **pattern, **keys)
    if z is not None:
        found = _given_side(found, capture.x, z, **pattern)
    estimate = found.trial.estimate
    if not capture.is_found and estimate.value < MIN_TRACE + 4 * estimate.stderr:
        estimate = replace(estimate, above=math.inf, flag="unaligned")
        found = found._replace(trial=found.trial._replace(estimate=estimate), notes=(NOT_FOUND,))
    return found


def capture_rate(
    samples: Samples,
    seeds: Sequence[int],
    device: torch.device | str = "cpu",
    receivers: Sequence[Receiver] = (),
    **hints: Any,
) -> CaptureResult:
    """In nats, with a trial for each seed. The arrays are those of the first."""
    z = None if samples.z is None else as_numbers(samples.z)
    capture = synchronise(as_numbers(samples.x), as_numbers(samples.y), Hints(**hints), z=z)
    if z is not None:
        require(not capture.is_swapped, "with z, the side that was sent must come first")
        z = z[capture.rows]
    first = _reception(capture, z, seeds[0], receivers=receivers, device=device)
    others = [
        _reception(capture, z, s, receivers=receivers, device=device).trial for s in seeds[1:]
    ]
    return CaptureResult.from_trials(
        [first.trial, *others],
        "rate",
        share_samples=True,
        quantities=capture.quantities,
        notes=(*capture.notes, *first.notes),
        **CaptureResult.arrays_of(first, capture.rows),
    )


@library_call()
@checked
def information_rate(
    tx: Any,
    rx: Any,
    z: Any = None,
    *,
    unit: str = "nats",
    samples_per_symbol: Annotated[float | None, Range(1e-3, 1e4)] = None,
    delay: float | None = None,
    bits_per_symbol: Annotated[int | None, Range(1, 16)] = None,
    receivers: Sequence[Any] = (),
    seed: Seed = 0,
) -> CaptureResult:
    """The rate lim I(X₁…Xₙ; Y₁…Yₙ | Z) / n of a capture, for each symbol sent.

    The signal is found in the recording, and receivers of growing power are tried until one passes
    its checks. The value is what the best one achieves on symbols that it never saw.

    Args:
        tx: What was sent, in time order: symbols, their numbers or bits, a waveform, or an OFDM
            grid of symbols by subcarriers. An array, a DataFrame or the path of a file; real or
            complex; with a column for each polarisation.
        rx: The recording, in the same forms, of any length and at any sample rate.
        z: What else the receiver knows, such as a fade, with a row for each row of tx.
        unit: `nats` or `bits`.
        samples_per_symbol: A hint: the nominal sample rate of rx over the symbol rate.
        delay: A hint: the symbols by which rx lags tx.
        bits_per_symbol: A hint, where tx is one stream of bits.
        receivers: Instances of `Receiver` that compete with the built-in ones.
        seed: Of the networks.

    Returns:
        The rate with its interval, further metrics such as `gmi` and `ber`, the equalised symbols
        and the log ratios.

    References:
        D. M. Arnold, H.-A. Loeliger, P. O. Vontobel, A. Kavčić and W. Zeng, "Simulation-based
        computation of information rates for channels with memory", IEEE Transactions on
        Information Theory 52(8), 2006.

    Examples:
        >>> import semcomm
        >>> bits = np.random.default_rng(0).integers(2, size=2000)
        >>> result = semcomm.information_rate(bits, np.roll(bits, 3), unit="bits")
        >>> round(result.value, 2), round(result["delay"])
        (1.0, 3)
    """
    require_unit(unit)
    hints = Hints(samples_per_symbol, delay, bits_per_symbol)._asdict()
    return capture_rate(checked_capture(tx, rx, z), [seed], "cpu", receivers, **hints).in_unit(unit)
