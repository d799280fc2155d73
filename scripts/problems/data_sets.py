"""Data sets: a known law, and then steps on each side that keep its mutual information."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from problems import data_laws as laws
from problems.data_laws import Rows
from problems.problem import (
    INCREASING_MAPS,
    Bracket,
    Map,
    Problem,
    between,
    mixing_matrix,
    pick,
    rotation,
    some,
)

Changed = tuple[np.ndarray, str]  # a side after a step, and what the step did


def _standard(side: np.ndarray) -> np.ndarray:
    centred = side - np.median(side, axis=0)
    return centred / np.maximum(np.quantile(abs(centred), 0.7, axis=0), 0.1 * abs(centred).mean(0))


def _extra_columns(rng: Generator, side: np.ndarray) -> Changed:
    count = pick(rng, 1, 2, 4, 8)
    wider = np.c_[side, rng.normal(size=(len(side), count))]
    return wider[:, rng.permutation(wider.shape[1])], f"{count} columns of noise added"


def _mixed(rng: Generator, side: np.ndarray) -> Changed:
    return _standard(side) @ mixing_matrix(rng, side.shape[1]), "columns mixed"


def _bent(rng: Generator, side: np.ndarray) -> Changed:
    """One column is shifted by a function of another, which can be undone."""
    side = _standard(side)
    side[:, 0] += np.sin(1.5 * side[:, -1]) if side.shape[1] > 1 else 0.5 * np.sin(side[:, 0])
    return side, "the first column shifted by a sine of the last"


def _mapped(rng: Generator, side: np.ndarray) -> Changed:
    name = pick(rng, *INCREASING_MAPS)
    return INCREASING_MAPS[name](_standard(side)), f"each column through {name}"


def _copied(rng: Generator, side: np.ndarray) -> Changed:
    return np.c_[side, 1.8 * side[:, 0] + 32], "the first column again, in other units"


def _other_units(rng: Generator, side: np.ndarray) -> Changed:
    scales, offsets = 10 ** rng.uniform(-6, 6, side.shape[1]), rng.normal(size=side.shape[1])
    return (side + 100 * offsets) * scales, "other units and offsets"


def _finished(rng: Generator, rows: Rows, fewest: int = 1, most: int = 3) -> Problem:
    """With so many steps in all, each on a side drawn at random. Then the sides may be swapped."""
    changes = [_extra_columns, _mixed, _bent, _mapped, _copied, _other_units]
    if not rows.has_density:
        changes = [change for change in changes if change not in (_mixed, _bent)]
    sides, steps = {"x": rows.x, "y": rows.y}, [f"{len(rows.x):,} rows", *rows.steps]
    for change in some(rng, changes, fewest, most):
        for name in pick(rng, "x", "y", "xy"):
            if sides[name].dtype.kind == "f":
                sides[name], step = change(rng, sides[name])
                steps.append(f"{name}: {step}")
    x, y = sides.values()
    if rng.random() < 0.5:
        x, y, steps = y, x, [*steps, "the sides swapped"]
    return Problem("mutual_information", (x, y), rows.kwargs, rows.truth, steps)


def _size(rng: Generator) -> int:
    return pick(rng, 2000, 3000, 5000, 5000, 8000, 10_000, 10_000, 20_000)


def gaussian(rng: Generator) -> Problem:
    law = pick(rng, laws.gaussian, laws.student)
    return _finished(rng, law(rng, _size(rng), pick(rng, 1, 2, 3, 5)), 2, 4)


def strong(rng: Generator) -> Problem:
    correlations = np.array([1 - between(rng, 1e-4, 1e-2) for _ in range(pick(rng, 1, 2))])
    return _finished(rng, laws.correlated(rng, _size(rng), correlations.round(5)))


def weak(rng: Generator) -> Problem:
    """A little information in each of many columns."""
    correlations = np.full(pick(rng, 10, 25, 50), between(rng, 0.1, 0.3))
    rows = laws.correlated(rng, pick(rng, 5000, 10_000, 20_000), correlations)
    rows.steps = [f"{len(correlations)} Gaussian pairs with correlation {correlations[0]}"]
    return _finished(rng, rows, 1, 2)


def unrelated(rng: Generator) -> Problem:
    size, width = _size(rng), pick(rng, 1, 3, 12, 50)
    first, second = (pick(rng, *laws.LAWS)(rng, size, width) for _ in range(2))
    steps = [f"unrelated sides, each from a law of {width} pairs"]
    return _finished(rng, Rows(first.y, second.y, Bracket(0, 0), steps, has_density=False))


def curves(rng: Generator) -> Problem:
    law = pick(rng, laws.folded, laws.additive, laws.signed)
    return _finished(rng, law(rng, _size(rng), pick(rng, 1, 2, 3)))


def heavy_tails(rng: Generator) -> Problem:
    return _finished(rng, laws.heavy_tailed(rng, _size(rng), pick(rng, 2, 6, 12, 16)), 1, 2)


def mixed_cauchy(rng: Generator) -> Problem:
    rows = laws.cauchy(rng, _size(rng), pick(rng, 2, 3, 4))
    rows.y, step = _mixed(rng, rows.y)
    rows.steps.append(f"y: {step}")
    return _finished(rng, rows, 0, 1)


def multiplicative(rng: Generator) -> Problem:
    return _finished(rng, laws.multiplied(rng, _size(rng), pick(rng, 1, 3, 6, 10)), 0, 2)


def zeros(rng: Generator) -> Problem:
    return _finished(rng, laws.dropped(rng, _size(rng), pick(rng, 1, 3, 5, 10)))


def angles(rng: Generator) -> Problem:
    rows = laws.angles(rng, _size(rng), pick(rng, 1, 2, 4, 6))
    if rng.random() < 0.3:
        rows.y = np.c_[np.cos(rows.y), np.sin(rows.y)]
        rows.steps.append("y: as cosines and sines")
    return _finished(rng, rows, 0, 2)


def discrete(rng: Generator) -> Problem:
    law = pick(rng, laws.counts, laws.rounded, laws.classes, laws.table)
    return _finished(rng, law(rng, _size(rng), pick(rng, 1, 2, 3)))


def product(rng: Generator) -> Problem:
    size = _size(rng)
    rows, *others = (law(rng, size, pick(rng, 1, 1, 2)) for law in some(rng, laws.LAWS, 2, 3))
    for other in others:
        rows = rows.beside(other)
    return _finished(rng, rows, 1, 2)


def untidy(rng: Generator) -> Problem:
    """Rows as a lab keeps them: sorted, pasted twice, or with a code for a failed reading."""
    rows = pick(rng, laws.gaussian, laws.additive, laws.folded)(rng, _size(rng), pick(rng, 1, 2, 3))
    order = np.arange(len(rows.x))
    for fault in some(rng, ("failed", "copied", "sorted"), 1, 2):
        if fault == "failed":
            share = between(rng, 0.005, 0.1)
            rows.y[rng.random(len(order)) < share] = -999
            rows.truth, rows.has_density = rows.truth * (1 - share), False
            rows.steps.append(f"y is −999 with chance {share}")
        elif fault == "copied":
            order = rng.permutation(np.r_[order, order[: len(order) // 3]])
            rows.steps.append("a third of the rows are there twice")
        else:
            order = order[rows.x[order, 0].argsort()]
            rows.steps.append("sorted by the first column of x")
    rows.x, rows.y = rows.x[order], rows.y[order]
    return _finished(rng, rows, 0, 2)


def time_series(rng: Generator) -> Problem:
    """Neighbouring rows are alike. The answer is still that of one row."""
    size, width, pole = pick(rng, 10_000, 20_000), pick(rng, 1, 2, 4), between(rng, 0.5, 0.95)
    rows = laws.correlated(rng, size + 200, np.full(width, pick(rng, 0.0, 0.6, 0.9)))
    rows.x, rows.y = (signal.lfilter([1], [1, -pole], s, axis=0)[200:] for s in (rows.x, rows.y))
    rows.steps.append(f"both sides smoothed in time, by a pole at {pole}")
    return _finished(rng, rows, 1, 2)


def _embedded(rng: Generator, latent: np.ndarray, columns: int) -> np.ndarray:
    """A layer of smooth, increasing units with weights of full rank, and a rotation.

    So no two latent vectors meet, and float32 leaves them far finer than the law's own noise.
    """
    weights = rng.normal(size=(latent.shape[1], columns)) / np.sqrt(latent.shape[1])
    units: list[Map] = [np.tanh, np.arcsinh, lambda v: np.logaddexp(0, 2 * v)]
    unit = pick(rng, *units)
    hidden = unit(latent @ weights + 0.5 * rng.normal(size=columns)).astype(np.float32)
    return hidden @ rotation(rng, columns).astype(np.float32)


def _embeddings(rng: Generator, rows: Rows, widths: tuple[int, ...]) -> Problem:
    sides = []
    for name, side in (("x", rows.x), ("y", rows.y)):
        own, columns = pick(rng, 0, 2, 4), pick(rng, *widths)
        side = _embedded(rng, np.c_[side, rng.normal(size=(len(side), own))], columns)
        rows.steps.append(f"{name}: embedded in {columns} columns, with {own} factors of its own")
        sides.append(side.reshape(-1, 16, 16) if columns == 256 else side)  # as images
    rows.x, rows.y = sides
    return _finished(rng, rows, 0, 0)


def embeddings(rng: Generator) -> Problem:
    rows = laws.gaussian(rng, _size(rng), pick(rng, 1, 2, 4, 6))
    return _embeddings(rng, rows, (32, 64, 128, 256))


def wide_embeddings(rng: Generator) -> Problem:
    rows = laws.gaussian(rng, pick(rng, 2000, 5000, 10_000), pick(rng, 2, 4))
    return _embeddings(rng, rows, (384, 512, 768, 1024))


def paired_by_class(rng: Generator) -> Problem:
    """The classes' means are 12 deviations apart, so each side tells its class."""
    size, count, columns = _size(rng), pick(rng, 2, 5, 12), pick(rng, 24, 100, 300)
    label = rng.integers(count, size=size)
    x, y = (
        12 / np.sqrt(2) * rotation(rng, columns)[label] + rng.normal(size=(size, columns))
        for _ in range(2)
    )
    steps = [f"{columns} noisy columns a side, which share only one of {count} distinct classes"]
    return _finished(rng, Rows(x, y, Bracket.around(np.log(count), 1e-6), steps), 0, 1)


def _subjects(rng: Generator, between_subjects: float, within: float) -> tuple[Rows, np.ndarray]:
    """Each row is its subject's effect plus its own. The two have these correlations."""
    count, each, width = pick(rng, 200, 600, 1500), pick(rng, 4, 8, 15), pick(rng, 1, 3, 8)
    subject = np.repeat(np.arange(count), 1 + rng.poisson(each - 1, count))
    subject = pick(rng, subject, rng.permutation(subject))
    share = between(rng, 0.6, 0.95)
    effects = laws.correlated(rng, count, np.full(width, between_subjects))
    own = laws.correlated(rng, len(subject), np.full(width, within))
    x = np.sqrt(share) * effects.x[subject] + np.sqrt(1 - share) * own.x
    y = np.sqrt(share) * effects.y[subject] + np.sqrt(1 - share) * own.y
    correlation = share * between_subjects + (1 - share) * within
    step = (
        f"{count} subjects, whose effects are {share} of the variance of {width} Gaussian pairs "
        f"with correlation {correlation:.3f}"
    )
    return Rows(x, y, Bracket.around(-width / 2 * np.log1p(-(correlation**2))), [step]), subject


def groups(rng: Generator) -> Problem:
    rows, subject = _subjects(rng, pick(rng, 0.0, 0.4, 0.7), pick(rng, 0.0, 0.6))
    rows.kwargs["groups"] = pick(rng, subject, np.char.add("subject ", subject.astype(str)))
    return _finished(rng, rows, 1, 2)


def unnamed_groups(rng: Generator) -> Problem:
    rows, _ = _subjects(rng, 0.0, 0.0)
    rows.steps.append("the subjects aren't given")
    return _finished(rng, rows, 0, 1)


def conditional(rng: Generator) -> Problem:
    """Both sides are shifted by functions of z, which keeps I(X;Y|Z)."""
    size, width = _size(rng), pick(rng, 1, 1, 2)
    rows = laws.correlated(rng, size, np.full(width, pick(rng, 0.0, 0.5, 0.8)))
    z: np.ndarray
    if count := pick(rng, 0, 0, 5, 50, 200):
        label = np.sort(rng.integers(count, size=size))
        shifts = rng.normal(size=(count, width))[label]
        z, step = np.char.add("site ", label.astype(str)), f"one of {count} labels, in order"
    else:
        z, step = rng.normal(size=(size, width)), "Gaussian"
        shifts = z + np.sin(2 * z)
    rows.x, rows.y, rows.kwargs = rows.x + 1.5 * shifts, rows.y - shifts, {"z": z}
    rows.steps.append(f"both sides shifted by a function of z, which is {step}")
    return _finished(rng, rows, 0, 2)


KINDS = (
    *(gaussian, strong, weak, unrelated, curves, heavy_tails, mixed_cauchy, multiplicative, zeros),
    *(angles, discrete, product, embeddings, wide_embeddings, paired_by_class),
    *(groups, unnamed_groups, conditional, untidy, time_series),
)
