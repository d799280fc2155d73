"""What each physical layer costs a link, against the same link on the ideal layer."""

from pathlib import Path

import numpy as np
import pandas as pd

from semcomm.reports.differences import Comparer, Difference
from semcomm.reports.drawing import MAX_PANELS, draw_line, panels, reference, set_title, ticks_on
from semcomm.reports.names import capitalised, metric_name, phrase, snr_name
from semcomm.reports.report import Report
from semcomm.reports.styles import styles_of
from semcomm.reports.systems import name_systems, telling


def _is_of_layer(key: str) -> bool:
    return key.removeprefix("trained.").partition(".")[0] == "phy"


def _layers(report: Report) -> list[str]:
    """Each run's layer, by its case's label or by its settings. The ideal one has no name."""
    layers = [
        {k: v for k, v in run.settings.items() if _is_of_layer(k) and v != run.defaults.get(k)}
        for run in report.runs
    ]
    heads = [{key: layer[key] for key in ("phy", "phy.qam") if key in layer} for layer in layers]
    details = telling(layers, [tuple(head.items()) for head in heads], set())
    names = []
    for run, layer, head, more in zip(report.runs, layers, heads, details, strict=True):
        name = ", ".join(phrase(*item) for item in (head | more).items())
        label = report.settings.labels.get(run.swept.get("case", ""), name)
        names.append("" if layer == {"phy": "ideal"} else label)
    return names


def draw_layers(report: Report, stem: Path) -> None:
    """A panel for each layer, and a line for each link."""
    layers, metric = _layers(report), report.metrics[0]
    if "" not in layers or not any(layers):
        return
    cases = {run.swept.get("case") for run in report.runs}
    labels = {key: text for key, text in report.settings.labels.items() if key not in cases}
    links = name_systems(report.runs, labels, _is_of_layer)
    rows = report.trials[(report.trials["metric"] == metric) & np.isfinite(report.trials["snr_db"])]
    rows = rows.dropna(subset="value")
    rows = rows.assign(link=[links[source].name for source in rows["source"]])
    comparer, found = Comparer(report), []
    for (condition, *place), group in rows.groupby(["condition", "link", "snr_db"], sort=False):
        by_layer = dict(list(group.groupby(group["source"].map(layers.__getitem__), sort=False)))
        if (ideal := by_layer.pop("", None)) is not None:
            for layer, own in by_layer.items():
                title = layer + f"; {condition}" * (len(set(report.conditions)) > 1)
                found.append((capitalised(title), *place, *comparer.between(own, ideal)))
    costs = pd.DataFrame(found, columns=["title", "link", "snr_db", *Difference._fields])
    if not 0 < costs["title"].nunique() <= MAX_PANELS:
        return
    kinds = (k if k == "unpaired" else f"paired by {k}" for k in costs["pairing"].unique())
    note = f"Bands: 95 % intervals of the mean difference, {' or '.join(kinds)}."
    note = f"{report.conditions[0]}. {note}" if len(set(report.conditions)) == 1 else note
    styles, width = styles_of(dict(links)), report.settings.width
    with panels(stem, costs["title"].nunique(), width, note, narrowest=1.7) as grid:
        for axes, (title, lines) in zip(grid, costs.groupby("title", sort=False), strict=True):
            axes.axhline(0, label="the same link on the ideal layer", **reference())
            for name, line in lines.groupby("link", sort=False):
                draw_line(axes, line, "snr_db", name, styles[name])
            ticks_on(axes, lines["snr_db"])
            set_title(axes, title)
            axes.set(xlabel=snr_name("text"), ylabel=f"Δ {metric_name(metric)}")
        for axes in grid[1:]:
            axes.sharey(grid[0])
        grid[0].autoscale(axis="y")
