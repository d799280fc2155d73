"""Rates: against SNR beside the true capacity, against any swept number, or side by side."""

from pathlib import Path

import numpy as np
import pandas as pd

from semcomm.reports import captions
from semcomm.reports.lines import plot_lines, reference_lines, system_lines
from semcomm.reports.names import key_name, metric_name, snr_name
from semcomm.reports.report import Report
from semcomm.reports.score_tables import BESIDE_CAPACITY, true_capacity
from semcomm.reports.styles import for_another_metric, styles_of
from semcomm.reports.summary import label_columns
from semcomm.reports.systems import name_conditions, name_systems

BESIDE_ESTIMATE = ("gmi", "gmi_gaussian", "normal_approximation")
MAX_CONDITIONS, MAX_POINTS = 12, 60


def _errors(report: Report, rows: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Each value minus the capacity. The systems' points stand a little apart."""
    keys, place = ["condition", "snr_db"], rows.groupby("system", sort=False).ngroup()
    capacity = rows[keys].merge(truth, "left", keys)["value"].to_numpy()
    if report.settings.band == "interval":  # without the allowance for bias, which this shows
        rows = rows.assign(low=rows.eval("value - interval"), high=rows.eval("value + interval"))
    spacing = np.ptp(rows["snr_db"]) / max(60, 6 * (place.max() + 1))
    points = {name: style | {"linestyle": "none"} for name, style in report.styles.items()}
    return system_lines(rows, "snr_db", points).assign(
        **{name: rows[name] - capacity for name in ("value", "low", "high")},
        x=rows["snr_db"] + spacing * (place - place.max() / 2),
        tick=rows["snr_db"],
        ylabel=f"{rows['metric'].iloc[0]} − capacity ({rows['unit'].iloc[0]})",
    )


def _beside_capacity(report: Report, rows: pd.DataFrame, stem: Path) -> bool:
    """For each condition, the rates against SNR and then each one's error."""
    ylabel = metric_name(rows["metric"].iloc[0], rows["unit"].iloc[0])
    summary = report.summary.assign(title=report.summary["condition"], ylabel=ylabel)
    rows, truth = summary.loc[rows.index], true_capacity(summary)
    errors, name = _errors(report, rows, truth), truth["system"].iloc[0].lower()
    bounds = summary[summary["metric"].str.contains("_lower|_upper")]
    tables = [
        system_lines(report.with_outside(rows), "snr_db", report.styles),
        errors,
        reference_lines(errors.assign(value=0.0), None, name),
        reference_lines(truth, "snr_db", name),
        *(
            # Trailing blanks keep the bounds apart as lines, and the legend drops them.
            reference_lines(bound, "snr_db", "published bounds" + " " * number, 1, is_grey=True)
            for number, (_, bound) in enumerate(bounds.groupby("metric"))
        ),
    ]
    note = captions.band_note(report, rows, "Bands and bars")
    xlabel, width = snr_name(report.kind), report.settings.width
    return plot_lines(stem, tables, xlabel, width, note, symlog=set(errors["ylabel"]))


def _swept_number(rows: pd.DataFrame) -> str | None:
    """Of the numeric keys, the one with the most values."""
    keys = [name for name in label_columns(rows) if name not in ("system", "condition", "case")]
    numbers = {name: pd.to_numeric(rows[name], errors="coerce") for name in keys}
    counts = {name: found.nunique() for name, found in numbers.items() if found.notna().all()}
    return max(counts, key=counts.__getitem__) if max(counts.values(), default=0) > 1 else None


def _lines_against(report: Report, key: str) -> pd.DataFrame:
    """The summary, with each line named by whatever else than `key` tells it apart."""
    systems = name_systems(report.runs, report.settings.labels, key.__eq__)
    conditions, rows = name_conditions(report.runs, key), report.summary.dropna(subset="value")
    is_mixed, names, traits = len(set(conditions)) > 1, [], {}
    by_snr = key != "snr_db" and rows["snr_db"].nunique() > 1
    for source, snr_db in zip(rows["source"], rows["snr_db"], strict=True):
        more = [conditions[source]] * is_mixed + [f"{snr_db:g} dB"] * by_snr
        names.append("; ".join([systems[source].name, *more]))
        traits[names[-1]] = systems[source].traits.union(more)
    x, title = pd.to_numeric(rows[key], errors="coerce"), "" if is_mixed else conditions[0]
    rows = rows.assign(x=x, series=names, title=title).dropna(subset="x")
    return system_lines(rows, "x", styles_of(traits), "series")


def _against(report: Report, key: str, stem: Path) -> bool:
    """Rates against a swept number, such as launch power, with all lines in one panel."""
    rows, is_chosen = _lines_against(report, key), bool(report.settings.metric)
    if rows.groupby("series")["x"].nunique().max() < 2:
        return False
    metric, *more = dict.fromkeys([*report.metrics, *([] if is_chosen else BESIDE_ESTIMATE)])
    unit = rows.loc[rows["metric"] == metric, "unit"].iloc[0]
    is_rate = report.kind == "capacity" and not is_chosen
    rows = rows.assign(ylabel=metric_name("rate" if is_rate else metric, unit))
    tables = [main := rows[rows["metric"] == metric]]
    for number, other in enumerate(more, 1):
        own = rows[rows["metric"] == other]
        styles = [for_another_metric(style, number) for style in own["style"]]
        tables.append(own.assign(series=own["series"] + f": {metric_name(other)}", style=styles))
    if metric in BESIDE_CAPACITY and len(truth := rows[rows["metric"] == "lower"]):
        capacity = reference_lines(truth, "x", "capacity")
        if truth.groupby("x")["value"].agg(np.ptp).max() >= 1e-3:  # each line has its own
            pairs = zip(capacity["style"], truth["style"], strict=True)
            capacity["style"] = [style | {"color": own["color"]} for style, own in pairs]
            capacity["series"] = "capacity: " + truth["series"]
        tables.append(capacity)
    if key == "snr_db":
        tables.append(system_lines(report.with_outside(main)[len(main) :], key, report.styles))
    tables.append(rows[rows["metric"] == "gap_to_shannon"].assign(ylabel="gap to Shannon (dB)"))
    xlabel = snr_name(report.kind) if key == "snr_db" else key_name(key)
    is_log_x = key != "snr_db" and rows["x"].max() >= 8 * rows["x"].min() > 0
    note = captions.band_note(report, main, "Bands")
    return plot_lines(stem, tables, xlabel, report.settings.width, note, is_log_x=is_log_x)


def _side_by_side(report: Report, rows: pd.DataFrame, stem: Path) -> None:
    """Where nothing lies on an axis: a panel for each condition, with a point for each system."""
    at = rows["snr_db"].map(lambda snr_db: "" if pd.isna(snr_db) else f", {snr_db:g} dB")
    rows = rows.assign(title=rows["condition"] + at, ylabel=captions.axis_names(rows))
    if len(rows) <= MAX_POINTS and rows["title"].nunique() <= MAX_CONDITIONS:
        points = system_lines(rows.assign(x=rows.groupby("title").cumcount()), "x", report.styles)
        note = captions.band_note(report, rows, "Bars")
        plot_lines(stem, [points], "", report.settings.width, note, narrowest=1.6)


def draw_rates(report: Report, stem: Path) -> None:
    """The first of the three figures that the runs allow."""
    rows = report.summary[report.summary["metric"] == report.metrics[0]].dropna(subset="value")
    if len(rows) < 2:
        return
    known = true_capacity(report.summary).dropna(subset="snr_db")["condition"]
    snrs = rows.groupby("condition")["snr_db"].transform("nunique")
    has_capacity = (rows["snr_db"].notna() & (snrs > 1) & rows["condition"].isin(known)).all()
    is_estimate = report.metrics in [[m] for m in BESIDE_CAPACITY] and any(rows["estimator"])
    is_few = rows["condition"].nunique() <= MAX_CONDITIONS
    if is_estimate and has_capacity and is_few and _beside_capacity(report, rows, stem):
        return
    if (key := _swept_number(rows)) is None or not _against(report, key, stem):
        _side_by_side(report, rows, stem)
