"""Raw recordings, made without the code under test, and the SNR of rows that pair up."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import map_coordinates

from semcomm.captures.synchronise import Hints, synchronise
from semcomm.samples import real_columns


def qam(rng, count, streams=1):
    """16-QAM of unit power."""
    return rng.choice([-3, -1, 1, 3], (count, streams, 2)) @ [1, 1j] / np.sqrt(10)


def noisy(rng, signal, snr_db):
    noise = rng.normal(size=(*signal.shape, 2)) @ [1, 1j] * 10 ** (-snr_db / 20)
    return signal + (noise / np.sqrt(2) if np.iscomplexobj(signal) else noise.real)


def waveform(symbols, times, roll_off=0.2, spread=0):
    """Root-raised-cosine pulses that repeat for ever, at times in symbols, with dispersion."""
    f = np.fft.fftfreq(8 * len(symbols), 1 / 8)[:, None]
    pulse = np.cos(np.pi / 2 * ((abs(f) - (1 - roll_off) / 2) / roll_off).clip(0, 1))
    spectrum = np.tile(np.fft.fft(symbols, axis=0), (8, 1)) * pulse
    dense = 8 * np.fft.ifft(spectrum * np.exp(1j * np.pi * spread * f**2), axis=0)
    dense = dense if np.iscomplexobj(symbols) else dense.real
    return np.stack([map_coordinates(one, [8 * times], mode="grid-wrap") for one in dense.T], 1)


def recorded(rng, symbols, ratio, snr_db=14, carrier=0, passes=1, start=0, **pulse):
    """The SNR is that behind a matched filter. The carrier is in cycles for each symbol."""
    times = start + np.arange(int(passes * len(symbols) * ratio)) / ratio
    samples = waveform(symbols, times, **pulse) / np.sqrt(ratio)
    turns = np.exp(2j * np.pi * carrier * times)[:, None] if carrier else 1
    return noisy(rng, samples * turns, snr_db)


def paired(tx, rx, **hints):
    return synchronise(real_columns(tx, "tx"), real_columns(rx, "rx"), Hints(**hints))


def numbers(capture):
    return {quantity.metric: quantity.value for quantity in capture.quantities}


def snr_db(capture, reach=8):
    """Behind one fixed least-squares equaliser, which any drift or slip would spoil."""
    taps = sliding_window_view(capture.y, 2 * reach + 1, 0).reshape(len(capture.y) - 2 * reach, -1)
    taps, x = taps - taps.mean(0), capture.x[reach:-reach] - capture.x.mean(0)
    error = x - taps @ np.linalg.solve(taps.T @ taps, taps.T @ x)
    share = np.square(error).sum() / np.square(x).sum() / (1 - taps.shape[1] / len(taps))
    return 10 * np.log10(1 / share - 1)
