"""The `report` keys. They shape tables and figures, and are no part of any run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from semcomm.errors import require
from semcomm.parts import Range, check_range, keys_under, parameters, unknown_key


@dataclass(frozen=True)
class ReportSettings:
    metric: Any = ()  # a name or several; by default the task's main one
    labels: dict[str, str] = field(default_factory=dict)  # a model, case, folder or name -> label
    width: Annotated[float, Range(2.5, 20)] = 3.5  # inches: one IEEE column, and 7.16 for two
    baseline: str | None = None  # the system that the others are compared with
    curves: str | None = None  # a CSV of outside curves

    def __post_init__(self) -> None:
        check_range("report.width", self.width, parameters(ReportSettings)["width"].annotation)
        require(isinstance(self.width, int | float), "report.width must be a number of inches")
        names = self.metric if isinstance(self.metric, list | tuple) else [self.metric]
        require(
            all(isinstance(name, str) for name in names),
            f"report.metric is {self.metric}: name a metric, or a list of them",
        )
        object.__setattr__(self, "metric", tuple(dict.fromkeys(names)))
        for key, text in self.labels.items():
            require(text.strip(), f"report.labels.{key} is empty")

    @classmethod
    def of(cls, overrides: Mapping[str, Any]) -> "ReportSettings":
        """From dotted keys such as `report.width`.

        >>> ReportSettings.of({"report.labels.lm_jscc": "Ours", "seed": 1}).labels
        {'lm_jscc': 'Ours'}
        """
        require("report" not in overrides, "report has keys of its own: write report.KEY=…")
        given = {k: v for k, v in keys_under("report", overrides).items() if v not in (None, {})}
        require("labels" not in given, "report.labels: write report.labels.NAME=LABEL")
        labels = {key: " ".join(str(v).split()) for key, v in keys_under("labels", given).items()}
        keys = {key: value for key, value in given.items() if not key.startswith("labels.")}
        for key in keys.keys() - parameters(cls).keys():
            require(False, unknown_key(f"report.{key}", parameters(cls)))
        texts: dict[str, Any] = {
            key: str(keys[key]) for key in keys.keys() & {"baseline", "curves"}
        }
        return cls(**keys | texts, labels=labels)
