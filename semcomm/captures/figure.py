"""One figure of a capture: its constellation, its response, and its rate against time."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semcomm.reports.drawing import finish, new_panels, styled

if TYPE_CHECKING:
    from semcomm.captures.result import CaptureResult

WIDTH = 9.0  # inches
MAX_POINTS, STRETCHES = 200_000, 50
FLOOR_DB = -50


def _constellation(axes: Axes, result: "CaptureResult") -> None:
    symbols = result.symbols[:: 1 + result.symbols.size // MAX_POINTS].ravel()
    axes.set_title(f"Equalised symbols: {result['snr_db_effective']:.1f} dB")
    axes.grid(False)
    if not np.iscomplexobj(symbols):
        axes.hist(symbols, 120, range=tuple(np.quantile(symbols, [0.001, 0.999])))
        axes.set(xlabel="Level", ylabel="Symbols")
        return
    centre = symbols.mean()
    radius = 1.1 * np.quantile(
        np.abs(np.r_[(symbols - centre).real, (symbols - centre).imag]), 0.998
    )
    limits = [(part - radius - 1e-9, part + radius + 1e-9) for part in (centre.real, centre.imag)]
    bins = int(np.clip(len(symbols) ** 0.5, 60, 200))
    axes.hist2d(symbols.real, symbols.imag, bins=bins, range=limits, cmin=1, rasterized=True)
    axes.set(xlabel="In phase", ylabel="Quadrature", aspect="equal")


def _impulse_response(axes: Axes, taps: np.ndarray) -> None:
    energy = np.square(taps).sum((1, 2))
    levels = 10 * np.log10(energy / (energy.max() + 1e-30) + 1e-12).clip(min=FLOOR_DB / 10)
    lags = np.arange(len(taps)) - len(taps) // 2
    axes.vlines(lags, FLOOR_DB, levels, linewidth=float(np.clip(100 / len(taps), 0.4, 2)))
    shown = np.r_[0, lags[levels > FLOOR_DB]]
    axes.set(xlim=(shown.min() - 4, shown.max() + 4), ylim=(FLOOR_DB, 3), title="Impulse response")
    axes.set(xlabel="Lag, symbols", ylabel="Power, dB")


def _frequency_response(axes: Axes, taps: np.ndarray) -> None:
    """Of the first signal sent, summed over the received columns."""
    signal = taps[..., 0] - 1j * taps[..., 1] if taps.shape[2] % 2 == 0 else taps[..., 0]
    size = max(256, 4 * len(taps))
    power = np.fft.fftshift(np.square(np.abs(np.fft.fft(signal, size, axis=0))).sum(1))
    levels = 10 * np.log10(power / (power.mean() + 1e-30) + 1e-12).clip(min=FLOOR_DB / 10)
    axes.plot(np.fft.fftshift(np.fft.fftfreq(size)), levels)
    axes.set(ylim=(min(-6, levels.min() - 1), max(3, levels.max() + 1)), title="Frequency response")
    axes.set(xlabel="Cycles for each symbol", ylabel="Gain, dB")


def _rate_in_time(axes: Axes, result: "CaptureResult") -> None:
    count = min(STRETCHES, len(result.densities), max(5, result.densities.size // 200))
    parts = np.array_split(result.densities, count)
    rates = [part.mean() for part in parts]
    axes.stairs(rates, np.cumsum([0, *map(len, parts)]), baseline=None, linewidth=1.1)
    top = 1.15 * max(*rates, 0.01)
    axes.axhspan(result.low, min(result.high, top), color="C1", alpha=0.3, linewidth=0)
    axes.axhline(result.value, color="C1", linewidth=0.8)
    flag = f", {result.flag}" * bool(result.flag)
    axes.set(ylim=(min(0, *rates), top), title=f"Rate: {result.value:.3f} {result.unit}{flag}")
    axes.set(xlabel="Symbol", ylabel=f"{result.unit.capitalize()} for each symbol")


def capture_figure(result: "CaptureResult") -> Figure:
    with styled():
        figure, (points, lags, frequencies, times) = new_panels(4, WIDTH, 4)
        figure.set_figheight(2.3)
        _constellation(points, result)
        _impulse_response(lags, result.response)
        _frequency_response(frequencies, result.response)
        _rate_in_time(times, result)
        finish(figure)
    return figure
