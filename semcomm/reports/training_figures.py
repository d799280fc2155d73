"""Validation loss and mutual information against the training step, pooled over seeds."""

from pathlib import Path

from semcomm.reports import captions
from semcomm.reports.drawing import (
    MAX_LINES,
    MAX_PANELS,
    draw_line,
    panels,
    reference,
    set_title,
    ticks_on,
)
from semcomm.reports.names import metric_name
from semcomm.reports.report import Report


def draw_losses(report: Report, stem: Path) -> None:
    """Where several runs trained: a panel for each condition."""
    traced = report.trace[report.trace["metric"] == "validation_loss"]
    if traced["source"].nunique() < 2 or traced["step"].nunique() < 2:
        return
    rows = report.steps[report.steps["metric"] == "validation_loss"]
    conditions = rows.groupby("condition", sort=False)
    if conditions.ngroups > MAX_PANELS or rows["system"].nunique() > MAX_LINES:
        return
    note = captions.interval_note(rows, "text", "Bands")
    with panels(stem, conditions.ngroups, report.settings.width, note) as grid:
        for axes, (condition, found) in zip(grid, conditions, strict=True):
            for name, line in found.groupby("system", sort=False):
                draw_line(axes, line, "step", name, report.styles[name])
            ticks_on(axes, found["step"])
            set_title(axes, condition)
            label = metric_name("validation_loss", found["unit"].iloc[0])
            axes.set(xlabel="training step", ylabel=label)


def draw_information(report: Report, stem: Path) -> None:
    """A panel for each system with an estimator: its value, the true value, and the capacity."""
    if not (report.trace["metric"] == "estimate").any():
        return
    rows, keys = report.steps, ["condition", "system"]
    rows = rows[rows.groupby(keys)["metric"].transform(lambda names: "estimate" in set(names))]
    systems = rows.groupby(keys, sort=False)
    if systems.ngroups > MAX_PANELS:
        return
    note = captions.interval_note(rows[rows["metric"] == "estimate"], "mi", "Bands")
    with panels(stem, systems.ngroups, report.settings.width, note) as grid:
        for axes, ((condition, name), found) in zip(grid, systems, strict=True):
            estimates, truth = (found[found["metric"] == m] for m in ("estimate", "achieved"))
            draw_line(axes, estimates, "step", f"estimate: {name}", report.styles[name])
            if len(truth):
                draw_line(axes, truth, "step", "true value for this encoder", reference())
            for capacity in found.loc[found["metric"] == "upper", "value"]:
                axes.axhline(capacity, label="channel capacity", **reference(2, is_grey=True))
            ticks_on(axes, estimates["step"])
            set_title(axes, f"{name}; {condition}")
            unit = estimates["unit"].iloc[0]
            axes.set(xlabel="training step", ylabel=f"I(X;Y|H) a symbol ({unit})")
        for axes in grid[1:]:
            axes.sharey(grid[0])
        grid[0].autoscale(axis="y")
