"""A finite set of points, with their probabilities and bit labels."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from semcomm.constellations import shapes
from semcomm.errors import UserError, require

MAX_POINTS, MAX_DIMENSIONS = 1024, 4
MIN_PROBABILITY = 1e-12  # so that every point has a finite logarithm


class Constellation:
    """Points x with probabilities P(x) and, for a bit-wise receiver, labels of whole bits.

    Labelled points are kept in the order of their labels, so row i is the point whose label is i.

    Args:
        points: m complex or real numbers, or a row of coordinates for each point. A complex
            coordinate counts as two real ones. From 2 to 1,024 points, in up to 4 real dimensions.
        probability: P(x) for each point. Uniform by default.
        labels: For each point, a whole number from 0 to m - 1, a row of bits with the highest
            first, or a string such as "0110". By default a standard PAM, QAM or PSK in any order
            gets Gray labels, and other points get none.

    Attributes:
        points: Real coordinates, of shape (m, d).
        probability: Of shape (m,).
        labelling: Where the labels come from: `given`, `gray`, or `none` if there are none.

    References:
        G. Caire, G. Taricco and E. Biglieri, "Bit-interleaved coded modulation", IEEE Transactions
        on Information Theory 44(3), 1998.

    Examples:
        >>> import semcomm
        >>> qpsk = semcomm.Constellation([1, 1j, -1, -1j], labels=["00", "01", "11", "10"])
        >>> qpsk.map([0, 1, 1, 1]).tolist()
        [[0.0, 1.0], [-1.0, 0.0]]
        >>> semcomm.Constellation([-3, -1, 1, 3]).bits.tolist()
        [[0, 0], [0, 1], [1, 0], [1, 1]]
    """

    def __init__(
        self,
        points: ArrayLike,
        probability: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> None:
        coordinates = _coordinates(points)
        size = len(coordinates)
        numbers = shapes.gray_labels(coordinates) if labels is None else _numbers(labels, size)
        order = np.arange(size) if numbers is None else numbers.argsort()
        self.points, self.probability = coordinates[order], _probability(probability, size)[order]
        self.labelling = "gray" if labels is None else "given"
        if numbers is None or shapes.label_bits(size) is None:
            self.labelling = "none"

    @classmethod
    def in_order(cls, points: ArrayLike, probability: ArrayLike | None = None) -> Self:
        """Row i gets the label i."""
        return cls(points, probability, np.arange(len(np.asarray(points))))

    @classmethod
    def unlabelled(cls, points: np.ndarray) -> Self:
        """Equally likely points (m, d) in their given order, without labels. Unchecked."""
        new = object.__new__(cls)
        new.points, new.probability = points, np.full(len(points), 1 / len(points))
        new.labelling = "none"
        return new

    def changed(
        self, points: np.ndarray | None = None, probability: np.ndarray | None = None
    ) -> Self:
        """The same labels, on other points (m, d) or with other probabilities. Unchecked."""
        new = self.unlabelled(self.points if points is None else points)
        new.probability = self.probability if probability is None else probability
        new.labelling = self.labelling
        return new

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"Constellation({self})"

    def __str__(self) -> str:
        dimensions = f"{self.dimensions} real dimension" + "s" * (self.dimensions > 1)
        law = "equally likely" if np.ptp(self.probability) < 1e-9 else "not equally likely"
        labels = {"given": "their own labels", "gray": "Gray labels", "none": "no bit labels"}
        return f"{len(self)} points in {dimensions}, {law}, with {labels[self.labelling]}"

    @property
    def dimensions(self) -> int:
        """Real dimensions of a point."""
        return self.points.shape[1]

    @property
    def is_labelled(self) -> bool:
        """Whether each point stands for a row of bits."""
        return self.labelling != "none"

    @property
    def bits(self) -> np.ndarray:
        """(m, log₂ m): each point's label, the highest bit first. (m, 0) without labels."""
        bits = shapes.label_bits(len(self)) if self.is_labelled else None
        return np.zeros((len(self), 0), int) if bits is None else bits

    @property
    def complex_points(self) -> np.ndarray:
        """(m,) for points in the plane, and (m, 2) for two polarisations."""
        require(self.dimensions % 2 == 0, f"points in {self.dimensions} dimensions aren't complex")
        pairs = self.points[:, ::2] + 1j * self.points[:, 1::2]
        return pairs[:, 0] if self.dimensions == 2 else pairs

    @property
    def entropy(self) -> float:
        """H(X), in nats."""
        return float(-self.probability @ np.log(self.probability))

    @property
    def power(self) -> float:
        """E|X|²."""
        return float(self.probability @ np.square(self.points).sum(1))

    def at_power(self, power: float = 1.0) -> Self:
        """The same constellation, scaled so that E|X|² is `power`."""
        return self.changed(self.points * np.sqrt(power / self.power))

    def map(self, bits: ArrayLike) -> np.ndarray:
        """The points (..., n, d) that carry bits (..., n log₂ m)."""
        given, width = np.asarray(bits), self.bits.shape[1]
        require(width, "these points have no bit labels")
        require(
            given.ndim and given.shape[-1] % width == 0 and np.isin(given, (0, 1)).all(),
            f"bits must be zeros and ones, {width} for each point",
        )
        return self.points[_from_bits(given.reshape(*given.shape[:-1], -1, width))]


def _from_bits(bits: np.ndarray) -> np.ndarray:
    return bits.astype(int) @ 2 ** np.arange(bits.shape[-1])[::-1]


def _coordinates(points: ArrayLike) -> np.ndarray:
    try:
        given = np.asarray(points)
        given = given.astype(complex if np.iscomplexobj(given) else float)
    except (TypeError, ValueError):
        raise UserError("the points must be numbers, equally many for each point") from None
    require(given.ndim in (1, 2) and given.size, "the points must be a list, or a row for each")
    found = np.ascontiguousarray(given.reshape(len(given), -1)).view(float)
    require(np.isfinite(found).all(), "a point has a missing or infinite coordinate")
    size, dimensions = found.shape
    require(
        2 <= size <= MAX_POINTS and dimensions <= MAX_DIMENSIONS,
        f"there are {size:,} points in {dimensions:,} real dimensions; a constellation has 2 to "
        f"{MAX_POINTS:,} points in up to {MAX_DIMENSIONS}",
    )
    require(np.ptp(found, axis=0).any(), "all the points are the same")
    return found


def _probability(probability: ArrayLike | None, size: int) -> np.ndarray:
    if probability is None:
        return np.full(size, 1 / size)
    given = np.ravel(probability)
    require(
        given.dtype.kind in "iuf" and len(given) == size,
        f"there are {size} points, and the probabilities must be as many real numbers",
    )
    require(
        given.min() >= 0 and abs(given.sum() - 1) < 0.01,
        f"the probabilities sum to {given.sum():.4g}; they must sum to 1, and none be negative",
    )
    given = given.astype(float).clip(min=MIN_PROBABILITY)
    return given / given.sum()


def _numbers(labels: ArrayLike, size: int) -> np.ndarray:
    """Labels as 0 to size - 1: from those numbers, from 1 to size, or from binary digits."""
    given = np.asarray(labels)
    require(given.ndim and len(given) == size, f"there are {size} points, and not as many labels")
    given = given.reshape(size, -1)
    if given.dtype.kind in "OSU":
        digits = ["".join(filter(str.isdigit, "".join(row))) for row in given.astype(str)]
        require(all(digits), "a label is missing, or has no digits")
        given = np.array([float(each) for each in digits])[:, None]
    if given.shape[1] > 1:
        require(np.isin(given, (0, 1)).all(), "labels of several columns must be zeros and ones")
        numbers = _from_bits(given)
    else:
        numbers = given[:, 0].astype(float)
        digits = [f"{number:.0f}" for number in numbers]
        if numbers.max() > size and set("".join(digits)) <= {"0", "1"}:
            numbers = np.array([int(each, 2) for each in digits])
        numbers = numbers - (numbers.min() == 1)  # as MATLAB counts
    require(
        np.array_equal(np.sort(numbers), np.arange(size)),
        f"the labels must be 0 to {size - 1}, each once, as numbers or in binary",
    )
    return numbers.astype(int)
