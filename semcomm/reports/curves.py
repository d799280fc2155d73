"""Rates: against SNR beside the true capacity, against any swept number, or side by side."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from semcomm.reports import captions
from semcomm.reports.drawing import (
    MAX_LINES,
    draw_line,
    named,
    panels,
    reference,
    set_title,
    ticks_on,
)
from semcomm.reports.grids import TRUE_RATE_FOR, true_capacity
from semcomm.reports.names import key_name, metric_name, snr_name
from semcomm.reports.report import Report
from semcomm.reports.styles import Style, for_another_metric, styles_of
from semcomm.reports.summary import label_columns
from semcomm.reports.systems import name_conditions, name_systems

BESIDE_ESTIMATE = ("gmi", "gmi_gaussian", "normal_approximation")
MAX_CONDITIONS, MAX_POINTS = 12, 60


def _draw_errors(axes: Axes, report: Report, rows: pd.DataFrame, truth: pd.Series) -> None:
    names = list(rows["system"].unique())
    spacing = np.ptp(rows["snr_db"]) / max(60, 6 * len(names))
    axes.axhline(0, **reference())
    for name, line in rows.groupby("system", sort=False):
        x = line["snr_db"] + spacing * (names.index(name) - (len(names) - 1) / 2)
        error = line["value"] - line["snr_db"].map(truth)
        style: Style = report.styles[name] | {"linestyle": "none", "elinewidth": 0.8}
        axes.errorbar(x, error, line["interval"].fillna(0), **style)
    axes.set_ylabel(f"{rows['metric'].iloc[0]} − capacity ({rows['unit'].iloc[0]})")
    if max(map(abs, axes.get_ylim())) > 0.1:
        axes.set_yscale("symlog", linthresh=0.01)
        axes.set_ylim(bottom=1.5 * axes.get_ylim()[0])
        axes.yaxis.set_major_formatter("{x:g}")


def _beside_the_truth(report: Report, rows: pd.DataFrame, stem: Path) -> None:
    """For each condition, the rates against SNR and then each one's error."""
    conditions, capacity = rows.groupby("condition", sort=False), true_capacity(report.summary)
    note = captions.interval_note(rows, report.kind, "Bands and bars")
    with panels(stem, 2 * conditions.ngroups, report.settings.width, note, across=2) as grid:
        for rates, errors, (condition, own) in zip(grid[::2], grid[1::2], conditions, strict=True):
            here = report.summary[report.summary["condition"] == condition]
            for _, bound in here[here["metric"].str.contains("_lower|_upper")].groupby("metric"):
                line = bound.groupby("snr_db")["value"].mean()
                rates.plot(line, label="published bounds", **reference(1, is_grey=True))
            known = capacity[capacity["condition"] == condition]
            truth = known.groupby("snr_db")["value"].mean()
            rates.plot(truth, label=known["system"].iloc[0].lower(), **reference())
            for name, line in pd.concat([own, report.outside_rows(own)]).groupby(
                "system", sort=False
            ):
                draw_line(rates, line, "snr_db", name, report.styles[name])
            rates.set_ylabel(metric_name(own["metric"].iloc[0], own["unit"].iloc[0]))
            _draw_errors(errors, report, own, truth)
            for axes in (rates, errors):
                ticks_on(axes, own["snr_db"])
                set_title(axes, condition)
                axes.set_xlabel(snr_name(report.kind))


def _swept_number(rows: pd.DataFrame) -> str | None:
    """Of the numeric keys, the one with the most values."""
    keys = [name for name in label_columns(rows) if name not in ("system", "condition", "case")]
    numbers = {name: pd.to_numeric(rows[name], errors="coerce") for name in keys}
    counts = {name: found.nunique() for name, found in numbers.items() if found.notna().all()}
    return max(counts, key=counts.__getitem__) if max(counts.values(), default=0) > 1 else None


def _series(report: Report, key: str, conditions: list[str]) -> tuple[pd.DataFrame, dict]:
    """The summary with `x`, and a `series` name from whatever else tells its lines apart."""
    systems = name_systems(report.runs, report.settings.labels, key.__eq__)
    rows = report.summary.dropna(subset="value")
    is_mixed, names, traits = len(set(conditions)) > 1, [], {}
    by_snr = key != "snr_db" and rows["snr_db"].nunique() > 1
    for source, snr_db in zip(rows["source"], rows["snr_db"], strict=True):
        more = [conditions[source]] * is_mixed + [f"{snr_db:g} dB"] * by_snr
        names.append("; ".join([systems[source].name, *more]))
        traits[names[-1]] = systems[source].traits.union(more)
    x = pd.to_numeric(rows[key], errors="coerce")
    return rows.assign(x=x, series=names).dropna(subset="x"), styles_of(traits)


def _against(report: Report, key: str, stem: Path) -> bool:
    """Rates against a swept number, such as launch power, with all lines in one panel."""
    conditions = name_conditions(report.runs, without=key)
    title = conditions[0] if len(set(conditions)) == 1 else ""
    rows, styles = _series(report, key, conditions)
    if len(styles) > MAX_LINES or rows.groupby("series")["x"].nunique().max() < 2:
        return False
    is_chosen = bool(report.settings.metric)
    metrics = [*report.metrics, *([] if is_chosen else BESIDE_ESTIMATE)]
    drawn, gaps = rows[rows["metric"].isin(metrics)], rows[rows["metric"] == "gap_to_shannon"]
    truth, first = rows[rows["metric"] == "lower"], drawn[drawn["metric"] == metrics[0]]
    note = captions.interval_note(drawn, report.kind, "Bands")
    with panels(stem, 1 + (not gaps.empty), report.settings.width, note) as grid:
        for (name, metric), line in drawn.groupby(["series", "metric"], sort=False):
            if metric == metrics[0]:
                draw_line(grid[0], line, "x", name, styles[name])
            else:
                style = for_another_metric(styles[name], metrics.index(metric))
                draw_line(grid[0], line, "x", f"{name}: {metric_name(metric)}", style)
        if len(truth) and metrics[0] in TRUE_RATE_FOR:
            is_one = truth.groupby("x")["value"].agg(np.ptp).max() < 1e-3
            for name, line in truth.groupby((lambda _: "") if is_one else "series"):
                style = reference() | ({} if is_one else {"color": styles[name]["color"]})
                label = "capacity" + f": {name}" * (not is_one)
                grid[0].plot(line.groupby("x")["value"].mean(), label=label, **style)
        for name, line in (
            first.pipe(report.outside_rows).groupby("system") if key == "snr_db" else ()
        ):
            draw_line(grid[0], line, "snr_db", name, report.styles[name])
        for name, line in gaps.groupby("series", sort=False):
            draw_line(grid[1], line, "x", name, styles[name])
        is_rate = report.kind == "capacity" and not is_chosen
        label = metric_name("rate" if is_rate else metrics[0], first["unit"].iloc[0])
        for axes, text in zip(grid, (label, "gap to Shannon (dB)"), strict=False):
            axes.set(
                xlabel=snr_name(report.kind) if key == "snr_db" else key_name(key), ylabel=text
            )
            if key != "snr_db" and rows["x"].max() >= 8 * rows["x"].min() > 0:
                axes.set_xscale("log")
            ticks_on(axes, rows["x"])
            set_title(axes, title)
    return True


def _side_by_side(report: Report, rows: pd.DataFrame, stem: Path) -> None:
    """Where nothing lies on an axis: a line for each condition, with a point for each system."""
    at = rows["snr_db"].map(lambda snr_db: "" if pd.isna(snr_db) else f", {snr_db:g} dB")
    settings = rows.groupby(rows["condition"] + at, sort=False)
    if not 1 < len(rows) <= MAX_POINTS or settings.ngroups > MAX_CONDITIONS:
        return
    note = captions.interval_note(rows, report.kind, "Bars")
    with panels(stem, settings.ngroups, report.settings.width, note, narrowest=1.6) as grid:
        for axes, (title, found) in zip(grid, settings, strict=True):
            for place, row in enumerate(found.itertuples()):
                style = report.styles[row.system]
                axes.plot(place, row.value, label=named(row.system), **style)
                axes.vlines(
                    place, row.value - row.interval, row.value + row.interval, style["color"]
                )
            axes.set(xticks=[], xlim=(-0.7, len(found) - 0.3))
            axes.set_ylabel(metric_name(report.metrics[0], found["unit"].iloc[0]))
            set_title(axes, title)


def draw_rates(report: Report, stem: Path) -> None:
    rows = report.summary[report.summary["metric"] == report.metrics[0]].dropna(subset="value")
    if len(rows) < 2:
        return
    known = true_capacity(report.summary).dropna(subset="snr_db")
    curves = rows[rows.groupby("condition")["snr_db"].transform("nunique") > 1].dropna(
        subset="snr_db"
    )
    is_plain = report.metrics in [[metric] for metric in TRUE_RATE_FOR]
    has_truth = len(curves) == len(rows) and curves["condition"].isin(known["condition"]).all()
    is_small = rows["condition"].nunique() <= MAX_CONDITIONS and len(report.styles) <= MAX_LINES
    if is_plain and has_truth and is_small and (rows["estimator"] != "").any():
        _beside_the_truth(report, rows, stem)
    elif (key := _swept_number(rows)) is None or not _against(report, key, stem):
        _side_by_side(report, rows, stem)
