"""Evidence for the top of an interval: nats that a better receiver could gain over a given one.

If q is the true posterior, the slopes of ln q in its location and scale have mean zero given
anything that the receiver may know. Rao's score test regresses them on features of y and of the
earlier inputs. Its statistic, less what chance gives, over 2 n, is to second order the gain of a
receiver that also used those features.
"""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy import fft, linalg, special

from semcomm.fitting.scaling import whitening
from semcomm.receivers.capture import Capture
from semcomm.receivers.equaliser import FirEqualiser, RateCurve
from semcomm.receivers.gains import applied
from semcomm.receivers.series import correlations, delayed, past_sums, wiener_gains, windows

MAX_COLUMNS = 8  # of y, for the tests over many lags
NEAR, MAX_LAG = 3, 8192
SCORED_ROWS = 2**14
DRIFT_SPANS, BURST_SPANS = (1, 6, 48, 512), (2, 16, 128)
RANDOM_FEATURES = 24
ROWS_PER_FEATURE = 8
CHANCE_DEVIATIONS = 3.5
VARIANCE_FLOOR = 0.1
STRETCHES = 40
BAND, FALSE_LINES = 256, 1e-4  # frequencies of one level; lines that chance gives in a capture


def _random_features(columns: np.ndarray) -> np.ndarray:
    """Random Fourier features at several scales, which span smooth functions of the columns."""
    random, width = np.random.default_rng(0), columns.shape[1]
    weights = random.normal(size=(width, RANDOM_FEATURES)) * np.geomspace(0.7, 4, RANDOM_FEATURES)
    weights = (weights / width**0.5).astype(np.float32)
    return np.cos(columns @ weights + random.uniform(0, 7, RANDOM_FEATURES).astype(np.float32))


def _features(capture: Capture, equalised: np.ndarray, has_memory: bool) -> dict[str, np.ndarray]:
    """By the fault that they would show. Row t depends on y, and on the inputs before t."""
    x, y = capture.x, capture.y
    row = np.c_[equalised, y]
    found = {"nonlinearity": np.c_[row, np.square(y), _random_features(row)]}
    if not has_memory:
        return found
    lags = [lag for k in range(1, NEAR + 1) for lag in (k, -k)]
    earlier = [delayed(x, lag) for lag in range(1, NEAR + 2)]
    near = [delayed(y, lag) for lag in lags[: max(2, 24 // max(1, y.shape[1]))]]
    near += [delayed(equalised, lag) for lag in lags[: max(2, 16 // x.shape[1])]]
    found["interference"] = np.hstack([row, *earlier, *near])
    around = np.c_[equalised, earlier[0], delayed(equalised, -1), delayed(y, -1)[:, :MAX_COLUMNS]]
    found["nonlinear interference"] = _random_features(around)
    design, drifts, bursts = np.c_[x, np.ones(len(x), np.float32)], [], []
    for series in (part[:, :4] for part in (equalised, y) if part.size):
        slopes = np.linalg.lstsq(design.T @ design, design.T @ series, rcond=None)[0]
        left = series - design @ slopes
        left, series = np.asfortranarray(left), np.asfortranarray(series)
        products, energy = (x.T[:4, None] * left.T).T, np.square(left).sum(1)
        for span in DRIFT_SPANS:
            drifts.append(applied(past_sums(products, span).mT, series))
        bursts += [np.log(past_sums(energy, s) + 0.1 * energy.mean() + 1e-9) for s in BURST_SPANS]
    return found | {"drift": np.hstack(drifts), "bursts": np.stack(bursts, 1)}


def _score_test(slopes: np.ndarray, features: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each group of features, Rao's statistic and its degrees of freedom."""
    most = max(2, len(slopes) // ROWS_PER_FEATURE // len(features))
    groups = [part[:, :most] for part in features.values()]
    joined = np.ones((1 + sum(part.shape[1] for part in groups), len(slopes)), np.float32)
    np.concatenate([part.T for part in groups], out=joined[1:])
    joined[1:] -= joined[1:].mean(1, keepdims=True)
    ends = np.cumsum([1, *(part.shape[1] for part in groups)])
    found = {name: np.zeros(2) for name in features}
    for slope in slopes.T.astype(np.float32, order="C"):
        # Without a floor on the variance, rows that are all but certain would count as evidence.
        terms = joined * np.sqrt(np.square(slope) + VARIANCE_FLOOR * np.square(slope).mean())
        gram, sums = (terms @ terms.T).astype(float), (joined @ slope).astype(float)
        scale = 1 / np.sqrt(gram.diagonal() + 1e-20)
        gram, sums = gram * scale * scale[:, None] + 1e-4 * np.eye(len(gram)), sums * scale
        for name, first, last in zip(features, ends, ends[1:], strict=False):
            kept = np.r_[0, first:last]
            solved = linalg.solve(gram[np.ix_(kept, kept)], sums[kept], assume_a="sym")
            found[name] += sums[kept] @ solved, len(kept)
    return found


def _white(columns: np.ndarray) -> np.ndarray:
    covariance = torch.from_numpy(columns.T @ columns / len(columns))
    white = whitening(covariance, 1e-6 * covariance.diagonal().max() + 1e-30)
    return (columns @ white.numpy()).astype(np.float32)


def _innovations(capture: Capture, columns: np.ndarray) -> np.ndarray:
    alone = replace(capture.without_outputs(), x=columns[:, :MAX_COLUMNS])
    return _white(alone.x - FirEqualiser(alone[:4000], taps=32)(alone, True).mean)


def _distant_interference(capture: Capture, misses: np.ndarray) -> float:
    """From correlations with y at any lag, and with the earlier inputs, that stand out."""
    lags = min(MAX_LAG, len(capture) // 4, capture.distinct_rows // 2)
    misses, distances, found = _white(misses[:, :MAX_COLUMNS]), np.arange(-lags, lags + 1), []
    for series, is_tested in ((capture.y, abs(distances) > NEAR), (capture.x, distances < -NEAR)):
        if not series.size:
            continue
        energy = np.square(correlations(misses, _innovations(capture, series), lags))
        energy = energy.mean((1, 2))[is_tested] / len(misses), energy[0].size
        # Outputs that are heavy-tailed or still coloured widen what chance gives.
        gains = wiener_gains(energy[0] / 1.2, max(1, energy[1] // 2))
        found.append(energy[1] * float((energy[0] - 1) @ (gains > 0)) / (2 * len(misses)))
    return max(found)


def _periodic_fault(capture: Capture, slopes: np.ndarray, equalised: np.ndarray) -> float:
    """From lines in the spectrum of the scores for a gain, an offset and a noise level.

    A gain that repeats within tens of symbols changes too fast for the test of drift. Under a
    repeated pattern even the true posterior's scores have lines, so nothing is tested there.
    """
    if len(capture) > capture.period or len(capture) < 2 * BAND:
        return 0.0
    misses = slopes[..., :-1].reshape(len(capture), -1)[:, :4]
    products = (misses[:, :, None] * equalised[:, None, :4]).reshape(len(capture), -1)
    scores = np.c_[products, misses, slopes[..., -1].sum(1)]
    count = scores.shape[1]
    energy = np.square(np.abs(fft.rfft(_white(scores - scores.mean(0)), axis=0)[1:])).sum(1)
    # Each band's median stands for chance, since the scores may be coloured.
    bands = np.array_split(energy, len(energy) // BAND)
    energy = np.concatenate([band / (np.median(band) + 1e-30) for band in bands])
    energy *= special.gammaincinv(count, 0.5)
    is_line = energy > special.gammainccinv(count, FALSE_LINES / len(energy))
    return float((energy[is_line] - count).sum() / len(capture))


def residual_gains(
    capture: Capture, slopes: np.ndarray, equalised: np.ndarray, has_memory: bool
) -> dict[str, float]:
    """Nats for each row that each kind of fault leaves unused, beyond what chance would show."""
    misses = slopes[..., :-1].reshape(len(capture), -1)
    distant = _distant_interference(capture, misses) if has_memory else 0.0
    periodic = _periodic_fault(capture, slopes, equalised) if has_memory else 0.0
    few = slice(SCORED_ROWS)
    capture, slopes, equalised = capture[few], slopes[few], equalised[few]
    shared = _features(capture, equalised, has_memory)
    totals: dict[str, np.ndarray] = {}
    rows, streams, width = len(capture), capture.streams, slopes.shape[2] - 1
    for stream in range(streams):
        features, own = dict(shared), slice(stream * width, (stream + 1) * width)
        if capture.alphabet is not None:
            soft = capture.x[:, own] - slopes[:, stream, :-1]
            distance = np.square(equalised[:, own] - soft).sum(1, keepdims=True)
            distance = np.log(distance + distance.mean() + 1e-9)
            features["nonlinearity"] = np.c_[soft, distance, distance**2, shared["nonlinearity"]]
        responses = np.c_[_white(slopes[:, stream, :-1]), slopes[:, stream, -1]]
        for name, found in _score_test(responses, features).items():
            totals[name] = totals.get(name, 0) + found
    gains = {
        name: max(0.0, statistic - count - CHANCE_DEVIATIONS * math.sqrt(2 * count)) / (2 * rows)
        for name, (statistic, count) in totals.items()
    }
    return gains | {"distant interference": distant, "a periodic change": periodic}


def _stretches(series: np.ndarray) -> np.ndarray:
    """(stretches, rows of each, ...)."""
    count = int(np.clip(len(series) // 200, 2, STRETCHES))
    return series[: len(series) // count * count].reshape(count, -1, *series.shape[1:])


def unsteadiness(surprises: np.ndarray) -> float:
    """Nats by which some stretches of time surprise the receiver more or less than it expects."""
    parts = _stretches(surprises)
    chance = 4.5 * np.maximum(parts.std(1), surprises.std()) / parts.shape[1] ** 0.5
    return float((np.abs(parts.mean(1)) - chance).clip(min=0).mean())


def lost_signal(densities: np.ndarray, y: np.ndarray) -> float:
    """Nats that are missing where a stream carries nothing for a time, though y is still strong.

    `densities` is (n, streams). That is how lost samples or a missed polarisation look.
    """
    rates, powers = _stretches(densities).mean(1), np.square(_stretches(y)).mean((1, 2))
    usual = np.quantile(rates, 0.8)
    chance = 5 * densities.std() / (len(densities) / len(rates)) ** 0.5
    is_lost = (rates < min(0.25 * usual, usual - chance)) & (powers > 0.5 * np.median(powers))[
        :, None
    ]
    return float(((usual - rates) * is_lost).sum(1).mean())


def has_unexplained_data(capture: Capture, misses: np.ndarray) -> bool:
    """Whether x is poorly known along some axis, while y holds more of what looks like symbols.

    Symbols have lighter tails than noise. That is how an interleaver or a scrambler looks.
    `misses` (n, dx) are x less its posterior mean.
    """
    if np.linalg.eigvalsh(misses.T @ misses / len(misses))[-1] < 0.5:
        return False
    sent = windows(capture.x, 8, 8).reshape(len(misses), -1)
    design = np.c_[sent, np.ones(len(sent))]
    y = capture.y[:, : capture.y.shape[1] - capture.side_columns]
    left = y - design @ np.linalg.lstsq(design.T @ design, design.T @ y, rcond=None)[0]
    left = np.c_[left, _white(left)]
    kurtosis = np.mean(left**4, 0) / (np.mean(left**2, 0) ** 2 + 1e-30)
    is_large = left.std(0) > 0.1
    return bool((kurtosis[is_large] < 3 - 0.02 - 4 * math.sqrt(24 / len(left))).any())


def rate_curve(capture: Capture) -> RateCurve:
    """The rate of this input on a Gaussian channel, for each real dimension, against the SNR."""
    if capture.alphabet is None:
        return lambda snrs: np.log1p(snrs.clip(min=0)) / 2
    points, prior = capture.points.astype(np.float32), capture.alphabet.source.marginal
    random, grid = np.random.default_rng(0), np.geomspace(0.01, 1e5, 29, dtype=np.float32)
    sent = random.choice(len(points), int(np.clip(2**17 // len(points), 500, 3000)), p=prior)
    noise = random.normal(size=points[sent].shape).astype(np.float32)
    gaps = points[sent][:, None] - points
    distances, overlaps = np.square(gaps).sum(2) / 2, np.einsum("nmd,nd->nm", gaps, noise)
    log_prior = np.log(prior).astype(np.float32)
    rates = [
        -special.logsumexp(log_prior - snr * distances - snr**0.5 * overlaps, 1).mean()
        for snr in grid
    ]
    steps, levels = np.log1p(np.r_[0, grid]), np.maximum.accumulate(np.r_[0, rates])
    return lambda snrs: np.interp(np.log1p(snrs.clip(min=0)), steps, levels) / points.shape[1]
