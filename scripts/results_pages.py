"""Write docs/results/*.md from the templates in scripts/pages and the CSVs beside the pages."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

TEMPLATES = Path(__file__).parent / "pages"
PUBLISHED = Path(__file__).resolve().parents[1] / "docs" / "results"
RESULTS = Path(os.environ.get("SEMCOMM_RESULTS") or PUBLISHED)  # `make` sets it, if given ARGS


def number(value: float, digits: int = 4, signed: bool = False) -> str:
    return "" if pd.isna(value) else f"{value:{'+' * signed},.{digits}f}".replace("-", "−")


@dataclass(frozen=True)
class Rows:
    """Rows of a CSV. A call keeps those whose columns have the given values."""

    frame: pd.DataFrame

    def __call__(self, metric: str | list[str] | None = None, **equal: Any) -> "Rows":
        frame = self.frame
        for column, value in (equal | ({"metric": metric} if metric else {})).items():
            frame = frame[frame[column].isin(value if isinstance(value, list) else [value])]
        return Rows(frame)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, column: str) -> pd.Series:
        return self.frame[column]

    def each(self, column: str) -> list[tuple[Any, "Rows"]]:
        return [(key, Rows(rows)) for key, rows in self.frame.groupby(column, sort=False)]

    def minus(self, other: "Rows", *on: str) -> "Rows":
        """Each value less the other rows' mean value for the same `on` columns."""
        means = other.frame.groupby(list(on), as_index=False).agg(other=("value", "mean"))
        joined = self.frame.merge(means, on=list(on))
        return Rows(joined.assign(value=joined["value"] - joined.pop("other")))

    def mean(self, digits: int = 4, signed: bool = False) -> str:
        return number(self["value"].mean(), digits, signed)

    def _flags(self) -> str:
        counts = self["flag"].value_counts().items() if "flag" in self.frame else []
        return "".join(f" ({f'{n}/{len(self)} ' * (len(self) > 1)}`{flag}`)" for flag, n in counts)

    def spread(self, digits: int = 4, signed: bool = False) -> str:
        """Mean ± standard deviation, and any flags."""
        deviation = f" ± {number(self['value'].std(), digits)}" if len(self) > 1 else ""
        return self.mean(digits, signed) + deviation + self._flags()

    def with_stderr(self, digits: int = 4) -> str:
        return f"{self.mean(digits)} ± {number(self['stderr'].mean(), digits)}{self._flags()}"

    def across(self, column: str, values: Iterable, style: str = "spread", **form: Any) -> str:
        """A table's cells, one for each of the column's values."""
        return " | ".join(getattr(self(**{column: value}), style)(**form) for value in values)


def load(name: str) -> Rows:
    return Rows(pd.read_csv(RESULTS / f"{name}.csv"))


def render(page: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), undefined=jinja2.StrictUndefined
    )
    environment.trim_blocks = environment.keep_trailing_newline = True
    environment.filters["number"] = number
    notice = f"<!-- Written by scripts/results_pages.py from scripts/pages/{page}. -->\n"
    return notice + environment.get_template(page).render(load=load)


def write_pages() -> None:
    for template in TEMPLATES.glob("*.md"):
        (RESULTS / template.name).write_text(render(template.name), encoding="utf-8")


if __name__ == "__main__":
    write_pages()
