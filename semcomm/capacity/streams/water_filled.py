"""The capacity of a black box that is linear with Gaussian noise, by water-filling on its model."""

import math

import numpy as np

from semcomm.capacity.streams.linear import LinearFit, Samples, best_spectrum, gaussian_rates
from semcomm.capacity.streams.processes import GaussianProcess
from semcomm.capacity.streams.repeats import repeatable_rates
from semcomm.capacity.streams.residuals import MAX_MISFIT
from semcomm.capacity.streams.sender import Scored, Sender
from semcomm.estimate import Estimate
from semcomm.result import Quantity, Trial

FREQUENCIES, TAPS = 4096, 1025


def _inputs(sender: Sender, process: GaussianProcess, rows: int) -> np.ndarray:
    calls, length = sender.framing.layout(rows)
    return process.draw(calls * length, sender.random).inputs.reshape(calls, length, -1)


def gaussian_calls(sender: Sender, process: GaussianProcess, rows: int) -> Samples:
    """New calls, as the samples of one state."""
    x, y = sender.calls(_inputs(sender, process, rows))
    return x[None], y[None]


def water_filled(start: GaussianProcess, fit: LinearFit, taps: int) -> GaussianProcess:
    return start.with_spectrum(best_spectrum(fit.gains(FREQUENCIES), start.power)[0], taps)


def _missed_signal(sender: Sender, fit: LinearFit, process: GaussianProcess) -> float:
    """Nats of the residuals that come again with the same inputs, and so are no noise."""
    x = _inputs(sender, process, sender.search_rows // 2)
    runs = [[side[None] for side in sender.calls(x)] for _ in range(2)]
    one, other = (fit.signal_and_noise(*run)[1][..., fit.is_noisy] for run in runs)
    return float(
        repeatable_rates(*(side.reshape(-1, side.shape[3]) for side in (one, other))).sum()
    )


def by_linear_model(
    sender: Sender, white: GaussianProcess, first: Samples, fit: LinearFit
) -> Scored | None:
    """None unless the model fits the `first` stream, which is white, and a water-filled one."""
    if fit.misfit(*first) >= MAX_MISFIT:
        return None
    process = water_filled(white, fit, TAPS)
    second = gaussian_calls(sender, process, sender.final_rows // 4)
    fit = LinearFit([first, second], fit.reach * 3 // 2)  # more rows can afford more taps
    misfit = fit.misfit(*second)
    if sender.can_search(sender.search_rows + (sender.channel.block or 0)):
        misfit += _missed_signal(sender, fit, white)
    if misfit >= MAX_MISFIT:
        return None
    process = water_filled(white, fit, TAPS)
    rest = gaussian_calls(sender, process, sender.final_rows)
    fit = LinearFit([first, second, rest], fit.reach)
    gains, spectrum = fit.gains(FREQUENCIES), process.spectrum(FREQUENCIES)
    rate, upper = float(gaussian_rates(gains, spectrum)[0]), best_spectrum(gains, process.power)[1]
    # The variance of the information density is Σ SNR / (1 + SNR), over the parallel channels.
    snr = np.linalg.eigvals(gains @ spectrum).real.clip(min=0)
    stderr = math.sqrt((snr / (1 + snr)).sum(2).mean() / fit.rows)
    overfit = fit.weights / (2 * fit.rows)
    above = max(0.0, upper - rate) + 2 * (overfit + misfit)
    estimate = Estimate(rate - overfit, stderr, 2 * overfit, above)
    note = (
        f"The input is {process}, water-filled over a linear model with Gaussian noise, whose "
        "residuals pass their checks."
    )
    trial = Trial(sender.seed, estimate, [Quantity("upper_estimate", upper, stderr)])
    return Scored(process, trial, (note,))
