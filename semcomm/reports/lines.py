"""The one plotter of lines. A figure is a table with a row for each point:

| Column | Content |
|---|---|
| `title`, `ylabel` | The point's panel |
| `series`, `style` | Its line's name in the legend, and that line's matplotlib keys |
| `x`, `value` | Its place. A row without one of them is a horizontal or vertical line |
| `low`, `high`, `is_open`, `flag` | Optional, and as in a report's summary |
| `tick` | Optional: where its tick goes, if not at `x` |

A style without a marker is a reference, such as a limit. One without a line gets error bars.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from semcomm.reports.drawing import MAX_PANELS, panels, set_title, ticks_on
from semcomm.reports.styles import Style, reference_style
from semcomm.reports.summary import flags_in

MAX_LINES = 40
OPTIONAL = {"low": np.nan, "high": np.nan, "is_open": False, "flag": "", "tick": np.nan}
ARROW = [(0, -1), (0, 1), (-0.4, 0.2), (0.4, 0.2), (0, 1), (0, -1)]
OPEN: Style = {"marker": ARROW, "markersize": 7, "color": "0.2"}
FLAGGED: Style = {"marker": "o", "markersize": 7.5, "markerfacecolor": "none", "color": "0.2"}


def system_lines(
    rows: pd.DataFrame, x: str, styles: Mapping[str, Style], by: str = "system"
) -> pd.DataFrame:
    """A line for each value of the column `by`."""
    return rows.assign(x=rows[x], series=rows[by], style=[styles[name] for name in rows[by]])


def reference_lines(
    rows: pd.DataFrame, x: str | None, name: str, dash: int = 0, is_grey: bool = False
) -> pd.DataFrame:
    """A line through the mean at each `x`, in each panel. Without `x`, it is horizontal."""
    style = reference_style(dash, is_grey)
    return rows[["title", "ylabel", "value"]].assign(
        x=rows[x] if x else np.nan, series=name, style=[style] * len(rows)
    )


def _draw_line(axes: Axes, rows: pd.DataFrame, name: str) -> None:
    style: Style = rows["style"].iloc[0]
    label = f" {name}" if name.startswith("_") else name  # matplotlib would hide it
    if rows["x"].isna().all():
        axes.axhline(rows["value"].mean(), label=label, **style)
    elif rows["value"].isna().all():
        axes.axvline(rows["x"].min(), label=label, **style)
    else:
        line = rows.groupby("x")[["value", "low", "high"]].mean()
        x, (value, low, high) = line.index.to_numpy(float), line.to_numpy(float).T
        axes.plot(x, value, label=label, markevery=1 + len(x) // 16, **style)
        if len(x) == 1 or style["linestyle"] == "none":
            axes.vlines(x, low, high, style["color"], linewidth=0.8)
        elif (high > low).any():
            axes.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)


def _draw_doubts(axes: Axes, rows: pd.DataFrame, flags: str) -> None:
    """A ring around a flagged point, and an arrow above a lower bound."""
    if len(flagged := rows[rows["flag"] != ""]):
        axes.plot(flagged["x"], flagged["value"], ls="", label=f"flagged: {flags}", **FLAGGED)
    if len(bounds := rows[rows["is_open"]]):
        raised = offset_copy(axes.transData, axes.get_figure(root=True), y=8, units="points")
        label = "lower bound: the truth may be higher"
        axes.plot(
            bounds["x"],
            bounds["value"],
            ls="",
            label=label,
            transform=raised,
            clip_on=False,
            **OPEN,
        )


def _draw_panel(axes: Axes, rows: pd.DataFrame, xlabel: str, flags: str) -> None:
    # A lower bound's band may reach to infinity, so an arrow stands for its upper half.
    rows = rows.assign(
        high=rows["high"].mask(rows["is_open"] | np.isinf(rows["high"]), rows["value"])
    )
    is_system = rows["style"].map(lambda style: "marker" in style)
    for name, line in rows.iloc[np.argsort(is_system, kind="stable")].groupby("series", sort=False):
        _draw_line(axes, line, str(name))
    _draw_doubts(axes, rows[is_system], flags)
    if xlabel:
        ticks_on(axes, rows["tick"].fillna(rows["x"].astype(float))[is_system])
    else:
        axes.set(xticks=[], xlim=(-0.7, rows["x"].max() + 0.7))
    set_title(axes, rows["title"].iloc[0])
    axes.set(xlabel=xlabel, ylabel=rows["ylabel"].iloc[0])


def _show_small_and_large(axes: Axes) -> None:
    """Errors of a thousandth beside errors of one."""
    if max(map(abs, axes.get_ylim())) > 0.1:
        axes.set_yscale("symlog", linthresh=0.01)
        axes.set_ylim(bottom=1.5 * axes.get_ylim()[0])
        axes.yaxis.set_major_formatter("{x:g}")


def plot_lines(
    stem: Path,
    tables: Iterable[pd.DataFrame],
    xlabel: str,
    width: float,
    note: str = "",
    *,
    shares_y: bool = False,
    is_log_x: bool = False,
    symlog: Iterable[str] = (),
    narrowest: float = 2.2,
) -> bool:
    """Draw the tables' rows as PNG and PDF, unless they are too many. Returns whether it did.

    The first table holds the systems, and rows of other titles are left out. A title's panels
    stand side by side. `shares_y` gives those with one `ylabel` one range, and `symlog` names
    the ylabels of errors. Without `xlabel`, x only counts the points.
    """
    systems, *others = tables
    if systems.empty:
        return False
    rows = pd.concat([systems, *filter(len, others)], ignore_index=True)
    rows = rows.assign(**{k: OPTIONAL[k] for k in OPTIONAL if k not in rows}).fillna(OPTIONAL)
    rows = rows[rows["title"].isin(systems["title"])].astype({"is_open": bool, "flag": str})
    titles, ylabels = (list(rows[name].unique()) for name in ("title", "ylabel"))
    found = dict(list(rows.groupby(["title", "ylabel"])))
    places = [(title, y) for title in titles for y in ylabels if (title, y) in found]
    if len(places) > MAX_PANELS or systems["series"].nunique() > MAX_LINES:
        return False
    across, flags = len(ylabels) * (len(ylabels) > 1), ", ".join(flags_in(rows["flag"]))
    with panels(stem, len(places), width, note, across, narrowest) as grid:
        first: dict[str, Axes] = {}
        for axes, (title, ylabel) in zip(grid, places, strict=True):
            if first.setdefault(ylabel, axes) is not axes and shares_y:
                axes.sharey(first[ylabel])
            axes.set_xscale("log" if is_log_x else "linear")
            _draw_panel(axes, found[title, ylabel], xlabel, flags)
            if ylabel in symlog:
                _show_small_and_large(axes)
    return True
