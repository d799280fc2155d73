"""Rates against any swept number, such as launch power, with the lines to compare in one panel."""

from pathlib import Path

import pandas as pd

from semcomm.reports.drawing import describe, panels, series_style
from semcomm.reports.summary import label_columns, varying

# The rates that are drawn, each with its dash and its name in the legend.
RATES = {
    "estimate": ("-", ""),
    "gmi": ("--", "GMI"),
    "gmi_gaussian": (":", "GMI, Gaussian receiver"),
    "normal_approximation": ("-.", "short blocks"),
}
DERIVED = ("constraint", "estimator")  # labels that follow from what was swept
MAX_LINES = 24


def _swept_number(rows: pd.DataFrame) -> str | None:
    """Of the numeric keys, the one with the most values."""
    numbers = {name: pd.to_numeric(rows[name], errors="coerce") for name in label_columns(rows)}
    counts = {name: found.nunique() for name, found in numbers.items() if found.notna().all()}
    return max(counts, key=counts.__getitem__) if max(counts.values(), default=0) > 1 else None


def _named(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """With the swept number as `x`, and a `series` name from the labels that tell lines apart."""
    keys = varying(rows, besides=(key, *DERIVED))
    for name in DERIVED:
        if rows.groupby([key, *keys], dropna=False)[name].nunique().max() > 1:
            keys.append(name)
    keys = ["case"] if "case" in keys else keys
    series = [describe(row, keys) for _, row in rows.iterrows()]
    return rows.assign(x=pd.to_numeric(rows[key]), series=series).sort_values("x", kind="stable")


def draw_curves(summary: pd.DataFrame, stem: Path) -> None:
    rows = summary[(summary["task"] == "capacity") & summary["value"].notna()]
    if rows.empty or (key := _swept_number(rows)) is None:
        return
    rows = _named(rows, key)
    names = list(rows.sort_index()["series"].unique())
    if len(names) > MAX_LINES or rows.groupby("series")["x"].nunique().max() < 2:
        return
    truth, gaps = (rows[rows["metric"] == metric] for metric in ("lower", "gap_to_shannon"))
    is_one_capacity = truth.groupby("x")["value"].agg(lambda v: v.max() - v.min()).max() < 1e-3
    with panels(stem, 1, 1 + (not gaps.empty), (4.6, 3.4)) as grid:
        rates, *others = grid.flat
        if is_one_capacity:
            rates.plot(truth.groupby("x")["value"].mean(), "k-", marker="_", label="capacity")
        drawn = RATES | ({} if is_one_capacity else {"lower": ((0, (1, 3)), "capacity")})
        for (name, metric), line in rows.groupby(["series", "metric"], sort=False):
            style = series_style(names.index(name))
            if metric in drawn:
                dash, text = drawn[metric]
                label = ": ".join(filter(None, [name, text])) or "rate"
                rates.plot(line["x"], line["value"], linestyle=dash, label=label, **style)
            elif metric == "gap_to_shannon":
                others[0].plot(line["x"], line["value"], **style)
        unit = rows.loc[rows["metric"].isin(["estimate", "lower"]), "unit"].iloc[0]
        for axes, text in zip(grid.flat, (f"rate ({unit})", "gap to Shannon (dB)"), strict=False):
            axes.set(xlabel="SNR (dB)" if key == "snr_db" else key, ylabel=text)
            if key != "snr_db" and rows["x"].max() >= 8 * rows["x"].min() > 0:
                axes.set_xscale("log")
                axes.set_xticks(ticks := rows["x"].unique()[:: 1 + rows["x"].nunique() // 9])
                axes.set_xticklabels([f"{tick:g}" for tick in ticks])
                axes.minorticks_off()
