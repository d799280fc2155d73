"""Whether rows depend on their neighbours, and how far the received rows lag the sent ones."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft

from semcomm.captures.correlation import innovations
from semcomm.captures.framing import period_of
from semcomm.captures.guesses import AT_GIVEN_RATIO
from semcomm.captures.resampling import as_channels, as_columns
from semcomm.captures.search import MIN_PERIOD, PIECE, Search, confirmed_lag
from semcomm.fitting.scaling import standardised

ROWS = 2**15  # that are tested
MAX_COLUMNS = 4  # of each side, for the tests that pair columns
MAX_LAG = 64  # of the tests for dependence
FALSE_ALARM = 1e-9  # for each lag and pair of series, by Bernstein's inequality
NEGLIGIBLE = 0.02  # a correlation that is worth 0.0002 nats
ROWS_PER_CELL = 40


class Memory(NamedTuple):
    in_input: bool = False  # x follows its own past
    in_channel: bool = False  # y depends on other rows, beyond what its own x says
    delay: int = 0

    def __bool__(self) -> bool:
        return self.in_input or self.in_channel

    def __str__(self) -> str:
        found = ["x follows its own past"] * self.in_input
        found += ["y depends on neighbouring rows"] * self.in_channel
        if self.delay:
            found.append(
                f"y comes {abs(self.delay):,} rows {'late' if self.delay > 0 else 'early'}"
            )
        return ", and ".join(found) or "the rows are independent"


def _levels(columns: np.ndarray) -> np.ndarray:
    """Values squeezed into (-1, 1) around their median, so that outliers can't dominate."""
    sample = columns[:: 1 + len(columns) // ROWS]
    low, centre, high = np.quantile(sample, [0.2, 0.5, 0.8], axis=0)
    scale = np.where(high > low, high - low, np.abs(sample - centre).max(0) + 1e-300)
    return np.tanh((columns - centre) / scale)


def _level_and_size(columns: np.ndarray) -> np.ndarray:
    levels = standardised(_levels(columns))
    return np.hstack([levels, standardised(np.abs(levels))])


def _threshold(a: np.ndarray, b: np.ndarray, rows: int | np.ndarray) -> np.ndarray:
    """The correlation that chance stays under, for standardised series. Rare values raise it."""
    surprise = -math.log(FALSE_ALARM)
    largest = np.abs(a).max(0) * np.abs(b).max(0)
    skew = surprise * largest / (3 * rows)
    return np.maximum(NEGLIGIBLE, skew + np.sqrt(skew**2 + 2 * surprise / rows))


def _correlations(a: np.ndarray, b: np.ndarray, lags: int) -> np.ndarray:
    """(2 lags + 1, ...): the mean of a[t] b[t + lag], for lag from -lags to lags."""
    size = fft.next_fast_len(len(a) + lags, real=True)
    spectra = [fft.rfft(side.astype(np.float32), size, axis=0) for side in (a, b)]
    circular = fft.irfft(spectra[0].conj() * spectra[1], size, axis=0) / len(a)
    return np.concatenate([circular[size - lags :], circular[: lags + 1]])


def _are_related(a: np.ndarray, b: np.ndarray) -> bool:
    """At any short lag but 0. The series (n, ...) broadcast against each other."""
    lags = min(MAX_LAG, len(a) // 10)
    found = np.delete(_correlations(a, b, lags), lags, 0)
    return bool((np.abs(found) > _threshold(a, b, len(a))).any())


def correlation_time(columns: np.ndarray) -> float:
    """Rows for each independent one: 1 + 2 Σ ρ(lag), up to where ρ fades, in the slowest column."""
    series = _level_and_size(columns[: 8 * ROWS, : 4 * MAX_COLUMNS])
    lags = len(series) // 4
    found = _correlations(series, series, lags)[lags + 1 :]
    return float(1 + 2 * (found * np.logical_and.accumulate(found > NEGLIGIBLE)).sum(0).max())


def _surprises(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Series that a memoryless channel leaves independent: what each y has beyond its own x."""
    design = np.c_[standardised(x), np.ones(len(x))]
    y = standardised(y)
    residual = y - design @ np.linalg.lstsq(design, y, rcond=None)[0]
    residual[:, residual.std(0) < 1e-6] = 0  # rounding, on a noiseless channel
    bins = max(2, int((len(x) / ROWS_PER_CELL) ** (1 / x.shape[1])))
    cells = [
        np.searchsorted(np.quantile(column, np.arange(1, bins) / bins), column)
        + np.searchsorted(np.quantile(column, np.arange(1, bins) / bins), column, "right")
        for column in x.T
    ]

    def beyond_x(series: np.ndarray) -> np.ndarray:
        left = series - pd.DataFrame(series).groupby(cells).transform("mean").to_numpy()
        return left * (left.std(0) > 1e-6 * series.std(0))

    levels = _levels(beyond_x(residual))
    # A drifting gain or phase shows in the products.
    products = (levels[:, :, None] * _levels(x)[:, None]).reshape(len(x), -1)
    return standardised(beyond_x(np.hstack([levels, np.abs(levels), products])))


def noise_time(x: np.ndarray, y: np.ndarray) -> float:
    """The correlation time of what y has beyond its own x."""
    return correlation_time(_surprises(*(s[:ROWS, :MAX_COLUMNS].astype(float) for s in (x, y))))


def _with_products(columns: np.ndarray) -> np.ndarray:
    """Levels, sizes and products of columns. A fade that rx also holds shows only in those."""
    levels = _levels(columns[:ROWS, : 4 * MAX_COLUMNS].astype(float))
    one, other = np.triu_indices(min(levels.shape[1], 2 * MAX_COLUMNS), 1)
    return innovations(np.hstack([levels, np.abs(levels), levels[:, one] * levels[:, other]]).T).T


def _turns(grid: np.ndarray) -> np.ndarray:
    """(·, 2): how each complex column changes from row to row, whatever its own phase."""
    levels = as_channels(standardised(grid[: 2 + 2 * ROWS // grid.shape[1]].astype(float)), True)
    return as_columns((levels[:, 1:] * levels[:, :-1].conj()).reshape(1, -1))


def are_related_rows(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether each row of y shows a trace of the same row of x. A grid's columns are pooled."""
    is_grid = x.shape == y.shape and x.shape[1] > 4 * MAX_COLUMNS and x.shape[1] % 2 == 0
    if is_grid and are_related_rows(_turns(x), _turns(y)):
        return True
    sent, received = _with_products(x), _with_products(y)
    spectra = [np.square(np.abs(fft.rfft(side, axis=0))) / len(side) for side in (sent, received)]
    # Bartlett's formula: series that share a spectrum are worth fewer independent rows.
    rows = len(sent) / (spectra[0].T @ spectra[1] / len(spectra[0])).clip(min=1)
    found = np.abs(sent.T @ received) / len(sent)
    return bool((found > _threshold(sent[:, :, None], received[:, None], rows)).any())


def find_delay(x: np.ndarray, y: np.ndarray) -> int:
    """The lag, up to half the rows, at which y[t + lag] follows x[t] most clearly; or 0."""
    x, y = x[:PIECE], y[:PIECE]
    period = period_of(x)
    if period < MIN_PERIOD:
        return 0
    search = Search([x[:period]], y, ratio=1)
    match = search.first_match(AT_GIVEN_RATIO[0], is_near=True)
    if match is None and not are_related_rows(x[: len(y)], y[: len(x)]):
        efforts = [e for e in AT_GIVEN_RATIO if x.shape[1] <= MAX_COLUMNS or not e.is_linear]
        matches = (search.first_match(e, is_near) for e in efforts for is_near in (True, False))
        match = next(filter(None, matches), None)
    if match is None:
        return 0
    lag = round(match.clock.sample - match.clock.symbol) + (confirmed_lag(match) or 0)
    return (lag + period // 2) % period - period // 2


def is_sorted(columns: np.ndarray) -> bool:
    """Whether a column never turns back, as in a swept input or a table grouped by label."""
    steps = np.diff(columns[:: 1 + len(columns) // (8 * ROWS)], axis=0)
    return bool(np.any((steps.min(0) < 0) != (steps.max(0) > 0)))


def find_memory(x: np.ndarray, y: np.ndarray) -> Memory:
    """For rows x (n, dx) and y (n, dy) in time order. Sorted rows aren't, and have no memory."""
    if is_sorted(x) or is_sorted(y):
        return Memory()
    delay = find_delay(x, y)
    x, y = (side[:ROWS, : 4 * MAX_COLUMNS].astype(float) for side in (x, y))
    sent = _level_and_size(x)
    in_input = _are_related(sent, sent)
    if x.shape[1] > MAX_COLUMNS:  # too many for cells, so only y's own past is tested
        received = _level_and_size(y)
        return Memory(in_input, bool(delay) or _are_related(received, received), delay)
    left = _surprises(x, y[:, :MAX_COLUMNS])
    own = left[:, : 2 * min(MAX_COLUMNS, y.shape[1])]
    in_channel = _are_related(left, left) or _are_related(sent[:, :, None], own[:, None])
    return Memory(in_input, bool(delay) or in_channel, delay)
