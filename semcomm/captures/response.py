"""From a first match to a precise sample rate and carrier, and to the channel's response."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import label, maximum_filter1d

from semcomm.captures.correlation import Clock, Correlator, Profile, power_of
from semcomm.captures.resampling import advanced
from semcomm.captures.search import Match, blocks_around

MAX_LAGS = 4096  # on each side, within which skew and dispersion are seen
CLEAR = 14  # the surprise, in nats, of a lag that belongs to the response
UPSAMPLING = 4
BLOCK_STRENGTH = 80  # the response's energy in one block, in units of the noise at one lag
BATCHES = 12
MOST_SYMBOLS = 2**16  # that are surveyed
FAINT_LAG, FAINT_PATH = 0.02, 0.15  # of the power of the strongest


def matched_power(responses: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Σ |<h(· + τ), g>|² over the channels of each block h, and over the templates g.

    For (blocks, rx, tx, lags + 2 slack) and (templates, lags), it is (blocks, ·), with τ from
    -slack to slack in steps of 1 / UPSAMPLING.
    """
    size = fft.next_fast_len(responses.shape[-1] + 8)
    cross = fft.fft(responses, size)[..., None, :] * fft.fft(templates, size).conj()
    return _upsampled_power(cross, responses.shape[-1] - templates.shape[-1]).sum((1, 2, 3))


def _upsampled_power(cross: np.ndarray, lags: int) -> np.ndarray:
    dense = fft.ifft(fft.fftshift(cross, -1), UPSAMPLING * cross.shape[-1])
    return power_of(UPSAMPLING * dense[..., : UPSAMPLING * lags + 1])


def peak_lag(power: np.ndarray) -> float:
    """Where one row of `matched_power` is largest, between its points."""
    place = 1 + int(power[1:-1].argmax())
    before, top, after = np.sqrt(power[place - 1 : place + 2].astype(float))
    fraction = np.clip((after - before) / (2 * (2 * top - before - after) + 1e-300), -1, 1)
    return (place + float(fraction) - len(power) // 2) / UPSAMPLING


def relative_lag(later: np.ndarray, earlier: np.ndarray, slack: int) -> tuple[float, float]:
    """How late the responses (pairs, channels, lags) come after the others, and how alike they are.

    The likeness is 1 where they are equal but for that lag and a gain in each pair.
    """
    size = fft.next_fast_len(later.shape[-1] + 2 * slack)
    delayed = np.pad(later, ((0, 0), (0, 0), (slack, 0)))
    cross = (fft.fft(delayed, size) * fft.fft(earlier, size).conj()).sum(1)
    power = _upsampled_power(cross, 2 * slack).sum(0, dtype=float)
    most = power_of(later).sum((1, 2), dtype=float) @ power_of(earlier).sum((1, 2), dtype=float)
    return peak_lag(power), float(power.max() / (most + 1e-300))


class Shape(NamedTuple):
    """Of a power delay profile, in symbols from its middle lag."""

    centre: float  # its peak if one stands out, and otherwise its mean
    spread: float  # the width that holds nine tenths of it

    @classmethod
    def of(cls, power: np.ndarray) -> "Shape":
        lags = np.arange(len(power)) - len(power) // 2
        share = np.cumsum(power) / (power.sum() + 1e-300)
        low, middle, high = lags[np.searchsorted(share, [0.05, 0.5, 0.95]).clip(max=len(lags) - 1)]
        is_peaked = power.max() > 0.3 * power.sum()
        return cls(float(lags[power.argmax()] if is_peaked else middle), float(high - low))


@dataclass(frozen=True)
class Lock:
    """What it takes to recognise tx in any block of rx."""

    correlator: Correlator
    clock: Clock
    length: int  # of a block, in symbols
    mask: np.ndarray  # (lags,): where the response is, with lag 0 in the middle
    templates: np.ndarray  # (templates, lags): orthonormal, and spanning the channels' responses
    colour: float


class Survey(NamedTuple):
    responses: np.ndarray  # (blocks, rx, tx, lags), cut to the lags that matter
    mask: np.ndarray  # (lags,): those of the main paths
    excess: np.ndarray  # (lags,): their power in a block that has them, over the noise at one lag
    colour: float


def _survey(match: Match, count: int, lags: int) -> Survey:
    """Of up to `count` blocks around the match.

    Lost samples shift the response in some blocks. Only the blocks that have the strongest path
    say which other paths there are. Faint ones may be the pattern's likeness to itself.
    """
    lags = min(lags, (match.correlator.period - 1) // 2)
    start, count = blocks_around(match, count, match.length)
    responses = match.correlator.responses(match.clock, start, count, match.length, lags)
    profile = Profile.of(responses, match.correlator.parts)
    mask = profile.support(CLEAR, FAINT_LAG * (profile.ratio.max() - 1))
    mask[profile.ratio.argmax()] = True
    paths, _ = label(maximum_filter1d(mask, 9))
    power = power_of(responses).sum((1, 2))
    power -= np.median(power, 1, keepdims=True) / (1 - 1 / (3 * responses[0, ..., 0].size))
    energies = np.array([np.bincount(paths, block, paths.max() + 1)[1:] for block in power])
    energies = energies.clip(min=1e-30)
    is_strong = _are_strong(energies[:, energies.sum(0).argmax()])
    energies = np.median(energies[is_strong], 0)
    mask = np.r_[False, energies >= FAINT_PATH * energies.max()][paths]
    excess = (Profile.of(responses[is_strong], match.correlator.parts).ratio - 1).clip(min=0)
    extent = int(np.abs(np.flatnonzero(mask) - lags).max()) + 2
    kept = slice(max(0, lags - extent), lags + extent + 1)
    return Survey(responses[..., kept], mask[kept], (excess * mask)[kept], profile.colour)


def _are_strong(energies: np.ndarray) -> np.ndarray:
    return energies >= np.sort(energies)[-3:][0] / 2


def _better_ratio(match: Match, responses: np.ndarray) -> float:
    """A wrong ratio moves the response from each block to the next."""
    ratio, length = match.clock.ratio, match.length
    if len(responses) > 1:
        flat = responses.reshape(len(responses), -1, responses.shape[-1])
        ratio /= 1 - relative_lag(flat[1:], flat[:-1], 8)[0] / length
    is_whole = abs(ratio / max(1, round(ratio)) - 1) * length * len(responses) < 0.1
    return float(round(ratio)) if is_whole else ratio


def _better_carrier(match: Match, mask: np.ndarray, blocks: int) -> float:
    """From how the response turns between short blocks.

    Blocks further apart give it more precisely, for as long as the phase holds between them.
    """
    correlator, clock, length = match.correlator, match.clock, match.length
    if not correlator.is_linear or not (correlator.rx.levels.is_complex or clock.carrier):
        return 0.0
    short = max(8, length // 8, len(mask) // 16 if len(mask) < length else length // 4)
    start, count = blocks_around(match, blocks * length // short, short)
    responses = correlator.responses(clock, start, count, short, len(mask) // 2)[..., mask]
    responses = responses.reshape(count, -1).astype(complex)
    turn, error, distance = 0.0, math.inf, 1  # in radians for each block
    while distance <= max(1, count // 16) and count > BATCHES:
        products = np.vecdot(responses[:-distance], responses[distance:])
        sums = np.array([batch.sum() for batch in np.array_split(products, BATCHES)])
        angle = np.angle(sums.sum() * np.exp(-1j * turn * distance))
        scatter = (sums * sums.sum().conj()).imag.std(ddof=1) * BATCHES**0.5
        scatter /= abs(sums.sum()) ** 2 + 1e-300
        if scatter < 0.3 and scatter / distance < error:
            turn, error = turn + angle / distance, scatter / distance
        distance *= 2
        if error * distance > 0.7:
            break
    cycles = 1 / (2 * np.pi * short * clock.ratio)
    carrier, error = clock.carrier + turn * cycles, min(error, 0.3) * cycles
    return float(carrier if abs(carrier) > 4 * error else 0.0)


def _templates(responses: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The principal components of the responses, each aligned with the strongest one first.

    Otherwise lost samples among these blocks would put two copies into a template.
    """
    energies = power_of(responses * mask).sum((1, 2, 3))
    channels = responses.shape[1] * responses.shape[2]
    strongest = (responses[energies.argmax()] * mask).reshape(channels, -1)
    responses = responses[_are_strong(energies)]
    slack = min(len(mask) // 2, 64)
    padded = np.pad(responses * mask, ((0, 0),) * 3 + ((slack, slack),))
    lags = np.array([peak_lag(power) for power in matched_power(padded, strongest)])
    aligned = advanced(responses, lags[:, None, None]) * mask
    _, gains, components = np.linalg.svd(aligned.reshape(-1, len(mask)), full_matrices=False)
    gains = np.square(gains[: mask.sum()])
    is_kept = gains > max(0.15 * gains[0], min(0.99 * gains[0], 4 * np.median(gains)))
    return components[: int(np.clip(is_kept.sum(), 1, min(4, channels)))]


def _refined(match: Match, count: int, lags: int) -> tuple[Match, Survey]:
    """With a better ratio and carrier, and its response at lag 0."""
    survey = _survey(match, count, lags)
    carrier = _better_carrier(match, survey.mask, count)
    ratio = _better_ratio(match, survey.responses * survey.mask)
    symbol = match.clock.symbol - Shape.of(survey.excess).centre
    return match._replace(clock=Clock(match.clock.sample, symbol, ratio, carrier)), survey


def _block_length(match: Match, survey: Survey) -> int:
    """A power of two: long enough to be sure of, and short enough to place a loss of samples."""
    channels = survey.responses[0, ..., 0].size
    strength = BLOCK_STRENGTH * survey.colour / channels**0.5 + 8 * survey.mask.sum() ** 0.5
    needed = max(match.length * strength / (survey.excess.sum() + 1e-9), 128 * survey.colour, 256)
    most = min(4 * match.length, len(match.correlator.rx.columns) / match.clock.ratio / 6)
    return 2 ** round(math.log2(max(16, min(needed, most))))


def lock_on(match: Match) -> Lock:
    """Ever more blocks are used, as the clock comes to hold over them."""
    for _ in range(3):
        before, (match, _) = match.clock, _refined(match, 6, max(256, 4 * match.width))
        if abs(match.clock.ratio / before.ratio - 1) * match.length < 0.5:
            break
    match, survey = _refined(match, min(12, max(4, MOST_SYMBOLS // match.length)), MAX_LAGS)
    match = match._replace(length=_block_length(match, survey))
    count = min(48, max(4, MOST_SYMBOLS // match.length))
    lags = int(np.clip(2 * len(survey.mask), 128, 2 * MAX_LAGS))
    match, _ = _refined(match, count, lags)
    responses, mask, _, colour = _survey(match, count, lags)
    templates = _templates(responses, mask)
    return Lock(match.correlator, match.clock, match.length, mask, templates, colour)
