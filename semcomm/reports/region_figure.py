"""Rate regions of two senders, inside the true region or an outer bound."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semcomm.reports.drawing import MAX_PANELS, finish, new_panels, panels, set_title, styled
from semcomm.reports.report import Report
from semcomm.reports.run import Run
from semcomm.reports.settings import ReportSettings
from semcomm.reports.styles import COLOURS, Style
from semcomm.reports.systems import name_conditions


def _draw(
    axes: Axes, regions: list[tuple[pd.DataFrame, Style]], outer: pd.DataFrame | None, unit: str
) -> None:
    """The first trial of each region, whose style has its label."""
    for boundary, style in regions:
        first = boundary[boundary["seed"] == boundary["seed"].iloc[0]]
        axes.plot(first["rate_1"], first["rate_2"], clip_on=False, **style)
        if len(regions) == 1:
            axes.fill_between(first["rate_1"], first["rate_2"], color=style["color"], alpha=0.12)
    if outer is not None:
        name = outer["name"].iloc[0]
        line = "k-" if name == "true region" else "k--"
        axes.plot(outer["rate_1"], outer["rate_2"], line, linewidth=0.7, label=name)
    axes.set(xlabel=f"rate of sender 1 ({unit})", ylabel=f"rate of sender 2 ({unit})")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)


def region_figure(boundary: pd.DataFrame, outer: pd.DataFrame | None, unit: str) -> Figure:
    with styled():
        figure, (axes,) = new_panels(1, ReportSettings.width)
        style = {"color": COLOURS[0], "marker": "o", "label": "achievable"}
        _draw(axes, [(boundary, style)], outer, unit)
        finish(figure)
    return figure


def _without_limits(run: Run) -> Run:
    kept = {key: text for key, text in run.settings.items() if not key.startswith("constraint")}
    return replace(run, settings=kept)


def draw_regions(report: Report, stem: Path) -> None:
    """A panel for each channel and its limits, with a line for each system."""
    rows = report.counted.drop_duplicates(["condition", "constraint", "system"])
    rows = rows[
        [(report.runs[source].folder / "region.csv").is_file() for source in rows["source"]]
    ]
    groups = rows.groupby(["condition", "constraint"], sort=False, dropna=False)
    if not 0 < len(groups) <= MAX_PANELS:
        return
    names = name_conditions([_without_limits(run) for run in report.runs])
    with panels(stem, len(groups), report.settings.width, narrowest=1.7) as grid:
        for axes, (_, own) in zip(grid, groups, strict=True):
            folders = [report.runs[source].folder for source in own["source"]]
            styles = [report.styles[name] | {"label": name} for name in own["system"]]
            boundaries = [pd.read_csv(folder / "region.csv") for folder in folders]
            path, first = folders[0] / "outer_region.csv", own.iloc[0]
            outer = pd.read_csv(path) if path.is_file() else None
            _draw(axes, list(zip(boundaries, styles, strict=True)), outer, first["unit"])
            name = names[own["source"].iloc[0]]
            set_title(axes, ", ".join(filter(None, [name, first["constraint"]])))
