"""Quality against symbols per word, beside the limits for delivering whole sentences."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from semcomm.reports import captions
from semcomm.reports.drawing import MAX_LINES, draw_line, panels, reference, set_title, ticks_on
from semcomm.reports.names import metric_name
from semcomm.reports.report import Report
from semcomm.reports.text_figures import limit_label

MAX_ROWS = 14
RATE = "symbols_per_word"


def _draw_limits(axes: Axes, report: Report, rows: pd.DataFrame) -> None:
    """Shannon's limit where delivery is all or nothing, and otherwise the outage limit."""
    share = rows.loc[rows["metric"] == "limit_delivered", "value"]
    is_sharp = share.isin([0, 1]).all()
    limits = {"limit_symbols_per_word": "Shannon limit"} if is_sharp else {}
    limits |= {} if is_sharp else {"limit_delivered": "outage limit"}
    for metric, text in (limits | {"limit_delivered_finite": "finite-length limit"}).items():
        own = rows[rows["metric"] == metric]
        dash = {"limit_symbols_per_word": 1, "limit_delivered": 2}.get(metric, 0)
        for number, (name, found) in enumerate(own.groupby(limit_label(report, own, text))):
            style = reference(dash, is_grey=number % 2 == 1) | {"label": name}
            if metric == "limit_symbols_per_word":
                axes.axvline(found["value"].min(), **style)
            else:
                axes.plot(found.groupby("stated")["value"].max(), **style)


def _with_rates(report: Report) -> pd.DataFrame:
    """`rate` is what a system did send, and `stated` what it was asked to."""
    rows, keys = (
        report.summary[np.isfinite(report.summary["snr_db"])],
        ["condition", "system", "snr_db"],
    )
    sent = rows.loc[rows["metric"] == RATE, [*keys, "value"]].rename(columns={"value": "rate"})
    rows = rows.merge(sent, on=keys)
    stated = pd.to_numeric(report.setting(rows, RATE), errors="coerce")
    return rows.assign(stated=stated.fillna(rows["rate"].round(1)))


def draw_bandwidth(report: Report, stem: Path) -> None:
    """For each condition, at the SNRs that the most systems were scored at."""
    if len({run.settings.get(RATE) for run in report.runs}) < 2:
        return
    names, styles = report.lines(without=RATE.__eq__)
    rows = _with_rates(report)
    rows = rows.assign(series=rows["source"].map(names.__getitem__))
    if not (rows.groupby(["condition", "series"])["stated"].nunique() > 1).any():
        return
    company = rows.groupby(["condition", "snr_db"])["series"].transform("nunique")
    rows = rows[company == company.groupby(rows["condition"]).transform("max")]
    settings, metric = rows.groupby(["condition", "snr_db"], sort=False), report.metrics[0]
    if settings.ngroups > MAX_ROWS or len(set(names)) > MAX_LINES:
        return
    note = captions.interval_note(rows[rows["metric"] == metric], "text", "Bands")
    note = f"{note} {captions.sample_note(report)}".strip()
    with panels(stem, 2 * settings.ngroups, report.settings.width, note, across=2) as grid:
        for left, right, (labels, found) in zip(grid[::2], grid[1::2], settings, strict=True):
            errors = found[found["metric"] == "sentence_error"]
            for axes, lines, text in (
                (left, found[found["metric"] == metric], metric_name(metric)),
                (right, errors.assign(value=1 - errors["value"]), "share of whole sentences"),
            ):
                for name, line in lines.groupby("series", sort=False):
                    draw_line(axes, line, "rate", name, styles[name])
                ticks_on(axes, found["stated"])
                set_title(axes, "{}, Es/N0 = {:g} dB".format(*labels))
                axes.set(xlabel="complex symbols a word", ylabel=text)
            _draw_limits(right, report, found)
            right.set_ylim(-0.02, 1.02)
