"""Signals as channels (channels, time), and their values between the samples."""

import functools
import math
from collections.abc import Callable

import numpy as np
import scipy  # loads scipy.signal, which is slow to import, only when it is used
from scipy import fft

from semcomm.receivers.series import as_complex, as_real

Reader = Callable[[int, int], np.ndarray]  # (first sample, count) -> (channels, count)


def as_channels(columns: np.ndarray, is_complex: bool) -> np.ndarray:
    """(time, columns) -> (channels, time), where a complex channel is two adjacent columns."""
    return (as_complex(columns) if is_complex else columns).T


def as_columns(channels: np.ndarray) -> np.ndarray:
    return as_real(channels.T)


def padded_reader(columns: np.ndarray, convert: Callable[[np.ndarray], np.ndarray]) -> Reader:
    """Reads rows of a recording, converted to channels. It is zero beyond both ends."""

    def read(first: int, count: int) -> np.ndarray:
        start = min(max(first, 0), len(columns) - 1)
        found = convert(columns[start : max(first + count, start + 1)])
        if found.shape[1] == count and start == first:
            return found
        padded = np.zeros((len(found), count), found.dtype)
        if 0 <= (place := start - first) < count:
            padded[:, place : place + found.shape[1]] = found
        return padded

    return read


def phasors(start: float, step: float, count: int) -> np.ndarray:
    """exp(2πj (start + step k)) for k below `count`, with both in cycles."""
    angles = (2 * np.pi * ((start + step * np.arange(count)) % 1)).astype(np.float32)
    return np.cos(angles) + 1j * np.sin(angles)


@functools.lru_cache(4)
def _chirp_z(bins: int, count: int, step: float, size: int) -> "scipy.signal.ZoomFFT":
    return scipy.signal.ZoomFFT(bins, [0, -count * step], count, fs=size)


def resampled(
    read: Reader, start: float, step: float, count: int, carrier: float = 0.0, margin: int = 32
) -> np.ndarray:
    """y(t) exp(-2πj carrier t) at t = start + step k, for k below `count`: (channels, count).

    Times are in samples. The interpolation is ideal, by a chirp z-transform of the band around the
    carrier that the new rate can hold, and reads `margin` more steps on each side. A real signal
    stays real without a carrier; with one, it gives the complex envelope of that sideband.
    """
    turns = phasors(-carrier * start, -carrier * step, count) if carrier else 1
    if step == 1 and start == round(start):
        samples = read(round(start), count)
        if np.iscomplexobj(samples) or not carrier:
            return samples * turns
    first = math.floor(start - margin * step)
    size = fft.next_fast_len(math.ceil((count + 2 * margin) * step) + 2)
    samples = read(first, size)
    width = min(size, int(size / step))
    bins = round(carrier * size) - width // 2 + np.arange(width)
    band = fft.fft(samples)[:, bins % size] * phasors(0, (start - first) / size, width)
    if np.isrealobj(samples) and carrier:
        band *= (bins * carrier > 0) & (np.abs(bins) < size / 2)
    found = _chirp_z(width, count, step, size)(band) / size
    found *= phasors(bins[0] * (start - first) / size, bins[0] * step / size, count) * turns
    found = found.astype(band.dtype)
    return found.real if np.isrealobj(samples) and not carrier else found


def advanced(series: np.ndarray, lag: float | np.ndarray) -> np.ndarray:
    """Place t of (..., time) takes the value at t + lag, circularly. Lags broadcast over `...`."""
    angles = 2j * np.pi * np.multiply.outer(lag, fft.fftfreq(series.shape[-1]))
    return fft.ifft(fft.fft(series) * np.exp(angles).astype(np.complex64))
