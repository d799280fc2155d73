"""The keys of task=region and `rate_region`."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from semcomm.arguments import converted
from semcomm.capacity.points.search import MovingPoints
from semcomm.capacity.problem import snr_in_force
from semcomm.capacity.search import SearchSettings
from semcomm.channels import FunctionChannel
from semcomm.channels.two_senders import TwoSenders
from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.parts import Checked, Range
from semcomm.resolver import Group, Keys, Settings


@dataclass(frozen=True)
class SenderLimits(Checked):
    """The `constraint` keys. Each is one value for both senders, or a list with one for each."""

    power: Any = None
    mean: Any = None
    peak: Any = None
    nonnegative: Any = None


@dataclass(frozen=True)
class RegionEvaluation(Checked):
    samples: Annotated[int, Range(256, 2**22)] = 2**19  # fresh rows, which score all inputs


def limits_of_each(given: Settings) -> list[Settings]:
    each: list[Settings] = [{}, {}]
    for name, value in given.items():
        key, pair = f"constraint.{name}", value if isinstance(value, list) else [value, value]
        require(len(pair) == 2, f"{key} is {value}; give one value, or one for each of two senders")
        for limits, own in zip(each, pair, strict=True):
            limits[name] = converted(key, own, (bool if name == "nonnegative" else float) | None)
    return each


class RegionKeys(Keys):
    task: ClassVar = "region"
    groups: ClassVar = {
        "channel": Group((TwoSenders, FunctionChannel), "mac_awgn"),
        "model": Group(MovingPoints, "points"),
        "estimator": Group(Estimator),
    }
    sections: ClassVar = {
        "constraint": SenderLimits,
        "train": SearchSettings,
        "eval": RegionEvaluation,
    }
    uses: ClassVar = {"trials", "snr_db"}

    @classmethod
    def preferences(cls, part: object, task: str) -> Settings:
        if isinstance(part, MovingPoints):  # an estimator may score its inputs, which stay fixed
            return {"train.steps": 300}
        return super().preferences(part, task)

    @classmethod
    def build_part(cls, group: str, settings: Settings) -> Any:
        keys = settings[group]
        if isinstance(keys, dict) and keys.get("_target_") == "semcomm.FunctionChannel":
            settings = settings | {group: keys | {"_target_": "semcomm.MacFunction"}}
        return super().build_part(group, settings)

    @classmethod
    def completed(cls, settings: Settings, built: dict[str, Any], asked: Settings) -> Settings:
        if not settings["estimator"]:
            unused = [key for key in asked if key.startswith("train.")]
            require(not unused, f"{', '.join(unused)} needs an estimator, such as estimator=mine")
            settings = settings | {"train": None}
        each = limits_of_each(settings["constraint"])
        in_force = [snr_in_force(built["channel"], settings["snr_db"], own) for own in each]
        return settings | {"snr_db": next((snr for snr in in_force if snr is not None), None)}
