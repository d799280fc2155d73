"""A capacity question, with its defaults filled in and its parts checked against each other."""

from dataclasses import dataclass, fields
from typing import Any

import torch

from semcomm import parts
from semcomm.capacity.candidates import grid_points
from semcomm.capacity.compatibility import require_fit, require_size
from semcomm.capacity.constraints import Constraint
from semcomm.capacity.exact import ExactSolver
from semcomm.capacity.inputs import InputModel
from semcomm.capacity.search import Evaluation, SearchSettings
from semcomm.capacity.streams.base import StreamInput
from semcomm.channels import Channel, MatrixChannel
from semcomm.channels.measured import Pilots
from semcomm.errors import UserError, require
from semcomm.estimators import Estimator
from semcomm.samples import checked_pilots

DEFAULT_SNR_DB = 10.0
SNR_DB, TRIALS, SEEDS = parts.Range(-60, 80), parts.Range(1, 200), parts.Range(0, 2**32)
OBJECTIVES = ("mi", "gmi")
KEYS = "constraint.power, constraint.mean or constraint.peak"


def as_channel(given: Any, input_dim: int | None = None) -> Channel:
    """A Channel as it is, or one from a name, a function, a pair (x, y) or a matrix."""
    if isinstance(given, Channel):
        channel = given
    elif isinstance(given, str):
        channel = parts.make("channel", given)
    elif callable(given):
        require(not isinstance(given, type), f"{given} is a class; pass an instance of it")
        channel = parts.make("channel", "function", target=given, input_dim=input_dim or 1)
    elif isinstance(given, tuple) and len(given) == 2:
        channel = Pilots(checked_pilots(*given))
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


def _part(group: str, given: Any, kind: Any) -> Any:
    part = parts.make(group, given) if isinstance(given, str) else given
    if not isinstance(part, kind):
        choices = ", ".join(parts.options_of_kind(group, kind))
        raise UserError(f"{group}={given!r} finds no capacity; choose {choices}")
    return part


def section(kind: type, name: str, given: Any, preferred: dict[str, Any]) -> Any:
    """Settings as an object, or as keys that replace the preferred ones."""
    if not isinstance(given, kind):
        keys = parts.keys_under(name, preferred) | dict(given or {})
        known = [field.name for field in fields(kind)]
        for key in keys.keys() - set(known):
            raise UserError(parts.unknown_key(f"{name}.{key}", known))
        given = kind(**keys)
    for field in fields(given):
        parts.check_range(f"{name}.{field.name}", getattr(given, field.name), field.type)
    return given


@dataclass(frozen=True)
class Search:
    """The parts and settings of a neural search."""

    model: InputModel
    estimator: Estimator
    settings: SearchSettings
    evaluation: Evaluation


def choose_method(
    channel: Channel, model: Any, estimator: Any, train: Any, evaluation: Any
) -> Search | ExactSolver | StreamInput:
    """Whatever isn't given is what the channel prefers, or else the input model."""
    preferred = channel.defaults("capacity")
    estimator = estimator or preferred.get("estimator")
    if estimator is not None:
        estimator = _part("estimator", estimator, (Estimator, ExactSolver))
        if isinstance(estimator, ExactSolver):
            return estimator
    model = _part("model", model or preferred["model"], (InputModel, StreamInput))
    if isinstance(model, StreamInput):
        return model
    preferred = model.defaults("capacity") | preferred
    estimator = _part("estimator", estimator or preferred["estimator"], Estimator)
    preferred = estimator.defaults("capacity") | preferred
    return Search(
        model,
        estimator,
        section(SearchSettings, "train", train, preferred),
        section(Evaluation, "eval", evaluation, preferred),
    )


def _require_solvable(channel: Channel, constraint: Constraint) -> None:
    if isinstance(channel, Pilots) and channel.family.has_likelihood:
        return
    law, advice = channel.law, "choose a neural estimator, such as estimator=mine"
    require(
        law.is_solvable(Constraint(power=1)),
        f"estimator=exact needs the channel's likelihood; {advice}",
    )
    require(
        law.is_solvable(constraint),
        f"this channel's capacity is known under a power limit alone; for {constraint}, {advice}",
    )


@dataclass(frozen=True)
class Problem:
    """Construction refuses whatever doesn't fit, and does no lasting work."""

    channel: Channel
    constraint: Constraint
    method: Search | ExactSolver | StreamInput
    seed: int = 0
    trials: int = 1
    objective: str = "mi"

    @property
    def samples(self) -> int:
        """How many fresh ones the reported value rests on."""
        return (
            self.method.evaluation.samples
            if isinstance(self.method, Search)
            else Evaluation.samples
        )

    def __post_init__(self) -> None:
        channel, method = self.channel, self.method
        for name, value, limits in (("seed", self.seed, SEEDS), ("trials", self.trials, TRIALS)):
            require(
                isinstance(value, int) and limits.low <= value <= limits.high,
                f"{name} is {value}; it must be a whole number {limits}",
            )
        require(
            self.constraint.mean is None or channel.input_dim == 1,
            "constraint.mean is for scalar inputs; use constraint.power or constraint.peak",
        )
        require(self.objective in OBJECTIVES, f"objective is {self.objective!r}; choose mi or gmi")
        require(
            self.objective == "mi" or (isinstance(method, StreamInput) and method.has_labels),
            "objective=gmi needs labelled points; choose model=qam, pam, psk or constellation",
        )
        if isinstance(channel, Pilots):
            grid_points(channel, self.constraint, 2, torch.device("cpu"))
        if isinstance(method, ExactSolver):
            _require_solvable(channel, self.constraint)
            return
        if isinstance(method, StreamInput):
            method.check(channel, self.constraint, self.objective)
            return
        require_fit(channel, method.model, method.estimator)
        sizes = self.trials, method.settings.batch_size, method.evaluation.samples
        require_size(channel, method.model, method.estimator, *sizes)
        require(
            not method.evaluation.upper_estimate or (channel.input_dim == 1 and not channel.memory),
            "eval.upper_estimate needs a scalar input and a channel without memory",
        )
