"""A capacity question, and what every method of answering it offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import torch

from semcomm import parts
from semcomm.capacity.candidates import grid_points
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.result import CapacityResult
from semcomm.channels import Channel, MatrixChannel
from semcomm.channels.base import MAX_DIMENSIONS
from semcomm.channels.measured import MeasuredPairs
from semcomm.errors import UserError, require
from semcomm.parts import Part, Range
from semcomm.samples import checked_pilots

DEFAULT_SNR_DB = 10.0
SNR_DB = Range(-60, 80)
OBJECTIVES = ("mi", "gmi")
CPU = torch.device("cpu")
KEYS = "constraint.power, constraint.mean or constraint.peak"

# Given a `CapacitySearch` before it starts, it may restore it. It returns what to call each step.
Watcher = Callable[[Any], Callable[[], None]]


def as_channel(given: Any, input_dim: int | None = None, **calls: int | None) -> Channel:
    """A Channel as it is, or one from a name, a function, a pair (x, y) or a matrix.

    `calls` are keys of a `FunctionChannel`, such as `max_rows`.
    """
    calls = {key: value for key, value in calls.items() if value is not None}
    require(
        not calls or (callable(given) and not isinstance(given, Channel)),
        f"{' and '.join(calls)} can be given only with a function, or to `FunctionChannel` itself",
    )
    if isinstance(given, Channel):
        channel = given
    elif isinstance(given, str):
        channel = parts.make("channel", given)
    elif callable(given):
        require(not isinstance(given, type), f"{given} is a class; pass an instance of it")
        channel = parts.make("channel", "function", target=given, input_dim=input_dim or 1, **calls)
    elif isinstance(given, tuple) and len(given) == 2:
        channel = MeasuredPairs(checked_pilots(*given))
    else:
        channel = MatrixChannel(transitions=given)
    require(
        input_dim in (None, channel.input_dim),
        f"input_dim is {input_dim}, but this channel's input has {channel.input_dim} dimensions",
    )
    return channel


def snr_in_force(channel: Channel, snr_db: float | None, given: dict[str, Any]) -> float | None:
    """The default holds where no limit is given. A limit of the same name replaces the SNR."""
    named = {key for key, value in given.items() if value is not None} - {"nonnegative"}
    from_snr = channel.limits(DEFAULT_SNR_DB).keys() - {"nonnegative"}
    if from_snr and snr_db is None and not named:
        return DEFAULT_SNR_DB
    return None if from_snr and from_snr <= named else snr_db


def constraint_on(channel: Channel, snr_db: float | None, given: dict[str, Any]) -> Constraint:
    """What the SNR sets on this channel, with the given fields of `Constraint`."""
    if snr_db is not None:
        require(SNR_DB.low <= snr_db <= SNR_DB.high, f"snr_db is {snr_db}; it must be {SNR_DB}")
    limits = channel.limits(snr_db)
    require(
        snr_db is None or limits.keys() - {"nonnegative"},
        f"snr_db sets nothing on this channel; use {KEYS}",
    )
    limits |= {key: value for key, value in given.items() if value is not None}
    if not limits.keys() - {"nonnegative"}:
        if channel.support is None:
            raise UserError(f"no constraint bounds the input of this channel: set {KEYS}")
        limits["peak"] = float(channel.support.double().norm(dim=1).max())
        require(limits["peak"], "this channel has only one input, so it carries nothing")
    return Constraint(**limits)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Evaluation(parts.Checked):
    samples: Annotated[int, Range(256, 10**9)] = 262_144  # fresh ones, for the reported value
    upper_estimate: bool | None = None  # by default, only where the channel's law is unknown
    blocklength: Annotated[int | None, Range(1, 10**12)] = None  # for the rate of short codes
    error_rate: Annotated[float, Range(1e-15, 0.5)] = 1e-3  # of those codes' blocks
    outage: Annotated[float | None, Range(1e-6, 0.99)] = None  # share of fades, for `outage_rate`


@dataclass(frozen=True)
class Problem:
    """Construction refuses whatever doesn't fit, and does no lasting work."""

    channel: Channel
    constraint: Constraint
    evaluation: Evaluation = Evaluation()
    seed: int = 0
    trials: int = 1
    objective: str = "mi"
    device: torch.device = CPU
    watch: Watcher | None = None

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.trials)

    def __post_init__(self) -> None:
        require(
            self.constraint.mean is None or self.channel.input_dim == 1,
            "constraint.mean is for scalar inputs; use constraint.power or constraint.peak",
        )
        require(self.objective in OBJECTIVES, f"objective is {self.objective!r}; choose mi or gmi")
        if isinstance(self.channel, MeasuredPairs):
            grid_points(self.channel, self.constraint, 2, CPU)


class CapacityMethod(Part, ABC):
    """A way to find a capacity: the exact solver, a neural search, or a family of inputs."""

    has_labels = False  # whether its inputs carry bit labels, as objective=gmi needs
    is_for_secrecy: ClassVar[bool] = False
    max_input_dim: ClassVar[float] = MAX_DIMENSIONS

    def check(self, problem: Problem) -> None:
        """Refuse a problem that the method doesn't fit, without calling the channel."""
        require(
            self.is_for_secrecy or not problem.channel.has_eavesdropper,
            "this channel has an eavesdropper, which only model=secrecy allows for: call "
            "secrecy_capacity, or leave out model and estimator",
        )
        require(
            problem.objective == "mi" or self.has_labels,
            "objective=gmi needs labelled points; choose model=qam, pam, psk or constellation",
        )
        require(
            problem.channel.input_dim <= self.max_input_dim,
            f"a search takes at most {MAX_DIMENSIONS} real inputs, and this channel has "
            f"{problem.channel.input_dim}; only estimator=exact takes more",
        )

    @abstractmethod
    def solve(self, problem: Problem) -> CapacityResult:
        """In nats, for a problem that has passed `check`."""
