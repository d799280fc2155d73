"""Estimates beside the true capacity, and learned inputs over the optimal ones."""

import math
from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semcomm.errors import require
from semcomm.reports.curves import draw_curves
from semcomm.reports.drawing import COLOURS, STYLE, describe, panels, series_style
from semcomm.reports.summary import varying
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import read_results

BINS = 48
MAX_STEMS = 64
MAX_PANELS = 48
MAX_LABELS = 32
DUST_WINDOW = 9  # grid points
CLUSTER_GAP, CLUSTER_SPAN = 0.45, 0.8  # in noise deviations


def draw_rates(summary: pd.DataFrame, stem: Path) -> None:
    """For each channel, the rates against SNR and, beneath, each estimate's error."""
    rows = summary[(summary["task"] == "capacity") & summary["snr_db"].notna()]
    is_estimated = (rows["metric"] == "estimate") & (rows["estimator"] != "")
    if rows["snr_db"].nunique() < 2 or "case" in rows or not is_estimated.any():
        return draw_curves(summary, stem)
    # Settings that change the capacity get panels of their own.
    laws = ["channel", *(name for name in rows if name.startswith(("channel.", "constraint.")))]
    keys = varying(rows, besides=("snr_db", "constraint", *laws)) or ["estimator"]
    rows = rows.assign(series=[describe(row, keys) for _, row in rows.iterrows()])
    names = list(rows["series"].unique())
    channels = rows.groupby(laws, sort=False)
    with panels(stem, 2, channels.ngroups, (4.6, 2.8)) as grid:
        for (top, bottom), (_, found) in zip(grid.T, channels, strict=True):
            unit = found["unit"].iloc[0]
            bounds = found.pivot_table("value", "snr_db", "metric", dropna=False)
            for metric in bounds.columns[bounds.columns.str.contains("_lower|_upper")]:
                top.plot(bounds[metric], ":", color="grey", label="published bounds")
            truth = bounds.reindex(columns=["lower", "upper"]).mean(axis=1)
            top.plot(truth, "k-", marker="_", label="true capacity")
            bottom.axhline(0, color="black")
            spacing = np.ptp(found["snr_db"]) / 100
            for name, line in found[found["metric"] == "estimate"].groupby("series", sort=False):
                number = names.index(name)
                style = series_style(number) | {"linestyle": "none"}
                x = line["snr_db"] + spacing * (number - (len(names) - 1) / 2)
                error = line["value"] - line["snr_db"].map(truth)
                top.plot(x, line["value"], label=name, **style)
                bottom.errorbar(x, error, line["error"].astype(float), **style)
            top.set(title=describe(found.iloc[0], laws), xlabel="SNR (dB)", ylabel=f"rate ({unit})")
            bottom.set(xlabel="SNR (dB)", ylabel=f"estimate - capacity ({unit})")
            if max(map(abs, bottom.get_ylim())) > 0.1:
                bottom.set_yscale("symlog", linthresh=0.01)
                bottom.set_ylim(bottom=1.5 * bottom.get_ylim()[0])
                bottom.yaxis.set_major_formatter("{x:g}")


def _clusters(law: pd.DataFrame) -> list[pd.DataFrame]:
    """The solver spreads a mass point over adjacent grid points, with dust around them."""
    if len(law) > MAX_STEMS and law["probability"].nunique() == 1:
        return [law]  # the quantiles of a continuous law
    nearby = law["probability"].rolling(DUST_WINDOW, center=True, min_periods=1).max()
    law = law[(law["probability"] > nearby / 20) & (law["probability"] > 1e-5)]
    gap = min(CLUSTER_GAP, np.ptp(law["x"]) / 4)
    return [cluster for _, cluster in law.groupby((law["x"].diff() > gap).cumsum())]


def _draw_optimal(axes: Axes, law: pd.DataFrame, edges: np.ndarray) -> None:
    points = []
    for cluster in _clusters(law):
        x, mass = cluster["x"].to_numpy(), cluster["probability"].to_numpy()
        if np.ptp(x) <= CLUSTER_SPAN and len(x) <= MAX_STEMS:
            points.append((x @ mass / mass.sum(), mass.sum()))
        else:
            per_bin = np.diff(np.interp(edges, x, mass.cumsum() - mass / 2))
            centres = (edges[1:] + edges[:-1]) / 2
            axes.plot(centres[per_bin > 0], per_bin[per_bin > 0], "k-", label="optimal, per bin")
    if points:
        axes.plot(*zip(*points, strict=True), "ko", mfc="none", ms=7, label="optimal mass points")


def _draw_laws(axes: Axes, learned: pd.DataFrame | None, optimal: pd.DataFrame | None) -> None:
    given = {"input_law": learned, "optimal_input": optimal}
    laws = {name: law for name, law in given.items() if law is not None}
    require(laws, "this result has no input law to draw; a neural estimator finds one")
    (_draw_scalar if all("x" in law for law in laws.values()) else _draw_vector)(axes, laws)


def _draw_spectrum(axes: Axes, spectrum: pd.DataFrame) -> None:
    first = spectrum[spectrum["seed"] == spectrum["seed"].iloc[0]]
    axes.plot(first["frequency"], first["power"], color=COLOURS[1], label="learned spectrum")
    axes.set(xlabel="frequency (cycles a symbol)", ylabel="input power", xlim=(0, 0.5))
    axes.set_ylim(0, 1.1 * first["power"].max())


def input_figure(
    learned: pd.DataFrame | None,
    optimal: pd.DataFrame | None,
    title: str,
    spectrum: pd.DataFrame | None = None,
) -> Figure:
    """One law, with columns x (or x1, x2, ...) and probability, over the optimal one."""
    with matplotlib.rc_context(STYLE):
        figure = Figure((5 if spectrum is None else 8, 3.4), layout="constrained")
        axes = figure.add_subplot(1, 1 + (spectrum is not None), 1)
        if spectrum is not None:
            _draw_spectrum(figure.add_subplot(1, 2, 2), spectrum)
        _draw_laws(axes, learned, optimal)
        axes.set_title(title)
        handles, texts = axes.get_legend_handles_labels()
        entries = dict(zip(texts, handles, strict=True))
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _draw_input(axes: Axes, run: RunFolder) -> None:
    learned, optimal = (
        pd.read_csv(path) if path.is_file() else None
        for path in (run / "input_law.csv", run / "optimal_input.csv")
    )
    if learned is not None:
        learned = learned[learned["seed"] == learned["seed"].iloc[0]]
    _draw_laws(axes, learned, optimal)


def _name(axes: Axes, run: RunFolder) -> None:
    row = read_results(run / "results.csv").iloc[0]
    setting = "snr_db" if pd.notna(row["snr_db"]) else "constraint"
    swept = run.record["swept"].items()
    extra = [f"\n{key}={value}" for key, value in swept if "." in key or key == "case"]
    axes.set_title(
        describe(row, ["channel", setting, "model", "estimator"]) + "".join(extra), wrap=True
    )


def _visible(law: pd.DataFrame) -> pd.DataFrame:
    return law[law["probability"] > 1e-3 * law["probability"].max()]


def _draw_vector(axes: Axes, laws: dict[str, pd.DataFrame]) -> None:
    """The first two coordinates. A point's area is its probability."""
    law = _visible(next(iter(laws.values())))
    area = (1000 * law["probability"]).clip(upper=80)
    axes.scatter(law["x1"], law["x2"], area, COLOURS[0], linewidths=0, label="input points")
    if "label" in law and len(law) <= MAX_LABELS:
        for x1, x2, label in law[["x1", "x2", "label"]].itertuples(index=False):
            axes.annotate(str(label), (x1, x2), (3, 3), textcoords="offset points", fontsize=6)
    axes.set(xlabel="input x1", ylabel="input x2")
    axes.set_aspect("equal")


def _draw_scalar(axes: Axes, laws: dict[str, pd.DataFrame]) -> None:
    edges = np.histogram_bin_edges(pd.concat(map(_visible, laws.values()))["x"], BINS)
    if "input_law" in laws:
        learned = _visible(laws["input_law"])
        x, mass = learned["x"], learned["probability"]
        if len(x) <= MAX_STEMS:
            axes.vlines(x, 0, mass, COLOURS[1], linewidth=2, label="learned mass points")
        else:
            axes.hist(x, list(edges), weights=mass, color=COLOURS[5], label="learned, per bin")
    if "optimal_input" in laws:
        _draw_optimal(axes, laws["optimal_input"], edges)
    margin = 2 * (edges[1] - edges[0])
    axes.set(xlabel="input x", ylabel="probability", xlim=(edges[0] - margin, edges[-1] + margin))
    axes.set_ylim(0, 1.08 * axes.dataLim.y1)


def draw_inputs(runs: list[RunFolder], stem: Path) -> None:
    _panel_for_each(runs, "*input*.csv", stem, _draw_input)


def draw_spectra(runs: list[RunFolder], stem: Path) -> None:
    def draw(axes: Axes, run: RunFolder) -> None:
        _draw_spectrum(axes, pd.read_csv(run / "spectrum.csv"))

    first = [run for run in runs if run.record.get("seed") == runs[0].record.get("seed")]
    _panel_for_each(first, "spectrum.csv", stem, draw)


def _panel_for_each(
    runs: list[RunFolder], files: str, stem: Path, draw: Callable[[Axes, RunFolder], None]
) -> None:
    """Of the first trial of each run that has such files."""
    runs = [run for run in runs if any(run.path.glob(files)) and (run / "results.csv").is_file()]
    if not 0 < len(runs) <= MAX_PANELS:
        return
    columns = min(len(runs), 3 if len(runs) % 3 == 0 else 4)
    with panels(stem, math.ceil(len(runs) / columns), columns, (3.4, 2.3)) as grid:
        for axes, run in zip(grid.flat, runs, strict=False):
            draw(axes, run)
            _name(axes, run)
        for axes in grid.flat[len(runs) :]:
            axes.remove()
