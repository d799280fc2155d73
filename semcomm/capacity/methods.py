"""The method that a call's arguments choose."""

from dataclasses import fields
from typing import Any

from semcomm import parts
from semcomm.capacity.exact_solver import ExactSolver
from semcomm.capacity.inputs import InputModel
from semcomm.capacity.neural import NeuralSearch
from semcomm.capacity.problem import Method
from semcomm.capacity.search import SearchSettings
from semcomm.capacity.streams.base import StreamMethod
from semcomm.capacity.streams.constellation_rate import ConstellationRate
from semcomm.channels import Channel
from semcomm.constellations.modulations import Modulation
from semcomm.errors import UserError
from semcomm.estimators import Estimator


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


def choose_method(channel: Channel, model: Any, estimator: Any, train: Any) -> Method:
    """Whatever isn't given is what the channel prefers, or else the input model."""
    preferred = channel.defaults("capacity")
    estimator = estimator or preferred.get("estimator")
    if estimator is not None:
        estimator = _part("estimator", estimator, (Estimator, ExactSolver))
        if isinstance(estimator, Method):
            return estimator
    model = _part("model", model or preferred["model"], (InputModel, StreamMethod, Modulation))
    if isinstance(model, Modulation):
        return ConstellationRate(model)
    if isinstance(model, Method):
        return model
    preferred = model.defaults("capacity") | preferred
    estimator = _part("estimator", estimator or preferred["estimator"], Estimator)
    preferred = estimator.defaults("capacity") | preferred
    return NeuralSearch(model, estimator, section(SearchSettings, "train", train, preferred))
