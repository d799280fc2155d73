"""The user's own constellation, from a table with a row for each point."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from semcomm.constellations.shapes import gray_labels
from semcomm.errors import require
from semcomm.samples import real_columns
from semcomm.samples.binary import Arrays, Columns
from semcomm.samples.names import family, find
from semcomm.samples.source import open_file

MAX_POINTS, MAX_DIMENSIONS = 1024, 4
OTHER_COLUMNS = ("probability", "label", "seed")


class Points(NamedTuple):
    """In the order of their labels, if they have any."""

    shape: np.ndarray  # (m, d)
    probability: np.ndarray
    is_labelled: bool


def _labels(column: np.ndarray, path: Path) -> np.ndarray:
    """Whole numbers, or the same written in binary."""
    if column.max() >= len(column) and set("".join(f"{v:.0f}" for v in column)) <= {"0", "1"}:
        column = np.array([int(f"{value:.0f}", 2) for value in column])
    require(
        np.array_equal(np.sort(column), np.arange(len(column))),
        f"{path}: the labels must be 0 to {len(column) - 1}, each once",
    )
    return column


def read_points(path: Path) -> Points:
    """Columns x1, x2, ... or complex ones, and optionally probability and label."""
    content = open_file(path, lambda names: bool(family(names, "x")))
    table = (
        Columns(content) if isinstance(content, Arrays) and len(content.filled) == 1 else content
    )
    others = {name: places[0] for name in OTHER_COLUMNS if (places := find(table.names, name))}
    named = [find(table.names, name)[0] for name in family(table.names, "x")]
    places = [place for place in table.filled if place not in others.values()]

    def numbers(place: int) -> np.ndarray:
        found = real_columns(table.read(place), f"{path}: {table.label(place)}").astype(float)
        require(np.isfinite(found).all(), f"{path}: {table.label(place)} has a missing value")
        return found

    require(named or places, f"{path} holds no points")
    shape = np.hstack([numbers(place) for place in named or places])
    extra = {name: numbers(place)[:, 0] for name, place in others.items()}
    if "seed" in extra:  # an exported file holds one constellation for each trial
        is_first = extra["seed"] == extra["seed"][0]
        shape, extra = shape[is_first], {name: column[is_first] for name, column in extra.items()}
    size, dimensions = shape.shape
    require(
        2 <= size <= MAX_POINTS and dimensions <= MAX_DIMENSIONS and np.ptp(shape, axis=0).any(),
        f"{path} has {size:,} points in {dimensions} real dimensions; a constellation has 2 to "
        f"{MAX_POINTS:,} distinct ones in up to {MAX_DIMENSIONS}",
    )
    probability = extra.get("probability", np.full(size, 1 / size))
    require(
        probability.min() >= 0 and abs(probability.sum() - 1) < 0.01,
        f"{path}: the probabilities sum to {probability.sum():.4g}, and none may be negative",
    )
    labels = _labels(extra["label"], path) if "label" in extra else gray_labels(shape)
    order = np.arange(size) if labels is None else labels.argsort()
    probability = probability[order].clip(min=1e-12)
    return Points(shape[order], probability / probability.sum(), labels is not None)
