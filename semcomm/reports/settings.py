"""The `report` keys. They shape tables and figures, and are no part of any run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from semcomm.arguments import converted
from semcomm.errors import require
from semcomm.parts import Checked, Range, keys_under, parameters, unknown_key

Band = Literal["interval", "stderr", "std", "range", "none"]


@dataclass(frozen=True)
class ReportSettings(Checked):
    metric: Any = ()  # a name or several; by default the task's main one
    labels: dict[str, str] = field(default_factory=dict)  # a model, case, folder or name -> label
    width: Annotated[float, Range(2.5, 20)] = 3.5  # inches: one IEEE column, and 7.16 for two
    baseline: str | None = None  # the system that the others are compared with
    curves: str | None = None  # a CSV of outside curves
    band: Band = "interval"  # what bands, bars and ± show

    def __post_init__(self) -> None:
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
        keys, known = {}, parameters(cls)
        for key in (key for key in given if not key.startswith("labels.")):
            require(key in known, unknown_key(f"report.{key}", known))
            keys[key] = converted(f"report.{key}", given[key], known[key].annotation)
        return cls(**keys, labels=labels)
