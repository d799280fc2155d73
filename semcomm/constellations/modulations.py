"""Constellations as a channel's input: standard ones and the user's own, as they are or shaped."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Annotated, Any

from semcomm.constellations import shapes
from semcomm.constellations.constellation import MAX_POINTS, Constellation
from semcomm.constellations.file import read_constellation
from semcomm.errors import UserError, require
from semcomm.files import existing
from semcomm.parts import BaseKeys, Part, Range

SHAPINGS = ("none", "maxwell_boltzmann", "probabilistic", "geometric", "joint")
# With the test for memory, a run then sends about a million rows.
MIN_SYMBOLS, DEFAULT_SYMBOLS = 16_000, 950_000
Symbols = Annotated[int, Range(MIN_SYMBOLS, 10**7)]


class Modulation(Part, ABC):
    """Points at the largest scale that the constraint allows. Shaping also learns the scale."""

    description = ""  # one line on what was read from the user

    def __init__(
        self,
        shaping: str = "none",
        steps: Annotated[int, Range(1, 10**6)] = 600,
        symbols: Symbols = DEFAULT_SYMBOLS,
    ) -> None:
        require(shaping in SHAPINGS, f"model.shaping is {shaping!r}; choose {', '.join(SHAPINGS)}")
        self.shaping, self.steps, self.symbols = shaping, steps, symbols

    def defaults(self, task: str) -> dict[str, Any]:
        """Receivers score it, in place of a critic."""
        return {"estimator": None, "train": None, "eval": None}

    @abstractmethod
    def constellation(self, dimensions: int = 2) -> Constellation:
        """The points before scaling and shaping, for a channel with so many real inputs."""


class Pam(Modulation):
    """Pulse-amplitude modulation: the levels ±1, ±3, ..., with Gray labels, on one real input.

    The levels are scaled to the constraint, and start from 0 where the input can't be negative.

    Args:
        order: The number of levels. Only a power of two has bit labels.
        **rest: `shaping`, `steps` and `symbols`, as for `Qam`.

    Examples:
        >>> import semcomm
        >>> bits = semcomm.channel_capacity("awgn", model=semcomm.Pam(2), snr_db=0, unit="bits")
        >>> round(bits.value, 3)
        0.486
    """

    def __init__(self, order: Annotated[int, Range(2, MAX_POINTS)] = 2, **rest: BaseKeys) -> None:
        super().__init__(**rest)
        self.order = order

    def constellation(self, dimensions: int = 1) -> Constellation:
        """The levels before scaling and shaping."""
        return Constellation(shapes.pam(self.order))


class Psk(Modulation):
    """Phase-shift keying: equally spaced points on a circle, with Gray labels.

    Args:
        order: The number of phases. Only a power of two has bit labels.
        **rest: `shaping`, `steps` and `symbols`, as for `Qam`.

    Examples:
        >>> import semcomm
        >>> semcomm.Psk(8).constellation().bits.shape
        (8, 3)
    """

    def __init__(self, order: Annotated[int, Range(2, MAX_POINTS)] = 8, **rest: BaseKeys) -> None:
        super().__init__(**rest)
        self.order = order

    def constellation(self, dimensions: int = 2) -> Constellation:
        """The points before scaling and shaping."""
        return Constellation(shapes.psk(self.order))


class Qam(Modulation):
    """Quadrature amplitude modulation: a square with Gray labels, or a cross with nearly Gray ones.

    As the `model` of `channel_capacity` it gives the symbol-wise rate I(X;Y), and the bit-wise rate
    `gmi` = H(X) - Σ H(Bᵢ | Y). The points are scaled to the constraint.

    Args:
        order: The number of points. On four real inputs it counts those of both polarisations.
        **rest: `shaping` is what to learn: `none`, `maxwell_boltzmann` (ν in P(x) ∝ e^(-ν |x|²)),
            `probabilistic` (every probability), `geometric` (the points' places) or `joint`.
            `steps` is the number of its gradient steps. `symbols` is how many rows a trial sends
            through a channel whose law isn't known.

    References:
        G. Böcherer, F. Steiner and P. Schulte, "Bandwidth efficient and rate-matched low-density
        parity-check coded modulation", IEEE Transactions on Communications 63(12), 2015.

    Examples:
        >>> import semcomm
        >>> qam = semcomm.Qam(16)
        >>> result = semcomm.channel_capacity("awgn_complex", model=qam, snr_db=10, unit="bits")
        >>> round(result.value, 3), round(result["gmi"], 3), result.kind
        (3.164, 3.164, 'exact')
    """

    def __init__(self, order: Annotated[int, Range(4, MAX_POINTS)] = 16, **rest: BaseKeys) -> None:
        super().__init__(**rest)
        self.order = order

    def constellation(self, dimensions: int = 2) -> Constellation:
        """The points before scaling and shaping, in two real dimensions or in four."""
        if (points := shapes.qam(self.order, 4 if dimensions == 4 else 2)) is None:
            raise UserError(
                f"model.order is {self.order}; QAM needs a square or a power of two, and at least "
                "4 points on each polarisation"
            )
        return Constellation(points)


class OwnPoints(Modulation):
    """Your own constellation, from a file or from memory. It is scaled to the constraint.

    Args:
        path: A table with a row for each point: its coordinates, and optionally its probability and
            its label. Or a .mat, .npz or HDF5 file with an array for each of those.
        points: In place of a file, a `Constellation` or an array of points.
        **rest: `shaping`, `steps` and `symbols`, as for `Qam`.

    Examples:
        >>> import semcomm
        >>> model = semcomm.OwnPoints(points=[-1, 0, 1], shaping="probabilistic", steps=100)
        >>> round(semcomm.channel_capacity("awgn", model=model, snr_db=0).value, 2)
        0.35
    """

    def __init__(self, path: str | None = None, points: Any = None, **rest: BaseKeys) -> None:
        super().__init__(**rest)
        self.files: list[Path] = []
        if points is not None:
            require(path is None, "set model.path or model.points, but not both")
            self.points = points if isinstance(points, Constellation) else Constellation(points)
            self.description = f"The input is {self.points}."
            return
        self.files = [existing(path, "model.path")]
        require(self.files[0].is_file(), f"model.path: {path} is a folder; name a file")
        self.points, self.description = read_constellation(self.files[0])

    def constellation(self, dimensions: int = 2) -> Constellation:
        """The points before scaling and shaping."""
        return self.points


def as_model(given: Any) -> Any:
    """A `Constellation` or an array of points as `OwnPoints`, and anything else as it is."""
    is_points = isinstance(given, Constellation | list | tuple) or hasattr(given, "__array__")
    return OwnPoints(points=given) if is_points else given
