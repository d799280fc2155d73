"""What the sent side shows of itself: its points, streams, pilots, probabilities and labels."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammaln

from semcomm.constellations.constellation import MAX_DIMENSIONS, Constellation
from semcomm.constellations.shapes import label_bits
from semcomm.receivers.capture import Alphabet
from semcomm.receivers.series import strongest_period
from semcomm.receivers.sources import MAX_SYMBOLS, MarkovSource, codes_of

FITTED_ROWS, FRAME_ROWS, MAX_FRAME = 260_000, 2**16, 1024
ROWS_PER_POINT = 4  # with fewer, the input counts as continuous
MAX_PILOT_POINTS, MAX_PILOT_SHARE = 4, 0.26  # of pilots that change from frame to frame
ABSENT = 1e-12  # the probability of a point that a context never sends


class Sent(NamedTuple):
    """The alphabet's points are in the user's own units."""

    alphabet: Alphabet
    symbols: np.ndarray  # (n, streams)
    contexts: np.ndarray  # (n, streams)
    labelling: str  # in words


def symbols_of(x: np.ndarray, period: float = math.inf) -> np.ndarray | None:
    """None for a continuous input, or for a waveform that a converter has rounded."""
    symbols = codes_of(x, int(min(MAX_SYMBOLS, max(16, min(len(x), period) // ROWS_PER_POINT))))
    centred = x[:100_000] - x[:100_000].mean(0)
    is_smooth = (centred[1:] * centred[:-1]).sum() > 0.5 * np.square(centred).sum()
    return None if symbols is None or (symbols.max() >= 32 and is_smooth) else symbols


def points_of(x: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    points = np.zeros((symbols.max() + 1, x.shape[1]))
    points[symbols] = x
    return points


def _are_independent(one: np.ndarray, other: np.ndarray) -> bool:
    size = int(other.max()) + 1
    joint = np.bincount(one * size + other, minlength=(one.max() + 1) * size).reshape(-1, size)
    expected = np.outer(joint.sum(1), joint.sum(0)) / len(one) + 1e-9
    excess = (np.square(joint - expected) / expected).sum() - joint.size
    return bool(excess < 6 * math.sqrt(2 * joint.size) + 0.1 * len(one))


def _found_points(x: np.ndarray, period: float) -> tuple[np.ndarray, np.ndarray] | None:
    """Points and symbols (n, streams). Independent complex columns are streams of their own."""
    if x.shape[1] > 2 and x.shape[1] % 2 == 0 and not is_bits(x[:1000]):
        pairs = np.hsplit(x, x.shape[1] // 2)
        codes = [each for pair in pairs if (each := symbols_of(pair, period)) is not None]
        few = [each[: int(min(period, FITTED_ROWS))] for each in codes]
        if len(codes) == len(pairs) and all(map(_are_independent, few, few[1:])):
            own = [points_of(pair, each) for pair, each in zip(pairs, codes, strict=True)]
            # Streams of one shape share their points, whatever their powers.
            own = [points * np.abs(own[0]).max() / np.abs(points).max() for points in own]
            shared = codes_of((np.vstack(own) / np.abs(own[0]).max()).round(5) + 0.0, MAX_SYMBOLS)
            if shared is not None:
                maps = np.split(shared, np.cumsum([len(points) for points in own]))
                symbols = np.stack([m[each] for m, each in zip(maps, codes, strict=False)], 1)
                return points_of(np.vstack(own), shared), symbols
    joint = symbols_of(x, period)
    return None if joint is None else (points_of(x, joint), joint[:, None])


def is_bits(points: np.ndarray) -> bool:
    return points.shape[1] > 1 and bool(np.isin(points, (0, 1)).all())


def is_numbering(points: np.ndarray) -> bool:
    """Whether the points are 0, 1, 2, … or 1, 2, 3, …, which may be levels or mere names."""
    steps = points[:, 0] - np.arange(len(points))
    return points.shape[1] == 1 and len(points) > 2 and steps[0] in (0, 1) and not np.ptp(steps)


def _frame(
    points: np.ndarray, symbols: np.ndarray, places: np.ndarray, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where some places of a repeating frame use only some points, as pilots do.

    Returns each place's kind, which is 0 for an ordinary one, and whether each kind is a pilot.
    """
    size, ordinary = len(points), (np.zeros(1, int), np.zeros(1, bool))
    shares = np.bincount(symbols, minlength=size) / len(symbols) + ABSENT
    marks = np.c_[np.square(points).sum(1), np.log(shares), np.cos(7.3 * np.arange(size) ** 2)]
    marks, steps = np.c_[marks, points[:, :2]], places - int(np.median(places)) + len(places)
    in_time = np.zeros((2 * len(places), marks.shape[1]))  # lost symbols leave gaps
    is_near = (steps >= 0) & (steps < len(in_time))
    in_time[steps[is_near]] = (marks - shares @ marks)[symbols[is_near]]
    in_time = in_time[steps[is_near].min() : steps[is_near].max() + 1]
    if (length := strongest_period(in_time, longest)) is None:
        return ordinary
    cells = places % length * size + symbols
    is_used = np.bincount(cells, minlength=length * size).reshape(length, size) > 0
    used, frames = is_used.sum(1), len(symbols) // length
    subsets = gammaln(size + 1) - gammaln(used + 1) - gammaln(size - used + 1)
    is_special = subsets + frames * np.log(is_used @ shares) < -math.log(1e4 * length)
    if not is_special.any():
        return ordinary
    sets, kinds = np.unique(is_used * is_special[:, None], axis=0, return_inverse=True)
    if is_special.all():
        sets, kinds = np.vstack([np.zeros(size, bool), sets]), kinds + 1
    counts = sets.sum(1)
    is_small = (counts > 1) & (counts <= MAX_PILOT_POINTS)
    is_pilot = (counts == 1) | (is_small & (is_small[kinds].mean() <= MAX_PILOT_SHARE))
    return ordinary if is_pilot[kinds].all() else (kinds, is_pilot)


def _standard_shape(points: np.ndarray) -> Constellation | None:
    """The labelled shape that holds these points. A shaped input may never send its corners."""
    if len(points) < 2 or points.shape[1] > MAX_DIMENSIONS:
        return None
    options = [points]
    if math.prod(map(len, levels := [np.unique(c) for c in points.T])) <= 2 * len(points):
        options.append(np.array(list(itertools.product(*levels))))
    shapes = (Constellation(each) for each in options if len(each) <= MAX_SYMBOLS)
    return next((shape for shape in shapes if shape.is_labelled), None)


def _labels(
    points: np.ndarray, is_data: np.ndarray, labelled: np.ndarray | None
) -> tuple[np.ndarray, str]:
    """Each point's bits, and in words where they come from."""
    labelling = "the bits that were sent"
    if is_bits(points):
        return points.astype(int), labelling
    if labelled is None:
        is_varied = np.ptp(points, axis=0) > 0
        shape, points = _standard_shape(points[is_data][:, is_varied]), points[:, is_varied]
        labelled, labelling = None if shape is None else shape.points, "Gray labels"
    if labelled is None or (bits := label_bits(len(labelled))) is None:
        return np.zeros((len(points), 0), int), "no bit labels"
    return bits[KDTree(labelled).query(points)[1]], labelling


def known_alphabet(
    x: np.ndarray, constellation: Constellation, source: MarkovSource | None
) -> Sent:
    source = source or MarkovSource(constellation.probability[None], 0)
    codes, tree = codes_of(x, 4 * MAX_SYMBOLS), KDTree(constellation.points)
    symbols = tree.query(x)[1] if codes is None else tree.query(points_of(x, codes))[1][codes]
    priors, is_pilot = source.table.clip(min=ABSENT), np.zeros(len(source.table), bool)
    alphabet = Alphabet(constellation.points, priors, is_pilot, constellation.bits, source)
    labelling = str(constellation).rpartition("with ")[2]
    return Sent(alphabet, symbols[:, None], source.contexts(symbols)[:, None], labelling)


def find_alphabet(
    x: np.ndarray,
    places: np.ndarray | None,
    period: float,
    longest_frame: int,
    labelled: np.ndarray | None,
) -> Sent | None:
    """None for a continuous input. `places` are the rows' numbers in what was sent.

    With a `longest_frame` of 0, rows are in no order of time.
    """
    if (found := _found_points(x, period)) is None:
        return None
    (points, symbols), rows = found, int(min(len(x), period, FITTED_ROWS))
    size, pilots, sources = len(points), [], []
    tables: list[np.ndarray] = []
    contexts, few = np.empty_like(symbols), slice(min(rows, FRAME_ROWS))
    places = np.arange(len(x), dtype=np.int32) if places is None else places
    places = places // max(1, np.gcd.reduce(np.diff(places[:100])))  # tx may hold each symbol
    for stream, sent in enumerate(symbols.T):
        kinds, is_pilot = _frame(points, sent[few], places[few], longest_frame)
        source = MarkovSource.fit(
            sent[:rows], size, None if longest_frame and len(kinds) == 1 else 0
        )
        if len(kinds) == 1:
            own, table, is_pilot = (
                source.contexts(sent),
                source.table,
                is_pilot.repeat(len(source.table)),
            )
        else:
            own = kinds[places % len(kinds)]
            cells = own[:rows] * size + sent[:rows]
            counts = np.bincount(cells, minlength=len(is_pilot) * size).reshape(-1, size) + ABSENT
            table = counts / counts.sum(1, keepdims=True)
        contexts[:, stream] = own + sum(map(len, tables))
        tables.append(table)
        pilots.append(is_pilot)
        sources.append(source)
    priors, is_pilot = np.vstack(tables).clip(min=ABSENT), np.concatenate(pilots)
    data = symbols[:rows][~is_pilot[contexts[:rows]]]
    is_data = np.bincount(data, minlength=size) > 0 if is_pilot.any() else np.ones(size, bool)
    bits, labelling = _labels(points, is_data, labelled)
    return Sent(Alphabet(points, priors, is_pilot, bits, sources[0]), symbols, contexts, labelling)


def is_linear_recurrence(symbols: np.ndarray, window: int) -> bool:
    """Whether some bits of `window` consecutive symbols always sum to the same, as in a PRBS."""
    width = max(1, int(symbols.max()).bit_length())
    count = window * width + 1
    basis: dict[int, int] = {}  # of the windows' span over GF(2), by each vector's highest bit
    for start in range(min(len(symbols) - window, 2 * count + 64)):
        row = 1 + sum(
            int(s) << 1 + width * k for k, s in enumerate(symbols[start : start + window])
        )
        while row and row.bit_length() in basis:
            row ^= basis[row.bit_length()]
        basis[row.bit_length()] = row
    return len(basis.keys() - {0}) < count
