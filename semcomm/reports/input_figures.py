"""Learned inputs drawn over the optimal ones, and their spectra."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semcomm.errors import require
from semcomm.reports.drawing import MAX_PANELS, finish, new_panels, panels, set_title, styled
from semcomm.reports.report import Report
from semcomm.reports.settings import ReportSettings
from semcomm.reports.styles import COLOURS
from semcomm.runs.folder import RunFolder

BINS = 48
MAX_STEMS = 64
MAX_LABELS = 32
MAX_HIDDEN = 0.01  # of the probability
PEAK_WINDOW = 9  # grid points
CLUSTER_GAP, CLUSTER_SPAN = 0.45, 0.8  # in noise deviations


def _clusters(law: pd.DataFrame) -> list[pd.DataFrame]:
    """The solver spreads a mass point over adjacent grid points, with traces of mass nearby."""
    if len(law) > MAX_STEMS and law["probability"].nunique() == 1:
        return [law]  # the quantiles of a continuous law
    nearby = law["probability"].rolling(PEAK_WINDOW, center=True, min_periods=1).max()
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
        axes.plot(*zip(*points, strict=True), "ko", mfc="none", ms=5, label="optimal mass points")


def _draw_laws(axes: Axes, learned: pd.DataFrame | None, optimal: pd.DataFrame | None) -> None:
    given = {"input_law": learned, "optimal_input": optimal}
    laws = {name: law for name, law in given.items() if law is not None}
    require(laws, "this result has no input law to draw; a neural estimator finds one")
    (_draw_scalar if all("x" in law for law in laws.values()) else _draw_vector)(axes, laws)


def _draw_spectrum(axes: Axes, spectrum: pd.DataFrame) -> None:
    first = spectrum[spectrum["seed"] == spectrum["seed"].iloc[0]]
    axes.plot(first["frequency"], first["power"], color=COLOURS[4], label="learned spectrum")
    axes.set(xlabel="cycles per symbol", ylabel="input power", xlim=(0, 0.5))
    axes.set_ylim(0, 1.1 * first["power"].max())


def input_figure(
    learned: pd.DataFrame | None,
    optimal: pd.DataFrame | None,
    title: str,
    spectrum: pd.DataFrame | None = None,
) -> Figure:
    """One law, with columns x (or x1, x2, ...) and probability, over the optimal one."""
    with styled():
        figure, grid = new_panels(1 + (spectrum is not None), ReportSettings.width)
        _draw_laws(grid[0], learned, optimal)
        set_title(grid[0], title)
        if spectrum is not None:
            _draw_spectrum(grid[1], spectrum)
        finish(figure)
    return figure


def _draw_input(axes: Axes, run: RunFolder) -> None:
    learned, optimal = (
        pd.read_csv(path) if path.is_file() else None
        for path in (run / "input_law.csv", run / "optimal_input.csv")
    )
    if learned is not None:
        learned = learned[learned["seed"] == learned["seed"].iloc[0]]
    _draw_laws(axes, learned, optimal)


def _visible(law: pd.DataFrame) -> pd.DataFrame:
    """Without its very unlikely points, unless they add up, as a continuous part's do."""
    rising = law["probability"].sort_values()
    least = min(rising.max() / 1000, rising[rising.cumsum() > MAX_HIDDEN].min())
    return law[law["probability"] >= least]


def _draw_vector(axes: Axes, laws: dict[str, pd.DataFrame]) -> None:
    """The first two coordinates. A point's area is its probability."""
    law = _visible(next(iter(laws.values())))
    area = (400 * law["probability"]).clip(upper=30)
    axes.scatter(law["x1"], law["x2"], area, COLOURS[0], linewidths=0, label="input points")
    if "label" in law and len(law) <= MAX_LABELS:
        for x1, x2, label in law[["x1", "x2", "label"]].itertuples(index=False):
            axes.annotate(str(label), (x1, x2), (2, 2), textcoords="offset points", fontsize=5)
    axes.set(xlabel="input x1", ylabel="input x2")
    axes.set_aspect("equal")


def _draw_scalar(axes: Axes, laws: dict[str, pd.DataFrame]) -> None:
    edges = np.histogram_bin_edges(pd.concat(map(_visible, laws.values()))["x"], BINS)
    if "input_law" in laws:
        learned = _visible(laws["input_law"])
        x, mass = learned["x"], learned["probability"]
        if len(x) <= MAX_STEMS:
            axes.vlines(x, 0, mass, COLOURS[4], linewidth=2, label="learned mass points")
        else:
            axes.hist(x, list(edges), weights=mass, color=COLOURS[5], label="learned, per bin")
    if "optimal_input" in laws:
        _draw_optimal(axes, laws["optimal_input"], edges)
    margin = 2 * (edges[1] - edges[0])
    axes.set(xlabel="input x", ylabel="probability", xlim=(edges[0] - margin, edges[-1] + margin))
    axes.set_ylim(0, 1.08 * axes.dataLim.y1)


def draw_inputs(report: Report, stem: Path) -> None:
    _panel_for_each(report, "*input*.csv", stem, _draw_input)


def draw_spectra(report: Report, stem: Path) -> None:
    def draw(axes: Axes, run: RunFolder) -> None:
        _draw_spectrum(axes, pd.read_csv(run / "spectrum.csv"))

    _panel_for_each(report, "spectrum.csv", stem, draw)


def _panel_for_each(
    report: Report, files: str, stem: Path, draw: Callable[[Axes, RunFolder], None]
) -> None:
    """Of the first trial of each system, condition and SNR that has such files."""
    titles: dict[str, RunFolder] = {}
    for row in report.counted.drop_duplicates("source").itertuples():
        folder = report.runs[row.source].folder
        setting = row.constraint if pd.isna(row.snr_db) else f"{row.snr_db:g} dB"
        is_said = pd.isna(row.snr_db) and len(set(report.conditions)) > 1
        where = ", ".join(filter(None, [row.condition, "" if is_said else setting]))
        if any(folder.path.glob(files)):
            titles.setdefault(f"{row.system}; {where}", folder)
    if not 0 < len(titles) <= MAX_PANELS:
        return
    across = 3 if len(titles) % 3 == 0 else 0
    with panels(stem, len(titles), report.settings.width, across=across, narrowest=1.7) as grid:
        for axes, (title, folder) in zip(grid, titles.items(), strict=True):
            draw(axes, folder)
            set_title(axes, title)
