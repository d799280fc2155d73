"""Text links against SNR: their quality and their throughput."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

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
from semcomm.reports.names import metric_name, phrase, snr_name
from semcomm.reports.report import Report


def limit_label(report: Report, rows: pd.DataFrame, text: str) -> pd.Series:
    """For each row of a limit. It depends on the prior, which is named where there are several."""
    priors = report.setting(rows, "prior")
    if len({run.settings.get("prior") for run in report.runs} - {None, ""}) < 2:
        return priors.map(lambda _: text)
    return priors.map(lambda name: f"{text}, {phrase('prior', name)}")


def _draw_references(axes: Axes, report: Report, rows: pd.DataFrame, metric: str) -> None:
    floor = rows.loc[rows["metric"] == f"{metric}_floor", "value"]
    if len(floor):
        axes.axhline(floor.mean(), label="unrelated sentences", **reference(1, is_grey=True))
    limits = rows[rows["metric"] == f"limit_{metric}"]
    labels = limit_label(report, limits, "Shannon limit")
    for number, (name, found) in enumerate(limits.groupby(labels)):
        axes.plot(found.groupby("snr_db")["value"].max(), label=name, **reference(number))


def _draw_metrics(report: Report, stem: Path, metrics: list[str]) -> None:
    """A panel for each condition and metric."""
    rows = report.summary[np.isfinite(report.summary["snr_db"])].dropna(subset="value")
    metrics = [metric for metric in metrics if (rows["metric"] == metric).any()]
    drawn = rows[rows["metric"].isin(metrics)]
    conditions = list(drawn["condition"].unique())
    pairs = [(condition, metric) for condition in conditions for metric in metrics]
    if not 0 < len(pairs) <= MAX_PANELS or drawn["system"].nunique() > MAX_LINES:
        return
    names, rate = captions.rates(report)
    notes = [captions.interval_note(drawn, "text", "Bands"), rate, captions.sample_note(report)]
    note = " ".join(filter(None, [*notes, captions.failure_note(report)]))
    across = len(metrics) if len(metrics) > 1 else 0
    with panels(stem, len(pairs), report.settings.width, note, across) as grid:
        for axes, (condition, metric) in zip(grid, pairs, strict=True):
            here = rows[rows["condition"] == condition]
            if (own := here[here["metric"] == metric]).empty:
                axes.set_axis_off()
                continue
            lines = pd.concat([own, report.outside_rows(own)])
            for name, line in lines.groupby("system", sort=False):
                draw_line(axes, line, "snr_db", names.get(name, name), report.styles[name])
            _draw_references(axes, report, here, metric)
            ticks_on(axes, lines["snr_db"])
            set_title(axes, condition)
            axes.set(xlabel=snr_name("text"), ylabel=metric_name(metric, own["unit"].iloc[0]))
        for place, metric in enumerate(metrics):
            _share_range(grid[place :: len(metrics)], drawn[drawn["metric"] == metric])


def _share_range(grid: list[Axes], rows: pd.DataFrame) -> None:
    """A wide band doesn't stretch the axis of a score past 0 and 1."""
    low, high = min(a.get_ylim()[0] for a in grid), max(a.get_ylim()[1] for a in grid)
    if (rows["unit"] == "").all() and rows["value"].min() >= 0:
        low, high = max(low, -0.02), min(high, 1.02 if rows["value"].max() <= 1 else high)
    for axes in grid:
        axes.set_ylim(low, high)


def draw_quality(report: Report, stem: Path) -> None:
    _draw_metrics(report, stem, report.metrics)


def draw_throughput(report: Report, stem: Path) -> None:
    if (report.summary["metric"] == "rounds").any():
        _draw_metrics(report, stem, ["throughput"])
