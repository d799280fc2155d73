"""The keys of a capacity task, and the problem and the method that they choose."""

from typing import Any, ClassVar

from semcomm.capacity.exact_solver import ExactSolver
from semcomm.capacity.inputs import InputModel
from semcomm.capacity.neural import NeuralSearch
from semcomm.capacity.problem import (
    CapacityMethod,
    Evaluation,
    Problem,
    constraint_on,
    snr_in_force,
)
from semcomm.capacity.search import SearchSettings
from semcomm.capacity.streams.constellation_rate import ConstellationRate
from semcomm.channels import Channel
from semcomm.constellations.modulations import Modulation
from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.parts import keys_under
from semcomm.resolver import Group, Keys, Settings
from semcomm.runs.device import select_device
from semcomm.schema import ConstraintKeys

SHORT_BLOCK_KEYS = ("blocklength", "error_rate", "outage")


class CapacityKeys(Keys):
    task: ClassVar = "capacity"
    groups: ClassVar = {
        "channel": Group(Channel, "awgn"),
        "model": Group((InputModel, CapacityMethod, Modulation)),
        "estimator": Group((Estimator, ExactSolver)),
    }
    sections: ClassVar = {"constraint": ConstraintKeys, "train": SearchSettings, "eval": Evaluation}
    uses: ClassVar = {"trials", "snr_db", "objective"}

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        # A method that draws no samples has no `eval`, but it too has a rate for short blocks.
        blocks = {k: v for k, v in keys_under("eval", asked).items() if k in SHORT_BLOCK_KEYS}
        settings = settings | {"eval": settings["eval"] or blocks or None}
        if "snr_db" in asked and settings["snr_db"] is None:
            return settings
        snr_db = snr_in_force(built["channel"], settings["snr_db"], settings["constraint"])
        return settings | {"snr_db": snr_db}


def checked_problem(
    settings: Settings, channel: Channel, model: Any, estimator: Any
) -> tuple[Problem, CapacityMethod]:
    """From resolved settings and their parts. Whatever doesn't fit is refused here."""
    problem = Problem(
        channel,
        constraint_on(channel, settings["snr_db"], settings["constraint"]),
        Evaluation(**settings["eval"] or {}),
        settings["seed"],
        settings["trials"],
        settings["objective"],
        select_device(settings["device"]),
    )
    if isinstance(model, Modulation):
        model = ConstellationRate(model)
    if isinstance(method := estimator or model, Estimator | InputModel):
        require(estimator is not None, "this model needs an estimator: leave out estimator=none")
        method = NeuralSearch(model, estimator, SearchSettings(**settings["train"]))
    method.check(problem)
    return problem, method
